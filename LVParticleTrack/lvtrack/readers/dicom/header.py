"""The DICOM tags that a cine needs, from pydicom, with one header for each frame of a file."""

import math
import os
from collections.abc import MutableSequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydicom import Dataset, uid
from pydicom.charset import convert_encodings
from pydicom.datadict import dictionary_VR, keyword_dict
from pydicom.dataelem import RawDataElement
from pydicom.filereader import read_partial
from pydicom.values import convert_value

from lvtrack.model.errors import LVTrackError

_KEYWORDS = """ImageType FrameType Modality SeriesDescription ProtocolName PatientID PatientName SeriesInstanceUID
    BodyPartExamined ScanningSequence SequenceName Tagging PhaseContrast InversionRecovery InversionTime
    AcquisitionContrast ComplexImageComponent AcquisitionDate AcquisitionTime AcquisitionDateTime
    FrameAcquisitionDateTime SeriesNumber AcquisitionNumber InstanceNumber ImagePositionPatient ImageOrientationPatient
    PixelSpacing SliceThickness SpacingBetweenSlices TriggerTime NominalCardiacTriggerDelayTime
    NominalPercentageOfCardiacPhase TemporalPositionIndex TemporalPositionIdentifier NominalInterval
    RRIntervalTimeNominal CardiacRRIntervalSpecified HeartRate NumberOfFrames Rows Columns BitsAllocated BitsStored
    PixelRepresentation PhotometricInterpretation RescaleSlope RescaleIntercept StudyInstanceUID FrameOfReferenceUID
    StudyDate ContentTime FrameReferenceDateTime PatientSize PatientWeight PatientAge PatientBirthDate PatientSex"""
_GROUPS = """SharedFunctionalGroupsSequence PerFrameFunctionalGroupsSequence CardiacSynchronizationSequence
    FrameContentSequence PlanePositionSequence PlaneOrientationSequence PixelMeasuresSequence MRModifierSequence
    PixelValueTransformationSequence MRImageFrameTypeSequence MRImagingModifierSequence
    UnassignedSharedConvertedAttributesSequence UnassignedPerFrameConvertedAttributesSequence"""
_WANTED = {keyword_dict[name]: (name, dictionary_VR(name)) for name in (*_KEYWORDS.split(), *_GROUPS.split())}
_PIXEL_DATA, _PHILIPS_PHASE = 0x7FE00010, 0x20010008
UNDEFINED_LENGTH = 0xFFFFFFFF


class Header(dict[str, tuple]):
    """One image's values by keyword."""

    def __repr__(self) -> str:
        return f"<Header of {len(self)} tags>"  # They name the patient.

    def text(self, name: str) -> str:
        return "\\".join(map(str, self.get(name, ()))).strip(" \0")

    def numbers(self, name: str) -> tuple[float, ...]:
        """Empty where the tag is missing or malformed."""
        return _numbers(self[name]) if name in self else ()

    def number(self, name: str) -> float | None:
        return next(iter(self.numbers(name)), None)

    @property
    def description(self) -> str:
        return " ".join((self.text("SeriesDescription") or self.text("ProtocolName")).split())


@dataclass(frozen=True, repr=False)
class DicomFile:
    """A file that holds images. `offset` and `length` are those of its pixel data's value."""

    path: Path
    header: Header
    syntax: str
    offset: int
    length: int


def open_dicom(path: Path) -> DicomFile | None:
    """None if the file is not DICOM or holds no image."""
    pixels: list[tuple[int, int]] = []

    def at_pixels(tag: int, vr: str | None, length: int) -> bool:
        if int(tag) == _PIXEL_DATA:
            pixels.append((stream.tell(), length))
        return bool(pixels)

    with path.open("rb", buffering=16384) as stream:
        start = stream.read(132)
        marked = start[128:] == b"DICM"
        # Old files have no preamble, and begin with a tag of group 2 or 8.
        if not marked and start[:2] not in (b"\x02\x00", b"\x08\x00"):
            return None
        stream.seek(0)
        with suppress(Exception):  # pydicom has no one exception for a malformed file.
            dataset = read_partial(stream, at_pixels, force=True)
            if pixels:
                encodings = tuple(convert_encodings(dataset.get("SpecificCharacterSet")))
                header = _header(dataset, encodings, in_group=False)
                return DicomFile(path, header, dataset.file_meta.get("TransferSyntaxUID", ""), *pixels[0])
            if _is_whole(dataset, stream.seek(0, os.SEEK_END)):
                return None
    if marked:
        raise LVTrackError(f"{path} is truncated or damaged. Copy or export it again.")
    return None


def frame_headers(header: Header, frames: int) -> list[Header]:
    """A file's header overlaid, for each frame, with the shared and then the per-frame functional groups."""
    shared, own = (header.pop(name, ()) for name in _GROUPS.split()[:2])
    header = Header({**header, **shared[0]}) if shared else header
    return [Header({**header, **groups}) for groups in own] if len(own) == frames else [header] * frames


def _is_whole(dataset: Any, size: int) -> bool:
    """pydicom reads a file that was cut short without a word. Exports do hold objects with no pixels."""
    kind, last = dataset.file_meta.get("MediaStorageSOPClassUID"), list(dataset.values())[-1]
    if kind == uid.EnhancedMRImageStorage:
        return False
    measurable = last.is_raw and last.length != UNDEFINED_LENGTH
    deflated = dataset.file_meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian
    return not measurable or deflated or last.value_tell + last.length == size


def _header(dataset: Dataset, encodings: tuple[str, ...], in_group: bool) -> Header:
    header = Header()
    for element in dataset.values():
        tag = int(element.tag)
        name, vr = _WANTED.get(tag) or (("PhilipsPhase", "IS") if _is_philips_phase(tag, dataset) else ("", ""))
        if not name or not element.value:
            continue
        if isinstance(element, RawDataElement):
            own_vr = vr if element.VR in (None, "UN") else element.VR
            implicit = element.is_implicit_VR or element.VR == "UN"
            convert = _convert if vr == "SQ" and not in_group else _convert_once
            values = convert(own_vr, element.value, implicit, element.is_little_endian, encodings)
        else:
            values = _as_tuple(element.value, encodings)
        header.update(values[0] if vr == "SQ" and in_group and values else {name: values})
    return header


def _is_philips_phase(tag: int, dataset: Dataset) -> bool:
    """A private block is found through its creator (PS3.5 7.8.1). Anonymisers may leave the usual one without any."""
    if tag & 0xFFFF00FF != _PHILIPS_PHASE:
        return False
    creator = dataset.get_item(0x20010000 | tag >> 8 & 0xFF)
    return "PHILIPS IMAGING DD 001" in str(creator.value).upper() if creator else tag == 0x20011008


def _convert(vr: str, value: bytes, implicit: bool, little_endian: bool, encodings: tuple[str, ...]) -> tuple:
    element = RawDataElement(0, vr, len(value), value, 0, implicit, little_endian)  # type: ignore[arg-type]
    return _as_tuple(convert_value(vr, element, list(encodings)), encodings)


# Most values are the same bytes in every file. Converting each once takes up to a quarter off the time to read a study.
_convert_once = lru_cache(maxsize=4096)(_convert)


def _as_tuple(value: Any, encodings: tuple[str, ...]) -> tuple:
    values = value if isinstance(value, MutableSequence) else [value]
    return tuple(_header(item, encodings, in_group=True) if isinstance(item, Dataset) else str(item) for item in values)


@lru_cache(maxsize=4096)
def _numbers(texts: tuple[str, ...]) -> tuple[float, ...]:
    try:
        # Some converters write their locale's decimal comma.
        values = tuple(float(text.replace(",", ".")) for text in texts)
    except ValueError:
        return ()
    return values if math.isfinite(sum(values)) else ()
