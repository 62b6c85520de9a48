"""Warnings that travel with a result."""

from dataclasses import dataclass, replace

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
    ),
    NOTE: (
        "sparse-stack",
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
