"""How well two label volumes on one grid agree: Dice and border distances, overall and by thirds."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from lvtrack.model.comparison import THIRDS
from lvtrack.model.contours import CAVITY, MYOCARDIUM
from lvtrack.model.dice import dice

_SLICES_APART_MM = 1e4
"""So far that a border's nearest point is always on its own slice."""


class _Distances(NamedTuple):
    """For each point (n,) of either border: its slice, and how far the other border is there."""

    slices: np.ndarray
    mm: np.ndarray


def thirds_of(labels: np.ndarray, base_first: bool) -> np.ndarray:
    """(slices,) index into THIRDS, by the slices that hold a label. Those past an end go with it."""
    used = np.flatnonzero(labels.any(axis=(1, 2)))
    if not len(used):
        used = np.arange(len(labels))
    middles = np.arange(len(labels)) - used[0] + 0.5
    thirds = np.clip(middles * 3 // (used[-1] - used[0] + 1), 0, 2).astype(int)
    return thirds if base_first else 2 - thirds


def overlap(
    both: np.ndarray, thirds: np.ndarray, walled: bool, pixel_mm: np.ndarray
) -> dict[str, dict[str, float | None]]:
    """BORDER_SCORES under "all" and each of THIRDS, for labels (2, slices, rows, columns).

    walled: false where the cavity alone is to be compared.
    """
    both = _cropped(both)
    cavity = both == CAVITY
    wall = (both == MYOCARDIUM) & walled
    epicardium = (cavity | wall) & walled
    masks = {"cavity": cavity, "myocardium": wall, "epicardium": epicardium}
    distances = {"endo": _distances(cavity, pixel_mm), "epi": _distances(epicardium, pixel_mm)}
    levels = {"all": np.ones(len(thirds), bool)}
    levels |= {name: thirds == third for third, name in enumerate(THIRDS)}
    return {level: _scores(masks, distances, slices) for level, slices in levels.items()}


def _scores(
    masks: dict[str, np.ndarray], distances: dict[str, _Distances], slices: np.ndarray
) -> dict[str, float | None]:
    """Over the slices that are true in (slices,)."""
    scores: dict[str, float | None] = {}
    for name, pair in masks.items():
        pair = pair[:, slices]
        scores[f"{name}_dice"] = dice(*pair) if pair.any() else None
    for border, each in distances.items():
        distances_mm = each.mm[slices[each.slices]]
        scores[f"{border}_mean_mm"] = float(distances_mm.mean()) if len(distances_mm) else None
        scores[f"{border}_hausdorff_mm"] = float(distances_mm.max()) if len(distances_mm) else None
    in_first, in_second = np.any(masks["cavity"][:, slices], axis=(2, 3))
    scores["unshared_slices"] = int(np.sum(in_first != in_second)) if slices.any() else None
    return scores


def _cropped(both: np.ndarray) -> np.ndarray:
    """To the rows and columns that hold a label."""
    rows, columns = np.nonzero(both.max(axis=(0, 1), initial=0))
    if not len(rows):
        return both[..., :0, :0]
    return both[..., rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]


def _distances(pair: np.ndarray, pixel_mm: np.ndarray) -> _Distances:
    """Between two masks' borders (2, slices, rows, columns), on the slices that have both."""
    in_both = pair.any(axis=(2, 3), keepdims=True).all(axis=0)
    first_mm, second_mm = (_border_mm(mask & in_both, pixel_mm) for mask in pair)
    distances_mm = np.concatenate([_to_nearest_mm(first_mm, second_mm), _to_nearest_mm(second_mm, first_mm)])
    heights_mm = np.concatenate([first_mm[:, 0], second_mm[:, 0]])
    return _Distances(np.rint(heights_mm / _SLICES_APART_MM).astype(int), distances_mm)


def _border_mm(mask: np.ndarray, pixel_mm: np.ndarray) -> np.ndarray:
    """(n, 3) the middles of the pixels' outer sides, by slice, row and column."""
    padded = np.pad(mask, ((0, 0), (1, 1), (1, 1)))
    between_rows = np.argwhere(np.diff(padded, axis=1)) + np.array([0, 0.5, 0])
    between_columns = np.argwhere(np.diff(padded, axis=2)) + np.array([0, 0, 0.5])
    width_mm, height_mm = pixel_mm
    return np.vstack([between_rows, between_columns]) * (_SLICES_APART_MM, height_mm, width_mm)


def _to_nearest_mm(points_mm: np.ndarray, others_mm: np.ndarray) -> np.ndarray:
    distances_mm, _ = KDTree(others_mm, balanced_tree=False, compact_nodes=False).query(points_mm)
    return distances_mm
