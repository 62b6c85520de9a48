"""Lines and words over a slice view. They guide the eye, and are no part of the scene."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import slicer
import slicer.util
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from LVParticleTrackLib import Nodes, Palette

_FONT_PX = 14
_LINE_WIDTH_PX = 2
_TEXT_BACKGROUND_OPACITY = 0.55


@dataclass(frozen=True, eq=False)
class Annotation:
    """A line through LPS points (n, 3), or with `text` that word on one point."""

    pointsLps: np.ndarray
    colour: str
    text: str = ""


class Overlay:
    """Its actors are reused, since making one costs more than all the rest of showing a frame."""

    def __init__(self, sliceViewName: str) -> None:
        self._sliceViewName = sliceViewName
        self._lineActors: list[vtk.vtkActor2D] = []
        self._textActors: list[vtk.vtkTextActor] = []

    def clear(self) -> None:
        self.show([], np.eye(4))

    def show(self, annotations: Sequence[Annotation], toWorld: np.ndarray, caption: str = "") -> None:
        """In place of the last ones. Call it again when the slice view moves."""
        manager = slicer.app.layoutManager()
        widget = manager and manager.sliceWidget(self._sliceViewName)
        shown = [actor for actor in (*self._lineActors, *self._textActors) if actor.GetVisibility()]
        if not (widget and (annotations or caption or shown)):
            return
        for actor in shown:
            actor.VisibilityOff()

        sliceView = widget.sliceView()
        sliceNode = sliceView.mrmlSliceNode()
        toPixels = np.linalg.inv(slicer.util.arrayFromVTKMatrix(sliceNode.GetXYToRAS())) @ toWorld
        for annotation in annotations:
            pointsPx = Nodes.lpsToRas(annotation.pointsLps, toPixels)[:, :2]
            if annotation.text:
                self._write(sliceView, annotation.text, annotation.colour, pointsPx[0])
            else:
                self._drawLine(sliceView, annotation.colour, pointsPx)
        if caption:
            widthPx, heightPx, _ = sliceNode.GetDimensions()
            topPx = np.array([widthPx / 2, heightPx - _fontPx(sliceView)])
            self._write(sliceView, caption, "white", topPx)
        sliceView.scheduleRender()

    def _write(self, sliceView: slicer.qMRMLSliceView, text: str, colour: str, atPx: np.ndarray) -> None:
        actor = _takeActor(self._textActors, _newTextActor, sliceView)
        actor.SetInput(text)
        actor.SetPosition(*atPx.round())
        actor.GetTextProperty().SetFontSize(_fontPx(sliceView))
        actor.GetTextProperty().SetColor(Palette.colour(colour))

    def _drawLine(self, sliceView: slicer.qMRMLSliceView, colour: str, pointsPx: np.ndarray) -> None:
        actor = _takeActor(self._lineActors, _newLineActor, sliceView)
        atDepthZero = np.column_stack([pointsPx, np.zeros(len(pointsPx))])
        points = vtk.vtkPoints()
        points.SetData(numpy_to_vtk(atDepthZero, deep=True))
        actor.GetMapper().GetInputAlgorithm().SetPoints(points)
        actor.GetProperty().SetColor(Palette.colour(colour))


def _takeActor(
    pool: list[vtk.vtkActor2D], make: Callable[[], vtk.vtkActor2D], sliceView: slicer.qMRMLSliceView
) -> vtk.vtkActor2D:
    """Show a hidden one of the pool, or a new one."""
    actor = next((actor for actor in pool if not actor.GetVisibility()), None)
    if actor is None:
        actor = make()
        pool.append(actor)
    renderer = sliceView.renderWindow().GetRenderers().GetFirstRenderer()
    renderer.AddViewProp(actor)  # Does nothing for one that it has.
    actor.VisibilityOn()
    return actor


def _fontPx(sliceView: slicer.qMRMLSliceView) -> int:
    return round(_FONT_PX * sliceView.devicePixelRatioF())


def _newTextActor() -> vtk.vtkTextActor:
    actor = vtk.vtkTextActor()
    style = actor.GetTextProperty()
    style.SetBackgroundOpacity(_TEXT_BACKGROUND_OPACITY)
    style.SetJustificationToCentered()
    style.SetVerticalJustificationToCentered()
    return actor


def _newLineActor() -> vtk.vtkActor2D:
    source = vtk.vtkPolyLineSource()
    mapper = vtk.vtkPolyDataMapper2D()
    mapper.SetInputConnection(source.GetOutputPort())
    actor = vtk.vtkActor2D()
    actor.SetMapper(mapper)
    actor.GetProperty().SetLineWidth(_LINE_WIDTH_PX)
    return actor
