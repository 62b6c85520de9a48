"""The thesis's four points on one slice of frame 0, as a circle fitted to the cavity."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from lvtrack.model.cine import Cine
from lvtrack.model.errors import LVTrackError
from lvtrack.model.landmarks import Landmarks
from lvtrack.published.imanirad2006 import constants as tuned
from lvtrack.published.imanirad2006.observation import estimate_levels, radial_profiles

_MOST_CENTRES_PER_AXIS = 11
_EDGE_WINDOW = 5
"""In samples: edges this near to each other are one."""


@dataclass(frozen=True, eq=False)
class Circle:
    """The centre (2,), the two borders on the first line, and the lines' length."""

    centre_mm: np.ndarray
    radius_mm: float
    wall_mm: float
    reach_mm: float
    first_line_rad: float = 0.0


def fit_circle(
    cine: Cine, index: int, guess_mm: np.ndarray, search_mm: int, radius_range_mm: tuple[float, float]
) -> Circle:
    """The circle near `guess_mm` that holds most blood and ends on a fall, and the wall beyond it."""
    least_mm, most_mm = radius_range_mm
    along_mm = np.linspace(-search_mm, search_mm, min(search_mm + 1, _MOST_CENTRES_PER_AXIS))
    centres_mm = guess_mm + np.reshape(np.meshgrid(along_mm, along_mm), (2, -1)).T
    (profiles,) = radial_profiles(
        cine.images[0, index][None],
        cine.grid.pixel_mm,
        centres_mm[None],
        most_mm + tuned.THICKEST_WALL_MM,
        tuned.Constants.blur_mm,
        tuned.Constants.lines,
    )
    slopes = np.diff(profiles)
    radii_mm = np.arange(slopes.shape[-1]) * tuned.STEP_MM

    at_guess = profiles[len(profiles) // 2]
    muscle, contrast = estimate_levels(at_guess[None], np.array([most_mm + tuned.MUSCLE_REACH_MM]))
    brightness = np.clip((profiles[..., 1:] - muscle) / contrast, 0, 1)
    score = _enclosed_blood(brightness, radii_mm) * _edge_strength(slopes)
    allowed = (radii_mm >= least_mm) & (radii_mm <= most_mm)
    centre, sample = np.unravel_index(np.where(allowed, score, -1).argmax(), score.shape)

    radius_mm = float(radii_mm[sample])
    wall_mm = _wall_mm(slopes[centre], radius_mm)
    return Circle(centres_mm[centre], radius_mm, wall_mm, radius_mm + wall_mm + tuned.OUTER_MARGIN_MM)


def with_user_points(fitted: Circle, cine: Cine, landmarks: Landmarks) -> Circle:
    """The user's `endo`, `epi` and `outer` override the ones found."""
    points_mm = _first_line_points_mm(cine, landmarks)
    if not points_mm:
        return fitted
    # Distances count from the fitted centre, which a rough click does not move.
    rays_mm = {name: point_mm - fitted.centre_mm for name, point_mm in points_mm.items()}
    lengths_mm = {name: float(np.linalg.norm(ray_mm)) for name, ray_mm in rays_mm.items()}
    radius_mm = lengths_mm.get("endo", fitted.radius_mm)
    epi_mm = lengths_mm.get("epi", radius_mm + fitted.wall_mm)
    wall_mm = max(epi_mm - radius_mm, tuned.LEAST_GAP_MM)
    outer_mm = lengths_mm.get("outer", radius_mm + wall_mm + tuned.OUTER_MARGIN_MM)
    x_mm, y_mm = next(iter(rays_mm.values()))
    return replace(
        fitted,
        radius_mm=radius_mm,
        wall_mm=wall_mm,
        reach_mm=max(outer_mm, radius_mm + wall_mm + tuned.LEAST_GAP_MM),
        first_line_rad=float(np.arctan2(y_mm, x_mm)),
    )


def _first_line_points_mm(cine: Cine, landmarks: Landmarks) -> dict[str, np.ndarray]:
    """The plane points of those that were given, from the inside out."""
    named = {"endo": landmarks.endo, "epi": landmarks.epi, "outer": landmarks.outer}
    located = {name: cine.grid.locate(point) for name, point in named.items() if point is not None}
    if not located:
        return {}
    slices = {index for _, index in located.values()}
    if landmarks.centre is None or slices != {cine.grid.locate(landmarks.centre)[1]}:
        raise LVTrackError("Place `centre`, `outer`, `endo` and `epi` on one slice.")
    centre_mm, _ = cine.grid.locate(landmarks.centre)
    points_mm = {name: plane_mm for name, (plane_mm, _) in located.items()}
    distances_mm = [float(np.linalg.norm(point_mm - centre_mm)) for point_mm in points_mm.values()]
    if distances_mm != sorted(distances_mm):
        raise LVTrackError("From `centre` outwards, the points must run `endo`, `epi`, `outer`. Move them.")
    return points_mm


def _enclosed_blood(brightness: np.ndarray, radii_mm: np.ndarray) -> np.ndarray:
    """(centres, radii) blood's area less muscle's, from profiles (centres, lines, radii) of 0 to 1."""
    gain = brightness - tuned.LEAST_BLOOD_BRIGHTNESS
    # Brightness after a dip may be blood behind a papillary muscle, or the right ventricle.
    risen = brightness > np.minimum.accumulate(brightness, axis=-1) + tuned.DIP_DEPTH
    past_dip = np.logical_or.accumulate(risen, axis=-1)
    gain = np.where(past_dip, np.minimum(gain, 0), gain)
    return np.maximum(np.cumsum(gain.mean(axis=1) * radii_mm, axis=-1), 1e-6)


def _edge_strength(slopes: np.ndarray) -> np.ndarray:
    """(centres, radii). The root rewards a fall on every line over a steep one on a few."""
    falls = np.sqrt(np.maximum(-slopes, 0))
    nearby_falls = ndimage.maximum_filter1d(falls, _EDGE_WINDOW)
    return (falls + nearby_falls).mean(axis=1) ** 2


def _wall_mm(slopes: np.ndarray, cavity_mm: float) -> float:
    """The median over lines (lines, radii) of the way from the cavity's trough to the next clear edge."""
    radii_mm = np.arange(slopes.shape[-1]) * tuned.STEP_MM
    near_circle = abs(radii_mm - cavity_mm) <= tuned.TROUGH_WITHIN_MM
    trough = np.where(near_circle, slopes, np.inf).argmin(axis=1)
    beyond_mm = radii_mm - radii_mm[trough, None]
    in_range = (beyond_mm >= tuned.THINNEST_WALL_MM) & (beyond_mm <= tuned.THICKEST_WALL_MM)
    strength = np.where(in_range, abs(slopes), 0)
    is_peak = abs(slopes) == ndimage.maximum_filter1d(abs(slopes), _EDGE_WINDOW)
    is_clear = is_peak & (strength > tuned.CLEAR_EDGE_FRACTION * strength.max(axis=1, keepdims=True))
    return float(np.median(np.where(is_clear, beyond_mm, tuned.THICKEST_WALL_MM).min(axis=1)))
