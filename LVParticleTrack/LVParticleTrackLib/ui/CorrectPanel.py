"""Corrections: drawing, accepting, the base, end slices, ED and ES, painting, and undo."""

from typing import Any, Literal

import slicer
from slicer.i18n import tr as _

from LVParticleTrackLib import Analysis, Segments
from LVParticleTrackLib.ui.BaseTool import BaseTool
from LVParticleTrackLib.ui.BorderTool import BorderTool
from LVParticleTrackLib.ui.PanelContext import PanelContext
from lvtrack.editing import changes
from lvtrack.model.chamber import ACCEPTED
from lvtrack.model.structures import LV

_BASE_STEP_MM, _RIGHT_ROW = 2.0, 3


class CorrectPanel:
    def __init__(self, ui: Any, context: PanelContext) -> None:
        self.ui, self.context = ui, context
        self.tool, self.base = BorderTool(ui, context), BaseTool(ui, context)
        ui.drawButton.toggled.connect(self._draw)
        ui.borderBox.connect("currentIndexChanged(int)", self._aim)
        ui.growButton.clicked.connect(lambda: self.tool.grow(1))
        ui.shrinkButton.clicked.connect(lambda: self.tool.grow(-1))
        ui.acceptButton.clicked.connect(self._accept)
        ui.undoButton.clicked.connect(lambda: context.corrector.correct(Analysis.undoing))
        ui.redoButton.clicked.connect(lambda: context.corrector.correct(Analysis.redoing))
        ui.baseUpButton.clicked.connect(lambda: self.base.move(_BASE_STEP_MM))
        ui.baseDownButton.clicked.connect(lambda: self.base.move(-_BASE_STEP_MM))
        ui.includeButton.clicked.connect(lambda: self._count(True))
        ui.excludeButton.clicked.connect(lambda: self._count(False))
        ui.setEdButton.clicked.connect(lambda checked: self._choose("ed", checked))
        ui.setEsButton.clicked.connect(lambda checked: self._choose("es", checked))
        ui.clearButton.clicked.connect(lambda: context.corrector.change(changes.clear))
        ui.editorButton.clicked.connect(lambda: self._paint())
        context.onStudy.append(self._disarm)
        context.onChange.append(self._refresh)
        context.onMove.append(self._refreshPlace)

    def acceptFrame(self) -> None:
        """Every slice, also those that do not count: the reader has seen that they should not."""
        if (result := self.context.result) and self._takesCorrections:
            frame = self.context.current().frame
            corrector = self.context.corrector
            accepted = (corrector.aimed(changes.accept(frame, n)) for n in range(result.cine.slices))
            corrector.change(Analysis.together(accepted))

    def _aim(self, row: int) -> None:
        self.context.corrector.structure = "rv" if row == _RIGHT_ROW else LV
        if self.context.result:
            self.context.moved()

    def _disarm(self) -> None:
        self.ui.drawButton.checked = self.ui.onlyHereBox.checked = False
        self.ui.borderBox.currentIndex = 0
        self.tool.abandon()

    def _refresh(self) -> None:
        ui, study, result = self.ui, self.context.study, self.context.result
        ui.correctSection.enabled = bool(result)
        for tool in (ui.drawButton, ui.borderBox, ui.onlyHereBox, ui.editorButton, ui.baseUpButton, ui.baseDownButton):
            tool.enabled = self._takesCorrections
        ui.drawButton.checked &= self._takesCorrections
        self.tool.refresh()
        history = study and study.memory.history
        # What failed to count, or is still being counted, can be undone too.
        pending = self.context.marksDiffer or self.context.error or self.context.runner.busy
        ui.undoButton.enabled = bool(history and (history.past or pending))
        ui.redoButton.enabled = bool(history and (history.future or self.context.runner.busy))

    @property
    def _takesCorrections(self) -> bool:
        return bool(self.context.result and self.context.current().settings.method == "particle")

    def _refreshPlace(self) -> None:
        ui, result, index, frame = self.ui, self.context.result, self.context.currentSlice, self.context.current().frame
        if not result:
            return
        aimed = result.delineation.in_view().get(self.context.corrector.structure)
        onStack, lv = bool(aimed) and index is not None and self._takesCorrections, aimed or result.delineation.lv
        counts = onStack and bool(lv.share[frame, index])
        ui.includeButton.enabled = onStack and not (
            lv.whole_areas_mm2("endo")[frame, index] and lv.share[frame, index] == 1
        )
        ui.excludeButton.enabled = ui.growButton.enabled = ui.shrinkButton.enabled = counts
        ui.acceptButton.enabled = onStack
        ui.acceptButton.checked = onStack and lv.hold is not None and bool(lv.hold[frame, index] == ACCEPTED)
        ui.setEdButton.checked = result.landmarks.ed_frame == frame
        ui.setEsButton.checked = result.landmarks.es_frame == frame

    def _draw(self, checked: bool) -> None:
        if checked:
            self.ui.placeButton.checked = False
        self.tool.refresh()

    def _accept(self, checked: bool) -> None:
        if (index := self.context.currentSlice) is not None:
            self._change(changes.accept(self.context.current().frame, index, checked))

    def _count(self, counts: bool) -> None:
        if (index := self.context.currentSlice) is not None:
            frame, onlyHere = self.context.current().frame, self.ui.onlyHereBox.checked
            self._change(changes.count_slice(frame, index, counts, only_here=onlyHere))

    def _change(self, change: changes.Change) -> None:
        self.context.corrector.change(self.context.corrector.aimed(change))

    def _choose(self, phase: Literal["ed", "es"], checked: bool) -> None:
        self.context.corrector.change(changes.choose_phase(phase, self.context.current().frame if checked else None))

    def _paint(self) -> None:
        study = self.context.current()
        if not study.reference(Segments.ROLE):
            self.context.say(_("The segmentation was deleted. Press Track to make it again."), isError=True)
            return
        self.context.needRedView()
        self.context.goTo(None)  # A playing browser drops edits.
        slicer.util.selectModule("SegmentEditor")
        editor = slicer.util.getModuleWidget("SegmentEditor").editor
        editor.setSegmentationNode(study.reference(Segments.ROLE))
        editor.setSourceVolumeNode(study.volume)
