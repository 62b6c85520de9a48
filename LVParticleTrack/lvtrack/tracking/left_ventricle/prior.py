"""The prior: what a ventricle, and a scan of it, are like before the images are weighed."""

from dataclasses import dataclass

import numpy as np

from lvtrack.observation.lines import LineReadings
from lvtrack.tracking.kalman import Gaussian
from lvtrack.tracking.left_ventricle import constants
from lvtrack.tracking.left_ventricle.state import (
    ATYPICAL,
    CONDITION_OF_CHOICE,
    CONDITIONS,
    SIZES,
    SOUND,
    TAKES_OUTER_EDGE,
)

_TERMS = len(constants.SIZE_TERMS_SD_MM)
_PAIR_CORRELATION = np.array([[1, constants.SIZE_CORRELATION], [constants.SIZE_CORRELATION, 1]])
_SIZE_CORRELATION = np.kron(_PAIR_CORRELATION, _PAIR_CORRELATION)  # Between the phases, times between the borders.
_TAPER = np.array([1, constants.EPI_TAPER, 1, constants.EPI_TAPER])


@dataclass(frozen=True, eq=False)
class Layouts:
    """The ways in which the stack may lie in the heart, a row each.

    depth_mm, placed: (layouts, slices), as in `Ends`. log_prior: (layouts,).
    """

    depth_mm: np.ndarray
    placed: np.ndarray
    log_prior: np.ndarray


def stack_layouts(padding: np.ndarray, maybe_inserted: np.ndarray, spacing_mm: float) -> Layouts:
    """Either end may be the base. Repeated slices may have taken others' places, or have been inserted.

    padding, maybe_inserted: (slices,) bool.
    """
    placings = [(~padding, 0.0)]
    if maybe_inserted.any():
        placings.append((~padding & ~maybe_inserted, np.log(constants.INSERTED_ODDS)))
    rows = []
    for placed, log_prior in placings:
        from_first_mm = spacing_mm * np.maximum(np.cumsum(placed) - 1, 0)
        from_last_mm = from_first_mm[-1] - from_first_mm
        rows += [(from_first_mm, placed, log_prior), (from_last_mm, placed, log_prior)]
    return Layouts(*(np.array(column) for column in zip(*rows, strict=True)))


def expected_length_mm(readings: LineReadings, ed_epi_mm: np.ndarray) -> float:
    """Of the cavity at ED, from the slices' outer radii (slices,)."""
    widest_mm = np.max(ed_epi_mm * np.median(readings.ringed, axis=0))
    return constants.LENGTH_PER_RADIUS * widest_mm


def ed_ends_log_prior(
    valve_mm: np.ndarray, length_mm: np.ndarray, last_slice_mm: np.ndarray, expected_mm: float, spacing_mm: float
) -> np.ndarray:
    """The cavity's length is log-normal, and the stack is likely to cover it. The arrays broadcast."""
    above_stack_mm = np.maximum(-spacing_mm / 2 - valve_mm, 0)
    below_stack_mm = np.maximum(valve_mm + length_mm - last_slice_mm - spacing_mm / 2, 0)
    covered = -(above_stack_mm + below_stack_mm) / constants.UNCOVERED_MM
    return covered - 0.5 * np.square(np.log(length_mm / expected_mm) / constants.LENGTH_LOG_SD)


def es_ends_log_prior(descent: np.ndarray, retreat: np.ndarray, shortening: float) -> np.ndarray:
    """The valve's descent is normal and the apex's retreat exponential. Both are fractions of the length at ED."""
    descent_log_prior = -0.5 * np.square((descent - constants.DESCENT * shortening) / constants.DESCENT_SD)
    mean_retreat = constants.RETREAT + constants.RETREAT_PER_SHORTENING2 * shortening**2
    cell_log_width = np.log(retreat + 1e-3) / 2  # The retreats on offer are evenly spaced in their square root.
    return descent_log_prior + cell_log_width - retreat / mean_retreat


def choice_log_prior(outer_chance: np.ndarray) -> np.ndarray:
    """(slices, choices), unnormalised. outer_chance: (slices, sizes) that the outer edge is the true one.

    The faults of the scan have even odds here. The surroundings decide them, in the likelihood.
    """
    odds = np.ones(len(CONDITIONS))
    odds[ATYPICAL] = constants.ATYPICAL_ODDS
    odds = np.tile(odds[CONDITION_OF_CHOICE], (len(outer_chance), 1))
    edge_chances = np.where(TAKES_OUTER_EDGE, outer_chance[:, None], 1 - outer_chance[:, None])
    odds[:, CONDITION_OF_CHOICE == SOUND] *= edge_chances.prod(axis=-1)
    return np.log(odds)


def shape_prior(count: int) -> Gaussian:
    """Of the shape's coefficients, repeated for that many particles."""
    mean_mm = np.zeros((SIZES, _TERMS))
    mean_mm[:, 0] = constants.USUAL_SIZES_MM
    covariance_mm2 = np.kron(_SIZE_CORRELATION, np.diag(np.square(constants.SIZE_TERMS_SD_MM)))
    return Gaussian(np.tile(mean_mm.ravel(), (count, 1)), np.tile(covariance_mm2, (count, 1, 1)))


def observation_matrix(levels: np.ndarray) -> np.ndarray:
    """(sizes, coefficients) from the shape to a slice's sizes, each at its level (sizes,)."""
    polynomials = np.polynomial.legendre.legvander(2 * levels - 1, _TERMS - 1)
    taper = np.sqrt(1 - _TAPER * levels**3)
    own_terms = polynomials * taper[:, None]
    return (np.eye(SIZES)[..., None] * own_terms).reshape(SIZES, -1)  # Block diagonal.


def departure_mm2(levels: np.ndarray, condition: np.ndarray | int) -> np.ndarray:
    """(..., sizes) the variance of a slice's true sizes about the shape, in conditions (...)."""
    sd_mm = constants.SLICE_SD_MM + constants.APEX_SD_MM * levels**constants.APEX_EXPONENT
    scale = np.where(np.equal(condition, ATYPICAL), constants.ATYPICAL_SCALE, 1)
    return np.square(np.multiply.outer(scale, sd_mm))
