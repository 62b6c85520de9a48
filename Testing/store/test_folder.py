import errno
import itertools
import json
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lvtrack.model.errors import LVTrackError
from lvtrack.store import disk, swap
from lvtrack.store import folder as folders
from made_results import contents

OLD = {"a": b"old a", "stale/b": b"old b", "last": b"old last"}
NEW = {"a": b"new a", "fresh/c": b"new c", "last": b"new last"}
RIVAL = {"a": b"rival a", "last": b"rival last"}


def visible(folder):
    return {name: content for name, content in contents(folder).items() if "lvtrack-" not in name}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "notes.txt").write_bytes(b"mine")
    folders.write_files(tmp_path / "out", OLD)
    return tmp_path / "out"


def before_each_change(monkeypatch, action):
    for owner, name in (*((Path, name) for name in ("mkdir", "rename", "replace", "rmdir")), (disk, "write")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, real=real, **named: (action(), real(*given, **named))[1])


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(swap, "_PATIENCE_S", 0)
    monkeypatch.setattr(swap.time, "sleep", lambda _: None)
    monkeypatch.setattr(swap, "ThreadPoolExecutor", lambda _: ThreadPoolExecutor(1))


def whole_set(folder):
    """Which of the sets the folder holds, once it is opened."""
    files = folders.read_files(folder, *OLD, *NEW, *RIVAL)
    assert visible(folder) == files | {"notes.txt": b"mine"}
    assert not folders.changed_names(folder)
    return files


def test_a_new_set_replaces_the_old_one_and_leaves_other_files(folder):
    folders.write_files(folder, NEW)
    assert visible(folder) == NEW | {"notes.txt": b"mine"}
    assert sorted(path.name for path in folder.iterdir()) == ["a", "fresh", "last", folders.RECORD, "notes.txt"]


@pytest.mark.parametrize(
    ("name", "cause"), [("notes.txt", "not written by lvtrack"), ("a", "was changed"), ("last", "is an input")]
)
def test_a_foreign_edited_or_input_file_is_never_overwritten(folder, name, cause):
    (folder / "a").write_bytes(b"edited")
    before = contents(folder)
    with pytest.raises(LVTrackError, match=cause):
        folders.check_free(folder, [name], [folder / "last"])
    with pytest.raises(LVTrackError, match=cause):
        folders.write_files(folder, {name: b"new"}, [folder / "last"])
    assert contents(folder) == before


def test_an_edited_file_or_an_input_is_not_cleared_away_as_stale(folder):
    (folder / "stale/b").write_bytes(b"edited")
    folders.write_files(folder, {"last": b"new"}, [folder / "a"])
    assert visible(folder) == {"a": b"old a", "stale/b": b"edited", "last": b"new", "notes.txt": b"mine"}


def test_a_file_in_place_of_the_folder_is_refused(folder):
    with pytest.raises(LVTrackError, match="not a folder"):
        folders.check_free(folder / "notes.txt" / "below", NEW)


def test_a_damaged_record_is_named(folder):
    (folder / folders.RECORD).write_text(json.dumps([1]))
    with pytest.raises(LVTrackError, match="damaged"):
        folders.write_files(folder, NEW)


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EACCES])
def test_a_full_disk_or_a_locked_file_at_any_step_leaves_the_set_that_was_reported(
    folder, monkeypatch, impatient, code
):
    refusals = 0
    for failing in itertools.count():
        steps = itertools.count()

        def fail(steps=steps, failing=failing):
            if next(steps) == failing:
                raise OSError(code, "No luck")

        with monkeypatch.context() as patch:
            before_each_change(patch, fail)
            try:
                folders.write_files(folder, NEW)
                expected = NEW
            except LVTrackError as error:
                assert "No luck. Earlier results there are kept" in str(error)
                expected, refusals = OLD, refusals + 1
        assert whole_set(folder) == expected
        folders.write_files(folder, OLD)
        if next(steps) <= failing:
            break
    assert refusals >= (5 if code == errno.EACCES else 9)  # A rename waits for a locked file.


def test_a_kill_at_any_step_never_shows_a_mixed_set_and_leaves_a_whole_one(folder, monkeypatch, tmp_path, impatient):
    killed = []

    def copy_of(source):
        killed.append(shutil.copytree(source, tmp_path / f"killed{len(killed)}"))

    with monkeypatch.context() as patch:
        before_each_change(patch, lambda: copy_of(folder))
        folders.write_files(folder, NEW)
    undecided = [state for state in killed if list(state.glob("*/undecided"))][-1]
    with monkeypatch.context() as patch:  # The undoing may be killed too.
        before_each_change(patch, lambda: copy_of(undecided))
        swap.settle(undecided)
    outcomes = []
    for state in killed:
        if (state / "last").exists():
            assert visible(state) in (OLD | {"notes.txt": b"mine"}, NEW | {"notes.txt": b"mine"})
        outcomes.append(whole_set(state))
        assert not list(state.glob(".*"))
    assert [files for files, _ in itertools.groupby(outcomes)] == [OLD, NEW, OLD]


@pytest.mark.parametrize("rival_writes", [False, True])
def test_a_writer_paused_at_any_step_loses_nothing_and_never_overwrites_what_it_has_not_checked(
    folder, monkeypatch, impatient, rival_writes
):
    def only_over_old():
        if folders.peek(folder, "last") != {"last": OLD["last"]}:
            raise LVTrackError("Overtaken")

    def write(files, saved):
        try:
            folders.write_files(folder, files, check=only_over_old)
            saved.append(files)
        except LVTrackError as error:
            assert "Overtaken" in str(error)

    for pause in itertools.count():
        steps, saved, paused = itertools.count(), [], threading.Lock()

        def meanwhile(steps=steps, pause=pause, saved=saved, paused=paused):
            if not paused.locked() and next(steps) == pause:
                with paused:
                    assert whole_set(folder) in (OLD, NEW)
                    if rival_writes:
                        write(RIVAL, saved)

        with monkeypatch.context() as patch:
            before_each_change(patch, meanwhile)
            write(NEW, saved)
        assert [whole_set(folder)] == saved
        assert not list(folder.glob(".*"))
        folders.write_files(folder, OLD)
        if next(steps) <= pause:
            break
    assert pause > 20


def test_every_new_file_is_on_the_disk_before_an_old_one_moves(folder, monkeypatch):
    flushed, at_first_move, replace = set(), [], Path.replace
    monkeypatch.setattr(os, "fsync", lambda file: flushed.add((os.fstat(file).st_ino, os.fstat(file).st_size)))
    monkeypatch.setattr(Path, "replace", lambda *paths: (at_first_move.append(set(flushed)), replace(*paths)))
    folders.write_files(folder, NEW)
    assert {((folder / name).stat().st_ino, len(NEW[name])) for name in NEW} <= at_first_move[0]


@pytest.mark.parametrize("journal", [b"", json.dumps({"arriving": list(NEW), "leaving": list(OLD)}).encode()])
def test_a_swap_that_the_first_release_left_unfinished_is_undone(folder, impatient, journal):
    work = folder / ".lvtrack-writing"
    for name in ("old/stale", "new/fresh"):
        (work / name).mkdir(parents=True)
    for name in OLD:
        (folder / name).rename(work / "old" / name)
    (folder / "a").write_bytes(NEW["a"])
    (work / "journal").write_bytes(journal)
    assert whole_set(folder) == OLD
    assert not work.exists()


def test_a_file_that_a_power_cut_emptied_is_replaced(folder):
    (folder / "a").write_bytes(b"")
    assert folders.changed_names(folder) == ["a"]
    folders.write_files(folder, NEW)
    assert whole_set(folder) == NEW


def test_writers_at_the_same_time_leave_one_whole_set(tmp_path):
    sets = [{f"file{index}": bytes([writer]) for index in range(30)} for writer in range(6)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda files: folders.write_files(tmp_path, files), sets))
    assert visible(tmp_path) in sets


def test_a_single_file_is_written_whole_or_not_at_all(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(LVTrackError, match="No space"):
        patch.setattr(os, "fsync", full_disk)
        folders.write_file(tmp_path / "lab.model", b"half")
    assert contents(tmp_path) == {}
    folders.write_file(tmp_path / "lab.model", b"whole")
    assert contents(tmp_path) == {"lab.model": b"whole"}
