"""How far two results of one study agree in their long-axis views."""

import numpy as np

from lvtrack.model.comparison import PHASES
from lvtrack.model.delineation import Delineation
from lvtrack.model.dice import dice
from lvtrack.model.views import View
from lvtrack.store.stored import same_place

ViewDice = dict[str, dict[str, dict[str, float]]]
"""By view, phase and tissue."""


def view_dice(cohort: Delineation, reference: Delineation) -> tuple[ViewDice, list[str]]:
    """At the reference's ED and ES of each view that both have, and a note on each that is of other images."""
    scores = {}
    notes = []
    ours = {view.name: view for view in cohort.views}
    for theirs in reference.views:
        if theirs.name not in ours:
            continue
        if not _same_images(ours[theirs.name], theirs):
            notes.append(f"The two {theirs.name} views are other images, so their borders were not compared.")
            continue
        frames = dict(zip(PHASES, theirs.phases, strict=True))
        scores[theirs.name] = {phase: _by_tissue(cohort, reference, theirs.name, frames[phase]) for phase in PHASES}
    return scores, notes


def _same_images(one: View, other: View) -> bool:
    return same_place(one.cine.grid, other.cine.grid) and np.array_equal(one.cine.images, other.cine.images)


def _by_tissue(cohort: Delineation, reference: Delineation, view: str, frame: int) -> dict[str, float]:
    ours = cohort.in_view(view)
    scores: dict[str, float] = {}
    for key, theirs in reference.in_view(view).items():
        if key in ours:
            labels = np.array([ours[key].labels(frame), theirs.labels(frame)])
            scores |= {tissue.key: dice(*(labels == tissue.label)) for tissue in theirs.structure.tissues}
    return scores
