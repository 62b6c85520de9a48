"""Writing results, points and curves."""

from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from LVParticleTrackLib import Folders
from LVParticleTrackLib.Study import Study
from LVParticleTrackLib.Tasks import Task
from LVParticleTrackLib.ui.CinePanel import lastFolder, rememberFolder
from LVParticleTrackLib.ui.PanelContext import PanelContext
from lvtrack.export.files import REPORT
from lvtrack.export.results import Superseded
from lvtrack.model.errors import Cancelled
from lvtrack.store.run import RUN


class ExportPanel:
    def __init__(self, ui: Any, context: PanelContext) -> None:
        self.ui, self.context = ui, context
        self._exported: dict[str, Path] = {}
        ui.exportButton.clicked.connect(lambda: self._askFolder())
        ui.exportPointsButton.clicked.connect(lambda: self._askPointsFile())
        ui.curvesButton.clicked.connect(lambda: self._makeCurves())
        ui.reportButton.clicked.connect(lambda: qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(self._report))))
        context.onScene.append(lambda: self._exported.clear())
        context.onChange.append(self._refresh)

    def export(self, folder: Path) -> None:
        self.context.start(self.exporting(self.context.current(), folder))

    def exporting(self, study: Study, folder: Path) -> Task[None]:
        try:
            if warning := (
                yield from Folders.export(study, folder, self.ui.readerEdit.text, self.ui.saveCineBox.checked)
            ):
                self.context.ask(warning, qt.QMessageBox.Ok)
        except Superseded as error:
            question = _("{folder} holds a result that was saved from another copy of this study. Replace it?")
            if not self.context.confirm(question.format(folder=folder)):
                raise Cancelled from error
            Folders.allowReplacing(study, folder, error.revision)
            yield from self.exporting(study, folder)
        self._exported = {study.node.GetID(): folder}
        self.context.say(_("Saved to {path}").format(path=folder))

    def exportPoints(self, path: Path) -> None:
        self.context.start(self._writingPoints(self.context.current(), path))

    def _writingPoints(self, study: Study, path: Path) -> Task[None]:
        yield from Folders.exportPoints(study, path)
        self.context.say(_("Saved to {path}").format(path=path))

    @property
    def _report(self) -> Path | None:
        study = self.context.study
        folder = study and (self._exported.get(study.node.GetID()) or study.resultFolder)
        return folder / REPORT if folder else None

    def _refresh(self) -> None:
        self.ui.exportPage.enabled = bool(self.context.result) and not self.context.runner.busy
        self.ui.reportButton.enabled = bool(self._report)

    def _askFolder(self) -> None:
        chosen = qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), _("Export results to"), lastFolder())
        question = _("{folder} holds a result already. Replace it?").format(folder=chosen)
        if chosen and (not Path(chosen, RUN).exists() or self.context.confirm(question)):
            rememberFolder(Path(chosen).parent)
            self.export(Path(chosen))

    def _askPointsFile(self) -> None:
        start, kinds = str(Path(lastFolder()) / "points.mrk.json"), _("Point list") + " (*.mrk.json)"
        if chosen := qt.QFileDialog.getSaveFileName(slicer.util.mainWindow(), _("Export points to"), start, kinds):
            self.exportPoints(Path(chosen))

    def _makeCurves(self) -> None:
        study = self.context.current()
        curves = self.context.logic.contoursToCurves(study, study.frame)
        self.context.say(
            _("Made {count} curves. They are copies: moving them changes no measure.").format(count=len(curves))
        )
