"""Where the headers cannot tell whether the cycle closes, every tracker takes it from the beat, by one rule."""

from dataclasses import replace

import numpy as np
import pytest

import lvtrack
from lvtrack.phantom import make_phantom
from lvtrack.phantom.long_axis import make_view


@pytest.fixture(scope="module")
def by_header():
    """A whole beat that starts in late diastole."""
    phantom = make_phantom(frames=12, matrix=96, pixel_mm=1.7)
    cines = phantom.cine, make_view(phantom.heart, phantom.scan, "4ch").cine
    results = {}
    for closes in (None, True, False):
        stack, view = (replace(cine, images=np.roll(cine.images, 1, axis=0), closes_cycle=closes) for cine in cines)
        results[closes] = lvtrack.track(stack, long_axis=view, rv=True)
    return results


@pytest.mark.parametrize(
    "curve", [lambda result: result.measures.rv_cavity_ml, lambda result: result.delineation.views[0].hinges_mm]
)
def test_a_whole_beat_closes_though_its_header_is_silent(by_header, curve):
    assert np.array_equal(curve(by_header[None]), curve(by_header[True]))
    assert not np.array_equal(curve(by_header[None]), curve(by_header[False]))
