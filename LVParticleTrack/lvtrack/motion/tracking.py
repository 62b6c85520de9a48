"""The wall's motion from the contours of any method: by the elastic fit, or by the T-step of Zhu et al. 2008."""

from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage

from lvtrack.model.cine import Cine
from lvtrack.model.contours import Contours
from lvtrack.model.motion import Motion
from lvtrack.motion import constants as tuned
from lvtrack.motion import descent, prediction, twist
from lvtrack.motion.features import FeatureKind
from lvtrack.motion.fitting import Parts, fit
from lvtrack.motion.stack import WallSlices, build_stack
from lvtrack.runtime.progress import Progress, silent


@dataclass(frozen=True)
class MotionOptions:
    """The parts of the method. Users get the defaults; the benchmark turns parts off to show what each is worth.

    features: the paper's point matching and boundary elements, whose gamma is `stiffness`.
    follow_contours: the fit carries the wall, and matched points only slide it along the borders. Without it, as in
        the paper, the points alone move the wall, and the next three fields and `parts` have no effect.
    shortening: (frames,) of the long axis, and lean_per_mm: `descent.lean_per_mm`, where views show them.
    """

    features: FeatureKind | None = None
    follow_contours: bool = True
    through_plane: bool = True
    conserve_volume: bool = True
    twist: bool = True
    close_cycle: bool = True
    align_slices: bool = True
    parts: Parts = field(default_factory=Parts)
    stiffness: float = tuned.STIFFNESS
    shortening: np.ndarray | None = None
    lean_per_mm: np.ndarray | None = None


DEFAULT = MotionOptions()
AS_PUBLISHED = MotionOptions(
    "guided", follow_contours=False, close_cycle=False, align_slices=False, stiffness=tuned.FREE_STIFFNESS
)


def estimate_motion(
    cine: Cine, contours: Contours, ed_frame: int, options: MotionOptions = DEFAULT, progress: Progress = silent
) -> Motion:
    """Follow the wall from `ed_frame` through a cine of two frames or more."""
    progress(0.0, "Modelling the wall")
    stack = build_stack(cine, contours, ed_frame, options.align_slices)
    closed = options.close_cycle and contours.cycle(cine).closes
    deformation, deviation = _predict(stack, options, progress)
    positions_mm = deformation.positions_mm(stack, stack.z_mm, prediction.DEPTHS)
    if options.features:
        from lvtrack.motion.stepping import departures_mm  # Its parts of SciPy are slow to import.

        paper = options.features, options.stiffness, options.follow_contours
        positions_mm += departures_mm(stack, deformation, *paper, closed, progress)
    moves_mm = _smooth_in_time(positions_mm, closed)
    moves_mm = moves_mm - moves_mm[ed_frame]
    if options.lean_per_mm is not None:
        offsets_mm = positions_mm[ed_frame] - positions_mm[ed_frame].mean(axis=2, keepdims=True)
        moves_mm[..., 2] *= 1 + offsets_mm @ stack.axes @ options.lean_per_mm
    # Displacements are added to the slices as scanned, so a point that crosses slices picks up no breath-hold shift.
    plane_mm = positions_mm[ed_frame, ..., :2] - stack.offset_mm[:, None]
    wall_mm = cine.grid.to_lps(plane_mm, stack.slices[:, None]) + moves_mm @ stack.axes
    return Motion(wall_mm, ed_frame, moves_mm[:, :, 0, :, 2].mean(axis=(1, 2)), deviation)


def _predict(
    stack: WallSlices, options: MotionOptions, progress: Progress
) -> tuple[prediction.Prediction, np.ndarray | None]:
    if not options.follow_contours:
        return prediction.at_rest(stack), None
    through_plane = options.through_plane and len(stack.z_mm) >= descent.LEAST_RINGS
    heights_mm = (
        descent.heights_mm(stack, options.shortening)
        if through_plane
        else np.broadcast_to(stack.z_mm, stack.seen.shape)
    )
    twist_rad = twist.twist_rad(stack, heights_mm) if options.twist else np.zeros(stack.seen.shape)
    deformation, deviation = fit(stack, heights_mm, twist_rad, options.parts, progress)
    if through_plane and options.conserve_volume:
        deformation = prediction.conserve_volume(stack, deformation)
    return deformation, deviation


def _smooth_in_time(values: np.ndarray, closed: bool) -> np.ndarray:
    """Take out the contours' jitter. The kernel leaves any cubic as it is, so peaks keep their height."""
    if len(values) < tuned.LEAST_FRAMES_TO_SMOOTH:
        return values
    smooth = ndimage.convolve1d(values, np.array([-1, 4, 10, 4, -1]) / 16, axis=0, mode="wrap")
    if not closed:
        smooth[[0, 1, -2, -1]] = values[[0, 1, -2, -1]]
    return smooth
