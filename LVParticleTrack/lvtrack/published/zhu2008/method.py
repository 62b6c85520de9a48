"""The method's entry point: where the surfaces start, and the S-step from there."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lvtrack.model.cine import Cine
from lvtrack.model.delineation import Delineation
from lvtrack.model.flags import Flag
from lvtrack.model.landmarks import Landmarks
from lvtrack.published.common.constants import DEFAULT_METHOD_PROGRESS
from lvtrack.published.common.diastole import better_start
from lvtrack.published.zhu2008.s_step import segment
from lvtrack.published.zhu2008.start import start_from_labels
from lvtrack.runtime.progress import Progress, portion


def delineate(
    cine: Cine,
    landmarks: Landmarks,
    first_labels: np.ndarray | None,
    default_method: Callable[[Progress], Delineation],
    progress: Progress,
) -> Delineation:
    """Start from the labels (slices, rows, columns) of frame 0 or, with none, from `default_method`."""
    if first_labels is not None:
        start = start_from_labels(first_labels, cine, landmarks)
        return segment(cine, start, progress, landmarks).as_delineation()
    default = default_method(portion(progress, 0, DEFAULT_METHOD_PROGRESS))
    start = default.lv.rings
    found = segment(cine, start, portion(progress, DEFAULT_METHOD_PROGRESS, 1), landmarks)
    start_frame = better_start(cine, start)
    inherited = (flag for flag in default.flags if _bears_on_start(flag, start_frame))
    found = replace(found, flags=(*inherited, *found.flags))
    return replace(found.as_delineation(), model=default.model)


def _bears_on_start(flag: Flag, start_frame: int) -> bool:
    """The default method's other frames are not used. A stack that stops short does so on all."""
    return flag.frame in (None, start_frame) or flag.code.endswith("-not-covered")
