"""How far the tricuspid annulus descends in the four-chamber view."""

from itertools import pairwise, product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lvtrack.model import polar
from lvtrack.model.cine import Cine
from lvtrack.model.views import View
from lvtrack.tracking.right_ventricle import constants


def extra_descent_mm(view: View, basal_lps: np.ndarray) -> float | None:
    """At ES, beyond the mitral annulus's, or None if it cannot be followed. `basal_lps` (n, 3) outlines the base at ED.

    The septal side moves with the mitral hinge beside it. The free wall's side is followed by its texture.
    """
    ed, es = view.phases
    grid = view.cine.grid
    in_view = basal_lps[np.abs((basal_lps - grid.origin_mm) @ grid.normal) < constants.NEAR_VIEW_MM]
    if not len(in_view) or view.cine.frames < constants.FOUR_CHAMBER_FRAMES:
        return None
    valve_mm = view.valve_mm[ed]
    apexwards = (view.apex_mm[ed] - valve_mm) / view.length_mm
    offsets_mm = np.array([grid.locate(point)[0] for point in in_view]) - valve_mm
    sideways_mm = offsets_mm - np.outer(offsets_mm @ apexwards, apexwards)
    to_free_wall_mm = sideways_mm[np.linalg.norm(sideways_mm, axis=1).argmax()]
    septal_hinge = (view.hinges_mm[ed] @ to_free_wall_mm).argmax()
    septal_depth_mm = (view.hinges_mm[:, septal_hinge] - valve_mm) @ apexwards
    free_hinge_mm = valve_mm + to_free_wall_mm + (septal_depth_mm[ed] + constants.FREE_HINGE_BELOW_MM) * apexwards

    # The hinge is placed only roughly, and flow can spoil any one patch.
    starts_mm = free_hinge_mm + np.array(list(product(constants.PATCH_OFFSETS_MM, repeat=2)))
    moves_mm = [_systolic_move_mm(view, start_mm) for start_mm in starts_mm]
    free_descents_mm = [move_mm @ apexwards for move_mm in moves_mm if move_mm is not None]
    if len(free_descents_mm) < constants.LEAST_PATCHES:
        return None
    septal_descent_mm = septal_depth_mm[es] - septal_depth_mm[ed]
    return float((np.median(free_descents_mm) + septal_descent_mm) / 2 - view.descent_mm[es])


def _systolic_move_mm(view: View, start_mm: np.ndarray) -> np.ndarray | None:
    """(2,) of the tissue about a plane point at ED. It is followed to ES and back, and must return."""
    ed, es = view.phases
    steps = (es - ed) % view.cine.frames
    systole = [(ed + step) % view.cine.frames for step in range(steps + 1)]
    path_mm = [start_mm]
    for frame, next_frame in pairwise([*systole, *reversed(systole[:-1])]):
        shift_mm = _patch_shift_mm(view.cine, path_mm[-1], frame, next_frame)
        if shift_mm is None:
            return None
        path_mm.append(path_mm[-1] + shift_mm)
    if np.linalg.norm(path_mm[-1] - start_mm) >= constants.MOST_DRIFT_MM:
        return None
    return path_mm[steps] - (start_mm + path_mm[-1]) / 2


def _patch_shift_mm(cine: Cine, point_mm: np.ndarray, frame: int, next_frame: int) -> np.ndarray | None:
    """(2,) by normalised cross-correlation, or None if nothing nearby is like the patch."""
    images = cine.images[:, 0]

    def sample(index: int, steps: int) -> np.ndarray:
        points_mm = (point_mm + _square_mm(steps))[None]
        return polar.sample_images(images, cine.grid.pixel_mm, points_mm, np.array([index]))[0]

    patch = sample(frame, constants.PATCH_STEPS)
    patch -= patch.mean()
    candidates = sliding_window_view(sample(next_frame, constants.PATCH_STEPS + constants.SEARCH_STEPS), patch.shape)
    correlations = np.tensordot(candidates, patch) / (patch.size * candidates.std(axis=(2, 3)) * patch.std() + 1e-9)
    if correlations.max() < constants.LEAST_CORRELATION:
        return None
    weights = np.exp(constants.MATCH_SHARPNESS * (correlations - correlations.max()))
    return np.tensordot(weights, _square_mm(constants.SEARCH_STEPS)) / weights.sum()


def _square_mm(steps: int) -> np.ndarray:
    """(rows, columns, 2) plane offsets, that many steps to either side."""
    offsets_mm = constants.PATCH_STEP_MM * np.arange(-steps, steps + 1)
    return np.dstack(np.meshgrid(offsets_mm, offsets_mm))
