import itertools
import json
import re
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from unittest.mock import MagicMock, Mock
from urllib.parse import unquote

import pytest

import lvtrack
from lvtrack import observation, pipeline
from lvtrack.cli import batch as batch_command
from lvtrack.cli.main import main
from lvtrack.cohort import cohort, executors, job, plan
from lvtrack.cohort.batch import only_batch_in
from lvtrack.cohort.manifest import Entry
from lvtrack.cohort.saving import save_correction
from lvtrack.editing import changes
from lvtrack.export.report.index import Listed, index_page
from lvtrack.export.results import Superseded, open_result
from lvtrack.model.body import Body
from lvtrack.model.delineation import Delineation
from lvtrack.model.errors import LVTrackError
from lvtrack.model.provenance import Origin
from lvtrack.model.result import Review
from lvtrack.store import folder as folders
from made_results import COMMAND, FLAG, contents, corrected, read_table, run_command, small_phantom, write_cine

MANIFEST = """study,input,height,weight
=1+1 <é>,a/cine.nii.gz,180,80
,b/cine.nii.gz,,
,c/cine.nii.gz,,
broken,broken.nii.gz,,
"""
GOOD = ["'=1+1 <é>", "b/cine", "c/cine"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    root = tmp_path_factory.mktemp("batch") / "lab"
    for name, contraction in (("a", 0.6), ("b", 0.45), ("c", 0.3)):
        write_cine(root / name / "cine.nii.gz", small_phantom(contraction, frames=2))
    (root / "broken.nii.gz").write_bytes((root / "a" / "cine.nii.gz").read_bytes()[:5000])
    (root / "list.csv").write_text(MANIFEST, "utf-8")
    assert main(["batch", str(root / "list.csv"), "-o", str(root / "out"), "-j", "2"]) == 1
    return root


@pytest.fixture
def lab(finished, tmp_path, monkeypatch):
    """The finished batch, moved whole to another place, which is the working folder."""
    shutil.copytree(finished, tmp_path / "lab")
    monkeypatch.chdir(tmp_path / "lab")
    hidden = finished.rename(finished.with_name("hidden"))
    yield tmp_path / "lab"
    hidden.rename(finished)


@pytest.fixture
def rerun(monkeypatch):
    """Runs a batch up to the point of starting workers, and returns the folders that they would fill."""

    def run(*arguments):
        started = []
        monkeypatch.setattr(batch_command, "run_locally", lambda jobs, _: started.extend(jobs) or ())
        main(["batch", *arguments, "-o", "out"])
        return {job.folder.name for job in started} - {"broken"}

    return run


def table_of(folder):
    return {row["study"]: row for row in read_table(folder / "cohort.csv")}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def test_each_study_has_a_row_and_a_bad_one_costs_only_itself(finished):
    table = table_of(finished / "out")
    assert {name: row["status"] for name, row in table.items()} == dict.fromkeys(GOOD, "ok") | {"broken": "failed"}
    assert table["broken"]["message"].startswith("[the input] is truncated")
    assert (table["broken"]["ef_percent"], table["b/cine"]["bsa_m2"], table[GOOD[0]]["bsa_m2"]) == ("", "", "2.0")
    for name in GOOD:
        row = table[name]
        metrics = json.loads((finished / "out" / row["report"].lstrip("'")).with_name("metrics.json").read_text())
        for column in ("edv_ml", "ef_percent", "mass_g", "es_frame", "ef_interval_percent"):
            assert json.loads(row[column]) == metrics[column]
        assert [float(row[f"ef_{end}_percent"]) for end in ("low", "high")] == metrics["ef_interval_percent"]
    assert (
        float(table[GOOD[0]]["ef_percent"])
        > float(table["b/cine"]["ef_percent"])
        > float(table["c/cine"]["ef_percent"])
    )
    assert (finished / "out" / "cohort.csv").read_bytes().startswith(b"\xef\xbb\xbf")


def test_the_index_puts_the_failed_study_first_and_its_links_work(finished):
    page = (finished / "out" / "index.html").read_text("utf-8")
    assert page.index("broken") < page.index("=1+1 &lt;é&gt;")
    links = set(re.findall(r'(?:src|href)="(?!data:)([^"#]*)', page))
    assert len(links) == 9
    assert all((finished / "out" / unquote(link)).is_file() for link in links)


def test_the_index_sorts_by_flags_and_review_score_between_the_failed_and_the_reviewed(finished):
    metrics = json.loads((finished / "out" / "b_cine" / "metrics.json").read_text())
    old = {key: value for key, value in metrics.items() if key != "review_score"}
    studies = [
        Listed("failed", "No cine."),
        Listed("flagged", "", old | {"review_score": 0.0, "flags": [vars(FLAG)]}),
        Listed("unscored", "", old | {"flags": []}),
        Listed("doubtful", "", old | {"review_score": 0.6, "flags": []}),
        Listed("reviewed", "", old | {"review_score": 0.9}, reviewed=True),
    ]
    page = index_page(studies[::-1], ["cohort.csv"]).decode()
    assert sorted(studies, key=lambda study: page.index(f">{study.name}<")) == studies
    assert "60% chance" in page


def test_a_second_run_skips_what_is_done_unless_something_changed(lab, rerun, monkeypatch):
    assert rerun("list.csv") == set()
    assert len(rerun("list.csv", "--seed", "1")) == 3
    for change in ((job, "__version__", "99"), (observation, "checksum", lambda: "retrained")):
        with monkeypatch.context() as patch:
            patch.setattr(*change)
            assert len(rerun("list.csv")) == 3
    write_cine(lab / "b" / "cine.nii.gz")
    (lab / "out" / "c_cine" / "labels.nii.gz").unlink()
    assert rerun("list.csv") == {"b_cine", "c_cine"}
    (lab / "list.csv").write_text(MANIFEST.replace("180", "170"), "utf-8")
    assert len(rerun("list.csv")) == 3


def test_a_study_keeps_its_folder_and_a_namesake_gets_another(lab, rerun):
    write_cine(lab / "other" / "B_cine.nii.gz")
    assert rerun("b/cine.nii.gz", "other/B_cine.nii.gz", "b/cine.nii.gz", "out") == {
        "b_cine",
        "B_cine-2",
    }  # Its name is new.
    assert table_of(lab / "out")["cine"]["report"] == "b_cine/report.html"


def test_a_stray_file_that_a_wildcard_caught_costs_only_its_row(lab, rerun):
    (lab / "notes.txt").write_text("Scanned on Monday.")
    assert rerun("b/cine.nii.gz", "c/cine.nii.gz", "notes.txt") == set()
    assert [row["status"] for row in table_of(lab / "out").values()] == ["ok", "ok", "failed"]


def test_names_and_folders_are_distinct_and_safe_on_any_system(tmp_path):
    given = [
        ("x/1/DICOM", ""),
        ("x/2/DICOM", ""),
        ("y/p.nii", ""),
        ("y/p.nrrd", ""),
        ("a", "CON"),
        ("b", "../up"),
        ("c", "cohort.csv"),
    ]
    studies = plan.named([Entry(Origin((tmp_path / path,)), name) for path, name in given])
    assert [study.name for study in studies] == ["1/DICOM", "2/DICOM", "p", "p-2", "CON", "../up", "cohort.csv"]
    folders = [path.name for path in plan.result_folders(studies, tmp_path, {})]
    assert folders == ["1_DICOM", "2_DICOM", "p", "p-2", "CON_", "_up", "cohort.csv-2"]


def test_a_correction_updates_its_row_and_outlives_later_batches(lab, rerun):
    folder = lab / "out" / "b_cine"
    result, _ = open_result(folder)
    smaller = Delineation.from_lines(replace(result.contours, endo_mm=result.contours.endo_mm * 0.9))
    save_correction(pipeline.measure(result.exam, result.edits, result.settings, smaller), folder, Body(162, 50))
    table, saved = table_of(lab / "out"), contents(folder)
    assert float(table["b/cine"]["edv_ml"]) == pytest.approx(0.81 * result.volumes.edv_ml)
    assert [row["reviewed"] for row in table.values()] == ["FALSE", "TRUE", "FALSE", ""]
    assert table["b/cine"]["bsa_m2"] == "1.5"
    assert table["broken"]["message"]
    assert "b_cine" not in rerun("list.csv", "--seed", "5")
    row = table_of(lab / "out")["b/cine"]
    assert (row["status"], row["edv_ml"], contents(folder)) == ("ok", table["b/cine"]["edv_ml"], saved)
    assert "Reviewed" in row["message"]


def review(folder, seen=None, weight_kg=50):
    save_correction(lvtrack.load(folder), folder, Body(162, weight_kg), seen)


@pytest.mark.parametrize("name", ["b_cine.nii.gz", "renamed.nii.gz"])
def test_a_review_follows_its_images_when_they_move(lab, rerun, name):
    review(lab / "out" / "b_cine")
    saved = contents(lab / "out" / "b_cine")
    (lab / "moved").mkdir()
    shutil.copyfile(lab / "b" / "cine.nii.gz", lab / "moved" / name)
    shutil.rmtree(lab / "b")
    assert rerun("a/cine.nii.gz", f"moved/{name}") <= {"=1+1 _é_"}
    row = table_of(lab / "out")[name.removesuffix(".nii.gz")]
    assert (row["reviewed"], row["report"], row["bsa_m2"]) == ("TRUE", "b_cine/report.html", "1.5")
    assert contents(lab / "out" / "b_cine") == saved


def test_a_review_comes_back_from_behind_the_duplicate_that_the_first_release_made(lab, rerun):
    review(lab / "out" / "b_cine")
    result, moved = lvtrack.load(lab / "out" / "b_cine"), (lab / "b" / "cine.nii.gz").rename(lab / "b_cine.nii.gz")
    lvtrack.save(result, lab / "out" / "b_cine-2", inputs=moved)
    assert rerun("b_cine.nii.gz") == set()
    assert table_of(lab / "out")["b_cine"]["reviewed"] == "TRUE"


def test_a_review_is_not_given_to_a_namesake_and_is_named_when_left_out(lab, rerun, capsys):
    review(lab / "out" / "b_cine")
    shutil.rmtree(lab / "b")
    write_cine(lab / "b_cine.nii.gz", small_phantom(0.2, frames=2))
    assert rerun("b_cine.nii.gz") == {"b_cine-2"}
    assert "b_cine holds a reviewed result" in capsys.readouterr().err


def test_an_automatic_result_is_redone_in_its_own_folder_when_its_input_moves(lab, rerun):
    (lab / "b" / "cine.nii.gz").rename(lab / "b_cine.nii.gz")
    assert rerun("b_cine.nii.gz") == {"b_cine"}


@pytest.mark.parametrize("reviewed", [False, True])
@pytest.mark.parametrize(
    ("name", "content"),
    [("metrics.json", b'{"edv_ml": 999}'), ("run.json", b'{"form'), ("result.npz", b""), (folders.RECORD, b"")],
)
def test_a_damaged_folder_is_redone_or_named_and_costs_no_other(lab, rerun, reviewed, name, content):
    if reviewed:
        review(lab / "out" / "b_cine")
    (lab / "out" / "b_cine" / name).write_bytes(content)
    redone, table = rerun("list.csv"), table_of(lab / "out")
    assert redone == ({"b_cine"} if not reviewed and name in ("metrics.json", "result.npz") else set())
    assert redone or name in table["b/cine"]["message"]
    assert table["b/cine"]["edv_ml"] != "999"
    assert table["c/cine"]["status"] == "ok"


def test_a_review_replaces_only_the_result_that_its_reviewer_has_seen(lab):
    folder, first, second = lab / "out" / "b_cine", {}, {}
    for seen in (first, second):
        open_result(folder, seen=seen)
    review(folder, second, 50)
    review(folder, second, 60)
    for seen in (first, None):
        with pytest.raises(Superseded):
            review(folder, seen, 70)
    assert table_of(lab / "out")["b/cine"]["weight_kg"] == "60"


def test_two_reviewers_at_once_both_reach_the_table(lab, monkeypatch):
    def overtaken(*arguments):
        monkeypatch.setattr(cohort, "index_page", index_page)
        review(lab / "out" / "c_cine")
        return index_page(*arguments)

    monkeypatch.setattr(cohort, "index_page", overtaken)
    review(lab / "out" / "b_cine")
    assert [row["reviewed"] for row in table_of(lab / "out").values()] == ["FALSE", "TRUE", "TRUE", ""]


def test_a_cohort_s_folder_takes_only_its_own_study_and_its_row_follows(lab):
    result, before = lvtrack.load(lab / "out" / "b_cine"), contents(lab / "out")
    for save, other in itertools.product((save_correction, lvtrack.save), ("c_cine", "broken")):
        with pytest.raises(LVTrackError, match="keeps for the study"):
            save(result, lab / "out" / other)
    assert main(["run", "b/cine.nii.gz", "-o", "out/c_cine"]) == 1
    assert contents(lab / "out") == before
    lvtrack.save(result, lab / "out" / "b_cine", height_cm=162, weight_kg=50)
    assert table_of(lab / "out")["b/cine"]["bsa_m2"] == "1.5"


def test_a_header_that_the_first_release_stored_in_a_message_is_not_written_again(lab):
    members = [cohort.Member("b", "b_cine"), cohort.Member("x", "x", "Unexpected ValueError: Phantom^Named\nis not")]
    cohort.write_cohort(lab / "out", members)
    review(lab / "out" / "b_cine")
    assert not any(b"Phantom^" in (lab / "out" / name).read_bytes() for name in cohort.COHORT_FILES)


def test_a_study_that_dask_blames_along_with_another_is_tried_alone(monkeypatch):
    distributed = pytest.importorskip("distributed")
    queued = set()

    def submit(_, name, *__, **___):
        queued.add(name)
        return Mock(name=name)

    def as_completed(futures, loop):
        for future in futures:
            future.result.side_effect = [distributed.KilledWorker("", None, 3) if "killer" in queued else None]
        queued.clear()
        return futures

    monkeypatch.setattr(distributed, "Client", lambda *_, **__: MagicMock(submit=submit))
    monkeypatch.setattr(distributed, "as_completed", as_completed)
    outcomes = dict(executors.run_on_cluster(["killer", "healthy"], "127.0.0.1:1"))
    assert outcomes["healthy"] is None
    assert "died" in outcomes["killer"]


def test_a_table_that_the_user_has_edited_is_not_overwritten(lab, capsys):
    (lab / "out" / "cohort.csv").write_text("my notes")
    assert main(["batch", "list.csv", "-o", "out"]) == 1
    assert "was changed" in capsys.readouterr().err
    assert (lab / "out" / "cohort.csv").read_text() == "my notes"


def test_a_worker_that_dies_costs_only_its_study(lab):
    psutil = pytest.importorskip("psutil")
    command = [*COMMAND, "batch", "a/cine.nii.gz", "b/cine.nii.gz", "-o", "second", "-j", "1"]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as batch:
        (worker,) = wait_for(lambda: [child for child in batch.children() if "spawn_main" in "".join(child.cmdline())])
        wait_for(lambda: sum(worker.cpu_times()[:2]) > 0.1)
        worker.kill()
        assert "Traceback" not in batch.communicate()[1]
    assert batch.returncode == 1
    first, second = table_of(lab / "second").values()
    assert (first["status"], second["status"]) == ("failed", "ok")
    assert "worker died" in first["message"]


def test_a_malformed_scheduler_address_is_refused_and_the_table_kept(lab, capsys):
    pytest.importorskip("distributed")
    before = contents(lab / "out")
    assert main(["batch", "list.csv", "-o", "out", "--scheduler", "127.0.0.1:port"]) == 1
    assert "No Dask scheduler" in capsys.readouterr().err
    assert contents(lab / "out") == before


def test_a_cluster_that_loses_a_worker_gives_the_same_numbers(lab):
    distributed = pytest.importorskip("distributed")
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as cleanup:

        def start(*command):
            process = cleanup.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            cleanup.callback(process.kill)
            return process

        dask = [sys.executable, "-m", "dask"]
        start(*dask, "scheduler", *loopback, "--port", "0", "--scheduler-file", "scheduler.json")
        wait_for(lambda: Path("scheduler.json").exists() and Path("scheduler.json").read_text().endswith("}"))
        address = json.loads(Path("scheduler.json").read_text())["address"]
        one, _ = (start(*dask, "worker", address, *loopback, "--no-nanny", "--nthreads", "1") for _ in range(2))
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=120)
            batch = start(*COMMAND, "batch", "list.csv", "-o", "cluster", "--scheduler", address)
            wait_for(lambda: all(client.processing().values()))
            one.kill()
            assert batch.wait(120) == 1
    table, expected = table_of(lab / "cluster"), table_of(lab / "out")
    assert [table[name] for name in GOOD] == [expected[name] for name in GOOD]
    assert table["broken"]["status"] == "failed"


def test_other_columns_reach_all_three_tables_as_typed_and_outlive_a_review(lab, rerun):
    lines = MANIFEST.splitlines()
    cells = ["Visit,status,=Note,Sex", "007,lost,-3.50,female", '2,,"=a, b\nc",2', ",,,", "9,,,"]
    (lab / "list.csv").write_text("\n".join(map(",".join, zip(lines, cells, strict=True))), "utf-8", newline="")
    rerun("list.csv")
    review(lab / "out" / "b_cine")
    table = table_of(lab / "out")
    assert [[row[key] for key in ("Visit", "status", "manifest_status", "'=Note")] for row in table.values()] == [
        ["007", "ok", "lost", "-3.50"],
        ["2", "ok", "", "'=a, b\nc"],
        ["", "ok", "", ""],
        ["9", "failed", "", ""],
    ]
    for name, own, column in (("segments", "segments", "thickness_ed_mm"), ("curves", "frames", "cavity_ml")):
        rows = [row for row in read_table(lab / "out" / f"cohort-{name}.csv") if row["Visit"] == "2"]
        assert [row[column] for row in rows] == [row[column] for row in read_table(lab / f"out/b_cine/{own}.csv")]
        assert {(row["study"], row["'=Note"]) for row in rows} == {("b/cine", "'=a, b\nc")}


def test_ranges_mark_a_reviewed_study_too_and_change_none_of_its_numbers(lab):
    folder = lab / "out" / "b_cine"
    (lab / "two.csv").write_text("input,age,sex\nb/cine.nii.gz,61,Male\nc/cine.nii.gz,unknown,M\n")
    (lab / "ranges.csv").write_text("measure,sex,age,low,high\nEF,M,60+,90,99\nEF,F,,1,99\n")
    assert main(["batch", "two.csv", "-o", "out", "--save-cine"]) == 0
    review(folder)
    before = contents(folder)
    assert main(["batch", "two.csv", "-o", "out", "--save-cine", "--ranges", "ranges.csv"]) == 0
    table = table_of(lab / "out")
    assert [(row["outside_range"], row["message"]) for row in table.values()] == [("ef_percent:low", ""), ("", "")]
    assert {name for name, content in contents(folder).items() if content != before[name]} - {"result.npz"} == {
        "report.html",
        "metrics.json",
        "run.json",
        folders.RECORD,
    }
    assert json.loads(before["metrics.json"]).items() <= json.loads((folder / "metrics.json").read_text()).items()
    assert "% low" in (folder / "report.html").read_text("utf-8")
    assert "needs the subject&#x27;s age" in (lab / "out" / "c_cine" / "report.html").read_text("utf-8")
    save_correction(open_result(folder, seen=(seen := {}))[0], folder, seen=seen)
    assert table_of(lab / "out")["b/cine"]["outside_range"] == "ef_percent:low"
    assert (folder / "images.nii.gz").exists()


@pytest.mark.parametrize("review", [None, Review("A")])
def test_a_correction_from_python_outlives_a_batch_and_can_be_corrected_again(lab, rerun, review):
    folder = lab / "out" / "=1+1 _é_"
    for index, options in ((4, ()), (5, ("--seed", "5"))):
        result = corrected(lvtrack.load(folder), changes.grow("endo", 0, index, 2.0))
        lvtrack.save(replace(result, review=review), folder)
        assert folder.name not in rerun("list.csv", *options)
        row = table_of(lab / "out")[GOOD[0]]
        assert (float(row["edv_ml"]), row["bsa_m2"]) == (result.volumes.edv_ml, "2.0")
        assert row["reviewed"] == ("TRUE" if review else "FALSE")
        assert ("under other input, settings" in row["message"]) == bool(options)
    assert lvtrack.compare(lab / "out", lab / "out")["pairs"] == len(GOOD)


def test_a_second_batch_in_a_folder_is_refused_until_the_first_ends(lab):
    before = contents(lab / "out")
    with only_batch_in(lab / "out"):
        refused = run_command("batch", "b/cine.nii.gz", "-o", "out")
    assert refused.returncode == 1 and "Another batch is running" in refused.stderr
    assert contents(lab / "out") == before
    with only_batch_in(lab / "out"):
        pass


def test_a_row_never_shows_what_another_run_wrote_during_the_batch(lab, monkeypatch):
    def run_elsewhere(jobs, _):
        assert main(["run", "b/cine.nii.gz", "-o", "out/b_cine", "--papillary", "mass"]) == 0
        return ()

    monkeypatch.setattr(batch_command, "run_locally", run_elsewhere)
    assert main(["batch", "list.csv", "-o", "out"]) == 1
    row = table_of(lab / "out")["b/cine"]
    assert (row["status"], row["edv_ml"]) == ("failed", "")


def test_a_height_mended_in_the_manifest_reaches_a_review_and_one_mended_by_the_reader_stays(lab, rerun):
    def first_row():
        assert "=1+1 _é_" not in rerun("list.csv")
        row = read_table(lab / "out/cohort.csv")[0]
        return float(row["height_cm"]), row["reviewed"], "manifest gives others" in row["message"]

    folder = lab / "out" / cohort.members_of(lab / "out")[0].folder
    lvtrack.save(replace(lvtrack.load(folder), review=Review("A")), folder)
    (lab / "list.csv").write_text(MANIFEST.replace("180,80", "170,80"), "utf-8")
    assert first_row() == (170, "TRUE", False)
    lvtrack.save(lvtrack.load(folder), folder, height_cm=175)
    assert first_row() == first_row() == (175, "TRUE", True)
