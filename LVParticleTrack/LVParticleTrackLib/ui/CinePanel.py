"""Choosing or opening a cine, and tracking it."""

import textwrap
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from LVParticleTrackLib import Cines, Folders, Nodes
from LVParticleTrackLib.Study import Study
from LVParticleTrackLib.Tasks import Task
from LVParticleTrackLib.ui.Layouts import shownVolumeId
from LVParticleTrackLib.ui.PanelContext import PanelContext
from LVParticleTrackLib.Wording import forPanel
from LVParticleTrackLib.Worklist import isCohort
from lvtrack.model.errors import Cancelled, LVTrackError
from lvtrack.readers.study import StackSummary, inspect_study
from lvtrack.runtime.progress import Progress
from lvtrack.store.run import read_run

_LAST_FOLDER = "LVParticleTrack/LastFolder"


class CinePanel:
    def __init__(self, ui: Any, context: PanelContext, listing: Callable[[Path], Task[None]]) -> None:
        """`listing` gives the task that opens a cohort's folder."""
        self._listing = listing
        self.ui, self.context, self.loader = ui, context, context.logic.loader
        self._candidates: list[Cines.Candidate] = []
        self._offered: set[slicer.vtkMRMLNode] = set()
        ui.cineBox.connect("activated(int)", self.choose)
        ui.openFolderButton.clicked.connect(lambda: self._askFolder())
        ui.openFilesButton.clicked.connect(lambda: self._askFiles())
        ui.exampleButton.clicked.connect(lambda: context.start(context.opening(self.loader.example())))
        ui.trackButton.clicked.connect(lambda: context.start(context.tracking()))
        context.onChange.append(self._refresh)
        context.onScene.append(self._offered.clear)

    def choose(self, row: int) -> None:
        self.context.start(self.context.opening(self.loader.fromNodes(self._candidates[row].nodes)))

    def open(self, paths: list[Path]) -> None:
        """A cohort's folder, a result folder, a study's folder or its files."""
        self.context.start(self._opening(paths))

    def _opening(self, paths: list[Path]) -> Task[None]:
        yield from self._listing(paths[0]) if isCohort(paths[0]) else self.context.opening(self._reading(paths))

    def _reading(self, paths: list[Path]) -> Task[Study]:
        run = read_run(paths[0]) if paths[0].is_dir() else None
        # A result written into its own input's folder opens too, since it brings the cine with it.
        if run:
            lost = not (run.origin.inputs and all(path.exists() for path in run.origin.inputs))
            return (yield from Folders.openResult(self.loader, paths[0], self.context.study if lost else None))

        def survey(progress: Progress) -> list[StackSummary]:
            progress(0, _("Looking for the cine"))
            return inspect_study(paths)

        try:
            return (yield from self.loader.fromFiles(paths))
        except LVTrackError as error:
            stacks, why = (yield survey), forPanel(str(error))
            if not any(stack.frames for stack in stacks) or any(stack.chosen for stack in stacks):
                raise
        return (yield from self.loader.fromFiles(paths, self._askSeries(stacks, why)))

    def _askSeries(self, stacks: list[StackSummary], why: str) -> str:
        """Where the reader would choose no stack, the user may."""
        stacks = sorted(stacks, key=lambda stack: -stack.slices * stack.frames)
        names = [f"{s.series}: {s.description} ({_size(s.slices, s.frames)})" for s in stacks]
        dialog = qt.QInputDialog(slicer.util.mainWindow())
        dialog.setWindowTitle(_("Choose a series"))
        question = _("Which series is the short-axis cine?")
        dialog.setLabelText("<br>".join(map(escape, [*textwrap.wrap(why, 90), "", question])))
        dialog.setComboBoxItems(names)
        accepted, name = dialog.exec_(), dialog.textValue()
        dialog.deleteLater()
        if not accepted:
            raise Cancelled
        return stacks[names.index(name)].series

    def _askFolder(self) -> None:
        title = _("Open a study, a result or a cohort")
        if folder := qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), title, lastFolder()):
            rememberFolder(Path(folder).parent)
            self.open([Path(folder)])

    def _askFiles(self) -> None:
        kinds = _("Images") + " (*.nii *.gz *.nrrd *.nhdr *.mha *.mhd *.dcm *.zip);;" + _("All files") + " (*)"
        if files := qt.QFileDialog.getOpenFileNames(slicer.util.mainWindow(), _("Open a cine"), lastFolder(), kinds):
            rememberFolder(Path(files[0]).parent)
            self.open([Path(file) for file in files])

    def _refresh(self) -> None:
        ui, study, busy = self.ui, self.context.study, self.context.runner.busy
        if self.context.isActive and not busy:
            self._list()
        rows = [row for row, cine in enumerate(self._candidates) if study and study.sequence in cine.nodes]
        ui.cineBox.currentIndex = rows[0] if rows else -1
        for control in (ui.cineBox, ui.openFolderButton, ui.openFilesButton, ui.exampleButton):
            control.enabled = not busy
        ui.trackButton.enabled = bool(study) and not busy

    def _list(self) -> None:
        """List each cine once. With none chosen, take the likeliest that has not been tried."""
        assembled = [set(study.sources) for study in self.loader.studies()]
        self._candidates = [cine for cine in Cines.candidates(slicer.mrmlScene) if set(cine.nodes) not in assembled]
        names = [f"{cine.nodes[0].GetName()} ({_size(cine.slices, cine.frames)})" for cine in self._candidates]
        box = self.ui.cineBox
        if names != [box.itemText(row) for row in range(box.count)]:
            box.clear()
            box.addItems(names)
        if qt.QApplication.activeModalWidget():  # Slices may still be arriving.
            self.context.refreshLater()
            return
        self._offered &= {cine.nodes[0] for cine in self._candidates}
        if self.context.study:  # So that one that the user is deleting is not opened again.
            self._offered.add(self.context.study.sequence)
        known = [row for row, cine in enumerate(self._candidates) if self.loader.existing(cine.nodes)]
        # A scene reopens on the study that it was showing.
        shown = [n for n, cine in enumerate(self._candidates) if _volumeId(cine) == shownVolumeId() and n in known]
        likely = shown or known or [row for row, cine in enumerate(self._candidates) if cine.frames > 1]
        if not self.context.study and likely and self._candidates[likely[0]].nodes[0] not in self._offered:
            self._offered.add(self._candidates[likely[0]].nodes[0])
            self.choose(likely[0])


def _volumeId(cine: Cines.Candidate) -> str:
    shown = Nodes.shownNode(cine.nodes[0])
    return shown.GetID() if shown else ""


def lastFolder() -> str:
    return qt.QSettings().value(_LAST_FOLDER, "")


def rememberFolder(folder: Path) -> None:
    qt.QSettings().setValue(_LAST_FOLDER, str(folder))


def _size(slices: int, frames: int) -> str:
    stack = _("1 slice") if slices == 1 else _("{slices} slices").format(slices=slices)
    return f"{stack}, " + (_("1 frame") if frames == 1 else _("{frames} frames").format(frames=frames))
