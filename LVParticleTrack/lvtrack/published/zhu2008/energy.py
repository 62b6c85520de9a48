"""The two surfaces' negative log posterior (eqs. 4 and 5), term by term.

Surfaces are radii (2, slices, lines), endocardium first. A term returns its value and its gradient.
Radii grow along the outward normal, so minus the gradient is the speed in the paper's coupled
Euler-Lagrange equations.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import optimize

from lvtrack.published.zhu2008 import constants as tuned

Term = Callable[[np.ndarray], tuple[float, np.ndarray]]

_SOLVER_OPTIONS = {"maxiter": 150, "ftol": 1e-6}


def data_term(log_ratios: np.ndarray) -> Term:
    """Eq. 4, up to a constant: a surface gains the log ratios (2, slices, lines, samples) inside it."""
    *_, lines, samples = log_ratios.shape
    arcs_mm = np.arange(samples) * tuned.STEP_MM * 2 * np.pi / lines
    forces = log_ratios * (arcs_mm / tuned.SAMPLE_MM2)
    integrals = tuned.STEP_MM * (np.cumsum(forces, axis=-1) - forces / 2)  # The trapezium rule.
    line_starts = np.arange(0, forces.size, samples).reshape(forces.shape[:-1])

    def term(radii_mm: np.ndarray) -> tuple[float, np.ndarray]:
        sample = np.minimum((radii_mm / tuned.STEP_MM).astype(np.intp), samples - 2)
        past_sample_mm = radii_mm - sample * tuned.STEP_MM
        index = line_starts + sample
        inner_force = forces.take(index)
        outer_force = forces.take(index + 1)
        force = inner_force + (outer_force - inner_force) * past_sample_mm / tuned.STEP_MM
        enclosed = integrals.take(index) + past_sample_mm * (inner_force + force) / 2
        return -np.sum(enclosed), -force

    return term


def wall_mm3(radii_mm: np.ndarray, heights_mm: np.ndarray) -> float:
    """`heights_mm` (slices,) is how much of each slice's spacing the ventricle fills."""
    endo_mm, epi_mm = radii_mm
    return float(np.pi * heights_mm @ np.mean(epi_mm**2 - endo_mm**2, axis=-1))


def volume_term(heights_mm: np.ndarray, expected_mm3: float, sigma_mm3: float) -> Term:
    """Eq. 5: the wall is nearly incompressible."""
    signed_heights_mm = np.stack([-heights_mm, heights_mm])[..., None]

    def term(radii_mm: np.ndarray) -> tuple[float, np.ndarray]:
        score = (wall_mm3(radii_mm, heights_mm) - expected_mm3) / sigma_mm3
        per_mm2 = score / sigma_mm3 * 2 * np.pi / radii_mm.shape[-1]
        return score**2 / 2, per_mm2 * signed_heights_mm * radii_mm

    return term


def smoothness_term(first_mm: np.ndarray) -> Term:
    """Not in the paper: the change since the first frame is smooth. So it shrinks nothing."""
    _, slices, lines = first_mm.shape
    laplacian = _ring_laplacian(lines)
    around = tuned.STRETCH_PER_MM2 * laplacian + tuned.BEND_PER_MM2 * laplacian @ laplacian
    slice_differences = np.diff(np.eye(slices), axis=0)
    across = tuned.ACROSS_SLICES_PER_MM2 * slice_differences.T @ slice_differences

    def term(radii_mm: np.ndarray) -> tuple[float, np.ndarray]:
        moved_mm = radii_mm - first_mm
        gradient = moved_mm @ around + across @ moved_mm
        return np.sum(gradient * moved_mm) / 2, gradient

    return term


def sector_term(first_mm: np.ndarray, length_ratio: float) -> Term:
    """Not in the paper: each sector roughly keeps its volume, or wall could leak from one to another.

    length_ratio: the ventricle's length over that on the first frame.
    """
    lines = first_mm.shape[-1]
    stiffness = tuned.WALL_SIZE_PER_MM2 * np.eye(lines) + tuned.WALL_EVENNESS_PER_MM2 * _ring_laplacian(lines)
    wall_mm2 = (first_mm[1] ** 2 - first_mm[0] ** 2) / length_ratio

    def term(radii_mm: np.ndarray) -> tuple[float, np.ndarray]:
        endo_mm, epi_mm = radii_mm
        expected_epi_mm = np.sqrt(endo_mm**2 + wall_mm2)
        excess_mm = epi_mm - expected_epi_mm
        by_epi = excess_mm @ stiffness
        by_endo = -by_epi * endo_mm / expected_epi_mm
        return np.sum(by_epi * excess_mm) / 2, np.stack([by_endo, by_epi])

    return term


def descend(terms: Sequence[Term], radii_mm: np.ndarray) -> np.ndarray:
    """The minimum of the terms' sum that is reached from `radii_mm`: where the paper's flow rests.

    The unknowns are radius and thickness, so that simple bounds keep the surfaces from crossing.
    """

    def surfaces_mm(unknowns_mm: np.ndarray) -> np.ndarray:
        return np.cumsum(unknowns_mm.reshape(radii_mm.shape), axis=0)

    def energy(unknowns_mm: np.ndarray) -> tuple[float, np.ndarray]:
        tried_mm = surfaces_mm(unknowns_mm)
        values, gradients = zip(*(term(tried_mm) for term in terms), strict=True)
        by_endo, by_epi = np.sum(gradients, axis=0)
        return sum(values), np.concatenate([by_endo + by_epi, by_epi], axis=None)

    found = optimize.minimize(
        energy,
        np.diff(radii_mm, axis=0, prepend=0).ravel(),
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds(tuned.LEAST_MM, np.inf),
        options=_SOLVER_OPTIONS,
    )
    return surfaces_mm(found.x)


def _ring_laplacian(lines: int) -> np.ndarray:
    differences = np.roll(np.eye(lines), 1, axis=0) - np.eye(lines)
    return differences.T @ differences
