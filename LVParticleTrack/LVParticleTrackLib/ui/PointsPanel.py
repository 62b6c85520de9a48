"""Placing the named fiducials, prompted one at a time."""

from dataclasses import replace
from typing import Any

import slicer
import vtk
from slicer.i18n import tr as _
from slicer.util import VTKObservationMixin

from LVParticleTrackLib import PointLists
from LVParticleTrackLib.ui.PanelContext import PanelContext
from lvtrack.readers.point_list import canonical_label, parse_label

_FOLLOW = "follow"
_TOURS = (("base", "apex", "base-es"), ("centre", "outer", "endo", "epi"))


def _prompts() -> dict[str, str]:
    return {
        "base": _("Scroll to the first slice that counts at end-diastole, and click in the cavity."),
        "apex": _("Scroll to the last slice with a cavity at end-diastole, and click in it."),
        "base-es": _("Go to end-systole and to the first slice that counts there, and click in the cavity."),
        "centre": _("Click in the middle of the cavity, on any slice."),
        "outer": _("On the same slice, click just outside the wall."),
        "endo": _("On the same slice, click on the inner border of the wall."),
        "epi": _("On the same slice, click on the outer border of the wall."),
        "rv-insertion": _("Click where the right ventricle joins the anterior wall."),
        _FOLLOW: _("Click each point to carry through the cycle, in or beside the wall. Right-click to stop."),
    }


class PointsPanel(VTKObservationMixin):
    def __init__(self, ui: Any, context: PanelContext) -> None:
        super().__init__()
        self.ui, self.context = ui, context
        self._prompts = _prompts()
        self._list: slicer.vtkMRMLMarkupsFiducialNode | None = None
        self._method = "particle"
        ui.labelBox.addItems(list(self._prompts))
        ui.labelBox.connect("currentIndexChanged(int)", lambda row: self._arm())
        ui.placeButton.toggled.connect(lambda checked: self._arm())
        ui.skipButton.clicked.connect(lambda: self._advance())
        ui.removePointsButton.clicked.connect(lambda: self._removeFiducials())
        context.onStudy.append(lambda: ui.placeButton.setChecked(False))
        context.onChange.append(self._refresh)

    @property
    def _label(self) -> str:
        return self.ui.labelBox.currentText

    def _refresh(self) -> None:
        ui, study = self.ui, self.context.study
        for points in filter(None, map(study.reference, ("Points", "Follow"))) if study else ():
            if display := points.GetDisplayNode():  # Their names would hide the borders.
                display.SetPointLabelsVisibility(ui.tabs.currentWidget() == ui.guidePage)
        if not study:
            ui.placeButton.checked = False
        elif self._method != study.settings.method:
            self._method = study.settings.method
            ui.labelBox.currentText = _TOURS[self._method == "imanirad2006"][0]
        placed = [label for label, _point in study.marks.points if not parse_label(label)] if study else []
        done = _("Placed: {labels}.").format(labels=", ".join(placed)) if placed else _("None placed.")
        ui.promptLabel.text = self._prompts[self._label] if ui.placeButton.checked else done
        ui.skipButton.enabled, ui.removePointsButton.enabled = ui.placeButton.checked, bool(placed)

    def _arm(self) -> None:
        """Put the mouse in or out of place mode, for the current label."""
        application, study, wasPlacing = slicer.app.applicationLogic(), self.context.study, self._list is not None
        mouse = application.GetInteractionNode()
        self.removeObservers()
        self._list = None
        if study and self.ui.placeButton.checked:
            self.ui.drawButton.checked = False
            self.context.needRedView()
            self._list = points = study.followList() if self._label == _FOLLOW else study.pointList()
            self.context.goTo(self._frameFor(self._label))
            slicer.modules.markups.logic().SetActiveList(points)
            mouse.SwitchToPersistentPlaceMode()
            self.addObserver(points, points.PointPositionDefinedEvent, self._onPlaced)
            self.addObserver(points, points.PointAddedEvent, self._onPreview)
            self.addObserver(mouse, mouse.InteractionModeChangedEvent, self._onMouseMode)
            self._onPreview(points)
        elif wasPlacing:
            mouse.SwitchToViewTransformMode()
        self.context.changed()

    def _frameFor(self, label: str) -> int | None:
        if label in (_FOLLOW, *_TOURS[1]):
            return 0
        volumes = self.context.result and self.context.result.volumes
        return (volumes.es_frame if label == "base-es" else volumes.ed_frame) if volumes else None

    def _onPreview(self, points: slicer.vtkMRMLMarkupsFiducialNode, event: object = None) -> None:
        """The point under the mouse already bears the label."""
        for number in range(points.GetNumberOfControlPoints() * (self._label != _FOLLOW)):
            if points.GetNthControlPointPositionStatus(number) == points.PositionPreview:
                points.SetNthControlPointLabel(number, self._label)

    @vtk.calldata_type(vtk.VTK_INT)
    def _onPlaced(self, points: slicer.vtkMRMLMarkupsFiducialNode, event: object, number: int | None = None) -> None:
        if self._label == _FOLLOW:
            return
        number = PointLists.placed(points)[-1] if number is None or number < 0 else number
        points.SetNthControlPointLabel(number, self._label)
        for other in reversed(PointLists.placed(points)):
            if other != number and canonical_label(points.GetNthControlPointLabel(other)) == self._label:
                points.RemoveNthControlPoint(other)
        self._advance()

    def _advance(self) -> None:
        tour = next((tour for tour in _TOURS if self._label in tour), (self._label,))
        following = tour.index(self._label) + 1
        self.ui.placeButton.checked = following < len(tour)
        self.ui.labelBox.currentText = tour[following % len(tour)]

    def _onMouseMode(self, mouse: slicer.vtkMRMLInteractionNode, event: object) -> None:
        self.ui.placeButton.checked = mouse.GetCurrentInteractionMode() == mouse.Place

    def _removeFiducials(self) -> None:
        study = self.context.current()
        corrections = tuple(point for point in study.marks.points if parse_label(point[0]))
        study.marks = replace(study.marks, points=corrections)
