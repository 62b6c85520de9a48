"""The figures of docs/right-ventricle.md: `python Tools/benchmarks/right.py`, with LVTRACK_DATA set."""

import os
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

import lvtrack
from evaluation import cases, dice, load_case, print_table, right_scores
from lvtrack.model.cine import Cine
from lvtrack.readers.labels import read_labels
from lvtrack.tracking.right_ventricle.tracker import Convention, delineate, gather
from training.children import subjects


def acdc(data: Path) -> None:
    groups = defaultdict(list)
    for folder in cases("acdc-*"):
        case = load_case(folder)
        row = right_scores(folder, case, lvtrack.track(case.cine, rv=True))
        groups["All"].append(row)
        groups[case.group].append(row)
        groups["Flagged" if row.flagged else "Not flagged"].append(row)
    for folder in sorted((data / "hard").glob("acdc-*")):
        case = load_case(folder)
        groups["Hard, apart"].append(right_scores(folder, case, lvtrack.track(case.cine, rv=True)))
    head = (
        "ACDC",
        "n",
        "Dice ED",
        "Dice ES",
        "EF error",
        "Worst",
        "EF bias",
        "EDV bias, mL",
        "ESV bias, mL",
        "In interval",
        "Width",
    )
    print_table(head, (_summary(name, np.array(rows, float)) for name, rows in groups.items()))


def _summary(name: str, rows: np.ndarray) -> list[object]:
    ed, es, ef, edv, esv, held, width, _ = rows.mean(axis=0)
    errors = (
        f"{np.abs(rows[:, 2]).mean():.1f}",
        f"{np.abs(rows[:, 2]).max():.0f}",
        f"{ef:+.1f}",
        f"{edv:+.0f}",
        f"{esv:+.0f}",
    )
    return [name, len(rows), f"{ed:.3f}", f"{es:.3f}", *errors, f"{held:.0%}", f"{width:.0f}"]


def children(data: Path) -> None:
    """A stack holds only the slices on which the cavity was drawn. A refused one scores 0."""
    scores = defaultdict(list)
    for folder, phase in ((folder, phase) for folder in subjects(data, set_aside=True) for phase in ("ed", "es")):
        cine = lvtrack.read(folder / f"rv_{phase}.nii.gz")
        truth = read_labels(folder / f"rv_{phase}_mask.nii.gz", cine.grid) > 0
        for name, mask in _both_conventions(cine).items():
            scores[f"{phase.upper()}, {name}"].append(dice(mask, truth))
    rows = ((phase, len(own), f"{np.mean(own):.3f}", f"{np.median(own):.3f}") for phase, own in scores.items())
    print_table(("Children set aside", "n", "Mean Dice", "Median"), rows)


def _both_conventions(cine: Cine) -> dict[str, np.ndarray]:
    """The first frame's mask, by default and as after adapting to a lab that counts the outflow tract."""
    conventions = {"default": Convention(), "with the outflow tract": Convention(whole_outflow_tract=True)}
    try:
        lv = lvtrack.track(cine).delineation.lv
        readings = gather(cine, lv)
        return {name: delineate(lv, readings, 0, convention).labels(0) > 0 for name, convention in conventions.items()}
    except lvtrack.LVTrackError:
        return dict.fromkeys(conventions, np.zeros(cine.grid.shape, bool))


def speed(data: Path) -> None:
    cine = lvtrack.read(data / "studies" / "ge-one-series")
    spent_s = defaultdict(list)
    for rv in (False, True) * 3:
        started = np.array([time.perf_counter(), time.process_time()])
        lvtrack.track(cine, rv=rv)
        spent_s[rv].append([time.perf_counter(), time.process_time()] - started)
    added_s = np.min(spent_s[True], axis=0) - np.min(spent_s[False], axis=0)
    print_table(("Images", "Added, s", "Added CPU time, s"), [(cine.frames * cine.slices, *added_s.round(2))])


if __name__ == "__main__":
    acdc(Path(os.environ["LVTRACK_DATA"]))
    children(Path(os.environ["LVTRACK_DATA"]))
    speed(Path(os.environ["LVTRACK_DATA"]))
