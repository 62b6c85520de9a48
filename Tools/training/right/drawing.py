"""Drawn right ventricles with exact borders: small and systolic ones, thin walls, fat and trabeculae."""

import numpy as np

from lvtrack.model import polar
from lvtrack.observation import inputs
from training import canvas
from training.canvas import RADIUS_MM, X_MM, around, field, wobble
from training.drawing import Painter, cavity, organs
from training.example import SIDE, Example
from training.right.example import Crescent

_SCALE = 0.72
"""Both ventricles fit the canvas only at this size."""


def draw_crescent(background: Example, rng: np.random.Generator) -> Crescent:
    painter, level, squeeze = Painter(rng), rng.uniform(0.08, 1.1), rng.choice([0, 1]) * rng.uniform(0.3, 1)
    painter.edge_mm *= _SCALE
    widest_mm, towards = rng.uniform(27, 44), rng.uniform(0, 7)
    size_mm = _SCALE * widest_mm * np.sqrt(1 - 0.7 * min(level, 1.08) ** 3) * (1 - 0.13 * squeeze)
    epi_mm = size_mm * np.exp(0.04 * wobble(rng, range(2, 5)))
    if rng.random() < 0.25:
        epi_mm = np.minimum(
            epi_mm, size_mm * rng.uniform(0.75, 0.95) / np.maximum(np.cos(polar.line_angles() - towards), 0.01)
        )
    wall_mm = _SCALE * rng.uniform(4, 15) * (1 + 0.5 * squeeze) * (1 + 0.12 * wobble(rng, range(1, 4)))
    endo_mm, fat = np.maximum(epi_mm - wall_mm, 1), organs(painter, epi_mm)

    taper = np.sqrt(max(1 - (level / rng.uniform(0.8, 1.1)) ** 2, 0))
    depth_mm = min(_SCALE * rng.uniform(22, 52) * taper * (1 - 0.55 * squeeze), 60 - size_mm)
    across_mm = _SCALE * rng.uniform(34, 54) * taper**0.7 * (1 - 0.3 * squeeze)
    outside_mm, inside_mm = RADIUS_MM - around(epi_mm), np.full_like(X_MM, -9)
    if depth_mm > 2:
        half_mm = depth_mm / 2 + rng.uniform(0.2, 0.5) * size_mm
        lean = rng.choice([-1, 1]) * rng.uniform(0.2, 0.6)  # The acute margin lies to one side, the outflow opposite.
        body = painter.blob(towards, size_mm + 0.8 * depth_mm - half_mm, half_mm, across_mm)
        margin = painter.blob(towards + lean, size_mm + 0.1 * depth_mm, depth_mm, 0.45 * across_mm)
        free_mm = np.logaddexp(body / 3, margin / 3) * 3 - 1
        inside_mm = -1.5 * np.logaddexp(-free_mm / 1.5, -outside_mm / 1.5)
        thick_mm = rng.uniform(0.6, 2.8) * (1 + squeeze)
        fat_mm = thick_mm + rng.uniform(-2, 5) + 2 * field(rng, 12)
        painter.paint(free_mm + fat_mm + 1.2, rng.uniform(0.05, 0.4))
        painter.paint(free_mm + fat_mm, fat)
        painter.paint(free_mm + thick_mm, painter.muscle * rng.uniform(0.5, 1.2))
    painter.paint(2 - outside_mm - 2 * (inside_mm < -3), painter.muscle)
    painter.paint(inside_mm, painter.blood * rng.uniform(0.7 - 0.15 * level, 1.1), rng.uniform(0, 2.5 * level))
    strands = 2 * (field(rng, 1) - rng.uniform(0.5, 2) + 0.4 * (level + squeeze))
    rim_mm = np.minimum(inside_mm + 1, rng.uniform(2, 9) + 3 * field(rng, 5) - inside_mm)
    painter.paint(np.minimum(strands, rim_mm), painter.muscle + rng.uniform(0.1, 0.6) * (1 - painter.muscle))
    if level < 1:
        cavity(painter, endo_mm, np.zeros_like(X_MM), "mid")

    image, centre_mm = painter.over(background)
    inside = canvas.paste(np.zeros((SIDE, SIDE), np.float32), background.centre_mm, 0.5 + 0.5 * np.tanh(inside_mm))[0]
    axis_mm = _SCALE * inputs.right_unit_mm(widest_mm) * np.exp(1j * towards)
    return Crescent(
        Example(image, centre_mm, level, epi_mm=epi_mm),
        (255 * inside + 0.5).astype(np.uint8),
        axis_mm,
        1 if level > 0.2 else np.nan,
    )
