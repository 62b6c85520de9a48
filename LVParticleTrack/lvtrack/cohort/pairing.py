"""Finds the same study in two cohorts, by its name."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from lvtrack.cohort.cohort import Member

Found = tuple[Member, Path]
"""A study, and its result folder."""
_SPELLINGS: tuple[Callable[[str], str], ...] = (
    str,
    lambda name: unicodedata.normalize("NFC", name),  # macOS stores an accent apart from its letter.
    lambda name: unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold()).strip(),
)


def pair(cohort: list[Found], reference: list[Found]) -> list[tuple[Found | None, Found | None, bool]]:
    """Every study of both, beside its partner or None, and whether it has none because several would fit.

    The strictest spelling goes first, so `p01` and `P01` stay apart where both cohorts have both.
    """
    pairs: list[tuple[Found | None, Found | None, bool]] = []
    left = cohort, reference
    for spell in _SPELLINGS:
        alike: dict[str, tuple[list[Found], list[Found]]] = defaultdict(lambda: ([], []))
        for side, studies in enumerate(left):
            for study in studies:
                alike[spell(study[0].name)][side].append(study)
        left = [], []
        for ours, theirs in alike.values():
            if len(ours) == len(theirs) == 1:
                pairs.append((ours[0], theirs[0], False))
            elif spell is _SPELLINGS[-1]:
                pairs += [(one, None, bool(theirs)) for one in ours] + [(None, one, bool(ours)) for one in theirs]
            else:
                left = left[0] + ours, left[1] + theirs
    return pairs
