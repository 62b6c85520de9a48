"""Pools of long-axis examples, and the batches that the view network learns from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from lvtrack.model import polar
from lvtrack.observation import inputs
from training import canvas
from training.example import PIXEL_MM, Example
from training.scanning import recontrasted, rescanned, spoil
from training.views.drawing import draw_view
from training.views.example import CORNER_MM, LENGTH_MM, VALVE_MM, View
from training.views.scanned import varied

_STEP_MM = LENGTH_MM * inputs.WINDOW_STEP


@dataclass(frozen=True, eq=False)
class Sources:
    """rings: short-axis images with both borders. others: images of the right heart alone."""

    rings: list[Example]
    phantoms: list[View]
    real: list[View]
    others: list[np.ndarray]


def make_pool(sources: Sources, size: int, rng: np.random.Generator) -> View:
    """Examples stacked along a first axis."""

    def pick(examples: list) -> Any:
        return examples[rng.integers(len(examples))]

    makers = (
        (0.55, lambda: draw_view(pick(sources.rings), rng)),
        (0.33 * bool(sources.real), lambda: varied(pick(sources.real), pick(sources.rings), rng)),
        (0.04, lambda: varied(pick(sources.phantoms), pick(sources.rings), rng)),
        (0.04, lambda: pick(sources.phantoms)),
        (0.02, lambda: _cropped(pick(sources.rings).image, rng)),
        (0.02 * bool(sources.others), lambda: _cropped(pick(sources.others), rng)),
        (0.005, lambda: View.without_ventricle(np.abs(0.3 + 0.15 * canvas.field(rng, rng.choice([0.5, 1, 2]))))),
    )
    shares = np.array([share for share, _ in makers])
    views = [makers[index][1]() for index in rng.choice(len(makers), size, p=shares / shares.sum())]
    views = [view.mirrored() if rng.random() < 0.5 else view for view in views]
    images = [rescanned(Example(view.image, -CORNER_MM), rng).image for view in views]
    return View(np.stack(images), np.stack([v.depths_mm for v in views]), np.stack([v.landmarks_mm for v in views]))


def view_batch(pool: View, size: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Input, and labels (size, 7, rows, columns) in the order of the network's maps, NaN where unknown."""
    which, slack = rng.integers(len(pool.image), size=size), np.where(rng.random(size) < 0.25, 2, 1)[:, None]
    shift, (turn, scale, stretch) = rng.normal(0, 0.04, (size, 2)) * slack, (rng.normal(size=(size, 3)) * slack).T
    seen = (inputs.WINDOW.reshape(-1, 2) - (0, 0.5)) * np.exp(np.outer(0.05 * stretch, [1, 0]))[:, None] + shift[
        :, None
    ]
    seen_mm = (seen @ [1, 1j] * (LENGTH_MM * np.exp(0.06 * scale + 0.09j * turn))[:, None]).astype(np.complex64)
    seen_mm = seen_mm.view(np.float32).reshape(size, -1, 2)
    points_mm = seen_mm + np.float32(VALVE_MM + np.array([0, LENGTH_MM / 2]))
    values = recontrasted(polar.sample_images(pool.image, PIXEL_MM, points_mm - CORNER_MM, which), seen_mm, rng)
    spoil(values[: size // 2], seen_mm, rng)
    depths = pool.depths_mm.reshape(-1, canvas.SIZE, canvas.SIZE)
    *inside_mm, below_mm = (
        polar.sample_images(depths, PIXEL_MM, points_mm - CORNER_MM, 3 * which + i) for i in range(3)
    )
    inside = np.where(below_mm > -_STEP_MM, 0.5 + 0.5 * np.tanh(1.5 / _STEP_MM * np.stack(inside_mm)), np.nan)
    apart_mm = points_mm[:, None] - pool.landmarks_mm[which, :, None].astype(np.float32)
    heat = np.exp(-np.minimum((apart_mm[..., 0] ** 2 + apart_mm[..., 1] ** 2) / _STEP_MM**2, 40))
    labels = np.concatenate([inside.swapaxes(0, 1), heat / heat.sum(axis=-1, keepdims=True)], axis=1, dtype=np.float32)
    shape = inputs.WINDOW.shape[:2]
    return inputs.view_channels(values.reshape(size, *shape)), labels.reshape(size, -1, *shape)


def _cropped(image: np.ndarray, rng: np.random.Generator) -> View:
    """Any part of an image that has no long axis, at any angle."""
    angle = rng.uniform(0, 7)
    matrix = rng.uniform(0.8, 1.3) * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    offset = np.divide(image.shape, 2) + rng.normal(0, 15, 2) - matrix @ ([canvas.SIZE / 2] * 2)
    return View.without_ventricle(ndimage.affine_transform(image, matrix, offset, (canvas.SIZE,) * 2, order=1))
