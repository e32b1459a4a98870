import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def filtered(convcli, tmp_path):
    """Run filter-image on a file, or on samples saved as PNG, and open what it wrote."""

    def run(source, *args, to="out.png"):
        if isinstance(source, np.ndarray):
            Image.fromarray(source).save("in.png")
            source = "in.png"
        convcli("filter-image", source, *args, "-o", to)
        if to.endswith(".npy"):
            return np.load(to)
        with Image.open(to) as image:
            return np.asarray(image)

    return run


@pytest.fixture
def photo(rng):
    """Smooth colour with some grain, tall enough for several strips."""
    coarse = Image.fromarray(rng.integers(0, 256, (40, 24, 3), np.uint8))
    smooth = np.asarray(coarse.resize((701, 1303), Image.Resampling.BICUBIC))
    return (smooth + rng.integers(-4, 5, smooth.shape)).clip(0, 255).astype(np.uint8)


@pytest.fixture
def small(rng):
    return rng.integers(0, 256, (13, 18, 3), np.uint8)
