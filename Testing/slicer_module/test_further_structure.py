"""A structure that is given a tracker in the table needs no line of the Slicer library."""

from dataclasses import replace

import numpy as np
import pytest
import slicer.util

from LVParticleTrackLib.Logic import LVParticleTrackLogic
from lvtrack.editing import changes
from lvtrack.model import polar
from lvtrack.model.chamber import Chamber, all_tracked
from lvtrack.model.delineation import Delineation
from lvtrack.model.flags import SHORT_AXIS
from lvtrack.model.measures import Measures
from lvtrack.model.settings import Settings
from lvtrack.model.structures import STRUCTURES
from scenes import paint


def track(exam, left_heart, settings):
    """A disc on slice 4, whose radius is 10 mm plus the frame's number."""
    share = np.zeros_like(left_heart.lv.share)
    share[:, 4] = 1
    shapes = {("endo", frame, 4): (25 + (10 + frame) * polar.line_directions(),) for frame in range(len(share))}
    axis = left_heart.lv.axis
    chamber = Chamber(structure=STRUCTURES["ra"], axis=axis, share=share, source=all_tracked(share), shapes=shapes)
    return Delineation({("ra", SHORT_AXIS): chamber})


def measure(delineation, left):
    return Measures({}), ()


def shown_radius_mm(study):
    points = slicer.util.arrayFromModelPoints(study.reference("RaContours")).reshape(2, -1, 3).mean(axis=0)
    return np.linalg.norm(points - points.mean(axis=0), axis=1).mean()


def test_it_plays_and_is_corrected_painted_and_kept(logic, scene, sequence, monkeypatch):
    row = replace(STRUCTURES["ra"], tracker=f"{__name__}:track", measurer=f"{__name__}:measure")
    monkeypatch.setitem(STRUCTURES, "ra", row)
    logic.track(sequence, settings=Settings(structures=("ra",)))
    study = logic.study(sequence)
    for study.frame in (0, 3):
        assert shown_radius_mm(study) == pytest.approx(10 + study.frame, abs=0.1)
    assert study.reference("RaSurface").GetPolyData().GetNumberOfCells()

    grown = logic.correct(study, changes.on("ra", changes.grow("endo", 3, 4, 2.0)))
    assert shown_radius_mm(study) == pytest.approx(15, abs=0.3)

    stroke = np.zeros(grown.cine.grid.shape, bool)
    stroke[4, 11:14, 12:23] = True
    paint(study, "ra-cavity", stroke)
    logic.correct(study)
    reopened = LVParticleTrackLogic(scene)
    labels = reopened.result(reopened.studies()[0]).labels(3)
    assert np.array_equal(labels == row.cavity.label, (grown.labels(3) == row.cavity.label) | stroke)
