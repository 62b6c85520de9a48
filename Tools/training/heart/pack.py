"""Gather the training set into one file: `python -m training.heart.pack FIRST_LABELS PACK.npz`."""

import argparse
import os
from itertools import chain
from pathlib import Path

import numpy as np
from scipy import ndimage

from lvtrack.observation.heart import Region, window_scale
from training import packs
from training.exams import PIXEL_MM
from training.heart import adults, child_stacks, phantoms
from training.heart.labels import LabelledCine

_JPEG_QUALITY = 85
_USUAL_WALL_MM = 7.0


def rows_of(cine: LabelledCine) -> dict[str, np.ndarray]:
    """A row for each image, frame by frame.

    inside, known: a bit for each region. centre_px, left_radius_mm: the left ventricle's (x, y) and size.
    axis: the window's x axis, as a complex number whose size is its scale.
    slices, slice, to_other_phase: the stack's length, the image's place in it, and how many rows on its other phase is.
    phase: the image's contraction less that of its other phase.
    """
    frames, slices = cine.acquired.shape
    frame, index = np.divmod(np.arange(frames * slices), slices)
    other = np.where(cine.contraction > 0.5, cine.contraction.argmin(), cine.contraction.argmax())[frame]
    centres_px = _centres_px(cine.inside[:, :, Region.LEFT_VENTRICLE])
    rows = {
        "images": cine.images,
        "inside": np.packbits(cine.inside, axis=2, bitorder="little")[:, :, 0],
        "known": np.packbits(cine.known, axis=2, bitorder="little")[:, :, 0],
        "depth_mm": cine.depth_mm.astype(np.float32),
        "acquired": cine.acquired,
        "centre_px": centres_px,
        "left_radius_mm": _radius_mm(cine.inside[:, :, Region.LEFT_VENTRICLE] | cine.inside[:, :, Region.LEFT_WALL]),
    }
    return {name: array.reshape(frames * slices, *array.shape[2:]) for name, array in rows.items()} | {
        "axis": np.full(len(frame), _axis(cine, centres_px), np.complex64),
        "slices": np.full(len(frame), slices),
        "slice": index,
        "to_other_phase": (other - frame) * slices,
        "phase": (cine.contraction[frame] - cine.contraction[other]).astype(np.float32),
        "is_child": np.full(len(frame), cine.source == "child"),
        "is_phantom": np.full(len(frame), cine.source == "phantom"),
        "is_ed_or_es": np.isin(cine.contraction[frame], (0, 1)),
    }


def _centres_px(cavities: np.ndarray) -> np.ndarray:
    """(frames, slices, 2) from the nearest slice that has a cavity."""
    centres_px = np.zeros((*cavities.shape[:2], 2), np.float32)
    for frame, stack in enumerate(cavities):
        present = np.flatnonzero(stack.any(axis=(1, 2)))
        for index in range(len(stack)):
            nearest = present[np.abs(present - index).argmin()]
            centres_px[frame, index] = ndimage.center_of_mass(stack[nearest])[::-1]
    return centres_px


def _radius_mm(masks: np.ndarray) -> np.ndarray:
    """(...) of the discs with the areas of masks (..., rows, columns)."""
    return PIXEL_MM * np.sqrt(masks.sum(axis=(-2, -1), dtype=np.float32) / np.float32(np.pi))


def _axis(cine: LabelledCine, centres_px: np.ndarray) -> complex:
    ed = int(cine.contraction.argmin())
    below_valve = ~(cine.depth_mm[ed, :, 1] < 0)
    index, y, x = np.nonzero(cine.inside[ed, :, Region.RIGHT_VENTRICLE] & below_valve[:, None, None])
    offsets = x + 1j * y - centres_px[ed, index] @ [1, 1j]
    towards = np.sum(np.exp(1j * np.angle(offsets)))
    cavity_radius_mm = _radius_mm(cine.inside[ed, :, Region.LEFT_VENTRICLE]).max()
    return complex(window_scale(cavity_radius_mm + _USUAL_WALL_MM) * towards / abs(towards))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first_labels", type=Path)
    parser.add_argument("pack", type=Path)
    arguments = parser.parse_args()
    data = Path(os.environ["LVTRACK_DATA"])
    cines = chain(
        child_stacks.labelled_children(data),
        [adults.siemens(data, arguments.first_labels)],
        adults.sunnybrook(data, arguments.first_labels),
        phantoms.labelled_phantoms(),
    )
    parts = [rows_of(cine) for cine in cines]
    rows = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    packs.save(arguments.pack, rows.pop("images"), rows, _JPEG_QUALITY)


if __name__ == "__main__":
    main()
