"""DICOM Segmentations and RT Structure Sets. Both hold positions, and the images that they name give the phase."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import Dataset, dcmread
from pydicom.uid import ImplicitVRLittleEndian

from lvtrack.model.cine import Cine
from lvtrack.model.polygons import mask_polygons
from lvtrack.model.segments import Contour, Segment
from lvtrack.readers.contours.drawing import Drawing, NotLabelsError
from lvtrack.readers.contours.sources import SourceImage, plane_grid, source_images

_Drawn = tuple[Contour, Sequence[Dataset]]
"""A contour with no frame yet, and its references to images."""


def read(path: Path, cines: Sequence[Cine]) -> Drawing:
    dataset = dcmread(path, force=True)
    if "SegmentSequence" in dataset:
        drawn = list(_segmentation(dataset))
    elif "ROIContourSequence" in dataset:
        drawn = list(_structure_set(dataset))
    else:
        raise NotLabelsError(
            "It holds no labels that can be read. Give a NIfTI, NRRD or MetaImage file, a DICOM Segmentation or "
            "RT Structure Set, or the contours of cvi42 (.cvi42wsx), Medis (.con), Segment (.mat) or lvtrack (.csv)."
        )
    images = source_images(cines)
    contours = [_with_frame(contour, references, images) for contour, references in drawn]
    known = [contour for contour in contours if contour.frame is not None]
    unknown_images = {contour.image for contour in contours if contour.frame is None}
    # Where no image is known, as beside a NIfTI cine, the positions still hold.
    return Drawing([known], len(unknown_images)) if known else Drawing([contours])


def _with_frame(contour: Contour, references: Sequence[Dataset], images: Mapping[Any, SourceImage]) -> Contour:
    for reference in references:
        number = int(np.ravel(reference.get("ReferencedFrameNumber") or 1)[0]) - 1
        key = str(reference.get("ReferencedSOPInstanceUID")), number
        if key in images:
            return replace(contour, frame=images[key].frame, frames=images[key].frames, image="")
        contour = replace(contour, image=str(key))
    return contour


def _named(name: str, number: int) -> Segment:
    return Segment(f"'{name}'", name) if name else Segment(f"segment {number}")


def _segmentation(dataset: Dataset) -> Iterator[_Drawn]:
    numbered = ((int(item.SegmentNumber), str(item.get("SegmentLabel", ""))) for item in dataset.SegmentSequence)
    segments = {number: _named(name, number) for number, name in numbered if number}
    dataset.file_meta.setdefault("TransferSyntaxUID", ImplicitVRLittleEndian)
    images = dataset.pixel_array.reshape(-1, dataset.Rows, dataset.Columns)
    shared = dataset.get("SharedFunctionalGroupsSequence") or [Dataset()]

    for place, (image, own) in enumerate(zip(images, dataset.PerFrameFunctionalGroupsSequence, strict=True)):
        groups = Dataset({**shared[0], **own})
        grid = plane_grid(
            groups.PlanePositionSequence[0].ImagePositionPatient,
            groups.PlaneOrientationSequence[0].ImageOrientationPatient,
            groups.PixelMeasuresSequence[0].PixelSpacing,
        )
        if dataset.SegmentationType == "LABELMAP":
            masks = {number: image == number for number in segments}
        else:
            number = int(groups.SegmentIdentificationSequence[0].ReferencedSegmentNumber)
            masks = {number: image > (dataset.get("MaximumFractionalValue") or 1) / 2}
        derivations = groups.get("DerivationImageSequence", ())
        references = [reference for item in derivations for reference in item.get("SourceImageSequence", ())]
        for number, mask in masks.items():
            if mask.any():
                yield Contour(segments[number], mask_polygons(mask, grid), image=f"frame {place}"), references


def _structure_set(dataset: Dataset) -> Iterator[_Drawn]:
    names = {int(item.ROINumber): str(item.get("ROIName", "")) for item in dataset.StructureSetROISequence}
    for region in dataset.ROIContourSequence:
        number = int(region.ReferencedROINumber)
        segment = _named(names[number], number)
        for item in region.get("ContourSequence", ()):
            if item.ContourGeometricType != "POINT":
                loop_mm = np.array(item.ContourData, float).reshape(-1, 3)
                yield Contour(segment, (loop_mm,)), item.get("ContourImageSequence", ())
