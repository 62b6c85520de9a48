"""Labels from one grid onto another, by position."""

from functools import lru_cache

import numpy as np

from lvtrack.model.grid import Grid

_ROUNDING = np.float32(0.501)
"""Just over a half, so that a voxel midway between two goes the same way whatever the last bit of its position."""


def resample_labels(labels: np.ndarray, source: Grid, target: Grid) -> np.ndarray:
    """The label nearest to each voxel of `target`, and 0 outside `source`."""
    nearest = _nearest(source, target)
    if nearest is None:
        return labels
    return np.append(labels, labels.dtype.type(0))[nearest]


@lru_cache(1)  # The frames of a file share one grid.
def _nearest(source: Grid, target: Grid) -> np.ndarray | None:
    """For each voxel of `target`, its flat index in `source`, or -1. None if the two are one grid."""
    to_source = np.linalg.inv(source.ijk_to_ras()) @ target.ijk_to_ras()
    if source.shape == target.shape and np.allclose(to_source, np.eye(4), atol=1e-3):
        return None
    index, row, column = np.indices(target.shape, np.float32, sparse=True)
    flat_index = np.zeros(target.shape, np.intp)
    is_inside = np.ones(target.shape, bool)
    to_slice_row_and_column = to_source[[2, 1, 0]].astype(np.float32)
    for size, (by_column, by_row, by_slice, offset) in zip(source.shape, to_slice_row_and_column, strict=True):
        position = by_column * column + by_row * row + (by_slice * index + offset + _ROUNDING)
        along = np.floor(position).astype(np.intp)
        flat_index = flat_index * size + along
        is_inside &= (along >= 0) & (along < size)
    return np.where(is_inside, flat_index, -1)
