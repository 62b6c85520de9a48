"""One view through the beat. Particles choose among each frame's peaks, and the paths are then solved exactly."""

import numpy as np

from lvtrack.model import polar
from lvtrack.model.cine import Cine
from lvtrack.model.cycle import Cycle, contraction_of
from lvtrack.model.views import View
from lvtrack.observation import inputs
from lvtrack.observation.unet import Network
from lvtrack.tracking import filtering
from lvtrack.tracking.long_axis import constants as prior
from lvtrack.tracking.long_axis.paths import LandmarkModel, basis_mm
from lvtrack.tracking.long_axis.reading import Pose, Reading, read

_PLACING_FRAMES, _PLACING_ROUNDS = 4, 2
_SIDE_LINES, _FAN_LINES, _FAN_AT = 15, 17, 0.72
_RADII = np.arange(-0.06, 0.62, inputs.WINDOW_STEP / 2)
_LEAST_WALL_MM = 1.5


def track_view(network: Network, cine: Cine, pose: Pose, rng: np.random.Generator) -> View | None:
    """The view, still without a name, unless too few of its frames show a ventricle."""
    keys = np.arange(_PLACING_FRAMES) * cine.frames // _PLACING_FRAMES
    for _ in range(_PLACING_ROUNDS):  # Another breath-hold has moved the heart.
        pose = _placed(read(network, cine, keys, pose), pose)
    reading = read(network, cine, np.arange(cine.frames), pose)
    if np.mean(reading.shown > 0) < prior.LEAST_SHOWN:
        return None
    unit_mm = pose.length_mm
    basis = basis_mm(_cycle(reading, cine)) / unit_mm
    paths = [_follow(reading, landmark, basis, unit_mm, rng) for landmark in range(reading.peaks.shape[1])]
    landmarks, spread = (np.stack(part, axis=1) for part in zip(*paths, strict=True))
    borders = _borders(reading, landmarks, basis, unit_mm)
    spread_mm = spread[:, inputs.HINGES.start :] * unit_mm
    return View("", cine, pose.to_plane(borders), pose.to_plane(landmarks[:, inputs.HINGES]), spread_mm)


def _placed(reading: Reading, pose: Pose) -> Pose:
    """The pose of the fuller frames. It moves only as far as the network is sure."""
    likeliest, chance = reading.peaks[:, :, 0], reading.chance[:, :, 0]
    ends = np.stack([likeliest[:, inputs.HINGES].mean(axis=1), likeliest[:, inputs.APEX]], axis=1)
    sure = (
        np.column_stack([chance[:, inputs.HINGES].prod(axis=1), chance[:, inputs.APEX]]) * (reading.shown > 0)[:, None]
    )
    weights = (sure * np.exp(-30 * (ends[:, 0, 1] - ends[:, 0, 1].min()))[:, None])[..., None]
    ends = (np.sum(weights * ends, axis=0) + 0.02 * np.array([[0, 0], [0, 1]])) / (weights.sum(axis=0) + 0.02)
    return Pose(*(pose.to_plane(ends) @ [1, 1j])) if ends[1, 1] - ends[0, 1] > 0.5 else pose


def _cycle(reading: Reading, cine: Cine) -> Cycle:
    """From the area of the cavity's apical three quarters, on the frames that show it."""
    frames = np.arange(cine.frames)
    shown = reading.shown > 0
    areas = np.count_nonzero(reading.inside[:, 0][:, inputs.WINDOW[..., 1] > 0.25] > 0, axis=1)
    areas = np.interp(frames, frames[shown], areas[shown])
    smooth_areas = inputs.gaussian_rows(frames, frames, cine.frames / 30) @ areas
    return Cycle.of(cine, contraction_of(smooth_areas), changes=np.roll(areas, -1) - areas)


def _follow(
    reading: Reading, landmark: int, basis: np.ndarray, unit_mm: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A landmark's path (frames, 2) and its deviation (frames,)."""
    peaks = reading.peaks[:, landmark]
    variance = reading.variance[:, landmark]
    chance = reading.chance[:, landmark] * (reading.shown > 0)[:, None] + 1e-9
    stray_variance = (prior.STRAY_SD_MM / unit_mm) ** 2
    particles = filtering.run(LandmarkModel(basis, peaks, chance, variance, stray_variance), prior.PARTICLES, rng)
    paths = basis @ particles.mean.mT
    path = paths.mean(axis=0)
    # The frames err alike, so the path is no surer than a frame's own reading of it.
    peak_variances = np.sum((peaks - path[:, None]) ** 2, axis=-1) / 2 + variance
    of_peaks = np.sum(reading.chance[:, landmark] * np.minimum(peak_variances, stray_variance), axis=1)
    of_none = (1 - chance.sum(axis=1)) * stray_variance / 9
    return path, np.sqrt(paths.var(axis=0).mean(axis=-1) + of_peaks + of_none)


def _borders(reading: Reading, landmarks: np.ndarray, basis: np.ndarray, unit_mm: float) -> np.ndarray:
    """(frames, 2, lines, 2) on lines that leave the axis sideways, and fan out round the apex."""
    left, right, _, _, apex = (landmarks @ [1, 1j]).T[..., None]
    middle, levels = (left + right) / 2, np.arange(_SIDE_LINES) * _FAN_AT / _SIDE_LINES
    axis = apex - middle
    tilt = np.angle((right - left) / (-1j * axis)) * (1 - levels / _FAN_AT) ** 2
    fan = np.broadcast_to(np.linspace(np.pi / 2, -np.pi / 2, _FAN_LINES), (len(axis), _FAN_LINES))
    directions = np.exp(1j * (np.angle(axis) + np.hstack([tilt + np.pi / 2, fan, tilt[:, ::-1] - np.pi / 2])))
    starts = middle + axis * np.concatenate([levels, [_FAN_AT] * _FAN_LINES, levels[::-1]])
    points = starts[..., None] + directions[..., None] * _RADII - complex(*inputs.WINDOW[0, 0])
    points, step = polar.as_points(points), np.full(2, inputs.WINDOW_STEP)
    odds = np.stack([polar.sample_images(reading.inside[:, border], step, points) for border in (0, 1)], axis=1)
    # A narrow or bent cavity can miss the axis, so all that lies before a line's surest point counts as inside.
    odds = np.where(np.arange(len(_RADII)) < odds.argmax(axis=-1)[..., None], np.abs(odds), odds).clip(-6, 6)
    likelihood = filtering.normalise(prior.EDGE_POWER * (np.cumsum(odds, axis=-1) - odds / 2))
    radii = likelihood @ _RADII
    precision = (reading.shown > 0)[:, None, None] / (likelihood @ _RADII**2 - radii**2 + (0.3 / unit_mm) ** 2)
    weighted = np.einsum("tbl,tk->blkt", precision, basis)
    weights = np.linalg.solve(weighted @ basis + np.eye(basis.shape[1]), weighted @ radii.transpose(1, 2, 0)[..., None])
    radii = np.einsum("tk,blk->tbl", basis, weights[..., 0])
    radii[:, 0, [0, -1]] = np.abs(right - left) / 2
    radii[..., 1:-1] = (radii[..., :-2] + 2 * radii[..., 1:-1] + radii[..., 2:]) / 4
    radii[:, 1] = np.maximum(radii[:, 1], radii[:, 0] + _LEAST_WALL_MM / unit_mm)
    borders = starts[:, None] + directions[:, None] * radii
    return polar.as_points(borders)
