"""The ventricle in a long-axis view. Points are plane millimetres of that view, and frames are its own."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lvtrack.model import outlines
from lvtrack.model.axis import StackAxis
from lvtrack.model.chamber import Chamber, all_tracked
from lvtrack.model.cine import Cine
from lvtrack.model.contours import BORDERS
from lvtrack.model.structures import LEFT_VENTRICLE

VIEW_NAMES = {"2ch": "two-chamber", "3ch": "three-chamber", "4ch": "four-chamber"}
VIEW_DEG = {"3ch": 18.0, "4ch": 78.0, "2ch": 140.0}
"""Where each usually crosses the short axis: from the anterior insertion, anticlockwise as seen from the apex."""


@dataclass(frozen=True, eq=False)
class View:
    """name: one of VIEW_NAMES. cine: the part of its images round the heart.

    borders_mm: (frames, 2, points, 2) endo and epi, from one end of the wall round to the other. The apex is midway.
    hinges_mm: (frames, 2, 2) of the mitral valve.
    spread_mm: (frames, 3) the deviations of both hinges and of the apex.
    """

    name: str
    cine: Cine
    borders_mm: np.ndarray
    hinges_mm: np.ndarray
    spread_mm: np.ndarray

    def ventricle(self) -> Chamber:
        """The borders, closed across the valve, as a stack of one slice."""
        shapes = {}
        for frame, curves_mm in enumerate(self.borders_mm):
            for border, curve_mm in zip(BORDERS, curves_mm, strict=True):
                shapes[border, frame, 0] = outlines.anticlockwise((curve_mm,))
        share = np.ones((self.cine.frames, 1))
        axis = StackAxis(self.cine.grid, base_first=True)
        return Chamber(structure=LEFT_VENTRICLE, axis=axis, share=share, source=all_tracked(share), shapes=shapes)

    @property
    def valve_mm(self) -> np.ndarray:
        """(frames, 2) the middle of the annulus."""
        return self.hinges_mm.mean(axis=1)

    @property
    def apex_mm(self) -> np.ndarray:
        return self.borders_mm[:, 0, self.borders_mm.shape[2] // 2]

    @cached_property
    def areas_mm2(self) -> np.ndarray:
        """(frames,) of the cavity."""
        return np.abs([outlines.area_mm2((endo_mm,)) for endo_mm in self.borders_mm[:, 0]])

    @property
    def phases(self) -> tuple[int, int]:
        """The frames of ED and ES, on which the cavity's area is largest and smallest."""
        return int(self.areas_mm2.argmax()), int(self.areas_mm2.argmin())

    @property
    def length_mm(self) -> float:
        """At ED, from the middle of the annulus to the endocardial apex."""
        return float(np.linalg.norm((self.apex_mm - self.valve_mm)[self.phases[0]]))

    @property
    def descent_mm(self) -> np.ndarray:
        """(frames,) how far the annulus has moved along that line since ED."""
        ed = self.phases[0]
        return (self.valve_mm - self.valve_mm[ed]) @ (self.apex_mm - self.valve_mm)[ed] / self.length_mm

    def _frames_for(self, frames: int, ed: int, es: int | None) -> np.ndarray:
        """(frames,) its own fractional frame for each of another cine's. Systole and diastole are matched apart."""
        count, (own_ed, own_es) = self.cine.frames, self.phases
        since_ed = (np.arange(frames) - ed) % frames
        matched = np.interp(
            since_ed,
            [0, ((ed if es is None else es) - ed) % frames or frames / 2, frames],
            [0, (own_es - own_ed) % count, count],
        )
        return (own_ed + matched) % count

    def nearest_frames(self, frames: int, ed: int, es: int | None) -> np.ndarray:
        return np.rint(self._frames_for(frames, ed, es)).astype(int) % self.cine.frames

    def resampled(self, curve: np.ndarray, frames: int, ed: int, es: int | None) -> np.ndarray:
        """One of its curves (own frames,) on the frames of another cine."""
        return np.interp(self._frames_for(frames, ed, es), np.arange(len(curve)), curve, period=len(curve))
