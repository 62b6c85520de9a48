import numpy as np
import pytest

from lvtrack.tracking import filtering


def test_draws_follow_a_table_closely():
    chances = np.random.default_rng(0).dirichlet(np.ones(12)).reshape(4, 3)
    counts = np.zeros_like(chances)
    np.add.at(counts, filtering.draw(np.log(chances) + 700, 1000, np.random.default_rng(1)), 1)
    assert counts / 1000 == pytest.approx(chances, abs=0.004)


def test_equally_likely_particles_do_not_all_make_the_same_choice():
    parents, choices = filtering.draw(np.log(np.tile([0.7, 0.3], (100, 1))), 100, np.random.default_rng(0))
    assert parents.tolist() == list(range(100))
    assert choices.mean() == pytest.approx(0.3, abs=0.03)
