"""Tensor functions against keras.ops, in a Lambda and on symbols."""

import pytest

from convcli import shape

pytestmark = pytest.mark.filterwarnings("ignore")
EXPRESSIONS = """
ops.reshape(x, (-1, 6, 32))
ops.moveaxis(x, 1, -1)
ops.squeeze(ops.max(x, axis=(1, 2), keepdims=True), 1)
ops.split(x, [1, 4], axis=2)[1]
ops.unstack(x, axis=1)[3]
ops.tile(x, (1, 2, 1, 3))
ops.repeat(x, 3, axis=-2)
ops.take(x, [0, 2, 2], axis=1)
x[:, None, 1::2, -1, ...]
ops.one_hot(ops.argmax(x, axis=2), 5)
ops.where(x > 0, x[..., :1], 0.0) ** 2
ops.einsum("bijc,bklc->bik", x, x)
ops.tensordot(x, ops.ones((6, 8, 3)), 2)
ops.dot(x, ops.ones((8, 3)))
ops.norm(x, axis=-1)
ops.glu(x)
ops.diff(x, 2, axis=2)
ops.hstack([x, x])
ops.append(x, x, -1)
ops.argmax(x, 1, True)
ops.cumsum(x, axis=1)
ops.categorical_crossentropy(x, x)
ops.conv_transpose(x, ops.ones((3, 3, 5, 8)), 2, "same")
ops.separable_conv(x, ops.ones((3, 3, 8, 1)), ops.ones((1, 1, 8, 5)))
ops.top_k(x, 3)[0]
ops.fft2((x, x))[1]
ops.max_pool(x, 3, 2, "same")
ops.conv(x, ops.ones((3, 2, 8, 5)), strides=2)
ops.depthwise_conv(x, ops.ones((2, 2, 8, 3)), padding="same")
ops.image.resize(x, (9, 3))
ops.image.extract_patches(x, (2, 3))
ops.dot_product_attention(x, x[:, :2], x[:, :2])
x[..., 0] + ops.meshgrid(ops.arange(6.0), ops.arange(0, 8, 2.0))[0]
""".strip().splitlines()


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_a_function_is_as_in_keras(expression, keras):
    names = {"ops": keras.ops, "x": keras.ops.ones((2, 4, 6, 8))}
    outputs = [[None, *eval(expression, names).shape[1:]]]
    start = "from keras import ops\nx = keras.Input((4, 6, 8))\n"
    for result in (expression, f"Lambda(lambda x: {expression})(x)"):
        assert shape(net=f"{start}model = keras.Model(x, {result})").outputs == outputs
    names["x"] = keras.Input((4, 6, 8))
    model = keras.Model(names["x"], eval(expression, names))
    assert shape(net=model).outputs == shape(net=model.to_json()).outputs == outputs
