from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from lvtrack.model import polar
from lvtrack.published.imanirad2006 import THESIS, Constants
from lvtrack.published.imanirad2006.frames import closed_spline
from lvtrack.published.imanirad2006.observation import DerivativePeaks, ImageBatch
from lvtrack.published.imanirad2006.sweeps import Sweeps, draw_prior, has_converged, log_coupling

FIRST_LINE = np.zeros(1, int)


class GaussianBorders:
    """Sees both borders (lines, 2) with Gaussian error."""

    def __init__(self, seen_mm, sigma_mm):
        self.seen_mm, self.sigma_mm = seen_mm, sigma_mm

    def log_likelihood(self, line, borders_mm):
        return -0.5 * np.sum(((borders_mm - self.seen_mm[line][:, None]) / self.sigma_mm) ** 2, axis=-1)

    def proposals(self, line):
        return self.seen_mm[line][:, None]


def swept(observations, constants, start_mm=(25.0, 10.0), enhanced=False):
    sweeps = Sweeps(observations, 1, constants, enhanced, np.random.default_rng(0))
    particles = np.full((1, constants.particles, 2), start_mm, np.float32)
    sweeps.derive((particles, np.full(particles.shape[:2], 1 / constants.particles)), FIRST_LINE)
    return sweeps


def rings(*steps, thinnest_mm=4.0):
    """Derivative peaks of a round image whose grey level, 1 in the middle, changes at each (radius, level)."""
    radius_mm = np.hypot(*np.mgrid[-120:121, -120:121] / 2)
    image, before = np.ones_like(radius_mm), 1.0
    for at_mm, level in steps:
        image, before = image + (level - before) * np.clip((radius_mm - at_mm) * 2 + 0.5, 0, 1), level
    view = ImageBatch(image[None], np.full(2, 0.5), np.full((1, 2), 60.0), np.array([50.0]), np.array([thinnest_mm]))
    return DerivativePeaks(view, Constants())


def observed(peaks):
    pairs_mm = peaks.proposals(FIRST_LINE)[0]
    return sorted(np.rint(pairs_mm[np.isfinite(pairs_mm[:, 0])]).tolist())


def test_line_to_line_filtering_agrees_with_the_kalman_filter():
    constants = Constants(particles=40_000, line_rounds=1, radius_sigma_mm=1.5, wall_sigma_mm=1.0)
    angles = polar.line_angles(constants.lines)
    seen_mm = np.column_stack([25 + 3 * np.sin(angles), 36 + 2 * np.sin(2 * angles)])
    sweeps = swept(GaussianBorders(seen_mm, 2.0), constants)

    mean, covariance, to_borders = np.array([25.0, 10.0]), np.zeros((2, 2)), np.array([[1, 0], [1, 1]])
    for line in range(constants.lines):
        covariance = covariance + np.diag([1.5**2, 1.0])
        gain = covariance @ to_borders.T @ np.linalg.inv(to_borders @ covariance @ to_borders.T + 4 * np.eye(2))
        mean, covariance = (
            mean + gain @ (seen_mm[line] - to_borders @ mean),
            covariance - gain @ to_borders @ covariance,
        )
        (particles,), (weights,) = sweeps.sample_set(line)
        assert weights @ particles == pytest.approx(mean, abs=0.06)
        assert np.cov(particles.T, aweights=weights) == pytest.approx(covariance, abs=0.1)


def test_the_prior_has_the_clicked_means():
    constants = replace(THESIS, particles=50_000)
    (particles,), _ = draw_prior(np.array([24.0]), np.array([9.0]), constants, np.random.default_rng(0))
    assert particles.mean(axis=0) == pytest.approx([24, 9], abs=0.1)
    assert particles.std(axis=0) == pytest.approx([6.5, 9 * np.sqrt(4 / np.pi - 1)], abs=0.1)


def test_factored_coupling_equals_the_sum_over_all_quadruples():
    generator, constants = np.random.default_rng(1), replace(THESIS, continuity_mm=3.0, smoothness_deg=25.0)
    borders_mm, before_mm, after_mm = (generator.normal([20, 30], 2, (1, count, 2)) for count in (5, 4, 4))
    ways = polar.line_directions(24)[[-1, 0, 1]]

    def density(*radii_mm):
        left, here, right = ways * np.array(radii_mm)[:, None]
        angle = np.degrees(np.angle(complex(*(left - here)) / complex(*(right - here)))) % 360
        jump = np.sum(np.diff(radii_mm) ** 2) / 2
        return np.exp(-jump / (2 * 3.0**2) - (angle - 165) ** 2 / (2 * 25.0**2))

    quadruples = list(product(*before_mm[0].T, *after_mm[0].T))
    expected = [sum(density(a, r, c) * density(b, outer, d) for a, b, c, d in quadruples) for r, outer in borders_mm[0]]
    assert log_coupling(borders_mm, before_mm, after_mm, constants)[0] == pytest.approx(np.log(expected))


def test_refinement_pulls_in_a_line_that_disagrees_with_its_neighbours():
    seen_mm = np.tile([25.0, 35.0], (24, 1))
    seen_mm[10] -= 7
    sweeps = swept(GaussianBorders(seen_mm, 3.0), Constants())
    assert sweeps.estimate_mm[0, 10, 0] < 20
    sweeps.refine()
    assert sweeps.estimate_mm[0, 10, 0] > 22


def test_enhanced_resampling_reaches_an_observation_beyond_diffusion():
    far, constants = GaussianBorders(np.tile([60.0, 70.0], (24, 1)), 1.0), Constants(line_rounds=1)
    assert swept(far, constants).estimate_mm[0, 0, 0] < 40
    assert swept(far, constants, enhanced=True).estimate_mm[0, 0, 0] == pytest.approx(60, abs=5)


def test_with_no_evidence_the_loops_end_and_no_wall_is_negative():
    sweeps = swept(rings(), THESIS, start_mm=(2.0, 1.0))
    particles, weights = sweeps.sample_set(5)
    assert weights == pytest.approx(1 / THESIS.particles) and not has_converged(weights)
    sweeps.refine()
    assert particles.min() >= 0 and np.all(np.diff(sweeps.estimate_mm) >= 0)


def test_a_line_converges_once_few_particles_are_heavy():
    assert has_converged(np.array([[1.0] * 19 + [0.5] * 81, [1.0] * 20 + [0.5] * 80])).tolist() == [True, False]


@pytest.mark.parametrize("outside", [0.0, 0.8])
def test_the_epicardium_may_be_a_peak_or_a_trough(outside):
    peaks = rings((20, 0.3), (30, outside))
    assert observed(peaks) == [[20, 30]]
    assert peaks.log_likelihood(FIRST_LINE, np.array([[[17, 30], [20, 30], [20, 34], [30, 40.0]]])).argmax() == 1


def test_a_faint_edge_counts_only_when_there_is_no_other():
    assert observed(rings((20, 0.3), (30, 0.36), (40, 0.9))) == [[20, 40]]
    assert observed(rings((20, 0.3), (30, 0.36))) == [[20, 30]]


def test_an_edge_nearer_than_the_thinnest_wall_is_passed_over():
    assert observed(rings((20, 0.3), (27, 0.6), (36, 1.0), thinnest_mm=9.1)) == [[20, 36]]


def test_particles_equally_far_from_a_peak_weigh_the_same():
    weights = rings((20, 0.3), (30, 0.0)).log_likelihood(FIRST_LINE, np.full((1, 5, 2), [22.0, 31.0]))
    assert np.isfinite(weights).all() and np.ptp(weights) == 0


def test_the_spline_is_closed_and_passes_through_the_estimates():
    coarse, fine = (20 + 3 * np.cos(3 * polar.line_angles(lines) + 1) for lines in (24, 48))
    assert closed_spline(coarse)[::2] == pytest.approx(coarse)
    assert closed_spline(coarse) == pytest.approx(fine, abs=0.01)
