"""TensorFlow's functions, and Keras 2's backend. Where TensorFlow is installed, it is asked too."""

import pytest

from convcli import shape

N = None
# Each for an x of N×4×6×8, with the shape that TensorFlow gives.
SHAPES = {
    "tf.image.central_crop(x, 0.5)": [N, 2, 4, 8],
    "tf.image.resize_with_crop_or_pad(x, 3, 9)": [N, 3, 9, 8],
    "tf.image.resize_with_pad(x, 3, 9)": [N, 3, 9, 8],
    "tf.image.random_crop(x, (tf.shape(x)[0], 2, 3, 8))": [N, 2, 3, 8],
    "tf.image.sobel_edges(x)": [N, 4, 6, 8, 2],
    "tf.image.image_gradients(x)[0]": [N, 4, 6, 8],
    "tf.image.total_variation(x)": [N],
    "tf.image.rot90(x)": [N, 6, 4, 8],
    "tf.image.transpose(x)": [N, 6, 4, 8],
    "tf.nn.conv2d_transpose(x, tf.ones((3, 3, 5, 8)), [tf.shape(x)[0], 8, 12, 5], 2)": [
        N,
        8,
        12,
        5,
    ],
    "tf.nn.atrous_conv2d(x, tf.ones((2, 2, 8, 5)), 2, 'VALID')": [N, 2, 4, 5],
    "tf.nn.max_pool_with_argmax(x, 2, 2, 'SAME')[1]": [N, 2, 3, 8],
    "K.pool2d(x, (2, 2))": [N, 3, 5, 8],
    "K.resize_images(x, 2, 3, 'channels_first')": [N, 4, 12, 24],
    "K.temporal_padding(x[:, 0], (2, 0))": [N, 8, 8],
    "K.random_normal(K.shape(x))": [N, 4, 6, 8],
    "tf.linalg.normalize(x, axis=-1)[1]": [N, 4, 6, 1],
    "tf.linalg.diag_part(x)": [N, 4, 6],
    "tf.linalg.diag(x)": [N, 4, 6, 8, 8],
    "tf.linalg.trace(x)": [N, 4],
    "tf.linalg.matvec(x, x[:, :, 0])": [N, 4, 6],
    "tf.matmul(x, x, adjoint_b=True)": [N, 4, 6, 6],
    "tf.signal.frame(x, 4, 2)": [N, 4, 6, 3, 4],
    "tf.signal.rfft(x)": [N, 4, 6, 5],
    "tf.signal.irfft(tf.signal.rfft(x))": [N, 4, 6, 8],
    "tf.signal.stft(x, 4, 3, pad_end=True)": [N, 4, 6, 3, 3],
    "tf.signal.dct(x)": [N, 4, 6, 8],
    "tf.tensordot(x, tf.signal.linear_to_mel_weight_matrix(3, 8), 1)": [N, 4, 6, 3],
    "x * tf.signal.hann_window(8)": [N, 4, 6, 8],
    "tf.sequence_mask(tf.argmax(x, -1), 5)": [N, 4, 6, 5],
    "tf.gather_nd(x, tf.zeros((tf.shape(x)[0], 3, 2), tf.int32), batch_dims=1)": [N, 3, 8],
    "tf.math.count_nonzero(x, -1)": [N, 4, 6],
    "tf.math.reduce_euclidean_norm(x, 1)": [N, 6, 8],
    "keras.losses.mse(x, x)": [N, 4, 6],
    "K.binary_crossentropy(x, x)": [N, 4, 6, 8],
    "K.categorical_crossentropy(x, x)": [N, 4, 6],
    "tf.random.categorical(x[:, 0, 0], 1)": [N, 1],
    "tf.nn.crelu(x)": [N, 4, 6, 16],
    "tf.eye(3, 3, [tf.shape(x)[0]])": [N, 3, 3],
    "tf.argmax(x, axis=None)": [4, 6, 8],
    "tf.argmax(x, 1, tf.int32)": [N, 6, 8],
    "tf.squeeze(x[:, :1, :1], [])": [N, 8],
    "tf.one_hot(tf.argmax(x, -1), 5, 1.0, 0.0)": [N, 4, 6, 5],
    "tf.gather(x, [0, 1], None, 2)": [N, 4, 2, 8],
    "tf.reshape(x, tf.shape(x) * [1, 2, 1, 1] // [1, 1, 2, 1])": [N, 8, 3, 8],
    "tf.image.resize(x, 2 * tf.shape(x)[1:3])": [N, 8, 12, 8],
    "tf.image.resize(x, tf.shape(x)[1:3] // 2)": [N, 2, 3, 8],
    "tf.image.resize(x, tf.shape(x)[1:3] * tf.constant([2, 2]))": [N, 8, 12, 8],
    "tf.zeros(tf.shape(x)[:2] + [0, 3])": [N, 7],
    "tf.nn.batch_normalization(x[..., :1], x, x, None, None, 0.1)": [N, 4, 6, 8],
    "tf.nn.moments(x, [1, 2], None, True)[0]": [N, 1, 1, 8],
    "tf.nn.avg_pool(x, [2], [2], 'VALID')": [N, 2, 3, 8],
    "tf.strided_slice(x, [0, 0], [99, 2])": [N, 2, 6, 8],
    "tf.fill([tf.shape(x)[0], 2], 1.0)": [N, 2],
    "tf.signal.inverse_stft(tf.signal.stft(x, 4, 2), 4, 2)": [N, 4, 6, 8],
    "tf.signal.overlap_and_add(x, 3)": [N, 4, 23],
    "tf.signal.frame(x, 3, 2, pad_end=True, axis=2)": [N, 4, 3, 3, 8],
    "tf.signal.rfft(x, [16])": [N, 4, 6, 9],
    "K.spatial_3d_padding(x[..., None])": [N, 6, 8, 10, 1],
    "K.pool2d(x, (2, 2), (2, 2), 'same', pool_mode='avg')": [N, 2, 3, 8],
    "tf.nn.conv2d_transpose(x, tf.ones((3, 3, 5, 8)), [len(x), 9, 13, 5], 2, 'VALID')": [
        N,
        9,
        13,
        5,
    ],
    "K.argmax(x, None)": [4, 6, 8],
    "tf.nn.separable_conv2d(x, tf.ones((3, 3, 8, 1)), tf.ones((1, 1, 8, 5)), [1] * 4, 'SAME')": [
        N,
        4,
        6,
        5,
    ],
}
START = "import tensorflow as tf\nfrom tensorflow import keras\nK = keras.backend\n"


@pytest.mark.parametrize("expression", SHAPES)
def test_a_function_has_its_shape(expression):
    layer = f"keras.layers.Lambda(lambda x: {expression})"
    net = f"{START}model = keras.Sequential([keras.Input((4, 6, 8)), {layer}])"
    assert shape(net=net).outputs == [SHAPES[expression]]


def test_the_shapes_are_tensorflows():
    names = {"x": pytest.importorskip("tensorflow").ones((7, 4, 6, 8))}
    exec(START, names)
    for expression, sizes in SHAPES.items():
        assert eval(expression, names).shape == [size or 7 for size in sizes], expression
