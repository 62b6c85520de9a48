"""The pixels of a DICOM file."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import uid

from lvtrack.checks import check_size
from lvtrack.errors import LVTrackError

PIXEL_DATA = 0x7FE00010
_ENCAPSULATED = 0xFFFFFFFF
_LAYOUT = ("Rows", "Columns", "SamplesPerPixel", "BitsAllocated", "BitsStored", "PixelRepresentation")


@dataclass(eq=False)
class PixelData:
    """Where a file's stored values are. Plain ones are read straight from `offset`, with no second parse."""

    path: Path
    frames: int
    rows: int
    columns: int
    bits: int
    bits_stored: int
    signed: bool
    syntax: str
    offset: int
    length: int
    _decoded: dict[int, np.ndarray] = field(default_factory=dict)

    @classmethod
    def describe(cls, path: Path, dataset: Any, header: Mapping[str, Any], tag_offset: int, length: int) -> "PixelData":
        implicit = getattr(dataset, "original_encoding", None) or (dataset.read_implicit_vr,)
        return cls(
            path,
            int(header.get("NumberOfFrames", b"").strip(b" \0") or 1),
            header["Rows"],
            header["Columns"],
            header["BitsAllocated"],
            header.get("BitsStored", header["BitsAllocated"]),
            bool(header.get("PixelRepresentation")),
            dataset.file_meta.get("TransferSyntaxUID", ""),
            tag_offset + (8 if implicit[0] else 12),
            length,
        )

    def rescaled(self, frame: int, slope: float, intercept: float) -> np.ndarray:
        """(rows, columns) values of one frame."""
        check_size(1, 1, self.rows, self.columns)
        if self.bits not in (8, 16, 32) or not 0 < self.bits_stored <= self.bits:
            raise LVTrackError(f"{self.path} has {self.bits}-bit pixels, which cannot be read. Export it again.")
        try:
            stored = self._decompressed(frame) if self.length == _ENCAPSULATED else self._native(frame)
        except LVTrackError:
            raise
        except Exception as error:  # Neither pydicom nor SimpleITK has one exception for a malformed file.
            raise LVTrackError(
                f"The pixels of {self.path} are truncated, damaged or in an unsupported compression. "
                "Copy or export it again."
            ) from error
        if spare := self.bits - self.bits_stored:
            stored = (stored << spare) >> spare
        return stored if (slope, intercept) == (1, 0) else stored * np.float32(slope) + np.float32(intercept)

    def _native(self, frame: int) -> np.ndarray:
        dtype = np.dtype(f"{'<>'[self.syntax == uid.ExplicitVRBigEndian]}{'ui'[self.signed]}{self.bits // 8}")
        size = self.rows * self.columns * dtype.itemsize
        if not 0 <= self.length - self.frames * size < size / 8:
            raise ValueError("The pixel data's length does not match the image's size.")
        if self.syntax == uid.DeflatedExplicitVRLittleEndian:
            if frame not in self._decoded:
                pixels = np.frombuffer(
                    pydicom.dcmread(self.path).PixelData, dtype, self.frames * size // dtype.itemsize
                )
                self._decoded = dict(enumerate(pixels.reshape(self.frames, self.rows, self.columns)))
            return self._decoded.pop(frame)
        with self.path.open("rb", buffering=0) as stream:
            stream.seek(self.offset + frame * size)
            return np.frombuffer(stream.read(size), dtype).reshape(self.rows, self.columns)

    def _decompressed(self, frame: int) -> np.ndarray:
        if frame not in self._decoded:
            self._decoded = dict(enumerate(self._decode().reshape(self.frames, self.rows, self.columns)))
        return self._decoded.pop(frame)

    def _decode(self) -> np.ndarray:
        """SimpleITK has every codec but applies one rescale to all frames, so it gets a copy with pixels alone."""
        import SimpleITK as sitk

        source = pydicom.dcmread(self.path, force=True, specific_tags=[*_LAYOUT, "PixelData"])
        bare = pydicom.Dataset({source[name].tag: source[name] for name in (*_LAYOUT, "PixelData")})
        bare.file_meta = pydicom.dataset.FileMetaDataset()
        bare.file_meta.TransferSyntaxUID = uid.UID(self.syntax)
        bare.SOPClassUID = bare.file_meta.MediaStorageSOPClassUID = (
            uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage
        )
        bare.SOPInstanceUID = bare.file_meta.MediaStorageSOPInstanceUID = uid.UID("2.25.1")
        bare.PhotometricInterpretation, bare.HighBit, bare.NumberOfFrames = (
            "MONOCHROME2",
            self.bits_stored - 1,
            self.frames,
        )
        bare.preamble = bytes(128)
        if int(pydicom.__version__.split(".")[0]) < 3:
            bare.is_little_endian, bare.is_implicit_VR = True, False
        with tempfile.TemporaryDirectory() as folder:
            bare.save_as(copy := Path(folder, "pixels.dcm"))
            return sitk.GetArrayFromImage(sitk.ReadImage(str(copy), imageIO="GDCMImageIO"))
