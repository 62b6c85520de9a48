"""A short name for a value, which changes when the value does."""

import hashlib
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

_RESOLUTION = 1e-5
_ROUNDING_POINT = 0.318
"""Typed coordinates often end in a 5, where the least error would tip the usual rounding either way."""


def fingerprint(value: Any) -> str:
    """Of numbers, text, bytes, arrays, and sequences or dataclasses of them. A file's rounding does not change it.

    Results store the fingerprints of their stages' inputs, so this function's answers must never change.
    """
    return hashlib.sha256(_content(value)).hexdigest()[:16]


def _content(value: Any) -> bytes:
    if isinstance(value, bytes):
        return value
    if isinstance(value, float | np.ndarray):
        steps = np.floor(np.asarray(value) / _RESOLUTION + _ROUNDING_POINT)
        return steps.astype("<i8").tobytes()
    if is_dataclass(value):
        value = [type(value).__name__, *(getattr(value, item.name) for item in fields(value))]
    if isinstance(value, tuple | list):
        return b"(" + b",".join(map(_content, value)) + b")"
    return str(value).encode()
