import numpy as np
import pytest
import slicer
import slicer.util
from scipy import ndimage

import lvtrack
from LVParticleTrackLib import Analysis, Corrections, Models, PointLists
from LVParticleTrackLib.Logic import LVParticleTrackLogic
from lvtrack.editing.changes import nearest_border
from lvtrack.model import polar
from lvtrack.model.errors import LVTrackError
from lvtrack.model.grid import swap_lps_ras
from lvtrack.model.settings import Settings
from scenes import erase, paint, shown_labels

FRAME, SLICE = 1, 5


def off_border(result, border, line, by_mm, frame=FRAME):
    """An LPS point that far outside a border."""
    contours = result.contours
    radii_mm = contours.radii_mm(border)[frame, SLICE] + by_mm
    return tuple(contours.grid.to_lps(polar.to_plane(contours.centre_mm[frame, SLICE], radii_mm)[line], SLICE).tolist())


def gap_mm(result, border, point):
    contours = result.contours
    offset = complex(*(contours.grid.locate(point)[0] - contours.centre_mm[FRAME, SLICE]))
    return abs(polar.radius_at(contours.radii_mm(border)[FRAME, SLICE], np.angle([offset]))[0] - abs(offset))


def labels_of(study):
    return [label for label, _ in study.sceneEdits.points]


def grow_cavity(study):
    """Paint a rim of cavity, and a stray dot that no contour can follow. Returns the labels as painted."""
    study.frame = FRAME
    labels = shown_labels(study)
    stroke = np.zeros(labels.shape, bool)
    stroke[SLICE] = ndimage.binary_dilation(labels[SLICE] == 1)
    stroke[SLICE, 3, 3] = True
    paint(study, "cavity", stroke)
    return shown_labels(study)


def test_a_pin_moves_the_border_the_frames_beside_it_and_the_scene(logic, study):
    before = logic.result(study)
    target = off_border(before, "endo", 10, -4)
    after = logic.pin(study, "endo", FRAME, swap_lps_ras(target))
    assert gap_mm(after, "endo", target) < 0.1
    assert after.contours.endo_mm[2, SLICE, 10] < before.contours.endo_mm[2, SLICE, 10] - 0.5
    assert labels_of(study) == ["endo@1"]
    study.frame = FRAME
    assert np.array_equal(shown_labels(study), after.labels(FRAME))
    assert float(study.reference("Curves").GetCellText(FRAME, 2)) == pytest.approx(after.volumes.cavity_ml[FRAME], 1e-4)


def test_undo_and_redo_bring_back_the_same_numbers(logic, study):
    results = [logic.result(study)]
    for line in (5, 25):
        results.append(logic.correct(study, Corrections.pin("epi", FRAME, off_border(results[0], "epi", line, 3))))
    for step, expected in ((logic.undo, 1), (logic.undo, 0), (logic.undo, 0), (logic.redo, 1), (logic.redo, 2)):
        assert np.array_equal(step(study).contours.epi_mm, results[expected].contours.epi_mm)
        assert len(study.sceneEdits.points) == expected


def test_a_drag_is_drawn_as_it_will_count_and_keeps_nothing_meanwhile(logic, study):
    before, study.frame = logic.result(study), FRAME
    change = Corrections.pin("endo", FRAME, off_border(before, "endo", 5, -3))
    Models.preview(study, Analysis.previewChamber(before, change))
    drawn = slicer.util.arrayFromModelPoints(study.reference("EndoContours")).copy()
    assert not study.sceneEdits.points
    study.frame, study.frame = 0, FRAME
    assert not np.array_equal(drawn, slicer.util.arrayFromModelPoints(study.reference("EndoContours")))
    logic.correct(study, change)
    assert np.array_equal(drawn, slicer.util.arrayFromModelPoints(study.reference("EndoContours")))


def test_a_deleted_point_list_comes_back_with_its_corrections(logic, scene, study):
    corrected = logic.correct(study, Corrections.pin("endo", FRAME, off_border(logic.result(study), "endo", 5, -3)))
    for each in (logic, LVParticleTrackLogic(scene)):  # The second has only what a saved scene holds.
        scene.RemoveNode(study.reference("Points"))
        assert np.array_equal(each.correct(each.studies()[0]).volumes.cavity_ml, corrected.volumes.cavity_ml)
        assert labels_of(study) == ["endo@1"]


def test_a_second_click_in_the_same_place_replaces_the_first(logic, study):
    before = logic.result(study)
    for by_mm in (-5, -2):
        after = logic.correct(study, Corrections.pin("endo", FRAME, off_border(before, "endo", 10, by_mm)))
    assert after.contours.endo_mm[FRAME, SLICE, 10] == pytest.approx(
        before.contours.endo_mm[FRAME, SLICE, 10] - 2, abs=0.1
    )
    assert len(study.sceneEdits.points) == 1


def test_a_click_takes_the_nearer_border(engine_result):
    clicks = [
        off_border(engine_result, *place) for place in (("endo", 3, -5), ("endo", 3, 1), ("epi", 3, -1), ("epi", 3, 6))
    ]
    assert [nearest_border(engine_result, FRAME, click) for click in clicks] == [
        "endo",
        "endo",
        "epi",
        "epi",
    ]


def test_a_pin_shows_only_on_its_frame(logic, study):
    result = logic.correct(study, Corrections.pin("endo", FRAME, off_border(logic.result(study), "endo", 0, -2)))
    points = study.pointList()
    frames = PointLists.visibleFrames(points, None, result.cine.grid)
    for frame in (0, FRAME, 4):
        PointLists.showOnFrame(points, frames, frame)
        assert points.GetNthControlPointVisibility(0) == (frame == FRAME)


def test_a_refused_correction_changes_nothing(logic, study):
    before = logic.result(study)
    with pytest.raises(LVTrackError, match="outside the image"):
        logic.correct(study, Corrections.pin("endo", FRAME, off_border(before, "endo", 0, 500)))
    with pytest.raises(LVTrackError, match="no slice 40"):
        logic.correct(study, Corrections.countSlice(0, 40, True))
    assert logic.result(study) is before
    assert not study.sceneEdits.points


def test_an_end_slice_is_excluded_and_included_again(logic, study):
    before = logic.result(study)
    end = int(np.flatnonzero(before.contours.present()[0])[0])
    without = logic.correct(study, Corrections.countSlice(0, end, False))
    assert not without.contours.present("epi")[0, end]
    assert not shown_labels(study)[end].any()
    again = logic.correct(study, Corrections.countSlice(0, end, True))
    assert again.volumes.cavity_ml[0] == pytest.approx(before.volumes.cavity_ml[0])
    assert labels_of(study) == ["include@0"]


def test_es_is_chosen_by_hand_and_given_back(logic, study):
    automatic = logic.result(study).volumes.es_frame
    assert logic.correct(study, Corrections.choosePhase("es", 4)).volumes.es_frame == 4 != automatic
    assert logic.correct(study, Corrections.choosePhase("es", None)).volumes.es_frame == automatic


def test_paint_is_kept_pixel_for_pixel_counts_and_guides_other_frames(logic, study):
    before, painted = logic.result(study), grow_cavity(study)
    study.frame = 4
    for result in (logic.correct(study), logic.track(study, settings=Settings(seed=5))):
        study.frame = FRAME
        assert np.array_equal(shown_labels(study)[SLICE], painted[SLICE])
        counted_ml, earlier_ml = (each.contours.enclosed_ml("endo")[:, SLICE] for each in (result, before))
        assert counted_ml[FRAME] == pytest.approx((painted[SLICE] == 1).sum() * result.cine.grid.voxel_ml, rel=0.01)
        assert counted_ml[2] > 1.02 * earlier_ml[2]
        assert np.array_equal(result.labels(FRAME)[SLICE], painted[SLICE])


def test_paint_is_undone_and_a_click_can_refine_it(logic, study):
    before, painted = logic.result(study), grow_cavity(study)
    logic.undo(study)
    assert np.array_equal(shown_labels(study), before.labels(FRAME))
    counted = logic.redo(study)
    assert np.array_equal(shown_labels(study)[SLICE], painted[SLICE])
    target = off_border(counted, "endo", 10, -4)
    refined = logic.correct(study, Corrections.pin("endo", FRAME, target))
    assert gap_mm(refined, "endo", target) < 0.1
    far_side = counted.contours.points_lps("endo")[FRAME, SLICE, 24:44]
    assert max(gap_mm(refined, "endo", point) for point in far_side) < 0.5


def test_paint_made_during_tracking_is_not_lost(logic, study):
    painted = []
    logic.track(study, progress=lambda fraction, stage: painted or painted.append(grow_cavity(study)))
    assert np.array_equal(shown_labels(study)[SLICE], painted[0][SLICE])


def test_erasing_an_end_slice_excludes_it_but_a_gap_is_refused(logic, study):
    before, everything = logic.result(study), np.zeros(shown_labels(study).shape, bool)
    end = int(np.flatnonzero(before.contours.present("epi")[0])[0])
    everything[end] = True
    erase(study, everything)
    assert not logic.correct(study).contours.present("epi")[0, end]
    erase(study, np.roll(everything, 3, axis=0))
    with pytest.raises(LVTrackError, match="between slices that count"):
        logic.correct(study)
    assert logic.undo(study).contours.present()[0, end + 3]


def test_paint_beyond_an_excluded_slice_counts_and_the_gap_is_flagged(logic, study):
    grow_cavity(study)
    result = logic.correct(study, Corrections.countSlice(FRAME, SLICE + 2, False))
    assert "slice-gap" not in [flag.code for flag in result.flags]
    stroke = np.zeros(result.cine.grid.shape, bool)
    stroke[SLICE + 3, 35:45, 35:45] = True
    paint(study, "cavity", stroke)
    flags = [flag for flag in logic.correct(study).flags if flag.code == "slice-gap"]
    assert [(flag.frame, flag.slice) for flag in flags] == [(FRAME, SLICE + 2)]


def test_a_segment_that_the_user_added_survives(logic, study):
    segmentation = study.reference("Segmentation").GetSegmentation()
    segmentation.AddEmptySegment("rv")
    stroke = np.zeros(shown_labels(study).shape, bool)
    stroke[SLICE, 2:6, 2:6] = True
    paint(study, "rv", stroke)
    result = logic.correct(study, Corrections.pin("endo", 0, off_border(logic.result(study), "endo", 0, -4, 0)))
    mask = slicer.vtkOrientedImageData()
    study.reference("Segmentation").GetBinaryLabelmapRepresentation("rv", mask)
    assert np.count_nonzero(mask.GetPointData().GetScalars()) == 16
    assert not study.sceneEdits.painted
    assert np.array_equal(shown_labels(study), result.labels(0))


def test_another_method_refuses_rather_than_discard_edits(logic, study):
    painted = grow_cavity(study)
    with pytest.raises(LVTrackError, match="takes no corrections"):
        logic.track(study, settings=Settings(method="imanirad2006"))
    assert np.array_equal(shown_labels(study), painted)


def test_exported_corrections_give_the_same_numbers_without_slicer(logic, study, phantom, tmp_path):
    grow_cavity(study)
    target = off_border(logic.result(study), "epi", 30, 3, frame=3)
    result = logic.correct(study, Corrections.pin("epi", 3, target), Corrections.choosePhase("ed", 1))
    logic.exportPoints(study, tmp_path / "points.mrk.json")
    again = lvtrack.track(phantom.cine, tmp_path / "points.mrk.json")
    assert again.volumes.ed_frame == 1
    assert again.volumes.cavity_ml == pytest.approx(result.volumes.cavity_ml, abs=0.02)
    assert again.volumes.wall_ml == pytest.approx(result.volumes.wall_ml, abs=0.02)
