"""The heartbeat that the slices share, and what suggests that one of them is out of step with it."""

from dataclasses import dataclass

import numpy as np

from lvtrack.model import outlines
from lvtrack.model.cine import Cine
from lvtrack.model.cycle import Cycle
from lvtrack.observation.inputs import gaussian_rows
from lvtrack.tracking.left_ventricle import constants as prior
from lvtrack.tracking.left_ventricle.evidence import Evidence

_PATCH_MM = np.arange(-48.0, 49, 6)
_BLANK_CONTRAST = 0.01


@dataclass(frozen=True, eq=False)
class Beat:
    """contraction: (frames,) 0 at ED and 1 at ES. keys: (2, frames) how far each frame speaks for ED and for ES.

    shortening: the share of its area that a usual slice's cavity loses. closed: whether frame 0 follows the last.
    lag, lag_odds: (slices,) the likeliest lag in frames other than none, and its log odds against none.
    still, repeats: (slices,) bool, whether the pixels hardly change in time, or from the slice before.
    blank: (slices,) bool, whether they hardly change across the image.
    """

    contraction: np.ndarray
    keys: np.ndarray
    shortening: float
    closed: bool
    lag: np.ndarray
    lag_odds: np.ndarray
    still: np.ndarray
    repeats: np.ndarray
    blank: np.ndarray

    @property
    def void(self) -> np.ndarray:
        """(slices,) those that have nothing of their own to say."""
        return self.repeats | self.blank

    @property
    def padding(self) -> np.ndarray:
        """(slices,) the blank ones at either end."""
        return np.logical_and.accumulate(self.blank) | np.logical_and.accumulate(self.blank[::-1])[::-1]

    def key_weights(self, shown: np.ndarray, lag: np.ndarray | int = 0) -> np.ndarray:
        """(2, frames, slices) how far each image speaks for its slice at ED and at ES, if the slices run that late."""
        weights = self.keys[:, (np.arange(len(shown))[:, None] - lag) % len(shown)] * (shown + 1e-3)
        return weights / weights.sum(axis=1, keepdims=True)


def at(values: np.ndarray, contraction: np.ndarray) -> np.ndarray:
    """Values (..., 2) at ED and ES to values (..., phases) in between."""
    return values @ np.array([1 - contraction, contraction])


def find_beat(cine: Cine, evidence: Evidence) -> Beat:
    frames, sizes_mm, rings = cine.frames, evidence.radii_mm[:, :, 0].mean(axis=-1), np.median(evidence.ringed, axis=0)
    inner = rings >= 0.9 * np.median(rings[rings >= rings.max() / 2])
    usual_mm = np.median(sizes_mm[:, inner], axis=0)
    curve_mm = np.median(sizes_mm[:, inner] - usual_mm, axis=1) + np.median(usual_mm)
    contraction = (curve_mm.max() - curve_mm) / max(np.ptp(curve_mm), 1e-6)
    keys = np.exp(-np.abs(contraction - [[0], [1]]) / prior.KEY_SPAN)  # The tails bridge a frame that is lost.
    keys /= keys.sum(axis=1, keepdims=True)
    (ed, es), (ed_mm, es_mm) = keys @ contraction, keys @ curve_mm
    contraction = (contraction - ed) / max(es - ed, 1e-6)
    closed = Cycle.of(cine, contraction).closes

    # A slice that leaves the ventricle shrinks too, whatever the atrium does.
    curves_mm = sizes_mm * np.sqrt(evidence.ringed)
    curves_mm -= curves_mm.mean(axis=0)
    lagged = np.array([np.roll(contraction, lag) for lag in range(frames)]) - contraction.mean()
    explained_mm2 = np.minimum(lagged @ curves_mm, 0) ** 2 / (lagged[0] @ lagged[0] + 1e-9)
    misfit_mm2 = (np.square(curves_mm).sum(axis=0) - explained_mm2) / frames + prior.LAG_FLOOR_MM**2
    misfit_mm2 += np.square(evidence.sd_mm[:, :, 0].mean(axis=(0, 2))) / 2
    odds = np.clip(frames - 2, 0, 12) * np.log(misfit_mm2[0] / misfit_mm2)
    odds[np.minimum(np.arange(frames), frames - np.arange(frames)) < prior.LEAST_LAG * frames] = -1e3
    shortening = float(1 - (es_mm / ed_mm) ** 2)
    patches = _patches(cine, np.median(evidence.centre_mm[:, inner], axis=(0, 1)))
    motion, change = patches.std(axis=0).mean(axis=-1), np.abs(np.diff(patches, axis=1)).mean(axis=(0, 2))
    contrast, beside = patches.std(axis=-1).max(axis=0), inner[1:] | inner[:-1]
    still = (
        (motion < prior.STILL_MOTION * np.median(motion[inner])) & (sizes_mm.max(axis=0) > es_mm / 2) & (rings > 0.5)
    )
    repeats = np.append(False, change < prior.REPEAT_CHANGE * np.median(change[beside] if beside.any() else 0))
    blank = contrast < _BLANK_CONTRAST * np.median(contrast[inner])
    repeats &= evidence.shown.max(axis=0) * ~blank > 0.5
    return Beat(contraction, keys, shortening, closed, odds.argmax(axis=0), odds.max(axis=0), still, repeats, blank)


def _patches(cine: Cine, centre_mm: np.ndarray) -> np.ndarray:
    """(frames, slices, pixels) coarse copies of the heart's surroundings, in which noise has averaged out."""
    across, down = (
        gaussian_rows(middle_mm + _PATCH_MM, np.arange(size) * step_mm, 2.5)
        for middle_mm, size, step_mm in zip(centre_mm, cine.grid.shape[:0:-1], cine.grid.pixel_mm, strict=True)
    )
    rows, columns = outlines.box(np.outer(down.sum(axis=0), across.sum(axis=0)))
    return (down[:, rows] @ cine.images[..., rows, columns] @ across[:, columns].T).reshape(
        cine.frames, cine.slices, -1
    )
