"""Learns a lab's convention from the images that it gave or reviewed, and tests it on studies left out.

The left ventricle's convention is learned here. Another structure's is learned by the module that its row in the
table of structures names as its `adapter`, which has the functions `example`, `fit` and `track_again`.
"""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import import_module
from itertools import product
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from lvtrack import observation, pipeline
from lvtrack.cohort.lab_images import Drawn, LabImages, Scores
from lvtrack.cohort.ridge import fit_ridge
from lvtrack.model import polar
from lvtrack.model.chamber import GIVEN, Chamber
from lvtrack.model.contours import BORDERS, CAVITY, MYOCARDIUM, trace_labels
from lvtrack.model.delineation import Delineation
from lvtrack.model.edits import Edits
from lvtrack.model.errors import LVTrackError
from lvtrack.model.lab_model import LabModel
from lvtrack.model.landmarks import Landmarks
from lvtrack.model.left_ventricle import LeftVentricle
from lvtrack.model.papillary import find_papillary
from lvtrack.model.settings import Settings
from lvtrack.model.structures import STRUCTURES
from lvtrack.model.tracked import STACK
from lvtrack.runtime.progress import Progress, portion, silent
from lvtrack.store.stored import brightness, same_brightness
from lvtrack.tracking import convention

LEAST_STUDIES = 3
MOST_STUDIES = 200
_MOST_FOLDS = 10
_MOST_CAUSES = 3
_TRACKING_FRACTION = 0.7
_VALVE_SHIFTS_MM = np.array(list(product(np.arange(-10.0, 11), repeat=2)))
"""Every pair of a shift at ED and one at ES."""
_VALVE_PENALTY_PER_MM = 0.1
"""An L1 penalty, in slices."""
_FURTHEST_CENTRE = 0.7
"""Of the lab's mean radius. From further off, the tracked lines do not cross its borders once each."""
_MOSTLY_MASS = 0.5
_PARTLY_MASS = 0.25
"""Of the papillary muscles' pixels. Experts who count them as cavity leave up to 0.13 in the wall."""
_LEAST_DICE_LOSS = 0.0005
"""A smaller loss does not show in three decimals."""


@dataclass(eq=False)
class _Borders:
    """One study's whole slices, an item of each list to an image.

    features: each (borders, lines, features).
    offsets_mm: each (borders, lines), the lab's radii less the tracked ones. They are listed by what the lab may
        count the papillary muscles as: under "mass", its cavity is first filled out to behind them.
    papillary_pixels: how many of the papillary muscles' pixels the lab counts as cavity, and as mass.
    """

    features: list[np.ndarray] = field(default_factory=list)
    offsets_mm: dict[str, list[np.ndarray]] = field(default_factory=lambda: defaultdict(list))
    papillary_pixels: dict[str, int] = field(default_factory=lambda: defaultdict(int))


@dataclass(frozen=True, eq=False)
class _Example:
    """What is kept of one study. Its images are read again to test on, since 200 would not fit in memory.

    brightness: it tells the scan from others. papillary: what the lab said that the muscles count as.
    valve_errors: for each of `_VALVE_SHIFTS_MM`, by how many slices the shares differ from the lab's.
    others: what each other structure's adapter took from it, by the structure's key.
    """

    folder: Path
    brightness: np.ndarray
    papillary: str
    landmarks: Landmarks
    tracked: Delineation
    borders: _Borders
    valve_errors: np.ndarray
    others: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Adaptation:
    """before, after: the mean scores over the studies, each left out of its own model. skipped: why, by name."""

    model: LabModel
    studies: int
    before: Scores
    after: Scores
    skipped: dict[str, str]

    @property
    def is_worse(self) -> bool:
        """By the mean Dice of the tissues. The epicardium's only repeats two of them."""
        names = [name for name in self.before if name.endswith("Dice") and name != "Epicardial Dice"]
        return bool(np.mean([self.before[name] - self.after[name] for name in names]) > _LEAST_DICE_LOSS)


def adapt(folders: Sequence[Path], progress: Progress = silent) -> Adaptation:
    examples, skipped = _examples(folders, portion(progress, 0, _TRACKING_FRACTION))
    scans = len(_by_scan(examples))
    if scans < LEAST_STUDIES:
        causes = "".join(f" {name}: {cause}" for name, cause in list(skipped.items())[:_MOST_CAUSES])
        if scans < len(examples):
            causes = f" Those on the same images count as one.{causes}"
        raise LVTrackError(
            f"Adapting needs {LEAST_STUDIES} studies with given or reviewed images. It has {scans}.{causes}"
        )
    before, after = _cross_validate(examples, portion(progress, _TRACKING_FRACTION, 1))
    return Adaptation(_fit(examples), scans, before, after, skipped)


def _examples(folders: Sequence[Path], progress: Progress) -> tuple[list[_Example], dict[str, str]]:
    """And why each other folder gave none, by its name."""
    examples: list[_Example] = []
    skipped = {}
    for done, folder in enumerate(folders):
        progress(done / len(folders), "Tracking the studies")
        if len(examples) == MOST_STUDIES:
            skipped[folder.name] = f"The first {MOST_STUDIES} studies are enough."
            continue
        try:
            examples.append(_example(folder))
        except LVTrackError as error:
            skipped[folder.name] = str(error)
    return examples, skipped


def _by_scan(examples: Sequence[_Example]) -> list[list[_Example]]:
    """Several readers' drawings of one scan say no more of other hearts than one does, so they stay together."""
    scans: list[list[_Example]] = []
    for example in examples:
        same = next((scan for scan in scans if same_brightness(scan[0].brightness, example.brightness)), None)
        if same:
            same.append(example)
        else:
            scans.append([example])
    return scans


def _example(folder: Path) -> _Example:
    lab = LabImages.in_folder(folder)
    drawn = lab.of_left_ventricle()
    given = lab.result.landmarks
    landmarks = Landmarks(centre=given.centre, base=given.base, apex=given.apex, base_es=given.base_es)
    tracked = pipeline.run(lab.result.exam, Edits(landmarks), Settings()).delineation
    borders = _Borders()
    for frame, slices in drawn.items():
        _add_frame(borders, lab, tracked.lv, frame, slices)
    if not borders.features:
        raise LVTrackError("None of its labelled images has a cavity, on a slice that the method tracks whole.")

    others = {}
    for key, chamber in lab.result.delineation.in_view().items():
        if chamber.structure.adapter and (drawn_other := lab.of_other(chamber)):
            others[key] = _adapter(key).example(lab.result, chamber, drawn_other, tracked.lv)
    valve_errors = _valve_errors(tracked.lv, lab.result.delineation.lv, drawn, landmarks)
    papillary = lab.result.settings.papillary
    return _Example(folder, brightness(lab.result.cine), papillary, landmarks, tracked, borders, valve_errors, others)


def _add_frame(borders: _Borders, lab: LabImages, lv: LeftVentricle, frame: int, drawn: np.ndarray) -> None:
    cine = lab.result.cine
    pixel_mm = cine.grid.pixel_mm
    lab_lv = lab.result.delineation.lv
    lab_labels = lab.result.labels(frame)
    lab_labels[~np.isin(lab_labels, (CAVITY, MYOCARDIUM))] = 0
    tracked_labels = lv.labels(frame)
    features = convention.line_features(cine, lv, frame)
    has_wall = lab.has_wall(frame)
    whole_for_lab = (lab_lv.share[frame] == 1) | (lab_lv.source[frame] == GIVEN)
    whole_as_tracked = (lv.share[frame] == 1) & lv.lines.present()[frame]

    for index in np.flatnonzero(drawn & whole_for_lab & whole_as_tracked):
        labels = lab_labels[index]
        if CAVITY not in labels:
            continue
        papillary = find_papillary(cine.images[frame, index], tracked_labels[index], pixel_mm)
        borders.papillary_pixels["cavity"] += np.sum(labels[papillary] == CAVITY)
        borders.papillary_pixels["mass"] += np.sum(labels[papillary] == MYOCARDIUM)

        traces = {
            "cavity": trace_labels(labels, pixel_mm),
            "mass": trace_labels(np.where(papillary, CAVITY, labels), pixel_mm),
        }
        centre_mm = lv.lines.centre_mm[frame, index]
        lab_centre_mm, lab_endo_mm, _ = traces["cavity"]
        if np.linalg.norm(centre_mm - lab_centre_mm) >= _FURTHEST_CENTRE * lab_endo_mm.mean():
            continue
        tracked_mm = np.stack([lv.lines.endo_mm[frame, index], lv.lines.epi_mm[frame, index]])
        borders.features.append(features[index].astype(np.float32))
        for counted_as, (lab_centre_mm, *lab_radii_mm) in traces.items():
            offsets_mm = polar.recentre(np.stack(lab_radii_mm), centre_mm - lab_centre_mm) - tracked_mm
            if not has_wall[index]:
                offsets_mm[BORDERS.index("epi")] = np.nan
            borders.offsets_mm[counted_as].append(offsets_mm)


def _valve_errors(lv: LeftVentricle, lab_lv: Chamber, drawn: Drawn, landmarks: Landmarks) -> np.ndarray:
    frames = list(drawn)
    is_drawn = np.array(list(drawn.values()))
    lab_shares = np.where(lab_lv.source == GIVEN, lab_lv.share > 0, lab_lv.share)[frames]
    shares = np.array([convention.moved_share(lv, mm, landmarks) for mm in _VALVE_SHIFTS_MM])
    return np.abs(shares[:, frames] - lab_shares)[:, is_drawn].sum(axis=1)


def _fit(examples: Sequence[_Example]) -> LabModel:
    as_cavity = sum(example.borders.papillary_pixels["cavity"] for example in examples)
    as_mass = sum(example.borders.papillary_pixels["mass"] for example in examples)
    mass_fraction = as_mass / max(as_mass + as_cavity, 1)
    fitted_as = "mass" if mass_fraction > _MOSTLY_MASS else "cavity"
    in_borders = _PARTLY_MASS < mass_fraction <= _MOSTLY_MASS
    declared = statistics.mode(example.papillary for example in examples)

    penalties = _VALVE_PENALTY_PER_MM * np.abs(_VALVE_SHIFTS_MM).sum(axis=1)
    valve_costs = sum(example.valve_errors for example in examples) + penalties

    other_fields: dict[str, Any] = {}
    adapted = dict.fromkeys(key for example in examples for key in example.others)
    for key in adapted:
        own = [example.others[key] for example in examples if key in example.others]
        other_fields |= _adapter(key).fit(own)
    return LabModel(
        weights=observation.checksum(),
        endo_mm=_fit_border(examples, "endo", fitted_as),
        epi_mm=_fit_border(examples, "epi", fitted_as),
        valve_mm=tuple(_VALVE_SHIFTS_MM[valve_costs.argmin()]),
        papillary=declared if in_borders else fitted_as,
        muscles_in_borders=bool(in_borders),
        networks=tuple(observation.checksums(STACK, *adapted).items()),
        **other_fields,
    )


def _fit_border(examples: Sequence[_Example], border: str, papillary: str) -> tuple[float, ...]:
    index = BORDERS.index(border)
    studies = []
    for scan in _by_scan(examples):
        features = np.concatenate([image[index] for each in scan for image in each.borders.features])
        offsets_mm = np.concatenate([image[index] for each in scan for image in each.borders.offsets_mm[papillary]])
        studies.append((features, offsets_mm))
    return tuple(fit_ridge(studies, convention.FEATURES))


def _cross_validate(examples: Sequence[_Example], progress: Progress) -> tuple[Scores, Scores]:
    """The mean scores with no model, and with one that was fitted to the other folds."""
    before: list[Scores] = []
    after = []
    scans = _by_scan(examples)
    folds = min(len(scans), _MOST_FOLDS)
    for fold in range(folds):
        left_out = [example for scan in scans[fold::folds] for example in scan]
        model = _fit([example for example in examples if example not in left_out])
        for example in left_out:
            progress(len(before) / len(examples), "Testing on studies left out")
            lab = LabImages.in_folder(example.folder)
            adapted = convention.in_convention(example.tracked, lab.result.cine, model, example.landmarks)
            before.append(_scores(example, lab, example.tracked, Settings()))
            after.append(_scores(example, lab, adapted, Settings(model=model)))
    return _means(before), _means(after)


def _scores(example: _Example, lab: LabImages, delineation: Delineation, settings: Settings) -> Scores:
    scores = lab.left_ventricle_scores(pipeline.measure(lab.result.exam, Edits(), settings, delineation))
    for key in example.others:
        scores |= lab.other_scores(_adapter(key).track_again(lab.result, delineation.lv, settings))
    return scores


def _means(studies: Sequence[Scores]) -> Scores:
    """Of each score, over the studies that have it."""
    values = defaultdict(list)
    for scores in studies:
        for name, value in scores.items():
            values[name].append(value)
    return {name: float(np.nanmean(own)) for name, own in values.items() if np.isfinite(own).any()}


def _adapter(key: str) -> ModuleType:
    return import_module(STRUCTURES[key].adapter)
