"""Whether the pixels bear out the header: frames are the phases of one beat, and slices a stack.

A slice shows the same chest on every frame, and only the heart moves, out and back. Along the stack
everything changes, and never returns. Each limit lies between what sound and spoiled copies of the
development scans gave.
"""

import numpy as np

from lvtrack.model.image_checks.beat import check_beat
from lvtrack.model.image_checks.magnitude import check_magnitude
from lvtrack.model.image_checks.order import check_axes, check_stack
from lvtrack.model.image_checks.summaries import LEAST_PHASES, summarise, without_spots

__all__ = ["check_images", "without_spots"]

_LEAST_SLICES = 6


def check_images(images: np.ndarray, spacing_mm: float, blank: np.ndarray, noise: np.ndarray) -> None:
    """Refuse (frames, slices, rows, columns) images that are not a gated stack in order.

    blank, noise: (frames, slices) masks of the empty images, which have their own flag.
    """
    subsampled, thumbnails, edges = summarise(images)
    empty = blank | noise
    fullest_frame = int(empty.sum(axis=1).argmin())
    shown = ~empty[fullest_frame]
    check_magnitude(subsampled, thumbnails, blank, noise)
    if len(images) > 1 and shown.any():
        check_axes(edges, empty, fullest_frame, spacing_mm)
    if shown.sum() >= _LEAST_SLICES:
        check_stack(edges[fullest_frame, shown], spacing_mm)
    if len(images) >= LEAST_PHASES:
        check_beat(thumbnails, empty)
