"""One view through the beat. Particles choose among each frame's peaks, and the paths are then solved exactly."""

import numpy as np

from lvtrack.model import polar
from lvtrack.model.cine import Cine
from lvtrack.model.views import View
from lvtrack.observation import inputs
from lvtrack.observation.unet import Network
from lvtrack.tracking import filtering
from lvtrack.tracking.long_axis import constants as prior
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
    basis = _basis(reading, cine) / unit_mm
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


def _basis(reading: Reading, cine: Cine) -> np.ndarray:
    """(frames, terms) in millimetres: any path is a sum of these, with weights of unit variance."""
    areas = np.count_nonzero(reading.inside[:, 0][:, inputs.WINDOW[..., 1] > 0.25] > 0, axis=1)
    frames, shown = np.arange(cine.frames), reading.shown > 0
    areas = inputs.gaussian_rows(frames, frames, cine.frames / 30) @ np.interp(frames, frames[shown], areas[shown])
    orders = np.arange(1, prior.HARMONICS + 1)
    waves = np.exp(
        2j * np.pi * np.outer(frames, orders) / cine.frames / (1 if cine.closes_cycle else prior.OPEN_PERIOD)
    )
    waves *= prior.HARMONIC_SD_MM / orders
    contraction = (areas - areas.mean()) / max(np.ptp(areas), 1)
    return np.column_stack(
        [np.full(cine.frames, prior.PLACE_SD_MM), prior.MOVE_SD_MM * contraction, waves.real, waves.imag]
    )


def _follow(
    reading: Reading, landmark: int, basis: np.ndarray, unit_mm: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A landmark's path (frames, 2) and its deviation (frames,). The surest frames are heard first."""
    peaks, variance = reading.peaks[:, landmark], reading.variance[:, landmark]
    chance = reading.chance[:, landmark] * (reading.shown > 0)[:, None] + 1e-9
    strays = np.log((prior.MISREAD + 1 - chance.sum(axis=1)) / (prior.STRAY_SD_MM / unit_mm) ** 2)
    weights, covariance = np.zeros((1, basis.shape[1], 2)), np.eye(basis.shape[1])[None]
    for frame in np.argsort(-chance[:, 0]):
        cross = covariance @ basis[frame]
        total = (cross @ basis[frame])[:, None] + variance[frame]
        miss = peaks[frame] - (basis[frame] @ weights)[:, None]
        scores = np.log(chance[frame] / total) - np.sum(miss**2, axis=-1) / total / 2
        stray = np.minimum(strays[frame], np.log(prior.MISREAD / total[:, :1]))
        parent, choice = filtering.draw(np.hstack([scores, stray]), prior.PARTICLES, rng)
        peak = choice % prior.PEAKS
        gain = cross[parent] * ((choice < prior.PEAKS) / total[parent, peak])[:, None]
        weights = weights[parent] + gain[..., None] * miss[parent, peak, None]
        covariance = covariance[parent] - gain[..., None] * cross[parent, None]
    paths = basis @ weights
    # The frames err alike, so the path is no surer than a frame's own reading of it.
    misses = np.sum((peaks - paths.mean(axis=0)[:, None]) ** 2, axis=-1) / 2 + variance
    own = np.sum(reading.chance[:, landmark] * np.minimum(misses, (prior.STRAY_SD_MM / unit_mm) ** 2), axis=1)
    own += (1 - chance.sum(axis=1)) * (prior.STRAY_SD_MM / unit_mm / 3) ** 2
    return paths.mean(axis=0), np.sqrt(paths.var(axis=0).mean(axis=-1) + own)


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
