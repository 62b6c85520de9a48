"""DICOM output where the packages are too old, as in Slicer 5.10: for real under `start.py oldest`, else pretended."""

from unittest.mock import Mock

import pydicom
import pytest

import lvtrack
from lvtrack.cli.main import main
from lvtrack.cohort import job
from lvtrack.cohort.saving import save_correction
from lvtrack.export.files import DICOM_NOTE
from lvtrack.runtime import extras
from lvtrack.store import folder as folders
from lvtrack.store.run import read_run
from made_results import contents, exact_result, small_phantom
from study_files import write_dicom

IS_OLD = pydicom.__version__.startswith("2.")


@pytest.fixture
def result(tmp_path, monkeypatch):
    if not IS_OLD:
        monkeypatch.setitem(extras._DICOM_NEEDS, "pydicom", (99, 0))
    phantom = small_phantom(frames=2)
    return exact_result(phantom, lvtrack.read(write_dicom(phantom.cine, tmp_path / "in")))


@pytest.fixture
def folder(result, tmp_path):
    """As a newer installation wrote it."""
    lvtrack.save(result, tmp_path / "out")
    files = {name: content for name, content in contents(tmp_path / "out").items() if name != folders.RECORD}
    folders.write_files(tmp_path / "out", {"dicom/seg-ed.dcm": b"earlier"} | files)
    return tmp_path / "out"


def test_the_versions_are_named_before_any_work(result, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(job, "read_input", Mock(side_effect=AssertionError))
    for command in ("run", "batch"):
        assert main([command, str(tmp_path / "in"), "-o", str(tmp_path / "out"), "--dicom"]) == 1
        message = capsys.readouterr().err
        assert f"pydicom is {pydicom.__version__}" in message
        assert "highdicom>=0.27" in message
    with pytest.raises(lvtrack.LVTrackError, match="pydicom>="):
        lvtrack.save(result, tmp_path / "out", dicom=True)
    assert not (tmp_path / "out").exists()


def test_a_review_is_saved_and_says_that_the_objects_are_gone(result, folder, monkeypatch):
    seen = {}
    warning = save_correction(result, folder, seen=seen)
    assert "removed" in warning
    assert "pydicom>=" in warning
    assert read_run(folder).reviewed
    assert contents(folder / "dicom") == {"removed.txt": warning.encode()}
    if not IS_OLD:
        pytest.importorskip("highdicom")
        monkeypatch.undo()
        assert not save_correction(result, folder, seen=seen)
        assert (folder / "dicom/seg-es.dcm").exists()
        assert not (folder / DICOM_NOTE).exists()


def test_an_edited_object_is_not_left_out_of_date(result, folder):
    (folder / "dicom/seg-ed.dcm").write_bytes(b"anonymised")
    with pytest.raises(lvtrack.LVTrackError, match="was changed"):
        save_correction(result, folder)
