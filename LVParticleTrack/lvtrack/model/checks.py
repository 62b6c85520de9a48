"""What a cine must satisfy before any method sees it."""

from collections.abc import Iterator

import numpy as np

from lvtrack.model.cine import Cine
from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import CHECK, STOP, Flag
from lvtrack.model.grid import Grid
from lvtrack.model.image_checks import check_images, without_spots

MAX_SLICES = 128
MAX_FRAMES = 256
MAX_SIDE = 2048
MAX_PIXELS = 400_000_000
MOST_PARALLEL_VIEWS = 4
"""More parallel planes than this are a stack, and never long-axis views."""
MAX_PLANES = 24
MAX_FILES = 20_000
MAX_UNPACKED_BYTES = 4_000_000_000

_MIN_SIDE = 16
_PIXEL_MM = (0.05, 5.0)
_SLICE_SPACING_MM = (0.3, 40.0)
_LEAST_SLICES_AT_1_MM = 50  # To span a ventricle.
_MOST_SKEW = 0.01  # The cosine between rows and columns.
_SPARSE_MM = 12.5
_LONGEST_STACK_MM = 200.0
_LONGEST_BEAT_MS = 2500.0
_MISSING_PHASE_STEPS = 1.7
_LEAST_STEPS_TO_JUDGE = 4
_NOISE_CORRELATION = 0.25
_SAMPLED_ROWS = 24
_SAMPLED_COLUMNS = 48
_AXIS_ORDER = "Check that the slice and time axes are not swapped, with each other or with the image's."


def check_size(frames: int, slices: int, rows: int, columns: int, *, at_least: bool = False) -> None:
    """Refuse a study past the limits. Readers call this before they load any pixel."""
    advice = _AXIS_ORDER if min(rows, columns) < min(slices, frames) else "Crop or subsample it."
    if frames == 1 and slices > 1:
        advice = f"If its phases are stored as slices, put them on a fourth axis. {advice}"
    for count, limit, what in (
        (slices, MAX_SLICES, "slices"),
        (frames, MAX_FRAMES, "phases"),
        (max(rows, columns), MAX_SIDE, "pixels along one side of an image"),
        (frames * slices * rows * columns, MAX_PIXELS, "pixels in all"),
    ):
        if count > limit:
            amount = f"at least {count:,}" if at_least else f"{count:,}"
            raise LVTrackError(f"The study has {amount} {what}, and the limit is {limit:,}. {advice}")


def check_cine(cine: Cine) -> None:
    """Refuse a cine from which no method can give a trustworthy result."""
    images = cine.images
    if images.ndim != 4 or images.shape[1:] != tuple(cine.grid.shape) or not images.size:
        raise LVTrackError(
            f"The images have shape {images.shape}, not (frames, *{cine.grid.shape}) as their grid says."
        )
    check_size(*images.shape)
    if min(images.shape[2:]) < _MIN_SIDE:
        size = f"{images.shape[3]} x {images.shape[2]}"
        raise LVTrackError(f"Images of {size} pixels are too small to hold a ventricle. {_AXIS_ORDER}")
    check_grid(cine.grid)
    for frame, volume in enumerate(images):
        if not np.isfinite(volume).all():
            raise LVTrackError(f"Frame {frame} holds NaN or infinite values. Export the study again without them.")

    blank, noise = _empty_images(images)
    if blank.all():
        raise LVTrackError("Every image is blank. Check that the export holds the cine's pixels.")
    if (blank | noise).all():
        raise LVTrackError("The images hold only noise. Check that the export holds the cine's magnitude images.")
    if cine.frames <= 2 and (blank | noise).all(axis=1).any():
        raise LVTrackError("One of the two frames is blank or holds only noise. Export the study again.")
    _check_times(cine)
    check_images(images, cine.grid.slice_spacing_mm, blank, noise)


def check_grid(grid: Grid) -> None:
    """Refuse a geometry that no short-axis stack has."""
    is_finite = np.isfinite(grid.steps_mm).all() and np.isfinite(grid.origin_mm).all()
    if not (is_finite and np.linalg.det(grid.steps_mm)):
        raise LVTrackError("The study has no valid pixel spacing or orientation. Export it again with its geometry.")
    slices = grid.shape[0]
    spacing_mm = grid.slice_spacing_mm
    if 1 < slices < _LEAST_SLICES_AT_1_MM and abs(spacing_mm - 1) < 1e-4:
        raise LVTrackError(
            f"The {slices} slices are exactly 1 mm apart, which writers store when they do not know the spacing. "
            f"Set the true pixel and slice spacing in the file. {_AXIS_ORDER}"
        )
    x_mm, y_mm = grid.pixel_mm
    pixels_fit = _PIXEL_MM[0] <= min(x_mm, y_mm) and max(x_mm, y_mm) <= _PIXEL_MM[1]
    spacing_fits = slices <= 1 or _SLICE_SPACING_MM[0] <= spacing_mm <= _SLICE_SPACING_MM[1]
    if not (pixels_fit and spacing_fits):
        raise LVTrackError(
            f"A spacing of {x_mm:.4g} x {y_mm:.4g} x {spacing_mm:.4g} mm is implausible for a cine. "
            f"Check the file's spacing and its unit. {_AXIS_ORDER}"
        )
    if abs(grid.axes[:, 0] @ grid.axes[:, 1]) > _MOST_SKEW:
        raise LVTrackError("The images' rows and columns are not at right angles. Resample the study.")


def doubts(cine: Cine) -> tuple[Flag, ...]:
    """Flags for what `check_cine` lets through."""
    return (*_geometry_flags(cine), *_time_flags(cine), *_empty_image_flags(cine))


def _geometry_flags(cine: Cine) -> Iterator[Flag]:
    spacing_mm = cine.grid.slice_spacing_mm
    if cine.slices > 1 and spacing_mm > _SPARSE_MM:
        message = f"The stack is sparse: its slices are {spacing_mm:.1f} mm apart, so volumes and mass are coarse."
        yield Flag("sparse-stack", message)
    if np.allclose(cine.grid.pixel_mm, 1) and (np.isclose(spacing_mm, 1) or not cine.orientation_known):
        message = "The pixels are exactly 1 mm, which may be the writer's default. Check the spacing."
        yield Flag("default-spacing", message, level=STOP if np.isclose(spacing_mm, 1) else CHECK)
    length_mm = cine.slices * spacing_mm
    if cine.frames == 1 and length_mm > _LONGEST_STACK_MM:
        message = f"The one frame is {length_mm:.0f} mm long, far more than a heart: its slices may really be phases."
        yield Flag("long-stack", message)


def _time_flags(cine: Cine) -> Iterator[Flag]:
    steps_ms = np.diff([] if cine.times_ms is None else cine.times_ms)
    if len(steps_ms) >= _LEAST_STEPS_TO_JUDGE and steps_ms.max() > _MISSING_PHASE_STEPS * np.median(steps_ms):
        frame = int(steps_ms.argmax())
        message = f"A phase seems to be missing after frame {frame}: the next is {steps_ms[frame]:.0f} ms later."
        yield Flag("missing-phase", message, frame)
    if cine.frames > 1 and all(np.array_equal(cine.images[0], volume) for volume in cine.images[1:]):
        yield Flag("identical-frames", "All frames are the same image, so the heart cannot be seen to move.")


def _empty_image_flags(cine: Cine) -> Iterator[Flag]:
    if min(cine.images.shape[2:]) < _MIN_SIDE:
        return
    blank, noise = _empty_images(cine.images)
    for index, is_empty in enumerate((blank | noise).T):
        frames = np.flatnonzero(is_empty).tolist()
        what = f"Slice {index} is blank or holds only noise"
        if len(frames) == 1:
            yield Flag("empty-image", f"{what} on frame {frames[0]}.", frames[0], index)
        elif frames:
            yield Flag("empty-image", f"{what} on {len(frames)} frames.", None, index)


def _empty_images(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(frames, slices) masks of the blank images and of those whose nearby pixels are unrelated."""
    frames, slices, rows, columns = images.shape
    sample = images[..., :: max(1, rows // _SAMPLED_ROWS), :]
    stride = max(1, columns // _SAMPLED_COLUMNS)
    with np.errstate(invalid="ignore", over="ignore"):
        # Pixels two apart: interpolated noise is correlated between direct neighbours.
        left = without_spots(sample[..., :-2:stride]).reshape(frames, slices, -1)
        right = without_spots(sample[..., 2::stride]).reshape(frames, slices, -1)
        blank = np.ptp(left, axis=-1) == 0
        for values in (left, right):
            values -= values.mean(axis=-1, keepdims=True)
            values /= np.abs(values).max(axis=-1, keepdims=True) + np.float32(1e-30)  # Squares must not overflow.
        norms = np.sqrt(np.vecdot(left, left) * np.vecdot(right, right))
        noise = np.vecdot(left, right) < _NOISE_CORRELATION * norms
    return blank, noise & ~blank


def _check_times(cine: Cine) -> None:
    times_ms = cine.times_ms
    if times_ms is None:
        return
    if np.shape(times_ms) != (cine.frames,) or not np.isfinite(times_ms).all() or (np.diff(times_ms) <= 0).any():
        raise LVTrackError(f"The frame times must be {cine.frames} increasing numbers, one for each frame.")
    if cine.frames > 1 and np.diff(times_ms).max() < 1:
        raise LVTrackError("The frames are under 1 ms apart. Give their times in milliseconds, not seconds.")
    span_ms = times_ms[-1] - times_ms[0]
    if span_ms > _LONGEST_BEAT_MS:
        raise LVTrackError(
            f"The frames span {span_ms / 1000:.1f} s, which is several heartbeats. Export a single beat of a cine."
        )
