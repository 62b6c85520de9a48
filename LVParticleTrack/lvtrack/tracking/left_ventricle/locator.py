"""Roughly where the ventricle lies on each slice."""

import numpy as np

from lvtrack.model.cine import Cine
from lvtrack.model.landmarks import Point
from lvtrack.observation import unet
from lvtrack.observation.inputs import COARSE_PIXEL_MM, HEAT_OFFSET, coarse_channels, gaussian_rows
from lvtrack.runtime import workers
from lvtrack.tracking.left_ventricle.orientation import find_orientation

_FRAMES = 2
_CLICK_SD_MM, _ROUGH_CLICK_CHANCE = 3.0, 0.03
_CAVITY_MM, _TILT = 20.0, 0.3
_DRIFT_SD_MM = 4.0
_BREATH_SD_MM, _BREATH_CHANCE = 9.0, 0.1
_HEAT_FLOOR = 0.02


def locate(cine: Cine, clicks: list[Point], insist: bool = False, avoid_mm: np.ndarray | None = None) -> np.ndarray:
    """(slices, 2) plane centres: the likeliest path through the heat maps, drawn to each click in the cavity.

    Clicks are rough, so clear heat outweighs one. With `insist`, heat far from the clicks is ignored instead.
    So is heat near `avoid_mm` (slices, 2), which gives the runner-up.
    """
    model, orientation = unet.load("locator"), find_orientation(cine)
    pixels_mm = [np.arange(size) * step for size, step in zip(cine.grid.shape[:0:-1], cine.grid.pixel_mm, strict=True)]
    x_mm, y_mm = (_coarse_axis(axis_mm[-1], model.stride) for axis_mm in pixels_mm)
    across, down = (
        gaussian_rows(axis_mm, source_mm, 0.35 * COARSE_PIXEL_MM)
        for axis_mm, source_mm in zip((x_mm, y_mm), pixels_mm, strict=True)
    )
    frames = np.unique(np.arange(_FRAMES) * cine.frames // _FRAMES)

    def heat_of(index: int) -> np.ndarray:
        coarse = orientation.apply(down @ cine.images[frames, index] @ across.T)
        logits = orientation.undo(model(coarse_channels(coarse))[0][..., 0]) - HEAT_OFFSET
        return np.mean(0.5 + 0.5 * np.tanh(logits / 2), axis=0, dtype=float) + _HEAT_FLOOR

    heat = np.stack(list(workers.spread(heat_of, range(cine.slices))))
    for index, (away_x_mm, away_y_mm) in enumerate([] if avoid_mm is None else avoid_mm):
        heat[index][np.hypot(x_mm - away_x_mm, y_mm[:, None] - away_y_mm) < _CAVITY_MM] = _HEAT_FLOOR / 10
    for click in clicks:
        (click_x_mm, click_y_mm), index = cine.grid.locate(click)
        distance_mm = np.hypot(x_mm - click_x_mm, y_mm[:, None] - click_y_mm)
        if insist:
            reach_mm = _CAVITY_MM + _TILT * cine.grid.slice_spacing_mm * np.abs(np.arange(cine.slices) - index)
            heat *= (distance_mm < reach_mm[:, None, None]) + 1e-9
        heat[index] *= np.exp(-0.5 * np.square(distance_mm / _CLICK_SD_MM)) + _ROUGH_CLICK_CHANCE

    # Forward and backward passes along the stack. The wider step allows for a shifted breath-hold.
    steps = [
        (chance, gaussian_rows(y_mm, y_mm, sd_mm), gaussian_rows(x_mm, x_mm, sd_mm))
        for chance, sd_mm in ((1.0, _DRIFT_SD_MM), (_BREATH_CHANCE, _BREATH_SD_MM))
    ]
    belief = heat.copy()
    for order in (range(cine.slices), reversed(range(cine.slices))):
        message = np.ones_like(heat[0])
        for index in order:
            belief[index] *= message
            message = message * heat[index]
            message = sum(chance * (rows @ (message / message.max()) @ columns.T) for chance, rows, columns in steps)
            message += 1e-30
    row, column = np.unravel_index(belief.reshape(cine.slices, -1).argmax(axis=1), heat.shape[1:])
    return np.column_stack([x_mm[column], y_mm[row]])


def _coarse_axis(length_mm: float, stride: int) -> np.ndarray:
    count = stride * int(np.ceil((length_mm + 1) / COARSE_PIXEL_MM / stride))
    return length_mm / 2 + (np.arange(count) - (count - 1) / 2) * COARSE_PIXEL_MM
