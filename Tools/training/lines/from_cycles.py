"""Examples from whole cycles: the Sunnybrook exams and the Siemens exam.

The installed method draws their borders. `ends.csv` is model-labelled, from pictures of ED and ES. It gives each
stack's valve plane and the tip of its cavity, in slices from the first, and its last slice that shows wall. A slice
lies in the valve plane when wall surrounds half of its blood.
"""

import csv
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import lvtrack
from lvtrack.model import polar
from training import exams
from training.lines import sunnybrook
from training.lines.example import CAP_LEVEL, Example, Source, convex_hull

_SLICE_SPACING_MM = 9.0  # The exams have 8 or 10.
_TRACKED_ATRIAL_SLICES = 2
_BASAL_LEVELS = (-0.25, 0.15)
_HIGHEST_ATRIAL_LEVEL = -0.45
_HIGHEST_OUTLINED_LEVEL = -0.03
_END_SD_SLICES = 0.2
_GAP_WALL_MM = 2.0
"""The epicardium of a line through a gap lies this far out, so that it joins its neighbours'."""


@dataclass(frozen=True, eq=False)
class _Tracked:
    """A cine from base to apex, with its labels. The arrays start with the axes (frames, slices).

    borders_mm: (..., 2, lines) endo and epi. contraction: (frames,) 0 at ED and 1 at ES.
    """

    images: np.ndarray
    pixel_mm: float
    centre_mm: np.ndarray
    borders_mm: np.ndarray
    counted: np.ndarray
    contraction: np.ndarray
    ends: dict[str, float]


def sunnybrook_examples(data: Path) -> Iterator[Example]:
    """Every basal image, and every second frame of the other slices."""
    ends = _read_ends()
    for stack in exams.stacks(data):
        tracked = _track(stack.images, exams.PIXEL_MM, _SLICE_SPACING_MM, ends[stack.name])
        offsets_mm = _expert_offsets_mm(data, stack, tracked)
        for frame, index in np.ndindex(stack.images.shape[:2]):
            phase = "es" if tracked.contraction[frame] > 0.5 else "ed"
            is_wrong = (stack.phase_frames.get(phase), index) in stack.wrong_contours["lv"]
            example = _example(tracked, frame, index, outlined=not is_wrong)
            if _BASAL_LEVELS[0] < example.level < _BASAL_LEVELS[1]:
                example = replace(example, source=Source.BASE)
            elif (frame + index) % 2:
                continue
            at_ed_mm, at_es_mm = offsets_mm[:, index]
            offset_mm = at_ed_mm + tracked.contraction[frame] * (at_es_mm - at_ed_mm)
            yield replace(example, expert_offset_mm=offset_mm * (example.gap == 0))


def siemens_examples(data: Path) -> Iterator[Example]:
    cine = lvtrack.read(data / "studies" / "siemens-whole-exam")
    images = cine.images[:, ::-1]
    tracked = _track(images, cine.grid.pixel_mm[0], cine.grid.slice_spacing_mm, _read_ends()["siemens-whole-exam"])
    for frame, index in np.ndindex(images.shape[:2]):
        yield replace(_example(tracked, frame, index, outlined=True), source=Source.SIEMENS)


def _read_ends() -> dict[str, dict[str, float]]:
    rows = csv.DictReader(Path(__file__).with_name("ends.csv").read_text().splitlines())
    return {row["stack"]: {name: float(value) for name, value in row.items() if name != "stack"} for row in rows}


def _track(images: np.ndarray, pixel_mm: float, spacing_mm: float, ends: dict[str, float]) -> _Tracked:
    """Slices far from the ventricle are not tracked. They take the centre of the nearest that is."""
    slices = np.arange(images.shape[1])
    first = max(round(ends["valve_ed"]) - _TRACKED_ATRIAL_SLICES, 0)
    last = min(int(ends["last_wall"]) + 1, slices[-1])
    part = images[:, first : last + 1].astype(np.float32)
    ventricle = lvtrack.track(part, spacing_mm=(spacing_mm, pixel_mm, pixel_mm)).delineation.lv
    nearest = np.clip(slices, first, last) - first
    borders_mm = np.stack([ventricle.lines.endo_mm, ventricle.lines.epi_mm], axis=2)[:, nearest]
    middle = (slices > ends["valve_es"] + 0.5) & (slices < ends["apex_es"])
    area_mm2 = polar.area_mm2(borders_mm[:, middle, 0]).sum(axis=1)
    return _Tracked(
        images=images,
        pixel_mm=pixel_mm,
        centre_mm=ventricle.lines.centre_mm[:, nearest],
        borders_mm=borders_mm,
        counted=ventricle.share[:, nearest] > 0,
        contraction=(area_mm2.max() - area_mm2) / np.ptp(area_mm2),
        ends=ends,
    )


def _example(tracked: _Tracked, frame: int, index: int, outlined: bool) -> Example:
    ends = tracked.ends
    contraction = tracked.contraction[frame]
    valve = np.interp(contraction, [0, 1], [ends["valve_ed"], ends["valve_es"]])
    apex = np.interp(contraction, [0, 1], [ends["apex_ed"], ends["apex_es"]])
    level = (index - valve) / (apex - valve)
    example = Example(Source.CYCLE, tracked.images[frame, index], tracked.pixel_mm, tracked.centre_mm[frame, index])
    if index > ends["last_wall"] or level < _HIGHEST_ATRIAL_LEVEL:
        return example

    endo_mm, epi_mm = tracked.borders_mm[frame, index]
    if level >= 1:
        cap = replace(example, level=CAP_LEVEL, endo_mm=np.zeros(polar.LINES), gap=np.zeros(polar.LINES))
        return replace(cap, epi_mm=epi_mm) if tracked.counted[frame, index] else cap

    between_phases = 4 * contraction * (1 - contraction)  # The ends were read at ED and ES alone.
    example = replace(example, level=level, level_sd=_END_SD_SLICES * (1 + between_phases / 2) / (apex - valve))
    if not outlined or level < _HIGHEST_OUTLINED_LEVEL or not endo_mm.any():
        return example
    gap = epi_mm <= endo_mm
    epi_mm = np.where(gap, endo_mm + _GAP_WALL_MM, epi_mm)
    if not gap.any():
        endo_mm = np.minimum(endo_mm + contraction * (convex_hull(endo_mm) - endo_mm), epi_mm - 1)
    return replace(example, endo_mm=endo_mm, epi_mm=epi_mm, gap=gap.astype(float))


def _expert_offsets_mm(data: Path, stack: exams.Stack, tracked: _Tracked) -> np.ndarray:
    """(2 phases, slices, 2 borders, lines) how far outside the tracked borders the experts drew, or 0."""
    offsets_mm = np.zeros((2, *tracked.borders_mm.shape[1:]))
    for mask in sunnybrook.masks(data, stack.subject):
        if mask.slice_number not in stack.slice_numbers:
            continue
        index = stack.slice_numbers.index(mask.slice_number)
        centre_mm = tracked.centre_mm[mask.frame, index] + np.array(stack.corner) * exams.PIXEL_MM
        shift_mm = centre_mm - mask.centre_mm
        if np.hypot(*shift_mm) < 0.7 * mask.borders_mm[0].min():
            drawn_mm = polar.recentre(mask.borders_mm, shift_mm)
            offset_mm = drawn_mm - tracked.borders_mm[mask.frame, index, : len(drawn_mm)]
            offsets_mm[int(mask.is_systolic), index, : len(drawn_mm)] = offset_mm
    return offsets_mm
