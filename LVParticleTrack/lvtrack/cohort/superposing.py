"""Chooses the images on which two results' borders are compared, and brings both onto one grid."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lvtrack.export.report.summary import Metrics
from lvtrack.measures.overlap import thirds_of
from lvtrack.model.comparison import PHASES, SIDES, Superposed
from lvtrack.model.contours import MYOCARDIUM
from lvtrack.model.errors import LVTrackError
from lvtrack.readers.labels import resample_labels
from lvtrack.store.drawing import Drawing
from lvtrack.store.stored import same_brightness, same_place


@dataclass(frozen=True, eq=False)
class Reading:
    """One cohort's result for a study. `drawing` is the reason why there is none, where it cannot be read."""

    folder: Path
    metrics: Metrics
    drawing: Drawing | str
    reviewed: bool
    intact: bool


def superpose(cohort: Reading, reference: Reading) -> tuple[int, dict[str, Superposed], list[str]]:
    """Which side leads, both results by phase, and what the user must know of them.

    The leader's grid, phases and drawn images are used. It is the reference, unless only the cohort was drawn.
    """
    readings, drawings, notes = (cohort, reference), [], []
    for side, reading in zip(SIDES, readings, strict=True):
        if isinstance(reading.drawing, str):
            raise LVTrackError(f"In the {side}: {reading.drawing}")
        drawings.append(reading.drawing)
    drawn = [_drawn(reading, drawing) for reading, drawing in zip(readings, drawings, strict=True)]
    lead = int(drawn[1].any() or not drawn[0].any())
    leader, other = drawings[lead], drawings[1 - lead]
    grid, frames = leader.cine.grid, _phases(readings[lead].metrics, drawn[lead])

    if same_grid := same_place(grid, other.cine.grid):
        in_step = same_brightness(leader.brightness, other.brightness)
    else:  # Two phases may have been given in either order, but a whole cycle keeps its frames.
        in_step = leader.cine.frames == other.cine.frames > 2
        notes.append("The two lie on different grids, and were matched by position. Check that they are of one scan.")
    others = frames if in_step else _phases(readings[1 - lead].metrics, drawn[1 - lead])
    if not in_step:
        notes.append("The two were not made from the same images, so each one's own ED and ES were compared.")
    frames = {phase: frame for phase, frame in frames.items() if phase in others}
    if not frames:
        raise LVTrackError("The two results have no phase in common.")
    led, followed = leader.labels({*frames.values()}), other.labels({others[phase] for phase in frames})
    phases = {}
    for phase, frame in frames.items():
        labels, given = led[frame], drawn[lead][frame]
        slices = np.flatnonzero(_counted(labels, given))
        both = resample_labels(followed[others[phase]], other.cine.grid, grid)[slices], labels[slices]
        walled = not given.any() or MYOCARDIUM in labels[leader.given_epi[frame]]
        order, thirds = 1 if lead else -1, thirds_of(labels, leader.base_first)
        both_frames = (others[phase], frame) if lead else (frame, others[phase])
        theirs, own, right = other.right(others[phase]), leader.right(frame), None
        if theirs is not None and own is not None:
            right = np.stack([resample_labels(theirs, other.cine.grid, grid), own][::order])[:, slices]
        phases[phase] = Superposed(both_frames, slices, np.stack(both[::order]), thirds[slices], walled, right)
    if not (same_grid or any(each.labels.all(axis=0).any() for each in phases.values())):
        raise LVTrackError(
            "The two results lie on different grids, and their hearts do not meet in the scanner's space."
        )
    for phase in (phase for phase, each in phases.items() if not each.walled):
        note = f"At {phase.upper()} the {SIDES[lead]} has only its cavity drawn, so the wall is not compared there."
        notes.append(note + " Its mass rests on tracking." * (phase == "ed"))
    for side, reading, own in zip(SIDES, readings, drawn, strict=True):
        notes += _partly_drawn(side, reading.metrics, own)
    if drawn[lead].any() and any(len(each.slices) < grid.shape[0] for each in phases.values()):
        notes.append(
            f"The {SIDES[lead]} was drawn on some slices only. Borders are compared on those, but its volumes "
            "and mass rest partly on tracking."
        )
    if in_step and drawn[0].any() and not all(drawn[0][each.frames[0]].any() for each in phases.values()):
        notes.append(
            "The two were drawn on different frames. On the reference's, the cohort's borders are tracked ones."
        )
    return lead, phases, notes


def _drawn(reading: Reading, drawing: Drawing) -> np.ndarray:
    """(frames, slices) the images to which a comparison must keep. A reviewer who paints some answers for them all."""
    return drawing.given & (drawing.imported or not reading.reviewed)


def _phases(metrics: Metrics, drawn: np.ndarray) -> dict[str, int]:
    """ED and ES or, where they were not drawn, the fullest and the emptiest frames that were."""
    frames = {phase: frame for phase in PHASES if (frame := metrics[f"{phase}_frame"]) is not None}
    if not drawn.any():
        return frames
    cavity_ml, choices = np.array(metrics["curves"]["cavity_ml"]), np.flatnonzero(drawn.any(axis=1))
    ends = dict(zip(PHASES, choices[np.argsort(-cavity_ml[choices], kind="stable")[[0, -1]]].tolist(), strict=True))
    frames = {phase: frame if frame in choices else ends[phase] for phase, frame in frames.items()}
    if len(frames) == 2 and frames["ed"] == frames["es"]:
        del frames["es" if cavity_ml[frames["ed"]] >= (cavity_ml.max() + cavity_ml.min()) / 2 else "ed"]
    return frames


def _counted(labels: np.ndarray, given: np.ndarray) -> np.ndarray:
    """(slices,) bool. A reader who drew an end slice has also left out all beyond it."""
    used = np.flatnonzero(labels.any(axis=(1, 2)))
    if not (given.any() and len(used)):
        return given | ~given.any()
    return given | given[np.clip(np.arange(len(given)), used[0], used[-1])]


def _partly_drawn(side: str, metrics: Metrics, drawn: np.ndarray) -> Iterator[str]:
    if not drawn.any():
        return
    for phase in PHASES:
        if (frame := metrics[f"{phase}_frame"]) is not None and not drawn[frame].any():
            yield f"The {side}'s {phase.upper()} is a frame that was not drawn, so its volume there is a tracked one."
    over_time = ("peak_ejection_rate_ml_s", "gcs_percent")
    if not drawn.any(axis=1).all() and any(metrics.get(key) is not None for key in over_time):
        yield f"The {side} was drawn on some frames only, so its rates and strain rest on tracking."
