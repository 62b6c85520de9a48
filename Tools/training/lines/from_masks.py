"""Examples from the single images that experts drew on. The installed networks give them both borders."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.special import softmax

from lvtrack.model import polar
from lvtrack.model.contours import trace_labels
from lvtrack.observation import inputs, unet
from lvtrack.observation.lines import LINE_NETWORKS
from training import children, exams
from training.lines import sunnybrook
from training.lines.example import Example, Source, convex_hull

_LINES = np.arange(polar.LINES)
_LINE_ORDERS = (_LINES, np.roll(_LINES, 5)[::-1])
_LEVEL_SD_SLICES = 0.45
_LEAST_WALL_MM = 2.0
_CHILD_MASK_EXCESS = 1.06
"""In radius. It is a first guess, which the networks correct image by image."""
_CHILD_SHAPE_SLACK_MM = 1.5


def adult_examples(data: Path) -> Iterator[Example]:
    """Sunnybrook's images, which unlike the exams' are not compressed. The base is left to the whole cycles."""
    for subject, systolic in product(sunnybrook.subjects(data), (False, True)):
        masks = [mask for mask in sunnybrook.masks(data, subject) if mask.is_systolic == systolic]
        length = len(masks)
        for index, mask in enumerate(masks[1:], start=1):
            example = Example(Source.EXPERT, mask.image, exams.PIXEL_MM, mask.centre_mm)
            endo_mm, epi_mm, _ = _read_borders(example)
            if systolic:
                endo_mm = convex_hull(endo_mm)
            offset_mm = np.zeros((2, polar.LINES))
            drawn = slice(len(mask.borders_mm))
            offset_mm[drawn] = mask.borders_mm - np.array([endo_mm, epi_mm])[drawn]
            example = replace(example, level=(index + 0.4) / length, level_sd=_LEVEL_SD_SLICES / length)
            yield _outlined(replace(example, expert_offset_mm=offset_mm), endo_mm, epi_mm, np.zeros(polar.LINES))


def child_examples(data: Path) -> Iterator[Example]:
    """The left ventricles with the slices above them, and places with none: right ventricles, and past the apex."""
    for folder, phase in product(children.subjects(data, set_aside=False), ("ed", "es")):
        images, masks, pixel_mm = children.read(folder, f"lv_{phase}")
        right_images, right_masks, _ = children.read(folder, f"rv_{phase}")
        if masks[:3].sum() < masks[-3:].sum():
            images, masks, right_images, right_masks = (one[::-1] for one in (images, masks, right_images, right_masks))
        above = children.beyond(images, right_images)
        below = children.beyond(images[::-1], right_images[::-1])
        if masks[-1].sum() > 3 * masks[-2].sum():  # A few stacks hold a basal slice after the apex.
            images = images[:-1]
            masks = masks[:-1]
        yield from _child_ventricle(images, masks, above, pixel_mm[0])
        for image in below[1:]:
            yield Example(Source.NO_VENTRICLE, image, pixel_mm[0], _deepest_pixel(masks[-1]) * pixel_mm)
        for image, mask in zip(right_images[2:-1:2], right_masks[2:-1:2], strict=True):
            yield Example(Source.NO_VENTRICLE, image, pixel_mm[0], _deepest_pixel(mask) * pixel_mm)


def _child_ventricle(images: np.ndarray, masks: np.ndarray, above: np.ndarray, pixel_mm: float) -> Iterator[Example]:
    """The smaller the first cavity is beside the next ones, the more of its slice lies above the valve.

    The apex lies where the last two areas would run out.
    """
    areas = masks.sum(axis=(1, 2))
    fill = areas[0] / areas[1:3].max()
    valve = np.interp(fill, [0.35, 0.95], [0.65, -0.35])
    apex = len(masks) - 1 + np.clip(areas[-1] / max(areas[-2] - areas[-1], 1), 0.4, 1.5)
    traced = [trace_labels(mask.astype(np.uint8), np.full(2, pixel_mm)) for mask in masks]
    for index, image in enumerate([*above[::-1], *images], start=-len(above)):
        is_outlined = index > valve + 0.1
        centre_mm, mask_mm, _ = traced[index if is_outlined else 1]
        level = (index - valve) / (apex - valve)
        example = Example(Source.CHILD, image, pixel_mm, centre_mm, level, _LEVEL_SD_SLICES / (apex - valve))
        yield _with_mask_shape(example, sunnybrook.without_pixel_steps(mask_mm)) if is_outlined else example


def _with_mask_shape(example: Example, mask_mm: np.ndarray) -> Example:
    """The children's masks are generous. They bound the cavity's shape, and the networks set its size."""
    endo_mm, epi_mm, gap = _read_borders(example)
    mask_mm = mask_mm / _CHILD_MASK_EXCESS
    most_change_mm = 0.1 * mask_mm.mean() + 1.5
    mask_mm = mask_mm + np.clip(np.median(endo_mm - mask_mm), -most_change_mm, most_change_mm / 2)
    endo_mm = np.clip(endo_mm, mask_mm - _CHILD_SHAPE_SLACK_MM, mask_mm + _CHILD_SHAPE_SLACK_MM)
    return _outlined(example, np.maximum(endo_mm, 1), epi_mm, gap * (example.level < 0.2))


def _outlined(example: Example, endo_mm: np.ndarray, epi_mm: np.ndarray, gap: np.ndarray) -> Example:
    return replace(example, endo_mm=endo_mm, epi_mm=np.maximum(epi_mm, endo_mm + _LEAST_WALL_MM), gap=gap)


def _read_borders(example: Example) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Endo, epi and gap (lines,), from each network with the lines in each order."""
    channels = inputs.line_channels(example.sample(np.tile(inputs.RADII_MM, (polar.LINES, 1)))[None])
    readings = [
        unet.load(name)(channels[:, order])[0][0, order.argsort()]
        for name, order in product(LINE_NETWORKS, _LINE_ORDERS)
    ]
    maps = np.moveaxis(np.mean(readings, axis=0), -1, 0)
    endo_mm, epi_mm = softmax(maps[:2], axis=-1) @ inputs.RADII_MM
    return endo_mm, epi_mm, (maps[inputs.GAP].mean(axis=-1) > 0).astype(float)


def _deepest_pixel(mask: np.ndarray) -> np.ndarray:
    """(x, y) furthest inside the mask."""
    return np.array(ndimage.maximum_position(ndimage.distance_transform_edt(mask))[::-1])
