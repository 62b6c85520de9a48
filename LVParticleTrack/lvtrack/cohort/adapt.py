"""Learns a lab's convention from the images that it gave or reviewed, and tests it on studies left out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np

from lvtrack import observation, pipeline
from lvtrack.cohort import adapt_right
from lvtrack.export.results import open_result
from lvtrack.model import polar
from lvtrack.model.contours import CAVITY, MYOCARDIUM, trace_labels
from lvtrack.model.delineation import GIVEN, Delineation
from lvtrack.model.edits import Edits
from lvtrack.model.errors import LVTrackError
from lvtrack.model.lab_model import LabModel
from lvtrack.model.landmarks import Landmarks
from lvtrack.model.papillary import find_papillary
from lvtrack.model.result import Result
from lvtrack.model.settings import Settings
from lvtrack.runtime.progress import Progress, silent
from lvtrack.store.run import read_run
from lvtrack.tracking import convention

LEAST_STUDIES, MOST_STUDIES = 3, 200
_MOST_FRAMES, _FOLDS = 4, 10
_RIDGES = (300.0, 3000.0, 30_000.0)
_CLEAR_GAIN = 2.0  # Standard errors over the studies, before a border moves at all.
_OUTLIER_MM, _DICE_SHOWN = 1.2, 0.001
_VALVES_MM = np.array(list(product(np.arange(-10.0, 11), repeat=2)))
_VALVE_COST_PER_MM = 0.1  # In slices: a shift must mend more than one reader's whim to be learned.
SCORES: tuple[str, ...] = (
    "Cavity Dice",
    "Myocardium Dice",
    "Epicardial Dice",
    "Cavity volume error, %",
    "Mass error, %",
)
SCORES += ("RV Dice", "RV volume error, %")


@dataclass(frozen=True, eq=False)
class _Lesson:
    """What one study teaches. `features` is (images, 2, lines, n); `miss_mm` is the lab's radii less ours.

    miss_mm: (2, images, 2, lines), as drawn, and then behind the papillary muscles.
    muscle: how many pixels of papillary muscle the lab counts as cavity, and as wall.
    valve_misses: for each of `_VALVES_MM`, by how many slices the shares differ.
    right: where the lab drew the right ventricle too.
    """

    folder: Path
    landmarks: Landmarks
    tracked: Delineation
    features: np.ndarray
    miss_mm: np.ndarray
    muscle: np.ndarray
    valve_misses: np.ndarray
    right: adapt_right.Lesson | None


@dataclass(frozen=True, eq=False)
class Adaptation:
    """before, after: the means of SCORES over the studies, each left out of its own model. skipped: why, by name."""

    model: LabModel
    studies: int
    before: np.ndarray
    after: np.ndarray
    skipped: dict[str, str]

    @property
    def is_worse(self) -> bool:
        return bool(np.nanmean((self.after - self.before)[[0, 1, 5]]) < -_DICE_SHOWN / 2)


def adapt(folders: Sequence[Path], progress: Progress = silent) -> Adaptation:
    lessons: list[_Lesson] = []
    skipped = {}
    for done, folder in enumerate(folders):
        progress(0.7 * done / len(folders), "Tracking the studies")
        try:
            if len(lessons) == MOST_STUDIES:
                raise LVTrackError(f"The first {MOST_STUDIES} studies are enough.")
            lessons.append(_lesson(folder))
        except LVTrackError as error:
            skipped[folder.name] = str(error)
    if len(lessons) < LEAST_STUDIES:
        causes = "".join(f" {name}: {cause}" for name, cause in list(skipped.items())[:3])
        raise LVTrackError(
            f"Adapting needs {LEAST_STUDIES} studies with given or reviewed images. It has {len(lessons)}.{causes}"
        )
    scores: list[list[list[float]]] = []
    folds = min(len(lessons), _FOLDS)
    for fold in range(folds):
        model = _fit([lesson for place, lesson in enumerate(lessons) if place % folds != fold])
        for lesson in lessons[fold::folds]:
            progress(0.7 + 0.3 * len(scores) / len(lessons), "Testing on studies left out")
            scores.append(_test(lesson, model))
    before, after = np.ma.masked_invalid(scores).mean(axis=0).filled(np.nan)
    return Adaptation(_fit(lessons), len(lessons), before, after, skipped)


def _drawn(folder: Path) -> tuple[Result, dict[int, np.ndarray]]:
    """A result, and by frame a mask of the slices that are the lab's. A reviewer answers for all of ED and ES."""
    run = read_run(folder)
    result = open_result(folder)[0]
    theirs, phases = result.delineation.lv.source == GIVEN, {result.volumes.ed_frame, result.volumes.es_frame} - {None}
    if run and run.reviewed:
        theirs[list(phases)] = True
    frames = np.flatnonzero(theirs.any(axis=1))
    if not len(frames):
        raise LVTrackError("It has no given labels, and was not reviewed.")
    spread = frames[np.linspace(0, len(frames) - 1, _MOST_FRAMES).round().astype(int)].tolist()
    kept = list(dict.fromkeys([*sorted(phases & {*frames.tolist()}), *spread]))[:_MOST_FRAMES]
    return result, {frame: theirs[frame] for frame in kept}


def _walled(result: Result, frame: int) -> np.ndarray:
    """(slices,) False where the lab gave the cavity alone, so that the wall is the method's."""
    lv = result.delineation.lv
    left = [("endo", frame, i) in lv.shapes and ("epi", frame, i) not in lv.shapes for i in range(result.cine.slices)]
    return ~(left & (lv.source[frame] == GIVEN))


def _lesson(folder: Path) -> _Lesson:
    result, drawn = _drawn(folder)
    given, cine, pixel_mm = result.landmarks, result.cine, result.cine.grid.pixel_mm
    landmarks = Landmarks(centre=given.centre, base=given.base, apex=given.apex, base_es=given.base_es)
    tracked = pipeline.run(result.exam, Edits.of(landmarks), Settings()).tracked
    lv, theirs, features, miss_mm, muscle = tracked.lv, result.delineation.lv, [], [], np.zeros(3)
    for frame, slices in drawn.items():
        labels, ours, seen = (
            result.labels(frame, with_right=False),
            lv.labels(frame),
            convention.line_features(cine, lv, frame),
        )
        whole = (lv.share[frame] == 1) & ((theirs.share[frame] == 1) | (theirs.source[frame] == GIVEN))
        for index in np.flatnonzero(slices & whole & lv.lines.present()[frame]):
            dark = find_papillary(cine.images[frame, index], ours[index], pixel_mm)
            if CAVITY not in labels[index]:
                continue
            known = np.array([[1], [1 if _walled(result, frame)[index] else np.nan]])
            muscle += np.bincount(labels[index][dark], minlength=3)
            traces = [trace_labels(each, pixel_mm) for each in (labels[index], np.where(dark, CAVITY, labels[index]))]
            shifts_mm = [lv.lines.centre_mm[frame, index] - centre_mm for centre_mm, *_ in traces]
            if np.hypot(*shifts_mm[0]) < 0.7 * traces[0][1].mean():
                ours_mm = lv.lines.endo_mm[frame, index], lv.lines.epi_mm[frame, index]
                pairs = zip(traces, shifts_mm, strict=True)
                miss_mm.append([polar.recentre(np.stack(trace[1:]), shift) * known - ours_mm for trace, shift in pairs])
                features.append(seen[index].astype(np.float32))
    if not features:
        raise LVTrackError("None of its labelled images has a cavity, on a slice that the method tracks whole.")
    frames, filled = list(drawn), np.where(theirs.source == GIVEN, theirs.share > 0, theirs.share)
    shares = np.array([convention.moved_share(lv, valve_mm, landmarks)[frames] for valve_mm in _VALVES_MM])
    misses = np.abs(shares - filled[frames])[:, np.array(list(drawn.values()))].sum(axis=1)
    run = read_run(folder)
    right = adapt_right.lesson_of(result, lv, frames, bool(run and run.reviewed))
    learned = np.array(features), np.swapaxes(miss_mm, 0, 1), muscle[1:], np.array(misses)
    return _Lesson(folder, landmarks, tracked, *learned, right)


def _fit(lessons: Sequence[_Lesson]) -> LabModel:
    as_cavity, as_wall = sum(lesson.muscle for lesson in lessons) + np.zeros(2)
    behind = int(as_wall > as_cavity)
    borders_mm = (
        _regress(
            [
                (one.features[:, b].reshape(-1, convention.FEATURES), one.miss_mm[behind, :, b].ravel())
                for one in lessons
            ]
        )
        for b in (0, 1)
    )
    costs = sum(lesson.valve_misses for lesson in lessons) + _VALVE_COST_PER_MM * np.abs(_VALVES_MM).sum(axis=1)
    endo_mm, epi_mm = map(tuple, borders_mm)
    valve_mm, right = tuple(_VALVES_MM[costs.argmin()]), adapt_right.fit([one.right for one in lessons if one.right])
    return LabModel(observation.checksum(), endo_mm, epi_mm, valve_mm, ("cavity", "mass")[behind], right)


def _regress(studies: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Robust ridge regression, with the ridge that best predicts each study from the others."""

    def solve(ridge: float, gram: np.ndarray, pull: np.ndarray) -> np.ndarray:
        return np.linalg.solve(gram + ridge * np.eye(len(pull)), pull)

    weights = np.zeros(convention.FEATURES)
    studies = [(x[np.isfinite(y)], y[np.isfinite(y)]) for x, y in studies if np.isfinite(y).any()]
    if len(studies) < 2:
        return weights
    for _ in range(3):
        weighted = [(x.T / np.maximum(np.abs(y - x @ weights) / _OUTLIER_MM, 1), x, y) for x, y in studies]
        grams, pulls = (np.array([each[0] @ each[part] for each in weighted]) for part in (1, 2))
        weights = solve(_RIDGES[0], grams.sum(axis=0), pulls.sum(axis=0))

    def gains_mm(ridge: float) -> np.ndarray:
        others = zip(studies, grams.sum(axis=0) - grams, pulls.sum(axis=0) - pulls, strict=True)
        return np.array([np.mean(np.abs(y) - np.abs(y - x @ solve(ridge, *sums))) for (x, y), *sums in others])

    gains = {ridge: gains_mm(ridge) for ridge in _RIDGES}
    ridge = max(gains, key=lambda ridge: gains[ridge].mean())
    clear = gains[ridge].mean() > _CLEAR_GAIN * gains[ridge].std() / np.sqrt(len(studies))
    return clear * solve(ridge, grams.sum(axis=0), pulls.sum(axis=0))


def _test(lesson: _Lesson, model: LabModel) -> list[list[float]]:
    """SCORES on the lab's images, without the model and with it."""
    result, drawn = _drawn(lesson.folder)
    adapted = convention.in_convention(lesson.tracked, result.cine, model, lesson.landmarks)
    theirs, scores = (
        np.concatenate([result.labels(frame, with_right=False)[slices] for frame, slices in drawn.items()]),
        [],
    )
    walled = np.concatenate([_walled(result, frame)[slices] for frame, slices in drawn.items()])
    for delineation, settings in ((lesson.tracked, Settings()), (adapted, replace(Settings(), model=model))):
        found = pipeline.measure(result.exam, Edits(), settings, delineation)
        ours = np.concatenate([found.labels(frame)[slices] for frame, slices in drawn.items()])
        parts = (
            (ours == CAVITY, theirs == CAVITY),
            *(
                (np.isin(ours[walled], kept), np.isin(theirs[walled], kept))
                for kept in (MYOCARDIUM, (CAVITY, MYOCARDIUM))
            ),
        )
        sizes = [(one.sum(), other.sum() or np.nan, np.sum(one & other)) for one, other in parts]
        overlaps = [2 * both / (one + other) for one, other, both in sizes]
        scores.append(overlaps + [100 * abs(one / other - 1) for one, other, _ in sizes[:2]])
        scores[-1] += adapt_right.scores(lesson.right, result, delineation.lv, settings)
    return scores
