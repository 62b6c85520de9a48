"""The method's constants, in millimetres."""

from dataclasses import dataclass

THESIS_PIXEL_MM = 1.3


@dataclass(frozen=True)
class Constants:
    """The defaults are this project's; `THESIS` holds the published values.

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
