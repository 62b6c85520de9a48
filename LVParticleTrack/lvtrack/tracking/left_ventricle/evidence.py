"""The learned observation model: what the network reads off each image's radial lines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from lvtrack.model import polar
from lvtrack.model.cine import Cine
from lvtrack.observation import inputs, unet
from lvtrack.runtime import workers
from lvtrack.runtime.progress import Progress, portion
from lvtrack.tracking import filtering
from lvtrack.tracking.left_ventricle.orientation import find_orientation

Look = tuple[unet.Network, np.ndarray]
_BATCH, _WHOLE_CYCLE_FRAMES = 8, 10
_CENTRING_FRAMES, _MAX_SHIFT_MM = 3, 7.0
_UNSURE_MM, _AXIS_SPAN_MM = 3.0, 12.0
_LOOKS = [(name, way, turn) for turn in (0, 5) for way in (1, -1) for name in ("lines-short", "lines-long")]
"""A network, and the direction and the start of its lines. Each slice gets them all: a whole cycle one to a frame, so
that they average in time, and a short cine several to an image."""
_BELOW_VALVE = np.count_nonzero(inputs.LEVEL_EDGES <= 0)


@dataclass(frozen=True, eq=False)
class Evidence:
    """Readings of the images. Every array starts with the axes (frames, slices).

    centre_mm: (..., 2) where the lines start. shift_mm: (..., 2) from there to where the network would put it.
    edges_mm: (..., 2, 2, lines) for endo and epi, the likelihood's inner and outer peak on each line.
    outer, sd_mm: (..., 2, lines) the chance of the outer peak, and the standard deviation over both.
    levels: (..., bins) likelihood of each level along the ventricle, summing to 1.
    gap, hidden: (..., lines) the chance that a line leaves through a gap in the wall, and that an artefact hides it.
    """

    centre_mm: np.ndarray
    shift_mm: np.ndarray
    edges_mm: np.ndarray
    outer: np.ndarray
    sd_mm: np.ndarray
    levels: np.ndarray
    gap: np.ndarray
    hidden: np.ndarray

    @cached_property
    def radii_mm(self) -> np.ndarray:
        """(frames, slices, 2, lines) each line's own mean."""
        return self.edges_mm[..., 0, :] + self.outer * np.diff(self.edges_mm, axis=-2)[..., 0, :]

    @property
    def shown(self) -> np.ndarray:
        """(frames, slices) the chance that an image shows the left heart at all."""
        return 1 - self.levels[..., inputs.NOTHING]

    @property
    def ringed(self) -> np.ndarray:
        """(frames, slices) the chance, from that image alone, that it shows the ventricle's cavity."""
        return self.levels[..., _BELOW_VALVE : inputs.CAP].sum(axis=-1)


def gather(cine: Cine, rough_mm: np.ndarray, progress: Progress) -> Evidence:
    """Follow the centre through the cycle from rough centres (slices, 2), and read every image from there."""
    order = find_orientation(cine).line_order()
    looks = [(unet.load(name), np.roll(order[::way], turn)) for name, way, turn in _LOOKS]
    keys = np.unique(np.arange(_CENTRING_FRAMES) * cine.frames // _CENTRING_FRAMES)
    # The centre moves little through a whole cycle, so a diastolic frame finds it for all but the last round.
    rounds = [keys[-1:], keys[:1], keys] if cine.frames >= _WHOLE_CYCLE_FRAMES else [keys] * 3
    centre_mm = rough_mm
    for index, read in enumerate(rounds):
        stage = portion(progress, 0.1 + 0.07 * index, 0.17 + 0.07 * index)
        centre_mm = np.broadcast_to(centre_mm, (len(read), *rough_mm.shape))
        found = _read(cine, read, centre_mm, [[looks[(1 + 3 * index) % len(looks)]]] * len(read), stage)
        centre_mm = centre_mm + np.clip(found.shift_mm, -_MAX_SHIFT_MM, _MAX_SHIFT_MM)
        # Where the lines find no heart, they try again from where the other slices point.
        sure = found.shown * np.exp(-(np.square(found.sd_mm.mean(axis=(-2, -1)) / _UNSURE_MM) ** 2))
        axis_mm = _axis_mm(centre_mm, (sure * found.ringed).mean(axis=0), cine.grid.slice_spacing_mm)
        centre_mm = axis_mm + np.clip(3 * sure - 0.5, 0, 1)[..., None] * (centre_mm - axis_mm)
    frames = np.arange(cine.frames)
    turns = np.cos(2 * np.pi * (frames[:, None] - keys) / cine.frames)
    weights = np.exp(len(keys) * turns)[..., None] * (found.shown + 1e-3)
    centre_mm = np.einsum("tks,ksx->tsx", weights / weights.sum(axis=1, keepdims=True), centre_mm)
    each = max(1, len(looks) // max(cine.frames, 2))
    chosen = [[looks[(frame * each + look) % len(looks)] for look in range(each)] for frame in frames]
    found = _read(cine, frames, centre_mm, chosen, portion(progress, 0.32, 1))
    return _without_zigzag(found) if cine.frames >= _WHOLE_CYCLE_FRAMES else found


def _without_zigzag(evidence: Evidence) -> Evidence:
    """The two networks take turns. What they differ by all through the cycle is split between them."""
    turns = (-1.0) ** np.arange(len(evidence.edges_mm)).reshape(-1, 1, 1, 1)
    lead_mm = -np.median(np.diff(evidence.radii_mm, 2, axis=0) * turns[1:-1], axis=0) / 4
    return replace(evidence, edges_mm=evidence.edges_mm - (turns * lead_mm)[..., None, :])


def _axis_mm(centre_mm: np.ndarray, sure: np.ndarray, spacing_mm: float) -> np.ndarray:
    """Centres (frames, slices, 2) on a straight line through those of the sure slices nearby."""
    apart = (np.arange(len(sure)) - np.arange(len(sure))[:, None]) * spacing_mm / _AXIS_SPAN_MM
    weights, terms = (sure + 1e-6) / (1 + apart**2) ** 2, np.stack([np.ones_like(apart), apart], axis=1)
    weighted = terms * (weights / weights.sum(axis=1, keepdims=True))[:, None]
    return np.linalg.solve(weighted @ terms.swapaxes(1, 2) + np.diag([0, 0.3]), weighted)[:, 0] @ centre_mm


def _read(
    cine: Cine, frames: np.ndarray, centre_mm: np.ndarray, looks: Sequence[Sequence[Look]], progress: Progress
) -> Evidence:
    """Read those frames, each with its own looks, from centres (frames, slices, 2)."""
    centres_mm = centre_mm[:, :, None, None].astype(np.float32)
    jobs = list(product(range(len(frames)), np.array_split(np.arange(cine.slices), -(-cine.slices // _BATCH))))

    def read_batch(job: tuple[int, np.ndarray]) -> Sequence[np.ndarray]:
        points_mm = centres_mm[job] + inputs.LINE_POINTS_MM
        values = polar.sample_images(cine.images[frames[job[0]]], cine.grid.pixel_mm, points_mm, job[1])
        channels, answers = inputs.line_channels(values), []
        for network, order in looks[job[0]]:
            maps, logits = network(channels[:, order])
            maps = np.ascontiguousarray(np.moveaxis(maps[:, order.argsort()], -1, 1))
            answers.append((filtering.normalise(maps[:, :2]), maps[:, 2:].mean(axis=-1), logits))
        likelihood, along, logits = (np.mean(part, axis=0) for part in zip(*answers, strict=True))
        votes, gap, hidden = along.swapaxes(0, 1)
        chances = (0.5 + 0.5 * np.tanh(odds / 2) for odds in (gap, hidden))
        return inputs.centre_shift_mm(votes), *_peaks(likelihood), filtering.normalise(logits), *chances

    batches = []
    for batch in workers.spread(read_batch, jobs):
        batches.append(batch)
        progress(len(batches) / len(jobs), "Reading the borders")
    parts = (np.concatenate(part) for part in zip(*batches, strict=True))
    return Evidence(centre_mm, *(part.reshape(len(frames), cine.slices, *part.shape[1:]) for part in parts))


def _peaks(likelihood: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Likelihoods (..., lines, radii), split at their means. The deviation ignores a far, faint tail."""
    mean_mm = likelihood @ inputs.RADII_MM
    beyond = likelihood * (mean_mm[..., None] < inputs.RADII_MM)
    outer = np.clip(beyond.sum(axis=-1), 1e-3, 1 - 1e-3)
    moment_mm = np.maximum(beyond @ inputs.RADII_MM - outer * mean_mm, 0)
    edges_mm = np.stack([mean_mm - moment_mm / (1 - outer), mean_mm + moment_mm / outer], axis=-2)
    return edges_mm, outer, (2 * np.pi) ** 0.5 * moment_mm
