"""What surrounds the phantom's heart: chest wall, lung, abdomen and pericardial fat.

It is a drawing. Its numbers are places and sizes in millimetres, and signal levels, chosen by eye.
"""

import numpy as np

from lvtrack.phantom.heart import Heart
from lvtrack.phantom.tissue import FAT, LIVER, LUNG, MUSCLE, Texture, cover, inside_ellipse_mm, paint


def draw_body(
    heart: Heart, x: np.ndarray, y: np.ndarray, depth_mm: float, texture: Texture, edge_mm: float
) -> np.ndarray:
    """One slice's signed signal at end-diastole, at heart coordinates `x` and `y` (rows, columns)."""
    body = _Body(heart, x, y, depth_mm, texture, edge_mm)
    body.draw_mediastinum()
    body.draw_abdomen()
    body.draw_chest_wall()
    return body.image


class _Body:
    """A slice that starts as lung. Each part is painted over those before it.

    level: the slice's depth, from 0 at the base to 1 at the apex.
    fine, coarse: two grains of texture.
    """

    def __init__(
        self, heart: Heart, x: np.ndarray, y: np.ndarray, depth_mm: float, texture: Texture, edge_mm: float
    ) -> None:
        self.depth_mm = depth_mm
        self.texture = texture
        self.edge_mm = edge_mm
        self.level = depth_mm / heart.apex_mm
        self.heart_radius_mm = heart.radius_mm + heart.wall_mm
        self.fine = texture.at(x * 0.9, y * 0.9, depth_mm / 9 + 7)
        self.coarse = texture.at(x * 0.33, y * 0.33, depth_mm / 25 + 13)
        # Bending the coordinates keeps the organs from looking drawn with compasses.
        self.x = x + 2.0 * texture.at(x / 9, y / 9, depth_mm / 70)
        self.y = y + 2.0 * texture.at(x / 9, y / 9, depth_mm / 70 + 3)
        vessels = 0.3 * np.maximum(self.fine + 0.35 * self.coarse - 1.9, 0)
        self.image = LUNG * (1 + 0.3 * self.coarse) + vessels

    def draw_mediastinum(self) -> None:
        x, y, radius_mm = self.x, self.y, self.heart_radius_mm
        taper = float(np.sqrt(np.clip(1.05 - max(self.level - 0.2, 0) ** 2, 0.05, 1)))
        fat_pad_mm = inside_ellipse_mm(
            x + 19 * taper, y + 0.18 * x + 1, (radius_mm + 21) * taper, (radius_mm + 7) * taper
        )
        mediastinum_mm = inside_ellipse_mm(x + radius_mm + 25, y - 18, 32, 48)
        fat = FAT * (0.62 + 0.04 * (self.fine + self.coarse))
        self._fill(np.maximum(fat_pad_mm, mediastinum_mm) + self.coarse, fat)
        pericardium_mm = np.minimum(1 - abs(fat_pad_mm + self.coarse), mediastinum_mm)
        paint(self.image, 0.6 * cover(pericardium_mm, self.edge_mm), 0.1)

    def draw_abdomen(self) -> None:
        x, y, level = self.x, self.y, self.level
        fine, coarse = self.fine, self.coarse
        diaphragm_mm = self.heart_radius_mm * (1.14 - 0.3 * level**2) + 0.1 * x + 0.0022 * (x + 5) ** 2
        below_mm = y - diaphragm_mm
        self._fill(below_mm, MUSCLE)
        self._fill(below_mm - 2.5, FAT * (0.62 + 0.05 * fine))

        bowel_mm = np.minimum(below_mm - 8, 3 * (coarse - 0.7))
        self._fill(bowel_mm, 0.3 + 0.06 * fine)

        liver_mm = inside_ellipse_mm(x + 62 + 25 * level, y - 68, 72, 58)
        veins = 0.5 * cover(coarse + 0.3 * fine - 2.2, 0.6)
        self._fill(np.minimum(below_mm - 2, liver_mm), LIVER * (1 + 0.05 * fine) + veins)

        stomach_mm = inside_ellipse_mm(x - 34 + 12 * level, y - self.heart_radius_mm - 36, 29, 21)
        stomach_mm = np.minimum(below_mm - 6, stomach_mm)
        self._fill(stomach_mm, MUSCLE * (1.1 + 0.1 * fine))
        contents = cover(stomach_mm - 6 + 1.2 * fine, 2 * self.edge_mm)
        paint(self.image, contents, 0.6 + 0.1 * coarse)

        spleen_mm = inside_ellipse_mm(x - 92, y - 100, 22, 40)
        self._fill(np.minimum(below_mm - 4, spleen_mm), 0.45 + 0.02 * fine)

    def draw_chest_wall(self) -> None:
        """In layers from the pleura outwards. It closes in on the apex."""
        x, y = self.x - 28, self.y - 42
        across = 0.77 * x + 0.64 * y
        along = 0.77 * y - 0.64 * x
        closing_mm = 16 * self.level
        out_mm = -inside_ellipse_mm(across, along, self.heart_radius_mm + 84 - closing_mm, 150 - closing_mm)
        around_mm = 125 * np.arctan2(along, -across)
        streaks = self.texture.at(around_mm / 6, out_mm * 1.1, self.depth_mm / 30 + 19)
        self._fill(out_mm, FAT * 0.7)
        self._fill(out_mm - 2, MUSCLE * (0.85 + 0.08 * self.fine) - 0.8 * cover(streaks - 1.6, 0.8))

        from_rib_mm = (around_mm + 0.4 * self.depth_mm) % 38 - 19
        rib_mm = inside_ellipse_mm(from_rib_mm, out_mm - 7, 8, 4.5)
        self._fill(rib_mm, 0.05)
        self._fill(rib_mm - 1.8, 0.3)  # Marrow.

        subcutaneous_mm = out_mm - 20 - 3 * np.cos(around_mm / 40)
        self._fill(subcutaneous_mm, FAT * (0.85 + 0.04 * (streaks + self.fine)))
        self._fill(out_mm - 32, 0.0)  # Air.

    def _fill(self, inside_mm: np.ndarray, signal: np.ndarray | float) -> None:
        paint(self.image, cover(inside_mm, self.edge_mm), signal)
