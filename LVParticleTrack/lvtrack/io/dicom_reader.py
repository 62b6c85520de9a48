"""DICOM files, classic and enhanced, to loose planes."""

import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import uid
from pydicom.charset import convert_encodings, decode_bytes
from pydicom.dataset import Dataset
from pydicom.filereader import read_partial
from pydicom.tag import Tag

from lvtrack.checks import MAX_FRAMES, MAX_SLICES
from lvtrack.errors import LVTrackError
from lvtrack.grid import Grid
from lvtrack.io.dicom_pixels import PIXEL_DATA, PixelData
from lvtrack.io.planes import Plane

_TEXT = """SpecificCharacterSet ImageType FrameType Modality SeriesDescription ProtocolName PatientID
    PatientName SeriesInstanceUID BodyPartExamined ScanningSequence SequenceName Tagging PhaseContrast InversionRecovery
    AcquisitionContrast ComplexImageComponent PhotometricInterpretation AcquisitionDate AcquisitionTime
    AcquisitionDateTime FrameAcquisitionDateTime SeriesNumber AcquisitionNumber InstanceNumber NumberOfFrames
    ImagePositionPatient ImageOrientationPatient PixelSpacing SliceThickness SpacingBetweenSlices RescaleSlope
    RescaleIntercept TriggerTime TemporalPositionIdentifier NominalInterval HeartRate InversionTime"""
_BINARY = dict.fromkeys(
    ("Rows", "Columns", "SamplesPerPixel", "BitsAllocated", "BitsStored", "PixelRepresentation"), "H"
)
_BINARY |= dict.fromkeys(("NominalCardiacTriggerDelayTime", "RRIntervalTimeNominal", "CardiacRRIntervalSpecified"), "d")
_BINARY |= {"NominalPercentageOfCardiacPhase": "f", "TemporalPositionIndex": "I"}
_NAMES = {int(Tag(name)): name for name in (*_TEXT.split(), *_BINARY)} | {0x20011008: "PhilipsPhase"}
_SHARED, _PER_FRAME = 0x52009229, 0x52009230
_WANTED = [Tag(tag) for tag in (*_NAMES, _SHARED, _PER_FRAME)]
_GROUPS = """CardiacSynchronizationSequence FrameContentSequence PlanePositionSequence PlaneOrientationSequence
    PixelMeasuresSequence PixelValueTransformationSequence MRImageFrameTypeSequence MRModifierSequence
    MRImagingModifierSequence"""
_GROUP_TAGS = [Tag(name) for name in _GROUPS.split()]


class Header(dict[str, Any]):
    """One image's tags by keyword, undecoded: pydicom's checked conversion costs more than reading the file."""

    def text(self, name: str) -> str:
        return self.get(name, b"").decode("latin-1").strip(" \0")

    def numbers(self, name: str) -> tuple[float, ...]:
        """Empty where the tag is missing or malformed."""
        return _numbers(self.get(name, b""))

    def number(self, name: str) -> float | None:
        return self.get(name) if name in _BINARY else next(iter(self.numbers(name)), None)

    @property
    def description(self) -> str:
        raw = self.get("SeriesDescription", b"").strip() or self.get("ProtocolName", b"")
        return _decoded(raw, self.text("SpecificCharacterSet"))


@dataclass(frozen=True, eq=False)
class DicomImage:
    """`plane` is None where the header lacks the image's geometry."""

    header: Header
    plane: Plane | None


class DamagedFile(LVTrackError):
    """A DICOM file that ends early or cannot be parsed."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is truncated or damaged. Copy or export it again.")


@contextmanager
def lenient() -> Iterator[None]:
    """Silence pydicom about invalid UIDs, dates and character sets, none of which matter here."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pydicom")
        yield


def read_images(path: Path) -> list[DicomImage]:
    """The images in a file, without their pixels. There are none if it is not DICOM or has no pixels."""
    with path.open("rb") as stream:
        start = stream.read(132)
        marked = start[128:] == b"DICM"
        # Old files have no preamble, and begin with a tag of group 2 or 8.
        if not marked and start[:2] not in (b"\x02\x00", b"\x08\x00"):
            return []
        stream.seek(0)
        lengths = []

        def at_pixels(tag: int, vr: str | None, length: int) -> bool:
            if int.__eq__(tag, PIXEL_DATA):
                lengths.append(length)
            return bool(lengths)

        try:
            dataset = read_partial(stream, at_pixels, force=True, specific_tags=_WANTED)
            header = _header(dataset)
            if not lengths:
                if marked and _lost_its_pixels(dataset, header, stream.tell() > path.stat().st_size):
                    raise DamagedFile(path)
                return []
            pixels = PixelData.describe(path, dataset, header, stream.tell(), lengths[0])
            if pixels.frames > MAX_SLICES * MAX_FRAMES:
                raise LVTrackError(
                    f"{path} holds {pixels.frames:,} images, past the limit of {MAX_SLICES * MAX_FRAMES:,}."
                )
            headers = _frame_headers(dataset, header, pixels.frames)
        except LVTrackError:
            raise
        except Exception as error:  # pydicom has no one exception for a malformed file.
            if marked:
                raise DamagedFile(path) from error
            return []
    return [DicomImage(header, _plane(header, pixels, frame)) for frame, header in enumerate(headers)]


def _lost_its_pixels(dataset: Any, header: Header, overrun: bool) -> bool:
    """Whether a file with no pixels is an image cut short, and not one of the other objects that exports hold."""
    kind = dataset.file_meta.get("MediaStorageSOPClassUID")
    if kind == uid.MRImageStorage:
        return overrun or "Rows" not in header
    return kind == uid.EnhancedMRImageStorage or "TransferSyntaxUID" not in dataset.file_meta


def _header(dataset: Dataset) -> Header:
    header = Header()
    for element in dataset.values():
        name, value = _NAMES.get(int(element.tag)), element.value
        if name is None or not value:
            continue
        if name in _BINARY:
            header[name] = struct.unpack_from("><"[element.is_little_endian] + _BINARY[name], value)[0]  # type: ignore[union-attr]
        elif isinstance(value, bytes):
            header[name] = value
        else:  # pydicom has already decoded the character set's name.
            header[name] = (value if isinstance(value, str) else "\\".join(value)).encode()
    return header


def _frame_headers(dataset: Dataset, header: Header, frames: int) -> list[Header]:
    """The file's header, overlaid with the shared and then the per-frame functional groups."""

    def overlaid(base: Header, groups: Dataset) -> Header:
        merged = Header(base)
        for tag in _GROUP_TAGS:
            for item in groups[tag].value[:1] if tag in groups else ():
                merged.update(_header(item))
        return merged

    for groups in dataset[_SHARED].value if _SHARED in dataset else ():
        header = overlaid(header, groups)
    per_frame = dataset[_PER_FRAME].value if _PER_FRAME in dataset else ()
    return [overlaid(header, groups) for groups in per_frame] if len(per_frame) == frames else [header] * frames


def _plane(header: Header, pixels: PixelData, frame: int) -> Plane | None:
    position = header.numbers("ImagePositionPatient")
    thickness_mm = abs(header.number("SpacingBetweenSlices") or header.number("SliceThickness") or 8.0)
    steps_mm = _steps_mm(header.numbers("ImageOrientationPatient"), header.numbers("PixelSpacing"), thickness_mm)
    if steps_mm is None or len(position) != 3:
        return None
    rate = header.number("HeartRate")
    intervals = ("NominalInterval", "RRIntervalTimeNominal", "CardiacRRIntervalSpecified")
    interval_ms = next(filter(None, map(header.number, intervals)), 60_000 / rate if rate else None)
    trigger_ms, delay_ms = header.number("TriggerTime"), header.number("NominalCardiacTriggerDelayTime")
    percent_ms = (header.number("NominalPercentageOfCardiacPhase") or 0) * (interval_ms or 0) / 100
    timed = trigger_ms is not None or delay_ms is not None or "NominalPercentageOfCardiacPhase" in header
    others = ("NominalPercentageOfCardiacPhase", "PhilipsPhase", "TemporalPositionIndex", "TemporalPositionIdentifier")
    number = header.text("SeriesNumber")
    instance = header.number("InstanceNumber")
    return Plane(
        Grid((1, pixels.rows, pixels.columns), np.array(position), steps_mm),
        partial(pixels.rescaled, frame, header.number("RescaleSlope") or 1.0, header.number("RescaleIntercept") or 0.0),
        time_ms=(trigger_ms or delay_ms or percent_ms) if timed else None,
        phase_keys=(delay_ms, *map(header.number, others)),
        instance=instance if pixels.frames == 1 else (instance or 0) * pixels.frames + frame,
        interval_ms=interval_ms if interval_ms and 100 < interval_ms < 5000 else None,
        series=(header.text("SeriesInstanceUID"), number),
        series_name=number,
        acquired=(_clock(header), header.number("AcquisitionNumber") or 0.0),
        source=(str(pixels.path), frame),
    )


def _clock(header: Header) -> float:
    """The acquisition's date and time as a number that grows with them. Invalid dates do no harm."""
    time = header.text("AcquisitionTime").replace(":", "")
    stamp = header.text("FrameAcquisitionDateTime") or (time and header.text("AcquisitionDate") + time)
    digits = re.match(r"\d+(\.\d+)?", stamp or header.text("AcquisitionDateTime"))
    return float(digits[0]) if digits else 0.0


@lru_cache(maxsize=64)
def _steps_mm(cosines: tuple[float, ...], spacing_mm: tuple[float, ...], thickness_mm: float) -> np.ndarray | None:
    if len(cosines) != 6 or len(spacing_mm) != 2 or min(spacing_mm) <= 0:
        return None
    left, lengths, right = np.linalg.svd(np.reshape(cosines, (2, 3)), full_matrices=False)
    if np.abs(lengths - 1).max() > 0.05:
        return None
    along_row, down_column = left @ right
    # PixelSpacing gives the distance between rows first.
    axes = np.column_stack([along_row, down_column, np.cross(along_row, down_column)])
    return axes * (spacing_mm[1], spacing_mm[0], thickness_mm)


@lru_cache(maxsize=4096)
def _numbers(raw: bytes) -> tuple[float, ...]:
    try:
        # Some converters write their locale's decimal comma.
        values = tuple(float(part) for part in raw.rstrip(b"\0").replace(b",", b".").split(b"\\"))
    except ValueError:
        return ()
    return values if np.isfinite(sum(values)) else ()


@lru_cache(maxsize=256)
def _decoded(raw: bytes, character_set: str) -> str:
    return " ".join(decode_bytes(raw, convert_encodings(character_set.split("\\")), set()).strip("\0").split())
