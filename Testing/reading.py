"""The clean study that the readers' tests rewrite, and what it means to get it back."""

from dataclasses import replace
from functools import cache

import numpy as np

from lvtrack.phantom import make_phantom
from study_files import quantised


@cache
def clean(frames=12, slices=6):
    """Neither the matrix nor the pixels are square, so that swapped axes show."""
    return quantised(make_phantom(frames=frames, slices=slices, matrix=(40, 48), pixel_mm=(2.5, 3.0)).cine)


def with_blank_slice(cine, index):
    images = cine.images.copy()
    images[:, index] = 0
    return replace(cine, images=images)


def codes(cine):
    return [flag.code for flag in cine.flags]


def assert_same(cine, expected=None, flags=(), atol=0, ignoring=()):
    """The same values at the same places, in either order of slices."""
    expected = expected or clean()
    order = 1 if cine.grid.normal @ expected.grid.normal > 0 else -1
    np.testing.assert_allclose(cine.images[:, ::order], expected.images, atol=atol)
    index = np.arange(cine.slices)
    for corner in ([0, 0], [100, 0], [0, 100]):
        places = cine.grid.to_lps(corner, index[::order]), expected.grid.to_lps(corner, index)
        np.testing.assert_allclose(*places, atol=0.05)
    assert [code for code in codes(cine) if code not in ignoring] == list(flags)
