"""Writing results, points and curves."""

from pathlib import Path
from typing import Any

import qt
from slicer.i18n import tr as _

from LVParticleTrackLib import Folders
from LVParticleTrackLib.Study import Study
from LVParticleTrackLib.Tasks import Task
from LVParticleTrackLib.ui import FileDialogs
from LVParticleTrackLib.ui.PanelContext import PanelContext
from lvtrack.export.files import REPORT
from lvtrack.export.results import Superseded
from lvtrack.model.errors import Cancelled
from lvtrack.store.run import RUN


class ExportPanel:
    def __init__(self, ui: Any, context: PanelContext) -> None:
        self.ui = ui
        self.context = context
        self._lastExport: dict[str, Path] = {}  # Its folder, under the ID of its study's node.
        ui.exportButton.clicked.connect(lambda: self._askFolder())
        ui.exportPointsButton.clicked.connect(lambda: self._askPointsFile())
        ui.curvesButton.clicked.connect(lambda: self._makeCurves())
        ui.reportButton.clicked.connect(lambda: self._openReport())
        context.onScene.append(lambda: self._lastExport.clear())
        context.onChange.append(self._refresh)

    def export(self, folder: Path) -> None:
        self.context.start(self.exporting(self.context.current(), folder))

    def exporting(self, study: Study, folder: Path) -> Task[None]:
        reader = self.ui.readerEdit.text
        try:
            warning = yield from Folders.export(study, folder, reader, self.ui.saveCineBox.checked)
            if warning:
                self.context.ask(warning, qt.QMessageBox.Ok)
        except Superseded as error:
            question = _("{folder} holds a result that was saved from another copy of this study. Replace it?")
            if not self.context.confirm(question.format(folder=folder)):
                raise Cancelled from error
            Folders.allowReplacing(study, folder, error.revision)
            yield from self.exporting(study, folder)
        self._lastExport = {study.node.GetID(): folder}
        self.context.say(_("Saved to {path}").format(path=folder))

    def exportPoints(self, path: Path) -> None:
        self.context.start(self._writingPoints(self.context.current(), path))

    def _writingPoints(self, study: Study, path: Path) -> Task[None]:
        yield from Folders.exportPoints(study, path)
        self.context.say(_("Saved to {path}").format(path=path))

    @property
    def _report(self) -> Path | None:
        study = self.context.study
        if study is None:
            return None
        folder = self._lastExport.get(study.node.GetID()) or study.resultFolder
        return folder / REPORT if folder else None

    def _openReport(self) -> None:
        qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(self._report)))

    def _refresh(self) -> None:
        self.ui.exportPage.enabled = bool(self.context.result) and not self.context.runner.busy
        self.ui.reportButton.enabled = bool(self._report)

    def _askFolder(self) -> None:
        folder = FileDialogs.askFolder(_("Export results to"))
        if folder is None:
            return
        question = _("{folder} holds a result already. Replace it?").format(folder=folder)
        if not (folder / RUN).exists() or self.context.confirm(question):
            FileDialogs.rememberFolder(folder.parent)
            self.export(folder)

    def _askPointsFile(self) -> None:
        kinds = _("Point list") + " (*.mrk.json)"
        if path := FileDialogs.askNewFile(_("Export points to"), "points.mrk.json", kinds):
            self.exportPoints(path)

    def _makeCurves(self) -> None:
        study = self.context.current()
        curves = self.context.logic.contoursToCurves(study, study.frame)
        message = _("Made {count} curves. They are copies: moving them changes no measure.")
        self.context.say(message.format(count=len(curves)))
