"""Generalised robust point matching with deterministic annealing (sections 6 and 7)."""

import math
from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from lvtrack.published.zhu2008 import constants as tuned
from lvtrack.published.zhu2008.features import Features

Regulariser = Callable[[np.ndarray], np.ndarray]
"""From the points' displacements (n, 3) to their matches, to those of the best smooth transform."""


def match(source: Features, target: Features, regularise: Regulariser, reach_mm: float) -> np.ndarray:
    """(n, 3) displacements of the source points to their matches, once annealing ends.

    reach_mm: how far a point may have to move. Its square is the first temperature.
    """
    tree = KDTree(target.points_mm)
    ranks = list(range(1, min(tuned.CANDIDATES, tree.n) + 1))
    transform_mm = np.zeros_like(source.points_mm)
    for temperature_mm2 in _temperatures_mm2(reach_mm):
        moved_mm = source.points_mm + transform_mm
        distances_mm, candidates = tree.query(moved_mm, ranks)
        cost_mm2 = distances_mm**2 + _curvature_cost_mm2(source, target, candidates)
        weights = correspondence(np.exp(-cost_mm2 / temperature_mm2), candidates)  # Step 1.
        # Step 2. A match at c q + (1 - c) T(p) of full weight has the same fixed point as the
        # paper's at q of weight c, and lets the regulariser keep one factorisation.
        to_candidates_mm = target.points_mm[candidates] - moved_mm[:, None]
        matched_mm = transform_mm + np.einsum("ij,ijk->ik", weights, to_candidates_mm)
        transform_mm = regularise(matched_mm)  # Step 3.
    return matched_mm


def correspondence(affinity: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Sinkhorn's normalisation of affinities (sources, candidates), with an outlier row and column.

    candidates: (sources, candidates) which target each is. What a row lacks of 1 is its outlier's.
    """
    outlier = tuned.OUTLIER_AFFINITY
    column_scales = np.ones(candidates.max() + 1)
    for _ in range(tuned.NORMALISING_ROUNDS):
        row_sums = (affinity * column_scales[candidates]).sum(axis=1, keepdims=True) + outlier
        column_sums = np.bincount(candidates.ravel(), (affinity / row_sums).ravel()) + outlier
        column_scales = 1 / column_sums
    weights = affinity * column_scales[candidates]
    return weights / (weights.sum(axis=1, keepdims=True) + outlier)


def _temperatures_mm2(reach_mm: float) -> list[float]:
    """The annealing schedule (step 4), which ends with a few rounds at the last temperature."""
    last_mm2 = tuned.LAST_TEMPERATURE_MM2
    coolings = math.ceil(math.log(last_mm2 / reach_mm**2, tuned.COOLING_RATIO))
    cooling_mm2 = [last_mm2 / tuned.COOLING_RATIO**left for left in range(coolings, 0, -1)]
    return cooling_mm2 + [last_mm2] * tuned.SETTLING_ROUNDS


def _curvature_cost_mm2(source: Features, target: Features, candidates: np.ndarray) -> np.ndarray:
    """(sources, candidates) the paper's beta g(|k(p) - k(q)|^2). It is 0 for points of type 2."""
    difference = source.curvatures_per_mm[:, None] - target.curvatures_per_mm[candidates]
    both_type_1 = source.is_type_1[:, None] & target.is_type_1[candidates]
    squared = np.where(both_type_1, np.square(difference).sum(axis=-1), 0)
    return tuned.CURVATURE_WEIGHT_MM2 * squared / (squared + tuned.CURVATURE_SCALE_PER_MM**2)
