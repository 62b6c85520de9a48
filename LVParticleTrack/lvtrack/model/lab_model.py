"""A lab's own convention, as `lvtrack adapt` learns it."""

import hashlib
from dataclasses import dataclass


@dataclass(frozen=True)
class LabModel:
    """It is small enough to travel with the settings, so a result or a scene never depends on its file.

    weights: the checksum of all the weights of the release that adapted it.
    endo_mm, epi_mm: how far each feature of a line moves that border outwards.
    valve_mm: how much further towards the apex the lab ends the ventricle, at ED and at ES.
    papillary: what the lab counts the papillary muscles as.
    right: for the right ventricle, at ED and at ES: the log odds added to its cavity's, and then its `valve_mm`.
        A fifth number, 1, says that its whole outflow tract counts.
    networks: the name and checksum of each network whose borders it moves.
    muscles_in_borders: the lab draws its endocardium round part of the muscles. So do these borders, and the muscles
        are not taken from the cavity again.
    """

    weights: str
    endo_mm: tuple[float, ...]
    epi_mm: tuple[float, ...]
    valve_mm: tuple[float, ...]
    papillary: str
    right: tuple[float, ...] = ()
    networks: tuple[tuple[str, str], ...] = ()
    muscles_in_borders: bool = False

    def __post_init__(self) -> None:
        for name in ("endo_mm", "epi_mm", "valve_mm", "right"):  # JSON and archives give lists and arrays.
            object.__setattr__(self, name, tuple(map(float, getattr(self, name))))

    @property
    def moves_anything(self) -> bool:
        return any((*self.endo_mm, *self.epi_mm, *self.valve_mm, *self.right))

    @property
    def checksum(self) -> str:
        """The weights' checksum, and after a plus its own. Stored results name their model by it."""
        parts: tuple = self.weights, self.endo_mm, self.epi_mm, self.valve_mm, self.papillary
        if self.right:
            parts += (self.right,)
        if self.muscles_in_borders:
            parts += ("muscles in borders",)
        return f"{self.weights}+{hashlib.sha256(repr(parts).encode()).hexdigest()[:16]}"
