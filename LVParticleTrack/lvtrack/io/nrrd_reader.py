"""NRRD files, among them Slicer's volume sequences, and MetaImage files."""

import re
from functools import partial
from itertools import islice, takewhile
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from lvtrack.errors import LVTrackError
from lvtrack.grid import Grid
from lvtrack.io.volume import Volume, regular_times_ms

_MM_PER_UNIT = {"": 1.0, "mm": 1.0, "cm": 10.0, "m": 1000.0, "um": 1e-3, "µm": 1e-3, "micron": 1e-3, "microns": 1e-3}
_MS_PER_UNIT = {"ms": 1.0, "s": 1000.0}


def read_nrrd(path: Path) -> Volume:
    """Read the header now, and the pixels on demand."""
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    reader.SetImageIO("NrrdImageIO" if path.suffix.lower() in (".nrrd", ".nhdr") else "MetaImageIO")
    try:
        reader.ReadImageInformation()
    except RuntimeError as error:
        raise _unreadable(path, error) from error
    fields = _header_fields(path)
    rank, components = reader.GetDimension(), reader.GetNumberOfComponents()
    if not 2 <= rank <= 4 or (rank == 4 and components > 1):
        raise LVTrackError(f"{path.name} has more than four dimensions, or one. Save the cine alone, as a 4-D file.")
    if "color" in fields.get("kinds", "").lower():
        raise LVTrackError(f"{path.name} holds colour pixels. Save it with grey values.")
    columns, rows, slices, frames = (*reader.GetSize(), 1, 1)[:4]
    frames *= components

    unit = next(iter(re.findall(r'"(.*?)"', fields.get("space units", ""))), "").lower()
    if unit not in _MM_PER_UNIT:
        raise LVTrackError(f"{path.name} gives lengths in the unknown unit `{unit}`. Save it in millimetres.")
    steps, origin, space = np.eye(3), np.zeros(3), min(rank, 3)
    steps[:space, :space] = (np.reshape(reader.GetDirection(), (rank, rank)) * reader.GetSpacing())[:space, :space]
    origin[:space] = reader.GetOrigin()[:space]
    grid = Grid((slices, rows, columns), origin * _MM_PER_UNIT[unit], steps * _MM_PER_UNIT[unit])
    times_ms = regular_times_ms(reader.GetSpacing()[3], frames) if rank == 4 else _listed_times_ms(fields, frames)
    return Volume(grid, frames, partial(_pixels, reader, path, (frames, *grid.shape)), times_ms, path.name)


def _unreadable(path: Path, error: RuntimeError) -> LVTrackError:
    detail = re.sub(r"^.*(\]|0x\w+\)?:) ", "", str(error).strip().splitlines()[-1])
    return LVTrackError(f"{path.name} is truncated, damaged or in an unsupported layout ({detail}). Export it again.")


def _header_fields(path: Path) -> dict[str, str]:
    """The header's lines by name, since SimpleITK passes on neither units nor axis kinds."""
    with path.open(encoding="utf-8", errors="replace") as stream:
        lines = takewhile(str.strip, islice(iter(partial(stream.readline, 65536), ""), 2000))
        return {name: value.lstrip("=").strip() for name, _, value in (line.partition(":") for line in lines)}


def _listed_times_ms(fields: dict[str, str], frames: int) -> np.ndarray | None:
    """The index values of a Slicer sequence or multi-volume, where they are times."""
    if fields.get("MultiVolume.FrameIdentifyingDICOMTagName") == "TriggerTime":
        values, unit = fields.get("MultiVolume.FrameLabels", "").split(","), "ms"
    else:
        values = (fields.get("axis 0 index values") or fields.get("axis 3 index values", "")).split()
        unit = "".join(re.findall(r'"(m?s)"', fields.get("units", "")))
    try:
        times = np.array(values, float)
    except ValueError:
        return None
    steps = np.diff(times)
    if unit not in _MS_PER_UNIT or len(times) != frames or (steps <= 0).any() or (steps == 1).all():
        return None
    return times * _MS_PER_UNIT[unit]


def _pixels(reader: sitk.ImageFileReader, path: Path, shape: tuple[int, ...]) -> np.ndarray:
    try:
        pixels = sitk.GetArrayFromImage(reader.Execute())
    except RuntimeError as error:
        raise _unreadable(path, error) from error
    return (np.moveaxis(pixels, -1, 0) if reader.GetNumberOfComponents() > 1 else pixels).reshape(shape)
