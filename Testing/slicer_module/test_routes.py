"""One exam gives one answer, however it comes in."""

import json
import shutil
from dataclasses import replace

import pytest
import slicer

import lvtrack
from lvtrack.cli.main import main
from lvtrack.phantom import make_phantom
from lvtrack.phantom.long_axis import make_view
from made_results import read_table
from study_files import quantised, write_dicom, write_volume

KEYS = ("edv_ml", "esv_ml", "mass_g", "mapse_mm")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """The exam as DICOM, with a derived view, a map and a stray file; and as NIfTI files."""
    root = tmp_path_factory.mktemp("routes")
    phantom = make_phantom(frames=4, slices=10, matrix=80, pixel_mm=2.0)
    stack = quantised(phantom.cine)
    view = quantised(make_view(phantom.heart, replace(phantom.scan, frames=8), "4ch").cine)
    write_dicom(stack, root / "exam/short", SeriesNumber=1)
    write_dicom(view, root / "exam/long", SeriesNumber=2, ImageType=["DERIVED", "PRIMARY"])
    write_dicom(view, root / "exam/map", SeriesNumber=3, InversionTime=200)
    (root / "exam/notes.txt").write_text("notes")
    write_volume(stack, root / "nifti/sa.nii.gz")
    write_volume(view, root / "nifti/la.nii.gz")
    return root


def numbers(result):
    return {key: getattr(result.measures, key) for key in KEYS}


def test_every_route_gives_the_same_numbers(root, logic, plugin_module):
    exam = root / "exam"
    from_folder = lvtrack.track(exam)
    assert [view.name for view in from_folder.delineation.views] == ["4ch"]

    found = {
        "zip": numbers(lvtrack.track(shutil.make_archive(exam, "zip", exam))),
        "list of files": numbers(lvtrack.track(sorted(exam.rglob("*.dcm"), reverse=True))),
        "Slicer's logic": numbers(logic.track(logic.load(exam))),
    }
    assert main(["run", str(exam), "-o", str(root / "run")]) == 0
    metrics = json.loads((root / "run/metrics.json").read_bytes())
    found["command line"] = {key: metrics[key] for key in KEYS}
    assert main(["batch", str(root / "nifti"), "-o", str(root / "cohort"), "-j", "1"]) == 0
    (row,) = read_table(root / "cohort/cohort.csv")
    found["batch, on NIfTI files"] = {key: float(row[key]) for key in KEYS}

    short, long = ([str(path) for path in (exam / name).iterdir()] for name in ("short", "long"))
    slicer.dicomDatabase.series += [short, long]
    plugin = plugin_module.CineDicomPlugin()
    for route, selected in {"browser, all selected": [short, long], "browser, stack selected": [short]}.items():
        (loadable,) = plugin.examineForImport(selected)
        found[route] = numbers(logic.track(plugin.load(loadable)))

    for route, values in found.items():
        assert values == pytest.approx(numbers(from_folder), abs=0.1), route

    assert [tuple(part.values()) for part in metrics["input"]["parts"]] == [
        ('DICOM series 1 "cine": 10 slices x 4 phases', True, "the short axis"),
        ('DICOM series 2 "cine"', True, "the four-chamber long-axis view"),
        ('DICOM series 3 "cine"', False, "a mapping or late-enhancement series"),
        ("1 file", False, "no image"),
    ]
    assert "Left out: 1 file (no image)." in (root / "run/report.html").read_text(encoding="utf-8")
