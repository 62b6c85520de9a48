"""The names that a comparison of two cohorts shares among its numbers, tables and page."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lvtrack.model.cine import Cine
from lvtrack.model.definitions import OF_THE_HEART, Definition

Agreement = dict[str, Any]
"""The content of `agreement.json`."""
Study = dict[str, Any]
"""One of its "studies"."""
SIDES = ("cohort", "reference")
PHASES = ("ed", "es")
THIRDS = ("base", "middle", "apex")
LEVELS = ("all", *THIRDS)
SETUP = {"papillary": "Papillary muscles count as", "method": "Method", "model": "Model", "version": "Release"}

BORDER_SCORES = {
    "cavity_dice": "Cavity Dice",
    "myocardium_dice": "Myocardium Dice",
    "epicardium_dice": "Epicardial Dice",
    "endo_mean_mm": "Endo mean, mm",
    "endo_hausdorff_mm": "Endo Hausdorff, mm",
    "epi_mean_mm": "Epi mean, mm",
    "epi_hausdorff_mm": "Epi Hausdorff, mm",
    "unshared_slices": "Unshared slices",
}


@dataclass(frozen=True, eq=False)
class Superposed:
    """Both results of one study at one phase, on the grid of the one that leads.

    frames: the cohort's and the reference's.
    slices: (n,) those that are compared. labels: (2, n, rows, columns) on them, the cohort's first.
    thirds: (n,) index into THIRDS. walled: false where a reader gave the cavity alone.
    others: (2, n, rows, columns) bool, by the key of each other structure that both have.
    part_percents: (2, n) how much of each slice the left ventricle counts, where that is a part; else 0.
    """

    frames: tuple[int, int]
    slices: np.ndarray
    labels: np.ndarray
    thirds: np.ndarray
    walled: bool
    others: dict[str, np.ndarray]
    part_percents: np.ndarray


@dataclass(frozen=True, eq=False)
class Exhibit:
    """A study to draw, as `agreement.json` lists it. `cine` is that of SIDES[lead], and blank unless `has_images`."""

    study: Study
    lead: int
    phases: dict[str, Superposed]
    cine: Cine
    has_images: bool


def measures_in(summary: Agreement) -> list[Definition]:
    return [measure for measure in OF_THE_HEART if measure.key in summary]


def difference(study: Study, key: str) -> float | None:
    """The cohort's value less the reference's."""
    ours, theirs = (study[side].get(key) for side in SIDES)
    return None if ours is None or theirs is None else ours - theirs


def ef_distance(study: Study) -> float:
    """How far apart the two ejection fractions are; 0 if either is missing."""
    return abs(difference(study, "ef_percent") or 0)
