"""Labels of a heart that is not tracked. Their own shapes stand in for it: a cavity is round, and a wall rings it."""

from collections import Counter

import numpy as np
from scipy import ndimage

from lvtrack.judging import shapes
from lvtrack.judging.contrast import NO_CONTRAST, contrast, voxels_of
from lvtrack.judging.judge import Judged, as_images, by_frame, no_contrast_error
from lvtrack.judging.names import CAVITY, WALL, names_a_neighbour, suggested_roles
from lvtrack.judging.placing import turns, wrong_way_round
from lvtrack.judging.reference import Reference
from lvtrack.judging.roles import Match, rings_by_slice
from lvtrack.model.cine import Cine
from lvtrack.model.errors import LVTrackError
from lvtrack.model.grid import Grid
from lvtrack.model.segments import Labels, Layout, Region, Segment, Sheet, sampled

_WALL_MM = 8.0
# Experts' labels have 0.04 more contrast than their mirror images, at least. A single slice may have less by chance.
_BETTER_TURNED = 0.04
_BY_CHANCE = 0.3
_FOUND_CONTRAST = 0.7


class UnclearCavityError(LVTrackError):
    """Nothing in the labels has the shape of a left ventricle."""


def judge_untracked(labels: Labels, papillary: str) -> Judged:
    """The left ventricle's images. A sheet that states no frame is for its likeliest."""
    cine = labels.cine
    layouts = [_clearest(own, cine) for own in labels.files]
    sheets = [sheet for layout in layouts for sheet in layout.sheets]
    regions = by_frame((sheet.likeliest_frame, sheet) for sheet in sheets)
    regions = {frame: own for frame, own in regions.items() if not _is_named_as_neighbour(own)}
    matches = {frame: _match_with_itself(own, cine.grid) for frame, own in regions.items()}
    for frame in sampled(list(matches)):
        _check_contrast(matches[frame], cine, frame)
    return as_images(labels, matches, papillary)


def _is_named_as_neighbour(regions: tuple[Region, ...]) -> bool:
    return all(names_a_neighbour(region.segment.name) for region in regions)


def _clearest(layouts: tuple[Layout, ...], cine: Cine) -> Layout:
    def sheet_contrast(sheet: Sheet) -> float:
        if _is_named_as_neighbour(sheet.regions):
            return 0.0
        roles = _match_with_itself(sheet.regions, cine.grid).roles
        return contrast(cine.images[sheet.likeliest_frame], voxels_of(roles, cine.grid))

    def total_contrast(layout: Layout) -> float:
        return sum(map(sheet_contrast, sampled(layout.sheets)))

    return max(layouts, key=total_contrast) if len(layouts) > 1 else layouts[0]


def _check_contrast(match: Match, cine: Cine, frame: int) -> None:
    voxels = voxels_of(match.roles, cine.grid)
    as_given = contrast(cine.images[frame], voxels)
    by_chance = _BY_CHANCE / len(np.unique(voxels.slice))
    turned, how = max((contrast(turn(cine.images[frame]), voxels), how) for how, turn in turns(cine.grid.shape))
    if turned > max(as_given + _BETTER_TURNED + by_chance, _FOUND_CONTRAST):
        raise wrong_way_round(how)
    if as_given < NO_CONTRAST:
        raise no_contrast_error()


def _match_with_itself(regions: tuple[Region, ...], grid: Grid) -> Match:
    cavity = _cavity(regions, grid)
    rings = {ring[0].slice: ring for own in rings_by_slice(regions) for ring in own[:1]}
    wall_segments = {outer.segment for _, outer, _ in rings.values()}
    wall = np.zeros(grid.shape, bool)
    for index, own in shapes.by_slice(regions).items():
        wall[index] = shapes.mask_of((region for region in own if region.segment in wall_segments), grid.shape[1:])
        if cavity[index].any():
            wall[index] |= ndimage.distance_transform_edt(~cavity[index], grid.pixel_mm[::-1]) < _WALL_MM
    return Match(regions, Reference(np.select([cavity, wall], [1, 2]).astype(np.uint8)))


def _cavity(regions: tuple[Region, ...], grid: Grid) -> np.ndarray:
    """(slices, rows, columns) bool: the segment that a wall rings, the only round one, or a ring's hole."""
    ringed = Counter[Segment]()
    for rings in rings_by_slice(regions):
        for inner, _, _ in rings[:1]:
            ringed[inner.segment] += inner.size
    segments = list(dict.fromkeys(region.segment for region in regions))

    def is_round(segment: Segment) -> bool:
        own = [region for region in regions if region.segment is segment]
        return shapes.elongation(own, grid.pixel_mm) < shapes.ROUND

    candidates = [segment for segment, _ in ringed.most_common(1)] or list(filter(is_round, segments))
    if len(candidates) > 1:
        candidates = [segment for segment in candidates if suggested_roles(segment.name) - {WALL} == {CAVITY}]

    cavity = np.zeros(grid.shape, bool)
    for index, own in shapes.by_slice(regions).items():
        if len(candidates) == 1:
            cavity[index] = shapes.mask_of((each for each in own if each.segment in candidates), grid.shape[1:])
        elif len(segments) == 1:
            ring = shapes.mask_of(own, grid.shape[1:])
            cavity[index] = ndimage.binary_fill_holes(ring) & ~ring
    if np.count_nonzero(cavity.any(axis=(1, 2))) < len(shapes.by_slice(regions)) / 3:
        raise UnclearCavityError(
            f"It is unclear which part of the labels is the left ventricle's cavity: they hold "
            f"{' and '.join(segment.title for segment in segments)}, and no wall encloses just one of them. "
            "Keep the cavity and the myocardium alone."
        )
    return cavity
