"""The learned observation model: what the network reads in a window that the left ventricle places."""

from dataclasses import dataclass, replace

import numpy as np

from lvtrack.model import polar
from lvtrack.model.cine import Cine
from lvtrack.model.delineation import SURPLUS, Chamber
from lvtrack.observation import inputs
from lvtrack.observation.unet import Network
from lvtrack.runtime import workers

_BATCH = 2
_TRIED_DIRECTIONS, _FACING_LEVELS = 4, (0.25, 0.45)


@dataclass(frozen=True, eq=False)
class Pose:
    """Where the windows lie. Plane points are complex, and each array starts with (frames, slices).

    epi_mm: the left ventricle's outer border about `centre_mm`; 0 where it has none.
    levels: 0 in the mitral plane and 1 at the left ventricle's apex. length: (frames,) between them, in slices.
    axis_mm: the window's unit, pointing at the right ventricle.
    """

    centre_mm: np.ndarray
    epi_mm: np.ndarray
    levels: np.ndarray
    length: np.ndarray
    axis_mm: complex

    @classmethod
    def of(cls, lv: Chamber) -> "Pose":
        """Not yet turned to face the right ventricle."""
        lines, way = lv.contours, 1 if lv.lines.base_first else -1
        share, real = (lv.share * lines.present())[:, ::way], ~lv.judged(SURPLUS)[0, ::way]
        places = np.cumsum(real) - 1
        upper = places < (share @ places / np.maximum(share.sum(axis=1), 1e-9))[:, None]
        valve = np.sum((1 - share) * upper * real, axis=1) - 0.5
        length = np.maximum(share.sum(axis=1), 1)
        levels = ((places - valve[:, None]) / length[:, None])[:, ::way]
        # Past the ends the centres are guesses, so the windows keep to the nearest slice that counts.
        slices = np.arange(len(places))
        apart = np.abs(slices[:, None] - slices) + len(slices) * (lv.share < 0.5)[:, None]
        centres_mm = lines.centre_mm @ [1, 1j]
        centres_mm = np.where(lv.share > 0, centres_mm, np.take_along_axis(centres_mm, apart.argmin(axis=-1), 1))
        unit_mm = inputs.right_unit_mm(lv.rings.epi_mm.mean(axis=-1).max())
        return cls(centres_mm, lines.epi_mm, levels, length, complex(unit_mm))


def outside_mm(epi_mm: np.ndarray, offsets_mm: np.ndarray) -> np.ndarray:
    """How far outside borders (n, lines) lie points (n, ...), complex and from their centres. Far, without a border."""
    flat_mm = offsets_mm.reshape(len(offsets_mm), -1)
    radii_mm = np.where(epi_mm.any(axis=1, keepdims=True), epi_mm, -99).astype(np.float32)
    return (np.abs(flat_mm) - polar.radius_at(radii_mm, np.angle(flat_mm))).reshape(offsets_mm.shape)


def read(network: Network, cine: Cine, pose: Pose, images: np.ndarray, mirrored: np.ndarray) -> tuple[np.ndarray, ...]:
    """For `images` (n, 2), the log odds of lying in the cavity (n, rows, columns), and below the tricuspid plane (n,).

    mirrored: (n,) those to read in a mirror.
    """
    flat = cine.images.reshape(-1, *cine.images.shape[2:])
    offsets_mm = inputs.RIGHT_WINDOW * np.complex64(pose.axis_mm)

    def read_batch(start: int) -> tuple[np.ndarray, ...]:
        (frames, slices), flip = images[start : start + _BATCH].T, mirrored[start : start + _BATCH, None, None]
        seen_mm = np.where(flip, offsets_mm[::-1], offsets_mm)
        points_mm = polar.as_points(seen_mm + pose.centre_mm[frames, slices, None, None].astype(np.complex64))
        values = polar.sample_images(flat, cine.grid.pixel_mm, points_mm, frames * cine.slices + slices)
        left_mm = outside_mm(pose.epi_mm[frames, slices], seen_mm)
        odds, inflow = network(inputs.right_channels(values, left_mm, pose.levels[frames, slices]))
        return np.where(flip, odds[:, ::-1, :, 0], odds[..., 0]), inflow[:, 0]

    return tuple(map(np.concatenate, zip(*workers.spread(read_batch, range(0, len(images), _BATCH)), strict=True)))


def facing(network: Network, cine: Cine, pose: Pose) -> Pose:
    """Turned to where the fullest frame's middle slices show the right ventricle. The image's own axes may be any."""
    frame = int(np.square(pose.epi_mm).sum(axis=(1, 2)).argmax())
    images = np.array([(frame, np.abs(pose.levels[frame] - level).argmin()) for level in _FACING_LEVELS])

    def pull(axis_mm: complex) -> complex:
        odds = read(network, cine, replace(pose, axis_mm=axis_mm), images, np.array([False, True]))[0]
        return axis_mm * np.sum(odds.clip(0, 4) * np.exp(1j * np.angle(inputs.RIGHT_WINDOW)))

    towards = sum(pull(pose.axis_mm * 1j ** (4 * turn / _TRIED_DIRECTIONS)) for turn in range(_TRIED_DIRECTIONS))
    towards = pull(abs(pose.axis_mm) * np.exp(1j * np.angle(towards))) + 1e-6 * towards
    return replace(pose, axis_mm=complex(abs(pose.axis_mm) * np.exp(1j * np.angle(towards))))
