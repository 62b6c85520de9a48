"""Putting a result in the scene: what can be made ready on a thread, and then the writing of every output."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from LVParticleTrackLib import Charts, LongAxis, Models, MotionNodes, Nodes, Segments, StoredResult
from LVParticleTrackLib.Study import Study
from LVParticleTrackLib.Tasks import Task
from lvtrack.editing.history import History
from lvtrack.model.result import Result
from lvtrack.runtime.progress import Progress


@dataclass(frozen=True, eq=False)
class Outcome:
    """All that a run gives the scene."""

    result: Result
    history: History
    frames: list[Segments.Frame]
    fields: MotionNodes.Fields | None
    stored: str
    startedFrom: int | None


def prepare(
    result: Result, history: History, startedFrom: int | None, progress: Progress, shown: Outcome | None = None
) -> Outcome:
    """The labels of an image are drawn again only if it has changed since the outcome that is `shown`."""
    fields = MotionNodes.displacementFields(result.motion, progress) if result.motion else None
    if shown and shown.result.tracked is result.tracked:
        changed = _changed(result, shown.result)
        frames = [Segments.drawFrame(result, n, np.flatnonzero(changed[n]), old) for n, old in enumerate(shown.frames)]
    else:
        frames = [Segments.drawFrame(result, frame, range(result.cine.slices)) for frame in range(result.cine.frames)]
    return Outcome(result, history, frames, fields, StoredResult.encode(result), startedFrom)


def _changed(result: Result, earlier: Result) -> np.ndarray:
    """(frames, slices) bool: the images whose labels may differ, in two results of one tracking."""
    changed = np.full(result.delineation.lv.share.shape, result.settings.papillary != earlier.settings.papillary)
    for key, now in result.delineation.in_view().items():
        before = earlier.delineation.chamber(key)
        changed |= now.differs_from(before) | (now.tilts != before.tilts).any(axis=1, keepdims=True)
    return changed


def show(study: Study, outcome: Outcome) -> Task[None]:
    showBorders(study, outcome)
    yield from showRest(study, outcome)


def showBorders(study: Study, outcome: Outcome) -> None:
    """What the user can edit goes in at once, before any pause could let an edit in."""
    result, memory = outcome.result, study.memory
    study.marks, memory.shown = outcome.history.present, replace(outcome, fields=None, stored="")
    with Nodes.modifying(study.browser):
        Segments.show(study, outcome.frames, result.cine.grid)
        Models.showContours(study, result.delineation)
    StoredResult.write(study, outcome.stored)
    memory.result, memory.revision, memory.history = result, uuid.uuid4().hex, outcome.history
    if result.motion:
        memory.withMotion = result
    study.set("Shape", [int(size) for size in result.cine.grid.shape])
    study.set("StartedFrom", outcome.startedFrom)
    study.set("Revision", memory.revision)
    study.placeOutputs()


def showRest(study: Study, outcome: Outcome) -> Task[None]:
    yield from study.pausing(_rest(study, outcome))


def _rest(study: Study, outcome: Outcome) -> Iterator[None]:
    yield
    Charts.show(study, outcome.result)
    yield
    yield from LongAxis.show(study, outcome.result)
    yield from Models.showSurfaces(study, outcome.result)
    yield
    MotionNodes.showTransforms(study, outcome.fields)
    MotionNodes.showTracks(study, outcome.result)
    MotionNodes.colourWall(study, study.get("WallColour", "circumferential"))
