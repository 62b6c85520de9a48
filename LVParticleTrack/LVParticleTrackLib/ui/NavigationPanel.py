"""Moving through the cine, choosing the arrangement of views, and what is drawn over the images."""

from functools import partial
from typing import Any

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _

from LVParticleTrackLib import KeyImages
from LVParticleTrackLib.ui.Gallery import Tile
from LVParticleTrackLib.ui.Layouts import Arrangement
from LVParticleTrackLib.ui.Mouse import Mouse
from LVParticleTrackLib.ui.Overlay import Annotation, Overlay
from LVParticleTrackLib.ui.PanelContext import PanelContext
from lvtrack.export.report.window import DOUBT_COLOUR, Square, key_frames, part_shares
from lvtrack.model.contours import Image
from lvtrack.model.result import ImageState, Result

_TILE_ZOOM = 1.15
_LEAST_GREY_RANGE = 1e-6
_SECTOR_COLOUR = "#ffffff"
_CHOSEN_SECTOR_COLOUR = "#ff8cf0"


class NavigationPanel:
    def __init__(self, ui: Any, context: PanelContext) -> None:
        self.ui = ui
        self.context = context
        self._badges = {
            ImageState.ACCEPTED: (_("accepted"), "#6fe06f"),
            ImageState.EDITED: (_("edited"), "#73bfff"),
            ImageState.DOUBTFUL: (_("doubtful"), DOUBT_COLOUR),
        }
        self._overlay = Overlay("Red")
        self._mouse = Mouse()
        self._isDraggingOnPlot = False
        self._visited: set[object] = set()
        ui.playButton.clicked.connect(self._play)
        ui.frameSlider.valueChanged.connect(lambda frame: context.goTo(frame))
        ui.edButton.clicked.connect(lambda: self._goToPhase("ed_frame"))
        ui.esButton.clicked.connect(lambda: self._goToPhase("es_frame"))
        ui.doubtfulButton.clicked.connect(lambda: self._nextDoubtful())
        ui.pairButton.clicked.connect(lambda checked: self._toggle("pair", checked))
        ui.gridButton.clicked.connect(lambda checked: self._toggle("all", checked))
        ui.longAxisButton.clicked.connect(lambda checked: self._toggle("long", checked))
        ui.hideButton.clicked.connect(lambda checked: context.current().setShown(not checked))
        ui.sectorsBox.toggled.connect(lambda checked: context.changed())
        ui.tabs.connect("currentChanged(int)", context.changed)
        context.onStudy.append(self._visited.clear)
        context.onChange.append(self._refresh)
        context.onMove.append(self._refreshForImage)

    def stepFrame(self, by: int) -> None:
        if study := self.context.study:
            self.context.goTo((study.frame + by) % study.frames)

    def _play(self, isPlaying: bool) -> None:
        self.context.current().browser.SetPlaybackActive(isPlaying)

    def _goToPhase(self, key: str) -> None:
        metrics = self.context.metrics
        self.context.goTo(metrics[key] if metrics else None)

    def _toggle(self, arrangement: Arrangement, isOn: bool) -> None:
        self.context.arrange(arrangement if isOn else "one")

    def _nextDoubtful(self) -> None:
        result = self.context.result
        images = KeyImages.doubtfulImages(result) if result else []
        if not images:
            return
        if self._visited.issuperset(images):
            self._visited.clear()
        image = next(image for image in images if image not in self._visited)
        self._visited.add(image)
        self.context.goTo(*image)

    def _refresh(self) -> None:
        ui = self.ui
        context = self.context
        study = context.study
        result = context.result
        ui.viewSection.enabled = bool(study)
        for control in (ui.edButton, ui.gridButton, ui.hideButton):
            control.enabled = bool(result)
        for control in (ui.esButton, ui.pairButton):
            control.enabled = bool(result and result.volumes.es_frame is not None)
        ui.doubtfulButton.enabled = bool(result and KeyImages.doubtfulImages(result))
        ui.pairButton.checked = context.layouts.arrangement == "pair"
        ui.gridButton.checked = context.layouts.arrangement == "all"
        ui.hideButton.checked = bool(study and study.get("Hidden"))
        if not result:
            context.gallery.clear()
        if study and context.isActive:
            context.layouts.showCharts(study, segmental=ui.tabs.currentWidget() == ui.segmentsPage)
            self._watchPlots()
        else:
            self._overlay.clear()
            self._mouse.stopWatching()

    # A click or a drag on one of the study's charts goes to that frame

    def _watchPlots(self) -> None:
        manager = slicer.app.layoutManager()
        for plot in map(manager.plotWidget, range(manager.plotViewCount)):
            handlers = {
                "LeftButtonPressEvent": partial(self._onPlotPress, plot),
                "MouseMoveEvent": partial(self._onPlotMove, plot),
                "LeftButtonReleaseEvent": partial(self._onPlotRelease, plot),
            }
            self._mouse.watch(plot.plotView().renderWindow().GetInteractor(), handlers)

    def _onPlotPress(self, plot: slicer.qMRMLPlotWidget, interactor: Any) -> bool:
        self._isDraggingOnPlot = True
        return self._onPlotMove(plot, interactor)

    def _onPlotRelease(self, plot: slicer.qMRMLPlotWidget, interactor: Any) -> bool:
        isUsed = self._onPlotMove(plot, interactor)
        self._isDraggingOnPlot = False
        return isUsed

    def _onPlotMove(self, plot: slicer.qMRMLPlotWidget, interactor: Any) -> bool:
        study = self.context.study
        if not (study and self._isDraggingOnPlot):
            return False
        if not study.owns(plot.mrmlPlotViewNode().GetPlotChartNodeID()):
            return False
        axis = plot.plotView().chart().GetAxis(vtk.vtkAxis.BOTTOM)
        endsPx = axis.GetPoint1()[0], axis.GetPoint2()[0]
        endFrames = axis.GetMinimum(), axis.GetMaximum()
        frame = np.interp(interactor.GetEventPosition()[0], endsPx, endFrames)
        self.context.goTo(int(np.clip(round(frame), 0, study.frames - 1)))
        return True

    # What is drawn

    def _refreshForImage(self) -> None:
        context = self.context
        study = context.current()
        index = context.currentSlice
        slider = self.ui.frameSlider
        wasBlocked = slider.blockSignals(True)
        slider.maximum = study.frames - 1
        slider.value = study.frame
        slider.blockSignals(wasBlocked)
        self.ui.playButton.checked = study.browser.GetPlaybackActive()
        if index is None or not context.isActive:
            self._overlay.clear()
        else:
            tile = self._tile((study.frame, index))
            caption = f"{tile.title}, {tile.badge}" if tile.badge else tile.title
            self._overlay.show(tile.annotations, study.toWorld, caption)
        if context.result and context.layouts.arrangement in ("pair", "all"):
            self._showGallery(context.result, index)

    def _showGallery(self, result: Result, index: int | None) -> None:
        context = self.context
        study = context.current()
        focus = context.focus
        assert focus is not None
        if context.layouts.arrangement == "pair":
            shownSlice = focus.middleSlice if index is None else index
            frames = KeyImages.pairOfFrames(result, study.frame)
            tiles = [self._tile((frame, shownSlice)) for frame in frames]
        else:
            fromBase = range(result.cine.slices)[focus.axis.base_to_apex]
            tiles = [self._tile((study.frame, each), isSmall=True) for each in fromBase]

        display = study.volume.GetDisplayNode()
        black = display.GetWindowLevelMin()
        white = max(display.GetWindowLevelMax(), black + _LEAST_GREY_RANGE)
        greyRanges = np.tile([black, white], (result.cine.slices, 1))
        sideMm = focus.sideMm / _TILE_ZOOM
        window = Square(result.cine, focus.centreMm - sideMm / 2, sideMm, greyRanges)
        chambers = [] if study.get("Hidden") else list(context.corrector.drawnChambers.values())
        current = None if index is None else (study.frame, index)
        context.gallery.display(window, focus, tiles, chambers, current)

    def _tile(self, image: Image, isSmall: bool = False) -> Tile:
        result = self.context.result
        if result is None:
            return Tile(image, _title(image, ""))
        frame, index = image
        shares = part_shares(result, image)
        if isSmall:
            title = f"{index}, {shares}" if shares else str(index)
        else:
            phases = [f" ({name})" for name, at in key_frames(result).items() if at == frame]
            title = _title(image, "".join(phases))
            if shares:
                title += _(", part slice: {shares}").format(shares=shares)
        badge, colour = self._badges.get(result.image_states[image], ("", ""))
        return Tile(image, title, badge, colour, self._sectorAnnotations(image, not isSmall))

    def _sectorAnnotations(self, image: Image, withNumbers: bool) -> list[Annotation]:
        sectors = self.context.sectors
        study = self.context.current()
        if not (sectors and self.ui.sectorsBox.checked) or study.get("Hidden"):
            return []
        frame, index = image
        grid = sectors.result.cine.grid
        chosen = study.get("Segment")
        chosenLast = sorted(sectors.on(frame, index), key=lambda sector: sector.number == chosen)
        annotations = []
        for sector in chosenLast:
            if sector.number == chosen:
                lineMm = np.vstack([sector.outlineMm, sector.outlineMm[0]])
                colour = _CHOSEN_SECTOR_COLOUR
            else:
                lineMm = sector.boundaryMm
                colour = _SECTOR_COLOUR
            annotations.append(Annotation(grid.to_lps(lineMm, index), colour))
            if withNumbers:
                labelLps = grid.to_lps([sector.labelMm], index)
                annotations.append(Annotation(labelLps, colour, str(sector.number + 1)))
        return annotations


def _title(image: Image, phase: str) -> str:
    frame, index = image
    return _("Frame {frame}{phase}, slice {slice}").format(frame=frame, phase=phase, slice=index)
