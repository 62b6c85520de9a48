"""A slice shows one place on every frame, and the slices show new places in order.

A similarity is the product of two images' `Summaries.edges`.
"""

import numpy as np

from lvtrack.model.errors import LVTrackError
from lvtrack.model.image_checks.summaries import LEAST_PHASES, detour, summarise

_GIVE_DICOM = "Give the DICOM files instead, or convert them again."

# An image has strayed if it is this unlike the same slice on the reference frame.
_STRAY_SIMILARITY = 0.15
_STRAY_SIMILARITY_OF_ONE_SLICE = 0.1
_STRAY_RATIO = 1 / 3  # Of that slice's similarity to its neighbours.
_MOST_STRAY_FRACTION = 0.6  # Of a frame's slices.
_OTHER_PLACE_MM = 4.0

# An image has moved if it is so much more like another slice of the frame before than its own.
_MOVED_MARGIN = 0.25
_MOVED_MARGIN_IF_FEW_FRAMES = 0.45  # Between ED and ES the base moves by a whole slice.

# The axes are swapped if the first and last slices are more alike than all of these.
_LEAST_LOOP_SIMILARITY = 0.15
_SEAM_QUANTILE = 0.7  # Of the similarity of a frame's last slice and the next frame's first.
_RECURRENCE_RATIO = 1.1  # Times that of distant frames.
_DISTANT_FRAMES = 4

# A stack repeats itself if distant slices are nearly as alike as neighbours.
_DISTANT_MM = 20.0
_LEAST_DISTANT_SLICES = 3
_REPEAT_RATIO = 0.85
_REPEAT_SIMILARITY_RANGE = 0.35, 0.62
_LEAST_RUNS = 3
_RUN_MARGIN = 0.35
_COPY_SIMILARITY = 0.999  # Exact copies are a stack that was upsampled.

_SAME_PLACE_SIMILARITY = 0.3
_LEAST_SIMILARITY = 0.01
_SOUND_RATIO = 0.6  # Of the usual similarity to the nearest slice.
_MOST_DETOUR = 0.7  # In minus log similarity.


def check_axes(edges: np.ndarray, empty: np.ndarray, reference: int, spacing_mm: float) -> None:
    """On every frame, each slice must show the place that it shows on the reference frame."""
    frames, slices = empty.shape
    vectors = edges.view(np.float32).reshape(frames, slices, -1)  # Real and imaginary parts in turn.
    to_reference = np.vecdot(vectors, vectors[reference])
    comparable = ~(empty | empty[reference])
    to_frame_before = vectors[1:] @ vectors[:-1].swapaxes(1, 2)
    to_own_before = np.diagonal(to_frame_before, axis1=1, axis2=2)
    if slices == 1:
        least = min(_STRAY_SIMILARITY_OF_ONE_SLICE, _STRAY_RATIO * np.median(to_own_before))
        if frames > 2 and np.quantile(to_reference[comparable], 0.25) < least:
            raise LVTrackError(f"The {frames} frames show different slices, not the phases of one. {_GIVE_DICOM}")
        return

    elsewhere = _index_distances(slices) * spacing_mm >= _OTHER_PLACE_MM
    to_neighbour = np.where(elsewhere, vectors[reference] @ vectors[reference].T, 0).max(axis=1)
    strayed = comparable & (to_reference < np.minimum(_STRAY_SIMILARITY, _STRAY_RATIO * to_neighbour))
    most_strayed = _MOST_STRAY_FRACTION * np.maximum(comparable.sum(axis=1), 2)

    margin = _MOVED_MARGIN if frames >= LEAST_PHASES else _MOVED_MARGIN_IF_FEW_FRAMES
    to_other_before = np.where(elsewhere, to_frame_before, 0).max(axis=2)
    moved = ~(empty[1:] | empty[:-1]) & (to_other_before > to_own_before + margin)
    if moved.sum(axis=1).max() < 2 and (strayed.sum(axis=1) <= most_strayed).all():
        return
    if _slices_form_a_loop(vectors):
        raise LVTrackError(
            f"The slice and time axes are swapped: the {slices} slices are the phases of a beat, and "
            f"the {frames} frames are the slices. Swap the two axes back, with their spacings, or give "
            "the DICOM files."
        )
    raise LVTrackError(f"Slices and phases are mixed up: one slice's frames show different places. {_GIVE_DICOM}")


def check_stack(edges: np.ndarray, spacing_mm: float) -> None:
    """The edges (slices, rows, columns) of one frame must each show a new place, and in order."""
    slices = len(edges)
    # A breath shifts a slice, so each pair is also matched at its best shift.
    spectra = np.fft.fft2(edges)
    by_shift = np.array([np.fft.ifft2(spectra * each.conj()).real.reshape(slices, -1) for each in spectra])
    unshifted = by_shift[..., 0]
    similarity = np.maximum(by_shift.max(axis=-1), _LEAST_SIMILARITY)
    to_next = np.diagonal(similarity, 1)

    distant = max(_LEAST_DISTANT_SLICES, min(round(_DISTANT_MM / spacing_mm), slices // 2))
    most_recurrence = np.clip(_REPEAT_RATIO * np.median(to_next), *_REPEAT_SIMILARITY_RANGE)
    if _recurrence(unshifted, distant) > most_recurrence or _has_runs(to_next):
        raise LVTrackError(
            f"The {slices} slices show the same places again and again, so phases are stored as slices, "
            "or the slices are out of order. Save the slices in order, with time on a fourth axis. "
            f"{_GIVE_DICOM}"
        )

    # A spoiled slice is like no other, and would seem to belong at an end.
    to_nearest = np.sort(similarity, axis=1)[:, -2]
    sound = to_nearest > _SOUND_RATIO * np.median(to_nearest)
    if detour(-np.log(similarity[np.ix_(sound, sound)]), closed=False) > _MOST_DETOUR:
        raise LVTrackError(f"The slices are out of order. Store them in order, from base to apex. {_GIVE_DICOM}")


def shows_one_place(images: np.ndarray) -> bool:
    """Whether (n, 1, rows, columns) images are nearly all like the first, as phases are and slices are not."""
    vectors = summarise(images).edges.view(np.float32).reshape(len(images), -1)
    return bool(np.quantile(vectors @ vectors[0], 0.25) > _SAME_PLACE_SIMILARITY)


def _slices_form_a_loop(vectors: np.ndarray) -> bool:
    """Mixing leaves runs of phases along the slice axis too, but they go on into the next frame."""
    first, last = vectors[:, 0], vectors[:, -1]
    across_seams = np.quantile(np.vecdot(last[:-1], first[1:]), _SEAM_QUANTILE)
    recurrence = _RECURRENCE_RATIO * _recurrence(first @ first.T, _DISTANT_FRAMES)
    return np.median(np.vecdot(first, last)) > max(_LEAST_LOOP_SIMILARITY, across_seams, recurrence)


def _has_runs(to_next: np.ndarray) -> bool:
    """Whether the slices come in runs of one length that are alike, as each slice's phases would."""
    slices = len(to_next) + 1
    for run in range(2, max(_LEAST_RUNS, slices // _LEAST_RUNS) + 1):
        if slices % run == 0:
            within = np.median(to_next[::run])
            between = np.median(to_next[run - 1 :: run])
            if between + _RUN_MARGIN < within < _COPY_SIMILARITY:
                return True
    return False


def _recurrence(similarity: np.ndarray, least_apart: int) -> float:
    """How like most images are to another that is at least so many places away."""
    distant = _index_distances(len(similarity)) >= least_apart
    return float(np.median(np.where(distant, similarity, 0).max(axis=1)))


def _index_distances(count: int) -> np.ndarray:
    return np.abs(np.subtract.outer(np.arange(count), np.arange(count)))
