"""The settings, bound to the current study's parameter node."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from LVParticleTrackLib import Charts
from LVParticleTrackLib.ui.CinePanel import lastFolder
from LVParticleTrackLib.ui.PanelContext import PanelContext
from lvtrack.model.body import Body
from lvtrack.model.errors import LVTrackError
from lvtrack.model.lab_model import LabModel
from lvtrack.model.settings import METHODS, PAPILLARY_CONVENTIONS, Settings
from lvtrack.store.lab_model import read_model


class SettingsPanel:
    def __init__(self, ui: Any, context: PanelContext) -> None:
        self.ui, self.context = ui, context
        self._selectors = {
            "Points": ui.pointsSelector,
            "Follow": ui.followSelector,
            "FirstFrame": ui.firstFrameSelector,
        }
        self._filling = False
        self._body: object = None
        self._model: LabModel | None = None
        for box in (ui.methodBox, ui.papillaryBox):
            box.connect("currentIndexChanged(int)", self._storeSettings)
        for box in (ui.strainBox, ui.rvBox, ui.atriaBox, ui.enhancedBox, ui.longAxisBox, ui.repairsBox):
            box.toggled.connect(self._storeSettings)
        ui.seedBox.connect("valueChanged(int)", self._storeSettings)
        for box in (ui.heightBox, ui.weightBox):
            box.connect("valueChanged(double)", self._storeBody)
        for role, selector in self._selectors.items():
            selector.connect("nodeActivated(vtkMRMLNode*)", partial(self._storeNode, role))
        ui.modelButton.clicked.connect(lambda: self._askModel())
        ui.noModelButton.clicked.connect(lambda: self.useModel(None))
        context.onStudy.append(self._passOnModel)
        context.onChange.append(self._refresh)

    def useModel(self, path: Path | None) -> None:
        """For the current study, and for each that is opened untracked from now on."""
        study = self.context.current()
        try:
            model = read_model(path) if path else None
            study.settings, self._model = replace(study.settings, model=model), model
            self.context.say(_("Press Track to draw with it.") if model else "")
        except LVTrackError as error:
            self.context.say(str(error), isError=True)

    def _askModel(self) -> None:
        if chosen := qt.QFileDialog.getOpenFileName(slicer.util.mainWindow(), _("Choose a lab's model"), lastFolder()):
            self.useModel(Path(chosen))

    def _passOnModel(self) -> None:
        study = self.context.current()
        if self._model and not study.get("Settings") and not study.get("Revision"):
            study.settings = Settings(model=self._model)

    def _refresh(self) -> None:
        ui, study = self.ui, self.context.study
        ui.settingsPage.enabled = ui.guidePage.enabled = ui.strainBox.enabled = ui.rvBox.enabled = bool(study)
        settings, body = (study.settings, study.body) if study else (Settings(), Body())
        self._filling = True
        ui.methodBox.currentIndex = METHODS.index(settings.method)
        ui.papillaryBox.currentIndex = PAPILLARY_CONVENTIONS.index(settings.papillary)
        ui.strainBox.checked, ui.enhancedBox.checked = settings.strain, settings.enhanced_resampling
        ui.longAxisBox.checked = settings.long_axis
        ui.rvBox.checked = settings.rv
        ui.repairsBox.checked = settings.repairs
        ui.atriaBox.checked, ui.atriaBox.enabled = settings.atria, bool(study)
        ui.seedBox.value = min(settings.seed, ui.seedBox.maximum)
        if self._body != (study, body):  # A value that was refused stays, to be mended.
            self._body = study, body
            ui.heightBox.value, ui.weightBox.value = body.height_cm or 0, body.weight_kg or 0
        for role, selector in self._selectors.items():
            selector.setCurrentNode(study and study.reference(role))
        self._filling = False
        ui.modelButton.text = settings.model.checksum.rpartition("+")[2] if settings.model else _("Choose...")
        ui.modelButton.enabled, ui.noModelButton.enabled = settings.method == "particle", bool(settings.model)
        ui.methodBox.enabled = not settings.model
        ui.papillaryBox.enabled = not (settings.model and settings.model.papillary == "mass")
        ui.enhancedBox.enabled = settings.method == "imanirad2006"
        ui.firstFrameSelector.enabled = settings.method == "zhu2008"

    def _storeSettings(self, value: object) -> None:
        ui = self.ui
        if self.context.study and not self._filling:
            self.context.study.settings = replace(
                self.context.study.settings,
                method=METHODS[ui.methodBox.currentIndex],
                seed=ui.seedBox.value,
                strain=ui.strainBox.checked,
                rv=ui.rvBox.checked,
                atria=ui.atriaBox.checked,
                papillary=PAPILLARY_CONVENTIONS[ui.papillaryBox.currentIndex],
                enhanced_resampling=ui.enhancedBox.checked,
                long_axis=ui.longAxisBox.checked,
                repairs=ui.repairsBox.checked,
            )

    def _storeBody(self, value: float) -> None:
        study, result = self.context.study, self.context.result
        if not study or self._filling:
            return
        try:
            study.body = Body(self.ui.heightBox.value or None, self.ui.weightBox.value or None)
            self.context.say("")
        except LVTrackError as error:
            study.body = Body()
            self.context.say(str(error), isError=True)
        self._body = study, study.body
        if result:
            Charts.show(study, result)

    def _storeNode(self, role: str, node: slicer.vtkMRMLNode | None) -> None:
        self.context.current().setReference(role, node)
        self.context.changed()
