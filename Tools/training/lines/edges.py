"""One convention for the borders, whatever lies beyond them.

Sunnybrook's endocardium lies about 0.6 mm into the muscle from the middle of its edge. Its epicardium lies 1.1 mm in
against the right ventricle, but right on the edge against the lung. So septa come out thin and free walls thick.
"""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from training.lines.example import Example

_DEPTH_IN_MUSCLE_MM = 0.6
_ACROSS_EDGE_MM = np.arange(-3.0, 4)
_LEAST_CONTRAST = 0.12
_LEAST_MONOTONY = 0.8
_LEAST_WALL_MM = 4.0
_SMOOTHING_LINES = 1.6
_GAIN = 0.7


def snapped(example: Example) -> Example:
    """Where the wall ends in one clear step, each border moves towards that same depth in the muscle.

    The cavity keeps its size, which is a matter of the trabeculae.
    """
    if np.isnan(example.epi_mm).any() or not example.endo_mm.any():
        return example
    has_wall = example.epi_mm - example.endo_mm > _LEAST_WALL_MM
    outwards_mm = _shift_mm(example.sample(example.epi_mm[:, None] + _ACROSS_EDGE_MM), has_wall)
    inwards_mm = _shift_mm(example.sample(example.endo_mm[:, None] - _ACROSS_EDGE_MM), has_wall)
    endo_mm = np.maximum(example.endo_mm - (inwards_mm - inwards_mm.mean()), 0.5)
    return replace(example, endo_mm=endo_mm, epi_mm=example.epi_mm + outwards_mm)


def _shift_mm(profiles: np.ndarray, has_wall: np.ndarray) -> np.ndarray:
    """(lines,) how far to move a border away from the muscle. Profiles (lines, n) run across it from the muscle."""
    muscle = profiles[:, 0]
    beyond = profiles[:, -1]
    step = beyond - muscle
    is_step = has_wall & (np.abs(step) > _LEAST_CONTRAST * (muscle + beyond))
    is_step &= np.abs(step) > _LEAST_MONOTONY * np.abs(np.diff(profiles)).sum(axis=1)

    muscle_fraction = (beyond[is_step, None] - profiles[is_step]) / step[is_step, None]
    edge_mm = _ACROSS_EDGE_MM[0] + np.trapezoid(muscle_fraction.clip(0, 1), _ACROSS_EDGE_MM)
    shift_mm = np.zeros(len(profiles))
    shift_mm[is_step] = edge_mm - _DEPTH_IN_MUSCLE_MM
    total_mm, weight = ndimage.gaussian_filter1d([shift_mm, is_step], _SMOOTHING_LINES, mode="wrap")
    return _GAIN * total_mm / np.maximum(weight, 0.5)
