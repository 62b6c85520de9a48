import numpy as np
import pytest

from lvtrack.model import polar
from lvtrack.model.wall_stack import build_stack
from lvtrack.published.zhu2008.features import Features, find_features, isophote_curvatures
from lvtrack.published.zhu2008.matching import correspondence, match
from motion.exact import small_phantom


@pytest.mark.parametrize("brighter", [1, -1])
def test_isophote_curvatures_of_an_ellipsoid_are_its_own_whichever_side_is_brighter(brighter):
    # x^2/20^2 + y^2/10^2 + z^2/40^2 at (20, 0, 0).
    derivatives = brighter * np.array([2 / 20, 0, 0, 2 / 400, 0, 0, 2 / 100, 0, 2 / 1600])
    assert isophote_curvatures(derivatives, np.array([1.0, 0.0])) == pytest.approx([20 / 100, 20 / 1600])


def test_features_lie_in_the_narrow_band_and_are_of_type_2_where_there_is_no_edge():
    phantom = small_phantom(frames=1, slices=3, noise=0.0)
    phantom.cine.images[..., 50:] = phantom.cine.images[..., 49:50]
    phantom.cine.images[..., 60:] = 0
    stack = build_stack(phantom.cine, phantom.contours, 0, align=False)
    features = find_features(stack, 0, "guided")
    borders_mm = polar.to_plane(stack.centre_mm[0], np.stack([stack.endo_mm[0], stack.epi_mm[0]])).reshape(-1, 2)
    gaps_mm = np.linalg.norm(features.points_mm[:, None, :2] - borders_mm, axis=-1).min(axis=1)
    blank = features.points_mm[:, 0] > 66 * 1.5
    assert gaps_mm.max() < 1.5 * 1.5
    assert blank.any() and not features.is_type_1[blank].any() and gaps_mm[blank].max() < 1e-6
    type_1_before = len(borders_mm) - np.count_nonzero(~features.is_type_1)
    assert features.is_type_1.sum() == pytest.approx(0.75 * type_1_before, abs=2)


def test_a_point_with_no_partner_goes_to_the_outlier_column_and_no_target_is_taken_twice():
    affinity = np.array([[1.0, 0.0], [1.0, 0.9], [1e-5, 1e-5]])
    shares = correspondence(affinity, np.tile([0, 1], (3, 1)))
    assert shares[0, 0] > 0.65 and shares[1, 1] > 2 * shares[1, 0] and shares[2].sum() < 0.01


def ring(curvatures_per_mm, shaped=True, shift_mm=(0.0, 0.0, 0.0)):
    points_mm = np.column_stack([25 * polar.line_directions(), np.zeros(polar.LINES)]) + shift_mm
    return Features(points_mm, np.column_stack([curvatures_per_mm] * 2), np.full(polar.LINES, shaped))


def test_annealing_finds_a_large_shift_despite_outliers():
    source, target = ring(np.zeros(48)), ring(np.zeros(48), shift_mm=(7.0, -4.0, 0.0))
    target.points_mm[::8] += [0.0, 0.0, 30.0]
    asked_mm = match(source, target, lambda asked_mm: 0 * asked_mm + asked_mm.mean(axis=0), reach_mm=12.0)
    assert asked_mm.mean(axis=0) == pytest.approx([7.0, -4.0, 0.0], abs=0.5)


@pytest.mark.parametrize(("shaped", "least_mm", "most_mm"), [(True, 1.5, 3.6), (False, -0.01, 0.01)])
def test_curvature_shows_a_round_border_turning_for_type_1_points_only(shaped, least_mm, most_mm):
    bumps = np.random.default_rng(1).normal(0, 0.1, 48)
    source, target = ring(bumps, shaped), ring(np.roll(bumps, 1), shaped)  # One line is 3.3 mm.
    along = np.cross([0, 0, 1], source.points_mm) / 25
    asked_mm = match(source, target, lambda asked_mm: along * np.sum(asked_mm * along, axis=1).mean(), reach_mm=4.0)
    assert least_mm < np.sum(asked_mm * along, axis=1).mean() < most_mm
