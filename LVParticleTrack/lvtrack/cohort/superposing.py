"""Chooses the images on which two results' borders are compared, and brings both onto one grid.

One of the two leads: its grid, phases and drawn images are used. It is the reference, unless only the cohort was drawn.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lvtrack.export.report.summary import Metrics
from lvtrack.measures.overlap import thirds_of
from lvtrack.model.comparison import PHASES, SIDES, Superposed
from lvtrack.model.contours import MYOCARDIUM
from lvtrack.model.delineation import Delineation
from lvtrack.model.errors import LVTrackError
from lvtrack.readers.labels_resampling import resample_labels
from lvtrack.store.drawing import Drawing
from lvtrack.store.stored import same_brightness, same_place

_NEED_EVERY_FRAME = ("peak_ejection_rate_ml_s", "gcs_percent")


@dataclass(frozen=True, eq=False)
class Reading:
    """One cohort's result for a study.

    drawing: or the reason why it cannot be read. intact: whether the metrics match their checksum.
    views: holds its long-axis views, if they can be read.
    """

    folder: Path
    metrics: Metrics
    drawing: Drawing | str
    reviewed: bool
    intact: bool
    views: Delineation


@dataclass(frozen=True, eq=False)
class _Side:
    """drawn: (frames, slices) bool, the images to which a comparison must keep."""

    name: str
    metrics: Metrics
    drawing: Drawing
    drawn: np.ndarray

    @classmethod
    def of(cls, name: str, reading: Reading) -> "_Side":
        drawing = reading.drawing
        if isinstance(drawing, str):
            raise LVTrackError(f"In the {name}: {drawing}")
        # A reviewer who paints some images has accepted all the others.
        accepts_all = reading.reviewed and not drawing.imported
        drawn = np.zeros_like(drawing.given) if accepts_all else drawing.given
        return cls(name, reading.metrics, drawing, drawn)

    @property
    def drawn_frames(self) -> np.ndarray:
        return np.flatnonzero(self.drawn.any(axis=1))


def superpose(cohort_reading: Reading, reference_reading: Reading) -> tuple[int, dict[str, Superposed], list[str]]:
    """The index in SIDES of the one that leads, both results by phase, and what the user must know of them."""
    cohort = _Side.of("cohort", cohort_reading)
    reference = _Side.of("reference", reference_reading)
    cohort_leads = cohort.drawn.any() and not reference.drawn.any()
    leader, follower = (cohort, reference) if cohort_leads else (reference, cohort)

    notes = []
    same_grid = same_place(leader.drawing.cine.grid, follower.drawing.cine.grid)
    if same_grid:
        same_frames = same_brightness(leader.drawing.brightness, follower.drawing.brightness)
    else:  # Two phases may have been given in either order, but a whole cycle keeps its frames.
        same_frames = leader.drawing.cine.frames == follower.drawing.cine.frames > 2
        notes.append("The two lie on different grids, and were matched by position. Check that they are of one scan.")
    if not same_frames:
        notes.append("The two were not made from the same images, so each one's own ED and ES were compared.")

    leader_frames = _phases(leader)
    follower_frames = leader_frames if same_frames else _phases(follower)
    phases = _superposed(leader, follower, leader_frames, follower_frames)
    if not (same_grid or any(both.labels.all(axis=0).any() for both in phases.values())):
        raise LVTrackError(
            "The two results lie on different grids, and their hearts do not meet in the scanner's space."
        )

    notes += _without_wall(leader, phases)
    notes += _frames_not_drawn(cohort)
    notes += _frames_not_drawn(reference)
    notes += _slices_not_drawn(leader, phases)
    cohort_frames = {both.frames[0] for both in phases.values()}
    if same_frames and cohort.drawn.any() and not cohort_frames <= set(cohort.drawn_frames):
        notes.append(
            "The two were drawn on different frames. On the reference's, the cohort's borders are tracked ones."
        )
    return SIDES.index(leader.name), phases, notes


def _superposed(
    leader: _Side, follower: _Side, leader_frames: dict[str, int], follower_frames: dict[str, int]
) -> dict[str, Superposed]:
    common = [phase for phase in leader_frames if phase in follower_frames]
    if not common:
        raise LVTrackError("The two results have no phase in common.")
    leader_labels = leader.drawing.labels({leader_frames[phase] for phase in common})
    follower_labels = follower.drawing.labels({follower_frames[phase] for phase in common})

    def stacked(of_leader: np.ndarray, of_follower: np.ndarray) -> np.ndarray:
        """(2, slices, rows, columns) on the leader's grid, the cohort's first."""
        resampled = resample_labels(of_follower, follower.drawing.cine.grid, leader.drawing.cine.grid)
        by_side = {leader.name: of_leader, follower.name: resampled}
        return np.stack([by_side[side] for side in SIDES])

    phases = {}
    for phase in common:
        frame = leader_frames[phase]
        follower_frame = follower_frames[phase]
        frames = {leader.name: frame, follower.name: follower_frame}
        labels = leader_labels[frame]
        drawn = leader.drawn[frame]
        slices = np.flatnonzero(_compared_slices(labels, drawn))
        follower_others = follower.drawing.others(follower_frame)
        part_percents = stacked(leader.drawing.part_percents(frame), follower.drawing.part_percents(follower_frame))
        phases[phase] = Superposed(
            frames=(frames["cohort"], frames["reference"]),
            slices=slices,
            labels=stacked(labels, follower_labels[follower_frame])[:, slices],
            thirds=thirds_of(labels, leader.drawing.base_first)[slices],
            walled=not drawn.any() or MYOCARDIUM in labels[leader.drawing.given_epi[frame]],
            others={
                key: stacked(mask, follower_others[key])[:, slices]
                for key, mask in leader.drawing.others(frame).items()
                if key in follower_others
            },
            part_percents=part_percents.max(axis=(2, 3))[:, slices],
        )
    return phases


def _measured_phases(metrics: Metrics) -> dict[str, int]:
    frames = {phase: metrics[f"{phase}_frame"] for phase in PHASES}
    return {phase: frame for phase, frame in frames.items() if frame is not None}


def _phases(side: _Side) -> dict[str, int]:
    """ED and ES or, where they were not drawn, the fullest and the emptiest frames that were."""
    frames = _measured_phases(side.metrics)
    if not side.drawn.any():
        return frames
    cavity_ml = np.array(side.metrics["curves"]["cavity_ml"])
    fullest_first = sorted(side.drawn_frames.tolist(), key=lambda frame: -cavity_ml[frame])
    substitutes = {"ed": fullest_first[0], "es": fullest_first[-1]}
    frames = {phase: frame if frame in fullest_first else substitutes[phase] for phase, frame in frames.items()}
    if len(frames) == len(PHASES) and frames["ed"] == frames["es"]:
        is_nearer_ed = cavity_ml[frames["ed"]] >= (cavity_ml.max() + cavity_ml.min()) / 2
        del frames["es" if is_nearer_ed else "ed"]
    return frames


def _compared_slices(labels: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """(slices,) bool: all, unless some were drawn. A reader who drew an end slice has also left out all beyond it."""
    if not drawn.any():
        return np.ones_like(drawn)
    labelled = np.flatnonzero(labels.any(axis=(1, 2)))
    if not len(labelled):
        return drawn
    nearest_in_heart = np.clip(np.arange(len(drawn)), labelled[0], labelled[-1])
    return drawn | drawn[nearest_in_heart]


def _without_wall(leader: _Side, phases: dict[str, Superposed]) -> Iterator[str]:
    for phase, both in phases.items():
        if not both.walled:
            note = f"At {phase.upper()} the {leader.name} has only its cavity drawn, so the wall is not compared there."
            yield f"{note} Its mass rests on tracking." if phase == "ed" else note


def _frames_not_drawn(side: _Side) -> Iterator[str]:
    if not side.drawn.any():
        return
    for phase, frame in _measured_phases(side.metrics).items():
        if frame not in side.drawn_frames:
            yield (
                f"The {side.name}'s {phase.upper()} is a frame that was not drawn, "
                "so its volume there is a tracked one."
            )
    has_rates_or_strain = any(side.metrics.get(key) is not None for key in _NEED_EVERY_FRAME)
    if has_rates_or_strain and len(side.drawn_frames) < len(side.drawn):
        yield f"The {side.name} was drawn on some frames only, so its rates and strain rest on tracking."


def _slices_not_drawn(leader: _Side, phases: dict[str, Superposed]) -> Iterator[str]:
    slices = leader.drawing.cine.slices
    if leader.drawn.any() and any(len(both.slices) < slices for both in phases.values()):
        yield (
            f"The {leader.name} was drawn on some slices only. Borders are compared on those, but its volumes "
            "and mass rest partly on tracking."
        )
