"""The learned observation model: what the network reads off each frame of a long-axis view."""

from dataclasses import dataclass

import numpy as np

from lvtrack.model import polar
from lvtrack.model.cine import Cine
from lvtrack.observation import inputs
from lvtrack.observation.unet import Network
from lvtrack.runtime import workers
from lvtrack.tracking import filtering
from lvtrack.tracking.long_axis.constants import PEAKS

_BATCH = 2
_MIRRORED_MAPS = [0, 1, 3, 2, 5, 4, 6]
_PEAK_REACH = 2.6 * inputs.WINDOW_STEP


@dataclass(frozen=True)
class Pose:
    """Where the window lies: plane points of the valve's middle and of the apex at ED, as complex numbers."""

    valve_mm: complex
    apex_mm: complex

    @property
    def length_mm(self) -> float:
        return abs(self.apex_mm - self.valve_mm)

    def to_plane(self, window: np.ndarray) -> np.ndarray:
        """Window points (..., 2) to plane points (..., 2)."""
        return polar.as_points(self.valve_mm + window @ [-1j, 1] * (self.apex_mm - self.valve_mm))


@dataclass(frozen=True, eq=False)
class Reading:
    """Every array starts with the frames. Places are in the window.

    inside: (..., 2, rows, columns) the log odds of lying inside endo and epi.
    peaks: (..., landmarks, PEAKS, 2) with their `chance` and, along either axis, `variance` (..., landmarks, PEAKS).
    shown: the log odds that the frame shows a left ventricle's long axis.
    """

    inside: np.ndarray
    peaks: np.ndarray
    chance: np.ndarray
    variance: np.ndarray
    shown: np.ndarray


def read(network: Network, cine: Cine, frames: np.ndarray, pose: Pose) -> Reading:
    """Every other frame is read in a mirror, so that the filter averages both ways of looking."""
    images, points_mm = np.ascontiguousarray(cine.images[:, 0]), pose.to_plane(inputs.WINDOW)[None]

    def read_batch(start: int) -> tuple[np.ndarray, ...]:
        values = polar.sample_images(images, cine.grid.pixel_mm, points_mm, frames[start : start + _BATCH])
        values[1::2] = values[1::2, :, ::-1].copy()
        maps, logits = network(inputs.view_channels(values))
        maps = np.ascontiguousarray(np.moveaxis(maps, -1, 1))
        maps[1::2] = maps[1::2, _MIRRORED_MAPS, :, ::-1]
        return maps[:, inputs.INSIDE], *_peaks(maps[:, inputs.LANDMARKS]), logits[:, 0]

    batches = workers.spread(read_batch, range(0, len(frames), _BATCH))
    return Reading(*(np.concatenate(part) for part in zip(*batches, strict=True)))


def _peaks(logits: np.ndarray) -> tuple[np.ndarray, ...]:
    x, y = inputs.WINDOW.reshape(-1, 2).T.copy()
    heat, found = filtering.normalise(logits.reshape(*logits.shape[:2], -1)), []
    terms = np.column_stack([np.ones_like(x), x, y, x**2 + y**2])
    for _ in range(PEAKS):
        top = heat.argmax(axis=-1)[..., None]
        own = heat * ((x - x[top]) ** 2 + (y - y[top]) ** 2 < _PEAK_REACH**2)
        heat -= own
        found.append(own @ terms)
    sums = np.stack(found, axis=2).astype(float)
    means = sums / (sums[..., :1] + 1e-30)
    return means[..., 1:3], sums[..., 0], np.maximum(means[..., 3] - np.sum(means[..., 1:3] ** 2, axis=-1), 1e-4) / 2
