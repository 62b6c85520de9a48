"""The result that a scene keeps as text, and what a scene of format 1 keeps beside it."""

import base64
from functools import partial
from typing import Any

from LVParticleTrackLib.Marks import Marks
from LVParticleTrackLib.Study import Study
from LVParticleTrackLib.Tasks import Work
from lvtrack.model.cine import Cine
from lvtrack.model.definitions import HEADLINES
from lvtrack.model.errors import OtherImages
from lvtrack.model.result import Result
from lvtrack.runtime.progress import Progress
from lvtrack.store.schema import FORMAT_VERSION
from lvtrack.store.stored import decode_result, encode_result, reading_stored

ROLE = "StoredResult"
_ADVICE = "Restore the scene from a copy, or delete its stored result in Data and track again."


def encode(result: Result) -> str:
    return base64.b64encode(encode_result(result)).decode()


def write(study: Study, text: str) -> None:
    node = study.output(ROLE, "vtkMRMLTextNode", "stored result")
    node.SetText(text)
    node.StorableModified()
    study.set("FormatVersion", FORMAT_VERSION)


def reader(study: Study, cine: Cine) -> Work:
    """Work that gives the result, or None if it is that of other images."""
    with reading_stored(_ADVICE):
        saved = _savedNumbers(study) if study.get("FormatVersion") == 1 else None
        return partial(_decode, study.reference(ROLE).GetText(), cine, saved, study.marks)


def _decode(text: str, cine: Cine, saved: dict[str, Any] | None, marks: Marks, progress: Progress) -> Result | None:
    with reading_stored(_ADVICE):
        try:
            result = decode_result(base64.b64decode(text), cine, saved, _ADVICE)
        except OtherImages:
            return None
        if saved is None or not marks.painted:
            return result
        from lvtrack.store.older.format1 import with_scene_paint

        return with_scene_paint(result, marks.painted)


def _savedNumbers(study: Study) -> dict[str, Any]:
    """The tables, laid out as in metrics.json. Empty if one has been deleted."""
    tables = []
    for node in map(study.reference, ("Measures", "Curves", "AhaSegments")):
        if not (node and node.GetNumberOfRows()):
            return {}
        rows, columns = range(node.GetNumberOfRows()), range(node.GetNumberOfColumns())
        tables.append({node.GetColumnName(n): [node.GetCellText(row, n) for row in rows] for n in columns})
    measures, curves, segments = tables
    saved: dict[str, Any] = {"curves": curves, "segments": segments, "unavailable": {}, "rounding": 0.0051}
    for definition in HEADLINES:
        if definition.label in measures["measure"]:
            row = {name: cells[measures["measure"].index(definition.label)] for name, cells in measures.items()}
            saved[definition.key] = float(row["value"]) if row["value"] else None
            saved[definition.interval_key] = [row["low_90"], row["high_90"]] if row["low_90"] else None
            saved["unavailable"][definition.key] = row["note"]
    return saved
