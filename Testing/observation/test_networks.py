from pathlib import Path

import numpy as np
import pytest

from lvtrack.observation import WEIGHTS, inputs
from lvtrack.observation.unet import Network


@pytest.mark.parametrize("name", ["wrapped", "flat"])
def test_numpy_gives_what_pytorch_gave(name):
    with np.load(Path(__file__).with_name("pytorch.npz")) as archive:
        arrays = {key.partition("/")[2]: archive[key] for key in archive if key.startswith(name)}
    channels, *expected = (arrays.pop(key) for key in ("channels", "out", "odds"))
    for ours, theirs in zip(Network(arrays, wraps=name == "wrapped")(channels), expected, strict=True):
        assert theirs.std() > 0.05
        assert ours == pytest.approx(theirs, abs=0.005)  # The weights are stored in 16 bits.


@pytest.mark.parametrize("channels_of", [inputs.line_channels, inputs.coarse_channels])
@pytest.mark.parametrize("stray", [-1e5, 1e5])
def test_one_stray_pixel_does_not_rescale_an_image(channels_of, stray):
    clean = np.random.default_rng(0).uniform(100, 400, (1, 48, 48)).astype(np.float32)
    spotted = clean.copy()
    spotted[0, 0, 0] = stray
    assert channels_of(spotted)[:, 1:] == pytest.approx(channels_of(clean)[:, 1:], abs=0.04)


def test_the_weights_stay_small():
    assert 0 < sum(path.stat().st_size for path in WEIGHTS.glob("*.npz")) < 10e6
