"""The segmentation sequence: writing labels into it, and noticing what Segment Editor has changed since."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import slicer
import slicer.util
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from LVParticleTrackLib import Nodes, Palette, Playback
from LVParticleTrackLib.Study import Study
from lvtrack.export.segments import Segment, segments_of
from lvtrack.model.contours import CAVITY, MYOCARDIUM, Image
from lvtrack.model.edits import pack
from lvtrack.model.errors import LVTrackError
from lvtrack.model.grid import Grid
from lvtrack.model.result import Result
from lvtrack.model.structures import STRUCTURES
from lvtrack.readers.labels import Layer, resample_labels

ROLE = "Segmentation"
_TISSUES = [tissue for structure in STRUCTURES.values() for tissue in structure.tissues]
SEGMENT_IDS = {tissue.label: tissue.key for tissue in reversed(_TISSUES)}
"""Where two overlap, the later wins."""
_LABELMAP, _SURFACE = "Binary labelmap", "Closed surface"
Mask = tuple[np.ndarray, Grid]


@dataclass(frozen=True, eq=False)
class Frame:
    """One frame's labels, cropped to `box` (slices, rows, columns), and a checksum of each whole slice."""

    labels: np.ndarray
    box: tuple[slice, ...]
    checksums: list[int]
    segments: dict[int, Segment]


def drawFrame(result: Result, frame: int, slices: Iterable[int], earlier: Frame | None = None) -> Frame:
    """Those slices are drawn, and the others are taken from `earlier`."""
    labels, checksums = np.zeros(result.cine.grid.shape, np.uint8), [0] * result.cine.slices
    if earlier:
        labels[earlier.box], checksums = earlier.labels, earlier.checksums.copy()
    for index in slices:
        labels[index] = result.image_labels((frame, index))
        checksums[index] = zlib.crc32(labels[index])
    flat = labels.max(axis=0)
    used = [np.flatnonzero(part) for part in (labels.max(axis=(1, 2)), flat.max(axis=1), flat.max(axis=0))]
    box = tuple(slice(along[0], along[-1] + 1) if along.size else slice(0, 1) for along in used)
    return Frame(labels[box].copy(), box, checksums, segments_of(result))


def show(study: Study, frames: Sequence[Frame], grid: Grid) -> None:
    """Rewrite our segments wherever they may differ from `frames`. Segments that the user added are kept."""
    shown, known = study.get("Checksums", []), study.memory.labelStamps
    study.set("SegmentLabels", list(frames[0].segments))
    with Playback.frameNodes(study, ROLE, "vtkMRMLSegmentationNode", "segmentation", _style) as nodes:
        for number, (node, frame) in enumerate(zip(nodes, frames, strict=True)):
            if shown[number : number + 1] != [frame.checksums] or known.get(number) != _stamp(study, node):
                _write(node, frame, grid)
    study.set("Checksums", [frame.checksums for frame in frames])
    study.memory.labelStamps = stamps(study)


def stamps(study: Study) -> dict[int, Any]:
    """For each frame, something that changes when its segments do."""
    sequence = Playback.sequenceOf(study, ROLE)
    return {frame: _stamp(study, node) for frame, node in enumerate(Nodes.items(sequence))} if sequence else {}


def touchedFrames(study: Study) -> dict[int, dict[int, Mask]]:
    """Copies of the segments on the frames that may have been edited. A frame that lost a segment is drawn again."""
    sequence, known = Playback.sequenceOf(study, ROLE), study.memory.labelStamps
    if not sequence or sequence.GetNumberOfDataNodes() != len(study.get("Checksums", [])):
        return {}
    return {
        frame: {label: _mask(sequence.GetNthDataNode(frame), own) for label, own in _segmentIds(study).items()}
        for frame, stamp in stamps(study).items()
        if stamp is not None and known.get(frame) != stamp
    }


def findPaint(touched: dict[int, dict[int, Mask]], checksums: list[list[int]], grid: Grid) -> dict[Image, bytes]:
    """The packed labels of each image that is no longer as it was written."""
    edits = {}
    for frame, masks in touched.items():
        labels = _merged(masks, grid)
        for index, (now, written) in enumerate(zip(_checksums(labels), checksums[frame], strict=True)):
            if now != written:
                edits[frame, index] = pack(labels[index])
    return edits


def layersOf(study: Study, shown: slicer.vtkMRMLSegmentationNode, frame: int) -> list[Layer]:
    """A segmentation's visible segments, in the study's space: on `frame`, or on every frame if it is a sequence."""
    if shown is study.reference(ROLE):
        raise LVTrackError("That is this study's own segmentation, whose edits count already. Choose another.")
    sequence, frames = Nodes.sequenceOf(shown), study.sequence.GetNumberOfDataNodes()
    nodes = dict(enumerate(Nodes.items(sequence))) if sequence else {frame: shown}
    if sequence and len(nodes) != frames:
        raise LVTrackError(
            f"{shown.GetName()} has {len(nodes)} frames, and the cine {frames}. Clone one frame in Data, and use that."
        )
    matrix, layers = Nodes.matrixBetween(shown.GetParentTransformNode(), study.space), []
    for number, node in nodes.items():
        for segmentId in _visibleSegments(node, shown):
            mask, grid = _mask(node, segmentId)
            if mask.any():
                names = {1: node.GetSegmentation().GetSegment(segmentId).GetName()}
                layers.append(Layer(mask, Nodes.movedGrid(grid, matrix), number, names))
    if not layers:
        raise LVTrackError(f"{shown.GetName()} shows no segment with anything in it. Show the cavity and myocardium.")
    return layers


def firstFrameMasks(study: Study) -> list[Mask]:
    """The two segments from which zhu2008 is to start, in the study's space; none if no segmentation is chosen."""
    shown = study.reference("FirstFrame")
    if not shown or study.settings.method != "zhu2008":
        return []
    if shown is study.reference(ROLE):
        raise LVTrackError(
            "Tracking would overwrite the first-frame segmentation. Clone it in Data, and choose the copy."
        )
    sequence = Nodes.sequenceOf(shown)
    node = sequence.GetNthDataNode(0) if sequence else shown
    chosen = _visibleSegments(node, shown)
    if len(chosen) != 2:
        raise LVTrackError(f"Show just two segments of {shown.GetName()}: the cavity and the myocardium.")
    matrix = Nodes.matrixBetween(shown.GetParentTransformNode(), study.space)
    return [(mask, Nodes.movedGrid(grid, matrix)) for mask, grid in (_mask(node, name) for name in chosen)]


def firstLabels(masks: Sequence[Mask], grid: Grid) -> np.ndarray:
    """(slices, rows, columns) labels. The cavity is the segment that lies nearer its own middle, whatever its name."""
    onGrid = [_merged({1: mask}, grid) > 0 for mask in masks]
    shared = onGrid[0].any(axis=(1, 2)) & onGrid[1].any(axis=(1, 2))
    if not shared.any():
        raise LVTrackError("No slice of the cine holds both first-frame segments. Draw them on this study's frame 0.")
    cavity, wall = sorted(onGrid, key=lambda mask: sum(np.argwhere(image).var(axis=0).sum() for image in mask[shared]))
    return np.where(cavity, CAVITY, wall * MYOCARDIUM).astype(np.uint8)


def _visibleSegments(node: slicer.vtkMRMLSegmentationNode, shown: slicer.vtkMRMLSegmentationNode) -> list[str]:
    display = shown.GetDisplayNode()
    return [
        name for name in node.GetSegmentation().GetSegmentIDs() if not display or display.GetSegmentVisibility(name)
    ]


def _checksums(labels: np.ndarray) -> list[int]:
    return [zlib.crc32(image) for image in labels]


def _merged(masks: dict[int, Mask], grid: Grid) -> np.ndarray:
    labels = np.zeros(grid.shape, np.uint8)
    for label, (mask, own) in masks.items():
        if mask.any():
            box, part = _overlap(own, grid)
            if min(part.shape) > 0:
                labels[box][resample_labels(mask, own, part) > 0] = label
    return labels


def _overlap(own: Grid, grid: Grid) -> tuple[tuple[slice, ...], Grid]:
    """The box of `grid` that `own` reaches, and that box as a grid. A segment fills little of a cine."""
    corners = np.array(list(product(*((-0.49, size - 0.51) for size in own.shape[::-1]), [1])))
    indices = np.rint(corners @ (np.linalg.inv(grid.ijk_to_ras()) @ own.ijk_to_ras())[:3].T).astype(int)
    low, high = (np.clip(end, 0, grid.shape[::-1]) for end in (indices.min(axis=0), indices.max(axis=0) + 1))
    columns, rows, slices = (high - low).tolist()
    part = Grid((slices, rows, columns), grid.origin_mm + grid.steps_mm @ low, grid.steps_mm)
    return tuple(map(slice, low[::-1], high[::-1])), part


def _segmentIds(study: Study) -> dict[int, str]:
    """Those that the study's result has."""
    inFormat2 = [CAVITY, MYOCARDIUM, STRUCTURES["rv"].cavity.label] if study.get("WithRight") else [CAVITY, MYOCARDIUM]
    labels = study.get("SegmentLabels", inFormat2)
    return {label: own for label, own in SEGMENT_IDS.items() if label in labels}


def _stamp(study: Study, node: slicer.vtkMRMLSegmentationNode) -> object:
    segmentation = node.GetSegmentation()
    segments = [segmentation.GetSegment(segmentId) for segmentId in _segmentIds(study).values()]
    sources = [
        segment and segment.GetRepresentation(segmentation.GetSourceRepresentationName()) for segment in segments
    ]
    return [source.GetMTime() for source in sources] if all(sources) else None


def _mask(node: slicer.vtkMRMLSegmentationNode, segmentId: str) -> Mask:
    node.CreateBinaryLabelmapRepresentation()
    segment = node.GetSegmentation().GetSegment(segmentId)
    image, ijkToRas = segment.GetRepresentation(_LABELMAP), vtk.vtkMatrix4x4()
    image.GetImageToWorldMatrix(ijkToRas)
    values = np.zeros((0, 0, 0)) if image.IsEmpty() else Nodes.voxels(image)[..., 0]
    return (values == segment.GetLabelValue()).view(np.uint8), Nodes.imageGrid(image, ijkToRas)


def _write(node: slicer.vtkMRMLSegmentationNode, frame: Frame, grid: Grid) -> None:
    image, ijkToRas = slicer.vtkOrientedImageData(), slicer.util.vtkMatrixFromArray(grid.ijk_to_ras())
    image.SetImageToWorldMatrix(ijkToRas)
    image.SetExtent([int(end) for along in frame.box[::-1] for end in (along.start, along.stop - 1)])
    image.GetPointData().SetScalars(numpy_to_vtk(frame.labels.ravel(), deep=True))
    segmentation, converter = node.GetSegmentation(), slicer.vtkSegmentationConverter
    segmentation.SetSourceRepresentationName(_LABELMAP)
    segmentation.SetConversionParameter(
        converter.GetReferenceImageGeometryParameterName(),
        converter.SerializeImageGeometry(ijkToRas, [end for size in grid.shape[::-1] for end in (0, size - 1)]),
    )
    hadSurface = segmentation.ContainsRepresentation(_SURFACE)
    segmentation.RemoveRepresentation(_SURFACE)
    for label, segmentId in SEGMENT_IDS.items():
        if label not in frame.segments and segmentation.GetSegment(segmentId):
            segmentation.RemoveSegment(segmentId)
    for label, looks in frame.segments.items():
        segment = segmentation.GetSegment(SEGMENT_IDS[label])
        isNew = segment is None
        if isNew:
            segment = slicer.vtkSegment()
            segment.SetName(looks.name)
            segment.SetColor(Palette.colour(looks.colour))
            segment.SetTerminology(looks.terminology)
        segment.SetLabelValue(label)
        segment.AddRepresentation(_LABELMAP, image)
        if isNew:
            segmentation.AddSegment(segment, SEGMENT_IDS[label])
    image.Modified()
    if hadSurface:
        node.CreateClosedSurfaceRepresentation()


def _style(display: slicer.vtkMRMLSegmentationDisplayNode) -> None:
    """A faint fill: the contours draw the borders, and the surfaces the 3-D view."""
    display.SetOpacity2DFill(0.15)
    display.SetVisibility2DOutline(False)
