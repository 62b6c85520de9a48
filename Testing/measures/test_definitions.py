import json
import subprocess
import sys

import pytest

from made_results import changed_source, read_table

EVERY_OUTPUT = """
import sys
from pathlib import Path
import lvtrack
from lvtrack.cohort.cohort import Member
from lvtrack.cohort.cohort import write_cohort
from LVParticleTrackLib.Logic import LVParticleTrackLogic
from made_results import small_phantom, tilted_result
from dataclasses import replace
from scenes import Application
from study_files import write_dicom

images = write_dicom(small_phantom().cine, Path("images"))
result = tilted_result(replace(small_phantom(), cine=lvtrack.read(images)))
lvtrack.save(result, "cohort/one", inputs=images, height_cm=180, weight_kg=80, dicom=True)
write_cohort(Path("cohort"), [Member("one", "one")])
application = Application(Path("cache"))
table = LVParticleTrackLogic(application.scene).openResult("cohort/one").reference("Measures")
print({table.GetCellText(row, 0): table.GetCellText(row, 2) for row in range(table.GetNumberOfRows())})
"""


def test_a_formula_and_a_definition_put_a_new_measure_in_every_output(tmp_path):
    pytest.importorskip("highdicom")
    pytest.importorskip("slicer")
    definitions = """
        Definition("girth_mm", "Girth", "mm", headline=True, indexed=True),
        Definition("heft_g", "Heft", "g", "segment", scale=(0, 9)),"""
    formulas = 'Measures.of(found | {"girth_mm": 123.4, "heft_g": np.full(16, 5.5)})'
    environment = changed_source(
        tmp_path,
        {
            "model/definitions.py": ('"regional": (', '"regional": (' + definitions),
            "measures/regional.py": ("Measures.of(found)", formulas),
        },
    )
    run = subprocess.run(
        [sys.executable, "-c", EVERY_OUTPUT], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert "'Girth': '123.40'" in run.stdout, run.stderr

    folder = tmp_path / "cohort" / "one"
    metrics, (row,) = json.loads((folder / "metrics.json").read_text()), read_table(tmp_path / "cohort" / "cohort.csv")
    assert (metrics["girth_mm"], metrics["girth_mm_m2"], metrics["review_score"]) == (123.4, 61.7, 0.25)
    assert (row["girth_mm"], row["girth_mm_m2"], row["review_score"]) == ("123.4", "61.7", "0.25")
    assert read_table(folder / "segments.csv")[3]["heft_g"] == "5.5"
    assert all(text in (folder / "report.html").read_text("utf-8") for text in ("Girth", "123.4 mm", "Heft, g"))
    assert all(text in (folder / "dicom" / "measurements.dcm").read_bytes() for text in (b"Girth", b"123.4"))
