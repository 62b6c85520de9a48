"""Writes 4-D NIfTI-1 files.

The header is packed here because SimpleITK's writer squares up a sheared stack, which moves its slices.
"""

import struct
import zlib
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from lvtrack.model.cine import Cine
from lvtrack.model.contours import CAVITY
from lvtrack.model.edits import unpack
from lvtrack.model.grid import Grid
from lvtrack.model.labels import BARE_CAVITY, label_volume
from lvtrack.model.result import Result
from lvtrack.readers.volumes.volume import to_file_order

_CODE_AND_BITS = {"uint8": (2, 8), "int16": (4, 16), "float32": (16, 32)}
_SCANNER_FRAME, _MILLIMETRES, _SECONDS = 1, 2, 8
_GZIP_WINDOW = 31


def label_map(result: Result) -> bytes:
    """The content of `labels.nii.gz`."""
    right = ", 3 RV cavity" * bool(result.delineation.rv)
    description = f"1 cavity, 2 myocardium{right}; papillary muscles count as {result.settings.papillary}"
    return nifti_file(result.cine, map(result.labels, range(result.cine.frames)), "uint8", description)


def image_file(cine: Cine) -> bytes:
    """The stacked cine on the labels' grid, with its values unchanged."""
    with np.errstate(invalid="ignore"):
        whole = all(np.array_equal(volume, volume.astype(np.int16)) for volume in cine.images)
    return nifti_file(cine, cine.images, "int16" if whole else "float32", "Short-axis cine")


def first_label_map(cine: Cine, packed: bytes) -> bytes:
    """The segmentation of frame 0 that a run started from."""
    return nifti_file(replace(cine, images=cine.images[:1]), [unpack(packed, cine.grid.shape)], "uint8", "Frame 0")


def given_label_map(result: Result) -> bytes:
    """The painted and imported images alone."""
    cine = result.cine
    volumes = (label_volume(result.edits.painted, frame, cine.grid) for frame in range(cine.frames))
    return nifti_file(cine, (np.where(each == BARE_CAVITY, CAVITY, each) for each in volumes), "uint8", "Given images")


def nifti_file(cine: Cine, volumes: Iterable[np.ndarray], kind: str, description: str) -> bytes:
    """A `.nii.gz` file on the input's own grid, packed a frame at a time. `kind` is NumPy's name."""
    packer = zlib.compressobj(level=1, wbits=_GZIP_WINDOW, strategy=zlib.Z_RLE)
    parts: list[bytes] = []
    for volume in volumes:
        voxels, grid = to_file_order(volume, cine)
        if not parts:
            parts.append(packer.compress(_header(cine, grid, kind, description)))
        parts.append(packer.compress(np.ascontiguousarray(voxels, kind).data))
    return b"".join([*parts, packer.flush()])


def _header(cine: Cine, grid: Grid, kind: str, description: str) -> bytearray:
    from scipy.spatial.transform import Rotation

    affine = grid.ijk_to_ras()[:3]
    along, down = (affine[:, :2] / grid.pixel_mm).T
    rotation = np.column_stack([along, down, np.cross(along, down)])
    quaternion = Rotation.from_matrix(rotation).as_quat(canonical=True)
    handedness = np.sign(rotation[:, 2] @ affine[:, 2])
    step_s, units = 1.0, _MILLIMETRES
    if cine.times_ms is not None and cine.frames > 1:
        step_s, units = float(np.diff(cine.times_ms).mean()) / 1000, _MILLIMETRES | _SECONDS

    header = bytearray(352)
    struct.pack_into("<i", header, 0, 348)
    struct.pack_into("<8h", header, 40, 4, *grid.shape[::-1], cine.frames, 1, 1, 1)
    struct.pack_into("<2h", header, 70, *_CODE_AND_BITS[kind])
    struct.pack_into("<8f", header, 76, handedness, *grid.pixel_mm, grid.slice_spacing_mm, step_s, 1, 1, 1)
    struct.pack_into("<2f", header, 108, len(header), 1)
    struct.pack_into("<B", header, 123, units)
    struct.pack_into("80s", header, 148, description.encode())
    struct.pack_into("<2h", header, 252, _SCANNER_FRAME, _SCANNER_FRAME)
    struct.pack_into("<18f", header, 256, *quaternion[:3], *affine[:, 3], *affine.ravel())
    struct.pack_into("4s", header, 344, b"n+1")
    return header
