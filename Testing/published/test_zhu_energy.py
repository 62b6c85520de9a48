import numpy as np
import pytest

from lvtrack.model import polar
from lvtrack.published.zhu2008 import energy
from lvtrack.published.zhu2008.constants import LEAST_MM, SAMPLE_MM2, STEP_MM
from lvtrack.published.zhu2008.intensity import fit_intensities, fit_mixture

RADIUS_MM = np.arange(70) * STEP_MM
HEIGHTS_MM = np.array([4.0, 10.0, 10.0])


def tube(endo_mm, epi_mm):
    return np.ones((2, 3, polar.LINES)) * np.array([endo_mm, epi_mm])[:, None, None]


def tube_grey(endo_mm, epi_mm, seed=0):
    """Blood and wall inside a background of lung, liver and fat."""
    background = np.resize(np.repeat([-0.3, 0.3, 0.8], 16), (3, polar.LINES))[..., None]
    grey = np.where(endo_mm > RADIUS_MM, 1.0, np.where(epi_mm > RADIUS_MM, 0.0, background))
    return grey + np.random.default_rng(seed).normal(0, 0.04, grey.shape)


@pytest.fixture(scope="module")
def model():
    return fit_intensities(tube_grey(24, 33), tube(24, 33))


@pytest.mark.parametrize("name", ["data", "volume", "smoothness", "sector"])
def test_each_gradient_matches_finite_differences_of_its_energy(name):
    generator = np.random.default_rng(0)
    first_mm, radii_mm = (
        tube(*mean_mm) + generator.normal(0, 1, (2, 3, polar.LINES)) for mean_mm in ((24, 33), (20, 31))
    )
    term = {
        "data": energy.data_term(generator.normal(0, 2, (*radii_mm.shape, 70))),
        "volume": energy.volume_term(HEIGHTS_MM, 30_000, 900),
        "smoothness": energy.smoothness_term(first_mm),
        "sector": energy.sector_term(first_mm, 0.85),
    }[name]
    nudges_mm = 1e-5 * np.eye(radii_mm.size).reshape(-1, *radii_mm.shape)
    differences = [(term(radii_mm + nudge)[0] - term(radii_mm - nudge)[0]) / 2e-5 for nudge in nudges_mm]
    assert term(radii_mm)[1].ravel() == pytest.approx(differences, rel=1e-4, abs=1e-5)


def test_the_data_term_is_the_log_likelihood_summed_over_the_regions():
    log_ratios = np.array([3.0, 0.5])[:, None, None, None] * np.ones((2, 3, polar.LINES, 70))
    enclosed_mm2 = 3 * np.pi * np.array([20.2, 31.0]) ** 2
    assert energy.data_term(log_ratios)(tube(20.2, 31.0))[0] == pytest.approx(-enclosed_mm2 @ [3, 0.5] / SAMPLE_MM2)


@pytest.mark.parametrize(("surfaces_mm", "way"), [((21, 30), 1), ((27, 36), -1)], ids=["too small", "too large"])
def test_the_image_pushes_both_surfaces_towards_their_borders(model, surfaces_mm, way):
    speed = -energy.data_term(model.log_ratios(tube_grey(24, 33, seed=1)))(tube(*surfaces_mm))[1]
    assert np.all(way * speed > 0)


def test_too_much_wall_pushes_the_surfaces_together():
    assert energy.wall_mm3(tube(20, 30), HEIGHTS_MM) == pytest.approx(24 * np.pi * 500)
    endo_speed, epi_speed = -energy.volume_term(HEIGHTS_MM, 24 * np.pi * 400, 900)(tube(20, 30))[1]
    assert np.all(endo_speed > 0) and np.all(epi_speed < 0)


def test_incompressibility_places_an_invisible_epicardium(model):
    log_ratios = model.log_ratios(tube_grey(16, 60, seed=1)) * np.array([1, 0])[:, None, None, None]
    volume = energy.volume_term(HEIGHTS_MM, energy.wall_mm3(tube(24, 33), HEIGHTS_MM), 300)
    endo_mm, epi_mm = energy.descend([energy.data_term(log_ratios), volume], tube(24, 33))
    assert endo_mm == pytest.approx(16, abs=0.6)
    assert energy.wall_mm3(np.stack([endo_mm, epi_mm]), HEIGHTS_MM) == pytest.approx(24 * np.pi * 513, rel=0.01)


def test_the_surfaces_never_cross():
    log_ratios = np.where(np.array([30, 15])[:, None, None, None] > RADIUS_MM, 2.0, -2.0) * tube(1, 1)[..., None]
    endo_mm, epi_mm = energy.descend([energy.data_term(log_ratios)], tube(18, 28))
    assert epi_mm - endo_mm == pytest.approx(LEAST_MM)


def test_em_recovers_a_known_mixture():
    generator = np.random.default_rng(0)
    means, sigmas, proportions = np.array([-0.3, 0.25, 1.0]), np.array([0.07, 0.1, 0.15]), [0.5, 0.3, 0.2]
    component = generator.choice(3, (1, 100, 100), p=proportions)
    mixture, found = fit_mixture(generator.normal(means[component], sigmas[component]))
    assert np.array([mixture.means[0], mixture.sigmas[0], found.ravel()]) == pytest.approx(
        np.array([means, sigmas, proportions]), abs=0.02
    )


def test_what_is_darker_than_the_wall_is_not_taken_for_blood():
    grey = tube_grey(24, 33)
    grey[..., 5:15] = 0.1  # Papillary muscle broadens the blood's Gaussian.
    assert np.all(fit_intensities(grey, tube(24, 33)).log_ratios(np.full_like(grey, -0.4))[0] < 0)
