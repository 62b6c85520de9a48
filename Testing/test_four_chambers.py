"""The atria and the right ventricle in the long-axis views, and which views a result uses."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

import lvtrack
from lvtrack import LVTrackError
from lvtrack.cli.main import main
from lvtrack.editing import changes
from lvtrack.model import outlines
from lvtrack.model.cine import Cine
from lvtrack.model.grid import Grid
from lvtrack.model.views import VIEW_NAMES, curve_length_mm
from lvtrack.phantom import make_phantom
from lvtrack.phantom.long_axis import TRICUSPID_DESCENT, make_view
from made_results import corrected, with_points
from study_files import quantised, write_dicom, write_volume

ES = 4


@pytest.fixture(scope="module")
def phantom():
    return make_phantom(frames=2, matrix=96, pixel_mm=1.7)


@pytest.fixture(scope="module")
def cuts(phantom):
    return {name: make_view(phantom.heart, replace(phantom.scan, frames=10, seed=7), name) for name in VIEW_NAMES}


@pytest.fixture(scope="module")
def result(phantom, cuts):
    return lvtrack.track(phantom.cine, long_axis=[cut.cine for cut in cuts.values()], rv=True, atria=True)


def area_mm2(curve_mm):
    return abs(outlines.area_mm2((curve_mm,)))


def assert_holds(result, key, exact, **tolerance):
    low, high = result.measures.intervals[key]
    assert getattr(result.measures, key) == pytest.approx(exact, **tolerance) and low < exact < high


def left_out(result):
    return [flag for flag in result.flags if flag.code == "long-axis-left-out"]


def test_the_atria_have_the_phantoms_areas_volumes_and_strain(result, cuts):
    left_mm = [cuts[name].curves_mm["la"] for name in ("2ch", "4ch")]
    volumes_ml = [
        8 / (3 * np.pi) * np.prod([area_mm2(own[frame]) for own in left_mm]) / np.ptp(left_mm[0][frame, :, 1]) / 1000
        for frame in (ES, 0)
    ]
    assert_holds(result, "la_max_ml", volumes_ml[0], rel=0.08)
    assert_holds(result, "la_min_ml", volumes_ml[1], rel=0.08)
    assert_holds(result, "la_ef_percent", 100 * (1 - volumes_ml[1] / volumes_ml[0]), abs=4)
    for atrium in ("la", "ra"):
        curves_mm = cuts["4ch"].curves_mm[atrium]
        lengths_mm = curve_length_mm(curves_mm)
        assert_holds(result, f"{atrium}_max_area_cm2", area_mm2(curves_mm[ES]) / 100, rel=0.05)
        assert_holds(result, f"{atrium}_reservoir_strain_percent", 100 * (lengths_mm[ES] / lengths_mm[0] - 1), abs=4)
    assert result.measures.la_cavity_ml == pytest.approx(volumes_ml[::-1], rel=0.08)
    assert "biplane" in result.measures.conventions["la"] and "single-plane" in result.measures.conventions["ra"]


def test_the_right_ventricle_has_the_phantoms_tapse_area_change_and_strain(phantom, result, cuts):
    curves_mm = cuts["4ch"].curves_mm["rv"]
    apex = curves_mm.shape[1] // 2
    to_apex_mm = curves_mm[0, apex] - curves_mm[0, -1]
    tapse_mm = (curves_mm[ES, -1] - curves_mm[0, -1]) @ to_apex_mm / np.linalg.norm(to_apex_mm)
    free_wall_mm = curve_length_mm(curves_mm[:, apex:])
    assert tapse_mm == pytest.approx(TRICUSPID_DESCENT * phantom.heart.descent_mm, abs=3)
    assert_holds(result, "tapse_mm", tapse_mm, abs=1.5)
    assert_holds(result, "rv_fac_percent", 100 * (1 - area_mm2(curves_mm[ES]) / area_mm2(curves_mm[0])), abs=4)
    assert_holds(result, "rv_free_wall_strain_percent", 100 * (free_wall_mm[ES] / free_wall_mm[0] - 1), abs=4)


def test_the_views_own_volumes_are_near_the_phantoms_and_stand_apart(phantom, result):
    edv_ml = phantom.heart.enclosed_ml("endo", np.zeros(1))[0]
    assert_holds(result, "long_axis_edv_ml", edv_ml, rel=0.06)
    assert_holds(result, "long_axis_ef_percent", 60, abs=3)
    assert result.measures.edv_ml != result.measures.long_axis_edv_ml


def test_what_the_views_cannot_give_is_null_with_the_reason(phantom, cuts):
    metrics = lvtrack.metrics(lvtrack.track(phantom.cine, long_axis=cuts["2ch"].cine, rv=True, atria=True))
    assert metrics["views_used"] == ["2ch"] and metrics["la_max_ml"] and metrics["rv_edv_ml"]
    for key in ("la_max_area_cm2", "ra_max_ml", "tapse_mm"):
        assert metrics[key] is None and "four-chamber" in metrics["unavailable"][key]


def test_each_view_has_a_label_file_on_its_own_grid_and_the_report_shows_the_atria(result, cuts, tmp_path):
    lvtrack.save(result, tmp_path, height_cm=180, weight_kg=80)
    for name, labels in (("2ch", {1, 2, 4}), ("3ch", {1, 2, 4}), ("4ch", {1, 2, 3, 4, 5})):
        image = sitk.ReadImage(tmp_path / f"labels-{name}.nii.gz")
        voxels = sitk.GetArrayFromImage(image)
        assert voxels.shape == cuts[name].cine.images.shape and set(np.unique(voxels[ES])) == {0, *labels}
        assert image.GetOrigin()[:3] == pytest.approx(cuts[name].cine.grid.origin_mm, abs=1e-3)
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert np.sum(voxels[ES] == 5) * 1.7**2 / 100 == pytest.approx(metrics["ra_max_area_cm2"], rel=0.03)
    assert metrics["la_max_ml_m2"] == pytest.approx(metrics["la_max_ml"] / 2)
    assert "LA greatest volume" in (tmp_path / "report.html").read_text()
    assert lvtrack.metrics(lvtrack.load(tmp_path, result.cine))["tapse_mm"] == metrics["tapse_mm"]


def test_a_tricuspid_hinge_moves_tapse_and_both_right_chambers(result):
    view = result.delineation.views[-1]
    hinge_mm = view.neighbours["rv"].hinges_mm[ES, 1] + (0, 4)
    after = corrected(result, changes.move_in_view("4ch", ES, tuple(view.cine.grid.to_lps(hinge_mm, 0))))
    for neighbour in ("rv", "ra"):
        moved_mm = after.delineation.views[-1].neighbours[neighbour].hinges_mm[ES, 1]
        assert moved_mm == pytest.approx(hinge_mm, abs=0.05)
    assert after.measures.tapse_mm > result.measures.tapse_mm + 3
    assert after.measures.ra_max_area_cm2 > result.measures.ra_max_area_cm2
    assert (after.labels(ES, "4ch") == 5).sum() > (result.labels(ES, "4ch") == 5).sum()
    assert after.measures.mapse_mm == result.measures.mapse_mm


def test_a_mitral_hinge_takes_the_left_atrium_with_it(result):
    view = result.delineation.views[-1]
    after = with_points(result, (f"hinge-4ch@{ES}", tuple(view.cine.grid.to_lps(view.hinges_mm[ES, 1] + (0, 4), 0))))
    moved = after.delineation.views[-1]
    assert moved.neighbours["la"].hinges_mm == pytest.approx(moved.hinges_mm)
    assert after.measures.la_max_area_cm2 > result.measures.la_max_area_cm2 + 0.3


def test_a_drawn_atrium_is_measured_as_it_was_drawn(result):
    view = result.delineation.views[-1]
    border_mm = view.neighbours["la"].border_mm[ES]
    drawn_mm = border_mm[0] + (border_mm - border_mm[0]) * (1, 1.4)
    after = with_points(result, *((f"la-draw-endo-4ch@{ES}", tuple(p)) for p in view.cine.grid.to_lps(drawn_mm, 0)))
    assert after.measures.la_max_area_cm2 == pytest.approx(area_mm2(drawn_mm) / 100, rel=0.01)
    assert after.measures.la_max_ml > 1.25 * result.measures.la_max_ml
    assert after.measures.edv_ml == pytest.approx(result.measures.edv_ml)
    assert "la-lengths-differ" in {flag.code for flag in after.flags} - {flag.code for flag in result.flags}


def test_compare_gives_each_tissues_dice_in_the_views_and_says_when_their_sets_differ(phantom, cuts, result, tmp_path):
    four = lvtrack.track(phantom.cine, long_axis=cuts["4ch"].cine, atria=True)
    view = four.delineation.views[0]
    border_mm = view.neighbours["ra"].border_mm[ES]
    drawn_lps = view.cine.grid.to_lps(border_mm[0] + (border_mm - border_mm[0]) * (1, 0.7), 0)
    lvtrack.save(with_points(four, *((f"ra-draw-endo-4ch@{ES}", tuple(p)) for p in drawn_lps)), tmp_path / "drawn")
    lvtrack.save(result, tmp_path / "tracked")
    agreement = lvtrack.compare(tmp_path / "drawn", tmp_path / "tracked", tmp_path / "agreement")
    at_es = {tissue: by_phase["es"]["mean"] for tissue, by_phase in agreement["view_dice"].items()}
    assert at_es == pytest.approx({"cavity": 1, "myocardium": 1, "la-cavity": 1, "ra-cavity": 0.8}, abs=0.04)
    assert any("are 4ch in the cohort and 2ch 3ch 4ch" in caution["message"] for caution in agreement["cautions"])
    assert "Long-axis borders" in (tmp_path / "agreement/agreement.html").read_text("utf-8")


def test_a_view_with_no_geometry_is_measured_and_leaves_the_stack_alone(phantom, cuts, result):
    images = cuts["4ch"].cine.images[:, :, ::-1].swapaxes(2, 3)
    bare = Cine(images, Grid(images.shape[1:], np.zeros(3), np.diag([1.7, 1.7, 8])))
    with_view, alone = (lvtrack.track(phantom.cine, long_axis=given, strain=True) for given in (bare, False))
    assert with_view.measures.mapse_mm == pytest.approx(getattr(result.measures, "4ch_mapse_mm"), abs=0.7)
    assert with_view.volumes.cavity_ml.tolist() == alone.volumes.cavity_ml.tolist()
    assert "long-axis-not-placed" in [flag.code for flag in with_view.flags] and not left_out(with_view)


def test_a_batch_names_each_studys_views_and_says_when_they_differ(phantom, cuts, tmp_path, capsys):
    write_volume(phantom.cine, tmp_path / "short.nii.gz")
    for name in ("2ch", "4ch"):
        write_volume(cuts[name].cine, tmp_path / f"{name}.nii.gz")
    rows = ("a,short.nii.gz,2ch.nii.gz|4ch.nii.gz", "b,short.nii.gz,2ch.nii.gz|4ch.nii.gz", "c,short.nii.gz,4ch.nii.gz")
    (tmp_path / "studies.csv").write_text("\n".join(["study,input,long_axis", *rows]))

    def table(*options):
        assert main(["batch", f"{tmp_path}/studies.csv", "-o", f"{tmp_path}/out", "-j", "1", "--atria", *options]) == 0
        with (tmp_path / "out/cohort.csv").open(encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))

    both, _, one = table()
    assert (both["views_used"], one["views_used"]) == ("2ch 4ch", "4ch") and not one["2ch_mapse_mm"]
    assert both["4ch_mapse_mm"] == one["mapse_mm"] != both["mapse_mm"] and both["la_max_ml"]
    assert "--views" in one["message"] and "--views" in capsys.readouterr().err and not both["message"]
    both, _, one = table("--views", "4ch")
    assert both["mapse_mm"] == one["mapse_mm"] and both["flags"] == "long-axis-left-out" and not one["message"]


@pytest.mark.parametrize("views", [(), ("5ch",), 4])
def test_unknown_views_are_refused(phantom, views):
    with pytest.raises(LVTrackError, match="views"):
        lvtrack.track(phantom.cine, views=views)


def exam_with(tmp_path, phantom, view, **view_tags):
    write_dicom(quantised(phantom.cine), tmp_path / "short", SeriesNumber=1, SeriesDescription="cine SAX")
    write_dicom(quantised(view), tmp_path / "long", SeriesNumber=2, SeriesInstanceUID="1.2.3.2", **view_tags)
    return tmp_path


def test_a_derived_view_is_used(phantom, cuts, tmp_path):
    exam = exam_with(tmp_path, phantom, cuts["4ch"].cine, ImageType=["DERIVED", "PRIMARY", "M"])
    assert lvtrack.metrics(lvtrack.track(exam))["views_used"] == ["4ch"]


@pytest.mark.parametrize("tags", [{"FrameOfReferenceUID": "1.2.9"}, {"StudyInstanceUID": "1.2.9"}])
def test_another_exams_view_is_named_and_left_out(phantom, cuts, tmp_path, tags):
    exam = exam_with(tmp_path, phantom, cuts["4ch"].cine, **tags)
    for result in (lvtrack.track(exam), lvtrack.track(exam / "short", long_axis=exam / "long")):
        (flag,) = left_out(result)
        assert "series 2" in flag.message and "another exam" in flag.message and not result.delineation.views


def test_another_patients_view_is_refused(phantom, cuts, tmp_path):
    exam = exam_with(tmp_path, phantom, cuts["4ch"].cine, PatientID="someone else")
    with pytest.raises(LVTrackError, match="more than one patient"):
        lvtrack.track(exam / "short", long_axis=exam / "long")


@pytest.mark.parametrize(("frames", "reason"), [(2, "2 frames"), (9, "part of the heartbeat")])
def test_a_view_that_ends_before_the_heart_refills_is_left_out(phantom, frames, reason):
    whole = make_view(phantom.heart, replace(phantom.scan, frames=25), "4ch").cine
    part = replace(whole, images=whole.images[:frames], times_ms=None, closes_cycle=None)
    (flag,) = left_out(lvtrack.track(phantom.cine, long_axis=part))
    assert reason in flag.message
