"""`lvtrack batch`."""

import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from lvtrack.cli.terminal import progress_bar, say, warn
from lvtrack.cohort import plan, privacy
from lvtrack.cohort.batch import LOCK, check_still_ours, keep_protected, only_batch_in
from lvtrack.cohort.cohort import COHORT_FILES, INDEX, Member, listed_bodies, write_cohort
from lvtrack.cohort.cohort_tables import TABLE
from lvtrack.cohort.executors import run_locally, run_on_cluster
from lvtrack.cohort.job import Job
from lvtrack.cohort.manifest import Entry, read_manifest
from lvtrack.export.report.index import Listed
from lvtrack.export.report.wording import count
from lvtrack.model.errors import LVTrackError
from lvtrack.model.norms import NormalRange
from lvtrack.model.provenance import Origin
from lvtrack.model.settings import Settings
from lvtrack.readers.spreadsheet import WORKBOOKS
from lvtrack.runtime import workers
from lvtrack.runtime.explain import explain
from lvtrack.runtime.extras import require_dicom_output
from lvtrack.store import folder as folders
from lvtrack.store.run import Run, read_run

_MANIFESTS = (".csv", ".tsv", ".txt", *WORKBOOKS)
Messages = dict[Path, str | None]
"""By result folder: why its study failed, or what must be said of a result that was kept."""


def run_batch(paths: Sequence[Path], settings: Settings, ranges: tuple[NormalRange, ...], arguments: Namespace) -> int:
    output = arguments.output.resolve()
    folders.check_free(output, COHORT_FILES)
    if read_run(output):
        raise LVTrackError(f"{output} holds one study's result. Choose another folder for the cohort.")
    if arguments.dicom and not arguments.scheduler:
        require_dicom_output()
    if arguments.ranges:  # A wildcard may have caught it.
        paths = [path for path in paths if path.resolve() != arguments.ranges.resolve()]
    entries = plan.named(_entries(paths, output, arguments.series))
    if not arguments.keep_names:
        entries, changes = privacy.without_identities(entries)
        entries = plan.named(entries)  # Two studies of one exam get one code.
        for change in changes:
            warn(f"{change} --keep-names keeps it.")
    if carried := dict.fromkeys(heading for entry in entries for heading in entry.carried):
        warn(f"Carrying the columns {', '.join(carried)} into {TABLE}.")

    with only_batch_in(output):
        earlier = plan.earlier_runs(output)
        planned = plan.result_folders(entries, output, earlier)
        studies = dict(zip(map(privacy.folder_under_code, planned, entries), entries, strict=True))
        messages = _complete(studies, settings, ranges, arguments)
        members = []
        for folder, study in studies.items():
            message = messages.get(folder)
            if message and not arguments.keep_names:
                message = privacy.without_paths(message, study.origin, folder)
            members.append(Member(study.name, folder.name, message, study.carried, asdict(study.origin.body)))
        listed = write_cohort(output, members)

    left_out = {output / name: run for name, run in earlier.items() if output / name not in planned}
    for row, folder in zip(listed, studies, strict=True):
        if not row.metrics:
            warn(f"{row.name} failed: {messages.get(folder) or row.message}")  # The terminal may show its paths.
        elif row.message:
            warn(f"{row.name}: {row.message}")
    _show_outcome(listed, left_out, output)
    return 0 if all(row.metrics for row in listed) else 1


def _complete(
    studies: dict[Path, Entry], settings: Settings, ranges: tuple[NormalRange, ...], arguments: Namespace
) -> Messages:
    """Run each study, unless its folder holds this very result or a person's work."""
    messages: Messages = {}
    done = []
    to_run = []
    bodies_before = listed_bodies(arguments.output.resolve())
    for folder, study in studies.items():
        try:
            job = _job(study, folder, settings, ranges, arguments)
            run = read_run(folder)
            if run and run.protected:
                messages[folder] = keep_protected(job, run, bodies_before.get(folder))
            elif plan.is_done(job, run):
                done.append(job)
            else:
                to_run.append(job)
        except (LVTrackError, OSError) as error:
            messages[folder] = explain(error)
    warn(f"{count(len(studies), 'study', 'studies')}, {len(to_run)} to run.")

    errors = _run(to_run, arguments) if to_run else {}
    done += [job for job in to_run if job.folder in errors and errors[job.folder] is None]
    messages |= errors
    for job in done:
        try:
            check_still_ours(job)
        except (LVTrackError, OSError) as error:
            messages[job.folder] = explain(error)
    return messages


def _job(study: Entry, folder: Path, settings: Settings, ranges: tuple[NormalRange, ...], arguments: Namespace) -> Job:
    if study.problem:
        raise LVTrackError(study.problem)
    norms = replace(study.origin.norms, ranges=ranges)
    origin = replace(study.origin, name=study.name, norms=norms)
    job = Job(origin, settings, folder, dicom=arguments.dicom, save_cine=arguments.save_cine, stl=arguments.stl)
    return replace(job, fingerprint=plan.fingerprint(job))


def _run(jobs: list[Job], arguments: Namespace) -> Messages:
    if arguments.scheduler:
        outcomes = run_on_cluster(jobs, arguments.scheduler)
    else:
        outcomes = run_locally(jobs, arguments.workers or workers.count())
    errors = {}
    with progress_bar() as progress:
        progress(0, f"0/{len(jobs)}")
        for finished, (job, error) in enumerate(outcomes, 1):
            errors[job.folder] = error
            line = f"{finished}/{len(jobs)} {job.origin.name} {'failed' if error else 'ok'}"
            progress(finished / len(jobs), line)
            if not sys.stderr.isatty():  # A cluster job's log has no bar, and still needs a sign of life.
                warn(line)
    return errors


def _show_outcome(listed: list[Listed], left_out: dict[Path, Run | None], output: Path) -> None:
    for folder, run in left_out.items():
        if run is None or run.protected:
            held = f"a {run.state} result" if run else "a result that cannot be read"
            warn(f"Not in the table: {folder} holds {held}, of no study in this run.")
    failed = sum(row.metrics is None for row in listed)
    say(f"{len(listed) - failed} ok, {failed} failed.")
    say(f"Table: {output / TABLE}")
    say(f"Index: {output / INDEX}")


def _entries(paths: Sequence[Path], output: Path, series: str | None) -> list[Entry]:
    """With absolute paths, which workers elsewhere need."""
    absolute = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (A link keeps its own name.)
    entries = []
    for path in dict.fromkeys(absolute):
        try:
            if not _is_output(path, output):
                entries += _entries_in(path)
        except (LVTrackError, OSError) as error:
            if len(paths) == 1:
                raise
            entries.append(Entry(Origin((path,)), problem=explain(error)))
    if not entries:
        raise LVTrackError("Only the output folder was given. Name the studies, or a manifest of them.")
    return [_with_default_series(entry, series) for entry in entries]


def _with_default_series(entry: Entry, series: str | None) -> Entry:
    return replace(entry, origin=replace(entry.origin, series=entry.origin.series or series))


def _is_output(path: Path, output: Path) -> bool:
    """Whether a wildcard has caught something that a batch wrote."""
    path = path.resolve()
    if path.parent != output:
        return path == output
    if path.name in (*COHORT_FILES, folders.RECORD, LOCK):
        return True
    run = read_run(path)
    return bool(run and run.fingerprint)


def _entries_in(path: Path) -> list[Entry]:
    if path.is_dir() or path.suffix.lower() not in _MANIFESTS:
        return [Entry(Origin((path,)))]
    return read_manifest(path)
