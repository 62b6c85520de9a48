"""What the right ventricle's network reads, in a window that the left ventricle places on each short-axis image."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lvtrack.model import polar
from lvtrack.model.cine import Cine
from lvtrack.model.left_ventricle import SURPLUS, LeftVentricle
from lvtrack.observation import constants, inputs, unet
from lvtrack.observation.unet import Network
from lvtrack.runtime import workers

_BATCH = 2
_NO_BORDER_MM = -99


@dataclass(frozen=True, eq=False)
class RightWindows:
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
    def of(cls, lv: LeftVentricle) -> "RightWindows":
        """Not yet turned to face the right ventricle."""
        levels, length = _levels_and_length(lv)
        unit_mm = inputs.right_unit_mm(lv.rings.epi_mm.mean(axis=-1).max())
        return cls(_centres_mm(lv), lv.contours.epi_mm, levels, length, complex(unit_mm))


class RightReadings(NamedTuple):
    """Log odds: that each sample (frames, slices, rows, columns) is cavity, and that each image is below the valve."""

    windows: RightWindows
    cavity: np.ndarray
    below_valve: np.ndarray


def read_right(cine: Cine, lv: LeftVentricle) -> RightReadings:
    """Every image, as it is and in a mirror. A whole cycle has every other frame mirrored instead."""
    network = unet.load("right")
    windows = facing(network, cine, RightWindows.of(lv))
    highest, lowest = constants.RIGHT_LEVELS
    near_ventricle = ((windows.levels > highest) & (windows.levels < lowest)).any(axis=0)
    wanted = near_ventricle & ~lv.judged(SURPLUS)
    images = np.argwhere(wanted)
    odd_frames = images[:, 0] % 2 == 1
    mirrorings = [odd_frames] if cine.frames >= constants.RIGHT_WHOLE_CYCLE_FRAMES else [odd_frames, ~odd_frames]
    cavity, below_valve = zip(*(read(network, cine, windows, images, each) for each in mirrorings), strict=True)

    def on_all_images(readings: tuple[np.ndarray, ...]) -> np.ndarray:
        most = constants.RIGHT_MOST_LOG_ODDS
        log_odds = np.full((*wanted.shape, *readings[0].shape[1:]), -most, np.float32)
        log_odds[wanted] = np.clip(readings, -most, most).mean(axis=0)
        return log_odds

    return RightReadings(windows, on_all_images(cavity), on_all_images(below_valve))


def outside_mm(epi_mm: np.ndarray, offsets_mm: np.ndarray) -> np.ndarray:
    """How far outside borders (n, lines) lie points (n, ...), complex and from their centres. Far, without a border."""
    flat_mm = offsets_mm.reshape(len(offsets_mm), -1)
    radii_mm = np.where(epi_mm.any(axis=1, keepdims=True), epi_mm, _NO_BORDER_MM).astype(np.float32)
    return (np.abs(flat_mm) - polar.radius_at(radii_mm, np.angle(flat_mm))).reshape(offsets_mm.shape)


def read(
    network: Network, cine: Cine, windows: RightWindows, images: np.ndarray, mirrored: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For `images` (n, 2), the log odds of lying in the cavity (n, rows, columns), and below the tricuspid plane (n,).

    mirrored: (n,) those to read in a mirror.
    """
    all_images = cine.images.reshape(-1, *cine.images.shape[2:])
    window_mm = inputs.RIGHT_WINDOW * np.complex64(windows.axis_mm)

    def read_batch(start: int) -> tuple[np.ndarray, np.ndarray]:
        batch = slice(start, start + _BATCH)
        frames, slices = images[batch].T
        in_mirror = mirrored[batch, None, None]
        offsets_mm = np.where(in_mirror, np.flip(window_mm, axis=0), window_mm)
        points_mm = polar.as_points(offsets_mm + windows.centre_mm[frames, slices, None, None].astype(np.complex64))
        values = polar.sample_images(all_images, cine.grid.pixel_mm, points_mm, frames * cine.slices + slices)
        from_left_mm = outside_mm(windows.epi_mm[frames, slices], offsets_mm)
        maps, logits = network(inputs.right_channels(values, from_left_mm, windows.levels[frames, slices]))
        cavity = maps[..., 0]
        return np.where(in_mirror, np.flip(cavity, axis=1), cavity), logits[:, 0]

    cavity, below_valve = zip(*workers.spread(read_batch, range(0, len(images), _BATCH)), strict=True)
    return np.concatenate(cavity), np.concatenate(below_valve)


def facing(network: Network, cine: Cine, windows: RightWindows) -> RightWindows:
    """Turned to where the fullest frame's middle slices show the right ventricle. The image's own axes may be any."""
    frame = int(np.square(windows.epi_mm).sum(axis=(1, 2)).argmax())
    images = np.array([(frame, np.abs(windows.levels[frame] - level).argmin()) for level in constants.FACING_LEVELS])
    sample_directions = np.exp(1j * np.angle(inputs.RIGHT_WINDOW))

    def turned(angle_rad: float) -> RightWindows:
        return replace(windows, axis_mm=complex(abs(windows.axis_mm) * np.exp(1j * angle_rad)))

    def vote(angle_rad: float) -> complex:
        """The sum of the plane directions in which a window at that angle shows cavity."""
        cavity, _ = read(network, cine, turned(angle_rad), images, mirrored=np.array([False, True]))
        return np.exp(1j * angle_rad) * np.sum(cavity.clip(0, constants.FACING_MOST_LOG_ODDS) * sample_directions)

    rough = sum(map(vote, polar.line_angles(constants.FACING_DIRECTIONS)))
    refined = vote(float(np.angle(rough))) or rough
    return turned(float(np.angle(refined)))


def _levels_and_length(lv: LeftVentricle) -> tuple[np.ndarray, np.ndarray]:
    """From the slices' shares: each image's level (frames, slices), and the cavity's length (frames,) in slices."""
    base_to_apex = lv.axis.base_to_apex
    share = (lv.share * lv.contours.present())[:, base_to_apex]
    placed = ~lv.judged(SURPLUS)[0, base_to_apex]
    depths = np.cumsum(placed) - 1
    middle = share @ depths / np.maximum(share.sum(axis=1), 1e-9)
    basal = placed & (depths < middle[:, None])
    valve = np.sum((1 - share) * basal, axis=1) - 0.5
    length = np.maximum(share.sum(axis=1), 1)
    levels = (depths - valve[:, None]) / length[:, None]
    return levels[:, base_to_apex], length


def _centres_mm(lv: LeftVentricle) -> np.ndarray:
    """(frames, slices) complex. Past the ends the centres are guesses, so the nearest that counts is used."""
    centres_mm = lv.contours.centre_mm @ [1, 1j]
    slices = np.arange(lv.axis.slices)
    distances = np.abs(slices[:, None] - slices) + len(slices) * (lv.share < 0.5)[:, None]
    nearest_mm = np.take_along_axis(centres_mm, distances.argmin(axis=-1), axis=1)
    return np.where(lv.share > 0, centres_mm, nearest_mm)
