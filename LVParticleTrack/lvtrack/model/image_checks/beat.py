"""The slices that move must beat once, together, and smoothly.

A distance is the squared one between two frames' thumbnails. Scaled, it runs from 0 for the nearest
two frames, which differ by noise, to 1 for ED and ES. Detours and jumps are in that unit.
"""

import numpy as np

from lvtrack.model.errors import LVTrackError
from lvtrack.model.image_checks.summaries import detour

# A slice beats if its motion exceeds these fractions of the liveliest slices', and of its noise.
_LEAST_MOTION_RATIO = 0.15
_LIVELIEST_SLICES = 3
_LEAST_MOTION_PER_NOISE = 0.3

# Several beats: a harmonic's power exceeds the sum of these multiples of the others'.
_HARMONIC_PER_FUNDAMENTAL = 2
_HARMONIC_PER_NOISE = 0.3

# Gating.
_OVERRUN_DETOUR = 0.08  # Slices that run on past their own start make one.
_MOST_ORDERED_DETOUR = 1.5  # Past this, it is the phases' order that is at fault.
_MOST_SCATTERED_FRACTION = 0.35  # Of the slices, late by different amounts.
_MOST_LATE_FRACTION_IF_OVERRUN = 0.2
_IN_STEP_CYCLES = 0.085  # The lag that counts as none.
_IN_STEP_RATIO = 0.9  # Of the correlation at the best lag.
_VENTRICULAR_RATIO = 0.7  # Of the best slice's correlation with the others.

# The phases' order. A cine that runs on into the next beat makes a detour, but no jump.
_JUMP = 0.45
_MOST_DETOUR_OF_STACK = 0.4
_MOST_DETOUR_OF_SLICE = 1.2


def check_beat(thumbnails: np.ndarray, empty: np.ndarray) -> None:
    """thumbnails: (frames, slices, pixels) of norm 1. empty: (frames, slices)."""
    by_slice = thumbnails.astype(float).swapaxes(0, 1)
    distances = 2 - 2 * by_slice @ by_slice.swapaxes(1, 2)
    if _holds_several_beats(distances.sum(axis=0)):
        raise LVTrackError(
            "The series holds several heartbeats, or its phases are out of order. Export a single beat of a gated cine."
        )
    slices = _beating_slices(distances, np.flatnonzero(~empty.any(axis=0)))
    if not len(slices):
        return
    distances = distances[slices]
    detours = np.array([_least_detour(each) for each in distances])
    if _is_ungated(distances, float(np.median(detours)), empty.shape[1]):
        raise LVTrackError(
            "The slices were not gated: each starts at another point of the heartbeat, as in "
            "real-time cine. Use a gated cine."
        )

    pooled = distances.sum(axis=0)
    worst = int(detours.argmax())
    if _least_detour(pooled) > _MOST_DETOUR_OF_STACK and _jumps(pooled):
        raise _out_of_order("")
    if detours[worst] > _MOST_DETOUR_OF_SLICE and _jumps(distances[worst]):
        raise _out_of_order(f" on slice {slices[worst]}")


def _out_of_order(where: str) -> LVTrackError:
    return LVTrackError(
        f"The heart jumps back and forth{where}: the phases are out of order, or the series holds "
        "several heartbeats. Give one beat in order of time, or the DICOM files."
    )


def _holds_several_beats(distances: np.ndarray) -> bool:
    """Whether the images change mostly at two cycles a series or more. One beat does so at one."""
    frames = len(distances)
    spectrum = -np.diagonal(np.fft.ifft(np.fft.fft(distances), axis=0)).real
    power = spectrum[1 : frames // 2 + 1]
    noise = power.min()  # Noise, or one bad image, adds the same power at every frequency.
    fundamental = power[0] - noise
    harmonic = power[1 : frames // 3].max() - noise
    return bool(harmonic > _HARMONIC_PER_FUNDAMENTAL * fundamental + _HARMONIC_PER_NOISE * noise + 1e-6)


def _beating_slices(distances: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Those of the candidates that move, by the distances (slices, frames, frames)."""
    if not len(candidates):
        return candidates
    pairs = _pairs(distances[candidates])
    noise = pairs.min(axis=1)
    motion = pairs.mean(axis=1) - noise
    liveliest = np.median(np.sort(motion)[-_LIVELIEST_SLICES:])
    above_noise = motion > _LEAST_MOTION_PER_NOISE * noise + 1e-9
    return candidates[above_noise & (motion > _LEAST_MOTION_RATIO * liveliest)]


def _is_ungated(distances: np.ndarray, usual_detour: float, all_slices: int) -> bool:
    """A few late slices, or a minority that are late together, are the tracker's to mend."""
    overruns = usual_detour > _OVERRUN_DETOUR
    period = _period(distances) if overruns else distances.shape[1]
    in_step = _in_step(distances[:, :period, :period])
    late = ~in_step[in_step.sum(axis=1).argmax()]
    if late.sum() <= 1 or usual_detour >= _MOST_ORDERED_DETOUR:
        return False
    late_together = in_step[np.ix_(late, late)].all(axis=1).any()
    scattered = late.sum() > 2 and late.mean() > _MOST_SCATTERED_FRACTION and not late_together
    free_running = overruns and late.mean() > _MOST_LATE_FRACTION_IF_OVERRUN
    return bool(scattered or free_running or late.sum() >= all_slices / 2)


def _period(distances: np.ndarray) -> int:
    """The frames in one beat, of a cine that holds up to one and a half."""
    frames = distances.shape[1]
    lags = range(2 * frames // 3, frames)
    return min(lags, key=lambda lag: np.diagonal(distances, lag, axis1=1, axis2=2).mean())


def _in_step(distances: np.ndarray) -> np.ndarray:
    """(n, n) bool for the ventricle's slices: whether their distances match with next to no lag."""
    frames = distances.shape[1]
    time = np.arange(frames)
    to_later_frames = distances[:, time[:, None], (time[:, None] + time[1:]) % frames]
    spectra = np.fft.rfft(to_later_frames, axis=1)
    spectra[:, 0] = 0
    by_lag = np.fft.irfft(np.einsum("afk,bfk->abf", spectra, spectra.conj()), frames)
    at_best_lag = by_lag.max(axis=-1)
    is_short_lag = np.minimum(time, frames - time) <= max(1, _IN_STEP_CYCLES * frames)
    in_step = by_lag[..., is_short_lag].max(axis=-1) >= _IN_STEP_RATIO * at_best_lag

    # The atria, and what lies beyond the apex, move in their own way.
    norms = np.sqrt(np.diagonal(by_lag[..., 0])) + 1e-30
    correlation = np.median(at_best_lag / np.outer(norms, norms), axis=1)
    ventricular = correlation >= _VENTRICULAR_RATIO * correlation.max()
    return in_step[np.ix_(ventricular, ventricular)]


def _least_detour(distances: np.ndarray) -> float:
    """Of the frames in order, as a loop or as an open path."""
    scaled = _scaled(distances)
    return min(detour(scaled, closed=True), detour(scaled, closed=False))


def _jumps(distances: np.ndarray) -> bool:
    return bool(np.diagonal(_scaled(distances), 1).max() > _JUMP)


def _scaled(distances: np.ndarray) -> np.ndarray:
    pairs = _pairs(distances)
    return (distances - pairs.min()) / (np.ptp(pairs) + 1e-9)


def _pairs(distances: np.ndarray) -> np.ndarray:
    """(..., pairs) of distinct frames, from (..., frames, frames)."""
    return distances[..., *np.triu_indices(distances.shape[-1], 1)]
