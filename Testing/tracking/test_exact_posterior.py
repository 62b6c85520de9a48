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
from lvtrack.tracking.left_ventricle.state import ATYPICAL, CONDITION_OF_CHOICE, CONDITIONS, TRUSTED, Ends

SLICES = 3
COUNT = 16000
DEPTH_MM = np.array([0.0, 25, 50])
VALVE_MM = np.array([[-10.0, 1], [-10, 4]])  # Two ventricles. In both, the basal slice is atrium at ES.
APEX_MM = np.array([75.0, 72])
SLICE, KIND = np.divmod(np.arange(4 * SLICES), 4)
PHASE, IS_EPI = np.divmod(KIND, 2)


@pytest.fixture(scope="module")
def stack():
    """A middle slice that contracts too little, so that each of its conditions has a real chance."""
    rng = np.random.default_rng(0)
    plain_mm = np.array([[27, 35, 19, 32], [25, 33, 24, 31], [19, 27, 10, 23]])
    values_mm = plain_mm[:, None] + rng.normal(0, 1.5, (SLICES, len(CONDITION_OF_CHOICE), 4))
    variance_mm2 = rng.uniform(0.5, 2, (SLICES, len(CONDITIONS), 4))
    log_prior = rng.normal(0, 0.5, values_mm.shape[:2]) - 3 * (CONDITION_OF_CHOICE == 0)
    level_log_ratio = rng.normal(0, 0.7, (2, SLICES, len(CONDITIONS)))
    return values_mm, variance_mm2, log_prior, level_log_ratio


def true_sizes_prior(levels, conditions):
    """The mean (12,) and covariance (12, 12) of what the slices would measure without noise."""
    taper = np.sqrt(1 - np.where(IS_EPI, constants.EPI_TAPER, 1) * levels**3)
    terms_mm = eval_legendre(np.arange(4), 2 * levels[:, None] - 1) * constants.SIZE_TERMS_SD_MM * taper[:, None]
    unlike = np.abs(IS_EPI[:, None] - IS_EPI) + np.abs(PHASE[:, None] - PHASE)
    shape_mm2 = constants.SIZE_CORRELATION**unlike * (terms_mm @ terms_mm.T)
    departure_mm = constants.SLICE_SD_MM + constants.APEX_SD_MM * levels**constants.APEX_EXPONENT
    departure_mm *= np.where(conditions == ATYPICAL, constants.ATYPICAL_SCALE, 1)
    return np.array(constants.USUAL_SIZES_MM)[KIND] * taper, shape_mm2 + np.diag(departure_mm**2)


@pytest.fixture(scope="module")
def exact(stack):
    values_mm, variance_mm2, log_prior, level_log_ratio = stack
    levels = (DEPTH_MM[SLICE] - VALVE_MM[:, PHASE]) / (APEX_MM[PHASE] - VALVE_MM[:, PHASE])
    rows = []
    for ends, *conditions in product(range(2), *[CONDITIONS] * SLICES):
        choices = np.array(list(product(*(np.flatnonzero(own == CONDITION_OF_CHOICE) for own in conditions))))
        condition = np.array(conditions)[SLICE]
        mean_mm, covariance_mm2 = true_sizes_prior(levels.clip(0).mean(axis=0), condition)
        used = (levels[ends] > 0) & TRUSTED[condition, PHASE]
        log_weights = log_prior[range(SLICES), choices].sum(axis=1)
        log_weights += np.sum(~used) * norm.logpdf(constants.OUTLIER_SD_MM, scale=constants.OUTLIER_SD_MM)
        log_weights += level_log_ratio[ends, range(SLICES), conditions].sum()
        sizes_mm = np.tile(mean_mm, (len(choices), 1))
        if used.any():
            residuals_mm = (values_mm[SLICE, choices[:, SLICE], KIND] - mean_mm)[:, used]
            joint_mm2 = (covariance_mm2 + np.diag(variance_mm2[SLICE, condition, KIND]))[np.ix_(used, used)]
            log_weights += multivariate_normal.logpdf(residuals_mm, cov=joint_mm2)
            sizes_mm += residuals_mm @ np.linalg.solve(joint_mm2, covariance_mm2[used])
        shows_atrium = (levels[ends] < 0) & TRUSTED[condition, PHASE]
        sizes_mm[:, shows_atrium] = values_mm[SLICE, choices[:, SLICE], KIND][:, shows_atrium]
        rows.append((log_weights, np.full(len(choices), ends), CONDITION_OF_CHOICE[choices], sizes_mm))
    log_weights, ends, conditions, sizes_mm = map(np.concatenate, zip(*rows, strict=True))
    return summary(softmax(log_weights), ends == 1, conditions, sizes_mm)


def summary(weights, is_second, conditions, sizes_mm):
    """The chance of the second ends and of each slice's conditions, and the mean sizes."""
    chances = np.tensordot(weights, np.eye(len(CONDITIONS))[conditions], 1)
    return np.append(weights @ is_second, chances), weights @ sizes_mm.reshape(len(weights), -1)


def filtered(stack):
    values_mm, variance_mm2, log_prior, level_log_ratio = stack
    which = np.arange(COUNT) * 2 // COUNT
    ends = Ends(
        np.tile(DEPTH_MM, (COUNT, 1)), np.ones((COUNT, SLICES), bool), VALVE_MM[which], np.tile(APEX_MM, (COUNT, 1))
    )
    model = VentricleModel(ends, Measurements(values_mm, variance_mm2, None), log_prior, level_log_ratio[which])
    posterior = model.posterior(filtering.run(model, COUNT, np.random.default_rng(0)))
    return summary(
        np.full(COUNT, 1 / COUNT), posterior.ends.valve_mm[:, 1] > 2, posterior.conditions, posterior.sizes_mm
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
