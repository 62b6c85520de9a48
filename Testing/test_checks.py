from dataclasses import replace

import numpy as np
import pytest

from lvtrack.model.checks import check_cine, check_size, doubts
from lvtrack.model.edit_checks import check_edits
from lvtrack.model.edits import Edits
from lvtrack.model.errors import LVTrackError
from lvtrack.model.landmarks import Landmarks
from lvtrack.model.settings import Settings
from lvtrack.phantom import make_phantom
from lvtrack.readers.point_list import to_edits
from reading import clean


def with_images(images):
    return replace(clean(), images=np.asarray(images, np.float32), times_ms=None)


def with_steps(matrix):
    return replace(clean(), grid=replace(clean().grid, steps_mm=clean().grid.steps_mm @ matrix))


def noise(shape=(12, 6, 40, 48)):
    return np.random.default_rng(0).rayleigh(200, shape)


def at(x_mm, y_mm=0.0, index=2):
    return tuple(clean().grid.to_lps([60 + x_mm, 60 + y_mm], index))


def with_value(value):
    images = clean().images.copy()
    images[3, 1, 7, 7] = value
    return with_images(images)


@pytest.mark.parametrize(
    ("cine", "message"),
    [
        (lambda: with_value(np.nan), "Frame 3 holds NaN"),
        (lambda: with_value(np.inf), "infinite"),
        (lambda: with_images(clean().images * 0 + 7), "blank"),
        (lambda: with_images(noise()), "only noise"),
        (lambda: with_images(noise() + np.roll(noise(), 1, axis=3)), "only noise"),
        (lambda: with_images([clean().images[0], noise()[0]]), "One of the two frames"),
        (lambda: with_images(np.tile(clean().images, (2, 1, 1, 1))), "several heartbeats"),
        (lambda: with_images(np.tile(clean().images, (4, 1, 1, 1))[3:40] + noise((37, 6, 40, 48)) / 5), "several"),
        (lambda: replace(clean(), times_ms=np.arange(12) * 900.0), "several heartbeats"),
        (lambda: replace(clean(), times_ms=np.zeros(12)), "increasing"),
        (lambda: with_images(clean().images[:, :3]), "shape"),
        (lambda: with_steps(np.eye(3) / 1000), "implausible"),
        (lambda: with_steps(np.diag([10, 10, 1])), "implausible"),
        (lambda: with_steps(np.diag([1, 1, 0.1])), "exactly 1 mm"),
        (lambda: with_steps(np.diag([1, 1, 0])), "no valid pixel spacing"),
        (lambda: with_steps([[1, 0.3, 0], [0, 1, 0], [0, 0, 1]]), "right angles"),
    ],
)
def test_a_cine_that_no_method_can_use_is_refused(cine, message):
    with pytest.raises(LVTrackError, match=message):
        check_cine(cine())


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
@pytest.mark.parametrize("start", range(0, 12, 2))
def test_one_beat_passes_wherever_it_starts_and_however_long_it_rests(start, scale):
    resting = np.concatenate([clean().images, clean().images[[0] * 12]])
    for images in (clean().images, resting, clean().images[[0] * 12] + noise() / 10):
        cine = with_images(np.roll(images, start, axis=0) * scale)
        check_cine(cine)
        assert not doubts(cine)


@pytest.mark.parametrize("fill", [0, noise()[0, 0], noise()[0, 0] * 50])
def test_one_empty_image_is_only_flagged(fill):
    images = clean().images.copy()
    images[5, 2] = fill
    check_cine(with_images(images))
    assert [(flag.code, flag.frame, flag.slice) for flag in doubts(with_images(images))] == [("empty-image", 5, 2)]


@pytest.mark.parametrize("padding", [0, 60])
@pytest.mark.parametrize("burnt_in", [False, True])
def test_hot_pixels_and_burnt_in_text_do_not_make_an_image_noise(padding, burnt_in):
    cine = make_phantom(frames=2, matrix=96, pixel_mm=1.7).cine
    chance = np.random.default_rng(0).random(cine.images.shape[2:] if burnt_in else cine.images.shape)
    spots = (chance < 0.4) & (np.arange(96) < 6)[:, None] if burnt_in else chance < 0.003
    images = np.pad(np.where(spots, 30 * cine.images.max(), cine.images), [(0, 0)] * 2 + [(padding, padding)] * 2)
    spotted = replace(cine, images=images, grid=replace(cine.grid, shape=images.shape[1:]))
    check_cine(spotted)
    assert not doubts(spotted)


def test_sparse_and_overlong_stacks_are_flagged():
    sparse = with_steps(np.diag([1, 1, 3.5]))
    assert [flag.code for flag in doubts(replace(sparse, images=sparse.images[:1]))] == ["sparse-stack", "long-stack"]


def test_the_limits_lie_well_above_real_studies():
    for size in ((200, 12, 256, 256), (30, 40, 512, 512), (25, 12, 1024, 1024)):
        check_size(*size)
    with pytest.raises(LVTrackError, match="pixels in all"):
        check_size(200, 40, 1024, 1024)


def ring(kind, radius_mm):
    return [(f"{kind}@1", at(radius_mm * np.cos(a), radius_mm * np.sin(a))) for a in np.arange(48) / 48 * 6.28]


def check_landmarks(given, cine):
    """`given` may be a point list."""
    return check_edits(Edits(given) if isinstance(given, Landmarks) else to_edits(given, cine.grid), cine, Settings())


@pytest.mark.parametrize(
    ("landmarks", "message"),
    [
        (lambda: Landmarks(apex=at(0, index=5.6)), "`apex`.*outside the image"),
        (lambda: Landmarks(centre=(np.nan, 0, 0)), "`centre`.*outside"),
        (lambda: [("epi@2", at(70))], "`epi@2`.*outside"),
        (lambda: [("epi@12", at(9))], "@12.*0 to 11"),
        (lambda: Landmarks(es_frame=-1), "0 to 11"),
        (lambda: Landmarks(ed_frame=2, es_frame=2), "both ED and ES"),
        (lambda: Landmarks(centre=at(0), endo=at(30), epi=at(22)), "`epi` is no further.*`endo`"),
        (lambda: Landmarks(centre=at(0), endo=at(30), epi=at(-22)), "`epi` is no further.*`endo`"),
        (lambda: Landmarks(centre=at(0), endo=at(22), epi=at(30), outer=at(26)), "`outer` is no further"),
        (lambda: Landmarks(centre=at(0), endo=at(0)), "`endo` is no further"),
        (lambda: Landmarks(base=at(0, index=0), apex=at(0, index=2), base_es=at(0, index=3)), "beyond `apex`"),
        (lambda: Landmarks(base=at(0, index=5), apex=at(0, index=0), base_es=at(0, index=1)), "swapped"),
        (lambda: Landmarks(base=at(0, index=2), apex=at(0, index=5), base_es=at(0, index=0)), "above `base`"),
        (lambda: ring("endo", 30) + ring("epi", 22), "`epi@1` lies inside"),
        (lambda: [("centre", at(0)), ring("endo", 30)[0], ring("epi", 22)[0]], "lies inside"),
        (lambda: ring("include", 0)[:1] + ring("exclude", 5)[:1], "included and excluded"),
    ],
)
def test_impossible_points_are_refused(landmarks, message):
    with pytest.raises(LVTrackError, match=message):
        check_landmarks(landmarks(), clean())


@pytest.mark.parametrize(
    "landmarks",
    [
        lambda: Landmarks(centre=at(-5), endo=at(22), epi=at(-30), outer=at(0, 45)),
        lambda: Landmarks(base=at(0, index=5.4), apex=at(0, index=-0.4), base_es=at(0, index=3), ed_frame=0),
        lambda: ring("endo", 22) + ring("epi", 22.1),
        lambda: ring("endo", 0) + ring("epi", 12),
    ],
)
def test_rough_but_possible_points_pass(landmarks):
    assert check_landmarks(landmarks(), clean()) is None
