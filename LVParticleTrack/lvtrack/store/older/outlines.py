"""The delineations of formats 1 and 2."""

from dataclasses import replace
from typing import Any

from lvtrack.model.axis import StackAxis
from lvtrack.model.chamber import Chamber
from lvtrack.model.contours import Contours
from lvtrack.model.delineation import Delineation
from lvtrack.model.flags import SHORT_AXIS, Flag
from lvtrack.model.structures import LV, STRUCTURES
from lvtrack.store import schema
from lvtrack.store.codecs import ARRAY, Archive


def final_delineation(document: dict[str, Any], archive: Archive) -> Delineation:
    """With the user's edits."""
    if document["format_version"] == 2:
        return delineation_of_format_2(document["delineation"], archive)
    arrays = archive.arrays
    borders = arrays["centre_mm"], arrays["endo_mm"], arrays["epi_mm"]
    lines = Contours(archive.views[SHORT_AXIS].grid, *borders, document["base_first"], arrays.get("spread_mm"))
    flags = read_flags(document["method_flags"])
    found = Delineation.from_lines(lines, flags=flags, volume_draws_ml=arrays.get("volume_draws_ml"))
    return replace(found, model="unrecorded")


def delineation_of_format_2(stored: dict[str, Any], archive: Archive) -> Delineation:
    """Each view held its own images. The archive's views take them, once."""
    views = []
    for view in stored["views"]:
        if view["name"] not in archive.views:
            archive.views[view["name"]] = schema.LONG_AXIS_CINE.read(view["cine"], archive)
        views.append(schema.VIEW.read(view, archive, cine=archive.views[view["name"]]))
    chambers = {(key, SHORT_AXIS): _chamber(key, own, archive) for key, own in stored["chambers"].items()}
    stack = Delineation(chambers, read_flags(stored["flags"]), stored["review_score"], stored["model"])
    return stack.joined(Delineation.from_views(tuple(views)))


def read_flags(stored: list[dict[str, Any]]) -> tuple[Flag, ...]:
    """Only its code said that a flag was the right ventricle's."""

    def structure(code: str) -> str:
        return "rv" if code.startswith("rv-") and code != "rv-insertion" else LV

    return schema.FLAGS.read([flag | {"structure": structure(flag["code"])} for flag in stored], Archive())


def _chamber(key: str, stored: dict[str, Any], archive: Archive) -> Chamber:
    """Each loop was an array of its own, and the right ventricle had radial lines that only held its spread."""
    grid, base_first = archive.views[SHORT_AXIS].grid, stored["lines"]["base_first"]
    shapes = {tuple(place): tuple(ARRAY.read(loop, archive) for loop in loops) for place, loops in stored["shapes"]}
    parts = {name: part for name, part in stored.items() if name != "shapes"}
    lines = schema.LINES.read(stored["lines"], archive, grid=grid, base_first=base_first)
    if key == LV:
        return schema.LEFT_VENTRICLE.read(parts, archive, lines=lines, shapes=shapes)
    return schema.CHAMBER.read(
        parts,
        archive,
        structure=STRUCTURES[key],
        axis=StackAxis(grid, base_first),
        shapes=shapes,
        border_spread_mm=lines.spread_mm[:, :, 0].mean(axis=-1),
    )
