"""The trained networks, on NumPy."""

import hashlib
from functools import cache
from pathlib import Path

WEIGHTS = Path(__file__).with_name("weights")


@cache
def checksum() -> str:
    """Names the shipped weights: 16 hex digits that change with any of them."""
    content = b"".join(path.read_bytes() for path in sorted(WEIGHTS.glob("*.npz")))
    return hashlib.sha256(content).hexdigest()[:16]
