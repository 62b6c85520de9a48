"""What surrounds the phantom's heart: chest wall, lung, abdomen and pericardial fat."""

import numpy as np

from lvtrack.phantom.heart import Heart
from lvtrack.phantom.tissue import FAT, LIVER, LUNG, MUSCLE, Texture, cover, inside_ellipse_mm, paint


def draw_body(
    heart: Heart, x: np.ndarray, y: np.ndarray, depth_mm: float, texture: Texture, edge_mm: float
) -> np.ndarray:
    """One slice's signed signal at end-diastole, at heart coordinates `x` and `y` (rows, columns)."""
    level = depth_mm / heart.apex_mm
    outer_mm = heart.radius_mm + heart.wall_mm
    fine = texture.at(x * 0.9, y * 0.9, depth_mm / 9 + 7)
    medium = texture.at(x * 0.33, y * 0.33, depth_mm / 25 + 13)
    # Bending the coordinates keeps the organs from looking drawn with compasses.
    x, y = (axis + 2.0 * texture.at(x / 9, y / 9, depth_mm / 70 + 3 * index) for index, axis in enumerate((x, y)))

    image = LUNG * (1 + 0.3 * medium) + 0.3 * np.maximum(fine + 0.35 * medium - 1.9, 0)
    taper = float(np.sqrt(np.clip(1.05 - max(level - 0.2, 0) ** 2, 0.05, 1)))
    pad_mm = inside_ellipse_mm(x + 19 * taper, y + 0.18 * x + 1, (outer_mm + 21) * taper, (outer_mm + 7) * taper)
    mediastinum_mm = inside_ellipse_mm(x + outer_mm + 25, y - 18, 32, 48)
    paint(image, cover(np.maximum(pad_mm, mediastinum_mm) + medium, edge_mm), FAT * (0.62 + 0.04 * (fine + medium)))
    sac_mm = np.minimum(1 - abs(pad_mm + medium), mediastinum_mm)  # The pericardium, where it crosses the fat.
    paint(image, 0.6 * cover(sac_mm, edge_mm), 0.1)

    below_mm = y - (outer_mm * (1.14 - 0.3 * level**2) + 0.1 * x + 0.0022 * (x + 5) ** 2)
    paint(image, cover(below_mm, edge_mm), MUSCLE)
    paint(image, cover(below_mm - 2.5, edge_mm), FAT * (0.62 + 0.05 * fine))
    paint(image, cover(np.minimum(below_mm - 8, 3 * (medium - 0.7)), edge_mm), 0.3 + 0.06 * fine)
    liver_mm = np.minimum(below_mm - 2, inside_ellipse_mm(x + 62 + 25 * level, y - 68, 72, 58))
    paint(image, cover(liver_mm, edge_mm), LIVER * (1 + 0.05 * fine) + 0.5 * cover(medium + 0.3 * fine - 2.2, 0.6))
    stomach_mm = np.minimum(below_mm - 6, inside_ellipse_mm(x - 34 + 12 * level, y - outer_mm - 36, 29, 21))
    paint(image, cover(stomach_mm, edge_mm), MUSCLE * (1.1 + 0.1 * fine))
    paint(image, cover(stomach_mm - 6 + 1.2 * fine, 2 * edge_mm), 0.6 + 0.1 * medium)
    spleen_mm = np.minimum(below_mm - 4, inside_ellipse_mm(x - 92, y - 100, 22, 40))
    paint(image, cover(spleen_mm, edge_mm), 0.45 + 0.02 * fine)

    # The chest wall, in layers from the ribs outwards. It closes in on the apex.
    across, along = 0.77 * (x - 28) + 0.64 * (y - 42), 0.77 * (y - 42) - 0.64 * (x - 28)
    out_mm = -inside_ellipse_mm(across, along, outer_mm + 84 - 16 * level, 150 - 16 * level)
    round_mm = 125 * np.arctan2(along, -across)
    streaks = texture.at(round_mm / 6, out_mm * 1.1, depth_mm / 30 + 19)
    paint(image, cover(out_mm, edge_mm), FAT * 0.7)
    paint(image, cover(out_mm - 2, edge_mm), MUSCLE * (0.85 + 0.08 * fine) - 0.8 * cover(streaks - 1.6, 0.8))
    rib_mm = inside_ellipse_mm((round_mm + 0.4 * depth_mm) % 38 - 19, out_mm - 7, 8, 4.5)
    paint(image, cover(rib_mm, edge_mm), 0.05)
    paint(image, cover(rib_mm - 1.8, edge_mm), 0.3)
    paint(image, cover(out_mm - 20 - 3 * np.cos(round_mm / 40), edge_mm), FAT * (0.85 + 0.04 * (streaks + fine)))
    paint(image, cover(out_mm - 32, edge_mm), 0.0)
    return image
