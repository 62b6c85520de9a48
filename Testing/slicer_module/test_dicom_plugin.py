"""The DICOM plug-in on a base class that has no more than Slicer 5.10's, and a database that reads the files."""

from dataclasses import replace
from unittest.mock import Mock

import pytest

from lvtrack.model.errors import LVTrackError
from made_results import small_phantom
from study_files import dicom_images, enhanced, save_dataset, write_dicom


def series(folder, **tags):
    return [str(path) for path in sorted(write_dicom(small_phantom(frames=2).cine, folder, **tags).rglob("*.dcm"))]


def test_a_cine_is_offered_and_loads_and_a_ct_is_passed_over(plugin_module, tmp_path):
    plugin, cine = plugin_module.CineDicomPlugin(), series(tmp_path / "cine")
    (loadable,) = plugin.examineForImport([series(tmp_path / "ct", Modality="CT"), cine])
    assert (sorted(loadable.files), loadable.selected) == (cine, True)
    assert plugin.load(loadable).GetNumberOfDataNodes() == 2
    assert plugin.added.IsA("vtkMRMLScalarVolumeNode")


def test_an_unexpected_error_reaches_slicer_s_log_without_its_text(plugin_module, tmp_path, monkeypatch, caplog):
    plugin, cine = plugin_module.CineDicomPlugin(), series(tmp_path)
    (loadable,) = plugin.examineForImport([cine])
    for name in ("inspect_study", "run"):
        monkeypatch.setattr(plugin_module, name, Mock(side_effect=ValueError("Phantom^Named")))
    assert plugin.examineForImport([cine]) == []
    with pytest.raises(LVTrackError, match="Unexpected ValueError") as raised:
        plugin.load(loadable)
    assert "ValueError" in caplog.text
    assert "Phantom^" not in caplog.text + str(raised.value)


def test_a_legacy_converted_cine_is_offered_under_the_database_s_own_path(plugin_module, tmp_path):
    dataset = enhanced([image for loop in dicom_images(small_phantom(frames=2).cine) for image in loop])
    dataset.SOPClassUID = "1.2.840.10008.5.1.4.1.1.4.4"
    save_dataset(dataset, tmp_path / "cine.dcm")
    spelled_otherwise = f"{tmp_path.as_posix()}//cine.dcm"
    (loadable,) = plugin_module.CineDicomPlugin().examineForImport([[spelled_otherwise]])
    assert loadable.files == [spelled_otherwise]


def test_the_stack_that_the_user_picks_is_the_one_that_loads(plugin_module, tmp_path):
    plugin = plugin_module.CineDicomPlugin()
    selected = [series(tmp_path / name, SeriesNumber=number) for number, name in enumerate("ab", 1)]
    _, second = plugin.examineForImport(selected)
    study = plugin_module.LVParticleTrackLogic().study(plugin.load(second))
    assert study.origin.series == "2"


def test_a_series_whose_frames_are_seconds_apart_is_left_to_slicer_s_own_readers(plugin_module, tmp_path):
    dynamic = replace(small_phantom(frames=2).cine, times_ms=[0, 5000])
    files = [str(path) for path in write_dicom(dynamic, tmp_path).iterdir()]
    (loadable,) = plugin_module.CineDicomPlugin().examineForImport([files])
    assert loadable.confidence < 0.5
