"""Code that copies, changes and looks into layers, against Keras running the same code."""

import pytest

from convcli import ConvError, params, shape

pytestmark = pytest.mark.filterwarnings("ignore")
HEAD = "import keras\nimport numpy as np\nfrom keras import ops\nfrom keras.layers import *\n"
HEAD += "from keras.models import *\n"
OLD_HEAD = f"{HEAD}import tensorflow as tf\nfrom tensorflow.keras import backend as K\n"
BASE = "base = Sequential([Input((4,)), Dense(3), BatchNormalization(), Dense(5)])\n"
ROW = "\nmodel = Sequential([Input((4,)), {}])"
SCRIPTS = {
    "a clone": f"{BASE}base.layers[0].trainable = False\nmodel = clone_model(base)",
    "a clone with a shared layer": """
i, dense = Input((6, 3)), Dense(2)
o, h, c = LSTM(2, return_state=True)(i)
model = clone_model(Model(i, [dense(o) + dense(h), c]))""",
    "a clone has its own weights": f"""{BASE}
i = Input((4,))
model = Model(i, [base(i), clone_model(base).layers[0](i)])""",
    "JSON and back": f"{BASE}model = model_from_json(base.to_json())",
    "layers from their configs": f"""{BASE}
copies = [type(one).from_config(one.get_config()) for one in base.layers]
model = Sequential([Input((9,)), *copies, Dense(base.layers[0].get_config()["units"])])""",
    "tied embeddings": """
class Tied(Layer):
    def build(self, shape): self.table = Embedding(10, 3)
    def call(self, x): return ops.matmul(self.table(x), ops.transpose(self.table.embeddings))"""
    + ROW.format("Tied()"),
    "a subclass that uses its kernel": """
class Scaled(Dense):
    def build(self, shape):
        super().build(shape)
        self.u = self.add_weight(shape=(self.kernel.shape[-1],), trainable=False)
    def call(self, x): return ops.matmul(x, self.kernel)"""
    + ROW.format("Scaled(3)"),
    "a subclass that ignores its weights": """
class Idle(LayerNormalization):
    def call(self, x): return x"""
    + ROW.format("Idle()"),
    "a weight of a frozen layer": """
class Gain(Layer):
    def __init__(self):
        super().__init__(trainable=False)
        self.w = self.add_weight(shape=(4,))
    def call(self, x): return x * self.w"""
    + ROW.format("Gain()"),
    "a variable that no layer holds": """
beta = keras.Variable(1.0)
class Gain(Layer):
    def call(self, x): return x * beta"""
    + ROW.format("Gain()"),
    "statistics of narrower data": "norm = Normalization()\nnorm.adapt(np.ones((5, 1)))"
    + ROW.format("norm"),
}
# What only TensorFlow runs, with the parameters and the output that tf_keras gives.
OLD_SCRIPTS = {
    "a layer that only the loss needs": (
        "i = Input((4,))\nmodel = Model(i, Dense(3)(i))\nmodel.add_loss(K.mean(Dense(7)(i)))",
        *(50, [None, 3]),
    ),
    "functions have a place among the layers": (
        """
i = Input((4,))
model = Model(i, Dense(3)(Dense(5)(tf.nn.relu(Dense(2)(i)))))
for layer in model.layers[:4]:
    layer.trainable = False""",
        *(18, [None, 3]),
    ),
    "the backend's zeros are a variable": (
        """
class Affine(Layer):
    def build(self, shape): self.w, self.b = K.variable(np.ones((4, 3))), K.zeros((3,))
    def call(self, x): return K.dot(x, self.w) + self.b + K.zeros((3,))"""
        + ROW.format("Affine()"),
        *(15, [None, 3]),
    ),
    "an activation that widens": (
        ROW.format("Dense(4, activation=tf.nn.crelu), Dense(2)"),
        *(38, [None, 2]),
    ),
    "a given vocabulary": (
        "words = StringLookup(vocabulary=list('abc'))"
        + ROW.format("Embedding(words.vocabulary_size(), 2), Dense(len(words.get_vocabulary()))"),
        *(20, [None, 4, 4]),
    ),
    "an encoded vocabulary": (
        ROW.format("IntegerLookup(vocabulary=[4, 5, 6], output_mode='multi_hot'), Dense(2)"),
        *(10, [None, 2]),
    ),
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_is_as_in_keras(name, keras, agrees):
    exec(HEAD + SCRIPTS[name], names := {})
    agrees(HEAD + SCRIPTS[name], names["model"], model="model")


@pytest.mark.parametrize("name", OLD_SCRIPTS)
def test_a_script_is_as_in_keras_2(name):
    script, count, output = OLD_SCRIPTS[name]
    summary = shape(net=OLD_HEAD + script, model="model")
    assert (summary.params, summary.outputs) == (count, [output])


@pytest.mark.parametrize(
    "change",
    [
        "base.layers[0].units = 9",
        "base.layers[0].kernel.trainable = False",
        "for weight in base.weights[:2]: weight.trainable = False",
        "base.layers[0].enable_lora(2)",
        "base.quantize('int8')",
        "c = base.get_config(); c['layers'][1]['config']['units'] = 7; base = Model.from_config(c)",
        "c = base.get_config(); base.add(Dense(2)); base = Sequential.from_config(c)",
    ],
)
def test_a_change_that_is_not_read_is_refused(change):
    with pytest.raises(ConvError, match="is not read"):
        params(net=HEAD + BASE + change, model="base")


@pytest.mark.parametrize(
    ("model", "term", "value", "count"),
    [
        ("Sequential([Input((x.shape[1],)), Dense(2)])", "x.shape[1]", 3, 8),
        ("Sequential([Dense(2, input_shape=x.shape[1:])])", "x.shape[1:]", [3], 8),
        ("Sequential([Input((4,)), Reshape((len(x), 2)), Dense(2)])", "len(x)", 2, 6),
        ("Sequential([Input((4,)), Embedding(len(x) + 1, 3)])", "len(x)", 3, 12),
        ("Model(i := Input((4,)), Dense(len(x))(i))", "len(x)", 3, 15),
    ],
)
def test_a_size_from_data_is_asked_for_by_name(model, term, value, count):
    net = f"{HEAD}x = np.load('x.npy')\nmodel = {model}"
    with pytest.raises(ConvError) as caught:
        params(net=net)
    assert f"--set '{term}=VALUE'" in str(caught.value)
    assert params(net=net, set={term: value}).params == count


def test_a_mask_may_change_no_shape():
    net = f"""{HEAD}
class Own(Layer):
    def call(self, x, mask=None): return x if mask is None else RESULT
{ROW.format("Embedding(9, 3, mask_zero=True), Own()")}"""
    assert shape(net=net.replace("RESULT", "x * mask[..., None]")).outputs == [[None, 4, 3]]
    with pytest.raises(ConvError, match="whether there is a mask"):
        shape(net=net.replace("RESULT", "x[:, 0]"))


def test_a_clone_is_no_second_model_to_choose():
    net = HEAD + ROW.format("RepeatVector(2), Bidirectional(LSTM(4)), Dense(1)")
    assert params(net=f"{net}\ntarget = clone_model(model)").params == 288 + 9
