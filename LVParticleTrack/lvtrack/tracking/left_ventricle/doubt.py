"""How far the volumes may be out, and which images a person should look at. Both come from the particles."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lvtrack.model import polar
from lvtrack.model.flags import Flag
from lvtrack.tracking.left_ventricle import constants as prior
from lvtrack.tracking.left_ventricle.beat import Beat
from lvtrack.tracking.left_ventricle.borders import Borders
from lvtrack.tracking.left_ventricle.choices import BELIEVED, LATE
from lvtrack.tracking.left_ventricle.evidence import Evidence
from lvtrack.tracking.left_ventricle.ventricle import Particles

_DRAWS_PER_PARTICLE = 8
_MOST_NAMED = 3
_LEAST_SHORTENING = 0.05


@dataclass(frozen=True, eq=False)
class Doubt:
    """draws_ml: (draws, frames, 2) plausible cavity and wall volumes. share_spread: (frames, slices)."""

    draws_ml: np.ndarray
    share_spread: np.ndarray
    review_score: float | None
    flags: tuple[Flag, ...]


def weigh_doubt(
    evidence: Evidence, beat: Beat, particles: Particles, borders: Borders, spacing_mm: float, rng: np.random.Generator
) -> Doubt:
    ml_per_mm2, (frames, slices) = spacing_mm / 1000, borders.share.shape
    enclosed_ml = polar.area_mm2(borders.radii_mm) * ml_per_mm2
    exists = np.stack([borders.cavity, np.ones_like(borders.cavity)], axis=-1)
    counted = exists * borders.share[..., None]
    volumes_ml = (enclosed_ml * counted).sum(axis=1)
    ed, es = int(volumes_ml[:, 0].argmax()), int(volumes_ml[:, 0].argmin())

    # A reader takes a slice or leaves it, so each draw rounds its particle's shares at a place of its own.
    count = len(particles.state) * _DRAWS_PER_PARTICLE
    phases = np.clip([1 - beat.contraction, beat.contraction], 0, 1)
    share = particles.ends.shares(beat.contraction, spacing_mm) * (particles.ends.levels(beat.contraction) < 1)
    share = np.where(borders.cavity | (borders.share == 0), share, borders.share)
    rounding = (rng.uniform(-1, 1, (len(share), 2)) * prior.ROUNDING @ phases)[..., None]
    share = np.clip(0.5 + prior.SHARE_GAIN * (share - 0.5) + rounding * (share % 1 > 0), 0, 1)
    draws_ml = np.einsum("nts,tsb->ntb", share, enclosed_ml * (exists | (borders.share == 0)[..., None]))
    draws_ml = draws_ml.repeat(_DRAWS_PER_PARTICLE, axis=0)

    def by_phase() -> np.ndarray:
        return np.einsum("npb,pt->ntb", rng.normal(size=(count, 2, 2)), np.sqrt(phases))

    error_ml = 2 * np.pi * np.mean(borders.radii_mm * borders.spread_mm, axis=-1) * ml_per_mm2 * counted
    shared = prior.STUDY_ERROR * rng.normal(size=(count, 1, 2)) + prior.PHASE_ERROR * by_phase()
    draws_ml += shared * error_ml.sum(axis=1) + prior.IMAGE_ERROR * by_phase() * np.linalg.norm(error_ml, axis=1)
    draws_ml[..., 1] -= draws_ml[..., 0]
    cut_short = _is_cut_short(beat)
    if frames > 2:  # The frames may straddle the true ES, or stop before it. Two are taken to be ED and ES.
        missed = (prior.MISSED_PEAK_FRAMES / frames) ** 2 * rng.random(count) ** 2 + cut_short * rng.random(count)
        draws_ml[..., 0] -= (missed * np.ptp(volumes_ml[:, 0]))[:, None] * phases[1]
    draws_ml = np.maximum(draws_ml, 0).astype(np.float32)

    flags = [*_cycle_flags(beat, cut_short, es), *_slice_flags(evidence, beat, particles, borders, (ed, es))]
    flags += _cover_flags(evidence, beat, particles, borders, spacing_mm, ed)
    score = None
    if frames > 1 and slices > 1:
        ratio = volumes_ml[es, 0] / max(volumes_ml[ed, 0], 1e-9)
        off_percent = 100 * np.abs(draws_ml[:, es, 0] / np.maximum(draws_ml[:, ed, 0], 1e-9) - ratio)
        score = float(np.mean(off_percent > prior.REVIEW_EF_PERCENT))
        if score > prior.REVIEW_ABOVE:
            leverage = (np.arange(frames) == es) + ratio * (np.arange(frames) == ed)
            flags += _doubt_flags(np.stack([share.std(axis=0) * enclosed_ml[..., 0], error_ml[..., 0]]), leverage)
    return Doubt(draws_ml, share.std(axis=0), score, tuple(flags))


def _is_cut_short(beat: Beat) -> bool:
    """Whether the frames are a part of the cycle, with an extreme at an end from which the heart is still moving."""
    contraction, last = beat.contraction, len(beat.contraction) - 1
    if last < 2 or beat.shortening < _LEAST_SHORTENING:
        return False
    apart = abs(contraction[-1] - contraction[0]) > min(np.abs(np.diff(contraction)).max() + 0.1, 0.9)
    return bool(apart and (contraction.argmax() in (0, last) or contraction.argmin() == last))


def _cycle_flags(beat: Beat, cut_short: bool, es: int) -> Iterator[Flag]:
    frames = len(beat.contraction)
    if frames > 1 and beat.shortening < _LEAST_SHORTENING:
        yield Flag("no-contraction", "The cavity hardly changes. Check that it is the left ventricle.")
    elif cut_short:
        message = "The frames cover only part of the beat and may miss ED or ES, so the ejection fraction may be low."
        yield Flag("partial-cycle", message, es)
    elif 2 < frames < prior.LEAST_FRAMES:
        message = f"With only {frames} phases the true ES may fall between two, so the ejection fraction may be low."
        yield Flag("few-phases", message, es)


def _slice_flags(
    evidence: Evidence, beat: Beat, particles: Particles, borders: Borders, keys: tuple[int, int]
) -> Iterator[Flag]:
    """At most one a slice, for what was repaired or read through."""
    counts = borders.cavity & (borders.share > 0.3)
    doubted = (~BELIEVED[particles.state]).mean(axis=0) * counts[list(keys)].T
    jump_mm = np.linalg.norm(np.diff(borders.centre_mm[keys[0]], axis=0), axis=-1)
    jump_mm = np.append(0, jump_mm * (counts[keys[0], 1:] & counts[keys[0], :-1]))
    hidden, lost = evidence.hidden.mean(axis=-1) * counts, (1 - evidence.shown) * counts
    lost[:, np.median(evidence.shown, axis=0) < 0.9] = 0
    twice = (particles.ends.thickness.mean(axis=0) < 0.5) & beat.repeats
    for index in np.flatnonzero(counts.any(axis=0) | twice).tolist():
        carried, frame = "Its borders come from the images around it", None
        if beat.repeats[index]:
            code, what = "repeated-slice", f"repeats slice {index - 1}. {'It counts once' if twice[index] else carried}"
        elif np.mean(particles.state[:, index] == LATE) > 0.5:
            code, what = "late-slice", f"is out of step by {beat.lag[index]} frames. Its borders were re-timed"
        elif beat.still[index] and doubted[index].max() > 0.5:
            code, what = "still-slice", "does not beat. Its motion comes from the slices around it"
        elif doubted[index].max() > 0.5 or lost[:, index].max() > 0.9:
            frame = keys[doubted[index].argmax()] if doubted[index].max() > 0.5 else int(lost[:, index].argmax())
            code, what = "unreadable-image", f"on frame {frame} does not fit the rest of the ventricle. {carried}"
        elif hidden[keys, index].mean() > prior.HIDDEN_SHARE:
            frame = keys[hidden[keys, index].argmax()]
            code, what = "artefact", f"on frame {frame} has a dark band or void across its wall. Check the borders"
        elif jump_mm[index] > prior.MOST_JUMP_MM:
            code, what = "misaligned-slice", "is far out of line with the slice before. Check both"
        else:
            continue
        yield Flag(code, f"Slice {index} {what}.", frame, index)


def _cover_flags(
    evidence: Evidence, beat: Beat, particles: Particles, borders: Borders, spacing_mm: float, ed: int
) -> Iterator[Flag]:
    ends, counted = particles.ends, np.flatnonzero(borders.share[ed])[:: 1 if borders.base_first else -1].tolist()
    beyond_mm = np.array([-ends.valve_mm[:, 0], ends.apex_mm[:, 0] - ends.depth_mm.max(axis=1)]) - spacing_mm / 2
    missed = np.mean(beyond_mm / (ends.apex_mm - ends.valve_mm)[:, 0], axis=1) > prior.UNCOVERED_SHARE
    # The wall opens at the outflow tract, so a first slice that is a closed ring at both phases lies below the base.
    top = np.flatnonzero(~beat.padding)[0 if borders.base_first else -1]
    opened, ringed = beat.keys @ evidence.gap[:, top].mean(axis=-1), beat.keys @ evidence.ringed[:, top]
    missed[0] |= opened.max() < prior.CLOSED_GAP and ringed.min() > 0.5
    for name, index, short in zip(("base", "apex"), counted[:1] + counted[-1:], missed, strict=False):
        if short and borders.share.shape[1] > 1:
            message = f"The stack seems to stop short of the {name}, which would leave the volumes too small."
            yield Flag(f"{name}-not-covered", message, ed, index)


def _doubt_flags(errors_ml: np.ndarray, leverage: np.ndarray) -> Iterator[Flag]:
    """The images that sway EF most, from their errors (2, frames, slices) of share and of border."""
    sway_ml = errors_ml * leverage[:, None]
    whats = ("doubtful-end", "may or may not belong to the ventricle"), ("doubtful-border", "has an unclear border")
    for place in np.argsort(-sway_ml.max(axis=0), axis=None)[:_MOST_NAMED]:
        frame, index = map(int, np.unravel_index(place, sway_ml.shape[1:]))
        if sway_ml[:, frame, index].max() > 0.7 * sway_ml.max():
            code, what = whats[sway_ml[:, frame, index].argmax()]
            yield Flag(code, f"Slice {index} on frame {frame} {what}. Check it.", frame, index)
