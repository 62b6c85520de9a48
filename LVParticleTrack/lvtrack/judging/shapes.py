"""How regions lie to one another on an image, which needs no tracked heart."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import permutations

import numpy as np

from lvtrack.model.dice import dice
from lvtrack.model.segments import Region

ROUND = 1.2
"""The most `elongation` of a left ventricle's cavity. Experts' reach 1.13, and a right ventricle's is near 1.6."""
_FILLS_THE_HOLE = 0.7  # Dice.
_OFF_CENTRE = 0.4  # Of the outer region's radius. Papillary muscles lie further out.


class Window:
    """The part of an image that holds some regions, with a pixel's margin that may lie outside it."""

    def __init__(self, regions: Sequence[Region]) -> None:
        self.corner = np.min([[axis.min() for axis in region.pixels] for region in regions], axis=0) - 1
        far_corner = np.max([[axis.max() for axis in region.pixels] for region in regions], axis=0) + 1
        self.shape = tuple(far_corner - self.corner + 1)

    def mask(self, regions: Iterable[Region]) -> np.ndarray:
        mask = np.zeros(self.shape, bool)
        for region in regions:
            rows, columns = region.pixels
            mask[rows - self.corner[0], columns - self.corner[1]] = True
        return mask


def by_slice(regions: Iterable[Region]) -> dict[int, list[Region]]:
    grouped = defaultdict(list)
    for region in regions:
        grouped[region.slice].append(region)
    return dict(sorted(grouped.items()))


def mask_of(regions: Iterable[Region], shape: tuple[int, ...]) -> np.ndarray:
    mask = np.zeros(shape, bool)
    for region in regions:
        mask[region.pixels] = True
    return mask


def spanned(mask: np.ndarray) -> np.ndarray:
    """The pixels that have some of the mask on both sides, along their row or their column."""

    def between(axis: int) -> np.ndarray:
        from_the_end = np.flip(np.logical_or.accumulate(np.flip(mask, axis), axis), axis)
        return np.logical_or.accumulate(mask, axis) & from_the_end

    return between(0) | between(1)


def overlap(region: Region, other: Region) -> float:
    """The fraction of a region that the other covers."""
    window = Window([region, other])
    return np.count_nonzero(window.mask([region]) & window.mask([other])) / region.size


def is_central(region: Region, outer: Region) -> bool:
    outer_px = np.array(outer.pixels)
    radius_px = np.ptp(outer_px, axis=1).mean() / 2
    offset_px = np.mean(region.pixels, axis=1) - outer_px.mean(axis=1)
    return bool(np.linalg.norm(offset_px) <= _OFF_CENTRE * radius_px)


def rings(regions: Sequence[Region]) -> list[tuple[Region, Region]]:
    """Each region of one image that fills the middle of another, with that other. The largest comes first."""
    if len(regions) < 2:
        return []
    window = Window(regions)
    masks = {region: window.mask([region]) for region in regions}
    holes = {}
    for region, mask in masks.items():
        visible = mask & ~window.mask(other for other in regions if other.size < region.size)
        holes[region] = spanned(visible) & ~visible
    pairs = [
        (inner, outer)
        for inner, outer in permutations(regions, 2)
        if dice(masks[inner], holes[outer]) > _FILLS_THE_HOLE and is_central(inner, outer)
    ]
    return sorted(pairs, key=lambda pair: -pair[0].size)


def elongation(regions: Sequence[Region], pixel_mm: np.ndarray) -> float:
    """Their second moment over that of discs of the same areas: 1 for a disc, and more for a crescent or a ring."""
    moment = sum(region.size * np.var(region.pixels, axis=1) @ pixel_mm[::-1] ** 2 for region in regions)
    moment_of_discs = sum(region.size**2 for region in regions) * pixel_mm.prod() / (2 * np.pi)
    return float(moment / moment_of_discs)
