"""What layers ask of their input."""

from convcli.errors import ConvError, counted
from convcli.network.sizes import OPEN, Shape


def spatial_dims(x: Shape, dims: int | None) -> int:
    """The axes to slide along. `dims` is what the layer's name says, as in Conv1d."""
    if not x.size:
        raise ConvError(
            "Its input is a flat vector, with no axis to slide along. "
            "Move it before the flatten, or add a reshape."
        )
    if dims not in (None, len(x.size)):
        raise ConvError(
            f"It is a {dims}-D layer, but its input is {len(x.size)}-D. "
            f"Use the {len(x.size)}-D form of the layer."
        )
    return len(x.size)


def channels_of(x: Shape, declared: int | None, keyword: str = "in_channels") -> int:
    """The input's channels. PyTorch layers declare them, and then the two must agree."""
    if declared is None and x.channels == OPEN:
        raise ConvError(
            "Its parameters depend on the size of its input. Give SIZE, such as 224x224x3."
        )
    if declared is not None and x.channels not in (OPEN, declared):
        raise ConvError(
            f"{keyword} should be {x.channels}, not {declared}: "
            f"it receives {counted(x.channels, 'channel' if x.size else 'feature')}."
        )
    return declared or x.channels


def axis_index(x: Shape, axis: int, channels_last: bool) -> int | None:
    """A framework's axis number as an index into `x.size`, or None for the channels."""
    rank = len(x.size) + 2
    if not -rank < axis < rank or axis == 0:
        raise ConvError(f"Its axis is {axis}, but the input has axes 1 to {rank - 1}.")
    axis %= rank
    if axis == (rank - 1 if channels_last else 1):
        return None
    return axis - (1 if channels_last else 2)
