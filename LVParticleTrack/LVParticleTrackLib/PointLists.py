"""Markups point lists as labelled LPS points in a study's space, and back."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import slicer

from LVParticleTrackLib.Nodes import Space, lpsToRas, matrixBetween, modifying, rasToLps
from LVParticleTrackLib.SceneEdits import SAME_PLACE_MM
from lvtrack.editing.changes import OUTLINE_PINS
from lvtrack.model.contours import BORDERS
from lvtrack.model.flags import SHORT_AXIS
from lvtrack.model.grid import Grid
from lvtrack.model.landmarks import Labelled
from lvtrack.model.structures import LV
from lvtrack.readers.point_list import parse_label

PointList: TypeAlias = slicer.vtkMRMLMarkupsFiducialNode


def placed(node: PointList) -> list[int]:
    """The numbers of the points that have a position."""
    statusOf = node.GetNthControlPointPositionStatus
    numbers = range(node.GetNumberOfControlPoints())
    return [number for number in numbers if statusOf(number) == node.PositionDefined]


def readPoints(node: PointList | None, space: Space) -> tuple[Labelled, ...]:
    if node is None:
        return ()
    numbers = placed(node)
    labels = [node.GetNthControlPointLabel(number) for number in numbers]
    pointsRas = np.reshape([node.GetNthControlPointPosition(number) for number in numbers], (-1, 3))
    pointsLps = rasToLps(pointsRas, matrixBetween(node.GetParentTransformNode(), space)).tolist()
    return tuple((label, (x, y, z)) for label, (x, y, z) in zip(labels, pointsLps, strict=True))


def writePoints(node: PointList, points: Sequence[Labelled], space: Space) -> None:
    """Make the placed points equal `points`. Those that stay, and those not yet placed, are untouched."""
    keptCount = 0
    dropped = []
    for number, point in zip(placed(node), readPoints(node, space), strict=True):
        if keptCount < len(points) and _isSame(point, points[keptCount]):
            keptCount += 1
        else:
            dropped.append(number)
    toNode = matrixBetween(space, node.GetParentTransformNode())
    with modifying(node):
        for number in reversed(dropped):
            node.RemoveNthControlPoint(number)
        for label, pointLps in points[keptCount:]:
            number = node.AddControlPoint(lpsToRas(np.array(pointLps), toNode).tolist(), label)
            if parse_label(label):  # A correction. `showOnFrame` shows it when it is due.
                node.SetNthControlPointVisibility(number, False)


def visibleFrames(node: PointList, space: Space, grid: Grid) -> dict[int, int | None]:
    """For each correction's number, the one frame on which to show it, or None for never.

    A pin shows, to be dragged, until its border is drawn over or its image painted or accepted.
    """
    points = readPoints(node, space)
    pointsLps = np.reshape([place for _, place in points], (-1, 3))
    slices = np.rint(grid.from_lps(pointsLps)[1]).tolist()
    frames: dict[int, int | None] = {}
    livePins: dict[tuple[int, float, str], list[int]] = defaultdict(list)
    for number, (text, _), index in zip(placed(node), points, slices, strict=True):
        label = parse_label(text)
        if label is None:
            continue
        frames[number] = None
        if label.structure != LV or label.view != SHORT_AXIS:
            continue
        if label.kind == "pin":
            livePins[label.frame, index, label.border].append(number)
        elif label.kind in ("draw", "paint", "accept"):
            for border in [label.border] if label.border else BORDERS:
                livePins.pop((label.frame, index, border), None)
    for (frame, _, _), numbers in livePins.items():
        if len(numbers) < OUTLINE_PINS:
            frames |= dict.fromkeys(numbers, frame)
    return frames


def showOnFrame(node: PointList, frames: dict[int, int | None], frame: int) -> None:
    """`frames` are from `visibleFrames`."""
    isDue = {number: visibleOn == frame for number, visibleOn in frames.items()}
    changed = [n for n in isDue if node.GetNthControlPointVisibility(n) != isDue[n]]
    if changed:
        with modifying(node):
            for number in changed:
                node.SetNthControlPointVisibility(number, isDue[number])


def stylePoints(display: slicer.vtkMRMLMarkupsDisplayNode) -> None:
    """Small enough to leave the border under them visible."""
    display.SetGlyphScale(1.8)
    display.SetTextScale(2.4)
    display.SetPointLabelsVisibility(False)
    display.SetSelectedColor(0.45, 0.75, 1.0)


def _isSame(point: Labelled, other: Labelled) -> bool:
    label, place = point
    otherLabel, otherPlace = other
    return label == otherLabel and math.dist(place, otherPlace) < SAME_PLACE_MM
