"""Pools of right ventricles, and the batches that their network learns from."""

from dataclasses import dataclass, replace

import numpy as np

from lvtrack.model import polar
from lvtrack.observation import inputs
from lvtrack.observation.right import outside_mm
from training import canvas
from training.example import PIXEL_MM, Example
from training.right.drawing import draw_crescent
from training.right.example import Crescent
from training.scanning import recontrasted, rescanned, spoil

_ANY_TURN = 0.1
"""The share of windows that face anywhere, as they do while the right ventricle is sought."""


@dataclass(frozen=True, eq=False)
class Sources:
    children: list[Crescent]
    siemens: list[Crescent]
    adults: list[Crescent]
    backgrounds: list[Example]


def make_pool(sources: Sources, size: int, rng: np.random.Generator) -> list[Crescent]:
    pool = [draw_crescent(sources.backgrounds[i], rng) for i in rng.integers(len(sources.backgrounds), size=size // 4)]
    for examples, share in ((sources.children, 0.55), (sources.siemens, 0.05), (sources.adults, 0.35)):
        pool += [examples[index] for index in rng.permutation(len(examples))[: int(share * size)]]
    basal = [one for one in sources.children if one.left.level < 0.2]  # The base decides most, so it comes twice.
    pool += [basal[index] for index in rng.permutation(len(basal))[: size // 6]]
    return [replace(one, left=rescanned(one.left, rng)) for one in pool]


def right_batch(pool: list[Crescent], size: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Input, the cavity (size, rows, columns), and `Crescent.inflow` (size,)."""
    chosen, (rows, columns) = [pool[index] for index in rng.integers(len(pool), size=size)], inputs.RIGHT_WINDOW.shape
    turn = np.where(rng.random(size) < _ANY_TURN, rng.uniform(0, 7, size), rng.normal(0, 0.17, size))
    axes_mm = np.array([one.axis_mm for one in chosen]) * np.exp(rng.normal(0, 0.11, size) + 1j * turn)
    bends = np.array([[canvas.field(rng, 12, rows)[:, :columns] for _ in "xy"] for _ in chosen])
    window = inputs.RIGHT_WINDOW + 0.045 * (bends[:, 0] + 1j * bends[:, 1])
    window = window + rng.normal(0, 0.17, (size, 1, 1)) * np.maximum(window.real - 0.9, 0)  # A deeper or flatter one.
    window = np.where(rng.random((size, 1, 1)) < 0.5, window.conj(), window)
    offsets_mm = (window * axes_mm[:, None, None]).astype(np.complex64)
    seen_mm = polar.as_points(offsets_mm).reshape(size, -1, 2)
    points_mm = seen_mm + np.array([one.left.centre_mm for one in chosen], np.float32)[:, None]
    values = polar.sample_images(np.array([one.left.image for one in chosen]), PIXEL_MM, points_mm)
    inside = polar.sample_images(np.array([one.inside for one in chosen]), PIXEL_MM, points_mm) / 255
    values = recontrasted(values, seen_mm, rng)
    spoil(values[: size // 2], seen_mm, rng)
    epi_mm = np.array([one.left.epi_mm for one in chosen]) * np.exp(rng.normal(0, 0.025, (size, 1)))
    levels = np.array([one.left.level for one in chosen]) + rng.normal(0, 0.06, size)
    channels = inputs.right_channels(values.reshape(window.shape), outside_mm(epi_mm, offsets_mm), levels)
    return (
        channels,
        inside.reshape(window.shape).astype(np.float32),
        np.array([one.inflow for one in chosen], np.float32),
    )
