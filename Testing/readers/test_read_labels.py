"""A lab's own labels, from its files to the result. The method is replaced by the phantom's contours, a little off."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

import lvtrack
from lvtrack import methods, pipeline
from lvtrack.cli.main import main
from lvtrack.editing import changes
from lvtrack.export.labels import nifti_file
from lvtrack.model.delineation import Delineation
from lvtrack.model.errors import LVTrackError
from lvtrack.model.grid import Grid
from lvtrack.model.labels import label_volume
from lvtrack.readers import point_list
from lvtrack.readers.labels import Layer, labels_from_arrays, labels_from_file
from made_results import corrected, read_table, small_phantom, write_cine

PHANTOM = small_phantom(frames=12, breath_hold_mm=2.0)
CINE, GRID = PHANTOM.cine, PHANTOM.cine.grid
ES = int(PHANTOM.contours.enclosed_ml("endo").sum(axis=1).argmin())


@cache
def truth(frame=0):
    return PHANTOM.contours.labels(frame)


@pytest.fixture(autouse=True)
def method(monkeypatch):
    """It draws the cavity 2 mm too wide."""
    exact = PHANTOM.contours
    lines = replace(exact, endo_mm=np.minimum(exact.endo_mm + 2, exact.epi_mm) * (exact.endo_mm > 0))
    monkeypatch.setattr(methods, "find_left_ventricle", lambda *arguments: Delineation.from_lines(lines))
    return lines


def nifti(path, volumes, grid=GRID):
    volumes = np.reshape(volumes, (-1, *grid.shape))
    path.write_bytes(nifti_file(replace(CINE, images=volumes, grid=grid, times_ms=None), volumes, "uint8", ""))
    return path


def seg_nrrd(path, layers, segments):
    """Cropped to the segments, as Slicer saves it. `segments` holds each one's name, value and layer."""
    box = ndimage.find_objects(np.any(layers, axis=0).astype(int))[0]
    values = np.stack([layer[box] for layer in layers], axis=-1).astype(np.uint8)
    origin_mm = GRID.origin_mm + GRID.steps_mm @ [part.start for part in box[::-1]]
    origin, *steps = ("({},{},{})".format(*vector.tolist()) for vector in (origin_mm, *GRID.steps_mm.T))
    listed = len(layers) > 1
    lines = ["NRRD0004", "type: uint8", f"dimension: {3 + listed}", "space: left-posterior-superior", "encoding: raw"]
    lines += [f"sizes: {' '.join(map(str, values.shape[::-1][not listed :]))}", f"space origin: {origin}"]
    lines += [
        f"kinds: {'list ' * listed}domain domain domain",
        f"space directions: {'none ' * listed}{' '.join(steps)}",
    ]
    for n, segment in enumerate(segments):
        lines += [
            f"Segment{n}_{key}:={value}" for key, value in zip(("Name", "LabelValue", "Layer"), segment, strict=False)
        ]
    path.write_bytes("\n".join([*lines, "", ""]).encode() + values.tobytes())
    return path


def right_ventricle():
    return (ndimage.binary_dilation(truth() > 0, np.ones((1, 1, 17))) & (truth() == 0)) & (np.arange(80) < 40)


def as_read(labels, frame=0):
    return label_volume(labels.images, frame, GRID)


def codes(value):
    return [flag.code for flag in value.flags]


@pytest.mark.parametrize(
    ("cavity", "wall", "right"), [(1, 2, 3), (3, 2, 1), (2, 1, 0), (500, 205, 600), (0.996, 2.00001, 0), (1, 0.5, 0)]
)
def test_any_numbering_is_told_apart_and_reported(cavity, wall, right):
    labels = labels_from_arrays(CINE, [Layer(np.choose(truth(), [0, cavity, wall]) + right * right_ventricle(), GRID)])
    assert np.array_equal(as_read(labels), truth()) and not labels.flags
    assert f"label {round(cavity)} as cavity" in labels.note and (f"label {right} as neither" in labels.note) == bool(
        right
    )


@pytest.mark.parametrize("depth", ["through the wall", "under the endocardium", "in the middle", "most of the wall"])
def test_an_unnamed_scar_counts_as_wall_and_is_flagged(depth):
    inner, core = (ndimage.binary_dilation(truth() == 1, np.ones((1, n, n))) for n in (5, 3))
    scar = {"under the endocardium": inner, "in the middle": inner & ~core}.get(depth, True)
    scar = scar & (truth() == 2) & (np.arange(80) > (36 if depth == "most of the wall" else 47))
    labels = labels_from_arrays(CINE, [Layer(np.where(scar, 4, truth()) + 3 * right_ventricle(), GRID)])
    assert scar.any() and np.array_equal(as_read(labels), truth()) and codes(labels) == ["extra-label"]


@pytest.mark.parametrize("names", [{}, {3: "Papillary muscles"}])
@pytest.mark.parametrize(("papillary", "label"), [("cavity", 1), ("mass", 2)])
def test_a_label_of_papillary_muscles_follows_the_convention(names, papillary, label):
    values = truth().copy()
    values[4:6, 35:38, 35:38] = 3
    labels = labels_from_arrays(CINE, [Layer(values, GRID, 0, names)], papillary)
    assert np.array_equal(as_read(labels), np.where(values == 3, label, values)) and bool(labels.flags) != bool(names)


def test_segments_are_found_in_any_order_layer_and_naming(tmp_path):
    cavity, wall = truth() == 1, truth() == 2
    for layers, segments in (
        ([wall + 2 * cavity], [("LV myocardium", 1, 0), ("LV cavity", 2, 0)]),
        ([cavity, wall], [("Segment_1", 1, 0), ("Segment_2", 1, 1)]),
        ([cavity | wall, cavity + 2 * right_ventricle()], [("Epi", 1, 0), ("endo", 1, 1), ("RV blood pool", 2, 1)]),
        ([cavity, cavity | wall], [("Kavum",), ("Außen",)]),
        ([wall + 2 * cavity], [("Left ventricle wall", 1, 0), ("LeftVentricle", 2, 0), ("Scar", 3, 0)]),
    ):
        labels = labels_from_file(CINE, seg_nrrd(tmp_path / "a.seg.nrrd", layers, segments))
        assert np.array_equal(as_read(labels), truth()) and not labels.flags


def test_labels_on_another_grid_or_with_none_give_the_same_images(tmp_path):
    fine = Grid((10, 160, 160), GRID.to_lps([-0.5, -0.5], 9), GRID.steps_mm[:, [1, 0, 2]] * [0.5, 0.5, -1])
    values = truth()[::-1].swapaxes(1, 2).repeat(2, axis=1).repeat(2, axis=2)
    assert np.array_equal(as_read(labels_from_file(CINE, nifti(tmp_path / "a.nii.gz", values, fine))), truth())
    sitk.WriteImage(sitk.GetImageFromArray(truth()), tmp_path / "b.nrrd")
    labels = labels_from_file(CINE, tmp_path / "b.nrrd")
    assert np.array_equal(as_read(labels), truth()) and codes(labels) == ["labels-without-spacing"]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (lambda: truth()[::-1], "reverse order"),
        (lambda: truth()[:, :, ::-1], "mirrored"),
        (lambda: np.roll(truth(), 22, axis=1), "do not lie on this heart"),
        (lambda: 0 * truth(), "no label"),
        (lambda: (truth() == 2) * 1, "unclear"),
        (lambda: (truth() == 1) + 2 * right_ventricle(), "unclear"),
        (lambda: ndimage.gaussian_filter(truth() * 1.0, 1), "not a label map"),
        (lambda: np.stack([truth()] * 2), "2 frames"),
        (lambda: truth()[1:], "shape"),
        (lambda: {12: truth()}, "0 to 11"),
        (lambda: {"ed": truth()}, "frame's number"),
        (lambda: {0: np.stack([truth() * (frame in (3, 9)) for frame in range(12)])}, "frames 3 and 9"),
    ],
)
def test_labels_that_cannot_be_trusted_are_refused_with_the_cause(labels, cause):
    with pytest.raises(LVTrackError, match=cause):
        lvtrack.track(CINE, labels=labels())


def test_names_that_contradict_the_places_are_refused():
    with pytest.raises(LVTrackError, match="lies outside"):
        labels_from_arrays(CINE, [Layer(truth(), GRID, 0, {1: "myocardium", 2: "cavity"})])


def test_labels_of_another_frame_or_slice_are_flagged():
    assert "labels-other-slice" in codes(labels_from_arrays(CINE, [Layer(np.roll(truth(), 1, axis=0), GRID)]))
    assert "labels-other-frame" in codes(lvtrack.track(CINE, labels={ES: truth()}))


def test_ed_and_es_come_back_as_given_and_the_cycle_follows_without_a_step():
    odd = truth().copy()
    odd[5, 38:41, 38:41], odd[5, 43, 20:60], odd[4, 20:22, 22:25] = 2, 0, 2
    result, exact_ml = lvtrack.track(CINE, labels={0: odd, ES: truth(ES)}), PHANTOM.contours.enclosed_ml("endo").sum(1)
    assert np.array_equal(result.labels(0), odd) and np.array_equal(result.labels(ES), truth(ES))
    assert (result.volumes.ed_frame, result.volumes.es_frame) == (0, ES)
    assert result.volumes.ef_percent == pytest.approx(100 * (1 - np.sum(truth(ES) == 1) / np.sum(odd == 1)))
    assert result.volumes.mass_g == pytest.approx(np.sum(odd == 2) * GRID.voxel_ml * 1.05)
    errors_ml = [np.abs(volumes.cavity_ml - exact_ml)[[-1, ES + 1]] for volumes in (result.volumes, result.automatic)]
    assert np.all(errors_ml[0] < errors_ml[1] / 4)


@pytest.mark.parametrize(("frames", "phases"), [((11, ES + 1), (11, ES + 1)), ((11,), (11, ES)), ((2, 7), (0, ES))])
def test_labelled_frames_are_ed_and_es_unless_they_lie_well_away(frames, phases):
    volumes = lvtrack.track(CINE, labels={frame: truth(frame) for frame in frames}).volumes
    assert (volumes.ed_frame, volumes.es_frame) == phases


def test_empty_slices_end_a_whole_ventricle_but_are_tracked_where_only_some_are_drawn():
    drawn = np.flatnonzero(truth().any(axis=(1, 2)))

    def counted(slices):
        result = lvtrack.track(CINE, labels=truth() * np.isin(np.arange(10), slices)[:, None, None])
        return np.flatnonzero(result.delineation.lv.share[0]).tolist(), "labels-partial" in codes(result)

    assert counted(drawn[1:-1]) == (drawn[1:-1].tolist(), False)
    assert counted(np.delete(drawn[1:], 3)) == (drawn[1:].tolist(), True)
    for some in (drawn[3:4], drawn[2:5], drawn[1::2], drawn[:4]):
        assert counted(some) == (drawn.tolist(), True)


def test_a_few_labelled_slices_bring_the_rest_of_the_study_to_their_convention():
    result = lvtrack.track(CINE, labels=truth() * (np.arange(10) % 2)[:, None, None])
    again = lvtrack.track(CINE, point_list.points_used(result))
    exact_ml = PHANTOM.contours.enclosed_ml("endo").sum(axis=1)
    assert np.all(np.abs(result.volumes.cavity_ml - exact_ml) < np.abs(result.automatic.cavity_ml - exact_ml) / 2.5)
    assert again.volumes.cavity_ml == pytest.approx(result.volumes.cavity_ml)


def test_a_cavity_alone_keeps_the_tracked_epicardium(method):
    result = lvtrack.track(CINE, labels={0: truth(), ES: (truth(ES) == 1) * 255})
    assert (
        np.array_equal(result.labels(ES) == 1, truth(ES) == 1)
        and f"no myocardium on frame {ES}" in result.edits.labels_note
    )
    assert result.delineation.lv.enclosed_ml("epi")[ES, 5] == pytest.approx(method.enclosed_ml("epi")[ES, 5], rel=0.05)


def test_labels_outrank_a_method_that_strays_or_refuses(monkeypatch, method):
    def astray(cine, edits, *others):
        return Delineation.from_lines(replace(method, centre_mm=method.centre_mm + 40 * (not edits.landmarks.centre)))

    def refusing(*arguments):
        raise LVTrackError("No left ventricle was found.")

    labels, usual = {0: truth(), ES: truth(ES)}, lvtrack.track(CINE, labels={0: truth(), ES: truth(ES)})
    monkeypatch.setattr(methods, "find_left_ventricle", astray)
    assert np.array_equal(lvtrack.track(CINE, labels=labels).volumes.cavity_ml, usual.volumes.cavity_ml)
    monkeypatch.setattr(methods, "find_left_ventricle", refusing)
    result = lvtrack.track(CINE, labels=labels, strain=True)
    assert result.volumes.ef_percent == pytest.approx(usual.volumes.ef_percent) and "not-tracked" in codes(result)
    assert result.automatic is result.measures.peak_ejection_rate_ml_s is result.strain.gcs_percent is None
    assert np.all(np.diff(result.volumes.cavity_ml[: ES + 1]) < 0)
    assert pipeline.run(result.exam, result.edits, result.settings).volumes.esv_ml == result.volumes.esv_ml
    with pytest.raises(LVTrackError, match=r"one frame.*No left ventricle"):
        lvtrack.track(CINE, labels=truth())


def test_labels_given_in_review_replace_corrections_and_spare_an_accepted_image():
    before = corrected(lvtrack.track(CINE), changes.grow("endo", 0, 5, -6), changes.accept(1, 5))
    after = corrected(before, changes.with_labels(labels_from_arrays(CINE, [Layer(truth(), GRID, 0)])))
    assert np.array_equal(after.labels(0), truth()) and np.array_equal(after.labels(1)[5], before.labels(1)[5])
    assert not np.array_equal(after.labels(1)[4], before.labels(1)[4])


def test_the_command_line_and_a_manifest_take_labels_and_the_folder_repeats_the_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_cine(tmp_path / "cine.nii.gz", PHANTOM)
    nifti(tmp_path / "e@d.nii.gz", truth()), nifti(tmp_path / "es.nii.gz", truth(ES))
    nifti(tmp_path / "4d.nii.gz", [truth(frame) * (frame in (0, ES)) for frame in range(12)])

    def run(name, *options):
        assert main(["run", "cine.nii.gz", "-o", name, *options]) == 0
        return json.loads((tmp_path / name / "metrics.json").read_text())["curves"]["cavity_ml"]

    curve_ml = run("a", "--first-labels", "e@d.nii.gz", "--labels", f"es.nii.gz@{ES}")
    assert "label 1 as cavity" in capsys.readouterr().out
    assert run("b", "--points", "a/points-used.mrk.json") == pytest.approx(curve_ml)
    monkeypatch.setattr(point_list, "MAX_POINTS", 100)
    assert run("c", "--labels", "4d.nii.gz") == curve_ml == run("c", "--labels", "c/labels-used.nii.gz")
    assert main(["run", "cine.nii.gz", "-o", "d", "--labels", "e@d.nii.gz", "--labels", "es.nii.gz"]) == 1
    assert "Give each its frame" in capsys.readouterr().err
    for frame in (ES + 1, ES):  # Another frame is another job.
        (tmp_path / "m.csv").write_text(f'input,Labels\ncine.nii.gz,e@d.nii.gz | "es.nii.gz" @ {frame}\n')
        assert main(["batch", "m.csv", "-o", "cohort", "-j", "1"]) == 0
        assert read_table(tmp_path / "cohort/cohort.csv")[0]["es_frame"] == str(frame)
