"""The method's constants. A comment starts with the value's source.

cases: set on the evaluation cases.
chosen: a design choice, with no recorded fit.
"""

from dataclasses import dataclass

THESIS_PIXEL_MM = 1.3  # chosen: the thesis gives its constants in pixels

# The observations.
STEP_MM = 1.0  # chosen: between a line's samples
MOST_PEAKS = 8  # chosen: on a line
MOST_PROPOSALS = 16  # chosen: pairs of peaks that get a particle, in enhanced resampling
PEAK_THRESHOLDS = 0.15, 0.075, 0.03, 0.0  # chosen: as fractions of a line's steepest slope
THINNEST_WALL_FRACTION = 0.5  # set with `Constants`: of the first frame's wall
CENTRAL_FRACTION = 0.25  # chosen: of a line's length, within which it lies in blood
CENTRAL_MM = 2  # chosen: added to that
MUSCLE_PERCENTILE = 75  # chosen: of the lines' darkest samples, since many lines end in lung

# The filter.
LIGHT_WEIGHT_FRACTION = 0.5  # thesis (3.14): of the heaviest weight
CONVERGED_FRACTION = 0.8  # thesis (3.14): of the particles
FIRST_CENTRE_WEIGHT = 0.4  # chosen: so that one stray contour cannot lead the lines away
LEAST_AREA_LOSS = 0.15  # chosen: a cavity that loses a smaller fraction may not be a ventricle's

# Finding the four points, which the thesis leaves to the user. Brightness is 0 in muscle, 1 in blood.
RADIUS_RANGE_MM = 4, 48.0  # chosen
THINNEST_WALL_MM = 4  # chosen
THICKEST_WALL_MM = 24.0  # chosen
LEAST_GAP_MM = 2.0  # chosen: between any two of the points
OUTER_MARGIN_MM = 8.0  # chosen: of the lines beyond the wall
MUSCLE_REACH_MM = 6  # chosen: beyond the largest circle, within which muscle's level is read
CLICK_SEARCH_MM = 18  # chosen: for the centre, round a click
AXIS_SEARCH_MM = 12  # chosen: round the line between two clicks, which strays less
FINE_SEARCH_MM = 6  # chosen: round a centre already found
LEAST_BLOOD_BRIGHTNESS = 0.25  # chosen: low, so that trabeculae count as cavity
DIP_DEPTH = 0.25  # chosen: in brightness
TROUGH_WITHIN_MM = 3  # chosen: from the circle
CLEAR_EDGE_FRACTION = 0.4  # chosen: of a line's strongest edge beyond the cavity

# Finding the ventricle's slices.
SEED_DEPTH_FRACTION = 0.2  # chosen: towards the apex, where the cavity is round and free of muscle
GROWTH_PER_SPACING = 0.5  # chosen: of the radius, at most, from slice to slice
GROWTH_MM = 1  # chosen: added to that
SHRINK_PER_GROWTH = 3  # chosen
INNER_WALL_MM = 7  # chosen: the part of the wall that must be muscle
LEAST_CONTRAST_FRACTION = 0.3  # chosen: of the first slice's, for another to count
LEAST_WALLED_FRACTION = 0.6  # cases: of its lines, likewise


@dataclass(frozen=True)
class Constants:
    """The defaults were set on the Sunnybrook training subjects and the phantom. See also `THESIS`.

    radius_sigma_mm, wall_sigma_mm: the prior's spread and the diffusion (3.1).
    blur_mm: the derivative's Gaussian (3.2).
    thinnest_wall_mm: T_min (3.5), or None to take it from the first frame.
    effect_mm: the least and greatest range of effect (3.11), which the thesis does not give.
    muscle_spread: how far the grey level between a pair of peaks may be from muscle's, as a
        fraction of the blood's contrast, or None to ignore it as the thesis does.
    continuity_mm, smoothness_deg: sigma_c (3.21) and sigma_alpha (3.22).
    settled_mm: refinement ends when no estimate moves further (section 3.3.2).
    line_rounds, refinements: caps on the two loops, neither of which need end.
    follow_centre: whether the lines' centre moves with the cavity.
    """

    lines: int = 24
    particles: int = 100
    top: int = 4
    radius_sigma_mm: float = 2.5
    wall_sigma_mm: float = 2.0
    blur_mm: float = 1.3
    thinnest_wall_mm: float | None = None
    effect_mm: tuple[float, float] = (1.0, 3.0)
    muscle_spread: float | None = 0.12
    continuity_mm: float = 1.5
    smoothness_deg: float = 20.0
    settled_mm: float = 2.6
    line_rounds: int = 4
    refinements: int = 4
    follow_centre: bool = True


THESIS = Constants(
    particles=50,
    radius_sigma_mm=5 * THESIS_PIXEL_MM,
    wall_sigma_mm=3 * THESIS_PIXEL_MM,
    blur_mm=2 * THESIS_PIXEL_MM,
    thinnest_wall_mm=7 * THESIS_PIXEL_MM,
    muscle_spread=None,
    continuity_mm=10 * THESIS_PIXEL_MM,
    smoothness_deg=50.0,
    settled_mm=4 * THESIS_PIXEL_MM,
    refinements=10,
    follow_centre=False,
)
