"""Keras source as people write it. No framework is needed."""

import random
import re

import pytest

from convcli import ConvError, params, shape

HEAD = (
    "import numpy as np\nimport tensorflow as tf\nfrom tensorflow import keras\n"
    "from keras import backend as K\nfrom keras.layers import *\nfrom keras.models import *\n"
)
N = None
# Each with its SIZE, its parameters, its buffers and its output.
SCRIPTS = {
    "sizes from a dataset": (
        """
(x, y), _ = keras.datasets.fashion_mnist.load_data()
x = (x[..., np.newaxis].astype("float32") - x.mean()) / 255
classes, y = len(np.unique(y)), keras.utils.to_categorical(y)
model = Sequential([Conv2D(2, 3, input_shape=x.shape[1:]), Flatten(), Dense(classes)])
model.add(Dense(y.shape[1] + 1))
model.fit(x, y)""",
        *((), 20 + 13530 + 121, 0, [N, 11]),
    ),
    "an input that only the data tells": (
        """
x = np.load("x.npy")
model = Sequential([Input(x.shape[1:]), Conv1D(2, 3), Flatten(), Dense(1)])""",
        *(("10x4",), 26 + 17, 0, [N, 1]),
    ),
    "a length that does not matter": (
        """
model = Sequential([Embedding(10, 4, input_length=len(open("f").read())), LSTM(2)])""",
        *((), 40 + 56, 0, [N, 2]),
    ),
    "Keras 1, told by a later line": (
        """
model = Sequential()
model.add(Convolution2D(4, 3, 3, input_shape=(8, 8, 1)))
model.add(Flatten())
model.add(Dense(output_dim=2, init="uniform"))""",
        *((), 40 + 290, 0, [N, 2]),
    ),
    "today's third argument": (
        "model = Sequential([Conv2D(4, 3, 3, input_shape=(8, 8, 1))])",
        *((), 40, 0, [N, 2, 2, 4]),
    ),
    "channels first": (
        """
K.set_image_data_format("channels_first")
model = Sequential([Conv2D(4, 3, input_shape=(2, 8, 8)), MaxPool2D(), BatchNormalization(1)])""",
        *((), 76 + 8, 8, [N, 4, 3, 3]),
    ),
    "TensorFlow's functions on symbols": (
        """
i = Input((4, 4, 8))
x = tf.nn.depth_to_space(tf.pad(i, [[0, 0], [1, 1], [0, 0], [0, 0]], "REFLECT"), 2)
a, b = tf.split(tf.image.resize(x, (6, 5)), [2, -1], axis=1)
model = Model(i, tf.reshape(b, (tf.shape(b)[0], tf.shape(b)[1] * 5, -1)))""",
        *((), 0, 0, [N, 20, 2]),
    ),
    "the old backend in a Lambda": (
        """
i = Input((6, 3))
x = Lambda(lambda t: K.batch_dot(t, K.permute_dimensions(t, (0, 2, 1))))(i)
model = Model(i, Lambda(lambda t, n: K.repeat(K.batch_flatten(t), n), arguments={"n": 2})(x))""",
        *((), 0, 0, [N, 2, 36]),
    ),
    "weights of its own, shared and frozen": (
        """
class Gain(Layer):
    def build(self, shape):
        self.w = self.add_weight("w", (shape[-1], shape[-1]))
        self.step = tf.Variable(tf.zeros([5]), trainable=False)
    def call(self, x, training):
        return x @ self.w
i, gain, fixed = Input((3,)), Gain(), Gain()
model = Model(i, fixed(gain(gain(i))))
fixed.trainable = False""",
        *((), 9, 5 + 14, [N, 3]),
    ),
    "a block built by hand is built once": (
        """
class Block(Layer):
    def build(self, shape):
        self.parts = [*getattr(self, "parts", []), Dense(2)]
    def call(self, x):
        for part in self.parts:
            x = part(x)
        return x
block = Block()
block.build((None, 3))
model = Sequential([Input((3,)), block])""",
        *((), 8, 0, [N, 2]),
    ),
    "a subclass that is tried on zeros": (
        """
class Net(Model):
    def __init__(self):
        super().__init__()
        self.embed, self.place = Embedding(9, 4), Embedding(7, 4)
    def call(self, x):
        mask = tf.cast(x != 0, "float32")[:, :, tf.newaxis]
        return mask * (self.embed(x) + self.place(tf.range(tf.shape(x)[1])))
model = Net()
model(tf.zeros((1, 7)))""",
        *((), 64, 0, [N, 7, 4]),
    ),
    "a table of positions from NumPy": (
        """
angles = np.arange(6)[:, np.newaxis] / np.power(100, np.arange(2)[np.newaxis, :])
table = np.concatenate([np.sin(angles), np.cos(angles)], axis=-1)
i = Input((6, 4))
model = Model(i, i + tf.cast(table[np.newaxis], tf.float32))""",
        *((), 0, 0, [N, 6, 4]),
    ),
    "a cell of the user's": (
        """
class Cell(Layer):
    state_size = 5
    def build(self, shape):
        self.mix = Dense(5)
    def call(self, x, states):
        y = self.mix(tf.concat([x, states[0]], -1))
        return y, [y]
model = Sequential([Input((7, 2)), Bidirectional(RNN(Cell(), return_sequences=True))])""",
        *((), 80, 0, [N, 7, 10]),
    ),
    "words": (
        """
words = TextVectorization(max_tokens=20, output_sequence_length=5)
words.adapt(open("f"))
model = Sequential([Input((1,), dtype="string"), words, Embedding(20, 2)])""",
        *((), 40, 0, [N, 5, 2]),
    ),
    "layers of add-ons": (
        """
import tensorflow_addons as tfa
from keras_contrib.layers import InstanceNormalization
model = Sequential([Input((4, 4, 3)), InstanceNormalization(), tfa.layers.InstanceNormalization()])
""",
        *((), 2 + 6, 0, [N, 4, 4, 3]),
    ),
    "the whole, and not a part taken later": (
        """
i = Input((8,))
code = Dense(2)(i)
autoencoder = Model(i, Dense(8)(code))
encoder = Model(i, code)""",
        *((), 18 + 24, 0, [N, 8]),
    ),
    "lines with no Model": (
        "i = Input((8, 8, 1))\nx = Conv2D(2, 3)(i)\nx = MaxPool2D()(x)",
        *((), 20, 0, [N, 3, 3, 2]),
    ),
    "another size, with only the channels read back": (
        "i = Input((8, 8, 3))\nmodel = Model(i, Conv2D(i.shape[-1], 3)(i))",
        *(("20x20x3",), 84, 0, [N, 18, 18, 3]),
    ),
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script(name):
    text, size, count, buffers, output = SCRIPTS[name]
    summary = params(*size, net=HEAD + text)
    assert (summary.params, summary.buffers, summary.outputs) == (count, buffers, [output])
    assert summary.complete


def test_a_model_with_no_call_is_counted_but_not_sized():
    text = """
class Pair(Model):
    def __init__(self, a, b):
        super().__init__()
        self.a, self.b, self.loss = a, b, keras.metrics.Mean()
gan = Pair(Sequential([Input((2,)), Dense(3)]), Sequential([Input((3,)), Dense(1)]))"""
    fitted = text + "\n(x, y), _ = keras.datasets.mnist.load_data()\ngan.fit(x)"
    for source in (text, fitted):
        summary = params(net=HEAD + source)
        assert (summary.params, summary.complete) == (9 + 4, True)
    unbuilt = params(net=HEAD + text.replace("Input((3,)), ", ""))
    assert (unbuilt.params, unbuilt.complete) == (9, False)
    with pytest.raises(ConvError, match=r"no call.*--model"):
        shape("2", net=HEAD + text)


def test_code_that_is_not_read_may_state_its_shape():
    text = "import magic\nmodel = Sequential([Input((4,)), Lambda(magic.f, (6,)), Dense(1)])"
    summary = params(net=HEAD + text)
    assert (summary.params, summary.complete) == (7, False)


def test_wrappers_repeat_their_macs():
    text = "Input((5, 4, 4, 1)); TimeDistributed(Conv2D(2, 3)); Reshape((5, 8)); "
    assert shape(net=text + "Bidirectional(GRU(3))").macs == 5 * (4 * 18 + 2 * 9 * (8 + 3))


def in_sequence(*layers):
    return f"model = Sequential([Input((8, 8, 3)), {', '.join(layers)}])"


@pytest.mark.parametrize(
    ("text", "size", "words"),
    [
        (in_sequence("Conv2D(4, 3, stride=2)"), (), "Did you mean strides?"),
        (in_sequence("Conv2D(4, 3, padding=1)"), (), "padding must be 'valid' or 'same'"),
        (in_sequence("Dense(4, 'Relu')"), (), "Did you mean relu?"),
        (in_sequence("Dense(7 / 2)"), (), "Divide with //"),
        (in_sequence("Flatten"), (), "Flatten()"),
        (in_sequence("Dense(1, name='a')", "Dense(1, name='a')"), (), "named 'a'"),
        (in_sequence("Conv2D(4, 9)"), (), "line 7: The kernel (9×9) does not fit"),
        (in_sequence("Reshape((5, 5))"), (), "should hold 192 values"),
        (in_sequence("Reshape((64, 3))", "LSTM(2)", "LSTM(2)"), (), "return_sequences=True"),
        (in_sequence("Lambda(lambda x: Dense(2)(x))"), (), "within a Lambda"),
        (in_sequence("Dense(len(open('f').read()))"), (), "open is not read"),
        (in_sequence("Lambda(lambda x: x[x > 0])"), (), "Indexing by a tensor"),
        (
            in_sequence("Sequential([Input((9, 9, 3)), Dense(1)])"),
            (),
            "built for an input of 9×9×3",
        ),
        ("a, b = Input((2,)), Input((2,))\nmodel = Model(a, Dense(1)(a + b))", (), "not among"),
        ("i, d = Input((2,)), Dense(3)\nmodel = Model(i, d(d(i)))", (), "was built for"),
        ("model = Sequential([Input(np.load('f').shape), Dense(1)])", (), "give SIZE"),
        ("i = Input((4, 3))\nmodel = Model(i, Dense(i.shape[1])(i))", ("5x3",), "no other SIZE"),
    ],
)
def test_what_keras_rejects_or_cannot_be_known_is_refused(text, size, words):
    with pytest.raises(ConvError, match=re.escape(words)):
        params(*size, net=HEAD + text)


def test_mangled_scripts_get_an_answer_or_a_message(fuzz_seeds):
    scripts = [re.findall(r"\w+|\s+|.", script[0]) for script in SCRIPTS.values()]
    words = [word for script in scripts for word in script if word.isalnum()]
    words += ["None", "0", "-1", "9" * 12, "()", "[]", "0.5", "model"] * 20
    for seed in fuzz_seeds:
        chance = random.Random(seed)
        script = list(chance.choice(scripts))
        places = [place for place, word in enumerate(script) if word.isalnum()]
        for place in chance.choices(places, k=chance.randint(1, 2)):
            script[place] = chance.choice(words)
        try:
            assert params(net=HEAD + "".join(script)).params >= 0
        except ConvError as error:
            assert len(str(error)) < 1000


def test_a_local_variable_does_not_hide_the_files_model():
    text = """
model = Sequential([Input((2,)), Dense(3)])
def make():
    model = Sequential([Input((2,)), Dense(5)])
    return model
other = make()"""
    with pytest.raises(ConvError, match="several models: model and other"):
        params(net=HEAD + text)


def test_the_last_of_a_loops_models_is_not_taken_unasked():
    text = """
def make(kind):
    model = Sequential([Input((4, 2)), kind(3)])
    return model
for kind in (SimpleRNN, GRU):
    model = make(kind)"""
    with pytest.raises(ConvError, match=r"model#1 \(line \d+\) and model#2"):
        params(net=HEAD + text)
    assert [params(net=HEAD + text, model=f"model#{n}").params for n in (1, 2)] == [18, 63]
