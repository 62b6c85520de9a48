"""Labels from a segmentation node, and a lab's model."""

import numpy as np
import pytest
import slicer

from LVParticleTrackLib.Logic import LVParticleTrackLogic
from lvtrack import observation
from lvtrack.model.errors import LVTrackError
from lvtrack.model.lab_model import LabModel
from lvtrack.model.settings import Settings
from scenes import shown_labels, volume_node


def drawn(scene, labels, grid):
    """With the wall first, and names that tell nothing."""
    node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode", "drawn")
    for number, label in enumerate((2, 1), 1):
        mask, segment = volume_node((labels == label).astype(np.uint8), grid), slicer.vtkSegment()
        image = slicer.vtkSlicerSegmentationsModuleLogic.CreateOrientedImageDataFromVolumeNode(mask)
        segment.AddRepresentation("Binary labelmap", image)
        segment.SetName(f"Segment_{number}")
        node.GetSegmentation().AddSegment(segment, f"Segment_{number}")
    return node


def test_labels_come_back_as_they_went_in_before_and_after_tracking(logic, scene, sequence, phantom):
    given = {frame: phantom.contours.labels(frame) for frame in (0, 2)}
    results = [logic.useLabels(sequence, drawn(scene, given[f], phantom.cine.grid), f) for f in given]
    study = logic.study(sequence)
    assert "Segment_2" in study.sceneEdits.labelsNote
    for study.frame, labels in given.items():
        assert np.array_equal(shown_labels(study), labels)
    other = LVParticleTrackLogic(scene)
    assert other.metrics(other.studies()[0]) == logic.metrics(study)
    assert logic.undo(study).volumes.cavity_ml == pytest.approx(results[0].volumes.cavity_ml)
    with pytest.raises(LVTrackError, match="own segmentation"):
        logic.useLabels(study, study.reference("Segmentation"))


def test_a_labs_model_is_kept_by_the_scene(logic, sequence):
    study = logic.study(sequence)
    study.settings = settings = Settings(model=LabModel(observation.checksum(), (0.1, 0.2), (0.3, 0.4), (1, 2), "mass"))
    assert LVParticleTrackLogic(logic.scene).studies()[0].settings == settings
