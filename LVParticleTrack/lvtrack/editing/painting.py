"""Images that were painted over a result, as edits."""

from collections.abc import Mapping

import numpy as np

from lvtrack.editing.importing import with_images
from lvtrack.model import polar
from lvtrack.model.contours import CAVITY, MYOCARDIUM, Image
from lvtrack.model.edits import Edits, Paint, pack, unpack
from lvtrack.model.flags import SHORT_AXIS
from lvtrack.model.grid import Grid
from lvtrack.model.result import Result
from lvtrack.model.structures import LV, STRUCTURES, Structure


def with_paint(edits: Edits, painted: Mapping[Image, bytes], grid: Grid, result: Result | None = None) -> Edits:
    """Paint is the last word on its image, for each structure that it changes.

    painted: packed, and numbered as `Result.labels` are. result: what was painted over.
    """
    keys = list(result.delineation.in_view()) if result else [LV]
    images: dict[str, dict[Image, Paint]] = {key: {} for key in keys}
    for image, packed in painted.items():
        labels = unpack(packed, grid.shape[1:])
        before = result.image_labels(image) if result else None
        taken = np.zeros(labels.shape, bool)
        for key in keys:
            own = _own_labels(labels, STRUCTURES[key])
            own_before = None if before is None else _own_labels(before, STRUCTURES[key])
            # What an earlier structure has taken over needs no edit: a later one always gives way.
            if own_before is None or len(keys) == 1 or np.any((own != own_before) & ~taken):
                images[key][image] = Paint(pack(_without_gaps(own, own_before) if STRUCTURES[key].has_wall else own))
            taken |= own > 0
    for key in keys:
        edits = with_images(edits, key, SHORT_AXIS, images[key], grid)
    return edits


def _own_labels(labels: np.ndarray, structure: Structure) -> np.ndarray:
    """One structure's alone, as CAVITY and MYOCARDIUM."""
    is_tissue = [labels == tissue.label for tissue in structure.tissues]
    return np.select(is_tissue, (CAVITY, MYOCARDIUM)[: len(is_tissue)]).astype(np.uint8)


def _without_gaps(labels: np.ndarray, before: np.ndarray | None) -> np.ndarray:
    """Within the wall there is only blood and muscle, so erasing one there gives the other.

    With no `before`, what was erased is taken for cavity.
    """
    from scipy import ndimage

    wall = labels == MYOCARDIUM
    if not wall.any():
        return labels
    gaps = ndimage.binary_fill_holes(labels) & (labels == 0)
    if before is None:
        return np.where(gaps, MYOCARDIUM, labels)

    # Where the wall is open, a gap is not enclosed. It is still one if wall lies beyond it, seen from the middle.
    erased = ndimage.label((labels == 0) & (before > 0))[0]
    erased_cavity_alone = (erased > 0) & ~np.isin(erased, erased[before == MYOCARDIUM])
    middle = np.argwhere(before if before.any() else labels).mean(axis=0)
    gaps |= erased_cavity_alone & _within_wall(wall, middle)
    other_tissue = np.where(before == CAVITY, MYOCARDIUM, CAVITY)
    return np.where(gaps & (before > 0), other_tissue, labels)


def _within_wall(wall: np.ndarray, middle: np.ndarray) -> np.ndarray:
    """The pixels beyond which, seen from a (row, column), some wall lies."""
    rows, columns = np.indices(wall.shape) - middle[:, None, None]
    distance = np.hypot(rows, columns)
    line = np.rint(np.arctan2(rows, columns) * polar.LINES / (2 * np.pi)).astype(int)
    furthest_wall = np.zeros(polar.LINES)
    np.maximum.at(furthest_wall, line[wall], distance[wall])
    return distance < furthest_wall[line]
