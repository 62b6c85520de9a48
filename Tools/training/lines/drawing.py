"""Drawn hearts with exact borders, for what the real ones lack: other contrasts, other organs and extreme shapes."""

import numpy as np

from lvtrack.model import polar
from training.lines.canvas import CENTRE_MM, Canvas, around, inside, sector, wobble
from training.lines.example import CAP_LEVEL, LINE_PIXEL_MM, Example, Source, convex_hull

_PART_PROBABILITIES = {"middle": 0.34, "closing": 0.12, "apex": 0.16, "base": 0.12, "atrium": 0.2, "cap": 0.06}
_CAVITY_RADII_MM = {
    "middle": (5, 38),
    "closing": (2.5, 11),
    "apex": (2.5, 16),
    "base": (15, 34),
    "atrium": (12, 28),
    "cap": (0, 0),
}
_MISSING_WALL_FRACTIONS = {"base": (0.02, 0.45), "atrium": (0.5, 1.6)}
_ORGAN_GREYS = (0.04, 0.04, 0.3, 0.45, 1.1)


def draw(background: np.ndarray, rng: np.random.Generator) -> Example:
    """A heart drawn over the real one in a window."""
    part = str(rng.choice(list(_PART_PROBABILITIES), p=list(_PART_PROBABILITIES.values())))
    septum_angle = rng.uniform(0, 2 * np.pi)
    endo_mm, wall_mm = _shape(part, septum_angle, rng)
    gap = np.zeros(polar.LINES)
    level, level_sd = {"apex": (1 - 0.013 * endo_mm.mean(), 0.1), "cap": (CAP_LEVEL, 0.01)}.get(part, (0.5, 0.2))
    if part in _MISSING_WALL_FRACTIONS:
        missing = rng.uniform(*_MISSING_WALL_FRACTIONS[part])
        gap = sector(septum_angle + rng.uniform(-1, 1), missing)
        endo_mm = _bulging_through(gap, endo_mm, rng)
        wall_mm = wall_mm + gap * (rng.uniform(0.5, 2.6) - wall_mm)
        level = 0.08 - 0.18 * missing
        level_sd = 0.04
    epi_mm = endo_mm + wall_mm

    canvas = Canvas(rng)
    _paint_surroundings(canvas, epi_mm, septum_angle, part)
    taper_mm = rng.uniform(0, 4 if part in ("apex", "cap") else 1) * around(np.exp(0.4 * wobble(rng, 1, 2)))
    canvas.paint(inside(epi_mm), canvas.muscle, 0.6 * taper_mm)
    if part == "closing" or (part in ("middle", "apex") and endo_mm.mean() < 17 and rng.random() < 0.3):
        endo_mm = _paint_packed_cavity(canvas, endo_mm)
    elif part != "cap":
        dimming = rng.uniform(0.55, 1) if endo_mm.mean() < 10 else 1
        canvas.paint(inside(endo_mm), canvas.blood * dimming, taper_mm)
        if gap.any():
            _paint_valves(canvas, endo_mm, gap)
        else:
            _paint_trabeculae(canvas, endo_mm)
    return Example(
        Source.DRAWN, canvas.over(background), LINE_PIXEL_MM, CENTRE_MM, level, level_sd, endo_mm, epi_mm, gap
    )


def _shape(part: str, septum_angle: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The cavity's radii and the wall's thickness, (lines,)."""
    radius_mm = rng.uniform(*_CAVITY_RADII_MM[part])
    thickness_ranges_mm = {"closing": (13, 36), "apex": (3.5, 19), "cap": (5, 26)}
    thickness_mm = rng.uniform(*thickness_ranges_mm.get(part, (3.5, 27 - 0.45 * radius_mm)))
    outline = np.exp(rng.uniform(0.02, 0.12 if part == "atrium" else 0.07) * wobble(rng, 2, 4))
    lopsided_mm = 0.2 * thickness_mm * rng.random() * wobble(rng, 1, 1)
    epi_mm = (radius_mm + thickness_mm + lopsided_mm) * outline
    endo_mm = radius_mm * outline * np.exp(rng.uniform(0, 0.006) * thickness_mm * wobble(rng, 2, 7))
    wall_mm = np.maximum(epi_mm - endo_mm, 3)
    if part == "middle" and radius_mm > 20 and rng.random() < 0.25:
        scar = sector(rng.uniform(0, 2 * np.pi), rng.uniform(0.2, 0.5))
        wall_mm += scar * (rng.uniform(2.5, 4) - wall_mm)
    if rng.random() < 0.2:  # An overloaded right ventricle flattens the septum.
        facing = np.maximum(np.cos(polar.line_angles() - septum_angle), 0.01)
        endo_mm = np.minimum(endo_mm, radius_mm * rng.uniform(0.6, 0.9) / facing)
    return endo_mm, wall_mm


def _bulging_through(gap: np.ndarray, endo_mm: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    swelling = rng.uniform(0, 0.3) + 0.08 * wobble(rng, 2, 5)
    outflow_mm = rng.uniform(0, 10) * sector(polar.line_angles()[gap.argmax()] + 0.3, rng.uniform(0.05, 0.2))
    return endo_mm + gap * (endo_mm * swelling + outflow_mm)


def _paint_surroundings(canvas: Canvas, epi_mm: np.ndarray, septum_angle: float, part: str) -> None:
    rng = canvas.rng
    size_mm = epi_mm.mean()
    for _ in range(rng.integers(2, 7)):  # Liver, lung, stomach and chest wall.
        distance_mm = size_mm + rng.uniform(20, 60)
        organ_mm = canvas.blob(rng.uniform(0, 2 * np.pi), distance_mm, rng.uniform(10, 40), rng.uniform(20, 70))
        grey = float(rng.choice(_ORGAN_GREYS)) * rng.uniform(0.6, 1.4)
        canvas.paint(organ_mm + 1.5, rng.uniform(0.05, 1.1))
        canvas.paint(organ_mm, grey + 0.03 * canvas.texture(1) + 0.04 * canvas.texture(5))
    canvas.paint(3 * (canvas.texture(1) - rng.uniform(2.3, 4)), rng.uniform(0.3, 1))  # Small vessels.

    fat = rng.uniform(0.6, 1.5) * (1 + 0.15 * canvas.texture(2))
    fat_mm = rng.uniform(-2, 5) + rng.uniform(1, 4) * wobble(rng, 1, 5)
    if size_mm < 20:
        fat_mm += rng.uniform(0, 6)
    canvas.paint(inside(epi_mm + fat_mm + rng.uniform(0, 2)), rng.uniform(0.05, 0.3))
    canvas.paint(inside(epi_mm + fat_mm), fat)
    if rng.random() < 0.7:  # Fat and water cancel in a dark line where they meet.
        canvas.paint(inside(epi_mm + np.minimum(fat_mm, rng.uniform(0, 1))), rng.uniform(0, 0.15))

    if part in ("middle", "base", "atrium") or rng.random() < 0.6:
        _paint_right_ventricle(canvas, size_mm, septum_angle, fat)
    if part in _MISSING_WALL_FRACTIONS:
        for _ in range(rng.integers(0, 4)):
            radius_mm = rng.uniform(7, 20)
            length_mm = radius_mm * rng.uniform(1, 1.5)
            vessel_mm = canvas.blob(rng.uniform(0, 2 * np.pi), size_mm + radius_mm, radius_mm, length_mm)
            canvas.paint(vessel_mm + 2, canvas.muscle)
            canvas.paint(vessel_mm, canvas.blood * rng.uniform(0.75, 1.1))


def _paint_right_ventricle(canvas: Canvas, left_size_mm: float, septum_angle: float, fat: np.ndarray) -> None:
    rng = canvas.rng
    size_mm = left_size_mm if rng.random() < 0.6 else max(left_size_mm, rng.uniform(15, 35))
    radial_mm = size_mm * rng.uniform(0.4, 1.2)
    distance_mm = left_size_mm + radial_mm * rng.uniform(-0.5, 0.6)
    depth_mm = canvas.blob(septum_angle, distance_mm, radial_mm, size_mm * rng.uniform(0.7, 1.4))
    canvas.paint(depth_mm + rng.uniform(0, 7), fat)
    canvas.paint(depth_mm + rng.uniform(1.5, 4), canvas.muscle)
    canvas.paint(depth_mm, canvas.blood * rng.uniform(0.75, 1.1))
    trabeculae_mm = 2 * (canvas.texture(1) - rng.uniform(0.8, 3))
    canvas.paint(np.minimum(depth_mm, trabeculae_mm), canvas.muscle)


def _paint_packed_cavity(canvas: Canvas, endo_mm: np.ndarray) -> np.ndarray:
    """The star or slit of blood that is left between packed muscles. Returns the outline that a reader draws."""
    rng = canvas.rng
    star = np.exp(rng.uniform(0.1, 0.4) * wobble(rng, 3, 8) + rng.uniform(0, 0.4) * wobble(rng, 2, 2))
    blood_mm = np.minimum(endo_mm.mean() * np.minimum(star / np.percentile(star, 80), 1.1), endo_mm)
    brightness = rng.uniform(0.3 if endo_mm.mean() < 8 else 0.8, 1)
    canvas.paint(inside(blood_mm), canvas.muscle + brightness * (canvas.blood - canvas.muscle))
    return (np.minimum(convex_hull(blood_mm), endo_mm) + endo_mm) / 2


def _paint_valves(canvas: Canvas, endo_mm: np.ndarray, gap: np.ndarray) -> None:
    rng = canvas.rng
    if rng.random() < 0.5:  # Leaflets and flow voids.
        leaflet_mm = rng.uniform(0, 1) - 5 * np.abs(canvas.texture(5) + 0.8)
        canvas.paint(np.minimum(leaflet_mm, inside(endo_mm)), rng.uniform(0.4, 0.8))
    if rng.random() < 0.6:  # The outflow tract, or the aorta and veins beside the atrium.
        line = rng.choice(polar.LINES, p=gap / gap.sum())
        size_mm = rng.uniform(8, 16)
        distance_mm = endo_mm[line] + size_mm * rng.uniform(0.3, 1)
        outlet_mm = canvas.blob(polar.line_angles()[line], distance_mm, size_mm, size_mm)
        canvas.paint(np.minimum(outlet_mm + 1.5, -inside(endo_mm + 2)), canvas.muscle)
        canvas.paint(outlet_mm, canvas.blood)


def _paint_trabeculae(canvas: Canvas, endo_mm: np.ndarray) -> None:
    """Strands along the wall, and papillary muscles."""
    rng = canvas.rng
    size_mm = endo_mm.mean()
    muscle = canvas.muscle + rng.uniform(0, 0.4) * (1 - canvas.muscle)
    if rng.random() < 0.7:
        layer_mm = size_mm * rng.uniform(0.05, 0.25) * (1 + 0.5 * wobble(rng, 1, 3))
        in_layer_mm = np.minimum(inside(endo_mm + 1), -inside(endo_mm - layer_mm))
        strands_mm = 2 * (canvas.texture(1) - rng.uniform(0.2, 1.3))
        canvas.paint(np.minimum(strands_mm, in_layer_mm), muscle + rng.uniform(0, 0.3) * (1 - muscle))
    if size_mm > 9:
        for line in rng.integers(polar.LINES, size=rng.integers(0, 4)):
            radius_mm = min(rng.uniform(2, 6.5), size_mm * 0.25)
            distance_mm = endo_mm[line] - radius_mm * rng.uniform(0.6, 2)
            width_mm = radius_mm * rng.uniform(0.8, 1.5)
            canvas.paint(canvas.blob(polar.line_angles()[line], distance_mm, radius_mm, width_mm), muscle)
