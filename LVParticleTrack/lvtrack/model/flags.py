"""Warnings that travel with a result."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from lvtrack.model.structures import LV, STRUCTURES

SHORT_AXIS = "sax"
"""The name of the stack among an exam's views."""
STOP, CHECK, NOTE = LEVELS = "stop", "check", "note"
"""Do not use the numbers; look at this image; nothing to do."""
_CODES = {
    STOP: (
        "no-contraction",
        "identical-frames",
        "default-spacing",
        "long-stack",
        "not-short-axis-cine",
        "not-measured",
        "partial-cycle",
    ),
    NOTE: (
        "sparse-stack",
        "own-ed",
        "own-es",
        "uneven-spacing",
        "phase-count",
        "shifted-slice",
        "repeated-slice",
        "empty-image",
        "long-axis-left-out",
        "method-bias",
        "rv-insertion",
        "long-axis-not-placed",
        "handedness-guessed",
        "in-plane-motion",
        "no-motion",
        "repetition-time",
        "first-labels-4d",
        "measured-again",
        "correction-kept",
    ),
}
_LEVEL_OF = {code: level for level, codes in _CODES.items() for code in codes}
_SAME_ACTION = (
    ("identical-frames", "no-contraction"),
    ("unreadable-image", "empty-image"),
    ("artefact", "doubtful-border"),
    ("doubtful-end",),
    ("rv-insertion", "handedness-guessed"),
)
"""On one slice, the flags of a row ask for the same thing. The first names them all."""
_ACTION_OF = {kind: kinds for kinds in _SAME_ACTION for kind in kinds}


@dataclass(frozen=True)
class Flag:
    """Something worth a look. `frame` and `slice` count from 0, and are None where it concerns them all.

    level: one of LEVELS. Unless it is given, the code decides, and most codes are CHECK.
    """

    code: str
    message: str
    frame: int | None = None
    slice: int | None = None
    level: str = ""
    structure: str = LV
    view: str = SHORT_AXIS

    def __post_init__(self) -> None:
        if not self.level:
            object.__setattr__(self, "level", _LEVEL_OF.get(self.kind, CHECK))

    @property
    def kind(self) -> str:
        """The code, less its structure's prefix."""
        return self.code.removeprefix(f"{self.structure}-")

    def about(self, key: str) -> "Flag":
        """A flag that was worded for any structure, as that one's."""
        if key == self.structure:
            return self
        structure = STRUCTURES[key]
        message = f"{structure.name.capitalize()}: {self.message}"
        return replace(self, code=structure.prefix("-") + self.code, message=message, structure=key)


def in_order(flags: Iterable[Flag]) -> tuple[Flag, ...]:
    """The gravest first, with those that ask for the same action merged."""
    groups = defaultdict(list)
    for position, flag in enumerate(flags):
        action = _ACTION_OF.get(flag.kind, position)
        groups[action, flag.structure, flag.view, flag.slice].append(flag)
    return tuple(sorted(map(_merged, groups.values()), key=lambda flag: LEVELS.index(flag.level)))


def _merged(flags: list[Flag]) -> Flag:
    if len(flags) > 1:
        flags = sorted(flags, key=lambda flag: _ACTION_OF[flag.kind].index(flag.kind))
    message = " ".join(dict.fromkeys(flag.message for flag in flags))
    level = min((flag.level for flag in flags), key=LEVELS.index)
    return replace(flags[0], message=message, level=level)


def level_of(stored: Mapping[str, Any]) -> str:
    """Of a flag as `metrics.json` holds it. Earlier releases wrote no level."""
    return Flag(**stored).level
