"""The state: one possible ventricle.

It has ends, a choice for each slice, and a shape. The ends and the choices are sampled. Given them the shape is
Gaussian, and each particle carries its mean and covariance.

A slice has four sizes: the mean radius of endo and of epi at ED, and the same at ES.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from lvtrack.tracking.kalman import Gaussian

ED, ES = PHASES = range(2)
PHASE_OF_SIZE = np.array([ED, ED, ES, ES])
SIZES = len(PHASE_OF_SIZE)

SOUND, ATYPICAL, LATE, ED_SPOILED, ES_SPOILED, SPOILED = CONDITIONS = range(6)
"""A slice is in one of these conditions. An atypical one is well scanned but unlike the others, as disease makes it.
Those from LATE on are faults of the scan, and lead to repairs."""
TRUSTED = np.array([[1, 1], [1, 1], [1, 1], [0, 1], [1, 0], [0, 0]], bool)
"""(conditions, 2) whether its images at ED and at ES show the ventricle as it is."""
TAKES_OUTER_EDGE = np.array(list(product((False, True), repeat=SIZES)))
"""(16, sizes) a sound slice also chooses, for each of its sizes, the inner or the outer peak of the likelihood."""
CONDITION_OF_CHOICE = np.array([SOUND] * len(TAKES_OUTER_EDGE) + [*CONDITIONS[1:]])
"""(choices,) the sixteen sound choices, then one for each other condition."""

_AT_ED_AND_ES = np.eye(2)


@dataclass(frozen=True, eq=False)
class Ends:
    """Where the cavity ends, a row for each particle. Depths run from the basal slice towards the apex.

    depth_mm: (n, slices). placed: (n, slices) False for a slice that pads the stack or was stored twice.
    valve_mm, apex_mm: (n, 2) the depths of the valve plane and of the apex at ED and ES.
    """

    depth_mm: np.ndarray
    placed: np.ndarray
    valve_mm: np.ndarray
    apex_mm: np.ndarray

    def take(self, rows: np.ndarray) -> "Ends":
        return Ends(self.depth_mm[rows], self.placed[rows], self.valve_mm[rows], self.apex_mm[rows])

    def levels(self, phase_weights: np.ndarray = _AT_ED_AND_ES) -> np.ndarray:
        """(n, frames, slices) 0 in the valve plane and 1 at the apex. phase_weights: (2, frames), as `Cycle`'s."""
        valve_mm = (self.valve_mm @ phase_weights)[..., None]
        apex_mm = (self.apex_mm @ phase_weights)[..., None]
        return (self.depth_mm[:, None] - valve_mm) / np.maximum(apex_mm - valve_mm, 0.1)

    def inside(self, phase_weights: np.ndarray = _AT_ED_AND_ES) -> np.ndarray:
        """(n, frames, slices) bool: whether the middle of a slice lies between the valve plane and the apex."""
        levels = self.levels(phase_weights)
        return (levels > 0) & (levels < 1)

    def shares(self, phase_weights: np.ndarray, spacing_mm: float) -> np.ndarray:
        """(n, frames, slices) the fraction of each slice that lies below the valve plane."""
        below_mm = self.depth_mm[:, None] - (self.valve_mm @ phase_weights)[..., None]
        return np.clip(below_mm / spacing_mm + 0.5, 0, 1) * self.placed[:, None]


@dataclass(frozen=True, eq=False)
class Particles:
    """The ventricles while the filter runs, a row each.

    ends_row: (n,) which of the ends that were drawn at the start. choices: (n, slices), 0 until a slice is taken in.
    shape_mm: the Legendre coefficients (n, sizes * terms) of each size along the ventricle.
    """

    ends_row: np.ndarray
    choices: np.ndarray
    shape_mm: Gaussian


@dataclass(frozen=True, eq=False)
class Posterior:
    """Equally likely ventricles, given all the slices.

    conditions: (n, slices). sizes_mm: (n, slices, 4) the mean radii of endo and epi at ED, then at ES.
    """

    ends: Ends
    conditions: np.ndarray
    sizes_mm: np.ndarray

    def with_lags_decided(self) -> "Posterior":
        """Given the likeliest set of late slices. A slice is re-timed or it is not: no mean of the two is meant."""
        _, sets = np.unique(self.conditions == LATE, axis=0, return_inverse=True)
        agreeing = np.flatnonzero(sets == np.bincount(sets.ravel()).argmax())
        rows = np.resize(agreeing, len(self.conditions))
        return Posterior(self.ends.take(rows), self.conditions[rows], self.sizes_mm[rows])

    @property
    def trusted(self) -> np.ndarray:
        """(2, slices) the chance that a slice's images at ED, and at ES, show the ventricle as it is."""
        return TRUSTED[self.conditions].mean(axis=0).T

    @property
    def late(self) -> np.ndarray:
        """(slices,) bool: those that are probably late."""
        return np.mean(self.conditions == LATE, axis=0) > 0.5

    @property
    def atypical(self) -> np.ndarray:
        """(slices,) bool: those that are probably atypical."""
        return np.mean(self.conditions == ATYPICAL, axis=0) > 0.5

    @property
    def surplus(self) -> np.ndarray:
        """(slices,) bool: those that probably have no place in the stack."""
        return self.ends.placed.mean(axis=0) < 0.5
