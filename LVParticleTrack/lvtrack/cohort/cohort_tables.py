"""The cohort's tables: a row a study, a row a study and segment, and a row a study and frame."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from lvtrack.export.naming import structure_of
from lvtrack.export.report.index import Listed
from lvtrack.export.report.summary import Metrics, automatic_keys
from lvtrack.export.tables import SEGMENT_NUMBERS, csv_bytes, csv_file, csv_text, has_segments, rows_of
from lvtrack.model.definitions import BY_VIEW, DEFINITIONS, Definition, view_key
from lvtrack.model.flags import LEVELS, level_of
from lvtrack.model.structures import LEFT_VENTRICLE, STRUCTURES, Structure
from lvtrack.model.views import VIEW_NAMES

TABLE = "cohort.csv"
SEGMENTS = "cohort-segments.csv"
CURVES = "cohort-curves.csv"
_PHASES = ("ed_frame", "es_frame")
_SUBJECT = ("age_years", "sex", "height_cm", "weight_kg", "bsa_m2", "body_from_dicom")
_ANALYSIS = ("reviewed", "papillary", "method", "seed", "version", "date_of_analysis", "report", "model")
_REVIEW = ("review_reader", "review_time", "review_comment")
_FILLED_BY_MANIFEST = {"age_years", "sex"}
_BY_VIEW = [measure.key for measure in BY_VIEW if measure.per == "study"]
_VIEW_COLUMNS = [view_key(key, name) for key in _BY_VIEW for name in VIEW_NAMES]
_NEGATIVE_NUMBER = re.compile(r"-(0|[1-9]\d*)(\.\d{1,6})?", re.ASCII)
_Row = dict[str, Any]


def tidy_lines(metrics: Metrics) -> dict[str, list[str]]:
    """One study's lines in each tidy table, less the cells that say whose they are."""
    tables = {CURVES: metrics["curves"] | {"frame": range(metrics["input"]["frames"])}}
    if has_segments(metrics):
        tables[SEGMENTS] = metrics["segments"] | {"segment": SEGMENT_NUMBERS}
    lines = {}
    for name, values in tables.items():
        columns = [values.get(heading) for heading in _tidy_columns()[name]]
        rows = rows_of(columns, metrics["settings"]["papillary"])
        lines[name] = csv_text(rows).splitlines(keepends=True)
    return lines


def view_cells(metrics: Metrics) -> _Row:
    """Which long-axis views a study used, and each one's own values."""
    views = metrics.get("views", {})
    cells = {view_key(key, name): own[key] for name, own in views.items() for key in _BY_VIEW if key in own}
    return cells | {"views_used": " ".join(views)}


def cohort_tables(studies: Sequence[Listed]) -> dict[str, bytes]:
    """By file name. A manifest's column that bears one of our names gets `manifest_` in front."""
    reserved = _reserved_headings()
    carried = [_carried_cells(study, reserved) for study in studies]
    carried_headings = list(dict.fromkeys(heading for cells in carried for heading in cells))
    rows = []
    for study, cells in zip(studies, carried, strict=True):
        rows.append(_row(study) | {heading: cell for heading, cell in cells.items() if cell != ""})

    columns = list(dict.fromkeys([*_own_columns(rows), *carried_headings]))
    files = {TABLE: csv_file(columns, (map(row.get, columns) for row in rows))}

    identifying = ["study", *carried_headings]
    line_starts = [csv_text([[*map(row.get, identifying), ""]]).removesuffix("\r\n") for row in rows]
    for name, headings in _tidy_columns().items():
        lines = [csv_text([[*identifying, *headings, "papillary"]])]
        for start, study in zip(line_starts, studies, strict=True):
            lines += [start + line for line in study.tidy_lines.get(name, ())]
        files[name] = csv_bytes("".join(lines))
    return files


def _own_columns(rows: Sequence[_Row]) -> list[str]:
    """The left ventricle's, and those of each other structure and each view that a study has."""
    columns = []
    for structure in STRUCTURES.values():
        own = _columns_of(structure)
        if structure is LEFT_VENTRICLE or any(column in row for row in rows for column in own):
            columns += own
    return columns + [column for column in _VIEW_COLUMNS if any(column in row for row in rows)]


def _columns_of(structure: Structure) -> list[str]:
    measures = [each for each in DEFINITIONS if each.per == "study" and structure_of(each.key) is structure]
    main = [measure.key for measure in measures if measure.interval]
    headlines_first = sorted(measures, key=lambda measure: not measure.headline)
    others = [measure.key for measure in headlines_first if not measure.interval and measure.key not in _PHASES]
    indexed = [measure.indexed_key for measure in measures if measure.indexed]
    interval_ends = [end for measure in measures if measure.interval for end in _interval_ends(measure)]
    automatic = [f"automatic_{key}" for key in automatic_keys(structure)]
    if structure is not LEFT_VENTRICLE:
        return [*main, *others, *indexed, *interval_ends, *automatic]
    return [
        *("study", "status", "message"),
        *main,
        *_PHASES,
        *("ef_interval_percent", "flags", "flag_level", "outside_range", "views_used"),
        *others,
        *_SUBJECT,
        *indexed,
        *interval_ends,
        *_ANALYSIS,
        *_REVIEW,
        *automatic,
    ]


def _tidy_columns() -> dict[str, list[str]]:
    """By table, less the last column, which is `papillary`."""
    return {
        SEGMENTS: ["segment", "name", *(each.key for each in DEFINITIONS if each.per == "segment")],
        CURVES: ["frame", "time_ms", *(each.key for each in DEFINITIONS if each.per == "frame")],
    }


def _interval_ends(measure: Definition) -> list[str]:
    return [measure.interval_key.replace("interval", end) for end in ("low", "high")]


def _reserved_headings() -> set[str]:
    column_lists = [*map(_columns_of, STRUCTURES.values()), *_tidy_columns().values(), _VIEW_COLUMNS]
    return {column for columns in column_lists for column in columns} - _FILLED_BY_MANIFEST


def _carried_cells(study: Listed, reserved: set[str]) -> dict[str, str | Decimal]:
    cells: dict[str, str | Decimal] = {}
    for heading, cell in study.carried.items():
        heading = f"manifest_{heading}" if heading in reserved else heading
        # A negative number is no formula, and as text it would get an apostrophe.
        cells[heading] = Decimal(cell) if _NEGATIVE_NUMBER.fullmatch(cell) else cell
    return cells


def _row(study: Listed) -> _Row:
    metrics = study.metrics
    row: _Row = {"study": study.name, "status": "ok" if metrics else "failed", "message": study.message}
    if metrics is None:
        return row
    row |= metrics | metrics["settings"] | metrics.get("provenance", {})
    for part in ("review", "automatic"):
        row |= {f"{part}_{key}": value for key, value in (metrics.get(part) or {}).items()}
    for measure in DEFINITIONS:
        if measure.interval and (interval := metrics.get(measure.interval_key)):
            row |= zip(_interval_ends(measure), interval, strict=True)
    row["report"] = study.report
    row["flags"] = " ".join(dict.fromkeys(flag["code"] for flag in metrics["flags"]))
    row["flag_level"] = min(map(level_of, metrics["flags"]), key=LEVELS.index, default="")
    outside = metrics.get("outside_range", {})
    row["outside_range"] = " ".join(f"{key}:{standing}" for key, standing in outside.items())
    # Excel, R and pandas all read this spelling as a truth value.
    row["reviewed"] = str(study.reviewed).upper()
    row["body_from_dicom"] = str(metrics.get("body_from_dicom")).upper()
    return row
