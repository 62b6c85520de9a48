"""Corrections: drawing, accepting, the base, end slices, ED and ES, painting, and undo."""

from typing import Any, Literal

import slicer
from slicer.i18n import tr as _

from LVParticleTrackLib import LongAxis, Segmentations, UndoSteps
from LVParticleTrackLib.ui.BaseTool import BaseTool
from LVParticleTrackLib.ui.BorderChoices import BorderChoice, borderChoices
from LVParticleTrackLib.ui.BorderTool import BorderTool
from LVParticleTrackLib.ui.PanelContext import PanelContext
from lvtrack.editing import changes
from lvtrack.model.chamber import ACCEPTED

_BASE_MOVE_MM = 2.0


class CorrectPanel:
    def __init__(self, ui: Any, context: PanelContext) -> None:
        self.ui = ui
        self.context = context
        self.borderTool = BorderTool(ui, context)
        self.baseTool = BaseTool(ui, context)
        self._choices: list[BorderChoice] = []
        ui.borderBox.connect("currentIndexChanged(int)", self._onBorderChosen)
        ui.drawButton.toggled.connect(self._setDrawing)
        ui.growButton.clicked.connect(lambda: self.borderTool.grow(1))
        ui.shrinkButton.clicked.connect(lambda: self.borderTool.grow(-1))
        ui.acceptButton.clicked.connect(self._accept)
        ui.undoButton.clicked.connect(lambda: context.corrector.correct(UndoSteps.undoing))
        ui.redoButton.clicked.connect(lambda: context.corrector.correct(UndoSteps.redoing))
        ui.baseUpButton.clicked.connect(lambda: self.baseTool.move(apexwardsMm=-_BASE_MOVE_MM))
        ui.baseDownButton.clicked.connect(lambda: self.baseTool.move(apexwardsMm=_BASE_MOVE_MM))
        ui.includeButton.clicked.connect(lambda: self._countSlice(True))
        ui.excludeButton.clicked.connect(lambda: self._countSlice(False))
        ui.setEdButton.clicked.connect(lambda checked: self._choosePhase("ed", checked))
        ui.setEsButton.clicked.connect(lambda checked: self._choosePhase("es", checked))
        ui.clearButton.clicked.connect(lambda: context.corrector.change(changes.clear))
        ui.editorButton.clicked.connect(lambda: self._openSegmentEditor())
        context.onStudy.append(self._resetTools)
        context.onChange.append(self._refresh)
        context.onMove.append(self._refreshForImage)

    def acceptFrame(self) -> None:
        """Every slice, also those that do not count: the reader has seen that they should not.

        While the long-axis views are shown, also each of their chambers.
        """
        result = self.context.result
        if not (result and self._takesCorrections):
            return
        frame = self.context.current().frame
        corrector = self.context.corrector
        accepts = [corrector.onChosenChamber(changes.accept(frame, index)) for index in range(result.cine.slices)]
        for view in result.delineation.views if self.context.layouts.arrangement == "long" else ():
            accept = changes.in_view(view.name, changes.accept(LongAxis.framesOf(result, view)[frame], 0))
            accepts += [changes.on(structure, accept) for structure in result.delineation.in_view(view.name)]
        corrector.change(UndoSteps.together(accepts))

    def chooseBorder(self, row: int) -> None:
        if row < len(self._choices):
            self.ui.borderBox.currentIndex = row

    @property
    def _takesCorrections(self) -> bool:
        return bool(self.context.result and self.context.current().settings.method == "particle")

    def _listBorders(self) -> None:
        """The chosen one stays, if the result still has it."""
        choices = borderChoices(self.context.result)
        if choices == self._choices:
            return
        self._choices = choices
        box = self.ui.borderBox
        chosen = self.context.corrector.choice
        wasBlocked = box.blockSignals(True)
        box.clear()
        box.addItems([choice.title for choice in choices])
        box.currentIndex = choices.index(chosen) if chosen in choices else 0
        box.blockSignals(wasBlocked)
        self.context.corrector.choice = choices[box.currentIndex]

    def _onBorderChosen(self, row: int) -> None:
        self.context.corrector.choice = self._choices[row]
        if self.context.result:
            self.context.moved()

    def _resetTools(self) -> None:
        self.ui.drawButton.checked = False
        self.ui.onlyHereBox.checked = False
        self.ui.borderBox.currentIndex = 0
        self.borderTool.abandon()

    def _refresh(self) -> None:
        ui = self.ui
        context = self.context
        takesCorrections = self._takesCorrections
        self._listBorders()
        ui.correctSection.enabled = bool(context.result)
        drawingTools = ui.drawButton, ui.borderBox, ui.onlyHereBox, ui.editorButton
        for control in (*drawingTools, ui.baseUpButton, ui.baseDownButton):
            control.enabled = takesCorrections
        if not takesCorrections:
            ui.drawButton.checked = False
        self.borderTool.refresh()

        history = context.study.memory.undoHistory if context.study else None
        # What failed to count, or is still being counted, can be undone too.
        isPending = context.hasUncountedEdits or context.error or context.runner.busy
        ui.undoButton.enabled = bool(history and (history.past or isPending))
        ui.redoButton.enabled = bool(history and (history.future or context.runner.busy))

    def _refreshForImage(self) -> None:
        ui = self.ui
        result = self.context.result
        if not result:
            return
        frame = self.context.current().frame
        index = self.context.currentSlice
        ui.setEdButton.checked = result.landmarks.ed_frame == frame
        ui.setEsButton.checked = result.landmarks.es_frame == frame

        chamber = result.delineation.in_view().get(self.context.corrector.choice.structure)
        isCorrectable = counts = countsWhole = isAccepted = False
        if chamber and index is not None and self._takesCorrections:
            image = frame, index
            isCorrectable = True
            counts = bool(chamber.share[image])
            countsWhole = chamber.share[image] == 1 and chamber.whole_areas_mm2("endo")[image] > 0
            isAccepted = chamber.hold is not None and bool(chamber.hold[image] == ACCEPTED)
        ui.includeButton.enabled = isCorrectable and not countsWhole
        for button in (ui.excludeButton, ui.growButton, ui.shrinkButton):
            button.enabled = counts
        ui.acceptButton.enabled = isCorrectable
        ui.acceptButton.checked = isAccepted

    def _setDrawing(self, isDrawing: bool) -> None:
        if isDrawing:
            self.ui.placeButton.checked = False
        self.borderTool.refresh()

    def _accept(self, accepted: bool) -> None:
        index = self.context.currentSlice
        if index is not None:
            self._changeChamber(changes.accept(self.context.current().frame, index, accepted))

    def _countSlice(self, counts: bool) -> None:
        index = self.context.currentSlice
        if index is not None:
            frame = self.context.current().frame
            onlyHere = self.ui.onlyHereBox.checked
            self._changeChamber(changes.count_slice(frame, index, counts, only_here=onlyHere))

    def _changeChamber(self, change: changes.Change) -> None:
        self.context.corrector.change(self.context.corrector.onChosenChamber(change))

    def _choosePhase(self, phase: Literal["ed", "es"], isThisFrame: bool) -> None:
        frame = self.context.current().frame if isThisFrame else None
        self.context.corrector.change(changes.choose_phase(phase, frame))

    def _openSegmentEditor(self) -> None:
        study = self.context.current()
        segmentation = study.reference(Segmentations.ROLE)
        if not segmentation:
            self.context.say(_("The segmentation was deleted. Press Track to make it again."), isError=True)
            return
        self.context.needRedView()
        self.context.stopPlaying()  # A playing browser drops edits.
        slicer.util.selectModule("SegmentEditor")
        editor = slicer.util.getModuleWidget("SegmentEditor").editor
        editor.setSegmentationNode(segmentation)
        editor.setSourceVolumeNode(study.volume)
