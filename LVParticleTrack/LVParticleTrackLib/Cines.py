"""The forms in which Slicer holds a cine, each read into the engine's `Cine`, and a `Cine` as a volume sequence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import slicer
import slicer.util
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from LVParticleTrackLib import Nodes
from LVParticleTrackLib.Nodes import Node
from lvtrack.model.cine import Cine
from lvtrack.model.errors import LVTrackError
from lvtrack.model.grid import Grid
from lvtrack.readers.planes import ImagePlane, group_layouts, parallel
from lvtrack.readers.stacking import cine_from_planes
from lvtrack.readers.volumes.file_sets import read_volume
from lvtrack.readers.volumes.volume import Volume, cine_from_volumes, regular_times_ms
from lvtrack.runtime.progress import Progress
from lvtrack.store.schema import cine_from_facts

FileOfInstance = Callable[[str], str | None]
_MS_PER_UNIT = {"s": 1000.0, "sec": 1000.0, "ms": 1.0, "msec": 1.0}
_DESCRIPTION = "a cine loaded in 3D Slicer"  # Node names often hold the patient's name.
_SAME_PLACE_MM = 0.1
_MOST_COMPRESSED_PIXELS = 1 << 26  # Beyond about a thousand images, compressing them takes most of a scene's saving.


@dataclass(frozen=True)
class Candidate:
    """Nodes that together may be a cine: one node, or one for each slice."""

    nodes: tuple[Node, ...]
    slices: int
    frames: int


def candidates(scene: slicer.vtkMRMLScene) -> list[Candidate]:
    """Each possible cine once, with the most images first."""
    found: list[Candidate] = []
    nodes = _imageNodes(scene)
    for node in nodes:
        if not any(node in other.nodes for other in found):
            group = withSiblings(node, nodes)
            grids = [Nodes.volumeGrid(volume) for member in group for volume in _volumeNodes(member)]
            places = {tuple(grid.origin_mm.round(1)) for grid in grids}
            slices = grids[0].shape[0] if grids[0].shape[0] > 1 else len(places)
            images = sum(_frames(member) for member in group) * grids[0].shape[0]
            found.append(Candidate(tuple(group), slices, round(images / slices)))
    return sorted(found, key=lambda cine: (cine.frames == 1, -cine.slices * cine.frames))


def holder(node: Node) -> Node:
    """The node that holds the pixels of a sequence, proxy, browser, MultiVolume or volume."""
    found = Nodes.sequenceOf(node) or node
    if not _holdsImages(found):
        raise LVTrackError(f"{node.GetName()} holds no greyscale images. Choose a cine's sequence or volume.")
    return found


def withSiblings(node: Node, nodes: Sequence[Node] | None = None) -> list[Node]:
    """A one-slice cine with the parallel ones that were loaded beside it. Any other node stands alone."""

    def place(other: Node) -> object:
        shown, hierarchy = Nodes.shownNode(other), other.GetScene().GetSubjectHierarchyNode()
        item = hierarchy.GetItemByDataNode(shown) if shown else 0
        parent = hierarchy.GetItemParent(item) if item else hierarchy.GetSceneItemID()
        return parent, shown and shown.GetParentTransformNode()

    def isSlice(other: Node) -> bool:
        return _grid(other).shape[0] == 1 and _frames(other) > 1 and not isFlat(other) and not isOurs(other)

    if not isSlice(node):
        return [node]
    others = _imageNodes(node.GetScene()) if nodes is None else nodes
    return [n for n in others if isSlice(n) and parallel(_grid(n), _grid(node)) and place(n) == place(node)]


def isOurs(node: Node) -> bool:
    return node.GetAttribute("LVParticleTrack.Assembled") is not None


def isFlat(node: Node) -> bool:
    """Whether a sequence's items are loose 2-D images, not phases."""
    grids = [Nodes.volumeGrid(volume) for volume in _volumeNodes(node)]
    loose = node.IsA("vtkMRMLSequenceNode") and all(grid.shape[0] == 1 for grid in grids)
    return loose and any(not np.allclose(g.ijk_to_ras(), grids[0].ijk_to_ras(), atol=_SAME_PLACE_MM) for g in grids)


def dicomFiles(nodes: Sequence[Node], fileOfInstance: FileOfInstance) -> list[Path]:
    """The DICOM files of all those nodes, or none if any is unknown."""
    files = []
    for node in nodes:
        owners = [node] if node.GetAttribute("DICOM.instanceUIDs") else _volumeNodes(node)
        for owner in owners:
            files += [fileOfInstance(uid) for uid in (owner.GetAttribute("DICOM.instanceUIDs") or "").split()] or [None]
    paths = [Path(file) for file in files if file]
    return list(dict.fromkeys(paths)) if len(paths) == len(files) and all(map(Path.is_file, paths)) else []


def storedFile(node: Node) -> Path | None:
    """The NIfTI or NRRD file that a node was read from, if it is still there."""
    storage = node.GetStorageNode()
    path = Path(storage.GetFullNameFromFileName()) if storage and storage.GetFileName() else None
    return path if path and path.name.lower().endswith((".nii", ".nii.gz", ".nrrd")) and path.is_file() else None


def wholeFile(node: Node) -> tuple[Path, int] | None:
    """The 4-D NIfTI of which Slicer kept only the first frame as `node`, and its number of frames."""
    plain = node.GetClassName() == "vtkMRMLScalarVolumeNode"
    path = storedFile(node) if plain else None
    if path is None or path.suffix.lower() == ".nrrd":
        return None
    try:
        frames = read_volume(path).frames
    except LVTrackError:
        return None
    return (path, frames) if frames > 1 else None


def reader(nodes: Sequence[Node]) -> Callable[[Progress], Cine]:
    """Work that stacks the nodes' images, in their own coordinates, without touching the scene again."""
    if len(nodes) == 1 and isFlat(nodes[0]):
        planes = [_plane(item, number) for number, item in enumerate(Nodes.items(nodes[0]))]
        return lambda progress: cine_from_planes(
            max(group_layouts(planes, parallel), key=len), _DESCRIPTION, None, progress
        )
    volumes = [volume for node in nodes for volume in _volumes(node)]
    return lambda progress: cine_from_volumes(volumes, _DESCRIPTION, None, progress)


def stamp(sequence: slicer.vtkMRMLSequenceNode) -> object:
    """Changes whenever the sequence's images or their geometry do."""
    if not _holdsImages(sequence):
        raise LVTrackError(f"{sequence.GetName()} no longer holds images. Load the cine again.")
    return [
        (item.GetImageData().GetPointData().GetScalars().GetMTime(), Nodes.volumeGrid(item).ijk_to_ras().tobytes())
        for item in Nodes.items(sequence)
    ]


def withFacts(cine: Cine, facts: dict[str, Any]) -> Cine | None:
    """The images under the grid, times and flags that their files gave, or None if they do not lie on that grid.

    Slicer reverses the slices of a left-handed stack as it loads it, which would change the random draws.
    """
    for order in (1, -1):
        known = cine_from_facts(facts, np.ascontiguousarray(cine.images[:, ::order]))
        fits = cine.grid.shape == known.grid.shape and (known.times_ms is None or len(known.times_ms) == cine.frames)
        if fits and np.allclose(_corners(cine.grid)[::order], _corners(known.grid), rtol=0, atol=_SAME_PLACE_MM):
            return replace(known, file_axes=cine.file_axes)
    return None


def imagesOf(cine: Cine) -> list[vtk.vtkImageData]:
    """Each frame as a VTK image, in 16 bits where that loses nothing."""
    with np.errstate(invalid="ignore"):
        short = cine.images.astype(np.int16)
    images = []
    for pixels in short if np.array_equal(short, cine.images) else cine.images:
        image = vtk.vtkImageData()
        image.SetDimensions(*cine.grid.shape[::-1])
        image.GetPointData().SetScalars(numpy_to_vtk(pixels.ravel(), deep=True))
        images.append(image)
    return images


def addSequence(scene: slicer.vtkMRMLScene, cine: Cine, images: Sequence[vtk.vtkImageData], name: str) -> Node:
    sequence = slicer.vtkMRMLSequenceNode()
    sequence.SetName(scene.GenerateUniqueName(name))
    sequence.SetIndexName("frame")
    sequence.SetIndexUnit("")
    sequence.SetAttribute("LVParticleTrack.Assembled", "1")
    for frame, image in enumerate(images):
        item = sequence.SetDataNodeAtValue(slicer.vtkMRMLScalarVolumeNode(), str(frame))
        item.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(cine.grid.ijk_to_ras()))
        item.SetAndObserveImageData(image)
    scene.AddNode(sequence)
    if cine.images.size > _MOST_COMPRESSED_PIXELS:
        sequence.AddDefaultStorageNode()
        sequence.GetStorageNode().UseCompressionOff()
    return sequence


def _imageNodes(scene: slicer.vtkMRMLScene) -> list[Node]:
    volumes = [n for n in Nodes.nodesOfClass(scene, "vtkMRMLScalarVolumeNode") if not Nodes.sequenceOf(n)]
    nodes = (*Nodes.nodesOfClass(scene, "vtkMRMLSequenceNode"), *volumes)
    return [node for node in nodes if not node.GetAttribute(Nodes.OUTPUT) and _holdsImages(node)]


def _volumeNodes(node: Node) -> list[Node]:
    return Nodes.items(node) if node.IsA("vtkMRMLSequenceNode") else [node]


def _holdsImages(node: Node) -> bool:
    volumes = _volumeNodes(node)
    return bool(volumes) and all(
        volume.GetClassName() in ("vtkMRMLScalarVolumeNode", "vtkMRMLMultiVolumeNode")
        and volume.GetImageData()
        and volume.GetImageData().GetPointData().GetScalars()
        for volume in volumes
    )


def _grid(node: Node) -> Grid:
    return Nodes.volumeGrid(_volumeNodes(node)[0])


def _frames(node: Node) -> int:
    if node.IsA("vtkMRMLSequenceNode"):
        return node.GetNumberOfDataNodes()
    return whole[1] if (whole := wholeFile(node)) else node.GetImageData().GetNumberOfScalarComponents()


def _volumes(node: Node) -> list[Volume]:
    """A MultiVolume or a one-slice sequence as one 4-D volume, and any other sequence as its phases."""
    stacks = [np.moveaxis(Nodes.voxels(volume.GetImageData()), -1, 0) for volume in _volumeNodes(node)]
    grids = [Nodes.volumeGrid(volume) for volume in _volumeNodes(node)]
    timesMs, name = _timesMs(node, sum(map(len, stacks))), node.GetName()
    if len(stacks) == 1 or all(stack.shape == stacks[0].shape and stack.shape[1] == 1 for stack in stacks):
        return [Volume.of(np.concatenate(stacks) if stacks[1:] else stacks[0], grids[0], timesMs, name)]
    return [
        Volume.of(stack, grid, None if timesMs is None else timesMs[frame], f"frame {frame} of {name}")
        for frame, (stack, grid) in enumerate(zip(stacks, grids, strict=True))
    ]


def _timesMs(node: Node, frames: int) -> np.ndarray | None:
    """Slicer invents times from the repetition time where it finds no trigger time, so only some can be trusted."""
    tag = node.GetAttribute("MultiVolume.FrameIdentifyingDICOMTagName")
    labels = (node.GetAttribute("MultiVolume.FrameLabels") or "").split(",")
    isSequence = node.IsA("vtkMRMLSequenceNode")
    if isSequence and not tag:
        labels = [item.GetAttribute("DICOM.triggerTime") for item in Nodes.items(node)]
        tag, labels = ("TriggerTime", labels) if all(labels) else (None, Nodes.indexValues(node))
    try:
        values = np.array(labels, float)
    except ValueError:
        return None
    if len(values) != frames or frames < 2 or (np.diff(values) <= 0).any():
        return None
    if tag:
        return values if tag == "TriggerTime" else None
    msPerUnit = _MS_PER_UNIT.get(node.GetIndexUnit()) if isSequence else 1000.0
    step = float(np.median(np.diff(values)))
    regularMs = regular_times_ms(step, frames, msPerUnit) if msPerUnit else None
    return None if regularMs is None else (values - values[0]) * (regularMs[1] / step)


def _plane(item: Node, number: int) -> ImagePlane:
    timeMs, pixels = item.GetAttribute("DICOM.triggerTime"), Nodes.voxels(item.GetImageData())[0, ..., 0]
    return ImagePlane(
        Nodes.volumeGrid(item), partial(np.asarray, pixels), float(timeMs) if timeMs else None, instance=number
    )


def _corners(grid: Grid) -> np.ndarray:
    """(2, 3, 3) three corners of the first and of the last slice."""
    widthMm, heightMm = np.array(grid.shape[:0:-1]) * grid.pixel_mm
    return grid.to_lps([[0, 0], [widthMm, 0], [0, heightMm]], [[0], [grid.shape[0] - 1]])
