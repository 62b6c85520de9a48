"""Signs that a slice was badly scanned or stored: late, still, repeated or blank."""

from dataclasses import dataclass

import numpy as np

from lvtrack.model import outlines
from lvtrack.model.cine import Cine
from lvtrack.observation.inputs import gaussian_rows
from lvtrack.observation.lines import LineReadings
from lvtrack.tracking.left_ventricle import constants
from lvtrack.tracking.left_ventricle.beat import Beat

_RULED_OUT = -1e3


@dataclass(frozen=True, eq=False)
class ScanFaults:
    """Each array is (slices,).

    lag, lag_log_odds: the likeliest lag in frames other than none, and its log odds against none.
    still, repeats, blank: whether the pixels hardly change in time, from the slice before, or across the image.
    maybe_inserted: the repeats that may have no place of their own in the stack.
    """

    lag: np.ndarray
    lag_log_odds: np.ndarray
    still: np.ndarray
    repeats: np.ndarray
    blank: np.ndarray
    maybe_inserted: np.ndarray

    @property
    def padding(self) -> np.ndarray:
        """(slices,) bool: the blank ones at either end."""
        leading = np.logical_and.accumulate(self.blank)
        trailing = np.flip(np.logical_and.accumulate(np.flip(self.blank)))
        return leading | trailing


def find_faults(cine: Cine, readings: LineReadings, beat: Beat) -> ScanFaults:
    mid = beat.mid_slices
    patches = _patches(cine, np.median(readings.centre_mm[:, mid], axis=(0, 1)))

    contrast = patches.std(axis=-1).max(axis=0)
    blank = contrast < constants.BLANK_CONTRAST * np.median(contrast[mid])

    motion = patches.std(axis=0).mean(axis=-1)
    wide = readings.sizes_mm[..., 0].max(axis=0) > beat.cavity_mm[1] / 2
    ringed = np.median(readings.ringed, axis=0) > 0.5
    still = (motion < constants.STILL_MOTION * np.median(motion[mid])) & wide & ringed

    change = np.abs(np.diff(patches, axis=1)).mean(axis=(0, 2))
    beside_mid = mid[1:] | mid[:-1]
    usual_change = np.median(change[beside_mid]) if beside_mid.any() else 0
    repeats = np.append(False, change < constants.REPEAT_CHANGE * usual_change)
    repeats &= ~blank & (readings.shown.max(axis=0) > 0.5)
    maybe_inserted = repeats & (cine.sources is None)  # DICOM gives each slice its own position.

    log_odds = _lag_log_odds(readings, beat.cycle.contraction)
    return ScanFaults(log_odds.argmax(axis=0), log_odds.max(axis=0), still, repeats, blank, maybe_inserted)


def _lag_log_odds(readings: LineReadings, contraction: np.ndarray) -> np.ndarray:
    """(lags, slices) of each lag against none, by how well the lagged beat explains a slice's own curve."""
    frames = len(contraction)
    lags = np.arange(frames)
    # A slice that leaves the ventricle shrinks too, whatever the atrium does.
    curves_mm = readings.sizes_mm[..., 0] * np.sqrt(readings.ringed)
    curves_mm -= curves_mm.mean(axis=0)
    lagged = np.array([np.roll(contraction, lag) for lag in lags]) - contraction.mean()
    explained_mm2 = np.minimum(lagged @ curves_mm, 0) ** 2 / (lagged[0] @ lagged[0] + 1e-9)
    misfit_mm2 = (np.square(curves_mm).sum(axis=0) - explained_mm2) / frames + constants.LAG_FLOOR_MM**2
    misfit_mm2 += np.square(readings.sd_mm[:, :, 0].mean(axis=(0, 2))) / 2
    log_odds = np.clip(frames - 2, 0, constants.INDEPENDENT_FRAMES) * np.log(misfit_mm2[0] / misfit_mm2)
    log_odds[np.minimum(lags, frames - lags) < constants.LEAST_LAG * frames] = _RULED_OUT
    return log_odds


def _patches(cine: Cine, centre_mm: np.ndarray) -> np.ndarray:
    """(frames, slices, pixels) coarse copies of the heart's surroundings, in which noise has averaged out."""
    offsets_mm = np.arange(-constants.SURROUNDINGS_MM, constants.SURROUNDINGS_MM + 1, constants.SURROUNDINGS_STEP_MM)
    x_mm = np.arange(cine.grid.shape[2]) * cine.grid.pixel_mm[0]
    y_mm = np.arange(cine.grid.shape[1]) * cine.grid.pixel_mm[1]
    across = gaussian_rows(centre_mm[0] + offsets_mm, x_mm, constants.SURROUNDINGS_BLUR_MM)
    down = gaussian_rows(centre_mm[1] + offsets_mm, y_mm, constants.SURROUNDINGS_BLUR_MM)
    rows, columns = outlines.box(np.outer(down.sum(axis=0), across.sum(axis=0)))
    patches = down[:, rows] @ cine.images[..., rows, columns] @ across[:, columns].T
    return patches.reshape(cine.frames, cine.slices, -1)
