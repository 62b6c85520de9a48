"""DICOM files, classic and enhanced, to loose 2-D images."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from lvtrack.model.checks import MAX_FILES, MAX_PIXELS
from lvtrack.model.errors import LVTrackError
from lvtrack.model.grid import Grid
from lvtrack.readers.dicom.header import Header, frame_headers, open_dicom
from lvtrack.readers.dicom.pixels import PixelData
from lvtrack.readers.planes import ImagePlane


@dataclass(frozen=True, eq=False, repr=False)
class DicomImage:
    """`plane` is None where the header lacks the image's geometry."""

    header: Header
    plane: ImagePlane | None


@contextmanager
def lenient() -> Iterator[None]:
    """Silence pydicom about invalid UIDs, dates and character sets, none of which matter here."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pydicom")
        yield


def read_images(path: Path) -> list[DicomImage]:
    """The images in a file, without their pixels. There are none if it is not DICOM or has no pixels."""
    if (file := open_dicom(path)) is None:
        return []
    frames = int(file.header.number("NumberOfFrames") or 1)
    pixels = PixelData(file, frames)
    total = frames * pixels.rows * pixels.columns
    if frames > 1 and (frames > MAX_FILES or total > MAX_PIXELS):
        raise LVTrackError(
            f"{path} holds {frames:,} images and {total:,} pixels, and the limits are {MAX_FILES:,} and {MAX_PIXELS:,}."
        )
    headers = frame_headers(file.header, frames)
    return [DicomImage(header, _plane(header, pixels, frame)) for frame, header in enumerate(headers)]


def _plane(header: Header, pixels: PixelData, frame: int) -> ImagePlane | None:
    position = header.numbers("ImagePositionPatient")
    thickness_mm = abs(header.number("SpacingBetweenSlices") or header.number("SliceThickness") or 8.0)
    steps_mm = _steps_mm(header.numbers("ImageOrientationPatient"), header.numbers("PixelSpacing"), thickness_mm)
    if steps_mm is None or len(position) != 3:
        return None
    rate = header.number("HeartRate")
    intervals = ("NominalInterval", "RRIntervalTimeNominal", "CardiacRRIntervalSpecified")
    interval_ms = next(filter(None, map(header.number, intervals)), 60_000 / rate if rate else None)
    trigger_ms, delay_ms = header.number("TriggerTime"), header.number("NominalCardiacTriggerDelayTime")
    if pixels.frames > 1 and delay_ms is not None:
        trigger_ms = None  # It is the file's, and not this frame's.
    percent_ms = (header.number("NominalPercentageOfCardiacPhase") or 0) * (interval_ms or 0) / 100
    timed = trigger_ms is not None or delay_ms is not None or "NominalPercentageOfCardiacPhase" in header
    others = ("NominalPercentageOfCardiacPhase", "PhilipsPhase", "TemporalPositionIndex", "TemporalPositionIdentifier")
    number = header.text("SeriesNumber")
    instance = header.number("InstanceNumber")
    acquired = _acquisition_clock(header)
    return ImagePlane(
        Grid((1, pixels.rows, pixels.columns), np.array(position), steps_mm),
        partial(pixels.rescaled, frame, header.number("RescaleSlope") or 1.0, header.number("RescaleIntercept") or 0.0),
        time_ms=(trigger_ms or delay_ms or percent_ms) if timed else None,
        phase_keys=(delay_ms, *map(header.number, others)),
        instance=instance if pixels.frames == 1 else (instance or 0) * pixels.frames + frame,
        interval_ms=interval_ms if interval_ms and 100 < interval_ms < 5000 else None,
        series=(header.text("SeriesInstanceUID"), number),
        series_name=number,
        clocks=(acquired, _clock(header.text("FrameReferenceDateTime") or header.text("ContentTime"))),
        acquired=(acquired, header.number("AcquisitionNumber") or 0.0),
        source=(str(pixels.path), frame),
    )


def _acquisition_clock(header: Header) -> float:
    time = header.text("AcquisitionTime")
    stamp = header.text("FrameAcquisitionDateTime") or (time and header.text("AcquisitionDate") + time)
    return _clock(stamp or header.text("AcquisitionDateTime"))


def _clock(stamp: str) -> float:
    """A date and time as a number that grows with them. Invalid dates do no harm."""
    digits = re.match(r"\d+(\.\d+)?", stamp.replace(":", ""))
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
