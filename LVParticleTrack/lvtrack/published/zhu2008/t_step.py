"""The T-step (sections 5 to 7): feature points matched from frame to frame move an elastic wall."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from lvtrack.model.motion import linear_weights
from lvtrack.model.wall_stack import WallStack
from lvtrack.published.zhu2008 import constants as tuned
from lvtrack.published.zhu2008.elastic_wall import NODES_PER_RING, ElasticWall
from lvtrack.published.zhu2008.features import FeatureKind, Features, find_features
from lvtrack.published.zhu2008.matching import match
from lvtrack.runtime.progress import Progress

Prediction = Callable[[np.ndarray], np.ndarray]
"""From heights at ED (rings,) to that tissue's positions (frames, depths, rings, lines, 3)."""

_LEAST_RINGS = 3


def displacements_mm(
    stack: WallStack,
    predict: Prediction,
    progress: Progress,
    *,
    features: FeatureKind,
    closes: bool,
    slide_only: bool,
) -> np.ndarray:
    """(frames, depths, slices, lines, 3) what the matched points add to the prediction.

    In the paper, the prediction is the ED wall at rest.
    closes: go once round the cycle and take out the drift, and not outwards from ED to both ends.
    slide_only: the prediction already follows the borders, so only sliding along them is added.
    """
    frames, _, lines = stack.endo_mm.shape
    rings_mm = _ring_heights_mm(stack)
    layers_mm = predict(rings_mm)[..., :: lines // NODES_PER_RING, :]
    stiffness = tuned.SLIDING_STIFFNESS if slide_only else tuned.STIFFNESS
    wall = ElasticWall(layers_mm[stack.ed_frame], stiffness)
    matcher = _FrameMatcher(wall, stack.z_mm, slide_only)

    predicted_mm = layers_mm[:, ::2]  # The boundary's nodes lie on the two borders.
    added_mm = np.zeros_like(predicted_mm)
    points = {stack.ed_frame: find_features(stack, stack.ed_frame, features)}
    for done, (before, after) in enumerate(_frame_pairs(frames, stack.ed_frame, closes)):
        progress(done / frames, "Matching the wall's features")
        if after not in points:
            points[after] = find_features(stack, after, features)
        start_mm = predicted_mm[before] + added_mm[before]
        end_mm = predicted_mm[after] + added_mm[before]
        step_mm = matcher.step_mm(start_mm, end_mm, points[before], points[after])
        added_mm[after] = added_mm[before] + step_mm
    if closes:
        added_mm = _without_drift(added_mm, stack.ed_frame)

    onto_slices = linear_weights(stack.z_mm, rings_mm)
    on_slices_mm = np.einsum("sr,fdrlx->fdslx", onto_slices, wall.with_mid_wall(added_mm))
    return _onto_lines(on_slices_mm, lines)


@dataclass(frozen=True, eq=False)
class _FrameMatcher:
    """One step from a frame to its neighbour. Nodes are (2, rings, NODES_PER_RING, 3)."""

    wall: ElasticWall
    slices_z_mm: np.ndarray
    slide_only: bool

    def step_mm(self, start_mm: np.ndarray, end_mm: np.ndarray, source: Features, target: Features) -> np.ndarray:
        """The nodes' displacement beyond the predicted one, from `start_mm` to `end_mm`."""
        attached, attachment = self.wall.attach(start_mm, source.points_mm)
        if not attached.any() or not len(target.points_mm):
            return np.zeros_like(start_mm)
        source = source.only(attached)
        predicted_mm = attachment @ (end_mm - start_mm).reshape(-1, 3)
        source = replace(source, points_mm=source.points_mm + predicted_mm)
        regularise = self.wall.regulariser(attachment)
        if not self.slide_only:
            matched_mm = match(source, target, lambda mm: attachment @ regularise(mm), tuned.REACH_OF_MATCH_MM)
            return regularise(matched_mm).reshape(start_mm.shape)

        tangents = _tangents(end_mm)

        def slide(matched_mm: np.ndarray) -> np.ndarray:
            along_border_mm = _project(matched_mm, attachment @ tangents)
            return _project(regularise(along_border_mm), tangents)

        source = self._in_nearest_slices(source)
        matched_mm = match(source, target, lambda mm: attachment @ slide(mm), tuned.SLIDING_REACH_MM)
        return tuned.SLIDING_GAIN * slide(matched_mm).reshape(start_mm.shape)

    def _in_nearest_slices(self, features: Features) -> Features:
        """Features exist only in the slices, so tissue between two is looked for in the nearer."""
        points_mm = features.points_mm.copy()
        nearest = np.abs(points_mm[:, 2:] - self.slices_z_mm).argmin(axis=1)
        points_mm[:, 2] = self.slices_z_mm[nearest]
        return replace(features, points_mm=points_mm)


def _ring_heights_mm(stack: WallStack) -> np.ndarray:
    """(rings,) where the rings of nodes lie at ED."""
    overhang_mm = min(stack.spacing_mm / 2, tuned.MOST_OVERHANG_MM)
    rings = int(np.clip(len(stack.z_mm) + 1, _LEAST_RINGS, tuned.MOST_RINGS))
    return np.linspace(-overhang_mm, stack.z_mm[-1] + overhang_mm, rings)


def _frame_pairs(frames: int, ed_frame: int, closes: bool) -> list[tuple[int, int]]:
    """Neighbouring frames: once round a closed cycle, or else outwards from ED to both ends."""
    if closes:
        beat = range(ed_frame, ed_frame + frames)
        return [(frame % frames, (frame + 1) % frames) for frame in beat]
    forwards = [(frame, frame + 1) for frame in range(ed_frame, frames - 1)]
    backwards = [(frame, frame - 1) for frame in range(ed_frame, 0, -1)]
    return forwards + backwards


def _without_drift(displacements_mm: np.ndarray, ed_frame: int) -> np.ndarray:
    """The last step came back to ED. What it left there is drift, gathered evenly on the way."""
    frames = len(displacements_mm)
    steps_taken = (np.arange(frames) - ed_frame - 1) % frames + 1
    return displacements_mm - np.multiply.outer(steps_taken / frames, displacements_mm[ed_frame])


def _onto_lines(values: np.ndarray, lines: int) -> np.ndarray:
    """Fourier interpolation round each ring, from (..., NODES_PER_RING, 3) to (..., lines, 3)."""
    below_nyquist = np.fft.rfft(values, axis=-2)[..., :-1, :]
    return np.fft.irfft(below_nyquist, lines, axis=-2) * lines / NODES_PER_RING


def _tangents(nodes_mm: np.ndarray) -> np.ndarray:
    """(nodes, 3) directions round each ring, within the slices' plane."""
    tangents = (np.roll(nodes_mm, -1, axis=2) - np.roll(nodes_mm, 1, axis=2)).reshape(-1, 3)
    tangents[:, 2] = 0
    return tangents


def _project(vectors: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Each vector's (n, 3) part along its direction (n, 3)."""
    lengths = np.sum(vectors * directions, axis=1) / np.sum(directions**2 + 1e-12, axis=1)
    return directions * lengths[:, None]
