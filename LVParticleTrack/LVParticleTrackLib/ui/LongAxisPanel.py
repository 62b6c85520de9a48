"""Looking at the long-axis views, correcting them by dragging, and adding them from files."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import qt
import slicer
from slicer.i18n import tr as _

from LVParticleTrackLib import Analysis, LongAxis
from LVParticleTrackLib.LongAxis import viewTag
from LVParticleTrackLib.ui.CinePanel import lastFolder
from LVParticleTrackLib.ui.Layouts import layersOf, sliceNode
from LVParticleTrackLib.ui.Mouse import Mouse, worldPoint
from LVParticleTrackLib.ui.Overlay import Mark, Overlay
from LVParticleTrackLib.ui.PanelContext import PanelContext
from lvtrack.editing import changes
from lvtrack.export.report.views import SLICE_COLOUR, ViewWindow
from lvtrack.export.report.window import DOUBT_COLOUR
from lvtrack.model.landmarks import Point
from lvtrack.model.result import Result
from lvtrack.model.views import VIEW_NAMES, View

_OTHER_SLICES = "#35506e"


class LongAxisPanel:
    def __init__(self, ui: Any, context: PanelContext) -> None:
        self.ui, self.context = ui, context
        self._overlays, self._mouse = {name: Overlay(viewTag(name)) for name in VIEW_NAMES}, Mouse()
        self._aimedAt: object = None
        self._drag: tuple[str, Point, Point] | None = None
        ui.longAxisFilesButton.clicked.connect(lambda: self._askFiles())
        context.onChange.append(self._refresh)
        context.onMove.append(self._draw)

    def useFiles(self, paths: list[Path]) -> None:
        self.context.start(self.context.tracking(Analysis.useViews(self.context.current(), paths)))

    @property
    def _shown(self) -> dict[str, View]:
        context = self.context
        if not (context.result and context.isActive and context.layouts.arrangement == "long"):
            return {}
        return {view.name: view for view in context.result.delineation.views}

    def _askFiles(self) -> None:
        if chosen := qt.QFileDialog.getOpenFileNames(
            slicer.util.mainWindow(), _("Choose long-axis cines"), lastFolder()
        ):
            self.useFiles(list(map(Path, chosen)))

    def _refresh(self) -> None:
        ui, context, study, result = self.ui, self.context, self.context.study, self.context.result
        ui.longAxisButton.enabled = bool(result and result.delineation.views)
        ui.longAxisButton.checked = context.layouts.arrangement == "long"
        ui.longAxisBox.enabled = bool(study and study.settings.method == "particle")
        ui.longAxisFilesButton.enabled = ui.longAxisBox.enabled and ui.longAxisBox.checked
        if study:
            LongAxis.keepClear(study, bool(self._shown))
        if not (study and result and self._shown):
            self._aimedAt = None
            self._mouse.release()
            return
        aimAt = study, [view.cine for view in self._shown.values()]
        for name, view in self._shown.items():
            volume, widget = (
                study.reference(LongAxis.volumeRole(name)),
                slicer.app.layoutManager().sliceWidget(viewTag(name)),
            )
            layersOf(viewTag(name)).SetBackgroundVolumeID(volume and volume.GetID())
            if aimAt != self._aimedAt:
                slicer.app.processEvents(qt.QEventLoop.ExcludeUserInputEvents)  # The views must take their sizes first.
                LongAxis.aim(widget.mrmlSliceNode(), result, view, study.toWorld)
            handlers = {
                "LeftButtonPressEvent": partial(self._onPress, name),
                "MouseMoveEvent": partial(self._onMove, name),
                "LeftButtonReleaseEvent": partial(self._onRelease, name),
                "MouseWheelForwardEvent": partial(self._onWheel, -1),
                "MouseWheelBackwardEvent": partial(self._onWheel, 1),
            }
            self._mouse.watch(widget.sliceView().interactor(), handlers)
            context.addObserver(widget.mrmlSliceNode(), "ModifiedEvent", context.moved)
        self._aimedAt = aimAt

    def _draw(self) -> None:
        result, study, shown = self.context.result, self.context.current(), self._shown
        for name, overlay in self._overlays.items():
            if not (result and (view := shown.get(name))) or study.get("Hidden"):
                overlay.show()
                continue
            frame, lps = LongAxis.framesOf(result, view)[study.frame], partial(view.cine.grid.to_lps, slice_index=0)
            lines = enumerate(ViewWindow.of(view, result).slice_lines_mm())
            index = self.context.currentSlice
            marks = [Mark(lps(line), SLICE_COLOUR if n == index else _OTHER_SLICES) for n, line in lines]
            marks.append(Mark(lps(view.hinges_mm[frame]), DOUBT_COLOUR))
            if ("rv", name) in result.delineation.chambers:
                marks.append(Mark(lps(view.neighbours["rv"].hinges_mm[frame]), DOUBT_COLOUR))
            if self._drag and self._drag[0] == name:
                marks.append(Mark(np.array(self._drag[1:]), "white"))
            overlay.show(marks, study.toWorld, _("{name}, frame {frame}").format(name=name, frame=frame))

    def _point(self, name: str, interactor: Any) -> Point:
        return self.context.current().fromWorld(worldPoint(interactor, sliceNode(viewTag(name))))

    def _onPress(self, name: str, interactor: Any) -> bool:
        """Unless Draw is on, a click goes to the slice under it."""
        result, mouse = self.context.result, slicer.app.applicationLogic().GetInteractionNode()
        if not result or name not in self._shown or mouse.GetCurrentInteractionMode() != mouse.ViewTransform:
            return False
        point, drawing = self._point(name, interactor), self.ui.drawButton.checked
        self.context.goTo(None, None if drawing else _sliceUnder(result, self._shown[name], point))
        self._drag = (name, point, point) if drawing else None
        return True

    def _onMove(self, name: str, interactor: Any) -> bool:
        if self._drag and self._drag[0] == name:
            self._drag = name, self._drag[1], self._point(name, interactor)
            self._draw()
        return self._drag is not None

    def _onRelease(self, name: str, interactor: Any) -> bool:
        drag, self._drag, result = self._drag, None, self.context.result
        if drag and result and name in self._shown:
            frame = LongAxis.framesOf(result, self._shown[name])[self.context.current().frame]
            self.context.corrector.change(changes.move_in_view(name, frame, self._point(name, interactor), drag[1]))
        return drag is not None

    def _onWheel(self, apexwards: int, interactor: Any) -> bool:
        """A view has one plane, so the wheel moves through the short axis. With Ctrl it zooms, as usual."""
        if not interactor.GetControlKey():
            self.context.stepSlice(apexwards)
        return not interactor.GetControlKey()


def _sliceUnder(result: Result, view: View, point: Point) -> int | None:
    return None if view.shift_mm is None else result.cine.grid.locate(point + view.shift_mm)[1]
