"""Pools of varied examples, and the batches that the networks learn from."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from lvtrack.model import polar
from lvtrack.observation import inputs
from training import canvas
from training.drawing import draw, draw_long_axis
from training.example import PIXEL_MM, Example
from training.scanning import recontrasted, rescanned, spoil
from training.warping import warp

_LOCATOR_PIXELS = 56


@dataclass(frozen=True, eq=False)
class Sources:
    """The real examples. `others` are centred on no left ventricle."""

    adults: list[Example]
    children: list[Example]
    cycles: list[Example]
    others: list[Example]


@dataclass(frozen=True, eq=False)
class Pool:
    """Examples stacked along their first axis. `labels` is (n, 3, lines): endo, epi and gap. `levels` is (n, bins)."""

    images: np.ndarray
    centres_mm: np.ndarray
    labels: np.ndarray
    levels: np.ndarray
    child: np.ndarray


def make_pool(sources: Sources, size: int, rng: np.random.Generator) -> Pool:
    def pick(examples: list[Example]) -> Example:
        return examples[rng.integers(len(examples))]

    adults, children = sources.adults, sources.children
    diastolic = [example for example in adults if np.isfinite(example.epi_mm).all() and not example.systolic]
    walled = [example for example in (*adults, *adults, *children[::2]) if np.isfinite(example.epi_mm).all()]
    basal = [example for example in (*adults, *children, *sources.cycles[::3]) if example.level < 0.13]
    makers = (
        (0.13, lambda: pick(diastolic)),
        (0.14, lambda: pick(adults)),
        (0.09, lambda: pick(children)),
        (0.05, lambda: pick(sources.cycles)),
        (0.09, lambda: pick(basal)),
        (0.27, lambda: warp(pick(walled), rng)),
        (0.175, lambda: draw(pick(adults), rng)),
        (0.02, lambda: _elsewhere(pick(walled), rng)),
        (0.015, lambda: pick(sources.others)),
        (0.01, lambda: draw_long_axis(pick(adults), rng)),
        (0.01, lambda: _noise(pick(adults), rng)),
    )
    chosen = rng.choice(len(makers), size, p=[share for share, _ in makers])
    examples = [rescanned(makers[index][1](), rng) for index in chosen]
    return Pool(
        np.stack([example.image for example in examples]),
        np.array([example.centre_mm for example in examples], np.float32),
        np.array([(example.endo_mm, example.epi_mm, example.gap) for example in examples], np.float32),
        np.array([_level_bins(example) for example in examples], np.float32),
        np.array([example.child for example in examples]),
    )


def line_batch(pool: Pool, size: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Input; labels (size, 5, lines) in the order of the network's maps, NaN where unknown; and the levels' bins."""
    which = rng.integers(len(pool.images), size=size)
    labels, levels = pool.labels[which], pool.levels[which]
    cavity_mm = np.nan_to_num(labels[:, 0].mean(axis=1), nan=25)
    miss_mm = np.where(rng.random(size) < 0.8, 0.3 + 0.08 * cavity_mm, 4 + 0.15 * cavity_mm)
    miss_mm = (rng.normal(size=(size, 2)) * miss_mm[:, None]).astype(np.float32)
    seen_mm = inputs.LINE_POINTS_MM.reshape(-1, 2) + miss_mm[:, None]
    points_mm = seen_mm @ _views(pool.child[which], rng)
    points_mm += np.square(seen_mm) @ rng.normal(0, 6e-4, (size, 2, 2)).astype(np.float32)
    values = polar.sample_images(pool.images, PIXEL_MM, points_mm + pool.centres_mm[which, None], which)
    values = recontrasted(values, seen_mm, rng)
    lost = spoil(values, seen_mm, rng)
    values[(levels[:, inputs.NOTHING] == 1) & (rng.random(size) < 0.05)] = 0

    by_line = (size, -1, polar.LINES, len(inputs.RADII_MM))
    there = polar.radius_at(labels, np.arctan2(points_mm[..., 1], points_mm[..., 0])[:, None]).reshape(by_line)
    beyond_mm = np.hypot(points_mm[..., 0], points_mm[..., 1]).reshape(by_line) - there[:, :2]
    radii_mm = _crossing(beyond_mm)
    radii_mm[levels[:, inputs.CAP] > 0.5, 0] = 0
    votes = -miss_mm @ polar.line_directions().T / inputs.SHIFT_UNIT_MM
    votes[levels[:, inputs.NOTHING] == 1] = np.nan
    in_wall = (beyond_mm[:, 0] > -2) & ~(np.nan_to_num(beyond_mm[:, 1], nan=beyond_mm[:, 0] - 8) > 0)
    hidden = ((lost.reshape(by_line)[:, 0] * in_wall).max(axis=-1) > 0.5).astype(float)
    hidden[np.isnan(labels[:, 0, 0]) & lost.any(axis=1)] = np.nan
    by_map = np.stack([radii_mm[:, 0], radii_mm[:, 1], votes, there[:, 2, :, 25], hidden], axis=1, dtype=np.float32)
    return inputs.line_channels(values.reshape(by_line)[:, 0]), by_map, levels


def locator_batch(pool: Pool, size: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Input, and a heat map that peaks on the ventricle's centre."""
    which = rng.choice(np.flatnonzero(pool.levels[:, inputs.CAP :].sum(axis=1) < 0.5), size)
    axis_mm = (np.arange(2 * _LOCATOR_PIXELS, dtype=np.float32) - _LOCATOR_PIXELS) * (inputs.COARSE_PIXEL_MM / 2)
    seen_mm = np.stack(np.meshgrid(axis_mm, axis_mm), -1).reshape(-1, 2)
    seen_mm = seen_mm + rng.normal(0, 40, (size, 1, 2)).astype(np.float32)
    points_mm = seen_mm @ _views(pool.child[which], rng) + pool.centres_mm[which, None]
    values = recontrasted(polar.sample_images(pool.images, PIXEL_MM, points_mm, which), seen_mm / 2, rng)
    spoil(values, seen_mm, rng)
    below_valve = pool.levels[which, np.count_nonzero(inputs.LEVEL_EDGES <= 0) :].sum(axis=1, keepdims=True)
    heat = np.exp(-np.minimum(np.square(seen_mm).sum(axis=-1) / (2 * 5.0**2), 20)) * below_valve
    values, heat = (
        fine.reshape(size, _LOCATOR_PIXELS, 2, _LOCATOR_PIXELS, 2).mean(axis=(2, 4)) for fine in (values, heat)
    )
    return inputs.coarse_channels(values), heat


def _level_bins(example: Example) -> np.ndarray:
    """The chance of each bin. An image with a cavity is never a cap."""
    if np.isnan(example.level):
        return np.eye(inputs.NOTHING + 1)[inputs.NOTHING]
    below = ndtr((inputs.LEVEL_EDGES - example.level) / example.level_sd)
    return np.append(np.diff(below / below[-1] if example.level < 1 else below, prepend=0, append=1), 0)


def _elsewhere(example: Example, rng: np.random.Generator) -> Example:
    angle, distance_mm = rng.uniform(0, 7), example.endo_mm.max() + rng.uniform(22, 90)
    return Example(example.image, example.centre_mm + distance_mm * np.array([np.cos(angle), np.sin(angle)]))


def _noise(example: Example, rng: np.random.Generator) -> Example:
    image = np.abs(rng.uniform(0, 0.5) + 0.15 * canvas.field(rng, rng.choice([0.5, 0.5, 1, 2, 5]), len(example.image)))
    return Example(image, example.centre_mm)


def _views(child: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(n, 2, 2) random turns, mirrorings, scales and stretches. Some children grow up, and some adults shrink."""
    size = len(child)
    first, second = (np.linalg.qr(rng.normal(size=(size, 2, 2)))[0] * rng.choice([-1, 1], (size, 1, 2)) for _ in "12")
    age = np.where(child, -0.3 * (rng.random(size) < 0.6), 0.55 * (rng.random(size) < 0.1)) * rng.random(size)
    scale = np.exp((age + rng.uniform(-0.17, 0.22, size))[:, None, None] + rng.normal(0, 0.07, (size, 1, 2)))
    return (first * scale @ second).astype(np.float32)


def _crossing(beyond_mm: np.ndarray) -> np.ndarray:
    """Radius at which each line (..., radii) leaves its border; NaN if it does not start inside and end outside."""
    after = np.maximum((beyond_mm > 0).argmax(axis=-1), 1)
    low, high = (np.take_along_axis(beyond_mm, index[..., None], -1)[..., 0] for index in (after - 1, after))
    radii_mm = inputs.RADII_MM[after - 1] + np.diff(inputs.RADII_MM)[after - 1] * -low / np.maximum(high - low, 1e-6)
    return np.where((low <= 0) & (high > 0), radii_mm, np.nan).astype(np.float32)
