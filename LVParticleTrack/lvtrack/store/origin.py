"""Where a result's input was: what a result folder needs in order to be reopened."""

import os
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lvtrack.model.body import Body
from lvtrack.model.cine import Cine
from lvtrack.model.norms import Norms
from lvtrack.model.provenance import Origin


def encode_origin(origin: Origin, folder: Path) -> dict[str, Any]:
    """As JSON values. Paths are kept both ways, so that `folder` can move with its input or without it."""
    places = []
    for path in origin.inputs:
        place = {"absolute": str(path.resolve())}
        with suppress(ValueError):  # Windows has no relative path to another drive.
            place["relative"] = Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
        places.append(place)
    return {
        "inputs": places,
        "series": origin.series,
        "first_labels": origin.first_labels and str(origin.first_labels.resolve()),
        "labels": [{"path": str(file.path.resolve()), "frame": file.frame} for file in origin.labels],
        "long_axis": [str(path.resolve()) for path in origin.long_axis],
        "height_cm": origin.body.height_cm,
        "weight_kg": origin.body.weight_kg,
        "body_from_dicom": origin.body.from_dicom,
        "name": origin.name,
        "norms": asdict(origin.norms),
    }


def decode_origin(fields: dict[str, Any], folder: Path) -> Origin:
    """The inverse of `encode_origin`, without the side files, whose content the folder holds itself."""
    inputs = []
    for place in fields["inputs"]:
        absolute = Path(place["absolute"])
        moved = (folder.resolve() / place.get("relative", absolute)).resolve()
        inputs.append(moved if moved.exists() and not absolute.exists() else absolute)
    body = Body(fields["height_cm"], fields["weight_kg"], fields["body_from_dicom"])
    return Origin(
        tuple(inputs), fields["series"], body, name=fields.get("name", ""), norms=Norms(**fields.get("norms", {}))
    )


def known_body(given: Body, cine: Cine) -> Body:
    """What the user gave or, if nothing, the DICOM header's height and weight where it holds a plausible pair."""
    subject = cine.subject
    if given.height_cm or given.weight_kg or not (subject.height_cm and subject.weight_kg):
        return given
    return Body(subject.height_cm, subject.weight_kg, from_dicom=True)
