"""The cohort's tables: a row a study, a row a study and segment, and a row a study and frame."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from lvtrack.export.report.index import Listed
from lvtrack.export.report.summary import AUTOMATIC, RIGHT_AUTOMATIC, Metrics
from lvtrack.export.tables import csv_bytes, csv_file, csv_text, rows_of
from lvtrack.model.definitions import DEFINITIONS, RIGHT_PREFIX

TABLE, SEGMENTS, CURVES = "cohort.csv", "cohort-segments.csv", "cohort-curves.csv"
_WITH_INTERVALS = [measure for measure in DEFINITIONS if measure.interval]
_ENDS = {m.interval_key: [m.interval_key.replace("interval", end) for end in ("low", "high")] for m in _WITH_INTERVALS}
_OTHERS = [m for m in DEFINITIONS if m.per == "study" and not m.interval and m.key not in ("ed_frame", "es_frame")]
_COLUMNS = (
    "study",
    "status",
    "message",
    *(measure.key for measure in _WITH_INTERVALS),
    *("ed_frame", "es_frame", "ef_interval_percent", "flags", "outside_range"),
    *(measure.key for measure in sorted(_OTHERS, key=lambda measure: not measure.headline)),
    *("age_years", "sex", "height_cm", "weight_kg", "bsa_m2", "body_from_dicom"),
    *(measure.indexed_key for measure in DEFINITIONS if measure.indexed),
    *(column for ends in _ENDS.values() for column in ends),
    *("reviewed", "papillary", "method", "seed", "version", "date_of_analysis", "report", "model"),
    *("review_reader", "review_time", "review_comment"),
    *(f"automatic_{key}" for key in AUTOMATIC + RIGHT_AUTOMATIC),
)
_RIGHT_COLUMNS = [column for column in _COLUMNS if column.removeprefix("automatic_").startswith(RIGHT_PREFIX)]
_LEFT_COLUMNS = [column for column in _COLUMNS if column not in _RIGHT_COLUMNS]
_TIDY_COLUMNS = {
    SEGMENTS: ("segment", "name", *(each.key for each in DEFINITIONS if each.per == "segment"), "papillary"),
    CURVES: ("frame", "time_ms", *(each.key for each in DEFINITIONS if each.per == "frame"), "papillary"),
}
_TAKEN = {*_COLUMNS, *_TIDY_COLUMNS[SEGMENTS], *_TIDY_COLUMNS[CURVES]} - {"age_years", "sex"}


def tidy_lines(metrics: Metrics) -> dict[str, list[str]]:
    """One study's lines in each tidy table, less the cells that say whose they are."""
    parts = {CURVES: metrics["curves"] | {"frame": range(metrics["input"]["frames"])}}
    if metrics["segments"]["thickness_ed_mm"]:
        parts[SEGMENTS] = metrics["segments"] | {"segment": range(1, 17)}
    papillary = metrics["settings"]["papillary"]
    return {
        name: csv_text(rows_of(list(map(own.get, _TIDY_COLUMNS[name][:-1])), papillary)).splitlines(keepends=True)
        for name, own in parts.items()
    }


def cohort_tables(studies: Sequence[Listed]) -> dict[str, bytes]:
    """By file name. A manifest's column that bears one of our names gets `manifest_` in front."""
    carried = [{_free(heading): _typed(cell) for heading, cell in study.carried.items()} for study in studies]
    headings = list(dict.fromkeys(heading for own in carried for heading in own))
    rows = [
        _row(study) | {k: v for k, v in own.items() if v != ""} for study, own in zip(studies, carried, strict=True)
    ]
    ours = _LEFT_COLUMNS + _RIGHT_COLUMNS * any(study.metrics and "rv_ef_percent" in study.metrics for study in studies)
    columns = [*ours, *(heading for heading in headings if heading not in ours)]
    files = {TABLE: csv_file(columns, (map(row.get, columns) for row in rows))}
    starts = [csv_text([[*map(row.get, ("study", *headings)), ""]])[:-2] for row in rows]
    for name, own in _TIDY_COLUMNS.items():
        pairs = zip(starts, studies, strict=True)
        lines: Iterable[str] = (start + line for start, study in pairs for line in study.tidy_lines.get(name, ()))
        files[name] = csv_bytes(csv_text([["study", *headings, *own]]) + "".join(lines))
    return files


def _free(heading: str) -> str:
    return f"manifest_{heading}" if heading in _TAKEN else heading


def _typed(cell: str) -> str | Decimal:
    """A negative number is no formula, and needs no apostrophe."""
    return Decimal(cell) if re.fullmatch(r"-(0|[1-9]\d*)(\.\d{1,6})?", cell, re.ASCII) else cell


def _row(study: Listed) -> dict[str, Any]:
    row: dict[str, Any] = {"study": study.name, "status": "ok" if study.metrics else "failed", "message": study.message}
    metrics = study.metrics
    if metrics is None:
        return row
    row |= metrics | metrics["settings"] | metrics.get("provenance", {})
    row |= {"reviewed": study.reviewed, "report": study.report}
    row |= {f"{part}_{key}": value for part in ("review", "automatic") for key, value in (row.get(part) or {}).items()}
    row["flags"] = " ".join(dict.fromkeys(flag["code"] for flag in metrics["flags"]))
    row["outside_range"] = " ".join(map(":".join, metrics.get("outside_range", {}).items()))
    for key, ends in _ENDS.items():
        row |= zip(ends, metrics.get(key) or (), strict=False)
    # Excel, R and pandas all read this spelling as a truth value.
    return row | {column: str(row.get(column)).upper() for column in ("reviewed", "body_from_dicom")}
