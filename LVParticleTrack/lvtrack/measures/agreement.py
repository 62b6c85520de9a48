"""How well two sets of numbers on the same studies agree. Every interval is a 95% interval."""

from typing import Any

import numpy as np
from scipy import special

_LIMIT_SDS = 1.96
_UPPER_TAIL = 0.975
_ROUNDING = 1e-9
"""Of the largest rating: smaller differences are no differences."""
_FIELDS = (
    *("cohort_mean", "reference_mean", "bias", "bias_ci", "sd", "mean_absolute_difference"),
    *("loa_low", "loa_low_ci", "loa_high", "loa_high_ci", "icc", "icc_ci"),
)


def agreement(values: np.ndarray) -> dict[str, Any]:
    """Of (studies, 2) values, the cohort's and the reference's. "unavailable" explains any None."""
    found: dict[str, Any] = {"n": len(values), **dict.fromkeys(_FIELDS), "unavailable": None}
    if len(values) == 0:
        return found | {"unavailable": "No study has this measure in both cohorts."}
    differences = values[:, 0] - values[:, 1]
    found["cohort_mean"], found["reference_mean"] = values.mean(axis=0).tolist()
    found["bias"] = float(differences.mean())
    found["mean_absolute_difference"] = float(np.abs(differences).mean())
    if len(values) == 1:
        return found | {"unavailable": "One study gives no limits of agreement and no ICC."}
    found |= _limits_of_agreement(differences)
    found["icc"], found["icc_ci"] = icc(values)
    if not found["icc_ci"]:
        found["unavailable"] = "The studies differ too little among themselves."
    return found


def _limits_of_agreement(differences: np.ndarray) -> dict[str, Any]:
    """The intervals are those of Bland and Altman (Lancet 1986;1:307)."""
    n = len(differences)
    bias = float(differences.mean())
    sd = float(differences.std(ddof=1))
    bias_margin = float(special.stdtrit(n - 1, _UPPER_TAIL)) * sd / n**0.5
    limit_margin = 3**0.5 * bias_margin
    low = bias - _LIMIT_SDS * sd
    high = bias + _LIMIT_SDS * sd
    return {
        "sd": sd,
        "bias_ci": [bias - bias_margin, bias + bias_margin],
        "loa_low": low,
        "loa_low_ci": [low - limit_margin, low + limit_margin],
        "loa_high": high,
        "loa_high_ci": [high - limit_margin, high + limit_margin],
    }


def icc(ratings: np.ndarray) -> tuple[float | None, list[float] | None]:
    """Shrout and Fleiss's ICC(2,1) of (studies, raters), and its interval (Psychol Bull 1979;86:420).

    That is two-way random effects, absolute agreement and one rating, so a constant offset between
    the raters lowers it.
    """
    n, k = ratings.shape
    centred = ratings - ratings.mean()
    study_effects = centred.mean(axis=1, keepdims=True)
    rater_effects = centred.mean(axis=0)
    study_mean_square = k * study_effects.var(ddof=1)
    rater_mean_square = n * rater_effects.var(ddof=1)
    error_mean_square = np.square(centred - study_effects - rater_effects).sum() / ((n - 1) * (k - 1))

    def icc_for(between_studies: np.ndarray) -> np.ndarray:
        disagreement = k * rater_mean_square + (k * n - k - n) * error_mean_square
        return n * (between_studies - error_mean_square) / (n * between_studies + disagreement)

    negligible = np.square(_ROUNDING * np.abs(ratings).max())
    if study_mean_square <= negligible:
        return None, None
    if rater_mean_square + error_mean_square <= negligible:
        return 1.0, [1.0, 1.0]
    value = float(icc_for(study_mean_square))

    # Satterthwaite's degrees of freedom, which vanish where the ICC is far below 0.
    of_raters = k * value * rater_mean_square
    of_error = (n * (1 + (k - 1) * value) - k * value) * error_mean_square
    with np.errstate(all="ignore"):
        freedom = (k - 1) * (of_raters + of_error) ** 2 / (of_raters**2 + of_error**2 / (n - 1))
        f_quantiles = special.fdtri(n - 1, freedom, np.array([_UPPER_TAIL, 1 - _UPPER_TAIL]))
        low, high = icc_for(study_mean_square / f_quantiles).tolist()
    return value, [low, high] if -np.inf < low <= value <= high else None


def spread_of(values: list[float]) -> dict[str, Any]:
    """The count, mean, standard deviation and median of one score over the studies."""
    return {
        "n": len(values),
        "mean": float(np.mean(values)) if values else None,
        "sd": float(np.std(values, ddof=1)) if len(values) > 1 else None,
        "median": float(np.median(values)) if values else None,
    }
