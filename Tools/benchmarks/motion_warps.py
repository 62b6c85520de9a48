"""A real ED stack moved by a known motion that the method does not assume, and the scores taken on it."""

from dataclasses import dataclass, replace

import numpy as np

from lvtrack.measures.strain import measure_strain
from lvtrack.model import polar
from lvtrack.model.cine import Cine
from lvtrack.model.contours import CAVITY, contours_from_labels
from lvtrack.model.motion import linear_weights
from lvtrack.model.result import Result
from lvtrack.phantom.heart import squeeze_curve

_BORDER_ZONE_RAD = 0.6
_SLIDE_PHASE_PER_SLICE_RAD = 0.15
_CAVITY_HARMONICS = 3
_INVERSION_LINES = 720
_CYCLE_MS = 900


@dataclass(frozen=True)
class Movement:
    """Amounts at ES. Angles are the plane's.

    emptying: the fraction of the cavity's area that a sound wall takes.
    sick: the fraction of that which the sector takes. 0 is akinetic, and less is dyskinetic.
    delay: the sector's, as a fraction of the cycle.
    slide_rad: the amplitude of an uneven rotation, which has `lobes` waves round the ring.
    turn_rad: of the first slice and of the last.
    shortening: of the long axis.
    noise: as a fraction of the blood's brightness.
    """

    emptying: float = 0.0
    sick: float = 1.0
    delay: float = 0.0
    sector_rad: float = 0.0
    half_width_rad: float = 0.5
    slide_rad: float = 0.0
    lobes: int = 1
    slide_phase_rad: float = 0.0
    turn_rad: tuple[float, float] = (0.0, 0.0)
    shift_mm: tuple[float, float] = (0.0, 0.0)
    shortening: float = 0.0
    noise: float = 0.03


class Warp:
    """The movement on one stack, whose `labels` give its axis and its cavity.

    Plane points are complex numbers, and `index` (n, 1) holds fractional slices at ED.
    """

    def __init__(self, cine: Cine, labels: np.ndarray, movement: Movement, frames: int) -> None:
        self.grid = cine.grid
        self.movement = movement
        self.frames = frames
        self._squeeze = squeeze_curve(frames)
        self._blood = float(np.median(cine.images[0][labels == CAVITY]))

        ed = contours_from_labels(labels[None], cine.grid, base_first=True)
        self._slices = np.flatnonzero(ed.present()[0])
        self._centre_mm = ed.centre_mm[0, self._slices] @ [1, 1j]
        spectrum = np.fft.rfft(ed.endo_mm[0, self._slices])
        self._endo_mm = np.fft.irfft(spectrum[:, : _CAVITY_HARMONICS + 1], polar.LINES)
        narrows = self._endo_mm[0].mean() > self._endo_mm[-1].mean()
        self._apex = self._slices[-1] + 1.0 if narrows else self._slices[0] - 1.0
        mid_wall_mm = polar.to_plane(ed.centre_mm[0], (ed.endo_mm[0] + ed.epi_mm[0]) / 2)
        self._mid_wall_mm = cine.grid.to_lps(mid_wall_mm[self._slices], self._slices[:, None]).reshape(-1, 3)

    @property
    def es_frame(self) -> int:
        return int(self._squeeze.argmax())

    def move(self, points_mm: np.ndarray, frame: int) -> np.ndarray:
        """Where LPS points (..., 3) of frame 0 have gone."""
        plane_mm, index = self.grid.from_lps(points_mm.reshape(-1, 1, 3))
        ed_centre_mm = self._ed_centre_mm(index)
        spoke_mm = plane_mm @ [1, 1j] - ed_centre_mm
        angle = np.angle(spoke_mm)
        in_cavity = np.minimum(self._endo_mm2(index, angle) / np.abs(spoke_mm) ** 2, 1)
        area_ratio = (1 - self._area_loss(angle, frame) * in_cavity) / self._stretch(frame)
        spoke_mm = spoke_mm * np.sqrt(area_ratio) * np.exp(1j * self._rotation_rad(index, angle, frame))
        moved_mm = ed_centre_mm + self._shift_mm(frame) + spoke_mm
        moved_index = self._apex + (index - self._apex) * self._stretch(frame)
        return self.grid.to_lps(polar.as_points(moved_mm), moved_index).reshape(points_mm.shape)

    def cine(self, volume: np.ndarray, seed: int) -> Cine:
        """The cycle made from the ED `volume`. Each frame gets noise of its own."""
        images = [self._warped(volume, frame) for frame in range(self.frames)]
        noisy = np.random.default_rng(seed).normal(images, self.movement.noise * self._blood)
        times_ms = np.arange(self.frames) * _CYCLE_MS / self.frames
        return Cine(noisy.astype(np.float32), self.grid, times_ms, closes_cycle=self.frames > 2)

    def truth(self, result: Result) -> Result:
        """The result with the true motion of its own wall, and so of its own segments."""
        assert result.motion
        wall_mm = np.array([self.move(result.motion.wall_mm[0], frame) for frame in range(self.frames)])
        motion = replace(result.motion, wall_mm=wall_mm)
        return replace(result, motion=motion, measures=result.measures | measure_strain(result, motion))

    def errors_mm(self, result: Result) -> tuple[float, float]:
        """The mean error at ES of the expert's mid-wall points: in the plane, and through it."""
        assert result.motion
        found_mm = result.motion.move(self._mid_wall_mm, self.es_frame)
        error_mm = found_mm - self.move(self._mid_wall_mm, self.es_frame)
        in_plane_mm = np.linalg.norm(np.cross(error_mm, self.grid.normal), axis=1)
        return float(in_plane_mm.mean()), float(np.abs(error_mm @ self.grid.normal).mean())

    def _warped(self, volume: np.ndarray, frame: int) -> np.ndarray:
        """Each pixel takes its value from where `move` would have brought it from."""
        slices = np.arange(len(volume))
        index = self._apex + (slices[:, None] - self._apex) / self._stretch(frame)
        rows, columns = np.indices(volume.shape[1:]).reshape(2, -1)
        plane_mm = columns * self.grid.pixel_mm[0] + 1j * rows * self.grid.pixel_mm[1]
        ed_centre_mm = self._ed_centre_mm(index)
        spoke_mm = plane_mm - (ed_centre_mm + self._shift_mm(frame))

        ed_angle = self._ed_angle(index, np.angle(spoke_mm), frame)
        loss = self._area_loss(ed_angle, frame)
        unstretched_mm2 = self._stretch(frame) * np.abs(spoke_mm) ** 2
        lost_mm2 = loss * np.minimum(self._endo_mm2(index, ed_angle), unstretched_mm2 / (1 - loss))
        source_mm = ed_centre_mm + np.sqrt(unstretched_mm2 + lost_mm2) * np.exp(1j * ed_angle)

        planes = np.tensordot(linear_weights(index[:, 0], slices), volume, 1)
        return polar.sample_images(planes, self.grid.pixel_mm, polar.as_points(source_mm)).reshape(volume.shape)

    def _ed_angle(self, index: np.ndarray, angle: np.ndarray, frame: int) -> np.ndarray:
        """Of the tissue that now lies at these angles (n, points): the inverse of the rotation."""
        lines = polar.line_angles(_INVERSION_LINES)
        from_lines = self._rotation_rad(index, lines, frame)
        onto_lines = [np.interp(lines, lines + each, each, period=2 * np.pi) for each in from_lines]
        return angle - polar.radius_at(np.array(onto_lines), angle)

    def _rotation_rad(self, index: np.ndarray, angle: np.ndarray, frame: int) -> np.ndarray:
        movement = self.movement
        rigid_rad = np.interp(index, self._slices[[0, -1]], movement.turn_rad)
        phase_rad = movement.lobes * angle + movement.slide_phase_rad + _SLIDE_PHASE_PER_SLICE_RAD * index
        return (rigid_rad + movement.slide_rad * np.sin(phase_rad)) * self._squeeze[frame]

    def _area_loss(self, angle: np.ndarray, frame: int) -> np.ndarray:
        """The fraction of the cavity's area, at these ED angles."""
        movement = self.movement
        delayed = np.interp(frame - movement.delay * self.frames, np.arange(self.frames), self._squeeze, left=0)
        outside_rad = np.abs(polar.wrapped_rad(angle - movement.sector_rad)) - movement.half_width_rad
        sound = (1 - np.cos(np.pi * np.clip(outside_rad / _BORDER_ZONE_RAD, 0, 1))) / 2
        return movement.emptying * (sound * self._squeeze[frame] + (1 - sound) * movement.sick * delayed)

    def _endo_mm2(self, index: np.ndarray, angle: np.ndarray) -> np.ndarray:
        """The cavity's squared radius at ED."""
        return polar.radius_at(linear_weights(index[:, 0], self._slices) @ self._endo_mm, angle) ** 2

    def _ed_centre_mm(self, index: np.ndarray) -> np.ndarray:
        return linear_weights(index[:, 0], self._slices) @ self._centre_mm[:, None]

    def _shift_mm(self, frame: int) -> complex:
        return self._squeeze[frame] * complex(*self.movement.shift_mm)

    def _stretch(self, frame: int) -> float:
        """Of the long axis."""
        return 1 - self.movement.shortening * self._squeeze[frame]


def straightened(cine: Cine, labels: np.ndarray) -> tuple[Cine, np.ndarray]:
    """The first frame and its labels with the slices moved into line, to the nearest pixel.

    A breath-hold's shift stays with its slice. In a warp with descent it would travel with the tissue.
    """
    slices = np.flatnonzero((labels == CAVITY).any(axis=(1, 2)))
    centroids = np.array([np.argwhere(labels[index]).mean(axis=0) for index in slices])
    slope, intercept = np.polyfit(slices, centroids, 1)
    shifts = np.rint(intercept + np.outer(slices, slope) - centroids).astype(int)
    images = cine.images[:1].copy()
    labels = labels.copy()
    for index, shift in zip(slices, shifts, strict=True):
        images[0, index] = np.roll(images[0, index], shift, (0, 1))
        labels[index] = np.roll(labels[index], shift, (0, 1))
    return replace(cine, images=images), labels


def movements(seed: int) -> dict[str, tuple[Movement, int]]:
    """Each trial's movement and frames, drawn at random."""
    draw = np.random.default_rng(seed).uniform

    def beat(**changes: float) -> Movement:
        sliding = Movement(
            emptying=draw(0.4, 0.6),
            sector_rad=draw(0, 7),
            half_width_rad=draw(0.45, 0.7),
            slide_rad=draw(0.12, 0.2),
            lobes=1 + seed % 2,
            slide_phase_rad=draw(0, 7),
            turn_rad=(draw(-0.08, 0.08), draw(-0.15, 0.15)),
            shift_mm=(draw(-2, 2), draw(-2, 2)),
        )
        return replace(sliding, **changes)  # type: ignore[arg-type]

    turn_rad = draw(-0.2, 0.2)
    return {
        "Uneven sliding": (beat(), 2),
        "Akinetic sector": (beat(sick=0, slide_rad=0.04), 2),
        "Dyskinetic sector": (beat(sick=-0.35, slide_rad=0.04), 2),
        "Delayed wall, sliding, 10 frames": (beat(delay=0.2, slide_rad=0.1), 10),
        "Akinetic, sliding, descent": (beat(sick=0, slide_rad=0.08, shortening=draw(0.08, 0.16)), 2),
        "No motion": (Movement(), 2),
        "Rigid motion, 4 frames": (Movement(turn_rad=(turn_rad, turn_rad), shift_mm=(draw(-5, 5), draw(-5, 5))), 4),
    }
