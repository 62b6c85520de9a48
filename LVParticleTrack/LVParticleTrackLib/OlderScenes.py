"""All that reads a scene of format 1 (release 0.1.0) or format 2 (release 0.2.0).

The stored result itself is read by the engine's `store/older`.
"""

from typing import TYPE_CHECKING, Any

import slicer

from LVParticleTrackLib.SceneEdits import Painted
from lvtrack.model.definitions import HEADLINES
from lvtrack.model.result import Result
from lvtrack.model.structures import LV, STRUCTURES

if TYPE_CHECKING:
    from LVParticleTrackLib.Study import Study

_TABLE_ROUNDING = 0.0051  # The table of measures has two decimals.


def completePaintedRow(row: list[Any]) -> list[Any]:
    """Formats 1 and 2 painted only the left ventricle, so their rows name no structure."""
    return [*row, LV] if len(row) == 3 else row


def segmentLabels(study: "Study") -> list[int]:
    """In place of the parameter `SegmentLabels`, which formats 1 and 2 lack."""
    keys = [LV, "rv"] if study.get("WithRight") else [LV]
    return [tissue.label for key in keys for tissue in STRUCTURES[key].tissues]


def savedNumbers(study: "Study") -> dict[str, Any] | None:
    """Format 1 kept its numbers only in its tables. They are laid out here as in metrics.json.

    Empty if a table has been deleted. None for a later format.
    """
    if study.get("FormatVersion") != 1:
        return None
    tables = [study.reference(role) for role in ("Measures", "Curves", "AhaSegments")]
    if not all(table and table.GetNumberOfRows() for table in tables):
        return {}
    measures, curves, segments = map(_columns, tables)
    saved: dict[str, Any] = {
        "curves": curves,
        "segments": segments,
        "unavailable": {},
        "rounding": _TABLE_ROUNDING,
    }
    for definition in HEADLINES:
        if definition.label not in measures["measure"]:
            continue
        number = measures["measure"].index(definition.label)
        row = {name: cells[number] for name, cells in measures.items()}
        saved[definition.key] = float(row["value"]) if row["value"] else None
        saved[definition.interval_key] = [row["low_90"], row["high_90"]] if row["low_90"] else None
        saved["unavailable"][definition.key] = row["note"]
    return saved


def withPaintOfFormat1(result: Result, painted: Painted) -> Result:
    """Its stored result holds pins in place of the scene's painted images."""
    from lvtrack.store.older.format1 import with_scene_paint

    return with_scene_paint(result, painted) if painted else result


def _columns(table: slicer.vtkMRMLTableNode) -> dict[str, list[str]]:
    rows = range(table.GetNumberOfRows())
    columns = {}
    for column in range(table.GetNumberOfColumns()):
        columns[table.GetColumnName(column)] = [table.GetCellText(row, column) for row in rows]
    return columns
