"""Gather the training set into one file: `python -m training.views.pack DATA PACK.npz`.

Each plane is a cine of FRAMES images, SIDE_PX square. The pack's arrays have a row for each plane or for each drawing.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy import ndimage

from lvtrack.model.cine import Cine
from lvtrack.observation.views import CONTENTS, LANDMARKS
from lvtrack.phantom import Heart, Scan, make_phantom
from lvtrack.phantom.heart import squeeze_curve
from lvtrack.phantom.long_axis import PhantomView, make_view
from lvtrack.readers.study import read_study
from training import exams, packs
from training.exams import FRAMES, PIXEL_MM, LongAxisDrawing
from training.views import labels

SIDE_PX = 256
_PHANTOMS = 18
_PLANES_PER_STACK = 2
_RIGHT_HEART_SERIES = ("19001", "22001")  # Of the Siemens exam: two chambers, and the outflow tract.


@dataclass(frozen=True, eq=False)
class Plane:
    """images: (FRAMES, rows, columns) in 8 bits. drawings: ED first. An off-axis plane has those of its true view."""

    subject: str
    content: str
    images: np.ndarray
    drawings: list[LongAxisDrawing] = field(default_factory=list)
    on_axis: bool = True


def real_views(data: Path) -> Iterator[Plane]:
    for cine in exams.long_axis_cines(data):
        for index in range(cine.images.shape[1]):
            yield Plane(cine.subject, cine.view, cine.images[:, index], cine.drawings, index == cine.slice)


def phantom_views(rng: np.random.Generator) -> Iterator[Plane]:
    """The self-test and the demonstration track the phantom, so the networks must know it."""
    es_frame = int(squeeze_curve(FRAMES).argmax())
    for seed in range(_PHANTOMS):
        heart = Heart(*rng.uniform((20, 68, 6, 0.2, 4), (34, 100, 15, 0.75, 16)))
        name = CONTENTS[seed % 3]
        view = make_view(heart, Scan(FRAMES, pixel_mm=PIXEL_MM, seed=100 + seed), name)
        drawings = [_phantom_drawing(view, name, "ed", 0), _phantom_drawing(view, name, "es", es_frame)]
        yield Plane("phantom", name, _as_bytes(view.cine.images[:, 0]), drawings)


def other_planes(data: Path, rng: np.random.Generator) -> Iterator[Plane]:
    """Images with no long axis of the left ventricle, each with the heart near its middle."""
    for stack in exams.stacks(data):
        for _ in range(_PLANES_PER_STACK):
            yield Plane(stack.subject, "other", _centred(_assorted(stack.images, rng)))
    phantom = make_phantom(frames=FRAMES, pixel_mm=PIXEL_MM).cine
    for _ in range(_PLANES_PER_STACK):
        yield Plane("phantom", "other", _centred(_as_bytes(_assorted(phantom.images, rng))))
    for series in _RIGHT_HEART_SERIES:
        yield Plane("siemens", "other", _resampled(read_study(data / "studies" / "siemens-whole-exam", series)))


def save(path: Path, planes: list[Plane]) -> None:
    drawn = [(index, drawing) for index, plane in enumerate(planes) if plane.on_axis for drawing in plane.drawings]
    row_of = {drawing: row for row, (_, drawing) in enumerate(drawn)}
    shares = [np.rint(255 * labels.tissue_shares(drawing, SIDE_PX)).astype(np.uint8) for _, drawing in drawn]
    arrays = {
        "subject": [plane.subject for plane in planes],
        "content": [CONTENTS.index(plane.content) for plane in planes],
        "on_axis": [plane.on_axis for plane in planes],
        "ed_drawing": [row_of[plane.drawings[0]] if plane.drawings else -1 for plane in planes],
        "drawing_plane": [index for index, _ in drawn],
        "drawing_frame": [drawing.frame for _, drawing in drawn],
        "drawing_tissues": shares,
        "drawing_landmarks": np.reshape([labels.landmarks(drawing) for _, drawing in drawn], (-1, len(LANDMARKS))),
    }
    images = np.concatenate([_padded(plane.images) for plane in planes])
    packs.save(path, images, {name: np.array(rows) for name, rows in arrays.items()})


def _phantom_drawing(view: PhantomView, name: str, phase: str, frame: int) -> LongAxisDrawing:
    curves = {key: curve_mm[frame] / PIXEL_MM for key, curve_mm in view.curves_mm.items()}
    hinges = {"mitral": curves["la"][[0, -1]]}
    if name == "3ch":
        hinges = {"mitral": curves["la"][[-1, 0]], "aortic": np.array([curves["endo"][0], curves["la"][0]])}
    if name == "4ch":
        hinges["tricuspid"] = curves["rv"][[0, -1]]
    curves["lv_endo"] = curves.pop("endo")
    curves["lv_epi"] = curves.pop("epi")
    return LongAxisDrawing(phase, frame, curves, hinges)


def _assorted(stack: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """FRAMES images of a stack (FRAMES, slices, rows, columns), from all of its slices."""
    return stack[np.arange(FRAMES), rng.permutation(FRAMES) % stack.shape[1]]


def _as_bytes(images: np.ndarray) -> np.ndarray:
    return np.rint(255 * images.clip(0) / images.max()).astype(np.uint8)


def _resampled(cine: Cine) -> np.ndarray:
    frames = np.arange(FRAMES) * cine.frames // FRAMES
    zoom = (1, *cine.grid.pixel_mm[::-1] / PIXEL_MM)
    return _centred(_as_bytes(ndimage.zoom(cine.images[frames, 0], zoom, order=1)))


def _centred(images: np.ndarray) -> np.ndarray:
    """The middle SIDE_PX of each side. Edge pixels extend out, as they do when a window leaves the image."""
    rows, columns = (np.clip(np.arange(SIDE_PX) + (size - SIDE_PX) // 2, 0, size - 1) for size in images.shape[1:])
    return images[:, rows[:, None], columns]


def _padded(images: np.ndarray) -> np.ndarray:
    return np.pad(images, [(0, 0), *((0, SIDE_PX - size) for size in images.shape[1:])], "edge")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("pack", type=Path)
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    save(arguments.pack, [*real_views(arguments.data), *phantom_views(rng), *other_planes(arguments.data, rng)])


if __name__ == "__main__":
    main()
