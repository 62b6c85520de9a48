"""Accuracy and speed of Zhu's S-step, started from the true or the expert's end-diastolic labels."""

import os
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from evaluation import Case, cases, dice, load_case, print_table
from lvtrack.model.contours import CAVITY, MYOCARDIUM
from lvtrack.phantom import Heart, Phantom, make_phantom
from lvtrack.published import zhu2008 as zhu


def score(case: Case) -> list[float]:
    """Dice at ES of cavity, wall and epicardium; EF error; the last frame's wall against the first; seconds a frame."""
    ed_frame, es_frame = case.frames
    cine = replace(case.cine, images=np.roll(case.cine.images, -ed_frame, axis=0))
    started = time.perf_counter()
    start = zhu.start_from_labels(case.labels[0], cine, case.landmarks)
    contours = zhu.segment(cine, start, landmarks=case.landmarks).contours
    seconds = (time.perf_counter() - started) / (cine.frames - 1)

    es_frame = (es_frame - ed_frame) % cine.frames
    found, true = contours.labels(es_frame), case.labels[1]
    cavity_ml = contours.enclosed_ml("endo").sum(axis=1)
    has_wall = (true == MYOCARDIUM).any()
    return [
        dice(found == CAVITY, true == CAVITY),
        dice(found == MYOCARDIUM, true == MYOCARDIUM) if has_wall else np.nan,
        dice(found > 0, true > 0) if has_wall else np.nan,
        abs(100 * (1 - cavity_ml[es_frame] / cavity_ml[0]) - case.ef_percent),
        dice(contours.labels(-1) == MYOCARDIUM, contours.labels(0) == MYOCARDIUM) if cine.frames > 2 else np.nan,
        seconds,
    ]


def as_case(phantom: Phantom) -> Case:
    frames = (0, phantom.es_frame)
    return Case("phantom", "", phantom.cine, phantom.landmarks, frames, tuple(map(phantom.contours.labels, frames)))


def main() -> None:
    sets = {
        "Phantom, 12 x 25 x 256 x 256": [as_case(make_phantom(frames=25, matrix=256, pixel_mm=1.35))],
        "Phantom, akinetic sector and breath-holds": [as_case(make_phantom(Heart(akinetic_deg=210), breath_hold_mm=2))],
    }
    if os.environ.get("LVTRACK_DATA"):
        for name, pattern in (("Sunnybrook", "sunnybrook-*"), ("A2SI", "a2si-*"), ("ACDC, ED and ES only", "acdc-*")):
            sets[name] = [load_case(folder) for folder in cases(pattern)]
    rows = []
    for name, members in sets.items():
        means = np.mean([score(case) for case in members], axis=0)
        cells = ["-" if np.isnan(mean) else f"{mean:.{digits}f}" for mean, digits in zip(means, "333133", strict=True)]
        rows.append([name, len(members), *cells])
    head = "Data|Cases|Cavity Dice, ES|Wall Dice, ES|Epicardial Dice, ES|EF error|Return Dice|s a frame"
    print_table(head.split("|"), rows)


if __name__ == "__main__":
    main()
