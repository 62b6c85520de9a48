"""One study in two cohorts: its two sets of values, how its borders agree, and what sets the two apart."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from lvtrack.cohort.pairing import Found
from lvtrack.cohort.superposing import Reading, superpose
from lvtrack.export.files import LABELS
from lvtrack.export.report.summary import FORMAT_VERSION as METRICS_VERSION
from lvtrack.export.results import open_result
from lvtrack.measures.overlap import overlap
from lvtrack.model.comparison import SIDES, Exhibit, Study
from lvtrack.model.definitions import HEADLINES, OF_THE_HEART
from lvtrack.model.errors import LVTrackError
from lvtrack.runtime.explain import explain, without_warnings
from lvtrack.store import folder as folders
from lvtrack.store.drawing import Drawing
from lvtrack.store.run import METRICS, RUN, STORE
from lvtrack.store.stored import check_version

_DIFFERENT = {
    "papillary": "Papillary muscles count as {} in the cohort and as {} in the reference.",
    "method": "The method is {} in the cohort and {} in the reference.",
    "model": "The model is {} in the cohort and {} in the reference.",
    "version": "The release is {} in the cohort and {} in the reference.",
}


def compare_study(ours: Found | None, theirs: Found | None, ambiguous: bool) -> Study:
    """One pair's values and border scores, or else the "reason" why it is no pair."""
    both, readings, reasons = (ours, theirs), [], []
    names = [each[0].name for each in both if each]
    for side, found in zip(SIDES, both, strict=True):
        try:
            if found:
                readings.append(_read(found[1], found[0].error))
            else:
                reasons.append("Several names are alike, so none was paired." if ambiguous else f"Not in the {side}.")
        except (LVTrackError, OSError) as error:
            reasons.append(f"Failed in the {side}: {explain(error)}")
    if reasons:
        return {"study": names[0], "reason": " ".join(reasons)}
    study: Study = {"study": names[0]}
    for side, name, reading in zip(SIDES, names, readings, strict=True):
        study[side] = {"name": name, "folder": str(reading.folder), **_facts(reading)}
    study["notes"], study["borders"] = list(_differences(study, readings)), {}
    try:
        lead, phases, notes = superpose(*readings)
        pixel_mm = np.array(readings[lead].metrics["input"]["pixel_mm"])
        study["notes"] += notes
        for phase, each in phases.items():
            frames = {f"{side}_frame": frame for side, frame in zip(SIDES, each.frames, strict=True)}
            scores = overlap(each.labels, each.thirds, each.walled, pixel_mm)
            study["borders"][phase] = frames | {"slices": each.slices.tolist()} | scores
            if each.right is not None and each.right.any():
                study["borders"][phase]["rv_dice"] = float(2 * each.right.all(axis=0).sum() / each.right.sum())
    except Exception as error:  # One odd folder must not cost the others their comparison.
        study["notes"].append(f"Borders were not compared. {explain(error)}")
    return study


def _read(folder: Path, error: str | None = None) -> Reading:
    """`error` is why the study's last run failed, after which its folder may hold an earlier result."""
    files, reviewed = folders.read_files(folder, RUN, STORE, METRICS), False
    with suppress(ValueError, KeyError, TypeError):
        reviewed = json.loads(files[RUN])["reviewed"]
    if error and not reviewed:
        raise LVTrackError(error)
    try:
        metrics = json.loads(files[METRICS])
        check_version(metrics["format_version"], METRICS_VERSION)
        numbers = [metrics.get(each.key) for each in OF_THE_HEART]
        if not all(number is None or math.isfinite(number) for number in numbers) or not metrics["conventions"]:
            raise ValueError
    except (ValueError, KeyError, TypeError):
        raise LVTrackError(f"{folder / METRICS} is missing or damaged. Restore it, or run the study again.") from None
    drawing: Drawing | str
    try:
        drawing = Drawing(files.get(STORE, b""), folder / LABELS)
    except LVTrackError as damage:
        drawing = str(damage)
    intact = False
    with suppress(LVTrackError):
        intact = bool(folders.read_intact(folder, METRICS))
    return Reading(folder, metrics, drawing, reviewed, intact)


def _facts(reading: Reading) -> dict[str, Any]:
    metrics = reading.metrics
    return {
        **{key: metrics.get("settings", {}).get(key) for key in ("papillary", "method")},
        "model": metrics.get("provenance", {}).get("model", "unrecorded") or "none",
        "version": metrics.get("version"),
        "reviewed": reading.reviewed,
        **{
            key: metrics[key]
            for key in ("ed_frame", "es_frame", *(each.key for each in OF_THE_HEART))
            if key in metrics
        },
    }


def _differences(study: Study, readings: Sequence[Reading]) -> Iterator[str]:
    ours, theirs = (study[side] for side in SIDES)
    if ours["name"] != theirs["name"]:
        yield "The two names differ in case or Unicode form, and were taken as one study."
    yield from (text.format(ours[key], theirs[key]) for key, text in _DIFFERENT.items() if ours[key] != theirs[key])
    one, other = (reading.metrics["conventions"] for reading in readings)
    for key in sorted(one.keys() & other.keys() - {"papillary", "labels"}):
        if one[key] != other[key]:
            yield f"A definition differs. In the cohort: {one[key]} In the reference: {other[key]}"
    for side, reading in zip(SIDES, readings, strict=True):
        if not reading.intact:
            yield f"The {side}'s {METRICS} does not match its checksum. Its numbers were taken as they stand."
    for side, one, other in zip(SIDES, (ours, theirs), (theirs, ours), strict=True):
        if lone := [m.label for m in HEADLINES if one.get(m.key) is None and other.get(m.key) is not None]:
            yield f"Left out, since the {side} has no value: {', '.join(lone).lower()}."


def exhibit(study: Study) -> Exhibit:
    readings = [_read(Path(study[side]["folder"])) for side in SIDES]
    lead, phases, _ = superpose(*readings)
    drawing = readings[lead].drawing
    assert isinstance(drawing, Drawing)
    for reading in (readings[lead], readings[1 - lead]):
        with suppress(Exception), without_warnings():  # The contours are worth seeing without their images.
            cine = open_result(reading.folder)[0].cine
            return Exhibit(study, lead, phases, open_result(readings[lead].folder, cine)[0].cine, True)
    return Exhibit(study, lead, phases, drawing.cine, False)
