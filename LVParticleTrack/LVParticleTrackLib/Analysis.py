"""Tasks that take a study's marks and settings to a result, and put that result in the scene."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path
from typing import Any

import slicer

from LVParticleTrackLib import Outputs, PointLists, Segments, StoredResult
from LVParticleTrackLib.Loading import cineOf
from LVParticleTrackLib.Marks import Marks, samePoints
from LVParticleTrackLib.Study import Study
from LVParticleTrackLib.Tasks import Task
from lvtrack import pipeline
from lvtrack.editing.applying import Editor
from lvtrack.editing.changes import Change, changed_chambers, with_labels
from lvtrack.editing.history import History
from lvtrack.editing.painting import with_paint
from lvtrack.model.chamber import Chamber
from lvtrack.model.cine import Cine, Exam
from lvtrack.model.edits import Edits, pack
from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import SHORT_AXIS
from lvtrack.model.landmarks import Labelled
from lvtrack.model.result import Result
from lvtrack.model.settings import Settings
from lvtrack.readers.labels import Layer, labels_from_arrays
from lvtrack.readers.views import read_views
from lvtrack.runtime import blas
from lvtrack.runtime.progress import Progress, portion

Step = Callable[[History, Result], History]


@dataclass(frozen=True, eq=False)
class _Request:
    """All that a run takes from the scene."""

    cine: Cine
    previous: Result | None
    withMotion: Result | None
    history: History
    marks: Marks
    touched: dict[int, dict[int, Segments.Mask]]
    checksums: list[list[int]]
    settings: Settings
    follow: tuple[Labelled, ...]
    firstMasks: list[Segments.Mask]
    startedFrom: int | None
    shown: Outputs.Outcome | None
    layers: Sequence[Layer] = ()
    views: tuple[Cine, ...] = ()


def applying(change: Change) -> Step:
    """A change as one step to undo."""

    def step(history: History, result: Result) -> History:
        marks = history.present
        edits = change(marks.edits(result.cine.grid), result)
        return history.then(marks.withEdits(edits, result.exam.grids))

    return step


def together(changes: Iterable[Change]) -> Change:
    """Changes that do not depend on each other, as one."""
    parts = list(changes)
    return lambda edits, result: reduce(lambda sofar, change: change(sofar, result), parts, edits)


def undoing(history: History, result: Result) -> History:
    return history.undone()


def redoing(history: History, result: Result) -> History:
    return history.redone()


def track(study: Study) -> Task[Result]:
    """Run the method afresh, with all of the study's settings, marks and edits."""
    return _update(study, [], whole=True, force=True)


def refresh(study: Study) -> Task[Result]:
    """Bring the result up to date with the scene. Only new fiducials or settings make the method run again."""
    return _update(study, [], whole=True, force=False)


def correct(study: Study, steps: list[Step]) -> Task[Result]:
    """Count the steps and any change in the scene. Motion is left for `track`, so that the answer comes at once."""
    return _update(study, steps, whole=False, force=False)


def useLabels(study: Study, node: slicer.vtkMRMLSegmentationNode, frame: int) -> Task[Result]:
    """Take a segmentation's images as given, tracking first if there is no result."""
    if study.settings.method != "particle":
        raise LVTrackError("Only the default method takes labels. Zhu 2008 can start from a first-frame segmentation.")
    layers, isFirst = Segments.layersOf(study, node, frame), (yield from resultOf(study)) is None
    return (yield from _update(study, [], whole=isFirst, force=False, layers=layers))


def useViews(study: Study, paths: Sequence[Path]) -> Task[Result]:
    """Track afresh, with these files as the long-axis views."""
    pipeline.check_uses_long_axis(study.settings)
    views = yield lambda progress: read_views(paths)
    return (yield from _update(study, [], whole=True, force=True, views=views))


def foresee(result: Result | None, change: Change | None) -> Chamber | None:
    """The chamber in the stack that a change would give, with nothing measured or kept. None if it would be refused."""
    if result and change:
        with suppress(LVTrackError), blas.on_one_thread():
            edits = change(result.edits, result)
            for structure, view in changed_chambers(edits, result.edits):
                if view == SHORT_AXIS:
                    return Editor.of(result, edits).chamber(structure)
    return None


def resultOf(study: Study) -> Task[Result | None]:
    """The last result, which a reopened scene has stored. None if there is none, or the cine has changed since."""
    cine, memory, store = (yield from cineOf(study)), study.memory, study.reference(StoredResult.ROLE)
    revision = store and study.get("Revision")
    if revision and (memory.revision != revision or not memory.result or memory.result.cine is not cine):
        result = yield StoredResult.reader(study, cine)
        study.checkExists()
        listIsLost = result and not study.reference("Points")
        marks = Marks.of(result.edits, result.exam.grids) if listIsLost else study.marks
        memory.result, memory.revision, memory.history = result, revision, History(marks)
        memory.withMotion = result if result and result.motion else None
    return memory.result if memory.result and memory.result.cine is cine else None


def restorePoints(study: Study) -> bool:
    """Bring back a deleted point list, since the result rests on it. Whether that was needed."""
    history = study.memory.history
    lost = history and history.present.points and not study.reference("Points") and study.reference(StoredResult.ROLE)
    if history and lost:
        study.marks = history.present
    return bool(lost)


def _update(study: Study, steps: list[Step], whole: bool, force: bool, **given: Any) -> Task[Result]:
    previous, cine = (yield from resultOf(study)), (yield from cineOf(study))
    if previous is None and not whole:
        raise LVTrackError("There is no result to correct. Press Track first.")
    while True:
        restorePoints(study)
        stamps, request = Segments.stamps(study), replace(_request(study, cine, previous), **given)
        outcome = yield partial(_compute, request, steps, whole, force)
        study.checkExists()
        # Marks made while the work was away must not be overwritten, so the work is done again with them.
        if stamps == Segments.stamps(study) and request.marks.same_marks(study.marks):
            break
    if outcome is None:
        assert previous is not None
        study.memory.labelStamps = stamps
        return previous
    yield from Outputs.show(study, outcome)
    return outcome.result


def _request(study: Study, cine: Cine, previous: Result | None) -> _Request:
    marks, checksums = study.marks, study.get("Checksums", [])
    sameShape = (len(checksums), *cine.grid.shape) == (cine.frames, *study.get("Shape", ()))
    if marks.painted and not sameShape:
        raise LVTrackError("The cine's size has changed under the painted edits. Restore it, or track a copy of it.")
    return _Request(
        cine,
        previous,
        study.memory.withMotion,
        study.memory.history or History(marks),
        marks,
        Segments.touchedFrames(study) if sameShape else {},
        checksums,
        study.settings,
        PointLists.readPoints(study.reference("Follow"), study.space),
        Segments.firstFrameMasks(study),
        study.get("StartedFrom"),
        study.memory.shown,
    )


def _compute(
    request: _Request, steps: list[Step], whole: bool, force: bool, progress: Progress
) -> Outputs.Outcome | None:
    """None where nothing has changed."""
    cine, previous, grid = request.cine, request.previous, request.cine.grid
    painted = Segments.findPaint(request.touched, request.checksums, grid)
    exam = previous.exam if previous else Exam.of(cine)
    exam = replace(exam, unnamed=request.views) if request.views else exam
    marks = request.marks
    if painted:
        marks = marks.withEdits(with_paint(marks.edits(grid), painted, grid, previous), exam.grids)
    history = request.history.then(marks)
    settings, follow = (request.settings, request.follow) if whole else (replace(request.settings, strain=False), ())
    labels = labels_from_arrays(cine, request.layers, settings.papillary, rv=settings.rv) if request.layers else None
    if (
        labels and previous and labels.lie_on(previous.tracked.delineation.lv)
    ):  # Then they are the last word, as paint is.
        steps, labels = [*steps, applying(with_labels(labels))], None
    for step in steps:
        assert previous is not None
        history = step(history, previous)
    start = Segments.firstLabels(request.firstMasks, grid) if request.firstMasks else None
    startedFrom, first = (None, None) if start is None else (zlib.crc32(start.tobytes()), pack(start))
    if previous and settings.method == "zhu2008" and startedFrom == request.startedFrom:
        # An opened folder's labels are in no node, and a node's are not in a result of format 1.
        first = first or previous.edits.first_labels
        previous = replace(previous, edits=replace(previous.edits, first_labels=first))
    edits, kept = replace(history.present.edits(grid), first_labels=first, follow=follow), request.withMotion
    if previous and not (force or labels):
        if not (painted or steps) and _answers(previous, edits, settings, whole):
            return None
        withFollow = replace(edits, follow=request.follow)
        if kept and kept.tracked is previous.tracked and _answers(kept, withFollow, request.settings, whole=True):
            return Outputs.prepare(kept, history, startedFrom, progress)
    share = 0.6 if settings.strain or follow else 0.95
    result = pipeline.run(exam, edits, settings, previous, portion(progress, 0, share), labels=labels, afresh=force)
    marks = history.present.withEdits(result.edits, result.exam.grids)  # The run may have added to them.
    history = history.then(marks) if labels else replace(history, present=marks)
    return Outputs.prepare(result, history, startedFrom, portion(progress, share, 1), request.shown)


def _answers(result: Result, edits: Edits, settings: Settings, whole: bool) -> bool:
    """Whether a result is that of these inputs: of the `whole` of them, or of those that shape the contours."""
    had = result.edits
    return (
        (settings if whole else replace(settings, strain=result.settings.strain)) == result.settings
        and (not whole or samePoints(edits.follow, had.follow))
        and edits.first_labels == had.first_labels
        and edits.same_marks(had)
    )
