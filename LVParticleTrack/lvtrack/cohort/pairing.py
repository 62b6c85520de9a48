"""Finds the same study in two cohorts, by its name."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from lvtrack.cohort.cohort import Member


class Located(NamedTuple):
    """A study, and its result folder."""

    member: Member
    folder: Path


class Pair(NamedTuple):
    """A study beside its partner, or None. ambiguous: it has none because several would fit."""

    cohort: Located | None
    reference: Located | None
    ambiguous: bool = False


def pair(cohort: list[Located], reference: list[Located]) -> list[Pair]:
    """Every study of both. The strictest spelling goes first, so `p01` and `P01` stay apart if both have both."""
    pairs = []
    for spelling in (str, _composed, _folded):
        matched, cohort, reference = _match(cohort, reference, spelling)
        pairs += matched
    in_cohort = _by_name(cohort, _folded)
    in_reference = _by_name(reference, _folded)
    pairs += [Pair(study, None, _folded(study.member.name) in in_reference) for study in cohort]
    pairs += [Pair(None, study, _folded(study.member.name) in in_cohort) for study in reference]
    return pairs


def _match(
    cohort: list[Located], reference: list[Located], spelling: Callable[[str], str]
) -> tuple[list[Pair], list[Located], list[Located]]:
    """The pairs whose name, so spelled, stands once on each side; and the studies that each side has left."""
    in_cohort = _by_name(cohort, spelling)
    in_reference = _by_name(reference, spelling)
    shared = [name for name in in_cohort if name in in_reference]
    unique = [name for name in shared if len(in_cohort[name]) == len(in_reference[name]) == 1]
    pairs = [Pair(in_cohort.pop(name)[0], in_reference.pop(name)[0]) for name in unique]
    return pairs, list(chain(*in_cohort.values())), list(chain(*in_reference.values()))


def _by_name(studies: list[Located], spelling: Callable[[str], str]) -> dict[str, list[Located]]:
    by_name = defaultdict(list)
    for study in studies:
        by_name[spelling(study.member.name)].append(study)
    return dict(by_name)


def _composed(name: str) -> str:
    """macOS stores an accent apart from its letter."""
    return unicodedata.normalize("NFC", name)


def _folded(name: str) -> str:
    """Without case, and with each character in its plainest form."""
    lower_case = unicodedata.normalize("NFKC", name).casefold()
    return unicodedata.normalize("NFKC", lower_case).strip()
