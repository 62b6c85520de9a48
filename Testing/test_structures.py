"""Adding a structure takes a row in the table, a tracker and its measures. Nothing else in the source is touched."""

import json
import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk

from made_results import changed_source, read_table, small_phantom

ROW = """
    Structure(
        "cy",
        "cyst",
        (Tissue("cyst", "Cyst", 7, "endo", "#ff00ff", ("367643001", "SCT", "Cyst")),),
        tracker="made_structure:track",
        measurer="made_structure:measure",
    ),"""
MEASURES = """
    "cyst": (
        Definition("cy_edv_ml", "Cyst volume at ED", "mL", headline=True),
        Definition("cy_cavity_ml", "Cyst volume", "mL", "frame"),
    ),"""
TRACK_EDIT_SAVE_AND_REOPEN = """
from pathlib import Path
import lvtrack
from lvtrack import pipeline
from lvtrack.editing import changes
from lvtrack.model.cine import Exam
from lvtrack.model.edits import Edits
from lvtrack.model.settings import Settings
from lvtrack.readers.point_list import to_edits
from lvtrack.readers.points import read_points
from made_results import corrected, small_phantom, write_cine

path = write_cine(Path("cine.nii.gz"), small_phantom(frames=2))
exam, settings = Exam.of(lvtrack.read(path)), Settings(structures=("cy",))
tracked = pipeline.run(exam, Edits(), settings)
grown = corrected(tracked, changes.on("cy", changes.grow("endo", 0, 4, 3.0, only_here=True)))
lvtrack.save(grown, "grown", inputs=path)
shortened = corrected(lvtrack.load("grown"), changes.on("cy", changes.count_slice(1, 5, False, only_here=True)))
lvtrack.save(shortened, "shortened")
listed = to_edits(read_points("shortened/points-used.mrk.json"), exam.short_axis.grid)
lvtrack.save(pipeline.run(exam, listed, settings), "repeated")
"""


def disc_ml(radius_mm):
    return np.pi * radius_mm**2 * small_phantom().cine.grid.slice_spacing_mm / 1000


def test_a_made_up_structure_is_edited_stored_and_exported(tmp_path):
    additions = {"model/structures.py": ("    LEFT_VENTRICLE,", ROW), "model/definitions.py": ("GROUPS = {", MEASURES)}
    environment = changed_source(tmp_path, {name: (old, old + new) for name, (old, new) in additions.items()})
    script = [sys.executable, "-c", TRACK_EDIT_SAVE_AND_REOPEN]
    run = subprocess.run(script, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr

    ed_ml = disc_ml(15) + disc_ml(12)
    for name, es_ml in {"grown": 2 * disc_ml(12), "shortened": disc_ml(12), "repeated": disc_ml(12)}.items():
        metrics = json.loads((tmp_path / name / "metrics.json").read_text())
        assert metrics["cy_edv_ml"] == pytest.approx(ed_ml, rel=0.02)
        assert metrics["automatic"]["cy_edv_ml"] == pytest.approx(2 * disc_ml(12), rel=0.01)
        assert metrics["edv_ml"] == metrics["automatic"]["edv_ml"]
        tabled_ml = [float(row["cy_cavity_ml"]) for row in read_table(tmp_path / name / "frames.csv")]
        assert tabled_ml == pytest.approx([ed_ml, es_ml], rel=0.02)
        labels = sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / name / "labels.nii.gz"))
        labelled_ml = np.sum(labels == 7, axis=(1, 2, 3)) * small_phantom().cine.grid.voxel_ml
        assert labelled_ml == pytest.approx([ed_ml, es_ml], rel=0.06)
