"""Decides what a batch must run, and keeps two batches from sharing a folder."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from lvtrack.cohort.job import Job
from lvtrack.cohort.privacy import is_code
from lvtrack.cohort.saving import apply_new_facts
from lvtrack.export.files import DICOM_NOTE
from lvtrack.model.body import Body
from lvtrack.model.errors import LVTrackError
from lvtrack.store import folder as folders
from lvtrack.store.origin import completed
from lvtrack.store.run import Run, read_run

LOCK = ".lvtrack-batch.lock"
_LOCK_WAIT_S = 0.1


@contextmanager
def only_batch_in(output: Path) -> Iterator[None]:
    """Refuse a folder in which another batch is running.

    SQLite takes the system's own lock on an empty file, on any platform. The lock ends with the process,
    however that ends. Some cluster file systems have no locks: there `check_still_ours` guards the table.
    """
    output.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        try:
            database = held.enter_context(closing(sqlite3.connect(output / LOCK, timeout=_LOCK_WAIT_S)))
            database.execute("PRAGMA journal_mode = OFF")
            database.execute("BEGIN IMMEDIATE")
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise LVTrackError(
                    f"Another batch is running in {output}. Wait for it to end, or choose another folder."
                ) from None
        yield


def keep_protected(job: Job, run: Run, listed_before: Body | None) -> str | None:
    """Leave a person's work in place of the job's. Returns what its row must say, if anything.

    listed_before: the body size in the last batch's manifest, if that is known. One that has been mended since
        is applied. Otherwise the result's own stays, since its reader may have mended that.
    """
    state = run.state.capitalize()
    if changed := folders.changed_names(job.folder):
        return f"{state} and kept, but {changed[0]} is missing or was changed since."
    was_mended = listed_before not in (None, job.origin.body)
    body = job.origin.body if was_mended else Body()
    name = job.origin.name if is_code(job.origin.name) else ""
    apply_new_facts(job.folder, run, replace(job.origin, body=body, name=name))
    if not was_mended and completed(job.origin, run.origin).body != run.origin.body:
        return f"{state} and kept, with its own height and weight. The manifest gives others."
    if (job.folder / DICOM_NOTE).exists():
        return f"{state} and kept, without its DICOM objects: see {DICOM_NOTE}."
    if run.fingerprint != job.fingerprint:
        return f"{state} under other input, settings, version or model, and kept. Delete its folder to redo it."
    return None


def check_still_ours(job: Job) -> None:
    """Raise if another automatic run has replaced the job's result, so that no row shows that run's numbers."""
    run = read_run(job.folder)
    if run and not run.protected and run.fingerprint != job.fingerprint:
        raise LVTrackError("Another run wrote in this study's folder during the batch. Run again to redo it.")
