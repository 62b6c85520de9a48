import numpy as np
import pytest

from benchmarks.motion_trials import hollow_sphere_errors
from lvtrack.model import polar
from lvtrack.published.zhu2008.elastic_wall import NODES_PER_RING, ElasticWall


def test_the_solver_converges_to_the_pressurised_hollow_sphere():
    coarse, fine = np.array(hollow_sphere_errors(60)), np.array(hollow_sphere_errors(240))
    assert np.all(fine < coarse / 3)  # Halving the elements' size quarters the error.
    assert np.all(fine < [0.012, 0.06, 0.06])


@pytest.fixture(scope="module")
def tube_mm():
    plane_mm = np.multiply.outer([20.0, 25.0, 30.0], polar.line_directions(NODES_PER_RING))[:, None]
    heights_mm = np.arange(0.0, 60.0, 10.0)[:, None, None]
    return np.concatenate([plane_mm + 0 * heights_mm, heights_mm + np.zeros((3, 1, NODES_PER_RING, 1))], axis=-1)


def test_the_wall_s_inside_follows_the_thick_walled_cylinder(tube_mm):
    exact_mm = tube_mm * [1, 1, 0] * 100 / np.sum(tube_mm[..., :2] ** 2, axis=-1, keepdims=True)
    middle_mm = ElasticWall(tube_mm, 1.0).with_mid_wall(exact_mm[None, ::2])[0, 1]
    straight_mm = exact_mm[::2].mean(axis=0)
    assert np.abs(middle_mm - exact_mm[1])[2:4].max() < 0.5 * np.abs(straight_mm - exact_mm[1]).max()


def test_a_stiff_wall_takes_rigid_motion_freely_and_resists_noise(tube_mm):
    wall = ElasticWall(tube_mm, 100.0)
    points_mm = tube_mm[::2].reshape(-1, 3)
    near, attachment = wall.attach(tube_mm[::2], points_mm)
    rigid_mm = np.cross([0.02, -0.01, 0.05], points_mm) + np.array([1.0, 2.0, -3.0])
    noisy_mm = np.random.default_rng(0).normal(rigid_mm, 1.0)
    assert near.all()
    assert np.std(wall.regulariser(attachment)(noisy_mm) - rigid_mm) < 0.3
