"""All four chambers in the long-axis views. docs/method-long-axis.md follows these files."""

from lvtrack.model.cine import Exam
from lvtrack.model.delineation import Delineation
from lvtrack.model.settings import Settings


def left_atrium(exam: Exam, left_heart: Delineation, settings: Settings) -> Delineation:
    return in_views("la", left_heart)


def right_atrium(exam: Exam, left_heart: Delineation, settings: Settings) -> Delineation:
    return in_views("ra", left_heart)


def in_views(structure: str, left_heart: Delineation) -> Delineation:
    """A structure's chambers in the views that show it. It was tracked with them, so no network runs."""
    views = [view for view in left_heart.views if structure in view.neighbours]
    return Delineation({(structure, view.name): view.chamber(structure) for view in views})
