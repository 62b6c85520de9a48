"""Reads a lab's table of normal ranges. A row that is not surely understood is refused, since it would mark wrongly.

A column either describes its row, as `sex` does, or holds limits. Such a column's heading may describe its own cells,
as "EDVi" or "Women 40-49" does. So one rule reads a table with a column for each measure, each sex or each age.
"""

import difflib
import itertools
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from lvtrack.model.definitions import Definition
from lvtrack.model.errors import LVTrackError
from lvtrack.model.norms import ADULT_YEARS, NormalRange, sex_from
from lvtrack.readers.measure_names import measures_by_name
from lvtrack.readers.range_cells import AGE_SPAN, ANY, ages_years, ends_of, limits_of, typed
from lvtrack.readers.spreadsheet import Row, plain, read_table

Names = Mapping[str, Definition]
_DESCRIBING = {
    "measure": "measure measurement parameter metric variable key name",
    "sex": "sex gender",
    "age": "age ages ageyears agerange agegroup",
    "age_from": "agefrom fromage agemin minage agelow agefromyears ageminyears minageyears",
    "age_to": "ageto toage agemax maxage agehigh agetoyears agemaxyears maxageyears",
    "unit": "unit units",
}
_LIMITS = {
    "range": "range normal normalrange referencerange limits",
    "low": "low lower min minimum lowerlimit lln ll",
    "high": "high upper max maximum upperlimit uln ul",
}
_MAY_MATTER = re.compile(r"\bage|sex|male|\b(wo)?men\b|low|high|upper|min|max|limit", re.IGNORECASE)
_CHILDREN = ("boy", "boys", "girl", "girls")
_LIKE_A_NAME = 0.8


class _Column(NamedTuple):
    """role: a key of `_DESCRIBING` or `_LIMITS`, or "" if it is ignored. The rest are what its heading says."""

    role: str
    measure: str = ""
    sex: str = ""
    age: str = ""


def read_ranges(path: Path) -> tuple[NormalRange, ...]:
    """Rows with neither limit, as in the template, are left out."""
    names = measures_by_name()
    known = {word for words in (*_DESCRIBING.values(), *_LIMITS.values()) for word in words.split()}
    header, rows = read_table(path, {*known, *names})
    columns = _columns(header, rows, names, path)
    found: list[tuple[int, NormalRange]] = []
    for line, cells in rows:
        try:
            if any(cells[len(header) :]):
                raise LVTrackError("There are more cells than headings. Put quotes round a value that holds a comma.")
            found += [(line, _range(entry, names)) for entry in _entries(columns, cells)]
        except LVTrackError as error:
            raise LVTrackError(f"Line {line} of {path}: {error}") from None
    _check_apart(found, path)
    return tuple(dict.fromkeys(normal for _, normal in found))


def _columns(header: list[str], rows: list[Row], names: Names, path: Path) -> list[_Column]:
    rows_name_measures = any(_role(plain(heading), _DESCRIBING) == "measure" for heading in header)
    columns = [_column(heading, {} if rows_name_measures else names) for heading in header]
    if not any(column.role in _LIMITS and (column.measure or rows_name_measures) for column in columns):
        raise LVTrackError(f"{path} needs a heading row such as: measure,sex,age_from,age_to,low,high")
    for number, (heading, column) in enumerate(zip(header, columns, strict=True)):
        if column.role and columns.count(column) > 1:
            raise LVTrackError(f"In {path}, two columns mean the same as {heading!r}. Rename or remove one.")
        holds_ranges = not rows_name_measures and any(ends_of(cells[number]) for _, cells in rows if cells[number:])
        if not column.role and (holds_ranges or _MAY_MATTER.search(heading)):
            advice = f"Use a measure's name, or one of: {', '.join([*_DESCRIBING, *_LIMITS])}."
            raise LVTrackError(f"In {path}, the column {heading!r} is not understood. {advice}")
    return columns


def _column(heading: str, names: Names) -> _Column:
    if role := _role(plain(heading), _DESCRIBING):
        return _Column(role)
    age = AGE_SPAN.search(typed(heading))
    words = re.findall(r"[^\W_]+", AGE_SPAN.sub(" ", typed(heading), 1))
    if plain(heading) in names or not (age or words):
        return _Column("range", names[plain(heading)].key) if words else _Column("")
    sex = next((word for word in words if sex_from(word) in ("F", "M")), "")
    words = [word for word in words if word not in (sex, "age", "aged")]

    # What is left is a measure, a kind of limit, both or neither.
    for split in reversed(range(len(words) + 1)):
        before, after = "".join(words[:split]), "".join(words[split:])
        for measure, limit in ((before, after), (after, before)):
            role = _role(limit, _LIMITS) if limit else "range"
            if role and (not measure or measure in names):
                return _Column(role, measure and names[measure].key, sex, age[0] if age else "")
    return _Column("")


def _role(heading: str, roles: Mapping[str, str]) -> str:
    return next((role for role, words in roles.items() if heading in words.split()), "")


def _entries(columns: list[_Column], cells: list[str]) -> Iterator[dict[str, str]]:
    """Each range in a row, as the cells that it would have in a row of its own."""
    row = dict.fromkeys([*_DESCRIBING, "low", "high"], "")
    row |= {column.role: cell for column, cell in zip(columns, cells, strict=False) if column.role in _DESCRIBING}
    entries: dict[tuple[str, ...], dict[str, str]] = {}
    for column, cell in zip(columns, cells, strict=False):
        if column.role not in _LIMITS or cell.casefold() in ANY:
            continue
        said = {"measure": column.measure, "sex": column.sex, "age": column.age}
        if any(text and row[role].casefold() not in ANY for role, text in said.items()):
            raise LVTrackError("Both the row and a heading give the sex or the age. Keep one.")
        entry = entries.setdefault(tuple(said.values()), row | {role: text for role, text in said.items() if text})
        if column.role != "range":
            entry[column.role] = cell
        elif ends := ends_of(cell):
            entry["low"], entry["high"] = ends
        else:
            raise LVTrackError(f"{cell!r} is not a range. Write its limits, as in 50 to 90.")
    return iter(entries.values())


def _range(entry: dict[str, str], names: Names) -> NormalRange:
    measure = names.get(plain(entry["measure"]))
    if measure is None:
        near = difflib.get_close_matches(plain(entry["measure"]), names, 1, _LIKE_A_NAME)
        hint = f"Is it {names[near[0]].key}?" if near else "Name it as cohort.csv does, such as ef_percent."
        raise LVTrackError(f"The measure {entry['measure']!r} is not known. {hint}")
    low, high = limits_of(measure, entry["low"], entry["high"], entry["unit"])
    sex = sex_from(entry["sex"])
    if not sex and entry["sex"].casefold() not in ANY:
        raise LVTrackError(f"The sex {entry['sex']!r} is not understood. Write F or M, or nothing for both.")
    from_years, to_years = ages_years(entry["age"], entry["age_from"], entry["age_to"])
    if to_years is None and entry["sex"].casefold() in _CHILDREN:
        to_years = ADULT_YEARS - 1
    return NormalRange(measure.key, low, high, sex, from_years, to_years)


def _check_apart(found: list[tuple[int, NormalRange]], path: Path) -> None:
    """Two ranges may meet at an age, but not overlap."""

    def kind(normal: NormalRange) -> tuple[str, str, bool]:
        return normal.key, normal.sex or "", normal.by_age

    ordered = sorted(found, key=lambda item: (kind(item[1]), item[1].from_years or 0))
    for (line, younger), (other_line, older) in itertools.pairwise(ordered):
        start_years = older.from_years or 0
        end_years = math.inf if younger.to_years is None else younger.to_years
        overlap = start_years < end_years or start_years == (younger.from_years or 0)
        if overlap and kind(younger) == kind(older) and younger != older:
            raise LVTrackError(
                f"Lines {line} and {other_line} of {path} both give {younger.key} for the same subjects. Keep one."
            )
