"""Cines in memory."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import SHORT_AXIS, Flag
from lvtrack.model.grid import Grid


@dataclass(frozen=True)
class Subject:
    """What the headers say of the person who was scanned. Each is None where they are silent or implausible.

    sex: "F", "M" or "O". heart_rate_bpm: during the cine.
    """

    height_cm: float | None = None
    weight_kg: float | None = None
    age_years: float | None = None
    sex: str | None = None
    heart_rate_bpm: float | None = None


@dataclass(frozen=True)
class Identity:
    """Digests of the DICOM tags that say whose images these are, and of which exam. An empty one is unknown."""

    patient: tuple[str, ...] = ()
    exam: tuple[str, ...] = ()

    def is_other_patient(self, other: "Identity") -> bool:
        return _differ(self.patient, other.patient)

    def is_other_exam(self, other: "Identity") -> bool:
        return _differ(self.exam, other.exam)


def _differ(ours: tuple[str, ...], theirs: tuple[str, ...]) -> bool:
    return any(one and other and one != other for one, other in zip(ours, theirs, strict=False))


class LeftOut(NamedTuple):
    """Some series or files of the input that are not in a cine. The name holds no path and never names the patient.

    reason: empty for a cine that may yet serve as a long-axis view. The name is then its description.
    """

    name: str
    reason: str = ""


@dataclass(frozen=True, eq=False)
class Cine:
    """One heartbeat of a short-axis stack. Nothing writes to `images`.

    images: (frames, slices, rows, columns) float32, frames in time order, slices from base to apex or the reverse.
    times_ms: (frames,) or None where the frame times are unknown.
    orientation_known: whether the grid's axes really are the patient's.
    closes_cycle: whether the first frame follows the last; None where the headers cannot tell.
    description: which series or files were taken. It never names the patient.
    flags: doubts raised while reading.
    sources: for DICOM, `sources[frame][slice]` is the image's file and its frame in that file (from 0).
        It is None for a slice that the files lack.
    left_out: the rest of the input.
    file_axes: which axes of the volume that was read (0 = fastest) became column, row and slice.
    beside: the same exam's cines in planes across this stack, one slice each. Some may be long-axis views.
    name: the study's, from its path. It is empty where that echoes the patient's name or ID in the header.
    identity: to tell whether two cines belong together. It is never stored.
    why_no_stack: set where the input held no stack, so that this and those `beside` it may only be long-axis views.
    """

    images: np.ndarray
    grid: Grid
    times_ms: np.ndarray | None = None
    orientation_known: bool = False
    closes_cycle: bool | None = None
    description: str = ""
    flags: tuple[Flag, ...] = ()
    sources: tuple[tuple[tuple[str, int] | None, ...], ...] | None = field(default=None, repr=False)
    left_out: tuple[LeftOut, ...] = field(default=(), repr=False, kw_only=True)
    file_axes: tuple[int, int, int] = (0, 1, 2)
    subject: Subject = field(default=Subject(), repr=False)
    beside: tuple["Cine", ...] = field(default=(), repr=False)
    name: str = field(default="", repr=False)
    identity: Identity = field(default=Identity(), repr=False)
    why_no_stack: str = field(default="", repr=False)

    @property
    def frames(self) -> int:
        return self.images.shape[0]

    @property
    def slices(self) -> int:
        return self.images.shape[1]

    def planes(self) -> list["Cine"]:
        """Each slice as a cine of its own."""
        if self.slices == 1:
            return [replace(self, beside=())]
        return [
            replace(
                self,
                images=np.ascontiguousarray(self.images[:, [index]]),
                grid=Grid((1, *self.grid.shape[1:]), self.grid.to_lps([0, 0], index), self.grid.steps_mm),
                description=f"{self.description}, slice {index},",
                beside=(),
            )
            for index in range(self.slices)
        ]

    def is_same_as(self, other: "Cine") -> bool:
        """Whether no method could tell the two apart, as when the same files are read twice."""

        def parts(cine: Cine) -> tuple:
            geometry = cine.grid.origin_mm, cine.grid.steps_mm, cine.orientation_known
            return *geometry, cine.times_ms, cine.closes_cycle, cine.images

        return self is other or all(map(np.array_equal, parts(self), parts(other)))


@dataclass(frozen=True, eq=False)
class Exam:
    """The cines of one heart that are analysed together. A long-axis cine is a stack of one slice.

    views: by name. The stack is SHORT_AXIS, and tracking adds the long-axis views as it names them.
    unnamed: the long-axis cines that the user gave. They replace any that lie beside the short axis.
    read_as: where there is no stack, the cine that the input was read as. It names the study and its subject.
    """

    views: Mapping[str, Cine]
    unnamed: tuple[Cine, ...] = ()
    read_as: Cine | None = None

    def __post_init__(self) -> None:
        pairs = combinations((*self.views.values(), *self.unnamed), 2)
        if any(one.identity.is_other_patient(other.identity) for one, other in pairs):
            raise LVTrackError("The cines are of more than one patient. Give each patient's study on its own.")

    @classmethod
    def of(cls, short_axis: Cine, long_axis: tuple[Cine, ...] = ()) -> "Exam":
        return cls({SHORT_AXIS: short_axis}, long_axis)

    @property
    def has_stack(self) -> bool:
        return SHORT_AXIS in self.views

    @property
    def cine(self) -> Cine:
        """What the input was read as: the stack, if there is one."""
        return self.read_as or self.short_axis

    @property
    def short_axis(self) -> Cine:
        if SHORT_AXIS not in self.views:
            raise LVTrackError("The exam has no short-axis stack. Add one.")
        return self.views[SHORT_AXIS]

    @property
    def long_axis(self) -> dict[str, Cine]:
        """The named views but the stack."""
        return {name: cine for name, cine in self.views.items() if name != SHORT_AXIS}

    @property
    def grids(self) -> dict[str, Grid]:
        return {name: cine.grid for name, cine in self.views.items()}

    @property
    def candidates(self) -> tuple[Cine, ...]:
        """The cines among which the long-axis views are sought. A reopened result has only the views that it kept."""
        if self.unnamed:
            return self.unnamed
        if not self.has_stack:
            return tuple(self.views.values())
        kept, beside = tuple(self.long_axis.values()), self.short_axis.beside
        still_beside = {cine.description for cine in kept} <= {cine.description for cine in beside}
        return beside if still_beside else kept

    def with_long_axis(self, views: Mapping[str, Cine]) -> "Exam":
        stack = {SHORT_AXIS: self.short_axis} if self.has_stack else {}
        return replace(self, views={**stack, **views})
