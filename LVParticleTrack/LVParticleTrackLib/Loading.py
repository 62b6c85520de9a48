"""Tasks that bring a cine into a study: from the scene, from files, or from the phantom."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import slicer
import vtk

from LVParticleTrackLib import Cines, Nodes
from LVParticleTrackLib.Nodes import Node
from LVParticleTrackLib.Study import MODULE, Memory, Study
from LVParticleTrackLib.Tasks import Task
from lvtrack.model.cine import Cine
from lvtrack.model.errors import Cancelled, LVTrackError
from lvtrack.model.provenance import Origin
from lvtrack.readers.naming import name_of
from lvtrack.readers.study import read_study
from lvtrack.runtime.progress import Progress
from lvtrack.store.origin import known_body
from lvtrack.store.schema import cine_facts


class Loader:
    """Finds and makes a scene's studies. Each study has one `Study` object, which carries its memory."""

    def __init__(self, scene: slicer.vtkMRMLScene, fileOfInstance: Cines.FileOfInstance) -> None:
        self.scene = scene
        self._fileOfInstance = fileOfInstance
        self._studies: dict[Node, Study] = {}

    def studies(self) -> list[Study]:
        nodes = Nodes.nodesOfClass(self.scene, "vtkMRMLScriptedModuleNode")
        ours = [node for node in nodes if node.GetAttribute("ModuleName") == MODULE and node.GetNodeReference("Cine")]
        self._studies = {node: self._studies.get(node) or Study(node) for node in ours}
        return list(self._studies.values())

    def existing(self, nodes: Sequence[Node]) -> Study | None:
        """The study of a sequence, or the one that was assembled from just those nodes."""
        return next((study for study in self.studies() if set(nodes) in ({study.sequence}, set(study.sources))), None)

    def fromNodes(self, given: Sequence[Node]) -> Task[Study]:
        """A volume sequence is used as it is. Any other form is copied into a new one, and left alone."""
        nodes = [Cines.holder(node) for node in given]
        if not nodes:
            raise LVTrackError("No cine was given. Choose a sequence or a volume.")
        nodes = nodes if len(nodes) > 1 else Cines.withSiblings(nodes[0])
        if study := self.existing(nodes):
            return study
        first = nodes[0]
        usable = len(nodes) == 1 and first.IsA("vtkMRMLSequenceNode") and not Cines.isFlat(first)
        readScene, dicom = Cines.reader(nodes), Cines.dicomFiles(nodes, self._fileOfInstance)
        whole = Cines.wholeFile(first) if len(nodes) == 1 else None
        stored = Cines.storedFile(first) if usable else None

        def read(progress: Progress) -> tuple[Cine, Sequence[Path]]:
            files = [whole[0]] if whole else dicom
            if files and not usable:
                return read_study(files, None, progress), files
            return _checkedAgainstFiles(readScene(progress), dicom, stored, progress)

        cine, files = yield read
        if not all(map(self.scene.IsNodePresent, nodes)):
            raise Cancelled
        if usable:
            return self._addStudy(first, cine, Origin(tuple(files)))
        return (yield from self.fromCine(cine, f"{first.GetName()} sequence", Origin(tuple(files)), nodes))

    def fromFiles(self, paths: Sequence[Path], series: str | None = None, name: str = "") -> Task[Study]:
        cine = yield lambda progress: read_study(paths, series, progress)
        return (yield from self.fromCine(cine, name or name_of(paths), Origin(tuple(paths), series)))

    def example(self) -> Task[Study]:
        from lvtrack.phantom import make_phantom

        cine = yield lambda progress: make_phantom().cine
        return (yield from self.fromCine(cine, "Phantom", Origin()))

    def fromCine(self, cine: Cine, name: str, origin: Origin, sources: Sequence[Node] = ()) -> Task[Study]:
        images = yield lambda progress: Cines.imagesOf(cine)
        return self.fromImages(cine, images, name, origin, sources)

    def fromImages(
        self, cine: Cine, images: Sequence[vtk.vtkImageData], name: str, origin: Origin, sources: Sequence[Node] = ()
    ) -> Study:
        """`sources` are the nodes that it was assembled from, whose transform and place in the hierarchy it takes."""
        sources = list(filter(self.scene.IsNodePresent, sources))
        study = self._addStudy(Cines.addSequence(self.scene, cine, images, name), cine, origin)
        study.browser.SetSaveChanges(study.sequence, True)  # Then a step copies no pixels.
        if cine.times_ms is not None and cine.frames > 1:
            study.browser.SetPlaybackRateFps(round(1000 / np.diff(cine.times_ms).mean()))
        study.volume.SetName(study.name)
        study.set("NeedsWindow", True)
        for source in sources:
            study.node.AddNodeReferenceID("Source", source.GetID())
        if shown := sources and Nodes.shownNode(sources[0]):
            study.volume.SetAndObserveTransformNodeID(shown.GetTransformNodeID())
            hierarchy = self.scene.GetSubjectHierarchyNode()
            if item := hierarchy.GetItemByDataNode(shown):
                hierarchy.CreateItem(hierarchy.GetItemParent(item), study.volume)
        return study

    def close(self, study: Study) -> None:
        """Remove a study with all that it made. Nodes that the user loaded or chose stay."""
        hierarchy, browser = self.scene.GetSubjectHierarchyNode(), study.browser
        folder, given = study.folder, [study.reference(role) for role in ("Points", "Follow")]
        nodes = [node for role in study.roles for node in study.references(role)]
        nodes = [
            n for n in nodes if n not in given or hierarchy.GetItemParent(hierarchy.GetItemByDataNode(n)) == folder
        ]
        sequences = [node for node in nodes if node.IsA("vtkMRMLSequenceNode")]
        if Cines.isOurs(study.sequence):
            nodes += [study.volume, study.sequence]
            Nodes.removeNode(browser)  # First, or it would replace each proxy.
        else:
            with Nodes.modifying(browser):
                for sequence in sequences:
                    browser.RemoveSynchronizedSequenceNode(sequence.GetID())
        for node in (study.node, *nodes):
            Nodes.removeNode(node)
            if item := hierarchy.GetItemByDataNode(node):  # Only the application removes it by itself.
                hierarchy.RemoveItem(item, False, False)
        left = vtk.vtkIdList()
        hierarchy.GetItemChildren(folder, left, True)
        if not any(hierarchy.GetItemDataNode(left.GetId(n)) for n in range(left.GetNumberOfIds())):
            hierarchy.RemoveItem(folder)
        study.memory = Memory()
        self._studies.pop(study.node, None)

    def _addStudy(self, sequence: slicer.vtkMRMLSequenceNode, cine: Cine, origin: Origin) -> Study:
        node = Study.createNode(sequence)
        study = self._studies.setdefault(node, Study(node))
        study.set("CineFacts", cine_facts(cine))
        study.set("HasOtherPlanes", bool(cine.beside))
        study.setOrigin(replace(origin, body=known_body(origin.body, cine)))
        study.browser.Modified()  # Makes the proxy, if there is none.
        study.memory.cine, study.memory.cineStamp = cine, (Cines.stamp(sequence), np.eye(4).tobytes())
        return study


def cineOf(study: Study) -> Task[Cine]:
    """The study's cine in the study's space. It is the same object for as long as the scene's images stay the same."""
    if study.volume is None:
        study.browser.Modified()  # Makes the proxy again.
    memory, stamp, matrix = study.memory, _stamp(study), _intoSpace(study)
    if memory.cine is None or memory.cineStamp != stamp:
        readScene, facts = Cines.reader([study.sequence]), study.get("CineFacts")
        # The scene holds the short axis alone, and only a result keeps the long-axis views.
        origin = study.origin if study.get("HasOtherPlanes") and not study.get("Revision") else None

        def read(progress: Progress) -> Cine:
            plain = readScene(progress)
            cine = Cines.withFacts(plain, facts) or plain
            with suppress(LVTrackError):
                cine = replace(cine, beside=read_study(origin.inputs, origin.series).beside) if origin else cine
            return cine if np.array_equal(matrix, np.eye(4)) else replace(cine, grid=Nodes.movedGrid(cine.grid, matrix))

        cine = yield read
        study.checkExists()
        memory.cine, memory.cineStamp = cine, stamp
    assert memory.cine is not None
    return memory.cine


def cineHasChanged(study: Study) -> bool:
    return study.volume is None or study.memory.cineStamp != _stamp(study)


def _intoSpace(study: Study) -> np.ndarray:
    return Nodes.matrixBetween(study.volume.GetParentTransformNode(), study.space)


def _stamp(study: Study) -> object:
    return Cines.stamp(study.sequence), _intoSpace(study).tobytes()


def _checkedAgainstFiles(
    cine: Cine, dicom: Sequence[Path], stored: Path | None, progress: Progress
) -> tuple[Cine, Sequence[Path]]:
    """The cine as the command line would read it, if the scene still holds just what its files do."""
    files = dicom or ([stored] if stored else [])
    try:
        onDisk = read_study(files, None, progress) if files else None
    except LVTrackError:
        if dicom:
            raise
        onDisk = None
    if onDisk is None:
        return cine, ()
    same = Cines.withFacts(cine, cine_facts(onDisk))
    if same and same.frames == onDisk.frames and np.allclose(same.images, onDisk.images, rtol=1e-5):
        return onDisk, files
    if dicom and np.isclose(cine.images.sum(dtype=float), onDisk.images.sum(dtype=float), rtol=1e-9):
        raise LVTrackError("Slicer arranged these images differently from their headers. Use Open folder instead.")
    return cine, ()
