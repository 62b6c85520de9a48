"""Saving from Python: what is kept, what the history records, and what no run replaces."""

import json
import shutil
import zipfile
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

import lvtrack
from lvtrack import api
from lvtrack.cli.main import main
from lvtrack.editing import changes
from lvtrack.export.results import Superseded
from lvtrack.model.result import Review
from made_results import contents, corrected, exact_result, small_phantom, write_cine
from study_files import write_dicom


@pytest.fixture(scope="module")
def automatic(tmp_path_factory):
    root = tmp_path_factory.mktemp("automatic")
    cine = write_cine(root / "cine.nii.gz", small_phantom(frames=2))
    (root / "ranges.csv").write_text("measure,low,high\nEF,90,99\n")
    options = "--height", "162", "--weight", "50", "--age", "61", "--name", "P01", "--save-cine"
    assert main(["run", str(cine), "-o", str(root / "out"), "--ranges", str(root / "ranges.csv"), *options]) == 0
    return root / "out"


@pytest.fixture
def folder(automatic, tmp_path):
    return shutil.copytree(automatic, tmp_path / "out")


def read(folder, name="metrics.json"):
    return json.loads((folder / name).read_text())


def readers(folder):
    return [entry["reader"] for entry in read(folder)["history"]]


def grown(result, index=4):
    return corrected(result, changes.grow("endo", 0, index, 2.0))


def signed(result, reader, **review):
    return replace(result, review=Review(reader, **review))


def start_another_program():
    api._own_saves.clear()


@pytest.mark.parametrize("name", ["out", "elsewhere"])
def test_a_loaded_and_corrected_result_keeps_all_that_its_folder_knew(folder, name):
    result, target = grown(lvtrack.load(folder)), folder.with_name(name)
    lvtrack.save(result, target)
    saved = read(target)
    assert (saved["bsa_m2"], saved["age_years"], saved["outside_range"]) == (1.5, 61, {"ef_percent": "low"})
    assert read(target, "run.json")["name"] == "P01"
    assert (target / "images.nii.gz").exists()
    assert lvtrack.metrics(lvtrack.load(target)) == saved
    assert lvtrack.metrics(result) == saved | {"history": saved["history"][:-1]}


def test_a_keyword_replaces_only_its_own_value(folder):
    lvtrack.save(lvtrack.load(folder), folder, weight_kg=72, save_cine=False)
    assert (read(folder)["height_cm"], read(folder)["bsa_m2"], read(folder)["age_years"]) == (162, 1.8, 61)
    assert not (folder / "images.nii.gz").exists()


def test_dicom_objects_are_made_again_from_the_correction(tmp_path):
    pytest.importorskip("highdicom", minversion="0.27")
    phantom = small_phantom(frames=2)
    write_dicom(phantom.cine, tmp_path / "in")
    lvtrack.save(lvtrack.track(tmp_path / "in"), tmp_path / "a", inputs=tmp_path / "in", dicom=True)
    before = contents(tmp_path / "a" / "dicom")
    for name in "ba":
        lvtrack.save(grown(lvtrack.load(tmp_path / "a")), tmp_path / name)
        after = contents(tmp_path / name / "dicom")
        assert after.keys() == before.keys() and after["seg-ed.dcm"] != before["seg-ed.dcm"]


def test_each_save_adds_an_entry_and_leaves_the_earlier_ones(folder):
    (first,) = read(folder)["history"]
    once = signed(grown(lvtrack.load(folder)), "A", comment="Too tight")
    lvtrack.save(once, folder)
    _, second = read(folder)["history"]
    start_another_program()
    lvtrack.save(signed(grown(lvtrack.load(folder), 5), "B"), folder)
    *earlier, third = read(folder)["history"]
    assert earlier == [first, second]
    assert (first["edited"], second["reader"], second["comment"], third["reader"]) == ({}, "A", "Too tight", "B")
    assert second["edited"] and second["numbers"]["edv_ml"] == once.volumes.edv_ml
    assert first["numbers"]["edv_ml"] < second["numbers"]["edv_ml"] < third["numbers"]["edv_ml"]


def test_saving_twice_from_one_result_or_from_a_stale_copy_loses_no_entry(folder):
    one, stale = lvtrack.load(folder), lvtrack.load(folder)
    result = signed(grown(one), "A")
    for saved in (result, result, signed(stale, "B")):
        lvtrack.save(saved, folder)
    assert readers(folder) == ["", "A", "A", "B"]


@pytest.mark.parametrize("work", [grown, lambda result: signed(result, "A")])
def test_a_stale_copy_does_not_replace_what_someone_else_saved_since(folder, work):
    stale = lvtrack.load(folder)
    lvtrack.save(work(lvtrack.load(folder)), folder)
    before = contents(folder)
    start_another_program()
    with pytest.raises(Superseded):
        lvtrack.save(signed(stale, "B"), folder)
    assert contents(folder) == before


def test_the_history_has_the_clock_s_time_whatever_the_signature_says(folder):
    lvtrack.save(signed(lvtrack.load(folder), "A", time="1999-01-01T10:00:00+00:00"), folder)
    entry = read(folder)["history"][-1]
    assert entry["signed"] == "1999-01-01T10:00:00+00:00"
    assert abs((datetime.fromisoformat(entry["time"]) - datetime.now(UTC)).total_seconds()) < 600
    for time, cause in (("last week", "ISO 8601"), ("2999-01-01", "future")):
        with pytest.raises(lvtrack.LVTrackError, match=cause):
            lvtrack.save(signed(lvtrack.load(folder), "A", time=time), folder)


@pytest.mark.parametrize("form", ["1", "2", "2-exam"])
def test_a_folder_of_an_earlier_format_starts_its_history_from_what_it_holds(tmp_path, form):
    zipfile.ZipFile(Path(__file__).with_name(f"folder-format-{form}.zip")).extractall(tmp_path)
    folder = tmp_path / "result"
    old = read(folder)
    lvtrack.save(signed(lvtrack.load(folder), "B"), folder)
    first, second = read(folder)["history"]
    assert (first["numbers"]["ef_percent"], first["version"]) == (old["ef_percent"], old["version"])
    assert (first["comment"], second["reader"]) == ("Checked" if form == "2-exam" else "", "B")
    assert read(folder)["height_cm"] == old["height_cm"] == 170


def test_another_study_inherits_nothing_and_replaces_no_correction(folder):
    other = exact_result(small_phantom(0.2, frames=2))
    copy = shutil.copytree(folder, folder.with_name("copy"))
    lvtrack.save(other, copy)
    assert (readers(copy), read(copy)["height_cm"], read(copy, "run.json")["inputs"]) == ([""], None, [])
    lvtrack.save(grown(lvtrack.load(folder)), folder)
    with pytest.raises(lvtrack.LVTrackError, match="not the images"):
        lvtrack.save(signed(other, "A"), folder)


@pytest.mark.parametrize("change", [changes.grow("endo", 0, 4, 2.0), changes.choose_phase("ed", 1)])
def test_no_automatic_result_replaces_an_unsigned_correction(automatic, folder, change, capsys):
    loaded = lvtrack.load(folder)
    lvtrack.save(corrected(loaded, change), folder)
    before = contents(folder)
    assert main(["run", str(automatic.with_name("cine.nii.gz")), "-o", str(folder)]) == 1
    assert "corrected result" in capsys.readouterr().err
    start_another_program()
    with pytest.raises(lvtrack.LVTrackError, match="corrected result"):
        lvtrack.save(replace(loaded, source=None), folder)
    assert contents(folder) == before


def test_a_run_may_repeat_a_correction_from_the_folder_s_own_points(automatic, folder):
    lvtrack.save(grown(lvtrack.load(folder)), folder)
    edv_ml = read(folder)["edv_ml"]
    run = ["run", str(automatic.with_name("cine.nii.gz")), "-o", str(folder)]
    assert main([*run, "--points", str(folder / "points-used.mrk.json")]) == 0
    assert (read(folder)["edv_ml"], len(readers(folder))) == (pytest.approx(edv_ml, abs=0.05), 3)
    assert main(run) == 1
