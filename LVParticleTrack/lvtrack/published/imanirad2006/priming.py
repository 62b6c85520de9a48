"""The thesis's four points on every slice, found from however few the user gave."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from lvtrack.model.cine import Cine
from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import Flag
from lvtrack.model.landmarks import Landmarks
from lvtrack.published.common.grey_levels import Rings, measure_rings
from lvtrack.published.imanirad2006 import constants as tuned
from lvtrack.published.imanirad2006.observation import estimate_levels, radial_profiles

_LINES, _BLUR_MM = tuned.Constants.lines, tuned.Constants.blur_mm
_THINNEST_WALL_MM, _THICKEST_WALL_MM = tuned.WALL_RANGE_MM


@dataclass(frozen=True, eq=False)
class Start:
    """One slice's four points: the centre (2,), the two borders on the first line, the lines' length and its angle."""

    centre_mm: np.ndarray
    radius_mm: float
    wall_mm: float
    reach_mm: float
    angle: float = 0.0


@dataclass(frozen=True, eq=False)
class Priming:
    """`starts` maps each slice of the ventricle, in stack order, to its points on frame 0."""

    starts: dict[int, Start]
    base_first: bool
    flags: tuple[Flag, ...]


def prime(cine: Cine, landmarks: Landmarks) -> Priming:
    """Start on the clicked slice, or near the base, and spread to each end of the ventricle."""
    named = {"base": landmarks.base, "apex": landmarks.apex, "centre": landmarks.centre}
    located = {name: cine.grid.locate(point) for name, point in named.items() if point is not None}
    if not located:
        raise LVTrackError("The points `outer`, `endo` and `epi` need `centre`. Place it in the cavity.")
    clicks = {index: plane_mm for plane_mm, index in located.values()}
    ends = {name: index for name, (_, index) in located.items() if name != "centre"}
    clicked = sorted(clicks)

    def guess_mm(index: int) -> np.ndarray:
        return np.array([np.interp(index, clicked, axis) for axis in np.transpose([clicks[at] for at in clicked])])

    first = located["centre"][1] if "centre" in located else _seed_slice(ends)
    search_mm = tuned.CLICK_SEARCH_MM if first in clicks else tuned.AXIS_SEARCH_MM
    rough = _fit_ring(cine, first, guess_mm(first), search_mm, tuned.RADIUS_RANGE_MM)
    fitted = _fit_ring(cine, first, rough.centre_mm, tuned.FINE_SEARCH_MM, tuned.RADIUS_RANGE_MM)
    seed = _with_clicks(fitted, cine, landmarks)
    starts = {first: seed}
    growth_mm = tuned.GROWTH_PER_SPACING * cine.grid.slice_spacing_mm + tuned.GROWTH_MM
    for direction, last in ((-1, clicked[0]), (1, clicked[-1])):
        # A lone end point closes neither side, for it does not say which way the ventricle lies.
        closed = last in ends.values() and (last != first or len(ends) == 2 or len(clicked) > 1)
        looks = [_look(cine, first, seed)]
        final = last if closed else (cine.slices - 1 if direction > 0 else 0)
        for index in range(first + direction, final + direction, direction):
            near = starts[index - direction]
            centre_mm = near.centre_mm + guess_mm(index) - guess_mm(index - direction)
            centre_mm = (centre_mm + clicks.get(index, centre_mm)) / 2
            radii_mm = max(near.radius_mm - tuned.SHRINK_PER_GROWTH * growth_mm, 2), near.radius_mm + growth_mm
            start = _fit_ring(cine, index, centre_mm, tuned.FINE_SEARCH_MM, radii_mm)
            looks.append(_look(cine, index, start))
            if (index - last) * direction > 0 and not _is_ventricle(looks[-1], looks[-2], looks[0]):
                break
            starts[index] = start
    return _orient(dict(sorted(starts.items())), ends, cine.slices)


def _orient(starts: dict[int, Start], ends: dict[str, int], slices: int) -> Priming:
    indices = np.array(list(starts))
    if len(ends) == 2:
        base_first = ends["base"] <= ends["apex"]
        starts = {at: start for at, start in starts.items() if min(ends.values()) <= at <= max(ends.values())}
    elif ends:
        ((name, index),) = ends.items()
        ventricle_follows = bool(indices.mean() >= index)
        base_first = ventricle_follows == (name == "base")
        starts = {at: start for at, start in starts.items() if at == index or (at > index) == ventricle_follows}
    else:  # The cavity narrows towards the apex.
        base_first = bool((indices - indices.mean()) @ [start.radius_mm for start in starts.values()] <= 0)
    flags: tuple[Flag, ...] = ()
    if len(ends) < 2 and slices > 1:
        message = f"Slices {min(starts)} to {max(starts)} were counted. Place `base` and `apex` to be sure."
        flags = (Flag("slices-estimated", message, 0),)
    return Priming(starts, base_first, flags)


def _seed_slice(ends: dict[str, int]) -> int:
    depth = tuned.SEED_DEPTH_SHARE
    return round((1 - depth) * ends["base"] + depth * ends["apex"]) if len(ends) == 2 else next(iter(ends.values()))


def _fit_ring(cine: Cine, index: int, guess_mm: np.ndarray, search_mm: int, radii_mm: tuple[float, float]) -> Start:
    """The circle near `guess_mm` that holds the most blood and ends on a fall, and the wall beyond it."""
    along_mm = np.linspace(-search_mm, search_mm, min(search_mm + 1, 11))
    offsets_mm = np.reshape(np.meshgrid(along_mm, along_mm), (2, -1)).T
    image, centres_mm = cine.images[0, index][None], (guess_mm + offsets_mm)[None]
    reach_mm = radii_mm[1] + _THICKEST_WALL_MM
    profiles = radial_profiles(image, cine.grid.pixel_mm, centres_mm, reach_mm, _BLUR_MM, _LINES)[0]
    slopes = np.diff(profiles)
    radius_mm = np.arange(slopes.shape[-1]) * tuned.STEP_MM

    muscle, contrast = estimate_levels(profiles[len(profiles) // 2][None], np.array([radii_mm[1] + 6]))
    level = np.clip((profiles[..., 1:] - muscle) / contrast, 0, 1)
    # Brightness after a dip may be blood behind a papillary muscle, or the right ventricle: it earns nothing.
    past_dip = np.logical_or.accumulate(level > np.minimum.accumulate(level, axis=-1) + tuned.DIP_SHARE, axis=-1)
    gain = np.where(past_dip, np.minimum(level - tuned.BLOOD_SHARE, 0), level - tuned.BLOOD_SHARE)
    held = np.maximum(np.cumsum(gain.mean(axis=1) * radius_mm, axis=-1), 1e-6)
    # The square root rewards an edge on every line over a strong edge on a few.
    falls = np.sqrt(np.maximum(-slopes, 0))
    score = held * (falls + ndimage.maximum_filter1d(falls, 5)).mean(axis=1) ** 2
    allowed = (radius_mm >= radii_mm[0]) & (radius_mm <= radii_mm[1])
    best, ring = np.unravel_index(np.where(allowed, score, -1).argmax(), score.shape)
    found_mm = float(radius_mm[ring])
    wall_mm = _wall_mm(slopes[best], found_mm)
    return Start(guess_mm + offsets_mm[best], found_mm, wall_mm, found_mm + wall_mm + tuned.OUTER_MARGIN_MM)


def _wall_mm(slopes: np.ndarray, cavity_mm: float) -> float:
    """The median over lines (lines, radii) of the way from the cavity's trough to the next clear edge."""
    radius_mm = np.arange(slopes.shape[-1]) * tuned.STEP_MM
    trough = np.where(abs(radius_mm - cavity_mm) <= tuned.TROUGH_WITHIN_MM, slopes, np.inf).argmin(axis=1)
    beyond_mm = radius_mm - radius_mm[trough, None]
    strength = abs(slopes) * (beyond_mm >= _THINNEST_WALL_MM) * (beyond_mm <= _THICKEST_WALL_MM)
    is_peak = abs(slopes) == ndimage.maximum_filter1d(abs(slopes), 5)
    clear = is_peak & (strength > tuned.CLEAR_EDGE_SHARE * strength.max(axis=1, keepdims=True))
    return float(np.median(np.where(clear, beyond_mm, _THICKEST_WALL_MM).min(axis=1)))


def _with_clicks(found: Start, cine: Cine, landmarks: Landmarks) -> Start:
    """The user's own points override the ones found."""
    named = {"endo": landmarks.endo, "epi": landmarks.epi, "outer": landmarks.outer}
    located = {name: cine.grid.locate(point) for name, point in named.items() if point is not None}
    if not located:
        return found
    if landmarks.centre is None or any(at != cine.grid.locate(landmarks.centre)[1] for _, at in located.values()):
        raise LVTrackError("Place `centre`, `outer`, `endo` and `epi` on one slice.")
    centre_mm = cine.grid.locate(landmarks.centre)[0]
    away_mm = {name: float(np.linalg.norm(plane_mm - centre_mm)) for name, (plane_mm, _) in located.items()}
    if sorted(away_mm, key=away_mm.__getitem__) != list(away_mm):
        raise LVTrackError("From `centre` outwards, the points must run `endo`, `epi`, `outer`. Move them.")
    # Distances count from the fitted centre, which a rough click does not move.
    rays_mm = {name: plane_mm - found.centre_mm for name, (plane_mm, _) in located.items()}
    lengths_mm = {name: float(np.linalg.norm(ray_mm)) for name, ray_mm in rays_mm.items()}
    radius_mm = lengths_mm.get("endo", found.radius_mm)
    wall_mm = max(lengths_mm.get("epi", radius_mm + found.wall_mm) - radius_mm, 2.0)
    reach_mm = max(lengths_mm.get("outer", radius_mm + wall_mm + tuned.OUTER_MARGIN_MM), radius_mm + wall_mm + 2)
    x, y = next(iter(rays_mm.values()))
    return replace(found, radius_mm=radius_mm, wall_mm=wall_mm, reach_mm=reach_mm, angle=float(np.arctan2(y, x)))


def _look(cine: Cine, index: int, start: Start) -> Rings:
    endo_mm = np.full((1, _LINES), start.radius_mm)
    image, epi_mm = cine.images[0, index][None], endo_mm + min(start.wall_mm, tuned.INNER_WALL_MM)
    return measure_rings(image, cine.grid.pixel_mm, start.centre_mm[None], endo_mm, epi_mm)


def _is_ventricle(rings: Rings, neighbour: Rings, first: Rings) -> bool:
    """Whether muscle, as it looks on either slice, rings most of a cavity that still holds blood."""
    share = max(rings.walled_share(other.muscle[0], other.contrast[0])[0] for other in (neighbour, first))
    return bool(rings.contrast > tuned.LEAST_CONTRAST_SHARE * first.contrast and share >= tuned.LEAST_WALLED_SHARE)
