"""The AHA segments as they lie on one image: their boundaries, and where each one's number goes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lvtrack.measures.segments import Compass, find_compass
from lvtrack.model import polar
from lvtrack.model.contours import centred, ringed_slices
from lvtrack.model.definitions import SEGMENT_SPANS
from lvtrack.model.result import Result

_LABEL_BEYOND_MM = 6.0


@dataclass(frozen=True, eq=False)
class Sector:
    """Plane millimetres. outline: (points, 2) round the segment. boundary: (2, 2) across the wall where it starts."""

    number: int
    outline: np.ndarray
    boundary: np.ndarray
    label: np.ndarray


class Sectors:
    """Of one result. Segments count from 0 here, and from 1 on the screen."""

    def __init__(self, result: Result) -> None:
        self.result, self._rings = result, result.delineation.lv.rings

    @cached_property
    def compass(self) -> Compass | str:
        """Or why there is none."""
        result = self.result
        return find_compass(result.cine, self._rings, result.volumes.ed_frame, result.landmarks.rv_insertion)[0]

    def on(self, frame: int, index: int) -> list[Sector]:
        """A slice that two thirds of the ventricle share shows the one that has more of it."""
        slices, shares = self._shares(frame)
        if isinstance(self.compass, str) or index not in slices:
            return []
        thirds = [third for third, _, _ in SEGMENT_SPANS]
        shown = np.bincount(thirds, shares[slices.index(index)]).argmax()
        centreMm, endoMm, epiMm = (part[index] for part in centred(self._rings, frame))
        sectors = []
        for number, (third, startDeg, widthDeg) in enumerate(SEGMENT_SPANS):
            if third == shown:
                turns = np.radians(np.linspace(startDeg, startDeg + widthDeg, 13))
                angles = self.compass.insertion_rad + self.compass.sense * turns
                outwards = np.column_stack([np.cos(angles), np.sin(angles)])
                inner, outer = (centreMm + polar.radius_at(mm, angles)[:, None] * outwards for mm in (endoMm, epiMm))
                label = outer[6] + _LABEL_BEYOND_MM * outwards[6]
                sectors.append(Sector(number, np.vstack([inner, outer[::-1]]), np.stack([inner[0], outer[0]]), label))
        return sectors

    def sliceOf(self, number: int, frame: int) -> int | None:
        """The middle slice of a segment."""
        slices, shares = self._shares(frame)
        if not shares[:, number].any():
            return None
        return slices[round(np.average(range(len(slices)), weights=shares[:, number]))]

    def _shares(self, frame: int) -> tuple[list[int], np.ndarray]:
        """The ringed slices from the base, and how much (slices, 16) of each lies in each segment."""
        slices = ringed_slices(self._rings, frame).tolist()
        if isinstance(self.compass, str):
            return slices, np.zeros((len(slices), len(SEGMENT_SPANS)))
        return slices, self.compass.fractions(len(slices)).sum(axis=1)
