"""Keras's layers, each with its arguments and its rule. Every way of reading Keras uses these rows.

The order of the arguments and the defaults are Keras 3's. Keywords of Keras 2 come after the *.
"""

from collections.abc import Callable
from typing import NamedTuple

from convcli.network.layers import Layer
from convcli.network.readers.keras.table import rules, sequences, vocabularies
from convcli.network.readers.keras.table.settings import Settings

Rule = Callable[[Settings, rules.Shapes], Layer]


class StockRow(NamedTuple):
    name: str  # of the class, whatever it was called by
    kind: str
    rule: Rule
    signature: str
    dims: int
    call: str  # the arguments of a call. Those in TENSOR_ARGUMENTS are its inputs
    takes_list: bool


TENSOR_ARGUMENTS = ("inputs", "query", "value", "key", "initial_state", "states")
ROWS: dict[str, StockRow] = {}


def _add(
    names: str, kind: str, rule: Rule, signature: str = "", call: str = "inputs", dims: int = 0
) -> None:
    """`names` are spellings of one layer. With {n} it comes in one, two and three dimensions."""
    takes_list = rule in (rules.merge, rules.concatenate, rules.dot, sequences.attention)
    for n in (1, 2, 3) if "{n}" in names else (dims,):
        spellings = names.format(n=n).split()
        row = StockRow(spellings[0], kind, rule, signature, n, call, takes_list)
        ROWS.update(dict.fromkeys(spellings, row))


_FORMAT = "data_format=None"
_WINDOW = "kernel_size strides=1 padding='valid'"
_SPREAD = f"{_FORMAT} dilation_rate=1"
_TAIL = "activation=None use_bias=True"
_KERNEL = "kernel_initializer=None bias_initializer=None * ~kernel ~bias"
_ADAPTED = "lora_rank=None lora_alpha=None quantization_config=None"
_POOL = f"pool_size=2 strides=None padding='valid' {_FORMAT}"
_GLOBAL = f"{_FORMAT} keepdims=False"
_NORM = "epsilon=0.001 center=True scale=True * ~beta ~gamma"
_STATISTICS = (
    "moving_mean_initializer=None moving_variance_initializer=None synchronized=False fused=None "
    "renorm=False renorm_clipping=None renorm_momentum=None"
)
_GATED = "units activation='tanh' recurrent_activation='sigmoid' use_bias=True"
_CELL = (
    "* ~kernel ~recurrent ~bias unit_forget_bias=True dropout=0 recurrent_dropout=0 seed=None "
    "implementation=2"
)
_RUN = (
    "return_sequences=False return_state=False go_backwards=False stateful=False unroll=False "
    "use_cudnn=None time_major=False zero_output_for_mask=False"
)
_STATE = "inputs initial_state=None"
_HEADS = "dropout=0 use_bias=True"
_ATTENTION = "* ~kernel ~bias sliding_window=None flash_attention=None use_gate=False seed=None"
_SCORES = "return_attention_scores=False use_causal_mask=False"
_ATTEND = (
    "query value key=None attention_mask=None * query_mask=None value_mask=None key_mask=None "
    f"{_SCORES}"
)
_SCORE = f"inputs mask=None training=None {_SCORES}"
_NOISE = "rate noise_shape=None seed=None"
_VOCABULARY = "vocabulary=None vocabulary_size=None idf_weights=None sparse=False encoding=None"
ANY = "..."  # for a layer whose arguments decide nothing here

# fmt: off
_add("Conv{n}D Convolution{n}D", "conv", rules.conv,
     f"filters {_WINDOW} {_SPREAD} groups=1 {_TAIL} {_KERNEL} {_ADAPTED}")
_add("Conv{n}DTranspose Convolution{n}DTranspose Deconvolution{n}D Deconv{n}D", "conv",
     rules.conv_transpose, f"filters {_WINDOW} * output_padding=None {_SPREAD} {_TAIL} {_KERNEL}")
_add("SeparableConv{n}D SeparableConvolution{n}D", "conv", rules.conv,
     f"filters {_WINDOW} {_SPREAD} depth_multiplier=1 {_TAIL} * ~depthwise ~pointwise {_KERNEL}")
_add("DepthwiseConv{n}D", "conv", rules.conv,
     f"{_WINDOW} depth_multiplier=1 {_SPREAD} {_TAIL} * ~depthwise {_KERNEL}")
_add("LocallyConnected{n}D", "conv", rules.locally_connected,
     f"filters {_WINDOW} {_FORMAT} {_TAIL} {_KERNEL} implementation=1")
_add("MaxPooling{n}D MaxPool{n}D", "maxpool", rules.pool, _POOL)
_add("AveragePooling{n}D AvgPool{n}D", "avgpool", rules.pool, _POOL)
_add("GlobalMaxPooling{n}D GlobalMaxPool{n}D", "globalmaxpool", rules.global_pool, _GLOBAL)
_add("GlobalAveragePooling{n}D GlobalAvgPool{n}D", "globalavgpool", rules.global_pool, _GLOBAL)
_add("AdaptiveMaxPooling{n}D", "adaptivemaxpool", rules.adaptive_pool, f"output_size {_FORMAT}")
_add("AdaptiveAveragePooling{n}D", "adaptiveavgpool", rules.adaptive_pool, f"output_size {_FORMAT}")
_add("ZeroPadding{n}D", "pad", rules.pad, f"padding=1 {_FORMAT}")
_add("Cropping{n}D", "crop", rules.pad, f"cropping=1 {_FORMAT}")
_add("Cropping2D", "crop", rules.pad, f"cropping=0 {_FORMAT}", dims=2)
_add("UpSampling{n}D", "upsample", rules.upsample, f"size=2 {_FORMAT}")
_add("UpSampling2D", "upsample", rules.upsample, f"size=2 {_FORMAT} interpolation='nearest'",
     dims=2)
_add("Resizing", "upsample", rules.resize,
     "height width interpolation='bilinear' crop_to_aspect_ratio=False * pad_to_aspect_ratio=False "
     f"fill_mode=None fill_value=0 antialias=False {_FORMAT}")
_add("CenterCrop", "crop", rules.resize, f"height width {_FORMAT}")
_add("RandomCrop", "crop", rules.resize, f"height width seed=None {_FORMAT}")
_add("RandomHeight", "randomheight", rules.unchanged, ANY)
_add("RandomWidth", "randomwidth", rules.unchanged, ANY)

_add("Dense", "dense", rules.dense, f"units {_TAIL} {_KERNEL} {_ADAPTED}")
_add("EinsumDense", "dense", rules.einsum_dense,
     f"equation output_shape activation=None bias_axes=None {_KERNEL} {_ADAPTED}")
_add("Embedding", "embedding", rules.embedding,
     "input_dim output_dim embeddings_initializer=None * ~embeddings mask_zero=False sparse=False "
     f"{_ADAPTED}")

_add("BatchNormalization SyncBatchNormalization", "batchnorm", rules.norm,
     f"axis=-1 momentum=0.99 {_NORM} {_STATISTICS}")
_add("LayerNormalization", "layernorm", rules.norm, f"axis=-1 {_NORM} rms_scaling=False")
_add("GroupNormalization", "groupnorm", rules.norm, f"groups=32 axis=-1 {_NORM}")
_add("InstanceNormalization", "instancenorm", rules.norm, f"axis=None {_NORM}")  # keras-contrib's
_add("Addons>InstanceNormalization", "instancenorm", rules.norm, f"* axis=-1 groups=-1 {_NORM}")
_add("Addons>GELU", "gelu", rules.unchanged, ANY)
_add("RMSNormalization", "rmsnorm", rules.norm, "axis=-1 epsilon=1e-6")
_add("Normalization", "normalization", rules.normalization,
     "axis=-1 mean=None variance=None invert=False")
_add("PReLU", "prelu", rules.prelu,
     "alpha_initializer=None alpha_regularizer=None alpha_constraint=None shared_axes=None")

_add("Flatten", "flatten", rules.flatten, _FORMAT)
_add("Reshape", "reshape", rules.reshape, "target_shape")
_add("Permute", "permute", rules.permute, "order")
_add("RepeatVector", "repeat", rules.repeat_vector, "n")
_add("Concatenate", "concat", rules.concatenate, "axis=-1")
_add("Dot", "dot", rules.dot, "axes normalize=False")
for _name in ("Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum"):
    _add(_name, _name.lower(), rules.merge)

for _name, _kind, _signature in (
    ("SimpleRNN", "rnn", f"units activation='tanh' use_bias=True {_CELL}"),
    ("GRU", "gru", f"{_GATED} {_CELL} reset_after=True"),
    ("LSTM", "lstm", f"{_GATED} {_CELL}"),
):
    _add(_name, _kind, sequences.recurrent, f"{_signature} {_RUN}", _STATE)
    _add(f"{_name}Cell", _kind, sequences.cell, _signature, "inputs states=None")
_add("CuDNNGRU", "gru", sequences.recurrent, f"{_GATED} {_CELL} reset_after=True {_RUN}", _STATE)
_add("CuDNNLSTM", "lstm", sequences.recurrent, f"{_GATED} {_CELL} reset_after=True {_RUN}", _STATE)
_add("ConvLSTM{n}D", "convlstm", sequences.conv_lstm,
     f"filters {_WINDOW} {_SPREAD} {_GATED.removeprefix('units')} {_CELL} {_RUN}", _STATE)
_add("MultiHeadAttention", "attention", sequences.multi_head_attention,
     f"num_heads key_dim value_dim=None {_HEADS} output_shape=None attention_axes=None "
     f"{_ATTENTION}", _ATTEND)
_add("GroupedQueryAttention GroupQueryAttention", "attention", sequences.grouped_query_attention,
     f"head_dim num_query_heads num_key_value_heads {_HEADS} {_ATTENTION}", _ATTEND)
_add("Attention", "attention", sequences.attention,
     "use_scale=False score_mode='dot' dropout=0 seed=None * causal=False", _SCORE)
_add("AdditiveAttention", "attention", sequences.attention,
     "use_scale=True dropout=0 * causal=False seed=None", _SCORE)

_add("TextVectorization", "vectorize", vocabularies.text_vectorization,
     "max_tokens=None standardize=None split=None ngrams=None output_mode='int' "
     f"output_sequence_length=None pad_to_max_tokens=False * ragged=False {_VOCABULARY}")
_add("CategoryEncoding", "encode", vocabularies.category_encoding,
     "num_tokens=None output_mode='multi_hot' sparse=False")
for _name in ("StringLookup", "IntegerLookup"):
    _add(_name, "lookup", vocabularies.lookup,
         "max_tokens=None num_oov_indices=1 mask_token=None oov_token=None * invert=False "
         f"output_mode='int' pad_to_max_tokens=False vocabulary_dtype=None salt=None {_VOCABULARY}")
_add("Hashing", "lookup", vocabularies.lookup,
     "num_bins mask_value=None salt=None output_mode='int' sparse=False")
_add("Discretization", "lookup", vocabularies.lookup,
     "bin_boundaries=None num_bins=None epsilon=0.01 output_mode='int' sparse=False")
_add("STFTSpectrogram", "spectrogram", sequences.stft_spectrogram,
     "mode='log' frame_length=256 frame_step=None fft_length=None window=None periodic=False "
     f"scaling=None padding='valid' expand_dims=False {_FORMAT}", dims=1)
_add("MelSpectrogram", "spectrogram", sequences.mel_spectrogram,
     "fft_length=2048 sequence_stride=512 sequence_length=None window=None sampling_rate=16000 "
     "num_mel_bins=128 min_freq=20 max_freq=None power_to_db=True top_db=80 mag_exp=2 "
     "min_power=0 ref_power=1")

_add("Activation", "activation", rules.activation, "activation")
_add("Dropout", "dropout", rules.unchanged, _NOISE)
_add("AlphaDropout", "dropout", rules.unchanged, _NOISE)
_add("GaussianDropout", "dropout", rules.unchanged, "rate seed=None")
_add("SpatialDropout{n}D", "dropout", rules.unchanged,
     f"rate {_FORMAT} seed=None * noise_shape=None")
for _name in """
    ReLU LeakyReLU ELU ThresholdedReLU Softmax Identity GaussianNoise Masking Rescaling
    ActivityRegularization UnitNormalization AutoContrast AugMix Equalization RandAugment
    Solarization RandomBrightness RandomColorDegeneration RandomColorJitter RandomContrast
    RandomElasticTransform RandomErasing RandomFlip RandomGaussianBlur RandomGrayscale RandomHue
    RandomInvert RandomPerspective RandomPosterization RandomRotation RandomSaturation
    RandomSharpness RandomShear RandomTranslation RandomZoom
    ContrastLimitedAdaptiveHistogramEqualization
""".split():  # noqa: SIM905
    _add(_name, _name.lower(), rules.unchanged, ANY)
# fmt: on
