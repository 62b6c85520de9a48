"""The two surfaces' negative log posterior (eqs. 4 and 5), term by term.

Surfaces are radii (2, slices, lines), endocardium first. A term returns its value and its gradient. Radii grow along
the outward normal, so minus the gradient is the speed in the paper's coupled Euler-Lagrange equations.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import optimize

from lvtrack.published.zhu2008 import constants as tuned

Term = Callable[[np.ndarray], tuple[float, np.ndarray]]


def data_term(log_ratios: np.ndarray) -> Term:
    """Eq. 4, up to a constant: each surface gains the log ratio (2, slices, lines, samples) of all that it encloses."""
    *shape, samples = log_ratios.shape
    forces = log_ratios * (np.arange(samples) * tuned.STEP_MM * 2 * np.pi / shape[-1] / tuned.SAMPLE_MM2)
    gains = tuned.STEP_MM * (np.cumsum(forces, axis=-1) - forces / 2)
    starts = np.arange(0, forces.size, samples).reshape(shape)

    def term(radii_mm: np.ndarray) -> tuple[float, np.ndarray]:
        below = np.minimum((radii_mm / tuned.STEP_MM).astype(np.intp), samples - 2)
        past_mm = radii_mm - below * tuned.STEP_MM
        inner, outer = forces.take(starts + below), forces.take(starts + below + 1)
        force = inner + (outer - inner) * past_mm / tuned.STEP_MM
        return -np.sum(gains.take(starts + below) + past_mm * (inner + force) / 2), -force

    return term


def wall_mm3(radii_mm: np.ndarray, heights_mm: np.ndarray) -> float:
    """`heights_mm` (slices,) is how much of each slice's spacing the ventricle fills."""
    return float(np.pi * heights_mm @ np.mean(radii_mm[1] ** 2 - radii_mm[0] ** 2, axis=-1))


def volume_term(heights_mm: np.ndarray, expected_mm3: float, sigma_mm3: float) -> Term:
    """Eq. 5: the wall is nearly incompressible."""
    signed_mm = np.array([-1, 1])[:, None, None] * heights_mm[:, None]

    def term(radii_mm: np.ndarray) -> tuple[float, np.ndarray]:
        excess = (wall_mm3(radii_mm, heights_mm) - expected_mm3) / sigma_mm3
        return excess**2 / 2, excess / sigma_mm3 * 2 * np.pi / radii_mm.shape[-1] * signed_mm * radii_mm

    return term


def smoothness_term(first_mm: np.ndarray) -> Term:
    """Not in the paper: the change since the first frame is smooth. Unlike a curvature term, it shrinks nothing."""
    _, slices, lines = first_mm.shape
    laplacian, between = _ring_laplacian(lines), np.diff(np.eye(slices), axis=0)
    around = tuned.STRETCH_PER_MM2 * laplacian + tuned.BEND_PER_MM2 * laplacian @ laplacian
    across = tuned.ACROSS_SLICES_PER_MM2 * between.T @ between

    def term(radii_mm: np.ndarray) -> tuple[float, np.ndarray]:
        moved_mm = radii_mm - first_mm
        gradient = moved_mm @ around + across @ moved_mm
        return np.sum(gradient * moved_mm) / 2, gradient

    return term


def sector_term(first_mm: np.ndarray, shortening: float) -> Term:
    """Not in the paper: each sector roughly keeps its volume too, or the wall could leak here and vanish there."""
    lines = first_mm.shape[-1]
    stiffness = tuned.WALL_SIZE_PER_MM2 * np.eye(lines) + tuned.WALL_EVENNESS_PER_MM2 * _ring_laplacian(lines)
    wall_mm2 = (first_mm[1] ** 2 - first_mm[0] ** 2) / shortening

    def term(radii_mm: np.ndarray) -> tuple[float, np.ndarray]:
        expected_mm = np.sqrt(radii_mm[0] ** 2 + wall_mm2)
        excess_mm = radii_mm[1] - expected_mm
        pull = excess_mm @ stiffness
        return np.sum(pull * excess_mm) / 2, np.stack([-pull * radii_mm[0] / expected_mm, pull])

    return term


def descend(terms: Sequence[Term], radii_mm: np.ndarray) -> np.ndarray:
    """The minimum of the terms' sum that is reached from `radii_mm`: where the paper's flow comes to rest."""

    def energy(state_mm: np.ndarray) -> tuple[float, np.ndarray]:
        surfaces_mm = np.cumsum(state_mm.reshape(radii_mm.shape), axis=0)
        values, gradients = zip(*(term(surfaces_mm) for term in terms), strict=True)
        endo, epi = np.sum(gradients, axis=0)
        return sum(values), np.concatenate([endo + epi, epi], axis=None)

    # In terms of radius and thickness, simple bounds keep the surfaces from crossing.
    state_mm = np.diff(radii_mm, axis=0, prepend=0).ravel()
    bounds, options = optimize.Bounds(tuned.LEAST_MM, np.inf), {"maxiter": 150, "ftol": 1e-6}
    found = optimize.minimize(energy, state_mm, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return np.cumsum(found.x.reshape(radii_mm.shape), axis=0)


def _ring_laplacian(lines: int) -> np.ndarray:
    steps = np.roll(np.eye(lines), 1, axis=0) - np.eye(lines)
    return steps.T @ steps
