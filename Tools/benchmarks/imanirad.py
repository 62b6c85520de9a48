"""Accuracy and speed of Imanirad's method, with the thesis's own measures."""

import os
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from evaluation import Case, cases, dice, load_case, print_table
from lvtrack.model import polar
from lvtrack.model.contours import CAVITY, MYOCARDIUM, Contours, trace_labels
from lvtrack.model.errors import LVTrackError
from lvtrack.model.landmarks import Landmarks
from lvtrack.model.settings import Settings
from lvtrack.phantom import make_phantom
from lvtrack.published import imanirad2006 as imanirad

HEADER = (
    "Data|Variant|Refused|Cavity Dice ED/ES|Wall Dice ED|Mass error|EF error|"
    "RMSE of 5 px or less|Within 2.5 px|ms an image"
)


def middle_slices(labels: np.ndarray) -> np.ndarray:
    """The middle third of the slices that hold a cavity."""
    slices = np.flatnonzero((labels == CAVITY).any(axis=(1, 2)))
    return slices[len(slices) // 3 : len(slices) - len(slices) // 3]


def radial_errors_px(case: Case, contours: Contours) -> list[np.ndarray]:
    """Section 4.3: the distance to the expert along 24 lines, for each labelled border of each middle image."""
    errors_px, pixel_mm = [], case.cine.grid.pixel_mm
    for frame, labels in zip(case.frames, case.labels, strict=True):
        for index in middle_slices(labels):
            centre_mm, *true_mm = trace_labels(labels[index], pixel_mm)
            shift_mm = centre_mm - contours.centre_mm[frame, index]
            for border in range(2 if (labels[index] == MYOCARDIUM).any() else 1):
                found_mm = (contours.endo_mm, contours.epi_mm)[border][frame, index]
                found_mm = polar.recentre(found_mm, shift_mm) if found_mm.any() else found_mm
                errors_px.append(abs(found_mm - true_mm[border])[:: polar.LINES // 24] / pixel_mm.mean())
    return errors_px


def centre_only(case: Case) -> Landmarks:
    """One click on a middle slice, 4 mm off the cavity's centroid."""
    slices, grid = middle_slices(case.labels[0]), case.cine.grid
    index = slices[len(slices) // 2]
    x, y, z = grid.to_lps(trace_labels(case.labels[0][index], grid.pixel_mm)[0] + np.sqrt(8), index).tolist()
    return Landmarks(centre=(x, y, z))


def row(name: str, variant: str, members: list[Case]) -> list[str]:
    """A refused case scores a Dice of 0 and is left out of the other columns."""
    settings = Settings(method="imanirad2006", enhanced_resampling=variant == "Enhanced resampling")
    constants = imanirad.THESIS if variant == "Thesis's constants" else None
    dices, mass_ratios, ef_errors, errors_px, seconds, images = [], [], [], [], 0.0, 0
    for case in members:
        landmarks = centre_only(case) if variant == "Centre only" else case.landmarks
        started = time.perf_counter()
        try:
            contours = imanirad.segment(case.cine, landmarks, settings, constants=constants).contours
        except LVTrackError:
            dices.append([0.0] * 3)
            continue
        seconds += time.perf_counter() - started
        images += case.cine.frames * int(contours.present().any(axis=0).sum())
        found = [contours.labels(frame) for frame in case.frames]
        parts = (0, CAVITY), (1, CAVITY), (0, MYOCARDIUM)
        dices.append([dice(found[phase] == label, case.labels[phase] == label) for phase, label in parts])
        mass_ratios.append(np.sum(found[0] == MYOCARDIUM) / np.sum(case.labels[0] == MYOCARDIUM))
        ef_errors.append(abs(replace(case, labels=tuple(found)).ef_percent - case.ef_percent))
        errors_px += radial_errors_px(case, contours)
    at_ed, at_es, wall = np.mean(dices, axis=0)
    close = np.sqrt(np.mean(np.square(errors_px), axis=1)) <= 5
    return [
        name,
        variant,
        f"{len(members) - len(ef_errors)} of {len(members)}",
        f"{at_ed:.3f}/{at_es:.3f}",
        f"{wall:.3f}",
        f"{np.mean(mass_ratios) - 1:+.0%}",
        f"{np.mean(ef_errors):.1f}",
        f"{close.mean():.0%} of {len(close)}",
        f"{np.mean(np.array(errors_px) <= 2.5):.0%}",
        f"{1000 * seconds / images:.1f}",
    ]


def rows() -> Iterator[list[str]]:
    phantom = make_phantom(frames=25, matrix=256, pixel_mm=1.35)
    frames = (0, phantom.es_frame)
    case = Case("phantom", "", phantom.cine, phantom.landmarks, frames, tuple(map(phantom.contours.labels, frames)))
    yield row("Phantom", "Guided", [case])
    yield row("Phantom", "Four points", [replace(case, landmarks=phantom.four_points)])
    if os.environ.get("LVTRACK_DATA"):
        for name, pattern in (("Sunnybrook", "sunnybrook-*"), ("ACDC", "acdc-*")):
            members = [load_case(folder) for folder in cases(pattern)]
            for variant in ("Guided", "Centre only", "Enhanced resampling", "Thesis's constants"):
                yield row(name, variant, members)


if __name__ == "__main__":
    print_table(HEADER.split("|"), rows())
