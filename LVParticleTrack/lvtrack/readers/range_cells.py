"""The cells of a table of normal ranges: limits, ranges and ages, as people type and publish them."""

import re
import unicodedata

from lvtrack.model.definitions import Definition
from lvtrack.model.errors import LVTrackError
from lvtrack.model.norms import is_negative
from lvtrack.readers.spreadsheet import BLANKS, amount_in, plain

Limits = tuple[float | None, float | None]
"""The low and the high one. None is no limit."""
ANY = (*BLANKS, "any", "all", "both", "*", "m/f", "f/m")
AGE_SPAN = re.compile(
    r"(?:(?P<first>\d[\d.,]*)\s*(?:\+|(?:-|to)\s*(?P<last>\d[\d.,]*))|(?P<sign>[<>]=?|[≤≥])\s*(?P<bound>\d[\d.,]*))"
    r"\s*(?:years|yrs?|y)?"
)
_YEARS = ("", "y", "yr", "yrs", "years")
_UNIT_SPELLINGS = {"percent": "", "min": "bpm", "1min": "bpm", "beatsmin": "bpm", "degrees": "deg", "s": "1s"}
_NUMBER = r"[-+]?\d[\d.,]*"
_RANGE = re.compile(rf"(?P<low>{_NUMBER}%?)\s*(?:-|to|;|,\s)\s*(?P<high>{_NUMBER}.*)")
_ONE_LIMIT = re.compile(rf"(?P<sign>[<>]=?|[≤≥])\s*(?P<bound>{_NUMBER}.*)")
_IN_BRACKETS = re.compile(r"[^(\[]*[(\[](.*)[)\]]")


def typed(cell: str) -> str:
    """In lower case, with a hyphen for any dash or minus sign, and without a spreadsheet's leading apostrophe."""
    return re.sub("[\u2010-\u2015\u2212]", "-", unicodedata.normalize("NFKC", cell)).casefold().strip("' ")


def ends_of(cell: str) -> tuple[str, str] | None:
    """The cells for both limits, from a range such as "50-90", ">50" or "70 ± 10 (50 to 90)". None if it is none."""
    text = typed(cell)
    if brackets := _IN_BRACKETS.fullmatch(text):
        text = brackets[1].strip()
    if match := _RANGE.fullmatch(text):
        return match["low"], match["high"]
    if match := _ONE_LIMIT.fullmatch(text):
        return ("", match["bound"]) if match["sign"][0] in "<≤" else (match["bound"], "")
    return None


def limits_of(measure: Definition, low_cell: str, high_cell: str, unit_cell: str) -> Limits:
    low, low_unit = _number(low_cell)
    high, high_unit = _number(high_cell)
    for unit in (unit_cell, low_unit, high_unit):
        is_own = plain(measure.unit) in (plain(unit), _UNIT_SPELLINGS.get(plain(unit))) or unit == "°"
        if unit.casefold() not in BLANKS and not is_own:
            raise LVTrackError(f"{measure.key} is in {measure.unit}, and not in {unit}.")
    if measure.unit == "%" and 0 < max(abs(low or 0), abs(high or 0)) < 1:
        raise LVTrackError(f"{measure.key} is in per cent. Give 57, and not 0.57.")
    if is_negative(measure.key):
        return _signed(measure, low, high)
    if low is not None and high is not None and low > high:
        raise LVTrackError(f"The low limit, {low:g}, is above the high one, {high:g}. Swap them.")
    return low, high


def ages_years(span_cell: str, from_cell: str, to_cell: str) -> Limits:
    """Both are included. They come from one cell such as "40-49", "70+" or "<18", or else from two."""
    if typed(span_cell) not in ANY:
        match = AGE_SPAN.fullmatch(typed(span_cell))
        if not match or from_cell or to_cell:
            raise LVTrackError(f"The age {span_cell!r} is not understood. Write 40-49 or 70+, or use age_from, age_to.")
        if match["sign"]:
            return _ages_beyond(match["sign"], match["bound"])
        from_cell, to_cell = match["first"], match["last"] or ""
    first, first_unit = _number(from_cell)
    last, last_unit = _number(to_cell)
    if first_unit not in _YEARS or last_unit not in _YEARS or (last is not None and last < (first or 0)):
        raise LVTrackError("Give the ages in years, with the youngest first.")
    return first, last


def _ages_beyond(sign: str, cell: str) -> Limits:
    if not cell.isdecimal():
        raise LVTrackError(f"Give the age {sign}{cell} in whole years, or use age_from, age_to.")
    years = float(cell)
    if sign[0] in "<≤":
        return None, years - 1 if sign == "<" else years
    return years + 1 if sign == ">" else years, None


def _signed(measure: Definition, low: float | None, high: float | None) -> Limits:
    """Labs give shortening with its sign or without, and its limits in either order. A lone limit is the weak one."""
    if low is not None and high is not None:
        if low * high < 0:
            raise LVTrackError(f"The limits of {measure.key} differ in sign. Write them like -24 to -16.")
        low, high = sorted((low, high))
        return (-high, -low) if high > 0 else (low, high)
    if low is not None and low > 0:
        return None, -low
    if high is not None and high <= 0:
        return None, high
    size = abs(low or high or 0)
    raise LVTrackError(
        f"It is unclear on which side of its one limit {measure.key} is normal. Shortening is negative, so give "
        f"-{size:g} as the high limit if less shortening is abnormal, or else give both limits."
    )


def _number(cell: str) -> tuple[float | None, str]:
    """With the text after it."""
    if cell.casefold() in ANY:
        return None, ""
    amount = amount_in(cell)
    may_mark_thousands = re.match(r"-?[1-9]\d{0,2},\d{3}\b", cell)
    if amount is None or may_mark_thousands:
        raise LVTrackError(f"{cell!r} is not surely a number. Write it like 57.5, with no mark between thousands.")
    return amount
