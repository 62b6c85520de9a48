"""Label the adults' stacks with release 0.2.0: `python -m training.heart.first_labels FOLDER`, with it installed.

The network learns from these labels wherever nothing was drawn.
"""

import argparse
import os
from pathlib import Path
from typing import Any

import numpy as np

import lvtrack
from training import exams

SLICE_SPACING_MM = 9.0
"""The exams carry no spacing. Their slices lie 8 or 10 mm apart."""
SIEMENS = "siemens-whole-exam"


def save(path: Path, result: Any, skipped_slices: int) -> None:
    """Each array starts with (frames, slices). Labels hold the whole outlines, also where only a part counts."""
    left = result.delineation.lv
    frames = range(len(left.share))
    arrays = {
        "left": np.array([left.contours.labels(frame) for frame in frames]),
        "right": np.array([result.labels(frame) == 3 for frame in frames]),
        "right_share": result.delineation.rv.share,
    }
    padded = {
        name: np.pad(array, [(0, 0), (skipped_slices, 0)] + [(0, 0)] * (array.ndim - 2))
        for name, array in arrays.items()
    }
    np.savez_compressed(path, allow_pickle=False, **padded)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    data = Path(os.environ["LVTRACK_DATA"])
    spacing_mm = (SLICE_SPACING_MM, exams.PIXEL_MM, exams.PIXEL_MM)
    for stack in exams.stacks(data):
        if stack.drawings:
            first = stack.drawings[0].slice  # That release refuses some stacks that reach far into the atria.
            result = lvtrack.track(stack.images[:, first:], spacing_mm=spacing_mm, rv=True)
            save(folder / f"{stack.name}.npz", result, first)
    save(folder / f"{SIEMENS}.npz", lvtrack.track(data / "studies" / SIEMENS, rv=True), 0)


if __name__ == "__main__":
    main()
