"""What the two long-axis networks see and say. Training and tracking share this file, so they cannot drift apart.

The finder looks at a whole image. The reader looks through a window that is turned and scaled to the left ventricle.
Points are complex numbers, x + iy.
"""

from typing import Any

import numpy as np

TISSUES = ("background", "cavity", "wall", "rv", "la", "ra")
LANDMARKS = (
    "mitral_left",  # Septal with four chambers, anterior with two, and shared with the aortic valve with three.
    "mitral_right",
    "aortic",  # The hinge on the septum.
    "tricuspid_septal",
    "tricuspid_lateral",
    "lv_apex",
    "rv_apex",
    "mitral_middle",
)
TISSUE_MAPS = slice(len(TISSUES))
LANDMARK_MAPS = slice(len(TISSUES), len(TISSUES) + len(LANDMARKS))
"""Both networks give the logits of each tissue, and then those of a heat map for each landmark."""
CONTENTS = ("2ch", "3ch", "4ch", "mirrored", "other")
"""The reader's logits for its whole window. One more follows these: that the plane misses the long axis.

They say which way round the window lies. The view's name is truer from the landmarks that are present."""
HEAT_SD = 1.0
"""The width, in samples, of the heat map of a landmark whose place is certain."""
ABSENT_LOGIT = 5.0
"""A landmark's log odds of being in the window are the logarithm of its heat map's sum, less this."""
CHANNELS = 4


def _lattice(rows: int, columns: int, origin: complex) -> np.ndarray:
    return (np.arange(columns) + 1j * np.arange(rows)[:, None] - origin).astype(np.complex64)


FINDER_STEP_MM = 4.5
FINDER_WINDOW_MM = _lattice(80, 80, 39.5 + 39.5j) * FINDER_STEP_MM
"""(rows, columns) samples about the middle of the image."""
READER_STEP = 1 / 42
READER_WINDOW = _lattice(96, 80, 50 + 44j) * READER_STEP
"""(rows, columns) samples, in lengths of the cavity at ED. The mitral valve's middle is then at 0, and the apex at 1j.
The right ventricle, or else the anterior wall, lies to the left."""


def subdivided(window: np.ndarray) -> np.ndarray:
    """(2 rows, 2 columns) points, four to each sample. They show the leaflets and the thin walls of the atria."""
    rows, columns = window.shape
    step = abs(window[0, 1] - window[0, 0])
    return window[0, 0] + _lattice(2 * rows, 2 * columns, 0.5 + 0.5j) * (step / 2)


def channels(images: Any) -> Any:
    """NumPy or PyTorch images (n, 2 rows, 2 columns) of a subdivided window, as input (n, rows, columns, CHANNELS).

    Each is freed of its scale and offset, and its bright fat is subdued.
    """
    centred = images - images.mean((1, 2))[:, None, None]
    scores = centred / (abs(centred).mean((1, 2))[:, None, None] + 1e-6)
    scores = scores / (1 + abs(scores) / 4)
    count, rows, columns = scores.shape
    blocks = scores.reshape(count, rows // 2, 2, columns // 2, 2).swapaxes(2, 3)
    return blocks.reshape(count, rows // 2, columns // 2, CHANNELS)
