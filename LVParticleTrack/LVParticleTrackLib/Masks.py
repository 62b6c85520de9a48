"""Segments as arrays, each on its own grid, and as labels on the cine's."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import slicer
import vtk

from LVParticleTrackLib import Nodes
from lvtrack.model.contours import CAVITY, MYOCARDIUM
from lvtrack.model.errors import LVTrackError
from lvtrack.model.grid import Grid
from lvtrack.readers.labels import resample_labels

LABELMAP = "Binary labelmap"
_TO_VOXEL_FACE = 0.49  # Just short of half, so that a face does not round into the next voxel.


class Mask(NamedTuple):
    """voxels: (slices, rows, columns) uint8, 1 inside."""

    voxels: np.ndarray
    grid: Grid

    def moved(self, matrix: np.ndarray) -> "Mask":
        return Mask(self.voxels, Nodes.movedGrid(self.grid, matrix))


def maskOf(node: slicer.vtkMRMLSegmentationNode, segmentId: str) -> Mask:
    node.CreateBinaryLabelmapRepresentation()
    segment = node.GetSegmentation().GetSegment(segmentId)
    image = segment.GetRepresentation(LABELMAP)
    ijkToRas = vtk.vtkMatrix4x4()
    image.GetImageToWorldMatrix(ijkToRas)
    values = np.zeros((0, 0, 0)) if image.IsEmpty() else Nodes.voxels(image)[..., 0]
    isInside = values == segment.GetLabelValue()
    return Mask(isInside.view(np.uint8), Nodes.imageGrid(image, ijkToRas))


def toLabels(masks: Mapping[int, Mask], grid: Grid) -> np.ndarray:
    """(slices, rows, columns) of masks by their label. Where two overlap, the later wins."""
    labels = np.zeros(grid.shape, np.uint8)
    for label, mask in masks.items():
        if not mask.voxels.any():
            continue
        box, boxGrid = _boxReached(mask.grid, grid)
        if min(boxGrid.shape) > 0:
            isInside = resample_labels(mask.voxels, mask.grid, boxGrid) > 0
            labels[box][isInside] = label
    return labels


def cavityAndWall(masks: Sequence[Mask], grid: Grid) -> np.ndarray:
    """(slices, rows, columns) labels of two masks. The more compact is the cavity, whatever its name."""
    first, second = (toLabels({1: mask}, grid) > 0 for mask in masks)
    hasBoth = first.any(axis=(1, 2)) & second.any(axis=(1, 2))
    if not hasBoth.any():
        raise LVTrackError("No slice of the cine holds both first-frame segments. Draw them on this study's frame 0.")

    def pixelVariance(mask: np.ndarray) -> float:
        return sum(np.argwhere(image).var(axis=0).sum() for image in mask[hasBoth])

    cavity, wall = sorted((first, second), key=pixelVariance)
    return np.select([cavity, wall], [CAVITY, MYOCARDIUM]).astype(np.uint8)


def _boxReached(source: Grid, target: Grid) -> tuple[tuple[slice, ...], Grid]:
    """The box of `target` that `source` reaches, as an index and as a grid. It is a small part."""
    faces = [(-_TO_VOXEL_FACE, size - 1 + _TO_VOXEL_FACE) for size in reversed(source.shape)]
    sourceIjk = np.array(list(product(*faces)))
    toTarget = np.linalg.inv(target.ijk_to_ras()) @ source.ijk_to_ras()
    targetIjk = np.rint(Nodes.transformed(sourceIjk, toTarget)).astype(int)

    sizeIjk = target.shape[::-1]
    start = np.clip(targetIjk.min(axis=0), 0, sizeIjk)
    stop = np.clip(targetIjk.max(axis=0) + 1, 0, sizeIjk)
    columns, rows, slices = (stop - start).tolist()
    originMm = target.origin_mm + target.steps_mm @ start
    box = tuple(slice(start[axis], stop[axis]) for axis in (2, 1, 0))
    return box, Grid((slices, rows, columns), originMm, target.steps_mm)
