"""A lab's model as a file: a NumPy archive of three small arrays, and JSON under "document"."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from lvtrack.model.errors import LVTrackError
from lvtrack.model.lab_model import LabModel
from lvtrack.store import schema
from lvtrack.store.codecs import Archive
from lvtrack.store.older.models import with_networks

_ARRAYS = ("endo_mm", "epi_mm", "valve_mm")
_MOST_BYTES = 100_000
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError, NotImplementedError, RuntimeError)


def encode_model(model: LabModel, agreement: dict[str, Any]) -> bytes:
    """`agreement` is kept for the reader, and shapes nothing."""
    document = schema.LAB_MODEL.write(model, Archive())
    arrays = {name: document.pop(name) for name in _ARRAYS}
    document |= {"format_version": schema.FORMAT_VERSION, "checksum": model.checksum, "agreement": agreement}
    file = io.BytesIO()
    np.savez(file, document=json.dumps(document).encode(), **arrays)
    return file.getvalue()


def read_model(path: Path) -> LabModel:
    try:
        with zipfile.ZipFile(path) as listing:
            if sum(entry.file_size for entry in listing.infolist()) > _MOST_BYTES:
                raise ValueError
        with np.load(path) as arrays:
            document = json.loads(arrays["document"].item())
            if document["format_version"] > schema.FORMAT_VERSION:
                raise LVTrackError(f"{path} is from a newer LVParticleTrack. Update it, then retry.")
            stored = document | {name: arrays[name] for name in _ARRAYS}
        model = schema.LAB_MODEL.read(with_networks(stored), Archive())
        if model.checksum != document["checksum"]:
            raise ValueError
    except OSError as error:
        raise LVTrackError(f"Cannot read the model {path}: {error.strerror}.") from error
    except _DAMAGE as error:
        raise LVTrackError(f"{path} is damaged, or is not a model that `lvtrack adapt` wrote.") from error
    return model
