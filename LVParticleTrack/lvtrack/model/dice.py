"""The overlap of two masks."""

import numpy as np


def dice(first: np.ndarray, second: np.ndarray) -> float:
    """Dice's coefficient of two boolean masks. It is 1 if both are empty."""
    total = np.count_nonzero(first) + np.count_nonzero(second)
    return float(2 * np.count_nonzero(first & second) / total) if total else 1.0
