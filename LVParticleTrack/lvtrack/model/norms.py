"""A lab's normal ranges, and where one subject's measures stand in them."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

from lvtrack.model.errors import LVTrackError

ADULT_YEARS = 18
OLDEST_YEARS = 120
_STRAIN = re.compile(r"(g[clr]s|.*_strain)_.*(percent|per_s)")
_NEGATIVE = re.compile(r"(g[cl]s|rv_free_wall)_(.*percent|peak_systolic.*)|grs_peak_diastolic.*")
_SEXES = {
    **dict.fromkeys(("f", "female", "females", "w", "woman", "women", "girl", "girls"), "F"),
    **dict.fromkeys(("m", "male", "males", "man", "men", "boy", "boys"), "M"),
    **dict.fromkeys(("o", "other"), "O"),
}


class NormalRange(NamedTuple):
    """Of the measure `key`, for one sex or any. A missing end is open, and the others are included."""

    key: str
    low: float | None
    high: float | None
    sex: str | None = None
    from_years: float | None = None
    to_years: float | None = None

    @property
    def by_age(self) -> bool:
        return (self.from_years, self.to_years) != (None, None)

    @property
    def names_children(self) -> bool:
        """A row that gives no age, or says only "under 40", is for adults."""
        if self.from_years is not None:
            return self.from_years < ADULT_YEARS
        return self.to_years is not None and self.to_years <= ADULT_YEARS

    def serves(self, age_years: float | None, sex: str | None) -> bool:
        if self.sex not in (None, sex):
            return False
        if age_years is None:
            return not self.by_age
        if age_years < (self.from_years or 0) or (age_years < ADULT_YEARS and not self.names_children):
            return False
        if self.to_years is None:
            return True
        in_whole_years = self.to_years % 1 == 0  # One is 49 until the 50th birthday.
        return (math.floor(age_years) if in_whole_years else age_years) <= self.to_years

    def standing(self, value: float) -> str:
        """Less shortening is "low", though its number is the greater."""
        below, above = ("high", "low") if is_negative(self.key) else ("low", "high")
        if self.low is not None and value < self.low:
            return below
        if self.high is not None and value > self.high:
            return above
        return "normal"


@dataclass(frozen=True)
class Norms:
    """The ranges, with the subject's age and sex where the user gave them."""

    ranges: tuple[NormalRange, ...] = ()
    age_years: float | None = None
    sex: str | None = None

    def __post_init__(self) -> None:
        ranges = tuple(NormalRange(*each) for each in self.ranges)  # JSON holds them as lists.
        object.__setattr__(self, "ranges", ranges)
        if self.age_years is not None:
            if not (isinstance(self.age_years, Real) and 0 <= self.age_years <= OLDEST_YEARS):
                raise LVTrackError(f"The age is {self.age_years!r}. Give it in years, from 0 to {OLDEST_YEARS}.")
            object.__setattr__(self, "age_years", float(self.age_years))
        if self.sex is not None:
            if not sex_from(self.sex):
                raise LVTrackError(f"The sex is {self.sex!r}. Give F, M or O.")
            object.__setattr__(self, "sex", sex_from(self.sex))


def is_negative(key: str) -> bool:
    """Whether a measure is negative in a normal heart, as shortening is."""
    return bool(_NEGATIVE.fullmatch(key))


def standing_word(key: str, standing: str) -> str:
    """How "low" or "high" is said of a measure. Strain is reduced or increased, whatever its sign."""
    words = {"low": "reduced", "high": "increased"} if _STRAIN.fullmatch(key) else {}
    return words.get(standing, standing)


def sex_from(text: object) -> str | None:
    """F, M or O. Codes such as 1 and 2 mean different things in different labs, and give None."""
    return _SEXES.get(str(text).strip().casefold())


def standings(ranges: tuple[NormalRange, ...], metrics: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """By key, the range that serves the subject of `metrics`, and where the value stands in it."""
    by_key: dict[str, list[NormalRange]] = {}
    for each in ranges:
        if each.key in metrics:
            by_key.setdefault(each.key, []).append(each)
    return {key: _standing(key, candidates, metrics) for key, candidates in by_key.items()}


def _standing(key: str, candidates: list[NormalRange], metrics: Mapping[str, Any]) -> dict[str, Any]:
    age_years, sex = metrics["age_years"], metrics["sex"]
    serving = [each for each in candidates if each.serves(age_years, sex)]
    if not serving:
        reason = _why_none_serves(candidates, age_years, sex)
        return {"low": None, "high": None, "standing": None, "reason": reason}
    # The most particular serves. Of two that meet at an age, that age is the older one's.
    chosen = max(serving, key=lambda each: (bool(each.sex), each.by_age, each.from_years or 0))
    return {
        "low": chosen.low,
        "high": chosen.high,
        "standing": None if metrics[key] is None else chosen.standing(metrics[key]),
        "reason": metrics["unavailable"].get(key, ""),
    }


def _why_none_serves(candidates: list[NormalRange], age_years: float | None, sex: str | None) -> str:
    unknown = []
    if age_years is None and any(each.by_age for each in candidates):
        unknown.append("age")
    if sex is None and any(each.sex for each in candidates):
        unknown.append("sex")
    if unknown:
        return f"It needs the subject's {' and '.join(unknown)}."
    if age_years is not None and age_years < ADULT_YEARS:
        return "None is for this age and sex. A child takes only a row that gives children's ages."
    return "None is for this age and sex."
