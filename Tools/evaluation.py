"""The evaluation cases under LVTRACK_DATA, and the scores taken on them."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from lvtrack.model.cine import Cine
from lvtrack.model.dice import dice
from lvtrack.model.landmarks import Landmarks
from lvtrack.model.result import Result
from lvtrack.readers.labels import read_labels
from lvtrack.readers.point_list import to_landmarks
from lvtrack.readers.points import read_points
from lvtrack.readers.study import read_study


@dataclass(frozen=True, eq=False)
class Case:
    """`frames` and `labels` hold ED, then ES. The expert's labels lie on the cine's grid."""

    name: str
    group: str
    cine: Cine
    landmarks: Landmarks
    frames: tuple[int, int]
    labels: tuple[np.ndarray, ...]

    @property
    def ef_percent(self) -> float:
        ed_voxels, es_voxels = (np.count_nonzero(labels == 1) for labels in self.labels)
        return float(100 * (1 - es_voxels / ed_voxels))


def case_inputs(folder: Path) -> list[Path]:
    return [folder / name for name in json.loads((folder / "case.json").read_text())["inputs"]]


def load_case(folder: Path) -> Case:
    facts = json.loads((folder / "case.json").read_text())
    cine = read_study(case_inputs(folder))
    labels = tuple(read_labels(folder / f"{phase}_labels.nii.gz", cine.grid) for phase in ("ed", "es"))
    landmarks = to_landmarks(read_points(folder / "points.mrk.json"))
    return Case(folder.name, facts["group"], cine, landmarks, (facts["ed_frame"], facts["es_frame"]), labels)


def cases(pattern: str, collection: str = "cases") -> list[Path]:
    """The folders of the cases whose names match, such as `acdc-*`."""
    return sorted((Path(os.environ["LVTRACK_DATA"]) / collection).glob(pattern))


def needs_check(result: Result) -> bool:
    """Whether the left ventricle has a `check` or `stop` flag, leaving coverage aside."""
    flags = [flag for flag in result.flags if flag.structure == "lv" and not flag.code.endswith("-not-covered")]
    return any(flag.level != "note" for flag in flags)


def overlaps(case: Case, result: Result) -> np.ndarray:
    """Dice (cavity, myocardium, epicardium) by (ED, ES)."""
    pairs = [(result.labels(frame), truth) for frame, truth in zip(case.frames, case.labels, strict=True)]
    return np.array(
        [[dice(np.isin(ours, kept), np.isin(truth, kept)) for ours, truth in pairs] for kept in (1, 2, (1, 2))]
    )


class RightScores(NamedTuple):
    """The right ventricle's, on one case. Errors are ours less the expert's."""

    ed_dice: float
    es_dice: float
    ef_error: float
    edv_error_ml: float
    esv_error_ml: float
    in_interval: bool
    interval_width: float
    flagged: bool


def right_scores(folder: Path, case: Case, result: Result) -> RightScores:
    truths = [read_labels(folder / f"{phase}_rv.nii.gz", case.cine.grid) > 0 for phase in ("ed", "es")]
    ed, es = (dice(result.labels(frame) == 3, truth) for frame, truth in zip(case.frames, truths, strict=True))
    edv_ml, esv_ml = (truth.sum() * case.cine.grid.voxel_ml for truth in truths)
    ef, found = 100 * (1 - esv_ml / edv_ml), result.measures
    errors = (found.rv_ef_percent or 0) - ef, (found.rv_edv_ml or 0) - edv_ml, (found.rv_esv_ml or 0) - esv_ml
    low, high = found.intervals.get("rv_ef_percent", (0, 0))
    flagged = any(flag.structure == "rv" and flag.level != "note" for flag in result.flags)
    return RightScores(ed, es, *errors, bool(low <= ef <= high), high - low, flagged)


def thickest_mm(labels: np.ndarray, pixel_mm: np.ndarray) -> float:
    """The furthest that the cavity's rim lies from the outside of the wall, on any slice."""
    cavities = ((image == 1, ndimage.distance_transform_edt(image > 0, pixel_mm[::-1])) for image in labels)
    rims_mm = (depth_mm[cavity & ~ndimage.binary_erosion(cavity)] for cavity, depth_mm in cavities)
    return float(max(rim_mm.max(initial=0) for rim_mm in rims_mm) - pixel_mm.mean())


def diameter_mm(labels: np.ndarray, pixel_mm: np.ndarray) -> float:
    """The wider of the first two cavities that the wall encloses, as a circle. The labels start at the base."""
    cavities = (
        image == 1 for image in labels if (image == 1).any() and image[ndimage.binary_dilation(image == 1)].all()
    )
    return float(2 * np.sqrt(max(map(np.count_nonzero, islice(cavities, 2))) * pixel_mm.prod() / np.pi))


def size_errors_mm(case: Case, result: Result | None) -> np.ndarray:
    """Of the greatest wall thickness and the two diameters."""
    if result is None:
        return np.full(3, np.nan)
    found, pixel_mm, way = result.measures, case.cine.grid.pixel_mm, result.contours.axis.step
    expert_mm = thickest_mm(case.labels[0], pixel_mm), *(diameter_mm(each[::way], pixel_mm) for each in case.labels)
    return np.array([found.max_wall_thickness_mm, found.edd_mm, found.esd_mm], float) - expert_mm


@dataclass(frozen=True)
class Scores:
    """Over several cases. EF is in points. `dice` is the mean of `overlaps`, and a refused case scores 0 there."""

    dice: np.ndarray
    ef_errors: np.ndarray
    in_interval: np.ndarray
    interval_widths: np.ndarray
    flagged: np.ndarray
    review_scores: np.ndarray

    @classmethod
    def of(cls, studies: Sequence[Case], results: Sequence[Result | None]) -> "Scores":
        done = [(case, result) for case, result in zip(studies, results, strict=True) if result]
        expert = np.array([case.ef_percent for case, _ in done])
        low, high = np.transpose([result.volumes.intervals["ef_percent"] for _, result in done])
        return cls(
            np.sum([overlaps(*pair) for pair in done], axis=0) / len(studies),
            np.array([result.volumes.ef_percent for _, result in done]) - expert,
            (low <= expert) & (expert <= high),
            high - low,
            np.array([needs_check(result) for _, result in done]),
            np.array([result.delineation.review_score for _, result in done]),
        )


def print_table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A Markdown table, each row printed as soon as it is measured."""
    for row in chain([head, ["---"] * len(head)], rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
