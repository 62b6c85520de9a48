"""A drawing's outlines and hinges as the tissues and landmarks that the networks learn. Points are complex pixels."""

import numpy as np
from scipy.special import softmax

from lvtrack.model import outlines
from lvtrack.observation.views import LANDMARKS, TISSUES
from training.exams import LongAxisDrawing

_SUBPIXELS = 4
_APEX_SOFTNESS_PX = 0.7
"""A round apex has no one furthest point, so the points that are this near to being furthest share in it."""
_PAINTING_ORDER = {"ra": "ra", "la": "la", "rv": "rv", "lv_epi": "wall", "lv_endo": "cavity"}


def tissue_shares(drawing: LongAxisDrawing, side_px: int) -> np.ndarray:
    """(TISSUES, rows, columns) the share of each pixel that each tissue takes."""
    fine = np.zeros((_SUBPIXELS * side_px, _SUBPIXELS * side_px), np.uint8)
    for structure, tissue in _PAINTING_ORDER.items():
        if structure in drawing.outlines:
            loop = _SUBPIXELS * drawing.outlines[structure] + (_SUBPIXELS - 1) / 2
            fine[outlines.fill((loop,), fine.shape, np.ones(2))] = TISSUES.index(tissue)
    blocks = fine.reshape(side_px, _SUBPIXELS, side_px, _SUBPIXELS)
    return np.array([np.mean(blocks == index, axis=(1, 3)) for index in range(len(TISSUES))])


def landmarks(drawing: LongAxisDrawing) -> np.ndarray:
    """(LANDMARKS,) with NaN for those that the view does not show."""
    hinges = {valve: points @ [1, 1j] for valve, points in drawing.hinges.items()}
    mitral = hinges["mitral"]
    found = {"mitral_middle": mitral.mean(), "lv_apex": _apex(drawing.outlines["lv_endo"], mitral.mean())}
    if "aortic" in hinges:
        found["aortic"] = hinges["aortic"][0]
        mitral = mitral[::-1]  # These drawings start at the inferolateral hinge.
    if "tricuspid" in hinges:
        found["tricuspid_septal"], found["tricuspid_lateral"] = hinges["tricuspid"]
        found["rv_apex"] = _apex(drawing.outlines["rv"], hinges["tricuspid"].mean())
    found["mitral_left"], found["mitral_right"] = mitral
    return np.array([found.get(name, np.nan) for name in LANDMARKS])


def _apex(outline: np.ndarray, valve: complex) -> complex:
    points = outlines.evenly(outline, 400)
    return softmax(np.abs(points - valve) / _APEX_SOFTNESS_PX) @ points
