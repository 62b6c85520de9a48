"""The roles that a segment can have, and those that its name suggests. A name only ever breaks a tie."""

import re
from functools import lru_cache

CAVITY = "cavity"
WALL = "myocardium"
FILLED = "epicardium"
"""The cavity and the wall together."""
MUSCLE = "papillary muscle"
OTHER = "neither"
LEFT_ROLES = (CAVITY, WALL, FILLED, MUSCLE)
"""Any other structure's cavity has that structure's key as its role."""

_WORDS = {
    CAVITY: r"cavity|blood|pool|endo|lumen",
    WALL: r"myo|wall|scar|infarct|o?edema|fibro",
    FILLED: r"epi",
    MUSCLE: r"pap|trabec",
    OTHER: r"atri(um|al)|aort|pulmon|pericard|\b((la)?[lr]a|fat|rvot)\b",
    "rv": r"\b((sa|la)?rv|right)",
}


@lru_cache(256)
def suggested_roles(name: str) -> frozenset[str]:
    words = _words(name)
    return frozenset(role for role, pattern in _WORDS.items() if re.search(pattern, words))


def names_a_neighbour(name: str) -> bool:
    """Whether it suggests something beside the left ventricle."""
    return bool(suggested_roles(name) - set(LEFT_ROLES))


def suggested_phase(name: str) -> str | None:
    """The key `ed` or `es`, if just one is a word of the name."""
    phases = {"ed", "es"} & set(_words(name).split())
    return phases.pop() if len(phases) == 1 else None


def _words(name: str) -> str:
    parted_at_capitals = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.sub(r"[\W\d_]+", " ", parted_at_capitals).lower()
