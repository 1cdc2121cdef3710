from pathlib import Path

import numpy as np
import pytest
from PIL import Image

BASELINE_DIRECTORY = Path(__file__).parent / "baselines"
# Rounding differs between processors, which moves an antialiased pixel by a few levels of 255.
MAX_CHANNEL_DIFFERENCE = 4


def read_image(path):
    with Image.open(path) as image:
        return image.convert("RGB")


@pytest.fixture
def check_baseline(request, tmp_path):
    """A function that compares what `render(path)` writes with the baseline image `name`."""

    def compare_image(name, render):
        path = tmp_path / f"{name}.png"
        render(path)
        if request.config.getoption("--update-baselines"):
            read_image(path).save(BASELINE_DIRECTORY / path.name, optimize=True)
        actual = np.asarray(read_image(path), dtype=int)
        expected = np.asarray(read_image(BASELINE_DIRECTORY / path.name), dtype=int)
        assert actual.shape == expected.shape
        assert np.abs(actual - expected).max() <= MAX_CHANNEL_DIFFERENCE, f"see {path}"

    return compare_image
