"""The cohort's table and index page. Both are rebuilt from the result folders, so they cannot drift from them."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from lvtrack.cohort.cohort_tables import CURVES, SEGMENTS, TABLE, cohort_tables, tidy_lines
from lvtrack.export.report.index import Listed, index_page
from lvtrack.export.report.summary import Metrics
from lvtrack.export.results import (
    IMAGES,
    METRICS,
    REPORT,
    RUN,
    STORE,
    THUMBNAIL,
    Run,
    check_dicom,
    open_result,
    read_run,
    write_result,
)
from lvtrack.model.body import Body
from lvtrack.model.errors import LVTrackError
from lvtrack.model.norms import Norms
from lvtrack.model.provenance import Origin
from lvtrack.model.result import Result
from lvtrack.readers.study import read_study
from lvtrack.runtime.explain import explain
from lvtrack.store import folder as folders
from lvtrack.store.stored import check_version

MEMBERS, INDEX = "cohort.json", "index.html"
COHORT_FILES = (MEMBERS, INDEX, TABLE, SEGMENTS, CURVES)
FORMAT_VERSION = 2
_QUOTED_ERROR = re.compile(r"^(Unexpected \w+): .*", re.DOTALL)
"""Release 0.1.0 stored a library's own text, which may hold a header."""


@dataclass(frozen=True)
class Member:
    """A study of the cohort. `folder` is a name inside the cohort's folder; `error` is why its last run failed.

    carried: the manifest's other cells, by heading.
    """

    name: str
    folder: str
    error: str | None = None
    carried: dict[str, str] = field(default_factory=dict, compare=False)


class _Overtaken(Exception):
    """Another process wrote the cohort's files while these were being made."""


def write_cohort(output: Path, members: Sequence[Member] | None = None, mended: str = "") -> list[Listed]:
    """Write the cohort's own files, all or none, and return what they list.

    members: by default those of the last batch. mended: a member's folder that has a new result since it failed.
    """

    def check() -> None:
        if folders.peek(output, folders.RECORD) != before:
            raise _Overtaken

    while True:
        before = folders.read_files(output, folders.RECORD)
        current = [replace(each, error=None) if each.folder == mended else each for each in members or _members(output)]
        listed = _with_other_models_named([replace(_listed(each, output), carried=each.carried) for each in current])
        record = {"format_version": FORMAT_VERSION, "studies": list(map(vars, current))}
        tables = cohort_tables(listed)
        files = {MEMBERS: json.dumps(record, indent=1).encode(), INDEX: index_page(listed, list(tables)), **tables}
        with suppress(_Overtaken):
            folders.write_files(output, files, check=check)
            return listed


def result_folders_in(cohort: Path) -> list[Path]:
    return [cohort / member.folder for member in members_of(cohort)]


def members_of(cohort: Path) -> list[Member]:
    """A cohort's studies or, of a folder that no batch wrote, the result that it is or those directly inside it."""
    if not cohort.is_dir():
        raise LVTrackError(f"{cohort} is not a folder. Give the one that `lvtrack batch` wrote.")
    if (cohort / STORE).exists():
        return [Member(cohort.resolve().name, "")]
    if members := _members(cohort) or [Member(name, name) for name in results_in(cohort)]:
        return members
    raise LVTrackError(f"{cohort} holds no result. Give the folder that `lvtrack batch` wrote.")


def results_in(folder: Path) -> list[str]:
    """The names of the result folders, whole or not, directly inside one."""
    return sorted({path.parent.name for name in (METRICS, STORE) for path in folder.glob(f"[!.]*/{name}")})


def listed_in(cohort: Path) -> dict[Path, Listed]:
    """What the cohort's index says, or would say, of each of `result_folders_in`."""
    return {cohort / member.folder: _listed(member, cohort) for member in members_of(cohort)}


def member_of(folder: Path) -> Member | None:
    """The study whose row a cohort takes from this folder."""
    folder = folder.resolve()
    # Compared as paths, which on Windows ignores case.
    return next((each for each in _members(folder.parent) if folder.parent / each.folder == folder), None)


def save_result(result: Result, folder: Path, origin: Origin, dicom: bool = False, save_cine: bool = False) -> Metrics:
    """Write a result outside a batch. A cohort's folder takes only its own study's, and its row follows."""
    if member := member_of(folder):
        held = _held(folder, result)[0].origin
        origin = replace(
            origin, name=origin.name or held.name, norms=held.norms if origin.norms == Norms() else origin.norms
        )
    metrics = write_result(result, folder, origin, dicom=dicom, save_cine=save_cine)
    if member:
        _update_row(folder, member.folder)
    return metrics


def save_correction(
    result: Result,
    folder: Path,
    body: Body | None = None,
    seen: dict[str, str] | None = None,
    norms: Norms | None = None,
) -> str:
    """Save a reviewed result over the one in `folder`, and update its row if the folder belongs to a cohort.

    `body` and `norms` replace the folder's, where they differ from them. `seen` is as for `write_result`.
    Returns what the reviewer must be told, if anything.
    """
    run, held = _held(folder, result)
    origin = replace(run.origin, norms=norms or run.origin.norms)
    if body and replace(body, from_dicom=origin.body.from_dicom) != origin.body:
        origin = replace(origin, body=body)
    fingerprint = run.fingerprint if held.settings == result.settings else run.fingerprint and "other settings"
    note = _save_review(result, folder, origin, fingerprint, seen)
    _update_row(folder)
    return note


def mark_review(folder: Path, run: Run, wanted: Origin) -> None:
    """Hold a reviewed result to the normal ranges of `wanted`, if they are new. No contour or measure changes."""
    if run.origin.norms != wanted.norms and (run.origin.norms.ranges or wanted.norms.ranges):
        seen: dict[str, str] = {}
        result, _ = open_result(folder, read_study(wanted.inputs, wanted.series), seen=seen)
        _save_review(result, folder, replace(run.origin, norms=wanted.norms), run.fingerprint, seen)


def _save_review(
    result: Result, folder: Path, origin: Origin, fingerprint: str | None, seen: dict[str, str] | None
) -> str:
    """With the optional files that the folder has."""
    names, note = folders.written_names(folder), ""
    objects = [name for name in names if name.startswith("dicom/")]
    try:
        if objects:
            check_dicom(result.cine)
    except LVTrackError as error:
        folders.check_free(folder, objects)  # One that was edited would stay, out of date.
        note = f"The folder's DICOM objects were out of date, and are removed. {error} Then save again."
    dicom, save_cine = note or bool(objects), IMAGES in names
    write_result(
        result, folder, origin, dicom=dicom, save_cine=save_cine, reviewed=True, fingerprint=fingerprint, seen=seen
    )
    return note


def _held(folder: Path, result: Result) -> tuple[Run, Result]:
    """What the folder holds, which must be of the same images as `result`."""
    try:
        if run := read_run(folder):
            return run, open_result(folder, result.cine)[0]
        cause = "It holds no result to correct."
    except LVTrackError as error:
        cause = str(error)
    owner = f", which a cohort keeps for the study {member.name}" if (member := member_of(folder)) else ""
    raise LVTrackError(f"This result cannot be saved in {folder}{owner}. Choose another folder. ({cause})")


def _update_row(folder: Path, mended: str = "") -> None:
    try:
        if member_of(folder):
            write_cohort(folder.resolve().parent, mended=mended)
    except (LVTrackError, OSError) as error:
        raise LVTrackError(f"The result is saved, but not its cohort row. {explain(error)} Then save again.") from error


def _members(output: Path) -> list[Member]:
    files = folders.read_files(output, MEMBERS, folders.RECORD)
    if MEMBERS.encode() not in files.get(folders.RECORD, b"") or MEMBERS not in files:
        return []
    try:
        record = json.loads(files[MEMBERS])
        check_version(record["format_version"], FORMAT_VERSION)
        members = [Member(**fields) for fields in record["studies"]]
    except (ValueError, KeyError, TypeError):
        raise LVTrackError(f"{output / MEMBERS} is damaged. Delete it, and run the batch again.") from None
    return [replace(each, error=each.error and _QUOTED_ERROR.sub(r"\1.", each.error)) for each in members]


def _listed(member: Member, output: Path) -> Listed:
    """Each review rewrites the whole table, so a folder whose files have not changed is not read again."""
    with suppress(OSError):
        files = ((output / member.folder / name).stat() for name in (folders.RECORD, RUN, STORE, METRICS))
        listed = _read_listed(member, output.resolve(), tuple((f.st_ino, f.st_size, f.st_mtime_ns) for f in files))
        if listed.metrics:
            return listed
    return _read_listed.__wrapped__(member, output, ())


@lru_cache(10_000)
def _read_listed(member: Member, output: Path, stamp: tuple) -> Listed:
    folder = output / member.folder
    try:
        run = read_run(folder)
        if member.error and not (run and run.reviewed):
            return Listed(member.name, member.error)
        content = folders.read_intact(folder, METRICS)
    except (LVTrackError, OSError) as error:
        return Listed(member.name, explain(error))
    metrics = json.loads(content)
    brief = {key: value for key, value in metrics.items() if key not in ("curves", "segments", "views")}
    links = f"{member.folder}/{REPORT}", f"{member.folder}/{THUMBNAIL}"
    return Listed(member.name, member.error or "", brief, bool(run and run.reviewed), *links, {}, tidy_lines(metrics))


def _with_other_models_named(listed: list[Listed]) -> list[Listed]:
    """A reviewed result keeps its model when the rest of the cohort is run with another."""
    models = [study.metrics and study.metrics.get("provenance", {}).get("model", "unrecorded") for study in listed]
    usual = Counter(filter(None, models)).most_common(1)
    return [
        replace(study, message=f"{study.message} Its model is {model}, and most rows' is {usual[0][0]}.".strip())
        if model and model != usual[0][0]
        else study
        for study, model in zip(listed, models, strict=True)
    ]
