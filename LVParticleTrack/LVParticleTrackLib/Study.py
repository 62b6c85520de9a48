"""One cine with its settings, marks and outputs: a parameter node, and the nodes that it refers to."""

import base64
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import slicer

from LVParticleTrackLib import Nodes, PointLists
from LVParticleTrackLib.Marks import Marks
from lvtrack.editing.history import History
from lvtrack.model.body import Body
from lvtrack.model.cine import Cine
from lvtrack.model.errors import Cancelled
from lvtrack.model.landmarks import Point
from lvtrack.model.norms import Norms
from lvtrack.model.provenance import Origin
from lvtrack.model.result import Result
from lvtrack.model.settings import Settings
from lvtrack.model.structures import LV
from lvtrack.store import schema
from lvtrack.store.codecs import Archive
from lvtrack.store.schema import FORMAT_VERSION
from lvtrack.store.stored import check_version, decode_settings, encode_settings, reading_stored

MODULE = "LVParticleTrack"
COPIES = "CopiedCurve"
_HIDDEN = f"{MODULE}.HiddenForAnother"


@dataclass
class Memory:
    """What is worth keeping between calls, each with the stamp that tells whether the scene still agrees."""

    cine: Cine | None = None
    cineStamp: object = None
    result: Result | None = None
    withMotion: Result | None = None  # The last that had any, for when its edits come back.
    shown: Any = None  # The `Outputs.Outcome` that is in the scene.
    revision: object = None
    labelStamps: dict[int, object] = field(default_factory=dict)
    history: History[Marks] | None = None
    views: dict[str, object] = field(default_factory=dict)  # What each long-axis view's nodes were made from.


class Study:
    """Every parameter is JSON. docs/slicer.md lists them and the references, which later releases must still read."""

    def __init__(self, node: slicer.vtkMRMLScriptedModuleNode) -> None:
        self.node = node
        self.scene = node.GetScene()
        self.memory = Memory()

    @staticmethod
    def createNode(sequence: slicer.vtkMRMLSequenceNode) -> slicer.vtkMRMLScriptedModuleNode:
        node = slicer.vtkMRMLScriptedModuleNode()
        node.SetName(f"{sequence.GetName()} study")
        node.SetAttribute("ModuleName", MODULE)
        node.SetParameter("FormatVersion", str(FORMAT_VERSION))
        node.SetNodeReferenceID("Cine", sequence.GetID())
        return sequence.GetScene().AddNode(node)

    def get(self, name: str, default: Any = None) -> Any:
        with reading_stored("Restore the scene from a copy."):
            check_version(int(self.node.GetParameter("FormatVersion")), FORMAT_VERSION)
            text = self.node.GetParameter(name)
            return json.loads(text) if text else default

    def set(self, name: str, value: Any) -> None:
        self.node.SetParameter(name, json.dumps(value))

    def reference(self, role: str) -> Any:
        """The node with that role, such as "Segmentation" or "Measures", or None."""
        return self.node.GetNodeReference(role)

    def references(self, role: str) -> list[Any]:
        nodes = (self.node.GetNthNodeReference(role, n) for n in range(self.node.GetNumberOfNodeReferences(role)))
        return list(filter(None, nodes))

    def owns(self, nodeId: str | None) -> bool:
        return any(self.node.GetNodeReferenceID(role) == nodeId for role in self.roles)

    def setReference(self, role: str, node: slicer.vtkMRMLNode | None) -> None:
        self.node.SetNodeReferenceID(role, node.GetID() if node else None)

    @property
    def exists(self) -> bool:
        return bool(self.scene.IsNodePresent(self.node) and self.sequence)

    def checkExists(self) -> None:
        """The scene may have changed while a task was away."""
        if not self.exists:
            raise Cancelled

    def pausing(self, steps: Iterator[None]) -> Iterator[None]:
        """Steps on the scene as a task, which stops if the study goes during a pause."""
        for _ in steps:
            yield
            self.checkExists()

    @property
    def name(self) -> str:
        return self.sequence.GetName()

    @property
    def sequence(self) -> slicer.vtkMRMLSequenceNode:
        return self.reference("Cine")

    @property
    def sources(self) -> list[slicer.vtkMRMLNode]:
        """The nodes from which the cine was assembled, if it was."""
        return self.references("Source")

    @property
    def browser(self) -> slicer.vtkMRMLSequenceBrowserNode:
        """The cine's browser, made if it has none."""
        browser = Nodes.browserOf(self.sequence)
        if browser is None:
            browser = self.scene.AddNewNodeByClass("vtkMRMLSequenceBrowserNode", f"{self.name} browser")
            browser.SetAndObserveMasterSequenceNodeID(self.sequence.GetID())
        return browser

    @property
    def volume(self) -> Any:
        """The proxy volume that shows the cine, or None for the moment after it has been deleted."""
        return Nodes.shownNode(self.sequence)

    @property
    def frame(self) -> int:
        browser = self.browser
        value = browser.GetMasterSequenceNode().GetNthIndexValue(max(browser.GetSelectedItemNumber(), 0))
        return max(self.sequence.GetItemNumberFromIndexValue(value, False), 0)

    @frame.setter
    def frame(self, frame: int) -> None:
        browser, value = self.browser, self.sequence.GetNthIndexValue(frame)
        browser.SetSelectedItemNumber(browser.GetMasterSequenceNode().GetItemNumberFromIndexValue(value, False))

    @property
    def space(self) -> slicer.vtkMRMLTransformNode | None:
        """The transform under which the study is measured and its outputs lie; None is the world.

        A rigid move changes no measure, so the files' own coordinates are kept. Any other transform is applied.
        """
        parent = self.volume and self.volume.GetParentTransformNode()
        turn = Nodes.matrixBetween(parent, None)[:3, :3]
        return parent if np.allclose(turn.T @ turn, np.eye(3), atol=1e-4) and np.linalg.det(turn) > 0 else None

    @property
    def toWorld(self) -> np.ndarray:
        return Nodes.matrixBetween(self.space, None)

    def fromWorld(self, pointRas: Sequence[float]) -> Point:
        """A world RAS point as LPS in the study's space."""
        x, y, z = Nodes.rasToLps(np.array(pointRas, float), Nodes.matrixBetween(None, self.space)).tolist()
        return x, y, z

    @property
    def settings(self) -> Settings:
        return decode_settings(self.get("Settings", {}))

    @settings.setter
    def settings(self, settings: Settings) -> None:
        self.set("Settings", encode_settings(settings))

    @property
    def body(self) -> Body:
        return Body(**self.get("Body", {}))

    @body.setter
    def body(self, body: Body) -> None:
        self.set("Body", asdict(body))

    @property
    def norms(self) -> Norms:
        return Norms(**self.get("Norms", {}))

    @norms.setter
    def norms(self, norms: Norms) -> None:
        self.set("Norms", asdict(norms))

    @property
    def origin(self) -> Origin:
        """The files that the cine came from, if they are known, with what is known of the subject."""
        inputs = tuple(map(Path, self.get("Inputs", [])))
        return Origin(inputs, self.get("Series"), self.body, name=self.get("StudyName", ""), norms=self.norms)

    def setOrigin(self, origin: Origin) -> None:
        self.set("Inputs", [str(path.absolute()) for path in origin.inputs])
        self.set("Series", origin.series)
        self.set("StudyName", origin.name)
        self.body, self.norms = origin.body, origin.norms

    @property
    def resultFolder(self) -> Path | None:
        """The result folder that the study was opened from."""
        folder = self.get("ResultFolder")
        return Path(folder) if folder else None

    @property
    def marks(self) -> Marks:
        """The painted images as last counted, with the point list as it is now."""
        painted = {}
        for frame, index, text, *structure in self.get("Painted", []):
            painted[structure[0] if structure else LV, (frame, index)] = base64.b64decode(text)
        note, flags = self.get("Labels", ("", []))
        points = PointLists.readPoints(self.reference("Points"), self.space)
        return Marks(points, painted, note, schema.FLAGS.read(flags, Archive()))

    @marks.setter
    def marks(self, marks: Marks) -> None:
        painted = marks.painted.items()
        self.set("Painted", [[*image, base64.b64encode(packed).decode(), key] for (key, image), packed in painted])
        self.set("Labels", [marks.labelsNote, schema.FLAGS.write(marks.labelsFlags, Archive())])
        if marks.points or self.reference("Points"):
            PointLists.writePoints(self.pointList(), marks.points, self.space)

    def pointList(self) -> slicer.vtkMRMLMarkupsFiducialNode:
        """The list of fiducials and corrections, made if there is none."""
        return self._list("Points", "points")

    def followList(self) -> slicer.vtkMRMLMarkupsFiducialNode:
        """The list of points on frame 0 to carry through the cycle, made if there is none."""
        return self._list("Follow", "points to follow")

    def _list(self, role: str, title: str) -> slicer.vtkMRMLMarkupsFiducialNode:
        if not self.reference(role):
            node = self.output(role, "vtkMRMLMarkupsFiducialNode", title)
            node.SetControlPointLabelFormat("point-%d")
            node.CreateDefaultDisplayNodes()
            stylePoints(node.GetDisplayNode())
        return self.reference(role)

    def output(self, role: str, className: str, title: str) -> Any:
        """The node with that role, made and put in the study's folder if there is none."""
        if not self.reference(role):
            # The title leads, since lists cut off a long name's end.
            name = self.scene.GenerateUniqueName(f"{title[0].upper()}{title[1:]} - {self.name}")
            node = self.scene.AddNewNodeByClass(className, name)
            self.setReference(role, node)
            self.adopt(node)
        return self.reference(role)

    def adopt(self, node: slicer.vtkMRMLNode, folder: int = 0) -> None:
        """Put a node in the study's space, and in its folder or another."""
        if node.IsA("vtkMRMLTransformableNode"):
            node.SetAndObserveTransformNodeID(self.space and self.space.GetID())
        self.scene.GetSubjectHierarchyNode().CreateItem(folder or self.folder, node)

    def placeOutputs(self) -> None:
        """Follow the cine, if it has been put under another transform."""
        space, hierarchy = self.space, self.scene.GetSubjectHierarchyNode()
        for node in map(self.reference, self.roles):
            ours = (
                hierarchy.GetItemAttribute(hierarchy.GetItemParent(item), MODULE) if (item := self._item(node)) else ""
            )
            if ours and node.IsA("vtkMRMLTransformableNode") and node.GetParentTransformNode() is not space:
                node.SetAndObserveTransformNodeID(space and space.GetID())

    def setShown(self, shown: bool) -> None:
        """Hide the outputs, or bring back those that this hid. Two studies may lie in the same place."""
        self.set("Hidden", not shown)
        for node in (node for role in self.roles for node in self.references(role)):
            display = node.GetDisplayNode() if node.IsA("vtkMRMLDisplayableNode") else None
            if display and (display.GetAttribute(_HIDDEN) if shown else display.GetVisibility()):
                display.SetAttribute(_HIDDEN, None if shown else "1")
                display.SetVisibility(shown)

    @property
    def isBehind(self) -> bool:
        """Whether the scene stores a result other than the one in memory."""
        return bool(self.reference("StoredResult")) and self.get("Revision") != self.memory.revision

    @property
    def folder(self) -> int:
        """The subject hierarchy item that holds the outputs, made beside the cine if there is none."""
        hierarchy = self.scene.GetSubjectHierarchyNode()
        for role in self.roles:
            parent = hierarchy.GetItemParent(item) if (item := self._item(self.reference(role))) else 0
            if parent and hierarchy.GetItemAttribute(parent, MODULE):
                return parent
        cine = self._item(self.volume)
        parent = hierarchy.GetItemParent(cine) if cine else hierarchy.GetSceneItemID()
        folder = hierarchy.CreateFolderItem(parent, f"LV tracking - {self.name}")
        hierarchy.SetItemExpanded(folder, False)
        hierarchy.SetItemAttribute(folder, MODULE, "outputs")
        return folder

    @property
    def roles(self) -> list[str]:
        """The roles of the nodes that the study has made or was given, other than the cine's."""
        roles = (self.node.GetNthNodeReferenceRole(n) for n in range(self.node.GetNumberOfNodeReferenceRoles()))
        return [role for role in roles if role not in ("Cine", "Source", "FirstFrame") and self.reference(role)]

    def _item(self, node: slicer.vtkMRMLNode | None) -> int:
        return self.scene.GetSubjectHierarchyNode().GetItemByDataNode(node) if node else 0


def stylePoints(display: slicer.vtkMRMLMarkupsDisplayNode) -> None:
    """Small enough to leave the border under them visible."""
    display.SetGlyphScale(1.8)
    display.SetTextScale(2.4)
    display.SetPointLabelsVisibility(False)
    display.SetSelectedColor(0.45, 0.75, 1.0)
