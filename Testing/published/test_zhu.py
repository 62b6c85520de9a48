from dataclasses import replace

import numpy as np
import pytest

from evaluation import dice, load_case
from lvtrack.measures.volumes import measure_volumes
from lvtrack.model.contours import CAVITY, MYOCARDIUM
from lvtrack.model.errors import LVTrackError
from lvtrack.model.landmarks import Landmarks
from lvtrack.model.settings import Settings
from lvtrack.phantom import Heart, make_phantom
from lvtrack.pipeline import analyse
from lvtrack.published import zhu2008 as zhu
from lvtrack.published.common.diastole import rolled

SMALL = {"frames": 10, "matrix": 80}


@pytest.fixture(scope="module")
def phantom():
    return make_phantom(**SMALL)


@pytest.fixture(scope="module")
def two_frames():
    return make_phantom(**SMALL | {"frames": 2})


@pytest.fixture(scope="module")
def found(phantom):
    return zhu.segment(phantom.cine, phantom.contours)


def assert_follows(contours, phantom, frames):
    for frame in frames:
        found, true = contours.labels(frame), phantom.contours.labels(frame)
        assert dice(found == CAVITY, true == CAVITY) > 0.93
        assert dice(found == MYOCARDIUM, true == MYOCARDIUM) > 0.9


def test_the_surfaces_follow_the_phantom_and_return(phantom, found):
    assert_follows(found.contours, phantom, (1, phantom.es_frame, 9))
    volumes = measure_volumes(found.contours)
    assert volumes.ef_percent == pytest.approx(60, abs=3)
    assert volumes.wall_ml == pytest.approx(phantom.wall_ml, rel=0.08)


def test_the_basal_slice_is_dropped_while_it_is_atrium(phantom, found):
    frames = [0, phantom.es_frame, 9]
    assert np.array_equal(found.contours.present()[frames], phantom.contours.present()[frames])
    assert [flag.code for flag in found.flags] == ["base-estimated"]


def test_only_the_first_frame_of_the_start_is_used_and_it_is_kept(two_frames):
    whole = two_frames.contours
    first = replace(whole, centre_mm=whole.centre_mm[:1], endo_mm=whole.endo_mm[:1], epi_mm=whole.epi_mm[:1])
    from_whole, from_first = (zhu.segment(two_frames.cine, start).contours for start in (whole, first))
    assert np.array_equal(from_whole.endo_mm, from_first.endo_mm)
    assert np.array_equal(from_first.labels(0), whole.labels(0))


def test_a_still_heart_stays_as_it_was_drawn_even_if_drawn_wide(two_frames):
    cine = replace(two_frames.cine, images=two_frames.cine.images[[0, 0]])
    wide = replace(two_frames.contours, endo_mm=two_frames.contours.endo_mm * 1.06)
    assert measure_volumes(zhu.segment(cine, wide).contours).ef_percent < 1.5


def test_ed_and_es_alone_are_followed_and_flagged(two_frames):
    found = zhu.segment(two_frames.cine, two_frames.contours, landmarks=two_frames.landmarks)
    assert_follows(found.contours, two_frames, [1])
    assert [flag.code for flag in found.flags] == ["few-frames"]


def test_base_es_overrides_the_estimated_base(two_frames):
    landmarks = Landmarks(base_es=two_frames.landmarks.base)
    present = zhu.segment(two_frames.cine, two_frames.contours, landmarks=landmarks).contours.present()
    assert np.array_equal(present[1], present[0])


def test_a_start_in_systole_is_flagged(two_frames):
    cine = replace(two_frames.cine, images=two_frames.cine.images[::-1])
    start = zhu.start_from_labels(two_frames.contours.labels(1), cine, Landmarks())
    assert "start-not-diastole" in [flag.code for flag in zhu.segment(cine, start).flags]


@pytest.mark.parametrize(
    ("heart", "scan"),
    [
        (Heart(), {"base_first": False, "flipped": True, "rotation_deg": 70, "pixel_mm": (1.2, 1.8), "matrix": 100}),
        (Heart(sway_mm=(4, -3), akinetic_deg=210), {"breath_hold_mm": 2.5}),
        (Heart(), {"slices": 1}),
        (Heart(), {"slices": 4}),
    ],
    ids=["turned", "moving and akinetic", "one slice", "middle slices only"],
)
def test_labels_start_it_on_other_hearts_and_grids(heart, scan):
    phantom = make_phantom(heart, **SMALL | {"frames": 4} | scan)
    start = zhu.start_from_labels(phantom.contours.labels(0), phantom.cine, Landmarks())
    assert start.base_first == phantom.contours.base_first
    assert_follows(zhu.segment(phantom.cine, start).contours, phantom, [phantom.es_frame])


def test_the_grey_scale_does_not_matter(two_frames):
    rescaled = replace(two_frames.cine, images=two_frames.cine.images / 4000 - 1)
    plain, other = (zhu.segment(cine, two_frames.contours).contours for cine in (two_frames.cine, rescaled))
    assert other.endo_mm == pytest.approx(plain.endo_mm, abs=0.3)


def test_the_default_method_supplies_the_start(two_frames):
    result = analyse(two_frames.cine, two_frames.landmarks, Settings(method="zhu2008"))
    assert result.volumes.ef_percent == pytest.approx(60, abs=6)


def test_a_base_point_overrides_which_end_is_the_base(two_frames):
    landmarks = Landmarks(base=two_frames.landmarks.apex)
    assert not zhu.start_from_labels(two_frames.contours.labels(0), two_frames.cine, landmarks).base_first


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (np.zeros_like, "needs both"),
        (lambda labels: np.minimum(labels, 1), "needs both"),
        (lambda labels: np.array([0, 2, 1])[labels], "one ring"),
        (lambda labels: labels * (np.arange(12) != 5)[:, None, None], "no cavity on slice 5"),
        (lambda labels: np.roll(labels, 12, axis=1), "no bright cavity"),
    ],
    ids=["empty", "one label", "swapped", "slice skipped", "other place"],
)
def test_unusable_labels_are_explained(two_frames, spoil, message):
    cine = two_frames.cine
    with pytest.raises(LVTrackError, match=message):
        zhu.segment(cine, zhu.start_from_labels(spoil(two_frames.contours.labels(0)), cine, Landmarks()))


def test_a_real_cycle_reaches_the_experts_end_systole(data_dir):
    case = load_case(data_dir / "cases" / "sunnybrook-hf-i-05")
    ed_frame, es_frame = case.frames
    cine = replace(case.cine, images=np.roll(case.cine.images, -ed_frame, axis=0))
    start = zhu.start_from_labels(case.labels[0], cine, case.landmarks)
    labels = zhu.segment(cine, start, landmarks=case.landmarks).contours.labels(es_frame - ed_frame)
    assert dice(labels == CAVITY, case.labels[1] == CAVITY) > 0.9


def test_a_start_with_every_frame_is_taken_from_diastole(two_frames):
    swapped = replace(two_frames.cine, images=two_frames.cine.images[::-1])
    found = zhu.segment(swapped, rolled(two_frames.contours, 1))
    expected = zhu.segment(two_frames.cine, two_frames.contours)
    np.testing.assert_allclose(found.contours.endo_mm[::-1], expected.contours.endo_mm)
    assert [(flag.code, 1 - flag.frame) for flag in found.flags] == [(flag.code, flag.frame) for flag in expected.flags]
