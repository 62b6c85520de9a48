"""A result as bytes, less the short-axis images: what folders and scenes keep, and every later release reads.

Everything is stored, so opening derives nothing anew. `schema.py` names the parts.
"""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from lvtrack.model.cine import Cine, Exam
from lvtrack.model.errors import LVTrackError, OtherImages
from lvtrack.model.flags import SHORT_AXIS
from lvtrack.model.grid import Grid
from lvtrack.model.result import Result
from lvtrack.model.settings import Settings
from lvtrack.store import schema
from lvtrack.store.codecs import Archive, mapping
from lvtrack.store.older.models import with_networks

_ADVICE = "Restore it from a copy, or track again."
_SAME_PLACE_MM = 0.02
_SAME_BRIGHTNESS = 1e-3
_BRIGHTNESS_STRIDE = 7
_LONG_AXIS = mapping(schema.LONG_AXIS_CINE)


def encode_result(result: Result) -> bytes:
    """A NumPy `.npz` archive. Its entry "document" is JSON, in which {"array": name} stands for another entry."""
    archive = Archive()
    if result.exam.has_stack:
        for name in ("centre_mm", "endo_mm", "epi_mm"):  # Other programs read these by name.
            archive.add(getattr(result.contours, name), name)
    archive.add(brightness(result.cine), "brightness")
    document = {
        "format_version": schema.FORMAT_VERSION,
        "cine": schema.cine_facts(result.cine),
        "has_stack": result.exam.has_stack,
        "long_axis": _LONG_AXIS.write(result.exam.long_axis, archive),
        **schema.RESULT.write(result, archive),
    }
    file = io.BytesIO()
    np.savez(file, document=json.dumps(document).encode(), **archive.arrays)
    return file.getvalue()


def decode_result(content: bytes, cine: Cine, saved: dict[str, Any] | None = None, advice: str = _ADVICE) -> Result:
    """The inverse of `encode_result`. Raises OtherImages unless `cine` holds the images that were tracked.

    saved: the numbers that were kept beside an archive of format 1, which has none, laid out as in `metrics.json`.
    """
    with reading_stored(advice):
        document, arrays = open_archive(content)
        archive = Archive(dict(arrays), {SHORT_AXIS: cine})
        stored_grid = schema.GRID.read(document["cine"], archive)
        if not (same_place(cine.grid, stored_grid) and same_brightness(brightness(cine), arrays["brightness"])):
            raise OtherImages(
                "These are not the images that the stored result was made from. Open those, or track again."
            )
        if document["format_version"] < schema.FORMAT_VERSION:
            from lvtrack.store.older.results import migrated

            return migrated(document, archive, saved or {})
        read_long_axis(document, archive)
        exam = Exam(archive.views)
        if not document.get("has_stack", True):
            exam = Exam(exam.long_axis, read_as=cine)
        return schema.RESULT.read(document, archive, exam=exam)


def open_archive(content: bytes) -> tuple[dict[str, Any], Any]:
    """The document, and the arrays by name. Each array is read when it is asked for."""
    arrays = np.load(io.BytesIO(content))
    document = json.loads(arrays["document"].item())
    check_version(document["format_version"], schema.FORMAT_VERSION)
    return document, arrays


def read_long_axis(document: dict[str, Any], archive: Archive) -> None:
    """Add the stored views' cines to the archive's, since their chambers lie on their grids."""
    archive.views |= _LONG_AXIS.read(document["long_axis"], archive)


def encode_settings(settings: Settings) -> dict[str, Any]:
    return schema.SETTINGS.write(settings, Archive())


def decode_settings(stored: dict[str, Any]) -> Settings:
    """Of any format."""
    return schema.SETTINGS.read(stored | {"model": with_networks(stored.get("model"))}, Archive())


@contextmanager
def reading_stored(advice: str = _ADVICE) -> Iterator[None]:
    """Whatever goes wrong in reading what we wrote ourselves is damage."""
    try:
        yield
    except (LVTrackError, MemoryError):
        raise
    except Exception as error:
        raise LVTrackError(f"The stored result is damaged. {advice}") from error


def check_version(stored: int, newest_known: int) -> None:
    """Refuse a format that only a later release can read whole."""
    if stored > newest_known:
        raise LVTrackError(f"This result is in format {stored}, from a newer LVParticleTrack. Update it, then retry.")


def same_place(one: Grid, other: Grid) -> bool:
    return one.shape == other.shape and np.allclose(one.ijk_to_ras(), other.ijk_to_ras(), rtol=0, atol=_SAME_PLACE_MM)


def same_brightness(one: np.ndarray, other: np.ndarray) -> bool:
    return one.shape == other.shape and np.allclose(one, other, rtol=0, atol=_SAME_BRIGHTNESS)


def brightness(cine: Cine) -> np.ndarray:
    """(frames, slices) relative mean of each image. Unlike a checksum, it survives rounding by another reader."""
    sample = cine.images[..., ::_BRIGHTNESS_STRIDE, ::_BRIGHTNESS_STRIDE]
    means = np.abs(sample).mean(axis=(2, 3), dtype=float)
    return means / max(means.max(), 1e-30)
