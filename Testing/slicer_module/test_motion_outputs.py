import numpy as np
import pytest
import slicer
import slicer.util

from LVParticleTrackLib import Corrections
from LVParticleTrackLib.Logic import LVParticleTrackLogic
from lvtrack import pipeline
from lvtrack.model.cine import Exam
from lvtrack.model.edits import Edits, pack
from lvtrack.model.errors import LVTrackError
from lvtrack.model.grid import swap_lps_ras
from lvtrack.model.settings import Settings
from lvtrack.phantom import make_phantom
from scenes import add_points, add_sequence, volume_node


def moved(study, point_lps):
    """Where a node's point lies once it is under the motion transform."""
    points = add_points(study.scene, [("p", point_lps)])
    points.SetAndObserveTransformNodeID(study.reference("Motion").GetID())
    return swap_lps_ras(points.GetNthControlPointPositionWorld(0))


def test_motion_and_strain_reach_the_scene_and_survive_saving(application, logic, scene, sequence, phantom, tmp_path):
    wall = tuple((phantom.contours.points_lps("endo") + phantom.contours.points_lps("epi"))[0, 4, 7] / 2)
    result = logic.track(sequence, settings=Settings(strain=True), follow=add_points(scene, [("marker", wall)]))
    study, es = logic.study(sequence), result.volumes.es_frame
    expected = result.motion.move(wall, es)
    assert np.linalg.norm(expected - wall) > 4
    assert np.linalg.norm(expected - phantom.move(np.array(wall), es)) < np.linalg.norm(expected - wall) / 2

    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    logic = LVParticleTrackLogic(scene)
    (study,) = logic.studies()
    study.frame = es
    assert moved(study, wall) == pytest.approx(expected, abs=0.3)
    assert swap_lps_ras(study.reference("Tracks").GetNthControlPointPosition(0)) == pytest.approx(expected, abs=1e-3)
    assert logic.metrics(study)["gcs_percent"] == result.strain.gcs_percent
    surface = study.reference("EpiSurface")
    for direction, peak in (("circumferential", result.strain.gcs_percent), ("radial", result.strain.grs_percent)):
        logic.colourWall(study, direction)
        values = slicer.util.arrayFromModelPointData(surface, surface.GetDisplayNode().GetActiveScalarName())
        assert values.mean() == pytest.approx(peak, rel=0.3)
    assert study.reference("StrainChart").GetNumberOfPlotSeriesNodes() == 3

    # Strain of the old contours must not outlive them.
    logic.correct(study, Corrections.choosePhase("ed", 1))
    assert not any(study.reference(role) for role in ("Motion", "MotionSequence", "Tracks", "StrainChart"))
    assert not surface.GetDisplayNode().GetScalarVisibility()
    assert study.reference("StaleStrainChart").GetTitle() == "Press Track for strain"
    assert logic.undo(study).strain.gcs_percent == result.strain.gcs_percent
    assert study.reference("StrainChart") and moved(study, wall) == pytest.approx(expected, abs=0.3)
    assert logic.redo(study).strain is None
    logic.export(study, tmp_path / "out")
    assert logic.result(study).strain.gcs_percent < 0
    assert (tmp_path / "out" / "tracks.csv").is_file()


def test_zhu_starts_from_a_segmentation_node_whatever_its_segments_are_called(logic, scene):
    phantom = make_phantom(frames=3, matrix=80, pixel_mm=2.0)
    labels, grid = phantom.contours.labels(0), phantom.cine.grid
    drawn = scene.AddNewNodeByClass("vtkMRMLSegmentationNode", "drawn")
    for label in (2, 1):
        mask, segment = volume_node((labels == label).astype(np.uint8), grid), slicer.vtkSegment()
        image = slicer.vtkSlicerSegmentationsModuleLogic.CreateOrientedImageDataFromVolumeNode(mask)
        segment.AddRepresentation("Binary labelmap", image)
        segment.SetName(f"Segment {3 - label}")
        drawn.GetSegmentation().AddSegment(segment, f"Segment_{3 - label}")
    sequence, settings = add_sequence(scene, phantom.cine), Settings(method="zhu2008")
    result = logic.track(sequence, settings=settings, firstFrame=drawn)
    expected = pipeline.run(Exam.of(phantom.cine), Edits(first_labels=pack(labels)), settings)
    assert result.volumes.cavity_ml == pytest.approx(expected.volumes.cavity_ml)
    drawn.GetSegmentation().AddEmptySegment("third")
    with pytest.raises(LVTrackError, match="just two segments"):
        logic.track(sequence)
    with pytest.raises(LVTrackError, match="would overwrite"):
        logic.track(sequence, firstFrame=logic.study(sequence).reference("Segmentation"))


def test_zhu_s_own_motion_reaches_the_scene_without_twist_or_intervals(logic, sequence):
    result = logic.track(sequence, settings=Settings(method="zhu2008", strain=True))
    study = logic.study(sequence)
    metrics = logic.metrics(study)
    assert metrics["gcs_percent"] == result.strain.gcs_percent < -10
    assert "point matching" in metrics["unavailable"]["gcs_interval_percent"]
    assert metrics["peak_twist_deg"] is None
    assert study.reference("Motion") and study.reference("StrainChart")
