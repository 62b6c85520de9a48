"""Looking at the long-axis views, correcting them, and adding them from files."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from LVParticleTrackLib import Analysis, LongAxis, Nodes
from LVParticleTrackLib.LongAxis import sliceViewName
from LVParticleTrackLib.ui import FileDialogs
from LVParticleTrackLib.ui.Layouts import layersOf, letViewsResize, sliceNode
from LVParticleTrackLib.ui.Mouse import Handler, Mouse, isMouseFree, worldPoint
from LVParticleTrackLib.ui.Overlay import Annotation, Overlay
from LVParticleTrackLib.ui.PanelContext import PanelContext
from lvtrack.editing import changes
from lvtrack.export.report.views import SLICE_COLOUR, ViewWindow
from lvtrack.export.report.window import DOUBT_COLOUR
from lvtrack.model.chamber import ACCEPTED
from lvtrack.model.landmarks import Point
from lvtrack.model.result import Result
from lvtrack.model.structures import LV
from lvtrack.model.views import VIEW_NAMES, View

_OTHER_SLICES_COLOUR = "#35506e"
_HINGES_COLOUR = DOUBT_COLOUR


@dataclass
class _Drag:
    viewName: str
    points: list[Point]


class LongAxisPanel:
    def __init__(self, ui: Any, context: PanelContext) -> None:
        self.ui = ui
        self.context = context
        self._overlays = {name: Overlay(sliceViewName(name)) for name in VIEW_NAMES}
        self._mouse = Mouse()
        self._aimedAt: object = None
        self._drag: _Drag | None = None
        ui.longAxisFilesButton.clicked.connect(lambda: self._askFiles())
        context.onChange.append(self._refresh)
        context.onMove.append(self._draw)

    def useFiles(self, paths: list[Path]) -> None:
        task = Analysis.useLongAxis(self.context.current(), paths)
        self.context.start(self.context.tracking(task))

    @property
    def _shownViews(self) -> dict[str, View]:
        context = self.context
        if not (context.result and context.isActive and context.layouts.arrangement == "long"):
            return {}
        return {view.name: view for view in context.result.delineation.views}

    def _askFiles(self) -> None:
        if paths := FileDialogs.askFiles(_("Choose long-axis cines")):
            self.useFiles(paths)

    def _refresh(self) -> None:
        ui = self.ui
        context = self.context
        study = context.study
        result = context.result
        views = self._shownViews
        ui.longAxisButton.enabled = bool(result and result.delineation.views)
        ui.longAxisButton.checked = context.layouts.arrangement == "long"
        ui.longAxisBox.enabled = bool(study and study.settings.method == "particle")
        ui.longAxisFilesButton.enabled = ui.longAxisBox.enabled and ui.longAxisBox.checked
        if study:
            LongAxis.confineStackToRedView(study, confined=bool(views))
        if not (study and result and views):
            self._aimedAt = None
            self._mouse.stopWatching()
            return

        toAimAt = study, [view.cine for view in views.values()]
        for name, view in views.items():
            volume = study.reference(LongAxis.volumeRole(name))
            layersOf(sliceViewName(name)).SetBackgroundVolumeID(Nodes.idOf(volume))
            widget = slicer.app.layoutManager().sliceWidget(sliceViewName(name))
            if toAimAt != self._aimedAt:  # Otherwise the user's zoom and pan stay.
                letViewsResize()
                LongAxis.aim(widget.mrmlSliceNode(), result, view, study.toWorld)
            self._mouse.watch(widget.sliceView().interactor(), self._handlers(name))
            # Letting the views resize may have run this very refresh.
            if not context.hasObserver(widget.mrmlSliceNode(), "ModifiedEvent", context.moved):
                context.addObserver(widget.mrmlSliceNode(), "ModifiedEvent", context.moved)
        self._aimedAt = toAimAt

    def _draw(self) -> None:
        study = self.context.current()
        result = self.context.result
        views = self._shownViews
        for name, overlay in self._overlays.items():
            if result is None or name not in views or study.get("Hidden"):
                overlay.clear()
                continue
            frame = LongAxis.framesOf(result, views[name])[study.frame]
            caption = _("{name}, frame {frame}").format(name=name, frame=frame)
            hold = result.delineation.chamber(LV, name).hold
            if hold is not None and hold[frame, 0] == ACCEPTED:
                caption = _("{caption}, accepted").format(caption=caption)
            overlay.show(self._annotations(result, views[name], frame), study.toWorld, caption)

    def _annotations(self, result: Result, view: View, frame: int) -> list[Annotation]:
        """The stack's slices, the line between each ventricle's hinges, and any drag."""
        grid = view.cine.grid
        currentSlice = self.context.currentSlice
        annotations = []
        for index, lineMm in enumerate(ViewWindow.of(view, result).slice_lines_mm()):
            colour = SLICE_COLOUR if index == currentSlice else _OTHER_SLICES_COLOUR
            annotations.append(Annotation(grid.to_lps(lineMm, 0), colour))
        annotations.append(Annotation(grid.to_lps(view.hinges_mm[frame], 0), _HINGES_COLOUR))
        if "rv" in result.delineation.in_view(view.name):  # An atrium has its ventricle's hinges.
            hingesMm = view.neighbours["rv"].hinges_mm[frame]
            annotations.append(Annotation(grid.to_lps(hingesMm, 0), _HINGES_COLOUR))
        if self._drag and self._drag.viewName == view.name:
            annotations.append(Annotation(np.array(self._drag.points), "white"))
        return annotations

    def _handlers(self, name: str) -> dict[str, Handler]:
        return {
            "LeftButtonPressEvent": partial(self._onPress, name),
            "MouseMoveEvent": partial(self._onMove, name),
            "LeftButtonReleaseEvent": partial(self._onRelease, name),
            "MouseWheelForwardEvent": partial(self._onWheel, -1),
            "MouseWheelBackwardEvent": partial(self._onWheel, 1),
        }

    def _pointIn(self, name: str, interactor: Any) -> Point:
        pointRas = worldPoint(interactor, sliceNode(sliceViewName(name)))
        return self.context.current().fromWorld(pointRas)

    def _onPress(self, name: str, interactor: Any) -> bool:
        """Unless Draw is on, a click goes to the slice under it."""
        result = self.context.result
        if not (result and name in self._shownViews and isMouseFree()):
            return False
        point = self._pointIn(name, interactor)
        if self.ui.drawButton.checked:
            self.context.stopPlaying()
            self._drag = _Drag(name, [point, point])
        else:
            self.context.goTo(None, _sliceUnder(result, self._shownViews[name], point))
            self._drag = None
        return True

    def _onMove(self, name: str, interactor: Any) -> bool:
        if self._drag and self._drag.viewName == name:
            self._drag.points.append(self._pointIn(name, interactor))
            self._draw()
        return self._drag is not None

    def _onRelease(self, name: str, interactor: Any) -> bool:
        drag = self._drag
        self._drag = None
        result = self.context.result
        if drag and result and name in self._shownViews:
            frame = LongAxis.framesOf(result, self._shownViews[name])[self.context.current().frame]
            points = [*drag.points, self._pointIn(name, interactor)]
            onlyHere = self.ui.onlyHereBox.checked
            self.context.corrector.change(changes.drag_in_view(name, frame, points, only_here=onlyHere))
        return drag is not None

    def _onWheel(self, apexwards: int, interactor: Any) -> bool:
        """A view has one plane, so the wheel moves through the stack. With Ctrl it zooms, as usual."""
        if interactor.GetControlKey():
            return False
        self.context.stepSlice(apexwards)
        return True


def _sliceUnder(result: Result, view: View, point: Point) -> int | None:
    """None for a view whose place against the stack is not known."""
    if view.shift_mm is None:
        return None
    return result.cine.grid.locate(point + view.shift_mm)[1]
