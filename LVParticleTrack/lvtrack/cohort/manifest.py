"""Reads a CSV manifest of studies, as people save it from a spreadsheet."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from lvtrack.model.body import Body
from lvtrack.model.errors import LVTrackError
from lvtrack.model.norms import OLDEST_YEARS, Norms, sex_from
from lvtrack.model.provenance import LabelFile, Origin
from lvtrack.readers.spreadsheet import BLANKS, amount_in, plain, read_table

_HEADINGS = {
    "study": ("study", "studyid", "studyname", "name", "id"),
    "input": ("input", "inputs", "path", "folder", "file", "directory", "inputpath", "studypath", "studyfolder"),
    "points": ("points", "pointsfile", "pointlist"),
    "follow": ("follow",),
    "first_labels": ("firstlabels",),
    "labels": ("labels", "labelfile", "labelfiles", "labelsfile"),
    "long_axis": ("longaxis", "longaxisfiles", "lax"),
    "series": ("series",),
}
_UNITS = {
    "height": {"": 1.0, "cm": 1.0, "m": 100.0, "in": 2.54, "inches": 2.54},
    "weight": {"": 1.0, "kg": 1.0, "lb": 0.45359237, "lbs": 0.45359237},
}
_COLUMNS = {heading: (column, "") for column, headings in _HEADINGS.items() for heading in headings} | {
    column + unit: (column, unit) for column, units in _UNITS.items() for unit in units
}
_TALLEST_M = 3.0
_AGES, _SEXES = ("ageyears", "age", "agey", "ageyr", "ageyrs", "ageatscan"), ("sex", "sexmf", "gender")
_YEARS = {"": 1.0, "y": 1.0, "yr": 1.0, "yrs": 1.0, "years": 1.0, "mo": 1 / 12, "months": 1 / 12}


@dataclass(frozen=True)
class Entry:
    """`name` is empty until one is given or made. `problem` is why the study cannot be run.

    carried: the cells of the columns that say nothing of what to run, by heading.
    """

    origin: Origin
    name: str = ""
    problem: str | None = None
    carried: dict[str, str] = field(default_factory=dict)


def read_manifest(path: Path) -> list[Entry]:
    """A bad row spoils only its own study."""
    header, rows = read_table(path, _COLUMNS)
    columns = [_column(heading) for heading in header]
    names = [column for column, _ in columns if column]
    if not {"input", "study"} & set(names):
        raise LVTrackError(f"{path} has no column headed `input`. Add a heading row, such as: study,input,points")
    if repeated := [heading for heading, (column, _) in zip(header, columns, strict=True) if names.count(column) > 1]:
        raise LVTrackError(f"In {path}, the columns {' and '.join(repeated)} mean the same. Rename or remove one.")
    if rows and (with_units := _with_units(columns, rows[0][1])):
        columns, rows = with_units, rows[1:]
    if not rows:
        raise LVTrackError(f"{path} lists no study. Add a row for each, below the headings.")
    others: dict[str, int] = {}
    for place in (place for place, heading in enumerate(header) if heading and not columns[place][0]):
        others[header[place] + f" ({place + 1})" * (header[place] in others)] = place
    studies = []
    for line, cells in rows:
        study = _study(cells, columns, path, line)
        carried = {heading: "".join(cells[place : place + 1]) for heading, place in others.items()}
        studies.append(replace(study, origin=replace(study.origin, norms=_age_and_sex(carried)), carried=carried))
    return studies


def _age_and_sex(carried: dict[str, str]) -> Norms:
    """What is not understood, such as `40-49` or a code of 1 and 2, counts as not given. It is carried all the same."""
    cells = {plain(heading): cell for heading, cell in carried.items()}
    ages = (amount_in(cells.get(heading, "")) for heading in _AGES)
    years = (age[0] * _YEARS[age[1]] for age in ages if age and age[1] in _YEARS)
    sexes = (sex_from(cells.get(heading)) for heading in _SEXES)
    return Norms((), next((age for age in years if 0 <= age <= OLDEST_YEARS), None), next(filter(None, sexes), None))


def _column(heading: str) -> tuple[str, str]:
    """The column that a heading stands for, and the unit that it states."""
    return _COLUMNS.get(plain(heading), ("", ""))


def _with_units(columns: list[tuple[str, str]], cells: list[str]) -> list[tuple[str, str]] | None:
    """The columns in the units that this row states, or None unless it is a row of units."""
    stated = {column: _column(column + cell)[1] for (column, _), cell in zip(columns, cells, strict=False) if cell}
    stated.pop("", None)
    return [(column, stated.get(column, unit)) for column, unit in columns] if stated and all(stated.values()) else None


def _study(cells: list[str], columns: list[tuple[str, str]], manifest: Path, line: int) -> Entry:
    units = dict(columns)
    given = {column: cell for (column, _), cell in zip(columns, cells, strict=False)}
    name, source = (
        (given.get("study", ""), given.get("input", "")) if "input" in units else ("", given.get("study", ""))
    )
    given = {column: cell for column, cell in given.items() if cell.casefold() not in BLANKS}
    inputs = _paths(source, manifest)
    try:
        if any(cells[len(columns) :]):
            raise LVTrackError("There are more cells than headings. Put quotes round a value that holds a comma.")
        if not inputs:
            raise LVTrackError("The input is empty. Give the study's folder or file.")
        height_cm, weight_kg = (_number(given[key], key, units[key]) if key in given else None for key in _UNITS)
        body = Body(height_cm, weight_kg)
    except LVTrackError as error:
        fallback = "" if inputs else f"line {line}"
        return Entry(Origin(inputs), name or fallback, f"Line {line} of {manifest.name}: {error}")
    points, follow, first = (
        _path(given[k], manifest) if k in given else None for k in ("points", "follow", "first_labels")
    )
    labels = tuple(map(LabelFile.of, _paths(given.get("labels", ""), manifest)))
    long_axis = _paths(given.get("long_axis", ""), manifest)
    return Entry(Origin(inputs, given.get("series"), body, points, follow, first, labels, long_axis), name)


def _paths(cell: str, manifest: Path) -> tuple[Path, ...]:
    return tuple(_path(part, manifest) for part in cell.split("|") if part.strip())


def _path(cell: str, manifest: Path) -> Path:
    """Relative to the manifest. Windows's "Copy as path" adds quotes, and its backslashes work everywhere."""
    return manifest.parent / Path(cell.strip().strip('"').replace("\\", "/")).expanduser()


def _number(cell: str, column: str, heading_unit: str) -> float:
    """Height in cm or weight in kg. Neither reaches 1000, so a comma can only be a decimal mark."""
    value, unit = amount_in(cell) or (0.0, "?")
    if unit not in _UNITS[column]:
        example = "172 or 1.72 m" if column == "height" else "68.5 or 151 lb"
        raise LVTrackError(f"The {column} {cell!r} is not understood. Write it like {example}.")
    unit = unit or heading_unit
    if column == "height" and not unit and value < _TALLEST_M:
        unit = "m"
    return round(value * _UNITS[column][unit], 3)
