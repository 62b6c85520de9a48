"""The long-axis views in the scene. Each plays on the cine's browser, with its frames matched to the cine's."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import slicer
import slicer.util
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from LVParticleTrackLib import Models, Nodes, Playback, Views
from LVParticleTrackLib.Study import Study
from lvtrack.export.report.views import ViewWindow
from lvtrack.model.result import Result
from lvtrack.model.structures import STRUCTURES
from lvtrack.model.views import VIEW_NAMES, View

_BRIGHTEST = 4000
_CONFINED = "LVParticleTrack.ConfinedToRed"


def volumeRole(name: str) -> str:
    return f"View{name}"


def viewTag(name: str) -> str:
    """Of the slice view that shows a long-axis view, and alone its contours."""
    return f"LV{name}"


def framesOf(result: Result, view: View) -> list[int]:
    """The view's own frame for each of the cine's."""
    return view.nearest_frames(result.cine.frames, result.volumes.ed_frame, result.volumes.es_frame).tolist()


def show(study: Study, result: Result) -> Iterator[None]:
    """It pauses after each view that has changed."""
    views, shown = {view.name: view for view in result.delineation.views}, study.memory.views
    for name, title in VIEW_NAMES.items():
        view, structures = views.get(name), list(result.delineation.in_view(name))
        contourRoles = {key: _contoursRole(name, key) for key in structures}
        for key in STRUCTURES.keys() - contourRoles.keys():
            Playback.remove(study, _contoursRole(name, key))
        if view is None:
            Playback.remove(study, volumeRole(name))
            continue
        frames = framesOf(result, view)
        if shown.get(name) == (view, frames) and all(map(study.reference, (volumeRole(name), *contourRoles.values()))):
            continue
        _showImages(study, volumeRole(name), f"{title} view", view, frames)
        for key, role in contourRoles.items():
            initials = STRUCTURES[key].prefix(" ").upper()
            Models.showViewContours(study, role, f"{title} {initials}contours", view, frames, key)
            study.reference(role).GetDisplayNode().AddViewNodeID(f"vtkMRMLSliceNode{viewTag(name)}")
        shown[name] = view, frames
        yield


def keepClear(study: Study, wanted: bool) -> None:
    """Keep the short axis's stepped outlines out of the long-axis views, or let them into every view again."""
    for node in filter(None, map(study.reference, ("Segmentation", *Models.CONTOUR_ROLES.values()))):
        display = node.GetDisplayNode()
        if display and bool(display.GetAttribute(_CONFINED)) != wanted:
            display.SetAttribute(_CONFINED, "1" if wanted else None)
            display.RemoveAllViewNodeIDs()
            if wanted:
                display.AddViewNodeID("vtkMRMLSliceNodeRed")


def aim(node: slicer.vtkMRMLSliceNode, result: Result, view: View, toWorld: np.ndarray) -> None:
    """With the apex down."""
    window, grid = ViewWindow.of(view, result), view.cine.grid
    centre, right, top = Nodes.lpsToRas(grid.to_lps(window.to_plane(np.array([0.5 + 0.5j, 1 + 0.5j, 0.5])), 0), toWorld)
    sideMm = abs(window.side_mm)
    Views.aim(node, 2 * (right - centre) / sideMm, 2 * (top - centre) / sideMm, centre, 0.9 * sideMm)


def _contoursRole(name: str, key: str) -> str:
    return f"{volumeRole(name)}{STRUCTURES[key].prefix('').title()}Contours"


def _showImages(study: Study, role: str, title: str, view: View, frames: list[int]) -> None:
    images = view.cine.images.astype(np.float32)
    pixels = np.rint(_BRIGHTEST * images / np.abs(images).max()).astype(np.int16)
    style = partial(_window, float(np.percentile(pixels[0], 99)))
    with Playback.frameNodes(study, role, "vtkMRMLScalarVolumeNode", title, style) as nodes:
        for node, frame in zip(nodes, frames, strict=True):
            image = vtk.vtkImageData()
            image.SetDimensions(*view.cine.grid.shape[::-1])
            image.GetPointData().SetScalars(numpy_to_vtk(pixels[frame].ravel(), deep=True))
            node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(view.cine.grid.ijk_to_ras()))
            node.SetAndObserveImageData(image)
    for each in (role, f"{role}Sequence"):
        study.reference(each).SetAttribute(Nodes.OUTPUT, "1")


def _window(white: float, display: slicer.vtkMRMLScalarVolumeDisplayNode) -> None:
    display.AutoWindowLevelOff()
    display.SetWindowLevelMinMax(0, white)
