"""The phantom's heart on one image.

The left ventricle's wall is `Heart`'s, exactly. The rest is a drawing, whose numbers were chosen by eye.
"""

import numpy as np

from lvtrack.model import polar
from lvtrack.model.contours import Border
from lvtrack.phantom.heart import Heart
from lvtrack.phantom.tissue import BLOOD, MUSCLE, Texture, cover, inside_ellipse_mm, paint

DRAG_MM = 30.0
"""How far beyond the wall the surroundings still move."""
_MOST_DRAG_MM = 5
_ANGLES = polar.line_angles(360) - np.pi
_LAYERS = np.linspace(-0.32, 0.32, 5)
"""As fractions of the spacing: the middles of five layers, in a slice that is 80% as thick."""
_ATRIUM_HEIGHT_MM = 50
_ATRIAL_WALL_MM = 2.2
_RIGHT_APEX_LEVEL = 0.88
_SEPTUM_RAD = np.radians(135)
_ABOVE_BASE = {
    "right atrium": (-1.75, 0.45, 0.8, 0.85),
    "pulmonary trunk": (-1.3, -1.45, 0.55, 0.45),
    "aorta": (-0.85, -0.7, 0.55, 0.55),
}
"""Ellipses: the centre's x and y and the half axes, in radii of the left ventricle."""
_PAPILLARY_ANGLES = -0.65, 1.15


class Section:
    """At pixels (n,) given in heart coordinates.

    level: the tissue's depth at rest, from 0 at the base to 1 at the cavity's apex.
    """

    def __init__(
        self, heart: Heart, x: np.ndarray, y: np.ndarray, depth_mm: float, squeeze: float, edge_mm: float
    ) -> None:
        self.heart = heart
        self.depth_mm = depth_mm
        self.squeeze = squeeze
        self.edge_mm = edge_mm
        self.x = x - squeeze * heart.sway_mm[0]
        self.y = y - squeeze * heart.sway_mm[1]
        self.radius_mm = np.sqrt(self.x**2 + self.y**2) + 1e-6
        turns = (np.arctan2(self.y, self.x) + np.pi) / (2 * np.pi)
        self.nearest_angle = np.rint(turns * len(_ANGLES)).astype(np.intp) % len(_ANGLES)
        self.rest_depth_mm = float(heart.rest_depth_mm(depth_mm, squeeze))
        self.level = self.rest_depth_mm / heart.length_mm
        self.turn = float(heart.turn(self.rest_depth_mm, squeeze))

    @property
    def has_right_ventricle(self) -> bool:
        return 0 <= self.level <= _RIGHT_APEX_LEVEL

    def drag_mm(self) -> np.ndarray:
        """(n, 2) from each pixel to the place where its surrounding tissue lay at end-diastole."""
        rest_mm = float(self._outline_mm("epi", self.depth_mm, 0).mean())
        now_mm = float(self._outline_mm("epi", self.depth_mm, self.squeeze).mean())
        at_wall_mm = float(np.clip(rest_mm - now_mm, -_MOST_DRAG_MM, _MOST_DRAG_MM))
        fade = cover(now_mm + DRAG_MM / 2 - self.radius_mm, DRAG_MM)
        outwards = at_wall_mm * fade / np.maximum(self.radius_mm, 10)
        return np.stack([self.x * outwards, self.y * outwards], axis=-1)

    def draw(self, image: np.ndarray, texture: Texture, spacing_mm: float, flow: float) -> None:
        """Paint both ventricles, or the atria and the great arteries, over the surroundings.

        flow: the blood's pattern changes wholly as this rises by 1.
        """
        rest_x, rest_y = self._rest_position_mm()
        grain = texture.at(rest_x * 0.9, rest_y * 0.9, self.rest_depth_mm / 22)
        blood = BLOOD * (1 + 0.035 * texture.at(self.x * 0.3, self.y * 0.3, flow))
        muscle = MUSCLE * (1 + 0.16 * grain)
        if self.level < 0:
            self._draw_above_base(image, blood, muscle)
        elif self.has_right_ventricle:
            self._draw_right_ventricle(image, blood, muscle, grain)

        layers_mm = (self.depth_mm + spacing_mm * _LAYERS)[:, None]
        endo_mm = self._at_pixels(self._outline_mm("endo", layers_mm, self.squeeze))
        epi_mm = self._at_pixels(self._outline_mm("epi", layers_mm, self.squeeze))
        in_endo = cover(endo_mm - self.radius_mm, self.edge_mm).mean(axis=0)
        in_epi = cover(epi_mm - self.radius_mm, self.edge_mm).mean(axis=0)
        if self.level > 0:
            trabeculae = self._trabeculae(endo_mm[len(_LAYERS) // 2], grain)
            paint(blood, np.maximum(trabeculae, self._papillary_muscles(grain)), muscle)
        image += in_epi * (muscle - image) + in_endo * (blood - muscle)

    def _at_pixels(self, by_angle: np.ndarray) -> np.ndarray:
        return by_angle.astype(np.float32).take(self.nearest_angle, axis=-1)

    def _outline_mm(self, border: Border, depth_mm: np.ndarray | float, squeeze: float) -> np.ndarray:
        """By angle: the ventricle's border or, above the base, the atrium's, which fills in systole."""
        heart = self.heart
        height = -heart.rest_depth_mm(depth_mm, squeeze) / _ATRIUM_HEIGHT_MM
        profile = np.sqrt(np.maximum(1 - (2 * height - 0.8) ** 2 / 1.5, 0))
        filling = 0.85 + 0.15 * squeeze
        lobes = 1 + 0.14 * np.cos(2 * _ANGLES - 2.2) + 0.06 * np.cos(3 * _ANGLES) + 0.15 * np.sin(_ANGLES + 0.6)
        wall_mm = _ATRIAL_WALL_MM if border == "epi" else 0
        atrium_mm = (heart.radius_mm * lobes + wall_mm) * (profile * filling)
        ventricle_mm = heart.border_mm(border, _ANGLES, depth_mm, squeeze)
        outline_mm = np.where(height > 0, atrium_mm, ventricle_mm)
        return np.where(outline_mm > 0, outline_mm, -self.edge_mm)

    def _rest_position_mm(self) -> tuple[np.ndarray, np.ndarray]:
        """The inverse of `Heart.move` within the slice."""
        rest_angles = _ANGLES - self.turn
        gain, loss = self.heart.radial_law(rest_angles, self.squeeze)
        endo_mm = self.heart.rest_radius_mm("endo", rest_angles, self.rest_depth_mm)
        gain, loss, lost_mm2 = self._at_pixels(np.stack([gain, loss, loss * endo_mm**2]))
        in_wall = (1 + lost_mm2 / self.radius_mm**2) / gain
        in_cavity = 1 / (gain - loss)
        scale = np.sqrt(np.minimum(in_wall, in_cavity))
        x, y = self._on_axes_at(self.turn)
        return scale * x, scale * y

    def _on_axes_at(self, angle: float) -> tuple[np.ndarray, np.ndarray]:
        """The pixels' coordinates on axes that are turned through that angle."""
        cos, sin = float(np.cos(angle)), float(np.sin(angle))
        return cos * self.x + sin * self.y, cos * self.y - sin * self.x

    def inside_vessels_mm(self) -> dict[str, np.ndarray]:
        """(n,) by name, how deep each pixel lies in what is drawn above the base."""
        inside_mm = {}
        for name, ellipse in _ABOVE_BASE.items():
            x_mm, y_mm, half_x_mm, half_y_mm = (each * self.heart.radius_mm for each in ellipse)
            inside_mm[name] = inside_ellipse_mm(self.x - x_mm, self.y - y_mm, half_x_mm, half_y_mm)
        return inside_mm

    def _draw_above_base(self, image: np.ndarray, blood: np.ndarray, muscle: np.ndarray) -> None:
        for inside_mm in self.inside_vessels_mm().values():
            paint(image, cover(inside_mm + 2, self.edge_mm), muscle)
            paint(image, cover(inside_mm, self.edge_mm), 0.93 * blood)

    def inside_right_ventricle_mm(self) -> np.ndarray:
        """(n,) how far within its free wall: a crescent from the anterior insertion round to the inferior one."""
        heart = self.heart
        along_septum = ((heart.INSERTION_ANGLE + self.turn + 0.1 - _ANGLES) % (2 * np.pi)) / _SEPTUM_RAD
        bulge = np.sin(np.pi * np.minimum(along_septum, 1) ** 1.25).clip(0) ** 0.8
        taper = np.sqrt(1 - (self.level / _RIGHT_APEX_LEVEL) ** 2)
        width_mm = 29 * taper * (1 - 0.6 * heart.contraction * self.squeeze)
        septum_mm = heart.border_mm("epi", _ANGLES, self.depth_mm, self.squeeze)
        free_wall_mm = septum_mm + (width_mm + 3) * bulge - 3
        # Where the free wall runs across the lines, a distance along one overstates that to the wall.
        slant = free_wall_mm / np.hypot(free_wall_mm, np.gradient(free_wall_mm, _ANGLES) + 1e-6)
        return (self._at_pixels(free_wall_mm) - self.radius_mm) * self._at_pixels(np.maximum(slant, 0.4))

    def _draw_right_ventricle(
        self, image: np.ndarray, blood: np.ndarray, muscle: np.ndarray, grain: np.ndarray
    ) -> None:
        inside_mm = self.inside_right_ventricle_mm()
        paint(image, cover(inside_mm + 2.5 + 0.5 * self.squeeze, self.edge_mm), muscle)
        trabeculae = cover(grain - 0.2 - inside_mm / 6, 1.2)
        paint(image, cover(inside_mm, 1.3 * self.edge_mm), blood * (0.93 - 0.55 * trabeculae))

    def _trabeculae(self, endo_mm: np.ndarray, grain: np.ndarray) -> np.ndarray:
        """(n,) the fraction of each pixel. They are densest on the free wall and near the apex."""
        on_free_wall = self._at_pixels(np.clip(0.7 + np.cos(_ANGLES), 0, 1))
        density = 0.55 * min(0.2 + self.level, 1) * on_free_wall
        return density * cover(grain - (endo_mm - self.radius_mm) / 3, 1.2)

    def _papillary_muscles(self, grain: np.ndarray) -> np.ndarray:
        """(n,) the fraction of each pixel."""
        fraction = np.zeros_like(grain)
        girth = 1 - ((self.level - 0.52) / 0.3) ** 2
        if girth <= 0:
            return fraction
        size_mm = 0.17 * self.heart.radius_mm * float(np.sqrt(girth)) * (1 + 0.1 * self.squeeze)
        from_wall_mm = size_mm * (1.9 - 1.2 * self.level - 0.4 * self.squeeze)
        for rest_angle in _PAPILLARY_ANGLES:
            angle = self.turn + rest_angle
            wall_mm = float(self.heart.border_mm("endo", np.array(angle), self.depth_mm, self.squeeze))
            outwards_mm, sideways_mm = self._on_axes_at(angle)
            from_centre_mm = outwards_mm - (wall_mm - from_wall_mm)
            inside_mm = inside_ellipse_mm(from_centre_mm, sideways_mm, size_mm, 1.25 * size_mm) + 0.6 * grain
            fraction = np.maximum(fraction, 0.92 * cover(inside_mm, 1.5 * self.edge_mm))
        return fraction
