"""One elastic wall, fitted to the contours and the images together by Gauss-Newton steps.

Each image shows the tissue from some height at ED. The unknown is where that tissue lies in it.
"""

from dataclasses import dataclass

import numpy as np

from lvtrack.model import polar
from lvtrack.model.motion import linear_weights
from lvtrack.model.wall_stack import WallStack
from lvtrack.motion import constants as tuned
from lvtrack.motion.deformation import Deformation
from lvtrack.motion.equations import (
    ENDO,
    EPI,
    ROTATION,
    ROTATION_SLOPE,
    SHEAR,
    UNKNOWNS,
    NormalEquations,
    Residual,
)
from lvtrack.motion.texture import LINES, Texture, on_fine_lines
from lvtrack.motion.tissue import Tissue
from lvtrack.runtime.progress import Progress

_MEAN = 0
_FIRST_HARMONIC = [1, 1 + tuned.HARMONICS]
"""Among a field's coefficients."""
_ARCS = 12
"""A stretch's standard deviation is that of its mean over two of so many arcs: an AHA segment."""
_STAGE = "Matching the wall with ED"


@dataclass(frozen=True)
class Parts:
    """What the fit may use.

    search: for large sliding. texture: the fine match of the images.
    incompressible: sectors keep their area. slices: neighbours are coupled.
    """

    search: bool = True
    texture: bool = True
    incompressible: bool = True
    slices: bool = True


def fit(
    stack: WallStack, heights_mm: np.ndarray, twist_rad: np.ndarray, parts: Parts, progress: Progress
) -> tuple[Deformation, np.ndarray]:
    """The deformation, and the standard deviation (frames, slices, lines) of its log stretch."""
    tissue = Tissue(stack, heights_mm, twist_rad)
    texture = Texture(stack, tissue.origin_mm, tissue.ed_borders_mm, tissue.centre_mm)
    solver = _GaussNewton(tissue, parts)

    progress(0, _STAGE)
    solver.iterate([])
    sliding = _Sliding(tissue, texture, solver.fields) if parts.search else None
    if sliding:
        solver.iterate([sliding.residual(solver.fields)])
    for done in range(tuned.ROUNDS):
        progress((done + 1) / (tuned.ROUNDS + 1), _STAGE)
        fields = solver.fields
        if parts.texture:
            is_last = done == tuned.ROUNDS - 1
            images = texture.residual(tissue.borders_mm(fields), fields, tissue.seen_at_ed)
            solver.iterate([images], relaxation=1 if is_last else tuned.OVER_RELAXATION)
        else:
            solver.iterate([sliding.residual(fields)] if sliding else [])
    return _on_ed_slices(stack, tissue, heights_mm, solver)


class _Sliding:
    """The rotation that a search of the images finds. It may be too large for the fine match."""

    def __init__(self, tissue: Tissue, texture: Texture, fields: np.ndarray) -> None:
        further_rad, precision = texture.search(tissue.borders_mm(fields), fields)
        self._rotation_rad = fields[ROTATION] + further_rad
        self._weight = tuned.SEARCH_SAMPLES * precision * tissue.seen_at_ed[..., None]

    def residual(self, fields: np.ndarray) -> Residual:
        return Residual(fields[ROTATION] - self._rotation_rad, {ROTATION: 1.0}, self._weight)


class _GaussNewton:
    """It starts from the contours' sizes and the expected twist. `fields` is where it has come to."""

    def __init__(self, tissue: Tissue, parts: Parts) -> None:
        self._tissue = tissue
        self._parts = parts
        frames, slices = tissue.origin_mm.shape
        self._equations = NormalEquations(frames, slices, LINES, tuned.HARMONICS)

        self._prior_mean = np.zeros(self._equations.shape)
        self._prior_mean[:, :, ROTATION, _MEAN] = tissue.twist_rad
        self._prior_precision = np.zeros(self._equations.shape[2:])
        self._prior_precision[ROTATION] = tuned.SLIDING_SD_RAD**-2
        self._prior_precision[ROTATION, _MEAN] = tuned.ROTATION_SD_RAD**-2
        # It only moves the ring's centre, as beside a still sector, so it is nearly free.
        self._prior_precision[ROTATION, _FIRST_HARMONIC] = tuned.OFF_CENTRE_SD_RAD**-2

        self._coefficients = self._prior_mean.copy()
        self._coefficients[:, :, [ENDO, EPI], _MEAN] = tissue.contoured_log_ratios()
        self.fields = self._equations.fields(self._coefficients)

    def iterate(self, of_images: list[Residual], relaxation: float = 1) -> None:
        """Take one step, under the tissue's own residuals and those of the images."""
        within_slices, between_slices = self._tissue.residuals(
            self.fields, self._parts.incompressible, self._parts.slices
        )
        change = relaxation * self._equations.solve(
            within_slices + of_images,
            between_slices,
            self._prior_precision,
            self._coefficients - self._prior_mean,
        )
        length = np.abs(self._equations.fields(change)[:UNKNOWNS]).max(axis=(0, 3))
        self._coefficients += change / np.maximum(length / tuned.LONGEST_STEP, 1)[..., None, None]
        self.fields = self._equations.fields(self._coefficients)

    def stretch_sd(self) -> np.ndarray:
        """(frames, slices, LINES) of the log stretch round the mid-wall, at the last step."""
        bases = self._equations.bases
        by_line = np.vstack([bases[ENDO] / 2, bases[EPI] / 2, bases[ROTATION_SLOPE], np.zeros_like(bases[SHEAR])])
        by_arc = by_line.reshape(len(by_line), _ARCS, -1).mean(axis=-1)
        jacobian = (by_arc + np.roll(by_arc, 1, axis=1)) / 2
        solved = np.linalg.solve(self._equations.precision, jacobian[None, None])
        return on_fine_lines(np.sqrt(np.sum(jacobian * solved, axis=-2)))


def _on_ed_slices(
    stack: WallStack, tissue: Tissue, heights_mm: np.ndarray, solver: _GaussNewton
) -> tuple[Deformation, np.ndarray]:
    """What was found for each image's tissue, interpolated onto the tissue of the ED slices."""
    weights = np.array([linear_weights(stack.z_mm, origin_mm) for origin_mm in tissue.origin_mm])

    def resampled(values: np.ndarray) -> np.ndarray:
        return weights @ values[..., :: LINES // polar.LINES]

    fields = solver.fields
    endo_mm2, epi_mm2 = tissue.borders_mm(fields) ** 2
    ed_endo_mm2, ed_epi_mm2 = tissue.ed_borders_mm**2
    wall_ratio = (epi_mm2 - endo_mm2) / (ed_epi_mm2 - ed_endo_mm2)
    deformation = Deformation(
        shift_mm=np.dstack([weights @ tissue.shift_mm, heights_mm - stack.z_mm]),
        rotation_rad=resampled(fields[ROTATION]),
        endo_ratio=resampled(np.exp(fields[ENDO])),
        wall_ratio=resampled(np.maximum(wall_ratio, tuned.LEAST_WALL_RATIO)),
        shear_rad=resampled(fields[SHEAR]),
    )
    return deformation, resampled(solver.stretch_sd())
