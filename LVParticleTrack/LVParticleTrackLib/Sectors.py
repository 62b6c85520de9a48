"""The AHA segments as they lie on one image: their boundaries, and where each one's number goes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lvtrack.measures.segments import Compass, find_compass
from lvtrack.model import polar
from lvtrack.model.contours import centred, ringed_slices
from lvtrack.model.definitions import SEGMENT_SPANS
from lvtrack.model.result import Result

_LABEL_BEYOND_WALL_MM = 6.0
_ARC_POINTS = 13


@dataclass(frozen=True, eq=False)
class Sector:
    """In plane millimetres.

    outlineMm: (points, 2) round the segment. boundaryMm: (2, 2) across the wall where it starts.
    """

    number: int
    outlineMm: np.ndarray
    boundaryMm: np.ndarray
    labelMm: np.ndarray


class Sectors:
    """Of one result. Segments count from 0 here, and from 1 on the screen."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self._rings = result.delineation.lv.rings

    @cached_property
    def _compass(self) -> Compass | None:
        result = self.result
        insertionMm = result.landmarks.rv_insertion
        found, _flags = find_compass(result.cine, self._rings, result.volumes.ed_frame, insertionMm)
        return found if isinstance(found, Compass) else None

    def on(self, frame: int, index: int) -> list[Sector]:
        """A slice that lies in two of the basal, mid and apical levels shows the one with more of it."""
        slices, fractions = self._segmentFractions(frame)
        if self._compass is None or index not in slices:
            return []
        levels = [level for level, _, _ in SEGMENT_SPANS]
        shownLevel = np.bincount(levels, weights=fractions[slices.index(index)]).argmax()
        centreMm, endoMm, epiMm = (part[index] for part in centred(self._rings, frame))
        sectors = []
        for number, (level, startDeg, widthDeg) in enumerate(SEGMENT_SPANS):
            if level == shownLevel:
                arcRad = np.radians(np.linspace(startDeg, startDeg + widthDeg, _ARC_POINTS))
                anglesRad = self._compass.insertion_rad + self._compass.sense * arcRad
                sectors.append(_sector(number, anglesRad, centreMm, endoMm, epiMm))
        return sectors

    def sliceOf(self, number: int, frame: int) -> int | None:
        """The middle slice of a segment."""
        slices, fractions = self._segmentFractions(frame)
        if not fractions[:, number].any():
            return None
        return slices[round(np.average(range(len(slices)), weights=fractions[:, number]))]

    def _segmentFractions(self, frame: int) -> tuple[list[int], np.ndarray]:
        """The ringed slices from the base, and how much (slices, 16) of each lies in each segment."""
        slices = ringed_slices(self._rings, frame).tolist()
        if self._compass is None:
            return slices, np.zeros((len(slices), len(SEGMENT_SPANS)))
        return slices, self._compass.fractions(len(slices)).sum(axis=1)


def _sector(number: int, anglesRad: np.ndarray, centreMm: np.ndarray, endoMm: np.ndarray, epiMm: np.ndarray) -> Sector:
    """`endoMm` and `epiMm` are the borders' radii."""
    outwards = np.column_stack([np.cos(anglesRad), np.sin(anglesRad)])
    innerMm = centreMm + polar.radius_at(endoMm, anglesRad)[:, None] * outwards
    outerMm = centreMm + polar.radius_at(epiMm, anglesRad)[:, None] * outwards
    middle = len(anglesRad) // 2
    return Sector(
        number,
        outlineMm=np.vstack([innerMm, np.flip(outerMm, axis=0)]),
        boundaryMm=np.stack([innerMm[0], outerMm[0]]),
        labelMm=outerMm[middle] + _LABEL_BEYOND_WALL_MM * outwards[middle],
    )
