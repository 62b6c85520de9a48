"""The ventricle's slices on frame 0 and a circle on each, from however few points the user gave."""

from dataclasses import dataclass

import numpy as np

from lvtrack.model.cine import Cine
from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import Flag
from lvtrack.model.landmarks import Landmarks
from lvtrack.published.common.grey_levels import GreyLevels, measure_levels
from lvtrack.published.imanirad2006 import constants as tuned
from lvtrack.published.imanirad2006.circles import Circle, fit_circle, with_user_points


@dataclass(frozen=True, eq=False)
class Start:
    """`circles` is by the index of each slice of the ventricle, in the stack's order."""

    circles: dict[int, Circle]
    base_first: bool
    flags: tuple[Flag, ...]


class _Clicks:
    """The user's points in the cavity.

    points_mm: their plane points, by slice.
    ends: the slices of whichever of "base" and "apex" were given.
    seed: the slice to start on.
    """

    def __init__(self, cine: Cine, landmarks: Landmarks) -> None:
        named = {"base": landmarks.base, "apex": landmarks.apex, "centre": landmarks.centre}
        located = {name: cine.grid.locate(point) for name, point in named.items() if point is not None}
        if not located:
            raise LVTrackError("The points `outer`, `endo` and `epi` need `centre`. Place it in the cavity.")
        self.points_mm = {index: plane_mm for plane_mm, index in located.values()}
        self.ends = {name: index for name, (_, index) in located.items() if name != "centre"}
        if "centre" in located:
            _, self.seed = located["centre"]
        elif len(self.ends) == 2:
            depth = tuned.SEED_DEPTH_FRACTION
            self.seed = round((1 - depth) * self.ends["base"] + depth * self.ends["apex"])
        else:
            (self.seed,) = self.ends.values()

    def axis_mm(self, index: int) -> np.ndarray:
        """(2,) where the line through the points crosses a slice."""
        slices = sorted(self.points_mm)
        x_and_y_mm = np.transpose([self.points_mm[each] for each in slices])
        return np.array([np.interp(index, slices, along_mm) for along_mm in x_and_y_mm])

    def furthest(self, direction: int) -> int:
        """The last slice with a point, going that way through the stack."""
        return max(self.points_mm) if direction > 0 else min(self.points_mm)

    def ends_ventricle(self, index: int) -> bool:
        """A lone end point closes neither side, for it does not say which way the ventricle lies."""
        is_lone = len(self.ends) < 2 and len(self.points_mm) == 1
        return index in self.ends.values() and not is_lone


def find_start(cine: Cine, landmarks: Landmarks) -> Start:
    """Start on the clicked slice, or near the base, and go on to each end of the ventricle."""
    clicks = _Clicks(cine, landmarks)
    seed = clicks.seed
    search_mm = tuned.CLICK_SEARCH_MM if seed in clicks.points_mm else tuned.AXIS_SEARCH_MM
    rough = fit_circle(cine, seed, clicks.axis_mm(seed), search_mm, tuned.RADIUS_RANGE_MM)
    fitted = fit_circle(cine, seed, rough.centre_mm, tuned.FINE_SEARCH_MM, tuned.RADIUS_RANGE_MM)
    circles = {seed: with_user_points(fitted, cine, landmarks)}
    for direction in (-1, 1):
        circles |= _follow_stack(cine, clicks, circles[seed], direction)
    return _oriented(dict(sorted(circles.items())), clicks.ends, cine.slices)


def _follow_stack(cine: Cine, clicks: _Clicks, seed_circle: Circle, direction: int) -> dict[int, Circle]:
    """The circles on one side of the seed: up to the user's end, or while they show a ventricle."""
    furthest_click = clicks.furthest(direction)
    last = cine.slices - 1 if direction > 0 else 0
    if clicks.ends_ventricle(furthest_click):
        last = furthest_click
    growth_mm = tuned.GROWTH_PER_SPACING * cine.grid.slice_spacing_mm + tuned.GROWTH_MM

    circles = {}
    previous = seed_circle
    seed_levels = previous_levels = _levels(cine, clicks.seed, seed_circle)
    for index in range(clicks.seed + direction, last + direction, direction):
        guess_mm = previous.centre_mm + clicks.axis_mm(index) - clicks.axis_mm(index - direction)
        if index in clicks.points_mm:
            guess_mm = (guess_mm + clicks.points_mm[index]) / 2
        least_mm = max(previous.radius_mm - tuned.SHRINK_PER_GROWTH * growth_mm, tuned.LEAST_GAP_MM)
        radius_range_mm = least_mm, previous.radius_mm + growth_mm
        circle = fit_circle(cine, index, guess_mm, tuned.FINE_SEARCH_MM, radius_range_mm)
        levels = _levels(cine, index, circle)
        past_clicks = (index - furthest_click) * direction > 0
        if past_clicks and not _is_ventricle(levels, previous_levels, seed_levels):
            break
        circles[index] = previous = circle
        previous_levels = levels
    return circles


def _oriented(circles: dict[int, Circle], ends: dict[str, int], slices: int) -> Start:
    """Settle which end is the base, and drop the slices beyond the user's ends."""
    indices = np.array(list(circles))
    low, high = 0, slices - 1
    if len(ends) == 2:
        base_first = ends["base"] <= ends["apex"]
        low, high = sorted(ends.values())
    elif ends:
        ((name, end),) = ends.items()
        if indices.mean() >= end:
            low = end
            base_first = name == "base"
        else:
            high = end
            base_first = name == "apex"
    else:  # The cavity narrows towards the apex.
        widening = (indices - indices.mean()) @ [circle.radius_mm for circle in circles.values()]
        base_first = bool(widening <= 0)
    circles = {index: circle for index, circle in circles.items() if low <= index <= high}

    flags: tuple[Flag, ...] = ()
    if len(ends) < 2 and slices > 1:
        message = f"Slices {min(circles)} to {max(circles)} were counted. Place `base` and `apex` to be sure."
        flags = (Flag("slices-estimated", message, 0),)
    return Start(circles, base_first, flags)


def _levels(cine: Cine, index: int, circle: Circle) -> GreyLevels:
    endo_mm = np.full((1, tuned.Constants.lines), circle.radius_mm)
    epi_mm = endo_mm + min(circle.wall_mm, tuned.INNER_WALL_MM)
    image = cine.images[0, index]
    return measure_levels(image[None], cine.grid.pixel_mm, circle.centre_mm[None], endo_mm, epi_mm)


def _is_ventricle(levels: GreyLevels, previous: GreyLevels, seed: GreyLevels) -> bool:
    """Whether muscle, as it looks on either other slice, rings most of a cavity that holds blood."""
    walled = max(levels.walled_fraction(each.muscle[0], each.contrast[0])[0] for each in (previous, seed))
    holds_blood = levels.contrast > tuned.LEAST_CONTRAST_FRACTION * seed.contrast
    return bool(holds_blood and walled >= tuned.LEAST_WALLED_FRACTION)
