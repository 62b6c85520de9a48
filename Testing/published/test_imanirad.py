from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from evaluation import dice, load_case
from lvtrack.measures.volumes import measure_volumes
from lvtrack.model.contours import CAVITY, MYOCARDIUM
from lvtrack.model.errors import Cancelled, LVTrackError
from lvtrack.model.landmarks import Landmarks
from lvtrack.model.settings import Settings
from lvtrack.phantom import Heart, make_phantom
from lvtrack.published import imanirad2006 as imanirad

SMALL = {"frames": 5, "matrix": 88}
SETTINGS = Settings(method="imanirad2006")


@pytest.fixture(scope="module")
def phantom():
    return make_phantom(**SMALL)


@pytest.fixture(scope="module")
def guided(phantom):
    return imanirad.segment(phantom.cine, phantom.landmarks, SETTINGS)


def assert_follows(contours, phantom):
    assert contours.base_first == phantom.contours.base_first
    for frame in range(phantom.cine.frames):
        found, true = contours.labels(frame), phantom.contours.labels(frame)
        assert dice(found == CAVITY, true == CAVITY) > 0.88
        assert dice(found == MYOCARDIUM, true == MYOCARDIUM) > 0.78


def test_base_and_apex_give_the_phantoms_volumes(phantom, guided):
    assert_follows(guided.contours, phantom)
    volumes = measure_volumes(guided.contours)
    assert volumes.edv_ml == pytest.approx(phantom.cavity_ml[0], rel=0.05)
    assert volumes.ef_percent == pytest.approx(60, abs=5)
    assert [flag.code for flag in guided.flags] == ["method-bias"]


@pytest.mark.parametrize("given", ["four points", "centre", "rough centre", "base", "apex"])
def test_fewer_points_find_the_same_slices_and_say_so(phantom, given):
    centre = phantom.four_points.centre
    landmarks = {
        "four points": phantom.four_points,
        "centre": Landmarks(centre=centre),
        "rough centre": Landmarks(centre=tuple(centre + phantom.scan.heart_axes() @ [-19, 8, 3])),
        "base": Landmarks(base=phantom.landmarks.base),
        "apex": Landmarks(apex=phantom.landmarks.apex),
    }[given]
    found = imanirad.segment(phantom.cine, landmarks, SETTINGS)
    assert np.array_equal(found.contours.present()[[0, 2]], phantom.contours.present()[[0, 2]])
    assert_follows(found.contours, phantom)
    assert {flag.code for flag in found.flags} == {"slices-estimated", "base-estimated", "method-bias"}


def test_no_points_at_all(phantom):
    assert_follows(imanirad.segment(phantom.cine, Landmarks(), SETTINGS).contours, phantom)


def test_an_apex_click_that_misses_the_cavity_still_counts(phantom):
    missed = tuple(phantom.landmarks.apex + 13 * phantom.scan.heart_axes()[:, 0])
    contours = imanirad.segment(phantom.cine, replace(phantom.landmarks, apex=missed), SETTINGS).contours
    index = phantom.cine.grid.locate(missed)[1]
    assert dice(contours.labels(0)[index] == CAVITY, phantom.contours.labels(0)[index] == CAVITY) > 0.75


@pytest.mark.parametrize(
    ("heart", "scan"),
    [
        (Heart(), {"base_first": False, "flipped": True, "rotation_deg": 70, "pixel_mm": (1.2, 1.8), "matrix": 100}),
        (Heart(sway_mm=(5, -3)), {"breath_hold_mm": 2.5}),
        (Heart(radius_mm=34, wall_mm=7, contraction=0.25, descent_mm=4), {"matrix": 100}),
        (Heart(radius_mm=20, wall_mm=16), {"frames": 2}),
    ],
    ids=["turned", "moving", "dilated", "thick, ED and ES only"],
)
def test_other_hearts_and_grids(heart, scan):
    phantom = make_phantom(heart, **SMALL | scan)
    assert_follows(imanirad.segment(phantom.cine, phantom.landmarks, SETTINGS).contours, phantom)


@pytest.mark.parametrize("frames", [1, 4])
def test_one_slice_with_the_four_points(frames):
    phantom = make_phantom(**SMALL | {"frames": frames, "slices": 1})
    assert_follows(imanirad.segment(phantom.cine, phantom.four_points, SETTINGS).contours, phantom)


def test_an_open_cycle_is_tracked_forwards(phantom):
    cine = replace(phantom.cine, closes_cycle=False)
    assert_follows(imanirad.segment(cine, phantom.landmarks, SETTINGS).contours, phantom)


def test_the_seed_and_the_resampling_decide_the_result(phantom, guided):
    def endo_mm(**changes):
        return imanirad.segment(phantom.cine, phantom.landmarks, replace(SETTINGS, **changes)).contours.endo_mm

    assert np.array_equal(endo_mm(), guided.contours.endo_mm)
    assert not np.array_equal(endo_mm(seed=1), guided.contours.endo_mm)
    assert not np.array_equal(endo_mm(enhanced_resampling=True), guided.contours.endo_mm)


def test_another_observation_model_plugs_in(phantom):
    class Cylinder:
        def __init__(self, view, constants):
            pass

        def log_likelihood(self, line, borders_mm):
            return -np.sum((borders_mm - [24, 31]) ** 2, axis=-1)

    contours = imanirad.segment(phantom.cine, phantom.landmarks, SETTINGS, model=Cylinder).contours
    assert contours.endo_mm[:, 6] == pytest.approx(24, abs=1.5)


@pytest.mark.parametrize("blur", [None, 0, 2, 5], ids=["blank", "white noise", "fine blobs", "coarse blobs"])
def test_images_with_no_heart_are_refused(phantom, blur):
    noise = np.random.default_rng(0).normal(300, 80, phantom.cine.images.shape).astype(np.float32)
    images = np.zeros_like(noise) if blur is None else ndimage.gaussian_filter(noise, blur, axes=(2, 3))
    with pytest.raises(LVTrackError, match="no bright cavity"):
        imanirad.segment(replace(phantom.cine, images=images), phantom.landmarks, SETTINGS)


@pytest.mark.parametrize(
    "offset_mm", [(-46, 0, 0), (-40, 70, 0), (50, -50, 0)], ids=["right ventricle", "liver", "lung"]
)
def test_points_in_another_organ_are_refused(offset_mm):
    phantom = make_phantom(frames=2)
    axes = phantom.scan.heart_axes()
    base = phantom.landmarks.base + axes @ offset_mm
    with pytest.raises(LVTrackError, match="no bright cavity"):
        imanirad.segment(phantom.cine, Landmarks(base=tuple(base), apex=tuple(base + 50 * axes[:, 2])), SETTINGS)


def test_a_frame_of_noise_is_flagged(phantom):
    images = phantom.cine.images.copy()
    images[3] = np.random.default_rng(0).rayleigh(100, images[3].shape)
    flags = imanirad.segment(replace(phantom.cine, images=images), phantom.landmarks, SETTINGS).flags
    assert [(flag.code, flag.frame) for flag in flags] == [("wall-lost", 3), ("method-bias", None)]


def test_misplaced_four_points_are_explained(phantom):
    points = phantom.four_points
    for wrong, message in (
        (replace(points, endo=points.epi, epi=points.endo), "must run"),
        (replace(points, outer=phantom.landmarks.base), "one slice"),
        (replace(points, centre=None), "need `centre`"),
    ):
        with pytest.raises(LVTrackError, match=message):
            imanirad.segment(phantom.cine, wrong, SETTINGS)


def test_progress_can_cancel(phantom):
    def cancel_late(fraction, stage):
        if fraction > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        imanirad.segment(phantom.cine, phantom.landmarks, SETTINGS, cancel_late)


@pytest.mark.parametrize("name", ["sunnybrook-hf-i-02", "sunnybrook-hf-i-05"])
def test_real_cavities_overlap_the_experts(data_dir, name):
    case = load_case(data_dir / "cases" / name)
    contours = imanirad.segment(case.cine, case.landmarks, SETTINGS).contours
    for frame, labels in zip(case.frames, case.labels, strict=True):
        assert dice(contours.labels(frame) == CAVITY, labels == CAVITY) > 0.8


@pytest.mark.parametrize("given", [{"centre": 5}, {"base": 2, "apex": 9}])
def test_points_in_the_stomach_are_refused(given):
    wide = make_phantom(frames=3)
    heart, depths_mm = wide.heart, wide.scan.depths_mm(wide.heart.length_mm)
    below_mm = heart.radius_mm + heart.wall_mm + 36
    stomach_mm = [tuple(wide.scan.to_lps(np.array([34 - 12 * z / heart.apex_mm, below_mm, z]))) for z in depths_mm]
    with pytest.raises(LVTrackError, match="not in the left ventricle"):
        imanirad.segment(wide.cine, Landmarks(**{name: stomach_mm[index] for name, index in given.items()}), SETTINGS)


def test_systole_first_gives_the_same_contours_unless_points_tie_it_to_frame_0():
    pair = make_phantom(frames=2, matrix=88)
    swapped = replace(pair.cine, images=pair.cine.images[::-1])
    found, expected = (imanirad.segment(cine, pair.landmarks, SETTINGS) for cine in (swapped, pair.cine))
    np.testing.assert_allclose(found.contours.endo_mm[::-1], expected.contours.endo_mm)
    middle = pair.cine.slices // 2
    on_border = tuple(pair.contours.points_lps("endo")[1, middle, 0])
    centre = tuple(pair.contours.points_lps("endo")[1, middle].mean(axis=0))
    tied = imanirad.segment(swapped, Landmarks(centre=centre, endo=on_border), SETTINGS)
    assert ("start-not-diastole", 1) in [(flag.code, flag.frame) for flag in tied.flags]


def test_tiny_intensities_give_the_same_volumes(phantom, guided):
    found = imanirad.segment(replace(phantom.cine, images=phantom.cine.images * 1e-12), phantom.landmarks, SETTINGS)
    assert measure_volumes(found.contours).edv_ml == pytest.approx(measure_volumes(guided.contours).edv_ml, rel=0.01)


def test_the_import_path_of_release_0_2_0_still_serves():
    from lvtrack.segmentation.imanirad import THESIS, segment

    assert (segment, THESIS) == (imanirad.segment, imanirad.THESIS)
