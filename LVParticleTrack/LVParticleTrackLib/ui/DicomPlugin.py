"""Offers a short-axis cine in the DICOM browser as one stack, assembled by the engine's reader."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import slicer
from DICOMLib import DICOMLoadable, DICOMPlugin
from slicer.i18n import tr as _

from LVParticleTrackLib.Logic import LVParticleTrackLogic
from LVParticleTrackLib.Tasks import run
from lvtrack.model.errors import LVTrackError
from lvtrack.readers.planes import group_by
from lvtrack.readers.study import StackSummary, inspect_study
from lvtrack.runtime.explain import explain, trace

_CONFIDENCE_TO_LOAD = 1.06  # Ahead of Slicer's own readers.
_CONFIDENCE_TO_OFFER = 0.3
_FEWEST_SLICES = 3
_ENHANCED_MR = "1.2.840.10008.5.1.4.1.1.4.1"
_TAGS = {
    "sopClassUID": "0008,0016",
    "modality": "0008,0060",
    "triggerTime": "0018,1060",
    "studyInstanceUID": "0020,000D",
    "seriesInstanceUID": "0020,000E",
    "seriesNumber": "0020,0011",
}
"""Every tag that is asked for, since Slicer 5.10's base class knows fewer than 5.12's."""


class CineDicomPlugin(DICOMPlugin):
    def __init__(self) -> None:
        super().__init__()
        self.loadType = _("Short-axis cine")
        self.tags.update(_TAGS)

    def examineForImport(self, fileLists: Sequence[Sequence[str]]) -> list[DICOMLoadable]:
        """Only triggered MR has its files read, so other data loads as fast as ever."""
        studies: dict[str, list[str]] = {}
        for files in fileLists:
            if files and self._mayBeCine(files[0]):
                studies.setdefault(self._value(files[0], "studyInstanceUID"), []).extend(files)
        return [loadable for files in studies.values() for loadable in self._loadables(files)]

    def load(self, loadable: DICOMLoadable) -> slicer.vtkMRMLNode:
        if loadable.loaded and slicer.mrmlScene.IsNodePresent(loadable.loaded[-1]):
            return loadable.loaded[-1]
        loader = LVParticleTrackLogic().loader
        paths = [Path(file) for file in loadable.files]
        try:
            study = run(loader.fromFiles(paths, name=loadable.title))
        except Exception as error:
            raise LVTrackError(explain(error)) from None
        loadable.loaded.append(study.sequence)
        self.addSeriesInSubjectHierarchy(loadable, study.volume)
        slicer.util.setSliceViewerLayers(background=study.volume, fit=True, rotateToVolumePlane=True)
        slicer.modules.sequences.showSequenceBrowser(study.browser)
        return study.sequence

    def _value(self, file: str, tag: str) -> str:
        return slicer.dicomDatabase.fileValue(file, self.tags[tag])

    def _mayBeCine(self, file: str) -> bool:
        isTriggered = bool(self._value(file, "triggerTime"))
        isEnhanced = self._value(file, "sopClassUID") == _ENHANCED_MR
        return self._value(file, "modality") == "MR" and (isTriggered or isEnhanced)

    def _loadables(self, files: list[str]) -> list[DICOMLoadable]:
        try:
            stacks = inspect_study(files)
        except Exception as error:  # Slicer would log its text, which may quote a header.
            if not isinstance(error, LVTrackError):
                logging.error("LVParticleTrack failed. %s", trace(error))
            return []
        cines = [stack for stack in stacks if stack.slices >= _FEWEST_SLICES and stack.frames > 1]
        return [loadable for stack in cines for loadable in self._offers(stack)]

    def _offers(self, stack: StackSummary) -> Iterator[DICOMLoadable]:
        """The browser picks a reader for each series, so a stack is offered for each of its own."""
        loaded: list[slicer.vtkMRMLNode] = []  # All the offers hold it, so the stack loads once.
        size = _("{slices} slices and {frames} frames, as one volume sequence")
        isSure = stack.chosen and not stack.note
        bySeries = group_by(stack.files, lambda file: self._value(file, "seriesInstanceUID"))
        for files in bySeries.values():
            loadable = DICOMLoadable()
            loadable.files = list(dict.fromkeys([*files, *stack.files]))
            loadable.title = stack.description or self.loadType
            loadable.loaded = loaded
            loadable.name = f"{self._value(files[0], 'seriesNumber')}: {loadable.title}"
            loadable.tooltip = size.format(slices=stack.slices, frames=stack.frames)
            loadable.warning = stack.note
            loadable.selected = stack.chosen
            loadable.confidence = _CONFIDENCE_TO_LOAD if isSure else _CONFIDENCE_TO_OFFER
            yield loadable
