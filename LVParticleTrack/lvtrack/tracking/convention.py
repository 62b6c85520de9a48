"""Moves what the default method found to where a lab would draw it.

Each border moves along each line by a weighted sum of what the line shows: the intensities about the border, the
wall's shape there, the level and the phase. `cohort/adapt.py` learns the weights.
"""

from dataclasses import replace

import numpy as np

from lvtrack import observation
from lvtrack.model import polar
from lvtrack.model.cine import Cine
from lvtrack.model.contours import BORDERS
from lvtrack.model.delineation import Chamber, Delineation
from lvtrack.model.errors import LVTrackError
from lvtrack.model.lab_model import LabModel
from lvtrack.model.landmarks import Landmarks

_PROFILE_MM = np.arange(-12, 9.1, 1.5)  # Far enough in to pass the trabeculae, and out to pass the fat.
FEATURES = 2 * len(_PROFILE_MM) + 11
_UNREAD_SPREAD_MM = 3.0, 4.5  # Between these, an image's own intensities stop counting.


def check_fits(model: LabModel) -> None:
    if model.weights != observation.checksum():
        raise LVTrackError("This model was adapted for another release's networks. Run `lvtrack adapt` again.")


def line_features(cine: Cine, lv: Chamber, frame: int) -> np.ndarray:
    """(slices, 2, lines, FEATURES) for endo and epi, each of about unit size. The first is constant."""
    lines = lv.lines
    radii_mm = np.stack([lines.endo_mm[frame], lines.epi_mm[frame]], axis=1)
    endo_mm, wall_mm = radii_mm[:, :1], np.diff(radii_mm, axis=1)

    def along(reach_mm: np.ndarray) -> np.ndarray:
        points_mm = lines.centre_mm[frame, :, None, None, None] + polar.line_directions()[:, None] * reach_mm[..., None]
        return polar.sample_images(cine.images[frame], cine.grid.pixel_mm, points_mm)

    def beside(values: np.ndarray, lines_away: int) -> np.ndarray:
        return (np.roll(values, lines_away, axis=2) + np.roll(values, -lines_away, axis=2)) / 2

    blood = np.percentile(along(endo_mm[..., None] * np.linspace(0, 0.8, 5)), 80, axis=(1, 2, 3), keepdims=True)
    wall = np.median(along((endo_mm + wall_mm / 2)[..., None]), axis=(1, 2, 3), keepdims=True)
    profile = along(np.maximum(radii_mm[..., None] + _PROFILE_MM, 0)) - wall
    profile = np.clip(profile / np.maximum(blood - wall, 1e-30 + 1e-3 * np.abs(blood)), -0.6, 1.3)

    order = 1 if lines.base_first else -1
    counted = (lv.share[frame] * lines.present()[frame])[::order]
    level = ((np.cumsum(counted) - counted / 2) / max(counted.sum(), 1))[::order, None, None]
    assert lines.spread_mm is not None
    others = (
        *(level, np.exp(-8 * level), level**4, lv.contraction[frame], lines.spread_mm[frame] / 2),
        *(endo_mm / 20, wall_mm / 10, wall_mm.mean(axis=-1, keepdims=True) / 10),
        *((radii_mm - radii_mm.mean(axis=-1, keepdims=True)) / 3, (radii_mm - beside(radii_mm, 3)) / 1.5),
    )
    features = np.concatenate([profile, beside(profile, 2), np.stack(np.broadcast_arrays(*others), axis=-1)], axis=-1)
    return np.insert(features - 0.4, 0, 3, axis=-1)


def moved_share(lv: Chamber, valve_mm: np.ndarray, landmarks: Landmarks) -> np.ndarray:
    """(frames, slices) with the valve plane that much nearer the apex at ED and ES, unless the user has placed it."""
    assert lv.valve_point_mm is not None
    grid, contraction = lv.lines.grid, lv.contraction
    free_mm = valve_mm * np.array([landmarks.base is None, landmarks.base_es is None])
    moved = (free_mm @ np.array([1 - contraction, contraction]))[:, None] / grid.slice_spacing_mm
    below = (np.arange(grid.shape[0]) - grid.from_lps(lv.valve_point_mm)[1][:, None]) * (
        1 if lv.lines.base_first else -1
    )
    return np.clip(lv.share + np.clip(below - moved + 0.5, 0, 1) - np.clip(below + 0.5, 0, 1), 0, 1)


def in_convention(found: Delineation, cine: Cine, model: LabModel, landmarks: Landmarks) -> Delineation:
    before, lines, weights_mm = found.lv, found.lv.lines, np.array([model.endo_mm, model.epi_mm])
    shift_mm = np.array([np.vecdot(line_features(cine, before, f), weights_mm[:, None]) for f in range(cine.frames)])
    for _ in range(2):
        shift_mm = (np.roll(shift_mm, 1, axis=-1) + 2 * shift_mm + np.roll(shift_mm, -1, axis=-1)) / 4
    # An image that was carried by its neighbours, or has no cavity, moves as the others do on average.
    assert lines.spread_mm is not None and before.valve_point_mm is not None and before.volume_draws_ml is not None
    read = np.interp(lines.spread_mm.mean(axis=(2, 3)), _UNREAD_SPREAD_MM, (1, 0)) * lines.present()
    usual_mm = np.average(shift_mm.mean(axis=-1).reshape(-1, 2), 0, (read * before.share).ravel() + 1e-9)[:, None]
    shift_mm = usual_mm + read[..., None, None] * (shift_mm - usual_mm)

    endo_mm = np.maximum(lines.endo_mm + shift_mm[:, :, 0], 0.5) * lines.present()[..., None]
    wall_mm = np.maximum(lines.epi_mm + shift_mm[:, :, 1] - endo_mm, 1) * (lines.epi_mm > lines.endo_mm)
    share = moved_share(before, np.array(model.valve_mm), landmarks)
    after = replace(before, lines=replace(lines, endo_mm=endo_mm, epi_mm=endo_mm + wall_mm), share=share)
    cavity_ml, whole_ml = ((after.enclosed_ml(b) - before.enclosed_ml(b)).sum(axis=1) for b in BORDERS)
    draws_ml = np.maximum(before.volume_draws_ml + np.column_stack([cavity_ml, whole_ml - cavity_ml]), 0)
    after = replace(after, volume_draws_ml=draws_ml.astype(np.float32))
    return replace(found.with_lv(after, found.flags), model=model.checksum)
