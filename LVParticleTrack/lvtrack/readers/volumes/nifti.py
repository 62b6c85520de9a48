"""NIfTI-1 and NIfTI-2 files.

SimpleITK (2.5 and 2.6) is not used here, since it misreads without a word. It takes a truncated or corrupt file for a
whole one, gives `a.nii`'s pixels for `a.nii.gz`, turns NaN into 0, shifts the pixels where `vox_offset` is too small,
drops a stack's shear and ignores a spacing that only the sform holds. It refuses NIfTI-2, and importing it costs 0.27 s
and 130 MB. On sound files the geometry is the same, so results overlay their input in Slicer.
"""

import gzip
import math
import re
import struct
import zlib
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import Any

import numpy as np

from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import Flag
from lvtrack.model.grid import Grid
from lvtrack.readers.volumes.volume import Volume, regular_times_ms

# Each field's (offset, struct format) in NIfTI-1 and in NIfTI-2.
_FIELDS = {
    "dim": ((40, "8h"), (16, "8q")),
    "datatype": ((70, "h"), (12, "h")),
    "pixdim": ((76, "8f"), (104, "8d")),
    "offset": ((108, "f"), (168, "q")),
    "scale": ((112, "2f"), (176, "2d")),
    "units": ((123, "B"), (500, "i")),
    "description": ((148, "80s"), (240, "80s")),
    "codes": ((252, "2h"), (344, "2i")),
    "quaternion": ((256, "6f"), (352, "6d")),
    "sform": ((280, "12f"), (400, "12d")),
}
_TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 32: "c8", 64: "f8", 256: "i1", 512: "u2", 768: "u4", 1024: "i8"}
_TYPES |= {1280: "u8", 1792: "c16"}
_MM_PER_UNIT = {1: 1000.0, 3: 1e-3}
_MS_PER_UNIT = {8: 1000.0, 24: 1e-3}
_SCANNER_NOTE = re.compile(rb"T[ER] ?= ?[\d.]|Time=\d|dcm2nii")
_DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, struct.error)


def read_nifti(path: Path) -> Volume:
    """Read the header now, and the pixels on demand."""
    try:
        with _open(path) as stream:
            header, order = _parse(stream.read(540), path)
    except _DAMAGE as error:
        raise _damaged(path) from error
    rank, *sizes = header["dim"]
    if not 2 <= rank <= 7 or min(sizes[:rank]) < 1 or not header["offset"][0] < 2**40:
        raise _damaged(path)
    columns, rows, slices, *rest = sizes[:rank] + [1] * (7 - rank)
    if sum(size > 1 for size in rest) > 1:
        raise LVTrackError(f"{path.name} has more than four dimensions. Save the cine alone, as a 4-D file.")
    if header["datatype"][0] not in _TYPES:
        raise LVTrackError(f"{path.name} holds colour or other unsupported pixels. Save it with grey values.")
    frames = math.prod(rest)
    matrix, flags = _ijk_to_ras(header, slices, path)
    grid = Grid.from_ijk_to_ras((slices, rows, columns), matrix)
    times_ms = regular_times_ms(header["pixdim"][4], frames, _MS_PER_UNIT.get(header["units"][0] & 56, 1.0))
    if frames > 2 and header["pixdim"][4] not in (0, 1) and _SCANNER_NOTE.search(header["description"][0]):
        message = (
            "The file's time step is the sequence's repetition time, as dcm2niix writes it, and need not be the time "
            "between frames. For rates and times, give the DICOM files."
        )
        times_ms, flags = None, (*flags, Flag("repetition-time", message))
    load = partial(_pixels, path, header, np.dtype(order + _TYPES[header["datatype"][0]]), (frames, *grid.shape))
    return Volume(grid, frames, load, times_ms, path.name, flags)


def _open(path: Path) -> BufferedIOBase:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def _damaged(path: Path) -> LVTrackError:
    return LVTrackError(f"{path.name} is truncated, damaged or not a NIfTI file. Copy or export it again.")


def _parse(raw: bytes, path: Path) -> tuple[dict[str, Any], str]:
    for order in "<>":
        if (size := struct.unpack_from(order + "i", raw)[0]) in (348, 540):
            places = {name: versions[size == 540] for name, versions in _FIELDS.items()}
            header = {name: struct.unpack_from(order + form, raw, at) for name, (at, form) in places.items()}
            # By nifti1.h, the pixels never start before the end of the header and its four extension bytes.
            return header | {"offset": (max(header["offset"][0], size + 4),)}, order
    raise _damaged(path)


def _pixels(path: Path, header: dict[str, Any], dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    pixels, stored = np.empty(shape, np.float32), np.empty(shape[1:], dtype)
    try:
        with _open(path) as stream:
            stream.seek(int(header["offset"][0]))
            for frame in pixels:
                if stream.readinto(stored.view(np.uint8).data) != stored.nbytes:
                    raise _damaged(path)
                frame[:] = np.abs(stored) if dtype.kind == "c" else stored
            stream.read(1)  # Reaching the end is what makes gzip verify its checksum.
    except _DAMAGE as error:
        raise _damaged(path) from error
    slope, intercept = np.nan_to_num(header["scale"])
    if slope != 0 and (slope, intercept) != (1, 0):
        pixels *= slope
        pixels += intercept
    return pixels


def _ijk_to_ras(header: dict[str, Any], slices: int, path: Path) -> tuple[np.ndarray, tuple[Flag, ...]]:
    """The (3, 4) matrix in millimetres."""
    qform_code, sform_code = header["codes"]
    spacing = np.abs(np.nan_to_num(header["pixdim"][1:4], posinf=0))
    if slices == 1 and not spacing[2]:
        spacing[2] = 1.0
    sform = np.reshape(header["sform"], (3, 4))
    lengths = np.linalg.norm(sform[:, :3], axis=0)
    has_sform = sform_code > 0 and np.isfinite(sform).all() and np.linalg.det(sform[:, :3]) != 0
    flags: tuple[Flag, ...] = ()
    # Of pixdim and the sform's scale, one that is all ones is a placeholder.
    if has_sform and not np.allclose(lengths, spacing, 0.01):
        # Of a sheared stack, pixdim may hold the distance between the planes.
        same_voxel = np.allclose([*lengths[:2], abs(np.linalg.det(sform[:, :3]))], [*spacing[:2], spacing.prod()], 0.01)
        if not spacing.all() or np.allclose(spacing, 1) or same_voxel:
            spacing, qform_code = lengths, 0
        elif not np.allclose(lengths, 1):
            both = (" x ".join(f"{value:.3g}" for value in values) for values in (spacing, lengths))
            message = "The header gives two spacings. Its pixdim, {}, is used, and not its sform's, {}.".format(*both)
            flags = (Flag("conflicting-spacing", message),)
    if not spacing.all():
        raise LVTrackError(f"{path.name} has no pixel spacing. Set it in the file, or export the study again.")

    axes = sform[:, :3] / lengths if has_sform else np.eye(3)
    skew = np.abs(axes.T @ axes - np.eye(3))
    sheared = skew[2].max() > 0.02
    trusted = np.allclose(lengths, spacing, 0.01) and (sheared or (sform_code == 1 and skew.max() < 1e-4))
    if has_sform and (trusted or qform_code <= 0):
        count = 2 if sheared else 3
        if skew[0, 1] < 0.05:
            left, _, right = np.linalg.svd(axes[:, :count], full_matrices=False)
            axes[:, :count] = left @ right
        origin = sform[:, 3]
    elif qform_code > 0:
        axes, origin = _rotation(*header["quaternion"][:3]), header["quaternion"][3:]
        axes[:, 2] *= -1 if header["pixdim"][0] < 0 else 1
    else:
        axes, origin = np.diag([-1.0, -1.0, 1.0]), np.zeros(3)
    return np.column_stack([axes * spacing, origin]) * _MM_PER_UNIT.get(header["units"][0] & 7, 1.0), flags


def _rotation(b: float, c: float, d: float) -> np.ndarray:
    """The rotation of a unit quaternion, from its vector part."""
    from scipy.spatial.transform import Rotation

    scalar_squared = 1 - (b * b + c * c + d * d)
    scalar = math.sqrt(scalar_squared) if scalar_squared > 1e-7 else 0.0  # Less is float32 rounding.
    return Rotation.from_quat([b, c, d, scalar]).as_matrix()
