"""Long-axis cines with no short axis."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest

import lvtrack
from browsing import OVERFLOWING, probe
from lvtrack import LVTrackError, pipeline
from lvtrack.cli.main import main
from lvtrack.model.grid import Grid
from lvtrack.phantom import Heart, Scan
from lvtrack.phantom.long_axis import make_view
from made_results import small_phantom, with_points
from study_files import one_slice, quantised, write_dicom, write_volume

ES = 4


@pytest.fixture(scope="module")
def cines():
    """Each at its own rate."""
    return {
        name: make_view(Heart(), Scan(frames, pixel_mm=1.7), name).cine for name, frames in (("2ch", 8), ("4ch", 10))
    }


@pytest.fixture(scope="module")
def files(cines, tmp_path_factory):
    folder = tmp_path_factory.mktemp("views")
    return [write_volume(cine, folder / f"{name}.nii.gz") for name, cine in cines.items()]


@pytest.fixture(scope="module")
def result(files):
    return lvtrack.track(files, strain=True, rv=True, atria=True)


def without_geometry(images, pixel_mm=1.7):
    return lvtrack.read(images, spacing_mm=(8, pixel_mm, pixel_mm))


def test_the_views_give_all_that_they_can_and_nothing_of_the_stack(result):
    metrics = lvtrack.metrics(result)
    assert metrics["views_used"] == ["2ch", "4ch"] and not result.flags
    assert metrics["mapse_mm"] == pytest.approx(12, abs=1) and metrics["long_axis_ef_percent"] == pytest.approx(
        60, abs=3
    )
    assert all(metrics[key] for key in ("gls_percent", "tapse_mm", "la_max_ml", "ra_max_ml"))
    assert (metrics["ed_frame"], metrics["es_frame"], len(metrics["curves"]["la_cavity_ml"])) == (0, ES, 10)
    for key in ("edv_ml", "ef_percent", "gcs_percent", "rv_edv_ml"):
        assert metrics[key] is None and "no short-axis stack" in metrics["unavailable"][key]


def test_a_turned_and_mirrored_array_gives_the_same_view(cines, result):
    alone = lvtrack.track(without_geometry(cines["4ch"].images.swapaxes(2, 3)[..., ::-1, ::-1]), rv=True)
    assert alone.measures.mapse_mm == pytest.approx(getattr(result.measures, "4ch_mapse_mm"), abs=0.5)
    assert alone.measures.tapse_mm == pytest.approx(result.measures.tapse_mm, abs=1)


def test_a_default_pixel_size_stops_the_numbers(cines):
    (flag,) = lvtrack.track(without_geometry(cines["4ch"].images.repeat(2, 2).repeat(2, 3), 1)).flags
    assert (flag.code, flag.level) == ("default-spacing", "stop")


def test_dicom_views_are_found_in_their_folder(cines, result, tmp_path):
    for number, cine in enumerate(cines.values(), 1):
        tags = {"SeriesNumber": number, "SeriesInstanceUID": f"1.2.3.{number}", "SeriesDescription": "cine"}
        write_dicom(quantised(cine), tmp_path / str(number), **tags)
    measures = lvtrack.track(tmp_path).measures
    assert measures.long_axis_edv_ml == pytest.approx(result.measures.long_axis_edv_ml, rel=0.01)
    assert measures.heart_rate_bpm == pytest.approx(60 / 0.9, abs=1)


def test_a_correction_is_saved_reopened_and_repeated(files, result, tmp_path):
    view = result.delineation.views[-1]
    hinge_mm = tuple(view.cine.grid.to_lps(view.hinges_mm[ES, 0] + (0, 4), 0))
    corrected = with_points(result, (f"hinge-4ch@{ES}", hinge_mm))
    assert corrected.measures.mapse_mm == pytest.approx(result.measures.mapse_mm + 1, abs=0.3)
    lvtrack.save(corrected, tmp_path / "out", inputs=files)
    assert {"labels-2ch.nii.gz", "labels-4ch.nii.gz", "frames.csv"} <= {path.name for path in tmp_path.glob("out/*")}
    assert "TAPSE" in (tmp_path / "out/report.html").read_text("utf-8")

    opened = lvtrack.load(tmp_path / "out")
    fresh = pipeline.run(opened.exam, opened.edits, opened.settings, afresh=True)
    again = lvtrack.track(files, tmp_path / "out/points-used.mrk.json")
    for other in (opened, fresh, again):
        assert other.measures.mapse_mm == pytest.approx(corrected.measures.mapse_mm, abs=1e-3)
    lvtrack.save(opened, tmp_path / "out")
    assert len(lvtrack.load(tmp_path / "out").history) == 2


def test_the_report_plays_every_frame_of_the_views(result, tmp_path):
    lvtrack.save(result, tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text("utf-8")
    script = f"""const shown = () => document.getElementById("shown").textContent;
    press("s"); const atEs = shown();
    document.querySelector(".tiles figure").click(); press("d"); press("ArrowLeft");
    return [atEs, shown(), {OVERFLOWING}];"""
    assert probe(tmp_path, page, script) == [f"four-chamber, frame {ES} ES", "two-chamber, frame 9", []]


def test_a_views_labels_count_as_given_and_their_frames_give_the_numbers(cines, files, result, tmp_path):
    labels = np.zeros(cines["4ch"].images.shape, np.uint8)
    for frame in (0, ES - 1):
        labels[frame] = result.labels(frame, "4ch")
    roof = np.flatnonzero((labels[ES - 1, 0] == 5).any(axis=1))[:5]
    labels[ES - 1, 0, roof] *= labels[ES - 1, 0, roof] != 5
    path = write_volume(replace(cines["4ch"], images=labels), tmp_path / "reader_4ch.nii.gz", dtype=np.uint8)

    assert main(["run", str(files[1]), "--labels", str(path), "--rv", "--atria", "-o", f"{tmp_path}/out"]) == 0
    given = lvtrack.load(tmp_path / "out")
    assert np.array_equal(given.labels(ES - 1, "4ch"), labels[ES - 1]) and given.measures.es_frame == ES - 1
    assert given.measures.ra_max_area_cm2 == pytest.approx(np.sum(labels[ES - 1] == 5) * 1.7**2 / 100, rel=0.02)
    again = lvtrack.track(files[1], tmp_path / "out/points-used.mrk.json", rv=True, atria=True)
    assert again.measures.ra_max_ml == pytest.approx(given.measures.ra_max_ml, rel=1e-3)
    with pytest.raises(LVTrackError, match="labels for the four-chamber view, and none is used"):
        lvtrack.track(files[0], labels=path)


def test_a_cohort_of_views_has_its_table_and_can_be_compared(files, result, tmp_path):
    assert main(["batch", str(files[0].parent), str(files[1]), "-o", f"{tmp_path}/cohort", "-j", "1", "--all"]) == 0
    with (tmp_path / "cohort/cohort.csv").open(encoding="utf-8-sig") as file:
        rows = {row["views_used"]: row for row in csv.DictReader(file)}
    assert rows.keys() == {"2ch 4ch", "4ch"} and not rows["4ch"]["ef_percent"]
    assert float(rows["2ch 4ch"]["la_max_ml"]) == pytest.approx(result.measures.la_max_ml)
    agreement = json.dumps(lvtrack.compare(tmp_path / "cohort", tmp_path / "cohort", tmp_path / "agreement"))
    assert "la_max_ml" in agreement and "only long-axis views" in agreement


@pytest.mark.parametrize(
    "options", [{"points": {"centre": (0, 0, 0)}}, {"points": {"es@3": (0, 0, 0)}}, {"follow": {"a": (0, 0, 0)}}]
)
def test_what_needs_a_stack_is_refused(cines, options):
    with pytest.raises(LVTrackError, match="short-axis stack"):
        lvtrack.track(cines["4ch"], **options)


def test_files_that_make_no_stack_and_show_no_view_are_refused_for_both_reasons(cines, tmp_path):
    noise = np.random.default_rng(0)
    paths = [
        write_volume(replace(cine, images=noise.random(cine.images.shape)), tmp_path / f"{name}.nii.gz")
        for name, cine in cines.items()
    ]
    with pytest.raises(LVTrackError, match=r"2 sets of files.*No long-axis view"):
        lvtrack.track(paths)
    with pytest.raises(LVTrackError, match="2 sets of files"):
        lvtrack.track(paths, method="imanirad2006")


def test_one_short_axis_slice_is_still_a_stack():
    assert lvtrack.track(one_slice(small_phantom().cine, 4)).exam.has_stack


@pytest.mark.parametrize(("plane", "axes"), [("axial", [0, 1, 2]), ("sagittal", [1, 2, 0])])
def test_an_upright_stack_is_refused_by_name(cines, plane, axes):
    cuts = [make_view(Heart(), Scan(2, pixel_mm=1.7), "4ch", aside_mm=mm).cine for mm in range(-20, 21, 10)]
    images = np.concatenate([cut.images for cut in cuts], axis=1)
    grid = Grid(images.shape[1:], np.zeros(3), np.eye(3)[:, axes] * (1.7, 1.7, 8))
    with pytest.raises(LVTrackError, match=f"this stack is {plane}"):
        lvtrack.track(replace(cines["4ch"], images=images, grid=grid, times_ms=None))
    short_axis = small_phantom().cine
    steps_mm = np.eye(3)[:, axes] * np.linalg.norm(short_axis.grid.steps_mm, axis=0)
    assert lvtrack.track(replace(short_axis, grid=Grid(short_axis.grid.shape, np.zeros(3), steps_mm))).exam.has_stack


def test_real_views_from_another_scanner(data_dir):
    result = lvtrack.track(sorted((data_dir / "long-axis").glob("mvnet-*.nii.gz")), strain=True, rv=True)
    assert lvtrack.metrics(result)["views_used"] == ["2ch", "4ch"]
    assert 55 < result.measures.long_axis_ef_percent < 75 and 18 < result.measures.tapse_mm < 30
