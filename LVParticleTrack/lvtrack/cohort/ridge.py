"""Robust ridge regression over studies, with the penalty chosen by leave-one-study-out validation."""

from collections.abc import Sequence

import numpy as np

_PENALTIES = (300.0, 3000.0, 30_000.0)
_HUBER_MM = 1.2
_REWEIGHTINGS = 3
_CLEAR_GAIN = 2.0
"""In standard errors over the studies. A smaller gain leaves every weight at 0."""
Samples = tuple[np.ndarray, np.ndarray]
"""One study's features (n, features) and targets (n,) in mm. A target that is not known is NaN."""


def fit_ridge(studies: Sequence[Samples], feature_count: int) -> np.ndarray:
    """(features,) weights."""
    studies = [_known(samples) for samples in studies]
    studies = [(features, targets) for features, targets in studies if len(targets)]
    weights = np.zeros(feature_count)
    if len(studies) < 2:
        return weights

    for _ in range(_REWEIGHTINGS):
        grams, moments = _normal_equations(studies, weights)
        weights = _solve(_PENALTIES[0], grams.sum(axis=0), moments.sum(axis=0))

    gains_mm = {penalty: _held_out_gains_mm(studies, grams, moments, penalty) for penalty in _PENALTIES}
    best = max(_PENALTIES, key=lambda penalty: gains_mm[penalty].mean())
    standard_error_mm = gains_mm[best].std() / np.sqrt(len(studies))
    if gains_mm[best].mean() > _CLEAR_GAIN * standard_error_mm:
        return _solve(best, grams.sum(axis=0), moments.sum(axis=0))
    return np.zeros(feature_count)


def _known(samples: Samples) -> Samples:
    features, targets = samples
    is_known = np.isfinite(targets)
    return features[is_known], targets[is_known]


def _normal_equations(studies: Sequence[Samples], weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each study's X'WX and X'Wy, where W holds Huber's weights for the residuals that `weights` leave."""
    grams = []
    moments = []
    for features, targets in studies:
        residuals_mm = np.abs(targets - features @ weights)
        weighted = features.T / np.maximum(residuals_mm / _HUBER_MM, 1)
        grams.append(weighted @ features)
        moments.append(weighted @ targets)
    return np.array(grams), np.array(moments)


def _solve(penalty: float, gram: np.ndarray, moment: np.ndarray) -> np.ndarray:
    return np.linalg.solve(gram + penalty * np.eye(len(moment)), moment)


def _held_out_gains_mm(
    studies: Sequence[Samples], grams: np.ndarray, moments: np.ndarray, penalty: float
) -> np.ndarray:
    """(studies,) how far the other studies' fit lowers each one's mean absolute error."""
    others_grams = grams.sum(axis=0) - grams
    others_moments = moments.sum(axis=0) - moments
    gains_mm = []
    for (features, targets), gram, moment in zip(studies, others_grams, others_moments, strict=True):
        predicted = features @ _solve(penalty, gram, moment)
        gains_mm.append(np.mean(np.abs(targets) - np.abs(targets - predicted)))
    return np.array(gains_mm)
