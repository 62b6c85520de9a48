"""Whole Sunnybrook exams: short-axis stacks and long-axis cines, with their model-labelled outlines.

Outlines are (points, 2). Points are (x, y) in an image's pixels, with 0 at the first pixel's centre.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

PIXEL_MM = 1.35
"""The files carry no spacing. The studies that do have 1.29 to 1.37 mm."""
FRAMES = 20

EVALUATION_SUBJECTS = frozenset({"SC-HF-I-02", "SC-HF-I-05"})
"""These are among the evaluation cases, and are never loaded."""


@dataclass(frozen=True, eq=False)
class BasalDrawing:
    """The structures beside the left ventricle on one image: rv, outflow, ra and la. One not listed is absent."""

    phase: str
    frame: int
    slice: int
    outlines: list[tuple[str, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Stack:
    """A short-axis cine.

    images: (frames, slices, rows, columns) in 8 bits, from base to apex. Each was scaled to its own maximum.
    corner: (x, y) of their first pixel in the whole image, on which the experts drew.
    slice_numbers: each slice's place in the acquired stack, which may have had more.
    phase_frames: the frame of "ed" and of "es". It is empty where nothing was drawn.
    wrong_contours: for "lv" and "rv", the (frame, slice) at ED or ES on which release 0.2.0 is plainly wrong.
    """

    name: str
    subject: str
    images: np.ndarray
    corner: tuple[int, int]
    slice_numbers: list[int]
    phase_frames: dict[str, int]
    drawings: list[BasalDrawing]
    wrong_contours: dict[str, set[tuple[int, int]]]


@dataclass(frozen=True, eq=False)
class LongAxisDrawing:
    """One frame's lv_endo, lv_epi, la, rv and ra, and the hinges (2, 2) of its mitral, aortic and tricuspid valves.

    Only those that the view shows are listed. The tricuspid valve's septal hinge comes first.
    """

    phase: str
    frame: int
    outlines: dict[str, np.ndarray]
    hinges: dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class LongAxisCine:
    """A "2ch", "3ch" or "4ch" view. Of its images (frames, slices, rows, columns), only `slice` is on the axis."""

    name: str
    subject: str
    view: str
    quality: str
    images: np.ndarray
    slice: int
    drawings: list[LongAxisDrawing]


def stacks(data: Path) -> Iterator[Stack]:
    for path, subject, entry in _entries(data, "short_axis"):
        drawings = [_basal_drawing(drawn) for drawn in entry.get("drawn", [])]
        wrong = entry.get("release_0.2.0_wrong", {"lv": [], "rv": []})
        yield Stack(
            name=_name(path),
            subject=subject,
            images=_read_tiles(path),
            corner=tuple(entry["corner"]),
            slice_numbers=entry["slice_index"],
            phase_frames={drawing.phase: drawing.frame for drawing in drawings},
            drawings=drawings,
            wrong_contours={ventricle: set(map(tuple, images)) for ventricle, images in wrong.items()},
        )


def long_axis_cines(data: Path) -> Iterator[LongAxisCine]:
    for path, subject, entry in _entries(data, "long_axis"):
        yield LongAxisCine(
            name=_name(path),
            subject=subject,
            view=entry["view"],
            quality=entry["quality"],
            images=_read_tiles(path),
            slice=entry["slice"],
            drawings=[_long_axis_drawing(drawn) for drawn in entry["drawn"]],
        )


def _entries(data: Path, kind: str) -> Iterator[tuple[Path, str, dict[str, Any]]]:
    """Each cine's file, subject and description."""
    for path in sorted((data / "exams").glob("*/exam.json")):
        exam = json.loads(path.read_text())
        if exam["subject"] not in EVALUATION_SUBJECTS:
            for entry in exam[kind]:
                yield path.with_name(entry["file"]), exam["subject"], entry


def _name(path: Path) -> str:
    return f"{path.parent.name}-{path.stem}"


def _read_tiles(path: Path) -> np.ndarray:
    """A file holds square tiles: a row for each slice, and a column for each frame."""
    sheet = np.asarray(Image.open(path))
    side = sheet.shape[1] // FRAMES
    return sheet.reshape(-1, side, FRAMES, side).transpose(2, 0, 1, 3)


def _basal_drawing(drawn: dict[str, Any]) -> BasalDrawing:
    outlines = [(outline["structure"], np.array(outline["points"])) for outline in drawn["outlines"]]
    return BasalDrawing(drawn["phase"], drawn["frame"], drawn["slice"], outlines)


def _long_axis_drawing(drawn: dict[str, Any]) -> LongAxisDrawing:
    outlines = {structure: np.array(points) for structure, points in drawn["outlines"].items()}
    hinges = {valve: np.array(drawn[valve]) for valve in ("mitral", "aortic", "tricuspid") if drawn.get(valve)}
    return LongAxisDrawing(drawn["phase"], drawn["frame"], outlines, hinges)
