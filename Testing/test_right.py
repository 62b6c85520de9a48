"""The right ventricle, from tracking to every output."""

import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import lvtrack
from evaluation import cases, dice, load_case, right_scores
from lvtrack import pipeline
from lvtrack.cohort.adapt import adapt
from lvtrack.cohort.cohort import Member, write_cohort
from lvtrack.editing import changes
from lvtrack.editing.painting import with_paint
from lvtrack.export.meshes import surface
from lvtrack.model import outlines
from lvtrack.model.cine import Cine
from lvtrack.model.edits import pack
from lvtrack.phantom import make_phantom
from lvtrack.readers.labels import read_labels
from lvtrack.readers.point_list import points_used
from lvtrack.store.lab_model import encode_model, read_model
from made_results import read_table
from study_files import write_dicom


@pytest.fixture(scope="module")
def cine():
    return make_phantom(frames=5, matrix=96, pixel_mm=2.0).cine


@pytest.fixture(scope="module")
def both(cine):
    return lvtrack.track(cine, rv=True)


def after(result, change):
    return pipeline.run(result.exam, change(result.edits, result), result.settings, result)


def counted(result, frame=0):
    return np.flatnonzero(result.delineation.rv.share[frame] == 1)[:: 1 if result.contours.base_first else -1].tolist()


def overlap(result):
    chambers = result.delineation.in_view().values()
    return sum(np.all([each.labels(frame) for each in chambers], axis=0).sum() for frame in range(result.cine.frames))


def test_the_left_ventricle_is_the_same_with_and_without(cine, both):
    left = lvtrack.track(cine)
    alone, together = lvtrack.metrics(left), lvtrack.metrics(both)
    differing = {key for key in alone if alone[key] != together[key]}
    assert differing <= {"settings", "curves", "conventions", "unavailable", "automatic", "flags", "provenance"}
    assert not [key for key in alone if key.startswith("rv")] and left.delineation.rv is None
    assert np.array_equal(both.labels(2) % 3, left.labels(2)) and not overlap(both)
    assert 30 < together["rv_ef_percent"] < 75
    assert together["rv_edv_ml"] == pytest.approx(np.sum(both.labels(0) == 3) * cine.grid.voxel_ml, rel=0.03)
    again = pipeline.run(both.exam, both.edits, left.settings, both)
    assert 3 not in again.labels(0) and "rv_edv_ml" not in lvtrack.metrics(again)


def test_any_orientation_gives_the_same_volumes(cine, both):
    turned = np.ascontiguousarray(cine.images[:, ::-1].swapaxes(2, 3))
    other = lvtrack.track(Cine(turned, cine.grid), rv=True)
    assert dice(other.labels(0)[::-1].swapaxes(1, 2) == 3, both.labels(0) == 3) > 0.93


def test_every_output_has_it(cine, tmp_path):
    pydicom = pytest.importorskip("pydicom", "3")
    images = write_dicom(cine, tmp_path / "images")
    result, folder = lvtrack.track(images, rv=True), tmp_path / "cohort" / "one"
    lvtrack.save(result, folder, inputs=images, height_cm=180, weight_kg=80, dicom=True)
    write_cohort(folder.parent, [Member("one", "one")])
    metrics, (row,) = json.loads((folder / "metrics.json").read_text()), read_table(folder.parent / "cohort.csv")
    assert metrics["rv_edv_ml_m2"] == pytest.approx(metrics["rv_edv_ml"] / 2)
    assert float(row["rv_ef_low_percent"]) < float(row["rv_ef_percent"]) == metrics["automatic"]["rv_ef_percent"]
    assert np.array_equal(read_labels(folder / "labels.nii.gz", result.cine.grid), result.labels(0))
    assert {row["border"] for row in read_table(folder / "contours.csv")} == {"endo", "epi", "rv"}
    assert "rv_cavity_ml" in read_table(folder / "frames.csv")[0] and (folder / "meshes" / "rv-004.vtk").exists()
    assert "RV ejection fraction" in (folder / "report.html").read_text("utf-8")
    assert pydicom.dcmread(folder / "dicom" / "seg-ed.dcm").SegmentSequence[2].SegmentLabel == "RV cavity"
    assert b"8818-7" in (folder / "dicom" / "measurements.dcm").read_bytes()
    opened = lvtrack.load(folder)
    assert np.array_equal(opened.labels(2), result.labels(2)) and opened.measures.rv_sv_ml == metrics["rv_sv_ml"]
    fewer = after(opened, changes.on_right(changes.count_slice(0, counted(opened)[0], False)))
    assert fewer.measures.rv_edv_ml < metrics["rv_edv_ml"]


def test_its_mesh_is_closed_and_holds_its_volume(both):
    mesh = surface(both.delineation.rv, "endo", 0)
    edges = Counter((a, b) for one in mesh.triangles.tolist() for a, b in zip(one, one[1:] + one[:1], strict=True))
    assert all(count == 1 == edges[b, a] for (a, b), count in edges.items())
    volume_ml = np.linalg.det(mesh.points_mm[mesh.triangles]).sum() / 6000
    assert volume_ml == pytest.approx(both.measures.rv_edv_ml, rel=0.08)


def test_a_pin_moves_its_image_and_the_frames_beside_it_alone(both):
    rv, grid, index = both.delineation.rv, both.cine.grid, counted(both)[2]
    (loop,) = rv.outline("endo", 0, index)
    outwards = loop - both.contours.centre_mm[0, index]
    furthest = np.linalg.norm(outwards, axis=1).argmax()
    pin_mm = loop[furthest] + 0.1 * outwards[furthest]
    accepted = after(both, changes.on_right(changes.accept(4, index)))
    pinned = after(accepted, changes.on_right(changes.pin("endo", 0, tuple(grid.to_lps(pin_mm, index)))))
    assert np.linalg.norm(pinned.delineation.rv.outline("endo", 0, index)[0] - pin_mm, axis=1).min() < 0.1
    gained_ml = pinned.delineation.rv.enclosed_ml("endo") - rv.enclosed_ml("endo")
    assert np.argwhere(np.abs(gained_ml) > 1e-6).tolist() == [[0, index], [1, index]]
    assert gained_ml[0, index] > gained_ml[1, index] > 0
    assert np.array_equal(pinned.volumes.cavity_ml, both.volumes.cavity_ml) and pinned.tracked is both.tracked
    repeated = lvtrack.track(both.cine, points_used(pinned), rv=True)
    assert repeated.measures.rv_cavity_ml == pytest.approx(pinned.measures.rv_cavity_ml)
    with pytest.raises(lvtrack.LVTrackError, match="--rv"):
        lvtrack.track(both.cine, points_used(pinned))
    with pytest.raises(lvtrack.LVTrackError, match="unknown"):
        lvtrack.track(both.cine, {"rv-epi@0": grid.to_lps(pin_mm, index)}, rv=True)


def test_drawing_growing_and_the_ends(both):
    rv, grid, (top, index, *_) = both.delineation.rv, both.cine.grid, counted(both)
    (loop,) = rv.outline("endo", 0, index)
    away = rv.centre_mm[0, index] - both.contours.centre_mm[0, index]
    smaller = loop.mean(axis=0) + 0.5 * (loop - loop.mean(axis=0)) + 0.15 * away
    drawn = after(both, changes.on_right(changes.stroke("endo", 0, grid.to_lps(smaller, index))))
    area_mm2 = outlines.area_mm2(drawn.delineation.rv.outline("endo", 0, index))
    assert area_mm2 == pytest.approx(outlines.area_mm2((loop,)) / 4, rel=0.05)

    without = after(both, changes.on_right(changes.count_slice(0, top, False)))
    assert counted(without)[0] == index and np.array_equal(without.delineation.lv.share, both.delineation.lv.share)
    assert counted(after(without, changes.on_right(changes.count_slice(0, top, True))))[0] == top
    assert after(both, changes.on_right(changes.move_base(0, 4))).measures.rv_edv_ml < both.measures.rv_edv_ml - 1

    grown = after(both, changes.on_right(changes.grow("endo", 0, index, 4)))
    pressed = after(both, changes.grow("epi", 0, index, 4))
    assert grown.measures.rv_edv_ml > both.measures.rv_edv_ml > pressed.measures.rv_edv_ml
    assert not overlap(grown) and not overlap(pressed)


def test_paint_counts_for_the_ventricle_that_it_changes(both):
    image, grid = (0, counted(both)[2]), both.cine.grid
    labels = both.labels(0)[image[1]]
    labels[ndimage.binary_dilation(labels == 3) & (labels == 0)] = 3
    painted = after(both, lambda edits, result: with_paint(edits, {image: pack(labels)}, grid, result))
    assert np.array_equal(painted.labels(0)[image[1]], labels) and not painted.edits.painted()


def narrowed(result, frames):
    """Labels numbered as ACDC's, from a lab that draws the right ventricle a pixel tighter and a slice shorter."""
    labels = {}
    for frame in frames:
        own = result.labels(frame)
        right = ndimage.binary_erosion(own == 3, ndimage.generate_binary_structure(2, 1)[None]) | (
            (own == 3) & ndimage.binary_dilation(own == 2, np.ones((1, 5, 5)))
        )
        right[:: 1 if result.contours.base_first else -1][: 1 + sorted(counted(result, frame))[0]] = False
        labels[frame] = np.select([right, own == 2, own == 1], [1, 2, 3])
    return labels


def test_given_labels_count_as_given_and_compare(cine, both, tmp_path):
    labels = narrowed(both, (0, both.volumes.es_frame))
    given = lvtrack.track(cine, labels=labels, rv=True)
    assert all(np.array_equal(given.labels(frame) == 3, own == 1) for frame, own in labels.items())
    assert given.measures.rv_edv_ml == pytest.approx(np.sum(labels[0] == 1) * cine.grid.voxel_ml)
    assert given.volumes.edv_ml == lvtrack.track(cine, labels=labels).volumes.edv_ml
    lvtrack.save(both, tmp_path / "ours")
    lvtrack.save(given, tmp_path / "theirs")
    agreement = lvtrack.compare(tmp_path / "ours", tmp_path / "theirs", tmp_path / "out")
    assert agreement["rv_edv_ml"]["bias"] == pytest.approx(both.measures.rv_edv_ml - given.measures.rv_edv_ml)
    assert agreement["rv_dice"]["ed"]["mean"] == pytest.approx(dice(both.labels(0) == 3, labels[0] == 1), abs=0.01)
    left_only = lvtrack.track(cine, labels={0: both.delineation.lv.labels(0)}, rv=True)
    assert "rv-labels-partial" in [flag.code for flag in left_only.flags]


def test_adapting_learns_a_labs_right_ventricle(cine, both, tmp_path):
    short = replace(cine, images=cine.images[[0, both.volumes.es_frame]], times_ms=None)
    images = write_dicom(short, tmp_path / "images")
    plain = lvtrack.track(images, rv=True)
    given = lvtrack.track(plain.cine, labels=narrowed(plain, (0, 1)), rv=True)
    for number in range(3):  # Under other coil shading, each is another scan.
        shading = 1 + 0.01 * number * np.arange(short.slices)[:, None, None]
        own = write_dicom(replace(short, images=np.rint(short.images * shading)), tmp_path / f"images{number}")
        result = lvtrack.track(own, labels=narrowed(plain, (0, 1)), rv=True)
        lvtrack.save(result, tmp_path / str(number), inputs=own)
    found = adapt([tmp_path / str(number) for number in range(3)])
    assert found.after["RV Dice"] > found.before["RV Dice"] + 0.015
    (tmp_path / "model").write_bytes(encode_model(found.model, {}))
    assert read_model(tmp_path / "model") == found.model
    adapted = lvtrack.track(plain.cine, rv=True, model=tmp_path / "model")
    misses_ml = [abs(each.measures.rv_edv_ml - given.measures.rv_edv_ml) for each in (adapted, plain)]
    assert misses_ml[0] < misses_ml[1] / 2


@pytest.mark.usefixtures("data_dir")
def test_floors_on_acdc():
    """Every fifth case, with floors just under today's figures."""
    studies = ((folder, load_case(folder)) for folder in cases("acdc-*")[::5])
    scores = np.array([right_scores(f, case, lvtrack.track(case.cine, rv=True)) for f, case in studies], float)
    ed_dice, es_dice, ef_errors, _, _, in_interval, widths, _ = scores.T
    assert len(scores) == 8 and ed_dice.mean() >= 0.918 and es_dice.mean() >= 0.86, scores
    assert np.abs(ef_errors).mean() <= 6.5 and in_interval.sum() >= 6 and widths.mean() <= 30, scores
