"""Moving through the cine, choosing the arrangement of views, and what is drawn over the images."""

from functools import partial
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from LVParticleTrackLib import Views
from LVParticleTrackLib.ui.Mouse import Mouse
from LVParticleTrackLib.ui.Overlay import Mark, Overlay
from LVParticleTrackLib.ui.PanelContext import PanelContext
from LVParticleTrackLib.ui.SliceGrid import Tile
from lvtrack.export.report.window import DOUBT_COLOUR, Square, key_frames
from lvtrack.model.contours import Image
from lvtrack.model.result import ImageState, Result

_TILE_ZOOM = 1.15
_SECTOR_COLOUR, _CHOSEN_COLOUR = "#ffffff", "#ff8cf0"


class ViewPanel:
    def __init__(self, ui: Any, context: PanelContext) -> None:
        self.ui, self.context = ui, context
        self._badges = {
            ImageState.ACCEPTED: (_("accepted"), "#6fe06f"),
            ImageState.EDITED: (_("edited"), "#73bfff"),
            ImageState.DOUBTFUL: (_("doubtful"), DOUBT_COLOUR),
        }
        self._overlay, self._mouse = Overlay("Red"), Mouse()
        self._scrubbing = False
        self._visited: set[object] = set()
        ui.playButton.clicked.connect(lambda checked: context.current().browser.SetPlaybackActive(checked))
        ui.frameSlider.valueChanged.connect(lambda frame: context.goTo(frame))
        ui.edButton.clicked.connect(lambda: context.goTo((context.metrics or {}).get("ed_frame")))
        ui.esButton.clicked.connect(lambda: context.goTo((context.metrics or {}).get("es_frame")))
        ui.doubtfulButton.clicked.connect(lambda: self._nextDoubtful())
        ui.pairButton.clicked.connect(lambda checked: context.arrange("pair" if checked else "one"))
        ui.gridButton.clicked.connect(lambda checked: context.arrange("all" if checked else "one"))
        ui.longAxisButton.clicked.connect(lambda checked: context.arrange("long" if checked else "one"))
        ui.hideButton.clicked.connect(lambda checked: context.current().setShown(not checked))
        ui.sectorsBox.toggled.connect(lambda checked: context.changed())
        ui.tabs.connect("currentChanged(int)", context.changed)
        context.onStudy.append(self._visited.clear)
        context.onChange.append(self._refresh)
        context.onMove.append(self._showPlace)

    def stepFrame(self, by: int) -> None:
        if study := self.context.study:
            self.context.goTo((study.frame + by) % study.sequence.GetNumberOfDataNodes())

    def _refresh(self) -> None:
        ui, context, study, result = self.ui, self.context, self.context.study, self.context.result
        ui.viewSection.enabled = bool(study)
        for control in (ui.edButton, ui.gridButton, ui.hideButton):
            control.enabled = bool(result)
        ui.esButton.enabled = ui.pairButton.enabled = bool(result and result.volumes.es_frame is not None)
        ui.doubtfulButton.enabled = bool(result and Views.doubtfulImages(result))
        ui.pairButton.checked, ui.gridButton.checked = (context.layouts.arrangement == each for each in ("pair", "all"))
        ui.hideButton.checked = bool(study and study.get("Hidden"))
        if not result:
            context.grid.clear()
        if not (study and context.isActive):
            self._overlay.show()
            self._mouse.release()
            return
        context.layouts.showCharts(study, ui.tabs.currentWidget() == ui.segmentsPage)
        manager = slicer.app.layoutManager()
        for plot in map(manager.plotWidget, range(manager.plotViewCount)):
            handlers = {
                "LeftButtonPressEvent": partial(self._scrub, plot, True),
                "MouseMoveEvent": partial(self._scrub, plot, None),
                "LeftButtonReleaseEvent": partial(self._scrub, plot, False),
            }
            self._mouse.watch(plot.plotView().renderWindow().GetInteractor(), handlers)

    def _scrub(self, plot: slicer.qMRMLPlotWidget, held: bool | None, interactor: Any) -> bool:
        """A click or a drag on one of the study's charts goes to that frame."""
        study, was = self.context.study, self._scrubbing
        self._scrubbing = was if held is None else held
        if not (study and (was or held) and study.owns(plot.mrmlPlotViewNode().GetPlotChartNodeID())):
            return False
        axis = plot.plotView().chart().GetAxis(1)
        ends = axis.GetPoint1()[0], axis.GetPoint2()[0]
        frame = np.interp(interactor.GetEventPosition()[0], ends, (axis.GetMinimum(), axis.GetMaximum()))
        self.context.goTo(int(np.clip(round(frame), 0, self.ui.frameSlider.maximum)))
        return True

    def _showPlace(self) -> None:
        ui, context, study, index = self.ui, self.context, self.context.current(), self.context.currentSlice
        blocked = ui.frameSlider.blockSignals(True)
        ui.frameSlider.maximum, ui.frameSlider.value = study.sequence.GetNumberOfDataNodes() - 1, study.frame
        ui.frameSlider.blockSignals(blocked)
        ui.playButton.checked = study.browser.GetPlaybackActive()
        if index is None or not context.isActive:
            self._overlay.show()
        else:
            tile = self._tile((study.frame, index))
            self._overlay.show(tile.marks, study.toWorld, ", ".join(filter(None, (tile.title, tile.badge))))
        if context.result and context.layouts.arrangement in ("pair", "all"):
            self._showGrid(context.result, index)

    def _showGrid(self, result: Result, index: int | None) -> None:
        context, study, focus = self.context, self.context.current(), self.context.focus
        assert focus is not None
        if context.layouts.arrangement == "pair":
            shown = focus.middle if index is None else index
            tiles = [self._tile((frame, shown)) for frame in Views.pairOfFrames(result, study.frame)]
        else:
            order = range(result.cine.slices)[:: 1 if focus.baseFirst else -1]
            tiles = [self._tile((study.frame, each), brief=True) for each in order]
        display, sideMm = study.volume.GetDisplayNode(), focus.sideMm / _TILE_ZOOM
        levels = display.GetWindowLevelMin(), max(display.GetWindowLevelMax(), display.GetWindowLevelMin() + 1e-6)
        drawn = {} if study.get("Hidden") else context.corrector.drawn
        context.grid.chambers = list(drawn.values())
        window = Square(result.cine, focus.centreMm - sideMm / 2, sideMm, np.tile(levels, (result.cine.slices, 1)))
        context.grid.display(window, focus, tiles, None if index is None else (study.frame, index))

    def _tile(self, image: Image, brief: bool = False) -> Tile:
        result, (frame, index) = self.context.result, image
        phase = "".join(f" ({name})" for name, own in key_frames(result).items() if own == frame) if result else ""
        title = _("Frame {frame}{phase}, slice {slice}").format(frame=frame, phase=phase, slice=index)
        if not result:
            return Tile(image, title)
        share = float(result.delineation.lv.share[image])
        part = f", {share:.0%}" * (0 < round(share, 2) < 1)
        title = f"{index}{part}" if brief else title + (part and _("{part} counts").format(part=part))
        badge, colour = self._badges.get(result.image_states[image], ("", ""))
        return Tile(image, title, badge, colour, self._sectorMarks(image, brief))

    def _sectorMarks(self, image: Image, brief: bool) -> list[Mark]:
        sectors, study, marks = self.context.sectors, self.context.current(), []
        if not (sectors and self.ui.sectorsBox.checked) or study.get("Hidden"):
            return []
        grid, chosen = sectors.result.cine.grid, study.get("Segment")
        for sector in sorted(sectors.on(*image), key=lambda sector: sector.number == chosen):
            isChosen = sector.number == chosen
            line = np.vstack([sector.outline, sector.outline[:1]]) if isChosen else sector.boundary
            colour = _CHOSEN_COLOUR if isChosen else _SECTOR_COLOUR
            marks.append(Mark(grid.to_lps(line, image[1]), colour))
            if not brief:
                marks.append(Mark(grid.to_lps([sector.label], image[1]), colour, str(sector.number + 1)))
        return marks

    def _nextDoubtful(self) -> None:
        if places := self.context.result and Views.doubtfulImages(self.context.result):
            if self._visited.issuperset(places):
                self._visited.clear()
            place = next(place for place in places if place not in self._visited)
            self._visited.add(place)
            self.context.goTo(*place)
