"""How far the tricuspid annulus descends in the four-chamber view."""

from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lvtrack.model import polar
from lvtrack.model.views import View
from lvtrack.tracking.right_ventricle import constants as prior

_STEP_MM, _PATCH_STEPS, _SEARCH_STEPS = 1.5, 7, 6
_NEAR_PLANE_MM, _LEAST_FRAMES, _TRIES_MM = 4.0, 12, (-5, 0, 5)


def extra_descent_mm(view: View, basal_lps: np.ndarray) -> float | None:
    """At ES, beyond the mitral annulus's, or None if it cannot be followed. `basal_lps` (n, 3) outlines the base at ED.

    The septal side moves with the mitral hinge beside it. The free wall's side is followed by its texture.
    """
    (ed, es), grid = view.phases, view.cine.grid
    crossing = basal_lps[np.abs((basal_lps - grid.origin_mm) @ grid.normal) < _NEAR_PLANE_MM]
    if not len(crossing) or view.cine.frames < _LEAST_FRAMES:
        return None
    down = (view.apex_mm - view.valve_mm)[ed] / view.length_mm
    offsets_mm = np.array([grid.locate(point)[0] for point in crossing]) - view.valve_mm[ed]
    offsets_mm -= np.outer(offsets_mm @ down, down)
    outwards_mm = offsets_mm[np.linalg.norm(offsets_mm, axis=1).argmax()]
    septal_mm = (view.hinges_mm[:, (view.hinges_mm[ed] @ outwards_mm).argmax()] - view.valve_mm[ed]) @ down
    start_mm = view.valve_mm[ed] + outwards_mm + (septal_mm[ed] + prior.FREE_HINGE_BELOW_MM) * down
    # The hinge is placed only roughly, and flow can spoil any one patch.
    moves_mm = [systolic_move_mm(view, start_mm + np.array(offset_mm)) for offset_mm in product(_TRIES_MM, repeat=2)]
    descents_mm = [move_mm @ down for move_mm in moves_mm if move_mm is not None]
    if len(descents_mm) < prior.LEAST_RETURNS:
        return None
    return float((np.median(descents_mm) + septal_mm[es] - septal_mm[ed]) / 2 - view.descent_mm[es])


def systolic_move_mm(view: View, start_mm: np.ndarray) -> np.ndarray | None:
    """(2,) of the tissue about a plane point at ED. It is followed to ES and back, and must return."""
    (ed, es), cine, reach = view.phases, view.cine, _PATCH_STEPS + _SEARCH_STEPS
    steps_mm, inner = _STEP_MM * np.arange(-reach, reach + 1), slice(_SEARCH_STEPS, -_SEARCH_STEPS)
    window_mm, frames = (
        np.dstack(np.meshgrid(steps_mm, steps_mm)),
        (ed + np.arange((es - ed) % cine.frames + 1)) % cine.frames,
    )
    shifts_mm, path_mm = window_mm[_PATCH_STEPS:-_PATCH_STEPS, _PATCH_STEPS:-_PATCH_STEPS], [start_mm]
    for pair in sliding_window_view(np.append(frames, frames[-2::-1]), 2):
        now, later = polar.sample_images(cine.images[:, 0], cine.grid.pixel_mm, (path_mm[-1] + window_mm)[None], pair)
        patch = now[inner, inner] - now[inner, inner].mean()
        others = sliding_window_view(later, patch.shape)
        scores = np.tensordot(others, patch) / (patch.size * others.std(axis=(2, 3)) * patch.std() + 1e-9)
        if scores.max() < prior.LEAST_LIKENESS:
            return None
        weights = np.exp(prior.MATCH_SHARPNESS * (scores - scores.max()))
        path_mm.append(path_mm[-1] + np.tensordot(weights, shifts_mm) / weights.sum())
    returns = np.linalg.norm(path_mm[-1] - start_mm) < prior.MOST_DRIFT_MM
    return path_mm[len(frames) - 1] - (start_mm + path_mm[-1]) / 2 if returns else None
