"""Markups point lists as labelled LPS points in a study's space, and back."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import slicer

from LVParticleTrackLib.Nodes import lpsToRas, matrixBetween, modifying, rasToLps
from lvtrack.editing.changes import OUTLINE_PINS
from lvtrack.model.contours import BORDERS
from lvtrack.model.flags import SHORT_AXIS
from lvtrack.model.grid import Grid
from lvtrack.model.landmarks import Labelled
from lvtrack.model.structures import LV
from lvtrack.readers.point_list import parse_label

PointList: TypeAlias = slicer.vtkMRMLMarkupsFiducialNode
Space: TypeAlias = slicer.vtkMRMLTransformNode | None
_SAME_PLACE_MM = 1e-6


def placed(node: PointList) -> list[int]:
    """The numbers of the points that have a position."""
    numbers = range(node.GetNumberOfControlPoints())
    return [number for number in numbers if node.GetNthControlPointPositionStatus(number) == node.PositionDefined]


def readPoints(node: PointList | None, space: Space) -> tuple[Labelled, ...]:
    if node is None:
        return ()
    numbers = placed(node)
    positions = np.reshape([node.GetNthControlPointPosition(number) for number in numbers], (-1, 3))
    pointsLps = rasToLps(positions, matrixBetween(node.GetParentTransformNode(), space)).tolist()
    return tuple((node.GetNthControlPointLabel(n), (x, y, z)) for n, (x, y, z) in zip(numbers, pointsLps, strict=True))


def writePoints(node: PointList, points: Sequence[Labelled], space: Space) -> None:
    """Make the placed points equal `points`. Those that stay, and those not yet placed, are left as they are."""
    kept, dropped = 0, []
    for number, (label, place) in zip(placed(node), readPoints(node, space), strict=True):
        if kept < len(points) and label == points[kept][0] and math.dist(place, points[kept][1]) < _SAME_PLACE_MM:
            kept += 1
        else:
            dropped.append(number)
    matrix = matrixBetween(space, node.GetParentTransformNode())
    with modifying(node):
        for number in reversed(dropped):
            node.RemoveNthControlPoint(number)
        for label, pointLps in points[kept:]:
            number = node.AddControlPoint(lpsToRas(np.array(pointLps), matrix).tolist(), label)
            if parse_label(label):
                node.SetNthControlPointVisibility(number, False)


def visibleFrames(node: PointList, space: Space, grid: Grid) -> dict[int, int | None]:
    """For each correction's number, the one frame on which to show it. None: it is no handle, so never.

    A pin is a handle until its border is drawn over, or its image painted or accepted.
    """
    numbers, points = placed(node), readPoints(node, space)
    slices = np.rint(grid.from_lps(np.reshape([point for _, point in points], (-1, 3)))[1]).tolist()
    frames: dict[int, int | None] = {}
    handles: dict[tuple[int, float, str], list[int]] = defaultdict(list)  # By frame, slice and border.
    for number, (text, _), index in zip(numbers, points, slices, strict=True):
        if not (label := parse_label(text)):
            continue
        frames[number] = None
        if (label.structure, label.view) != (LV, SHORT_AXIS):
            continue
        if label.kind == "pin":
            handles[label.frame, index, label.border].append(number)
        elif label.kind in ("draw", "paint", "accept"):
            for border in [label.border] if label.border else BORDERS:
                handles.pop((label.frame, index, border), None)
    for (frame, _, _), own in handles.items():
        frames |= dict.fromkeys(own if len(own) < OUTLINE_PINS else (), frame)
    return frames


def showOnFrame(node: PointList, frames: dict[int, int | None], frame: int) -> None:
    changed = [number for number, own in frames.items() if node.GetNthControlPointVisibility(number) != (own == frame)]
    if changed:
        with modifying(node):
            for number in changed:
                node.SetNthControlPointVisibility(number, frames[number] == frame)
