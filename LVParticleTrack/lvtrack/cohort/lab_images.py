"""The images of a result that are the lab's own work, and how well a tracked result agrees with them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lvtrack.export.naming import dice_label
from lvtrack.export.results import open_result
from lvtrack.model.chamber import GIVEN, Chamber
from lvtrack.model.contours import CAVITY, MYOCARDIUM
from lvtrack.model.dice import dice
from lvtrack.model.errors import LVTrackError
from lvtrack.model.result import Result
from lvtrack.store.run import read_run

_MOST_FRAMES = 4
Drawn = dict[int, np.ndarray]
"""By frame, a mask (slices,) of the images that a reader gave or reviewed."""
Scores = dict[str, float]
"""By name. A score that cannot be had is NaN."""


@dataclass(frozen=True, eq=False)
class LabImages:
    """A reviewer has accepted all of ED and ES."""

    result: Result
    reviewed: bool

    @classmethod
    def in_folder(cls, folder: Path) -> "LabImages":
        run = read_run(folder)
        result, _ = open_result(folder)
        return cls(result, reviewed=bool(run and run.reviewed))

    def of_left_ventricle(self) -> Drawn:
        """On a few frames: ED and ES first, then others spread over the cycle."""
        drawn = self._drawn(self.result.delineation.lv)
        frames = np.flatnonzero(drawn.any(axis=1))
        if not len(frames):
            raise LVTrackError("It has no given labels, and was not reviewed.")
        phases = [frame for frame in self._phases if frame in frames]
        spread = frames[np.linspace(0, len(frames) - 1, _MOST_FRAMES).round().astype(int)].tolist()
        chosen = list(dict.fromkeys(phases + spread))[:_MOST_FRAMES]
        return {frame: drawn[frame] for frame in chosen}

    def of_other(self, chamber: Chamber) -> Drawn:
        """On those of the left ventricle's frames where the lab drew any of it."""
        drawn = self._drawn(chamber)
        has_any = (drawn & (chamber.share > 0)).any(axis=1)
        return {frame: drawn[frame] for frame in self.of_left_ventricle() if has_any[frame]}

    def has_wall(self, frame: int) -> np.ndarray:
        """(slices,) False where the lab gave the cavity alone, so that the wall is the method's."""
        lv = self.result.delineation.lv
        slices = range(self.result.cine.slices)
        has_endo = np.array([("endo", frame, index) in lv.shapes for index in slices])
        has_epi = np.array([("epi", frame, index) in lv.shapes for index in slices])
        cavity_alone = (lv.source[frame] == GIVEN) & has_endo & ~has_epi
        return ~cavity_alone

    def left_ventricle_scores(self, tracked: Result) -> Scores:
        drawn = self.of_left_ventricle()
        labels = np.concatenate([tracked.labels(frame)[slices] for frame, slices in drawn.items()])
        lab_labels = np.concatenate([self.result.labels(frame)[slices] for frame, slices in drawn.items()])
        has_wall = np.concatenate([self.has_wall(frame)[slices] for frame, slices in drawn.items()])
        cavity = labels == CAVITY, lab_labels == CAVITY
        wall = labels[has_wall] == MYOCARDIUM, lab_labels[has_wall] == MYOCARDIUM
        epicardium = cavity[0][has_wall] | wall[0], cavity[1][has_wall] | wall[1]
        return {
            "Cavity Dice": _dice(*cavity),
            "Myocardium Dice": _dice(*wall),
            "Epicardial Dice": _dice(*epicardium),
            "Cavity volume error, %": _volume_error_percent(*cavity),
            "Mass error, %": _volume_error_percent(*wall),
        }

    def other_scores(self, tracked: Chamber) -> Scores:
        structure = tracked.structure
        lab = self.result.delineation.in_view()[structure.key]
        drawn = self.of_other(lab)
        mask = np.concatenate([tracked.labels(frame)[slices] > 0 for frame, slices in drawn.items()])
        lab_mask = np.concatenate([lab.labels(frame)[slices] > 0 for frame, slices in drawn.items()])
        return {
            dice_label(structure): _dice(mask, lab_mask),
            f"{structure.key.upper()} volume error, %": _volume_error_percent(mask, lab_mask),
        }

    @property
    def _phases(self) -> list[int]:
        volumes = self.result.volumes
        return sorted({volumes.ed_frame, volumes.es_frame} - {None})

    def _drawn(self, chamber: Chamber) -> np.ndarray:
        """(frames, slices) bool."""
        drawn = chamber.source == GIVEN
        if self.reviewed:
            drawn[self._phases] = True
        return drawn


def _dice(mask: np.ndarray, lab_mask: np.ndarray) -> float:
    if not lab_mask.any():
        return np.nan
    return dice(mask, lab_mask)


def _volume_error_percent(mask: np.ndarray, lab_mask: np.ndarray) -> float:
    if not lab_mask.any():
        return np.nan
    return 100 * abs(mask.sum() / lab_mask.sum() - 1)
