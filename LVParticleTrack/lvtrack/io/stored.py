"""A Segmentation as bytes, without loss: what result folders and saved scenes keep, and every later release reads."""

import io
import json
import zipfile
import zlib
from dataclasses import asdict

import numpy as np

from lvtrack.contours import Contours
from lvtrack.errors import LVTrackError
from lvtrack.flags import Flag
from lvtrack.grid import Grid
from lvtrack.segmentation.outcome import Segmentation

FORMAT_VERSION = 1


def encode_segmentation(segmentation: Segmentation) -> bytes:
    """A NumPy `.npz` archive of everything but the method's cache."""
    contours = segmentation.contours
    arrays = {
        "format_version": FORMAT_VERSION,
        "shape": contours.grid.shape,
        "origin_mm": contours.grid.origin_mm,
        "steps_mm": contours.grid.steps_mm,
        "centre_mm": contours.centre_mm,
        "endo_mm": contours.endo_mm,
        "epi_mm": contours.epi_mm,
        "base_first": contours.base_first,
        "spread_mm": contours.spread_mm,
        "volume_draws_ml": segmentation.volume_draws_ml,
        "flags": json.dumps([asdict(flag) for flag in segmentation.flags], default=int).encode(),
    }
    archive = io.BytesIO()
    np.savez(archive, **{name: value for name, value in arrays.items() if value is not None})  # type: ignore[arg-type]
    return archive.getvalue()


def decode_segmentation(content: bytes) -> Segmentation:
    """The inverse of `encode_segmentation`."""
    try:
        with np.load(io.BytesIO(content)) as archive:
            arrays = dict(archive)
        check_version(int(arrays["format_version"]), FORMAT_VERSION)
        grid = Grid(tuple(arrays["shape"].tolist()), arrays["origin_mm"], arrays["steps_mm"])
        borders = (arrays[name] for name in ("centre_mm", "endo_mm", "epi_mm"))
        contours = Contours(grid, *borders, bool(arrays["base_first"]), arrays.get("spread_mm"))
        flags = tuple(Flag(**fields) for fields in json.loads(arrays["flags"].item()))
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError) as error:
        raise LVTrackError("The stored contours are damaged. Restore them from a copy, or track again.") from error
    return Segmentation(contours, flags, arrays.get("volume_draws_ml"))


def check_version(stored: int, newest_known: int) -> None:
    """Refuse a format that only a later release can read whole."""
    if stored > newest_known:
        raise LVTrackError(f"This result is in format {stored}, from a newer LVParticleTrack. Update it, then retry.")
