"""A training set as one small file, so that the machine which trains needs neither the scans nor their readers."""

import io
from pathlib import Path

import numpy as np
from PIL import Image


def save(path: Path, images: np.ndarray, labels: dict[str, np.ndarray], jpeg_quality: int = 92) -> None:
    """Stores 8-bit images (n, rows, columns) as JPEG, and the other arrays exactly."""
    encoded = [_encode(image, jpeg_quality) for image in images]
    arrays = labels | {"jpeg": np.concatenate(encoded), "jpeg_ends": np.cumsum([len(one) for one in encoded])}
    np.savez_compressed(path, allow_pickle=False, **arrays)


def load(path: Path) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The images and the other arrays."""
    with np.load(path) as pack:
        arrays = dict(pack)
    encoded = np.split(arrays.pop("jpeg"), arrays.pop("jpeg_ends")[:-1])
    return np.stack([np.asarray(Image.open(io.BytesIO(one.tobytes()))) for one in encoded]), arrays


def _encode(image: np.ndarray, quality: int) -> np.ndarray:
    buffer = io.BytesIO()
    Image.fromarray(image).save(buffer, "JPEG", quality=quality, optimize=True)
    return np.frombuffer(buffer.getvalue(), np.uint8)
