"""The transforms of torchvision that models use within their forward."""

from typing import Any

from convcli.network.layers import TooSmallError, show
from convcli.network.readers.python.language.run import Object, current
from convcli.network.readers.python.language.values import words
from convcli.network.readers.python.standard.builtins import invoke, unchanged
from convcli.network.readers.python.torch import functional
from convcli.network.readers.python.torch.leaf import Leaf, calling, takes, to_tuple
from convcli.network.readers.python.torch.nn import Identity
from convcli.network.readers.python.torch.tensor import (
    Tensor,
    as_tensor,
    reject,
    reshaped,
    sizes,
)


def center_crop(img: Any, output_size: Any) -> Tensor:
    return reshaped(
        "crop", (*as_tensor(img).shape[:-2], *sizes(to_tuple(2, output_size) * 2)[:2]), img
    )


def resize(img: Any, size: Any, *args: Any, **options: Any) -> Any:
    *batch, height, width = as_tensor(img).shape
    if args[1:] or options.get("max_size") is not None:
        return current().unknown("max_size is not read", "data")
    if len(wanted := sizes([size], 1)) == 1:  # of the shorter side
        wanted = tuple(int(wanted[0] * side / min(height, width)) for side in (height, width))
    if len(batch) not in (1, 2) and wanted != (height, width):
        reject("resize", f"It takes a picture or a batch of them, not {show(img.shape)}.")
    return reshaped("resize", (*batch, *wanted), img)


class CenterCrop(Leaf):
    signature = takes("size")

    def forward(self, img: Any) -> Any:
        return center_crop(img, self.size)


class RandomResizedCrop(CenterCrop):
    signature = takes("size", scale=None, ratio=None, interpolation=None, antialias=True)


class Resize(Leaf):
    signature = takes("size", interpolation=None, max_size=None, antialias=True)

    def forward(self, img: Any) -> Any:
        return resize(img, self.size, max_size=self.max_size)


class RandomCrop(Leaf):
    signature = takes("size", padding=None, pad_if_needed=False, fill=0, padding_mode="constant")

    def forward(self, img: Any) -> Any:
        img = img if self.padding is None else pad(img, self.padding)
        result = center_crop(img, self.size)
        if not self.pad_if_needed and any(map(int.__gt__, result.shape, img.shape)):
            reject(
                "crop",
                TooSmallError(f"It cannot crop {show(result.shape)} from {show(img.shape)}."),
            )
        return result


def pad(img: Any, padding: Any, fill: Any = 0, padding_mode: Any = "constant") -> Any:
    if len(sides := sizes([padding], None)) not in (1, 2, 4):
        reject("pad", "Its padding is 1, 2 or 4 numbers.")
    left, top, right, bottom = (sides * 4)[:4]
    return functional.pad(img, (left, right, top, bottom))


class Pad(Leaf):
    signature = takes("padding", fill=0, padding_mode="constant")
    forward = calling(pad, "padding")


def _channels(img: Any) -> int:
    if len(shape := as_tensor(img).shape) < 3:
        reject("colour", f"It takes pictures with channels, not {show(shape)}.")
    return int(shape[-3])


def to_grayscale(img: Any, num_output_channels: Any = 1) -> Tensor:
    if _channels(img) not in (1, 3) or num_output_channels not in (1, 3):
        reject("grayscale", "It takes and gives 1 or 3 channels.")
    return reshaped("grayscale", (*img.shape[:-3], num_output_channels, *img.shape[-2:]), img)


class Grayscale(Leaf):
    signature = takes(num_output_channels=1)
    forward = calling(to_grayscale, "num_output_channels")


def normalize(tensor: Any, mean: Any, std: Any, inplace: Any = False) -> Any:
    for row in (one for one in (mean, std) if isinstance(one, tuple | list)):
        if len(row) not in (1, channels := _channels(tensor)):
            reject("normalize", f"It has figures for {len(row)} channels, but receives {channels}.")
    return tensor


class Normalize(Leaf):
    signature = takes("mean std", inplace=False)
    forward = calling(normalize, "mean", "std")


class Compose(Object):
    """It is no module, so the layers in it are not the model's."""

    def __init__(self, transforms: Any) -> None:
        self.transforms = transforms

    def __call__(self, img: Any) -> Any:
        for transform in current().iterate(self.transforms):
            img = invoke(transform, img)
        return img


_SAME_SIZE = words("""
    ColorJitter RandomGrayscale RandomHorizontalFlip RandomVerticalFlip RandomErasing RandomAffine
    RandomSolarize RandomInvert RandomPosterize RandomAutocontrast RandomEqualize GaussianBlur
    RandomPerspective RandomAdjustSharpness ConvertImageDtype
""")
_KINDS = (CenterCrop, RandomResizedCrop, RandomCrop, Resize, Pad, Grayscale, Normalize, Compose)
PACKAGES: dict[str, dict[str, Any]] = {
    "torchvision.transforms": {
        **{kind.__name__: kind for kind in _KINDS},
        **dict.fromkeys(_SAME_SIZE, Identity),
        "Lambda": lambda lambd: Compose([lambd]),
    },
    "torchvision.transforms.functional": {
        **{one.__name__: one for one in (center_crop, resize, pad, normalize)},
        **dict.fromkeys(("hflip", "vflip", "gaussian_blur"), unchanged),
        "rgb_to_grayscale": to_grayscale,
    },
}
