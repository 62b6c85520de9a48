"""`lvtrack batch`."""

import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lvtrack.cli.terminal import progress_bar
from lvtrack.cohort import plan
from lvtrack.cohort.cohort import COHORT_FILES, INDEX, Member, mark_review, write_cohort
from lvtrack.cohort.cohort_tables import TABLE
from lvtrack.cohort.executors import run_locally, run_on_cluster
from lvtrack.cohort.job import Job
from lvtrack.cohort.manifest import Entry, read_manifest
from lvtrack.export.report.wording import count
from lvtrack.export.results import DICOM_NOTE, read_run
from lvtrack.model.errors import LVTrackError
from lvtrack.model.norms import NormalRange
from lvtrack.model.provenance import Origin
from lvtrack.model.settings import Settings
from lvtrack.readers.spreadsheet import WORKBOOKS
from lvtrack.runtime import workers
from lvtrack.runtime.explain import explain
from lvtrack.runtime.extras import require_dicom_output
from lvtrack.store import folder as folders

_MANIFESTS = (".csv", ".tsv", ".txt")
_REVIEWED_BEFORE = "Reviewed under other input, settings, version or model, and kept. Delete its folder to redo it."


def run_batch(paths: Sequence[Path], settings: Settings, ranges: tuple[NormalRange, ...], arguments: Namespace) -> int:
    output = arguments.output.resolve()
    folders.check_free(output, COHORT_FILES)
    if read_run(output):
        raise LVTrackError(f"{output} holds one study's result. Choose another folder for the cohort.")
    if arguments.dicom and not arguments.scheduler:
        require_dicom_output()
    paths = [path for path in paths if not (arguments.ranges and path.resolve() == arguments.ranges.resolve())]
    studies = plan.named(_studies(paths, output, arguments.series))
    jobs, messages = [], {}
    earlier = plan.earlier_runs(output)
    places = plan.result_folders(studies, output, earlier)
    for study, folder in zip(studies, places, strict=True):
        try:
            if study.problem:
                raise LVTrackError(study.problem)
            origin = replace(study.origin, name=study.name, norms=replace(study.origin.norms, ranges=ranges))
            job = Job(origin, settings, folder, arguments.dicom, save_cine=arguments.save_cine)
            job = replace(job, fingerprint=plan.fingerprint(job))
            run = read_run(folder)
            if run and run.reviewed:
                messages[folder] = None if run.fingerprint == job.fingerprint else _REVIEWED_BEFORE
                if (folder / DICOM_NOTE).exists():
                    messages[folder] = f"Reviewed and kept, without its DICOM objects: see {DICOM_NOTE}."
                if changed := folders.changed_names(folder):
                    messages[folder] = f"Reviewed and kept, but {changed[0]} is missing or was changed since."
                else:
                    mark_review(folder, run, origin)
            elif not plan.is_done(job, run):
                jobs.append(job)
        except (LVTrackError, OSError) as error:
            messages[folder] = explain(error)
    print(f"{count(len(studies), 'study', 'studies')}, {len(jobs)} to run.", file=sys.stderr, flush=True)

    names = {folder: study.name for study, folder in zip(studies, places, strict=True)}
    messages |= _run(jobs, names, arguments) if jobs else {}
    pairs = zip(studies, places, strict=True)
    listed = write_cohort(output, [Member(s.name, folder.name, messages.get(folder), s.carried) for s, folder in pairs])
    for row in listed:
        if row.message:
            print(f"{row.name}{'' if row.metrics else ' failed'}: {row.message}", file=sys.stderr)
    for name, run in earlier.items():
        if output / name not in names and (not run or run.reviewed):
            held = "a reviewed result" if run else "a result that cannot be read"
            print(f"Not in the table: {output / name} holds {held}, of no study in this run.", file=sys.stderr)
    failed = sum(row.metrics is None for row in listed)
    print(f"{len(listed) - failed} ok, {failed} failed.\nTable: {output / TABLE}\nIndex: {output / INDEX}")
    return 1 if failed else 0


def _run(jobs: list[Job], names: dict[Path, str], arguments: Namespace) -> dict[Path, str | None]:
    if arguments.scheduler:
        outcomes = run_on_cluster(jobs, arguments.scheduler)
    else:
        outcomes = run_locally(jobs, arguments.workers or workers.count())
    errors = {}
    with progress_bar() as progress:
        progress(0, f"0/{len(jobs)}")
        for done, (job, error) in enumerate(outcomes, 1):
            errors[job.folder] = error
            line = f"{done}/{len(jobs)} {names[job.folder]} {'failed' if error else 'ok'}"
            progress(done / len(jobs), line)
            if not sys.stderr.isatty():  # A cluster job's log has no bar, and still needs a sign of life.
                print(line, file=sys.stderr, flush=True)
    return errors


def _studies(paths: Sequence[Path], output: Path, series: str | None) -> list[Entry]:
    """With absolute paths, which workers elsewhere need. A wildcard that also caught the output does no harm."""
    own = {output, *(output / name for name in (*COHORT_FILES, folders.RECORD))}
    studies = []
    for path in dict.fromkeys(Path(os.path.abspath(path)) for path in paths):  # noqa: PTH100 (A link keeps its own name.)
        try:
            inside = path.resolve().parent == output
            if path.resolve() in own or (inside and (run := read_run(path)) and run.fingerprint):
                continue
            studies += _listed_in(path)
        except (LVTrackError, OSError) as error:
            if len(paths) == 1:
                raise
            studies.append(Entry(Origin((path,)), problem=explain(error)))
    if not studies:
        raise LVTrackError("Only the output folder was given. Name the studies, or a manifest of them.")
    return [replace(study, origin=replace(study.origin, series=study.origin.series or series)) for study in studies]


def _listed_in(path: Path) -> list[Entry]:
    is_table = not path.is_dir() and path.suffix.lower() in (*_MANIFESTS, *WORKBOOKS)
    studies = read_manifest(path) if is_table else [Entry(Origin((path,)))]
    if studies[0].carried:
        print(f"{path.name}: carrying the columns {', '.join(studies[0].carried)} into {TABLE}.", file=sys.stderr)
    return studies
