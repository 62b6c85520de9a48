"""The subjects of each fold of the cross-validation."""

from collections import defaultdict
from collections.abc import Iterable

FOLDS = 4


def subjects_by_fold(views: Iterable[tuple[str, str]]) -> list[set[str]]:
    """Deals out the subjects of (subject, view) pairs, so that each fold has its share of the rarer views."""
    views_of = defaultdict(set)
    for subject, view in views:
        views_of[subject].add(view)
    order = sorted(views_of, key=lambda subject: ("3ch" in views_of[subject], "2ch" in views_of[subject], subject))
    return [set(order[fold::FOLDS]) for fold in range(FOLDS)]
