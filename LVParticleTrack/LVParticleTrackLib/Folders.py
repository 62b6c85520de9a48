"""Tasks between a study and a result folder, as the command line writes it."""

import logging
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import vtk

from LVParticleTrackLib import Analysis, Cines, Loading, Outputs, PointLists, Segments
from LVParticleTrackLib.Marks import Marks
from LVParticleTrackLib.Study import Study
from LVParticleTrackLib.Tasks import Task
from lvtrack.cohort.cohort import member_of
from lvtrack.cohort.saving import save_correction
from lvtrack.editing.history import History
from lvtrack.export.history import edit_counts, merged
from lvtrack.export.results import folder_key, open_result, read_history, write_result
from lvtrack.model.cine import Cine
from lvtrack.model.errors import LVTrackError
from lvtrack.model.provenance import HistoryEntry, Origin
from lvtrack.model.result import Result, Review
from lvtrack.readers.naming import name_of
from lvtrack.readers.point_list import points_used
from lvtrack.readers.points import encode_points
from lvtrack.runtime.progress import Progress
from lvtrack.store.folder import write_file

_SEEN = "SeenRevisions"
_HISTORY = "History"


@dataclass(frozen=True, eq=False)
class Opened:
    """All of a result folder that can be made ready without the scene."""

    folder: Path
    outcome: Outputs.Outcome
    origin: Origin
    seen: dict[str, str]
    images: list[vtk.vtkImageData]


def read(folder: Path, cine: Cine | None, progress: Progress) -> Opened:
    seen: dict[str, str] = {}
    result, origin = open_result(folder, cine, progress, seen)
    outcome = Outputs.prepare(result, History(Marks.of(result.edits, result.exam.grids)), None, progress)
    return Opened(folder, outcome, origin, seen, [] if cine else Cines.imagesOf(result.cine))


def place(loader: Loading.Loader, opened: Opened, study: Study | None = None) -> Study:
    """Put it in the scene as far as the borders. `Outputs.showRest` does the rest."""
    result = opened.outcome.result
    if study:
        study.checkExists()
        study.body = opened.origin.body
        study.norms = opened.origin.norms
    else:
        study = loader.fromImages(result.cine, opened.images, name_of([opened.folder]), opened.origin)
    study.settings = result.settings
    study.frame = result.volumes.ed_frame
    if result.edits.follow or study.reference("Follow"):
        PointLists.writePoints(study.followList(), result.edits.follow, study.space)
    Outputs.showBorders(study, opened.outcome)
    study.set("ResultFolder", str(opened.folder.absolute()))
    study.set(_SEEN, opened.seen)
    study.set("Comment", _commentOf(result))
    _keepHistory(study, result.history)
    _markSaved(study, result, _state(study))
    return study


def openResult(loader: Loading.Loader, folder: Path, study: Study | None = None) -> Task[Study]:
    """Show a folder's result on a new study, or on one that holds the same images and has no result yet."""
    if study and study.get("Revision"):
        raise LVTrackError(f"{study.name} has a result already. Load the cine again, and open the folder on that.")
    cine = (yield from Loading.cineOf(study)) if study else None
    opened = yield lambda progress: read(folder, cine, progress)
    study = place(loader, opened, study)
    yield from Outputs.showRest(study, opened.outcome)
    return study


def export(study: Study, folder: Path, reader: str = "", saveCine: bool = False) -> Task[str]:
    """Into the folder that it was opened from, or its own in a cohort, this saves a review. Gives any warning."""
    wasOpened = bool(study.resultFolder and folder.resolve() == study.resultFolder.resolve())
    isReview = wasOpened or member_of(folder) is not None
    result = yield from Analysis.refresh(study)
    result = replace(result, history=_history(study, result))
    comment = study.get("Comment", "")
    if isReview or reader.strip() or comment != _commentOf(result):
        result = replace(result, review=Review(reader.strip(), comment=comment))
    origin = study.origin
    if study.volume.GetParentTransformNode() is not study.space:
        origin = replace(origin, inputs=())  # Under that transform, the files no longer give the same cine.
    seen = study.get(_SEEN, {})
    seenBefore = seen.get(folder_key(folder))
    state = _state(study)

    def write(progress: Progress) -> str:
        progress(0.5, "Writing")
        if isReview:
            body = origin.body if wasOpened or origin.body.height_cm else None
            norms = origin.norms if wasOpened or origin.norms.ranges else None
            return save_correction(result, folder, body, seen, norms)
        write_result(result, folder, origin, save_cine=saveCine, corrected=bool(edit_counts(result)), seen=seen)
        return ""

    try:
        warning = yield write
    finally:  # The folder may have been written even if its cohort's table was not.
        study.set(_SEEN, seen)
        if seen.get(folder_key(folder)) != seenBefore:
            _keepHistory(study, read_history(folder))
    if warning:
        logging.warning(warning)
    if wasOpened or not study.resultFolder:
        _markSaved(study, result, state)
    return warning


def isUnsaved(study: Study) -> bool:
    """Whether closing it would lose anything that its result folder, or its last export, lacks."""
    if not (study.get("Revision") or study.marks.points):
        return False
    hasNewPaint = study.memory.result and Segments.stamps(study) != study.memory.labelStamps
    return bool(hasNewPaint) or study.get("Saved") != _state(study)


def _commentOf(result: Result) -> str:
    return result.review.comment if result.review else ""


def _markSaved(study: Study, result: Result, state: int) -> None:
    study.set("Saved", state)
    study.set("Review", result.review and asdict(result.review))


def _history(study: Study, result: Result) -> tuple[HistoryEntry, ...]:
    """The result's history, with the saves made since the scene stored it."""
    return merged(result.history, [HistoryEntry(**entry) for entry in study.get(_HISTORY, [])])


def _keepHistory(study: Study, history: Sequence[HistoryEntry]) -> None:
    study.set(_HISTORY, [asdict(entry) for entry in history])


def _state(study: Study) -> int:
    """A checksum of all that the user chose, and of the volumes that came of it."""
    marks = study.marks
    result = study.memory.result
    points = [f"{label} {x:.3f} {y:.3f} {z:.3f}" for label, (x, y, z) in marks.points]
    painted = sorted(marks.painted.items())
    chosen = points, painted, study.settings, study.body, study.norms, study.get("Comment", "")
    volumesMl = result and result.volumes.cavity_ml.round(6).tolist()
    return zlib.crc32(repr((chosen, volumesMl)).encode())


def saveBack(study: Study, reader: str = "") -> Task[str]:
    """Save over the folder that the study was opened from, as reviewed, and update its row in the cohort."""
    if study.resultFolder is None:
        raise LVTrackError(f"{study.name} was not opened from a result folder. Export it instead.")
    return (yield from export(study, study.resultFolder, reader))


def allowReplacing(study: Study, folder: Path, revision: str) -> None:
    """The user has agreed to lose the result that a `Superseded` error named, and only that one."""
    study.set(_SEEN, study.get(_SEEN, {}) | {folder_key(folder): revision})


def exportPoints(study: Study, path: Path) -> Task[None]:
    result = yield from Analysis.correct(study, [])
    write_file(path, encode_points(points_used(result)))
