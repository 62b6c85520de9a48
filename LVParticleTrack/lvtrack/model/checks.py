"""What a cine must satisfy before any method sees it."""

import numpy as np

from lvtrack.model.cine import Cine
from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import Flag
from lvtrack.model.grid import Grid
from lvtrack.model.image_checks import check_images, without_spots

MAX_SLICES = 128
MAX_FRAMES = 256
MAX_SIDE = 2048
MAX_PIXELS = 400_000_000
MAX_PLANES = 24
MAX_FILES = 20_000
MAX_UNPACKED_BYTES = 4_000_000_000

_MIN_SIDE = 16
_PIXEL_MM = (0.05, 5.0)
_SLICE_SPACING_MM = (0.3, 40.0)
_SPARSE_MM = 12.5
_LONGEST_STACK_MM = 200.0
_LONGEST_BEAT_MS = 2500.0
_NOISE_CORRELATION = 0.25
_AXIS_ORDER = "Check that the slice and time axes are not swapped, with each other or with the image's."


def check_size(frames: int, slices: int, rows: int, columns: int, *, at_least: bool = False) -> None:
    """Refuse a study past the limits. Readers call this before they load any pixel."""
    for count, limit, what in (
        (slices, MAX_SLICES, "slices"),
        (frames, MAX_FRAMES, "phases"),
        (max(rows, columns), MAX_SIDE, "pixels along one side of an image"),
        (frames * slices * rows * columns, MAX_PIXELS, "pixels in all"),
    ):
        if count > limit:
            raise LVTrackError(
                f"The study has {'at least ' * at_least}{count:,} {what}, and the limit is {limit:,}. "
                + ("If its phases are stored as slices, put them on a fourth axis. " * (frames == 1 < slices))
                + (_AXIS_ORDER if min(rows, columns) < min(slices, frames) else "Crop or subsample it.")
            )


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
    steps_mm = grid.steps_mm
    if not (np.isfinite(steps_mm).all() and np.isfinite(grid.origin_mm).all() and np.linalg.det(steps_mm)):
        raise LVTrackError("The study has no valid pixel spacing or orientation. Export it again with its geometry.")
    (x_mm, y_mm), spacing_mm, slices = grid.pixel_mm, grid.slice_spacing_mm, grid.shape[0]
    # A stack truly resampled to 1 mm needs many slices to span a ventricle.
    if 1 < slices < 50 and abs(spacing_mm - 1) < 1e-4:
        raise LVTrackError(
            f"The {slices} slices are exactly 1 mm apart, which writers store when they do not know the spacing. "
            f"Set the true pixel and slice spacing in the file. {_AXIS_ORDER}"
        )
    pixels_fit = _PIXEL_MM[0] <= min(x_mm, y_mm) and max(x_mm, y_mm) <= _PIXEL_MM[1]
    if not pixels_fit or (slices > 1 and not _SLICE_SPACING_MM[0] <= spacing_mm <= _SLICE_SPACING_MM[1]):
        raise LVTrackError(
            f"A spacing of {x_mm:.4g} x {y_mm:.4g} x {spacing_mm:.4g} mm is implausible for a cine. "
            f"Check the file's spacing and its unit. {_AXIS_ORDER}"
        )
    if abs(steps_mm[:, 0] @ steps_mm[:, 1]) > 0.01 * x_mm * y_mm:
        raise LVTrackError("The images' rows and columns are not at right angles. Resample the study.")


def doubts(cine: Cine) -> tuple[Flag, ...]:
    """Flags for what `check_cine` lets through."""
    flags = []
    if cine.slices > 1 and (spacing_mm := cine.grid.slice_spacing_mm) > _SPARSE_MM:
        message = f"The stack is sparse: its slices are {spacing_mm:.1f} mm apart, so volumes and mass are coarse."
        flags.append(Flag("sparse-stack", message))
    if cine.slices == 1 and np.allclose(cine.grid.steps_mm.T @ cine.grid.steps_mm, np.eye(3)):
        flags.append(Flag("default-spacing", "The spacing is exactly 1 mm, which may be the writer's default."))
    if cine.frames == 1 and (length_mm := cine.slices * cine.grid.slice_spacing_mm) > _LONGEST_STACK_MM:
        message = f"The one frame is {length_mm:.0f} mm long, far more than a heart: its slices may really be phases."
        flags.append(Flag("long-stack", message))
    steps_ms = np.diff(cine.times_ms if cine.times_ms is not None else [])
    if len(steps_ms) >= 4 and steps_ms.max() > 1.7 * np.median(steps_ms):
        message = (
            f"A phase seems to be missing after frame {steps_ms.argmax()}: the next is {steps_ms.max():.0f} ms later."
        )
        flags.append(Flag("missing-phase", message, int(steps_ms.argmax())))
    if cine.frames > 1 and all(np.array_equal(cine.images[0], frame) for frame in cine.images[1:]):
        flags.append(Flag("identical-frames", "All frames are the same image, so the heart cannot be seen to move."))
    if min(cine.images.shape[2:]) < _MIN_SIDE:
        return tuple(flags)
    empty = np.logical_or(*_empty_images(cine.images))
    for index in np.flatnonzero(empty.any(axis=0)).tolist():
        frames = np.flatnonzero(empty[:, index]).tolist()
        where = f"frame {frames[0]}" if len(frames) == 1 else f"{len(frames)} frames"
        message = f"Slice {index} is blank or holds only noise on {where}."
        flags.append(Flag("empty-image", message, frames[0] if len(frames) == 1 else None, index))
    return tuple(flags)


def _empty_images(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(frames, slices) masks of the blank images and of those whose nearby pixels are unrelated."""
    # Pixels two apart: interpolated noise is correlated between direct neighbours.
    sample = images[..., :: max(1, images.shape[2] // 24), :]
    stride = max(1, images.shape[3] // 48)
    with np.errstate(invalid="ignore", over="ignore"):
        left, right = (
            without_spots(part).reshape(*images.shape[:2], -1)
            for part in (sample[..., :-2:stride], sample[..., 2::stride])
        )
        blank = np.ptp(left, axis=-1) == 0
        for part in (left, right):
            part -= part.mean(axis=-1, keepdims=True)
            part /= np.abs(part).max(axis=-1, keepdims=True) + np.float32(1e-30)
        noise = np.vecdot(left, right) < _NOISE_CORRELATION * np.sqrt(np.vecdot(left, left) * np.vecdot(right, right))
    return blank, noise & ~blank


def _check_times(cine: Cine) -> None:
    times_ms = cine.times_ms
    if times_ms is None:
        return
    if np.shape(times_ms) != (cine.frames,) or not np.isfinite(times_ms).all() or (np.diff(times_ms) <= 0).any():
        raise LVTrackError(f"The frame times must be {cine.frames} increasing numbers, one for each frame.")
    if cine.frames > 1 and np.diff(times_ms).max() < 1:
        raise LVTrackError("The frames are under 1 ms apart. Give their times in milliseconds, not seconds.")
    if (span_ms := times_ms[-1] - times_ms[0]) > _LONGEST_BEAT_MS:
        raise LVTrackError(
            f"The frames span {span_ms / 1000:.1f} s, which is several heartbeats. Export a single beat of a cine."
        )
