"""Air and lung are the darkest of a magnitude image. In other kinds they are grey or speckled."""

import numpy as np

from lvtrack.model.errors import LVTrackError

_SAMPLED_ROWS = 20
_QUANTILES = 0.01, 0.2, 0.99
"""An image's black, the level of its air, and its white."""
_SPECKLE_JUMP = 0.5
"""Between neighbouring pixels, as a fraction of the range."""
_MOST_FOREIGN_CORRELATION = 0.8
_LEAST_FOREIGN_ODDNESS = 0.12
"""A frame of another kind correlates less than the first with the best frame, and is so much odder."""
_SPECKLE_WEIGHT = 2
_MOST_ODDNESS_OF_SLICE = 0.33
_MOST_LISTED = 6


def check_magnitude(images: np.ndarray, thumbnails: np.ndarray, blank: np.ndarray, noise: np.ndarray) -> None:
    """The images and thumbnails are those of `Summaries`. The masks are (frames, slices)."""
    greyness, speckle, negativity = _oddities(images)
    oddness = np.median(greyness + speckle + negativity, axis=1)
    best_frame = int(np.where(blank.any(axis=1), oddness + 1, oddness).argmin())
    correlation = np.median(np.vecdot(thumbnails, thumbnails[best_frame]), axis=1)
    is_odder = oddness > oddness[best_frame] + _LEAST_FOREIGN_ODDNESS
    foreign = is_odder & (correlation < _MOST_FOREIGN_CORRELATION)
    # One frame of pure noise has its own flag.
    if foreign.sum() > 1 or (foreign & ~noise.all(axis=1)).any():
        raise LVTrackError(
            f"The cine holds other than magnitude images on {_listed('frame', foreign)}: they may be "
            "phase, real or imaginary images. Save the magnitude images alone."
        )

    odd_images = greyness + _SPECKLE_WEIGHT * speckle > _MOST_ODDNESS_OF_SLICE
    odd_slices = odd_images.mean(axis=0) > 0.5
    if odd_slices.mean() >= 0.5:
        raise LVTrackError(
            f"The cine holds other than magnitude images on {_listed('slice', odd_slices)}: they may be "
            "phase, real, imaginary or inverted images. Save the magnitude images alone."
        )


def _oddities(images: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(frames, slices) from 0 to 1: how grey the air is, how speckled the image, and how negative."""
    rows = images[..., :: max(1, images.shape[2] // _SAMPLED_ROWS), :]
    ranked = np.sort(rows.reshape(*images.shape[:2], -1), axis=-1)
    black, air, white = (ranked[..., int(each * ranked.shape[-1])].astype(float) for each in _QUANTILES)
    span = white - black + 1e-300
    jumps = np.abs(np.diff(rows)) > _SPECKLE_JUMP * span[..., None, None]
    return (air - black) / span, jumps.mean(axis=(2, 3)), np.clip(-black / span, 0, 1)


def _listed(noun: str, mask: np.ndarray) -> str:
    """Such as "frames 25 to 49" or "frames 1, 3, 5, ..."."""
    found = np.flatnonzero(mask).tolist()
    if len(found) == 1:
        return f"{noun} {found[0]}"
    if len(found) > 2 and found[-1] - found[0] == len(found) - 1:
        return f"{noun}s {found[0]} to {found[-1]}"
    more = ", ..." if len(found) > _MOST_LISTED else ""
    return f"{noun}s {', '.join(map(str, found[:_MOST_LISTED]))}{more}"
