from dataclasses import replace

import numpy as np
import pytest
import slicer.util

import lvtrack
from LVParticleTrackLib import CineNodes, LongAxis
from LVParticleTrackLib.Logic import LVParticleTrackLogic
from lvtrack.editing import changes
from lvtrack.model.grid import swap_lps_ras
from lvtrack.model.settings import Settings
from lvtrack.phantom.long_axis import make_view
from study_files import quantised, write_dicom


def reopened(scene, path):
    assert scene.WriteToMRB(str(path)) and scene.ReadFromMRB(str(path), True)
    logic = LVParticleTrackLogic(scene)
    return logic, logic.studies()[0]


def test_an_exams_view_plays_with_the_cine_and_outlives_saving(application, logic, scene, phantom, tmp_path):
    write_dicom(quantised(phantom.cine), tmp_path / "exam/short", SeriesNumber=1)
    cut = make_view(phantom.heart, replace(phantom.scan, frames=9), "4ch")
    write_dicom(quantised(cut.cine), tmp_path / "exam/long", SeriesNumber=2)
    logic.load(tmp_path / "exam")
    logic, study = reopened(scene, tmp_path / "untracked.mrb")
    result = logic.track(study)
    assert result.measures.mapse_mm == pytest.approx(lvtrack.track(tmp_path / "exam").measures.mapse_mm, abs=1e-3)
    assert len(CineNodes.candidates(scene)) == 1

    view, es = result.delineation.views[0], result.volumes.es_frame
    frame = LongAxis.framesOf(result, view)[es]
    hinge = tuple(view.cine.grid.to_lps(view.hinges_mm[frame, 0] + np.array([0, 4]), 0))
    mapse_mm = logic.correct(study, changes.move_in_view("4ch", frame, hinge)).measures.mapse_mm
    assert frame == view.phases[1] and mapse_mm > result.measures.mapse_mm + 1.5

    logic, study = reopened(scene, tmp_path / "tracked.mrb")
    study.frame = es
    shown = slicer.util.arrayFromVolume(study.reference("View4ch"))
    assert np.corrcoef(shown.ravel(), view.cine.images[frame].ravel())[0, 1] > 0.999
    points = swap_lps_ras(slicer.util.arrayFromModelPoints(study.reference("View4chContours")))
    assert np.linalg.norm(points - hinge, axis=1).min() < 1.5
    assert logic.track(study).measures.mapse_mm == pytest.approx(mapse_mm, abs=0.1)

    logic.correct(study, changes.clear)
    atrium_mm = logic.track(study, settings=Settings(atria=True)).delineation.views[0].neighbours["ra"].tip_mm[frame]
    points = swap_lps_ras(slicer.util.arrayFromModelPoints(study.reference("View4chRaContours")))
    assert np.linalg.norm(points - view.cine.grid.to_lps(atrium_mm, 0), axis=1).min() < 1.5
    assert logic.track(study, settings=Settings(long_axis=False)).measures.mapse_mm is None
    assert not study.reference("View4ch") and not study.reference("View4chRaContours")
