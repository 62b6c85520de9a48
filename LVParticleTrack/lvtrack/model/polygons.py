"""An edit's polygons in LPS, as outlines in a slice's plane, and back."""

from collections.abc import Mapping

import numpy as np

from lvtrack.model import outlines
from lvtrack.model.contours import CAVITY, MYOCARDIUM, Image
from lvtrack.model.edits import Give, Given, Paint, Polygons, unpack
from lvtrack.model.grid import Grid
from lvtrack.model.labels import BARE_CAVITY, outlines_of
from lvtrack.model.outlines import Outline

_LEAST_AREA_MM2 = 1e-3
_WITHIN_EDGE_PX = 0.499


def to_polygons(outline: Outline, index: int, grid: Grid) -> Polygons:
    """Kept within the image, where a point list can hold them."""
    low_mm = -_WITHIN_EDGE_PX * grid.pixel_mm
    high_mm = (np.array(grid.shape[:0:-1]) - 1 + _WITHIN_EDGE_PX) * grid.pixel_mm
    return tuple(grid.to_lps(np.clip(loop, low_mm, high_mm), index) for loop in outline)


def to_outline(polygons: Polygons, grid: Grid) -> Outline:
    """The loops may all run the other way round."""
    outline = tuple(grid.locate_all(loop)[0] for loop in polygons)
    return outlines.anticlockwise(outline) if abs(outlines.area_mm2(outline)) > _LEAST_AREA_MM2 else ()


def traced(packed: bytes, index: int, grid: Grid, has_wall: bool) -> Give:
    """An image of labels as exact polygons."""
    endo, epi = outlines_of(packed, grid)
    if not (endo or epi):
        return Give()
    if epi is None or not has_wall:
        return Give(to_polygons(endo, index, grid))
    return Give(to_polygons(endo, index, grid), to_polygons(epi, index, grid))


def mask_polygons(mask: np.ndarray, grid: Grid) -> Polygons:
    """The loops that hold just the pixels of a mask (rows, columns) on a grid's first slice."""
    rows, columns = outlines.box(mask)
    corner_mm = np.array([columns.start, rows.start]) * grid.pixel_mm
    return tuple(grid.to_lps(loop + corner_mm, 0) for loop in outlines.trace(mask[rows, columns], grid.pixel_mm))


def borders_of(given: Given, grid: Grid) -> tuple[Outline, Outline | None]:
    """A given image's endocardium and epicardium. The second is None where it is left to the method."""
    if isinstance(given, Paint):
        return outlines_of(given.labels, grid)
    return to_outline(given.endo or (), grid), None if given.epi is None else to_outline(given.epi, grid)


def label_volume(images: Mapping[Image, Given], frame: int, grid: Grid) -> np.ndarray:
    """(slices, rows, columns) one frame's given images as labels, with 0 between."""
    volume = np.zeros(grid.shape, np.uint8)
    for index, image in enumerate(volume):
        given = images.get((frame, index))
        if isinstance(given, Paint):
            image[:] = unpack(given.labels, image.shape)
        elif given:
            endo, epi = borders_of(given, grid)
            image[outlines.fill(epi or (), image.shape, grid.pixel_mm)] = MYOCARDIUM
            image[outlines.fill(endo, image.shape, grid.pixel_mm)] = BARE_CAVITY if epi is None else CAVITY
    return volume
