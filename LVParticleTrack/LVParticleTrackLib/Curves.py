"""A frame's contours copied to markups curves, which show only on that frame of their study."""

from itertools import product

import numpy as np
import slicer
import slicer.util

from LVParticleTrackLib import Palette
from LVParticleTrackLib.Study import MODULE, Study
from lvtrack.model.contours import BORDERS
from lvtrack.model.grid import swap_lps_ras
from lvtrack.model.result import Result

_ROLE = "CopiedCurve"
_FRAME_ATTRIBUTE = f"{MODULE}.Frame"
_CONTROL_POINTS = 24


def copyContours(study: Study, result: Result, frame: int) -> list[slicer.vtkMRMLMarkupsClosedCurveNode]:
    hierarchy = study.scene.GetSubjectHierarchyNode()
    folder = hierarchy.CreateFolderItem(study.folder, f"Curves of frame {frame}")
    curves = []
    for border, index in product(BORDERS, range(result.cine.slices)):
        for loopMm in result.delineation.lv.outline(border, frame, index):
            stride = max(len(loopMm) // _CONTROL_POINTS, 1)
            pointsLps = result.cine.grid.to_lps(loopMm[::stride], index)
            name = f"{border} frame {frame} slice {index}"
            curve = _addCurve(study, name, pointsLps, Palette.BORDERS[border])
            curve.SetAttribute(_FRAME_ATTRIBUTE, str(frame))
            study.adopt(curve, folder)
            study.node.AddNodeReferenceID(_ROLE, curve.GetID())
            curves.append(curve)
    return curves


def showOnFrame(study: Study) -> None:
    frame = None if study.get("Hidden") else str(study.frame)
    for curve in study.references(_ROLE):
        curve.SetDisplayVisibility(curve.GetAttribute(_FRAME_ATTRIBUTE) == frame)


def _addCurve(
    study: Study, name: str, pointsLps: np.ndarray, colour: Palette.Colour
) -> slicer.vtkMRMLMarkupsClosedCurveNode:
    curve = slicer.vtkMRMLMarkupsClosedCurveNode()
    curve.SetName(name)
    slicer.util.updateMarkupsControlPointsFromArray(curve, swap_lps_ras(pointsLps))
    study.scene.AddNode(curve).CreateDefaultDisplayNodes()
    display = curve.GetDisplayNode()
    display.SetSelectedColor(colour)
    display.SetPropertiesLabelVisibility(False)
    display.SetGlyphScale(1.2)
    return curve
