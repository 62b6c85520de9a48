"""What the images say of the motion: the pattern in and beside the wall, matched with the same tissue's at ED.

Patterns are (..., depths, ANGLES): brightness on rings from the outer cavity, with its papillary muscles, through the
wall to just outside it, where the right ventricle inserts.
"""

import numpy as np
from scipy import ndimage

from lvtrack.model import polar
from lvtrack.model.motion import linear_weights
from lvtrack.model.wall_stack import WallStack
from lvtrack.motion import constants as tuned
from lvtrack.motion.equations import ENDO, EPI, SHEAR, TURN, TURN_SLOPE, Term

ANGLES = 96
_STEP_RAD = 2 * np.pi / ANGLES
_SHIFTS = np.arange(-tuned.MOST_SLIDE_STEPS, tuned.MOST_SLIDE_STEPS + 1)
_INNER, _OUTER = np.array(tuned.INNER_SHARES), np.array(tuned.OUTER_MM)
_DEPTHS = np.concatenate([0 * _INNER, tuned.WALL_DEPTHS, 1 + 0 * _OUTER]).astype(np.float32)[:, None]
_ACROSS = linear_weights(np.arange(len(_DEPTHS)), np.arange(len(_DEPTHS)))
_ACROSS = ndimage.gaussian_filter1d(_ACROSS, 1.0, axis=0).astype(np.float32)


def finer(radii_mm: np.ndarray) -> np.ndarray:
    """Values (..., lines) on ANGLES lines."""
    return polar.radius_at(radii_mm, polar.line_angles(ANGLES).reshape(*[1] * (radii_mm.ndim - 1), -1))


class Texture:
    """The ED pattern of the tissue that lies in each image, and how to find that tissue there now."""

    def __init__(self, stack: WallStack, origin_mm: np.ndarray, endo_mm: np.ndarray, epi_mm: np.ndarray) -> None:
        """origin_mm: (frames, slices) the tissue's ED height. The radii (frames, slices, ANGLES) are its own at ED."""
        self._stack = stack
        self._ed = _standard(_blended(as_drawn(stack, stack.ed_frame), stack, origin_mm))
        self._layout = _layout(endo_mm, epi_mm)

    def _now(self, centre_mm: np.ndarray, borders_mm: np.ndarray, fields: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        radii_mm = _radii_mm(self._layout, borders_mm)
        turn, shear = fields[[TURN, SHEAR], ..., None, :].astype(np.float32)
        frames = np.arange(len(centre_mm))
        return _standard(_sample(self._stack, frames, centre_mm, radii_mm, turn + shear * (_DEPTHS - 0.5))), radii_mm

    def slides(
        self, centre_mm: np.ndarray, borders_mm: np.ndarray, fields: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """(frames, slices, ANGLES) the further turn that a search round the wall finds, and its precision."""
        alike = _correlations(self._now(centre_mm, borders_mm, fields)[0], self._ed)
        # Neighbouring slices slide much alike, so they help to tell the true peak from a chance one.
        alike = ndimage.convolve1d(alike, np.array([0.2, 0.6, 0.2], np.float32), axis=2, mode="nearest")
        odds = -tuned.SLIDE_LOOKS * np.log(1.02 - np.maximum(alike, 0) ** 2)
        odds -= np.square(_SHIFTS * _STEP_RAD / tuned.SLIDE_RAD).astype(np.float32)[:, None, None, None] / 2
        belief = np.exp(odds - odds.max(axis=0))
        belief /= belief.sum(axis=0)
        mean, square = np.tensordot(np.stack([_SHIFTS, _SHIFTS**2]), belief, 1)
        return mean * _STEP_RAD, 1 / ((square - mean**2 + 0.25) * _STEP_RAD**2)

    def match(self, centre_mm: np.ndarray, borders_mm: np.ndarray, fields: np.ndarray, used: np.ndarray) -> Term:
        """The difference from ED on the images `used`. Its gradient says in which directions each place is sure."""
        now, radii_mm = self._now(centre_mm, borders_mm, fields)
        misfit, mean = now - self._ed, (now + self._ed) / 2
        outwards = np.gradient(mean, axis=-2) / np.maximum(np.gradient(radii_mm, axis=-2), 0.3)
        spacing = np.maximum(1 + fields[TURN_SLOPE], 0.3).astype(np.float32)[..., None, :]
        around = (_slope(mean) - outwards * _slope(radii_mm)) / spacing
        # Where the pattern has changed, as when other tissue or fresh blood has come into the slice, it has little say.
        variance = _ACROSS @ np.square(misfit) @ _window(tuned.MISFIT_WINDOW_DEG) + tuned.LEAST_MISFIT**2
        weight = tuned.TEXTURE_LOOKS / (variance * (1 + variance / tuned.CHANGED_MISFIT**2))
        weight[..., -len(_OUTER) :, :] *= tuned.OUTER_WEIGHT
        inner, outer = np.square(borders_mm[..., None, :], dtype=np.float32) * (outwards / radii_mm)
        slopes = {ENDO: inner * self._layout[0], EPI: outer * self._layout[1], TURN: around}
        return Term(misfit, slopes | {SHEAR: around * (_DEPTHS - 0.5)}, weight * used[..., None, None])


def as_drawn(stack: WallStack, frame: int) -> np.ndarray:
    """(slices, depths, ANGLES) the frame's pattern, laid out by its own contours."""
    borders_mm = finer(np.stack([stack.endo_mm, stack.epi_mm])[:, [frame]])
    radii_mm = _radii_mm(_layout(*borders_mm), borders_mm)
    return _sample(stack, np.array([frame]), stack.centre_mm[[frame]], radii_mm, np.float32(0))[0]


def likeness(stack: WallStack, frame: int, origin_mm: np.ndarray) -> np.ndarray:
    """(guesses,) how like ED's the frame's pattern is, for guesses (guesses, slices) of where its tissue came from."""
    seen = stack.has_ring[frame]
    ed = _blended(as_drawn(stack, stack.ed_frame), stack, origin_mm[:, seen])
    return _correlations(as_drawn(stack, frame)[None, seen], ed).max(axis=0).mean(axis=(1, 2))


def _layout(endo_mm: np.ndarray, epi_mm: np.ndarray) -> np.ndarray:
    """(3, ..., depths, ANGLES) a, b and c of the rings' squared radii, a endo^2 + b epi^2 + c, which keep areas."""
    endo_mm, epi_mm = endo_mm[..., None, :], epi_mm[..., None, :]
    outer = _DEPTHS * (2 * endo_mm + _DEPTHS * (epi_mm - endo_mm)) / (endo_mm + epi_mm)
    layout = np.stack([1 - outer, outer, 0 * outer], dtype=np.float32)
    layout[0, ..., : len(_INNER), :] = _INNER[:, None] ** 2
    layout[2, ..., -len(_OUTER) :, :] = _OUTER[:, None] * (2 * epi_mm + _OUTER[:, None])
    return layout


def _radii_mm(layout: np.ndarray, borders_mm: np.ndarray) -> np.ndarray:
    inner_mm2, outer_mm2 = np.square(borders_mm[..., None, :], dtype=np.float32)
    return np.sqrt(layout[0] * inner_mm2 + layout[1] * outer_mm2 + layout[2])


def _sample(
    stack: WallStack, frames: np.ndarray, centre_mm: np.ndarray, radii_mm: np.ndarray, turn: np.ndarray | np.float32
) -> np.ndarray:
    cine, angles = stack.cine, polar.line_angles(ANGLES).astype(np.float32) + turn
    x_mm, y_mm = np.moveaxis(centre_mm - stack.offset_mm, -1, 0).astype(np.float32)[..., None, None]
    points_mm = np.stack([x_mm + radii_mm * np.cos(angles), y_mm + radii_mm * np.sin(angles)])
    points_mm = np.moveaxis(points_mm.reshape(2, -1, *radii_mm.shape[-2:]), 0, -1)
    images, which = cine.images.reshape(-1, *cine.images.shape[2:]), frames[:, None] * cine.slices + stack.slices
    return polar.sample_images(images, cine.grid.pixel_mm, points_mm, which.ravel()).reshape(radii_mm.shape)


def _blended(patterns: np.ndarray, stack: WallStack, z_mm: np.ndarray) -> np.ndarray:
    weights = linear_weights(z_mm.ravel(), stack.z_mm).astype(np.float32)
    return np.tensordot(weights.reshape(*z_mm.shape, -1), patterns, 1)


def _standard(patterns: np.ndarray) -> np.ndarray:
    """Each image's of mean 0 and deviation 1, since brightness changes from frame to frame."""
    patterns = patterns - patterns.mean(axis=(-2, -1), keepdims=True)
    return patterns / (patterns.std(axis=(-2, -1), keepdims=True) + 1e-20)


def _correlations(now: np.ndarray, ed: np.ndarray) -> np.ndarray:
    """(shifts, ..., ANGLES) of the detail in a window round each line. Shading stands still, so it is left out."""
    window = _window(tuned.SLIDE_WINDOW_DEG)
    detail = np.eye(ANGLES, dtype=np.float32) - _window(tuned.DETAIL_DEG)
    now, ed = now @ detail, ed @ detail
    # Each ring counts alike. Otherwise the borders, whose detail is mostly the contours' error, would drown the rest.
    now, ed = (part / (np.sqrt(np.square(part).mean(axis=-1, keepdims=True)) + 1e-20) for part in (now, ed))
    now_size, ed_size = (np.sqrt(np.square(part).sum(axis=-2) @ window) + 1e-9 for part in (now, ed))
    return np.stack(
        [
            np.einsum("...dl,...dl->...l", np.roll(now, -shift, -1), ed)
            @ window
            / np.roll(now_size, -shift, -1)
            / ed_size
            for shift in _SHIFTS
        ]
    )


def _window(width_deg: float) -> np.ndarray:
    """(ANGLES, ANGLES) Gaussian mean round the ring."""
    return ndimage.gaussian_filter1d(np.eye(ANGLES, dtype=np.float32), width_deg * ANGLES / 360, mode="wrap")


def _slope(values: np.ndarray) -> np.ndarray:
    """Per radian round the ring."""
    return (np.roll(values, -1, axis=-1) - np.roll(values, 1, axis=-1)) / (2 * _STEP_RAD)
