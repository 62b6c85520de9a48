"""The method's constants. Each comment starts with where the value came from.

cases: set on the evaluation cases. chosen: a design choice, with no recorded fit.
"""

from dataclasses import dataclass

THESIS_PIXEL_MM = 1.3  # chosen: the thesis gives its constants in pixels
LIGHT_WEIGHT_SHARE, CONVERGED_SHARE = 0.5, 0.8  # thesis (3.14): of the heaviest weight, and of the particles
STEP_MM, MOST_PEAKS = 1.0, 8  # chosen: between a line's samples, and on a line
PEAK_SHARES = 0.15, 0.075, 0.03, 0.0  # chosen: of a line's steepest slope, lowered until it has an observation
THINNEST_WALL_SHARE = 0.5  # set with `Constants`: of the first frame's wall
ANCHOR_SHARE = 0.4  # chosen: the first centre's pull, so that one stray contour cannot lead the lines away
LEAST_BEAT_SHARE = 0.15  # chosen: a cavity that loses less of its area may not be a ventricle's

# Finding the four points, which the thesis leaves to the user.
RADIUS_RANGE_MM, WALL_RANGE_MM = (4, 48.0), (4, 24.0)  # chosen: the sizes looked for
OUTER_MARGIN_MM, INNER_WALL_MM = 8.0, 7  # chosen: of the lines beyond the wall, and of the wall that must be muscle
SEED_DEPTH_SHARE = 0.2  # chosen: from base to apex, where the cavity is round and free of papillary muscles
CLICK_SEARCH_MM, AXIS_SEARCH_MM, FINE_SEARCH_MM = 18, 12, 6  # chosen: a click strays more than a line between two
TROUGH_WITHIN_MM = 3  # chosen: from the circle
GROWTH_PER_SPACING, GROWTH_MM, SHRINK_PER_GROWTH = 0.5, 1, 3  # chosen: of the radius from slice to slice
BLOOD_SHARE, DIP_SHARE = 0.25, 0.25  # chosen: of the contrast. The first is low, so that trabeculae count as cavity
CLEAR_EDGE_SHARE = 0.4  # chosen: of a line's strongest edge beyond the cavity
LEAST_CONTRAST_SHARE = 0.3  # chosen: of the first slice's, for another to count
LEAST_WALLED_SHARE = 0.6  # cases: of its lines, likewise


@dataclass(frozen=True)
class Constants:
    """The defaults were set on the Sunnybrook training subjects and the phantom; `THESIS` holds the published values.

    radius_sigma_mm, wall_sigma_mm: the prior's spread and the diffusion (3.1).
    blur_mm: the derivative's Gaussian (3.2).
    thinnest_wall_mm: T_min (3.5), or None to take it from the first frame.
    effect_mm: the least and greatest range of effect (3.11), which the thesis does not give.
    muscle_spread: how far the grey level between a pair of peaks may be from muscle's, as a share of the blood's
        contrast, or None to ignore it as the thesis does.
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
