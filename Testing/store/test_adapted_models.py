"""What a lab stored with release 0.2.0: its adapted model, and a folder with every kind of edit that it had."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

import lvtrack
from lvtrack import observation, pipeline
from lvtrack.editing import changes
from lvtrack.readers.point_list import to_edits
from lvtrack.readers.points import read_points
from lvtrack.store.lab_model import encode_model, read_model
from made_results import corrected

NUMBERS = ("edv_ml", "esv_ml", "mass_g", "rv_edv_ml", "rv_esv_ml", "mapse_mm")


@pytest.fixture
def stored(tmp_path):
    zipfile.ZipFile(Path(__file__).with_name("folder-format-2-adapted.zip")).extractall(tmp_path)
    return tmp_path


def numbers(result):
    return [getattr(result.measures, key) for key in NUMBERS]


def test_the_folder_opens_with_its_numbers_labels_and_model(stored):
    result, saved = lvtrack.load(stored / "result"), json.loads((stored / "result/metrics.json").read_text())
    assert numbers(result) == [saved[key] for key in NUMBERS]
    labels = sitk.GetArrayFromImage(sitk.ReadImage(stored / "result/labels.nii.gz"))
    assert np.array_equal([result.labels(frame) for frame in range(4)], labels)
    assert result.settings.model == read_model(stored / "lab.model")
    assert result.settings.model.checksum == saved["settings"]["model"]


def test_its_edits_and_its_point_list_give_those_numbers_again(stored):
    before = lvtrack.load(stored / "result")
    listed = to_edits(read_points(stored / "result/points-used.mrk.json"), before.cine.grid)
    for edits in (before.edits, listed):
        again = pipeline.run(before.exam, edits, before.settings, replace(before, edits=edits))
        assert again.tracked is before.tracked
        assert numbers(again) == pytest.approx(numbers(before), abs=0.1)


def test_each_of_its_chambers_can_be_corrected(stored):
    before = lvtrack.load(stored / "result")
    left = corrected(before, changes.grow("endo", 2, 4, 2.0))
    assert left.volumes.cavity_ml[2] > before.volumes.cavity_ml[2] + 1
    right = corrected(before, changes.on_right(changes.grow("endo", 2, 4, -2.0)))
    assert right.measures.rv_cavity_ml[2] < before.measures.rv_cavity_ml[2] - 1
    assert right.volumes.cavity_ml == pytest.approx(before.volumes.cavity_ml, abs=0.1)


def test_the_model_keeps_its_checksum_when_it_is_written_again(stored):
    model = read_model(stored / "lab.model")
    (stored / "again.model").write_bytes(encode_model(model, {}))
    assert read_model(stored / "again.model") == model
    assert {name for name, _ in model.networks} == {"locator", "lines-short", "lines-long", "right"}


def test_the_model_applies_under_any_networks_and_is_flagged_only_if_its_own_have_changed(stored, monkeypatch):
    cine, model = lvtrack.read(stored / "cine.nii.gz"), read_model(stored / "lab.model")
    plain = lvtrack.track(cine)
    checksums = dict(model.networks)
    monkeypatch.setattr(observation, "NETWORKS", {"stack": tuple(checksums), "la": ("atria",)})
    monkeypatch.setattr(observation, "network_checksum", lambda name: checksums.get(name, "new"))
    for outdated in ([], ["check"]):
        adapted = lvtrack.track(cine, model=stored / "lab.model")
        assert [flag.level for flag in adapted.flags if flag.code == "model-outdated"] == outdated
        assert adapted.volumes.edv_ml < plain.volumes.edv_ml - 1
        checksums["lines-long"] = "retrained"
