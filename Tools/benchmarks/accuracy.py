"""Accuracy of the default method on the real cases: `python Tools/benchmarks/accuracy.py [PART ...]`."""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

import lvtrack
from diseasing import DISEASES, DYSSYNCHRONY, ENHANCEMENT
from evaluation import Case, Scores, cases, dice, load_case, needs_check, overlaps, print_table, size_errors_mm
from lvtrack.model.cine import Cine, Exam
from lvtrack.model.contours import Contours
from lvtrack.model.delineation import Delineation
from lvtrack.model.edits import Edits
from lvtrack.model.errors import LVTrackError
from lvtrack.model.landmarks import Landmarks
from lvtrack.model.result import Result
from lvtrack.model.settings import Settings
from lvtrack.observation.inputs import CAP
from lvtrack.observation.lines import LineReadings
from lvtrack.pipeline import analyse, measure
from lvtrack.readers.labels import read_labels
from lvtrack.runtime.progress import silent
from lvtrack.tracking import filtering
from lvtrack.tracking.left_ventricle.finding import find_ventricle
from lvtrack.tracking.left_ventricle.likelihood import valve_log_odds
from lvtrack.tracking.left_ventricle.tracker import delineate
from spoiling import INCOMPLETE, REPAIRABLE, is_intact, spoiled
from training.children import subjects

_MODES = ("Guided", "Automatic")
_SPOILED_CASES = ("acdc-0?6", "a2si-07")
_DISEASED_CASES = ("acdc-0?8", "acdc-0?6", "a2si-0[57]", "sunnybrook-*")


def _load(*patterns: str) -> list[Case]:
    return [load_case(folder) for pattern in patterns for folder in cases(pattern)]


def _run(case: Case, mode: str = "Guided") -> Result:
    return analyse(case.cine, case.landmarks if mode == "Guided" else Landmarks(), Settings())


def _attempt(work: Callable[..., Result], *arguments: object) -> Result | None:
    try:
        return work(*arguments)
    except LVTrackError:
        return None


def _pair(values: np.ndarray) -> str:
    return f"{values[0]:.3f} / {values[1]:.3f}"


def _agreement(scores: Scores) -> dict[str, str]:
    errors = np.abs(scores.ef_errors)
    return {
        "Cavity Dice, ED / ES": _pair(scores.dice[0]),
        "Myocardium Dice, ED / ES": _pair(scores.dice[1]),
        "EF error, mean": f"{errors.mean():.2f}",
        "EF error, mean of the worst five": f"{np.sort(errors)[-5:].mean():.1f}",
        "EF error, worst": f"{errors.max():.1f}",
        "EF bias": f"{scores.ef_errors.mean():+.1f}",
    }


def _print_columns(corner: str, columns: dict[str, dict[str, str]]) -> None:
    names = next(iter(columns.values()))
    print_table([corner, *columns], ([name, *(column[name] for column in columns.values())] for name in names))


def acdc() -> None:
    usual = _load("acdc-*")
    hard = [load_case(folder) for folder in cases("acdc-*", "hard")]
    columns = {mode: _acdc_column(usual, mode) for mode in _MODES}
    columns["Hard, automatic"] = _acdc_column(hard, "Automatic")
    _print_columns("ACDC", columns)


def _acdc_column(studies: list[Case], mode: str) -> dict[str, str]:
    results = [_attempt(_run, case, mode) for case in studies]
    scores = Scores.of(studies, results)
    errors = np.abs(scores.ef_errors)
    wall_mm, *diameters_mm = np.transpose([size_errors_mm(*pair) for pair in zip(studies, results, strict=True)])
    thickened = [case.group == "hypertrophic" for case in studies]
    return {
        "Subjects": f"{len(studies)}",
        **_agreement(scores),
        "Greatest wall thickness, mm: mean error; bias": f"{np.abs(wall_mm).mean():.2f}; {wall_mm.mean():+.1f}",
        "Its bias in the hypertrophic group, mm": f"{wall_mm[thickened].mean():+.1f}",
        "Diameter at ED / ES, mean error, mm": "{:.1f} / {:.1f}".format(*np.abs(diameters_mm).mean(axis=1)),
        "Expert's EF in the 90% interval": f"{scores.in_interval.sum()}",
        "Its mean width": f"{scores.interval_widths.mean():.1f}",
        "With a `check` or `stop` flag, coverage aside": f"{scores.flagged.sum()}",
        "EF errors over 6; of them flagged": f"{np.sum(errors > 6)}; {np.sum(errors[scores.flagged] > 6)}",
        "EF error if flagged; if not": f"{errors[scores.flagged].mean():.1f}; {errors[~scores.flagged].mean():.1f}",
        "Refused": f"{results.count(None)}",
    }


def cycles() -> None:
    rows = []
    for name in ("a2si", "sunnybrook"):
        studies = _load(f"{name}-*")
        for mode in _MODES:
            pairs = [(case, _run(case, mode)) for case in studies]
            overlap = np.mean([overlaps(*pair) for pair in pairs], axis=0)
            late = max(abs(result.volumes.es_frame - case.frames[1]) for case, result in pairs)
            edv = [r.volumes.edv_ml / np.sum(c.labels[0] == 1) / c.cine.grid.voxel_ml - 1 for c, r in pairs]
            # A2SI counts papillary muscles as wall, and Sunnybrook has no epicardium at ES.
            scores = _pair(overlap[0]), f"{overlap[2, 0]:.3f} / -", f"{max(edv, key=abs):+.0%}"
            rows.append([name, mode, *(("", _pair(overlap[2]), "") if name == "a2si" else scores), late])
    head = "Cases|Mode|Cavity Dice ED / ES|Epicardial Dice ED / ES|Worst EDV error|Worst ES miss, frames"
    print_table(head.split("|"), rows)

    folders = sorted(path for path in (Path(os.environ["LVTRACK_DATA"]) / "studies").iterdir() if path.is_dir())
    cines = {case.name: case.cine for case in _load("a2si-*", "sunnybrook-*")} | {
        f.name: lvtrack.read(f) for f in folders
    }
    rows = []
    for name, cine in cines.items():
        whole = lvtrack.track(cine).volumes
        cut = lvtrack.track(replace(cine, images=cine.images[[whole.ed_frame, whole.es_frame]], times_ms=None)).volumes
        rows.append([name, *(f"{volumes.ef_percent:.1f}, {volumes.edv_ml:.0f}" for volumes in (whole, cut))])
    print_table(["Study", "EF, EDV from the whole cycle", "From its own ED and ES alone"], rows)


def children() -> None:
    """The subjects that training set aside. Each stack is a cine of one frame."""
    rows = []
    for phase in ("ed", "es"):
        scores, sizes = [], []
        for folder in subjects(Path(os.environ["LVTRACK_DATA"]), set_aside=True):
            cine = lvtrack.read(folder / f"lv_{phase}.nii.gz")
            result, truth = (
                _attempt(lvtrack.track, cine),
                read_labels(folder / f"lv_{phase}_mask.nii.gz", cine.grid) > 0,
            )
            ours = result.labels(0) == 1 if result else np.zeros_like(truth)
            scores.append(dice(ours, truth))
            sizes.append(ours.sum() / truth.sum())
        poor = f"{np.sum(np.less(scores, 0.65))} of {len(scores)}"
        rows.append([phase.upper(), f"{np.mean(scores):.3f}", poor, f"{np.median(sizes):.2f}"])
    print_table(["Children", "Cavity Dice", "Under 0.65", "Our volume over the mask's, median"], rows)


def _network_alone(cine: Cine, readings: LineReadings) -> Delineation:
    """Each image on its own: its lines' means, counted if it shows a cavity below the valve."""
    counts = (readings.levels[..., :CAP].sum(axis=-1) > 0.5) & (valve_log_odds(readings.levels) > -0.5)
    endo_mm, epi_mm = np.moveaxis(np.maximum.accumulate(readings.radii_mm, axis=2), 2, 0)
    draws_ml = np.ones((1, cine.frames, 2))
    return Delineation.from_lines(
        Contours(cine.grid, readings.centre_mm, endo_mm, epi_mm, True), counts, volume_draws_ml=draws_ml
    )


def _particles(cine: Cine, readings: LineReadings) -> Delineation:
    return delineate(cine, readings, {})


def _best_guess(cine: Cine, readings: LineReadings) -> Delineation:
    """The same model, taking the likeliest choice at each step."""

    def best(log_weights: np.ndarray, count: int, rng: object) -> tuple[np.ndarray, ...]:
        return np.unravel_index([log_weights.argmax()], log_weights.shape)

    with mock.patch.object(filtering, "draw", best):
        return _particles(cine, readings)


_VARIANTS = {"Network alone": _network_alone, "Best guess": _best_guess, "Particles": _particles}


def _variants(cine: Cine) -> Iterator[Result | None]:
    """All three read the images once."""
    try:
        readings = find_ventricle(cine, {}, silent)
    except LVTrackError:
        yield from [None] * len(_VARIANTS)
        return
    for variant in _VARIANTS.values():
        yield _attempt(lambda way: measure(Exam.of(cine), Edits(), Settings(), way(cine, readings)), variant)


def ablation() -> None:
    """What the filter adds, on intact scans and on spoiled ones. Each variant is held to its own intact numbers."""
    studies = _load("acdc-*")
    results = zip(*(_variants(case.cine) for case in studies), strict=True)
    columns = {name: _agreement(Scores.of(studies, own)) for name, own in zip(_VARIANTS, results, strict=True)}
    intact = [list(_variants(case.cine)) for case in _load(*_SPOILED_CASES)]
    rows, kept = [], []
    for kind, spoil in (REPAIRABLE | INCOMPLETE).items():
        trials, silent_count = [], 0
        for seed, before in enumerate(intact):
            assert before[-1] is not None
            if (cine := spoiled(before[-1], spoil, seed)).images.shape == before[
                -1
            ].cine.images.shape and kind in INCOMPLETE:
                continue
            after = list(_variants(cine))
            trials.append([bool(now and was and is_intact(now, was)) for now, was in zip(after, before, strict=True)])
            if after[-1] and not trials[-1][-1]:
                silent_count += {flag.code for flag in after[-1].flags} <= {flag.code for flag in before[-1].flags}
        rows.append([kind, len(trials), *np.sum(trials, axis=0), silent_count])
        kept += trials if kind in REPAIRABLE else []
    for column, share in zip(columns.values(), np.mean(kept, axis=0), strict=True):
        column["Spoiled scans that give the intact numbers"] = f"{share:.0%}"
    _print_columns("Automatic", columns)
    print_table(
        ["Spoiled by", "Scans", *(f"Intact: {name.lower()}" for name in _VARIANTS), "Wrong, with no new flag"], rows
    )


def disease() -> None:
    """Diseased hearts made from real ones. Each is held to the intact scan's numbers, moved by the disease."""
    intact = [lvtrack.track(case.cine) for case in _load(*_DISEASED_CASES)]
    rows = []
    for kind, make in (DISEASES | DYSSYNCHRONY | ENHANCEMENT).items():
        hearts = [make(result) for result in intact if kind not in DYSSYNCHRONY or result.cine.frames > 2]
        results = [_attempt(lvtrack.track, heart.cine) for heart in hearts]
        wrong = [found for heart, found in zip(hearts, results, strict=True) if not (found and heart.is_kept_by(found))]
        rows.append([kind, len(hearts), len(hearts) - len(wrong), sum(not needs_check(r) for r in wrong if r)])
    print_table(["Disease", "Hearts", "Kept", "Wrong, with no `check` flag"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (acdc, cycles, children, ablation, disease)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    for name in parser.parse_args().parts or parts:
        parts[name]()
