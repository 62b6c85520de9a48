"""The left ventricle's filter against the exact posterior of a stack of three slices.

The exact answer lists every combination of ends and choices. For each, all the measurements are one joint Gaussian,
whose covariance is written out here from the method's page. It uses none of the filter's code.
"""

from itertools import product

import numpy as np
import pytest
from scipy.special import eval_legendre, softmax
from scipy.stats import multivariate_normal, norm

from lvtrack.tracking import filtering, kalman
from lvtrack.tracking.left_ventricle import constants
from lvtrack.tracking.left_ventricle.likelihood import Measurements
from lvtrack.tracking.left_ventricle.model import VentricleModel
from lvtrack.tracking.left_ventricle.state import CONDITION_OF_CHOICE, TRUSTED, Ends

SLICES = 3
COUNT = 4000
DEPTH_MM = np.array([0.0, 25, 50])
VALVE_MM = np.array([[-10.0, -3], [-10, 2]])  # In the second ventricle the basal slice is atrium at ES.
APEX_MM = np.array([75.0, 72])
SLICE, KIND = np.divmod(np.arange(6 * SLICES), 6)
PHASE = np.array([0, 0, 1, 1, 0, 0])[KIND]
IS_SIZE = KIND < 4
IS_EPI = KIND % 2 == 1


@pytest.fixture(scope="module")
def stack():
    """A middle slice that contracts too little, so that each of its conditions has a real chance."""
    rng = np.random.default_rng(0)
    plain_mm = np.array([[27, 35, 19, 32, 0, 0], [25, 33, 23, 29, 9, 0], [19, 27, 10, 23, 0, 0]])
    values_mm = plain_mm[:, None] + rng.normal(0, 1.5, (SLICES, len(CONDITION_OF_CHOICE), 6))
    variance_mm2 = rng.uniform(0.5, 2, (SLICES, 6, 6)) * [1, 1, 1, 1, 9, 9]
    log_prior = rng.normal(0, 0.5, values_mm.shape[:2]) - 3 * (CONDITION_OF_CHOICE == 0)
    level_log_ratio = rng.normal(0, 0.7, (2, SLICES, 6))
    level_log_ratio[0, 0] += 2
    return values_mm, variance_mm2, log_prior, level_log_ratio


def true_sizes_prior(levels):
    """The mean (18,) and covariance (18, 18) of what the slices would measure without noise."""
    taper = np.sqrt(1 - np.where(IS_EPI, constants.EPI_TAPER, 1) * IS_SIZE * levels**3)
    terms_sd_mm = np.where(IS_SIZE[:, None], constants.SIZE_TERMS_SD_MM, constants.AXIS_TERMS_SD_MM)
    terms_mm = eval_legendre(np.arange(4), 2 * levels[:, None] - 1) * terms_sd_mm * taper[:, None]
    unlike = (IS_EPI[:, None] != IS_EPI).astype(int) + (PHASE[:, None] != PHASE)
    same_kind = KIND[:, None] == KIND
    correlation = np.where(np.outer(IS_SIZE, IS_SIZE), constants.SIZE_CORRELATION**unlike, same_kind)

    own_mm = constants.SLICE_SD_MM + constants.APEX_SD_MM * levels**constants.APEX_EXPONENT
    own_mm = IS_SIZE * (own_mm + constants.BASE_SD_MM * np.exp(-levels / constants.BASAL_SPAN))
    own_correlation = np.where(same_kind, 1, constants.SLICE_CORRELATED_PART * correlation) * (SLICE[:, None] == SLICE)
    mean_mm = np.array([*constants.USUAL_SIZES_MM, 0, 0])[KIND] * taper
    return mean_mm, correlation * (terms_mm @ terms_mm.T) + own_correlation * np.outer(own_mm, own_mm)


@pytest.fixture(scope="module")
def exact(stack):
    values_mm, variance_mm2, log_prior, level_log_ratio = stack
    levels = (DEPTH_MM[SLICE] - VALVE_MM[:, PHASE]) / (APEX_MM[PHASE] - VALVE_MM[:, PHASE])
    mean_mm, covariance_mm2 = true_sizes_prior(levels.clip(0).mean(axis=0))
    rows = []
    for ends, *conditions in product(range(2), *[range(6)] * SLICES):
        choices = np.array(list(product(*(np.flatnonzero(own == CONDITION_OF_CHOICE) for own in conditions))))
        condition = np.array(conditions)[SLICE]
        inside = levels[ends] > 0
        used = inside & TRUSTED[condition, PHASE]
        outlier_sd_mm = np.where(inside, constants.SPOILED_SD_MM, constants.OUTSIDE_SD_MM)[~used]
        log_weights = log_prior[range(SLICES), choices].sum(axis=1) + norm.logpdf(outlier_sd_mm, 0, outlier_sd_mm).sum()
        log_weights += level_log_ratio[ends, range(SLICES), conditions].sum()
        sizes_mm = np.tile(mean_mm, (len(choices), 1))
        if used.any():
            residuals_mm = (values_mm[SLICE, choices[:, SLICE], KIND] - mean_mm)[:, used]
            joint_mm2 = (covariance_mm2 + np.diag(variance_mm2[SLICE, condition, KIND]))[np.ix_(used, used)]
            log_weights += multivariate_normal.logpdf(residuals_mm, cov=joint_mm2)
            sizes_mm += residuals_mm @ np.linalg.solve(joint_mm2, covariance_mm2[used])
        rows.append((log_weights, np.full(len(choices), ends), CONDITION_OF_CHOICE[choices], sizes_mm[:, IS_SIZE]))
    log_weights, ends, conditions, sizes_mm = map(np.concatenate, zip(*rows, strict=True))
    return summary(softmax(log_weights), ends == 1, conditions, sizes_mm)


def summary(weights, is_second, conditions, sizes_mm):
    """The chance of the second ends and of each slice's conditions, and the mean sizes."""
    chances = np.tensordot(weights, np.eye(6)[conditions], 1)
    return np.append(weights @ is_second, chances), weights @ sizes_mm.reshape(len(weights), -1)


def filtered(stack):
    values_mm, variance_mm2, log_prior, level_log_ratio = stack
    which = np.arange(COUNT) * 2 // COUNT
    ends = Ends(
        np.tile(DEPTH_MM, (COUNT, 1)), np.ones((COUNT, SLICES), bool), VALVE_MM[which], np.tile(APEX_MM, (COUNT, 1))
    )
    model = VentricleModel(ends, Measurements(values_mm, variance_mm2, None, None), log_prior, level_log_ratio[which])
    posterior = model.posterior(filtering.run(model, COUNT, np.random.default_rng(0)))
    return summary(
        np.full(COUNT, 1 / COUNT), posterior.ends.valve_mm[:, 1] > 0, posterior.conditions, posterior.sizes_mm
    )


def agree(found, exact):
    return np.abs(found[0] - exact[0]).max() < 0.02 and np.abs(found[1] - exact[1]).max() < 0.1


def test_the_filter_gives_the_exact_posterior(stack, exact):
    assert np.count_nonzero((exact[0] > 0.1) & (exact[0] < 0.9)) >= 6
    assert agree(filtered(stack), exact)


def covariance_never_shrinks(monkeypatch, update=kalman.update):
    monkeypatch.setattr(
        kalman, "update", lambda state, *rest: update(state, *rest)._replace(covariance=state.covariance)
    )


def likelihood_counts_twice(monkeypatch, log_likelihood=VentricleModel.log_likelihood):
    monkeypatch.setattr(VentricleModel, "log_likelihood", lambda *arguments: 2 * log_likelihood(*arguments))


def particles_are_not_resampled(monkeypatch):
    monkeypatch.setattr(filtering, "resample", lambda particles, *_: particles)


def a_slice_is_taken_in_twice(monkeypatch):
    monkeypatch.setattr(VentricleModel, "observation_order", lambda _: [0, 1, 2, 1])


@pytest.mark.parametrize(
    "fault", [covariance_never_shrinks, likelihood_counts_twice, particles_are_not_resampled, a_slice_is_taken_in_twice]
)
def test_a_broken_filter_does_not(stack, exact, monkeypatch, fault):
    fault(monkeypatch)
    assert not agree(filtered(stack), exact)
