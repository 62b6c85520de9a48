"""One elastic wall, fitted to the contours and the images together.

Each image shows the tissue from some height at ED. The unknown is where that tissue lies in it. Every piece of evidence
counts by its precision, and only in the direction that it speaks of: a contour says nothing of sliding along itself.
"""

from dataclasses import dataclass

import numpy as np

from lvtrack.model import polar
from lvtrack.model.motion import linear_weights
from lvtrack.model.wall_stack import WallStack
from lvtrack.motion import constants as tuned
from lvtrack.motion.descent import origins_mm
from lvtrack.motion.equations import ENDO, EPI, SHEAR, TURN, TURN_SLOPE, Equations, Term
from lvtrack.motion.prediction import Prediction, drawn_images
from lvtrack.motion.texture import ANGLES, Texture, finer
from lvtrack.runtime.progress import Progress


@dataclass(frozen=True)
class Parts:
    """What the fit may use. search: for large sliding. texture: the fine match. slices: their coupling."""

    search: bool = True
    texture: bool = True
    incompressible: bool = True
    slices: bool = True


def fit(
    stack: WallStack, heights_mm: np.ndarray, twist_rad: np.ndarray, parts: Parts, progress: Progress
) -> tuple[Prediction, np.ndarray]:
    """The deformation, and the deviation (frames, slices, lines) of the log stretch round each ring."""
    wall = _Wall(stack, heights_mm, twist_rad, parts)
    equations = Equations(stack.cine.frames, len(stack.z_mm), ANGLES, tuned.HARMONICS)
    texture = Texture(stack, wall.origin_mm, *wall.ed_mm)
    coefficients = np.zeros(equations.shape)
    coefficients[:, :, TURN, 0] = wall.twist_rad[..., 0]
    expected, springs = coefficients.copy(), np.zeros(equations.shape[2:])
    springs[TURN] = tuned.SLIDING_RAD**-2
    # One wave of turn round the ring is only a move of its centre, as beside a still sector, so it is nearly free.
    springs[TURN, [0, 1, 1 + tuned.HARMONICS]] = tuned.TURN_RAD**-2, *[tuned.OFF_CENTRE_RAD**-2] * 2
    drawn = np.log(wall.drawn_mm.mean(axis=-1) / wall.ed_mm.mean(axis=-1))
    coefficients[:, :, :2, 0] = _filled(np.moveaxis(drawn, 0, -1), wall.drawn, stack.z_mm)
    stages = ["contours", *["search"] * parts.search, *["texture" if parts.texture else "contours"] * tuned.ROUNDS]
    for done, stage in enumerate(stages):
        progress(done / len(stages), "Matching the wall with ED")
        fields = equations.fields(coefficients)
        borders_mm = wall.ed_mm * np.exp(fields[:2])
        terms, steady = wall.terms(fields, borders_mm)
        if stage == "search":
            slide_rad, precision = texture.slides(wall.centre_mm, borders_mm, fields)
            found_rad, weight = fields[TURN] + slide_rad, tuned.SEARCH_LOOKS * precision * wall.within[..., None]
        if stage == "search" or (parts.search and done and not parts.texture):
            terms.append(Term(fields[TURN] - found_rad, {TURN: 1.0}, weight))
        if stage == "texture":
            terms.append(texture.match(wall.centre_mm, borders_mm, fields, wall.within))
        change = equations.step(terms, steady, springs, coefficients - expected)
        # Noise in the gradients makes each step fall short.
        change *= tuned.OVERSHOOT if stage == "texture" and done < len(stages) - 1 else 1
        reach = np.abs(equations.fields(change)[:4]).max(axis=(0, 3))
        coefficients += change / np.maximum(reach / tuned.LONGEST_STEP, 1)[..., None, None]

    fields = equations.fields(coefficients)
    endo_mm, epi_mm = wall.ed_mm * np.exp(fields[:2])
    wall_ratio = np.maximum(
        (epi_mm**2 - endo_mm**2) / (wall.ed_mm[1] ** 2 - wall.ed_mm[0] ** 2), tuned.LEAST_WALL_RATIO
    )
    found = fields[TURN], np.exp(fields[ENDO]), wall_ratio, fields[SHEAR], _deviation(equations)
    onto_rings = np.array([linear_weights(stack.z_mm, own_mm) for own_mm in wall.origin_mm])
    *others, deviation = (onto_rings @ part[..., :: ANGLES // polar.LINES] for part in found)
    return Prediction(np.dstack([onto_rings @ wall.shift_mm, heights_mm - stack.z_mm]), *others), deviation


class _Wall:
    """The tissue in each image, and what its contours and its elasticity ask of it.

    ed_mm, drawn_mm: (2, frames, slices, ANGLES) both borders' radii: that tissue's at ED, and the image's own.
    within, drawn: (frames, slices) whether that tissue was seen at ED, and whether the contours are to be used too.
    """

    def __init__(self, stack: WallStack, heights_mm: np.ndarray, twist_rad: np.ndarray, parts: Parts) -> None:
        self.origin_mm, self._parts, self._spacing_mm = origins_mm(stack, heights_mm), parts, stack.spacing_mm
        ed_centre_mm, endo_mm, wall_mm2 = stack.ed_shape(self.origin_mm)
        self.ed_mm = finer(np.stack([endo_mm, np.sqrt(endo_mm**2 + wall_mm2)]))
        self.drawn_mm = finer(np.stack([stack.endo_mm, stack.epi_mm]))
        beyond_mm = np.abs(self.origin_mm - self.origin_mm.clip(0, stack.z_mm[-1]))
        self.within = beyond_mm < tuned.MOST_BEYOND_SLICES * stack.spacing_mm
        self.drawn = drawn_images(stack, self.within, endo_mm, wall_mm2)
        self.shift_mm = _filled(stack.centre_mm - ed_centre_mm, self.drawn, stack.z_mm)
        self.centre_mm = ed_centre_mm + self.shift_mm
        turns = [np.interp(z_mm, stack.z_mm, turn) for z_mm, turn in zip(self.origin_mm, twist_rad, strict=True)]
        self.twist_rad = np.array(turns)[..., None]
        # A border that slopes through a thick slice is blurred, and its tissue's ED radius depends on the descent.
        taper = np.gradient(self.ed_mm, stack.spacing_mm, axis=2) if len(stack.z_mm) > 1 else 0.0
        self._border_mm = np.hypot(tuned.BORDER_MM, tuned.HEIGHT_MM * taper) + 0 * self.ed_mm

    def terms(self, fields: np.ndarray, borders_mm: np.ndarray) -> tuple[list[Term], list[Term]]:
        """Those within each image, and those that are to be steady from slice to slice."""
        terms = [self._contour(border, fields, borders_mm[border]) for border in (ENDO, EPI)]
        (inner, outer), (ed_inner, ed_outer) = borders_mm**2, self.ed_mm**2
        spacing = np.maximum(1 + fields[TURN_SLOPE], 0.3)
        stretch = np.log(spacing * np.sqrt((inner + outer) / (ed_inner + ed_outer)))
        of_stretch = {ENDO: inner / (inner + outer), EPI: outer / (inner + outer), TURN_SLOPE: 1 / spacing}
        # The mean over the ring is the long axis's business, and is left free here.
        area = (outer - inner) / (ed_outer - ed_inner) * spacing
        scale = 2 * spacing / (ed_outer - ed_inner)
        of_area = {ENDO: -inner * scale, EPI: outer * scale, TURN_SLOPE: area / spacing}
        usual = np.array([np.median(own[used].mean(axis=-1)) for own, used in zip(area, self.drawn, strict=True)])
        # The model's error grows with the deformation, so a wall at rest is held far more firmly.
        size = np.sqrt(np.square(stretch).mean(axis=(1, 2), keepdims=True))
        slack = tuned.AREA_AT_REST + tuned.AREA_PER_STRETCH * size if self._parts.incompressible else 10.0
        ease = np.clip(size / tuned.BEATING_STRETCH, tuned.EASE_AT_REST, 1)
        # Its tails are heavy: slight unevenness is mostly error, but a sector that stands out is let be.
        uneven = stretch - stretch.mean(axis=-1, keepdims=True)
        slide = fields[TURN] - self.twist_rad
        terms += [
            Term(area - usual[:, None, None], of_area, slack**-2),
            Term(fields[SHEAR], {SHEAR: 1.0}, (np.sqrt(ease) * tuned.SHEAR_RAD) ** -2),
            Term(uneven, of_stretch, np.hypot(ease * tuned.STRETCH_AROUND, tuned.UNEVEN_TAIL * uneven) ** -2),
        ]
        firmness = (1 if self._parts.slices else 1e-3) * 10 / self._spacing_mm
        return terms, [
            Term(stretch, of_stretch, firmness / (ease * tuned.STRETCH_ALONG) ** 2),
            Term(slide, {TURN: 1.0}, firmness / tuned.TURN_ALONG_RAD**2),
        ]

    def _contour(self, border: int, fields: np.ndarray, radii_mm: np.ndarray) -> Term:
        """The gap to the drawn border. Its corners and bends also say where along it the tissue lies."""
        side, drawn_mm = border - 0.5, self.drawn_mm[border]
        angles = polar.line_angles(ANGLES) + fields[TURN] + side * fields[SHEAR]
        before_mm, at_mm, after_mm = (polar.radius_at(drawn_mm, angles + step) for step in (-0.15, 0, 0.15))
        slope_mm, gap_mm = (before_mm - after_mm) / 0.3, radii_mm - at_mm
        weight = self.drawn[..., None] / (self._border_mm[border] ** 2 + gap_mm**2 / 4)
        return Term(gap_mm, {border: radii_mm, TURN: slope_mm, SHEAR: side * slope_mm}, weight)


def _filled(values: np.ndarray, known: np.ndarray, z_mm: np.ndarray) -> np.ndarray:
    """Values (frames, slices, n), with those of the images that are not `known` taken from their neighbours."""
    return np.array([linear_weights(z_mm, z_mm[used]) @ own[used] for own, used in zip(values, known, strict=True)])


def _deviation(equations: Equations) -> np.ndarray:
    """(frames, slices, ANGLES) of the log stretch round the mid-wall, averaged over 60 degrees."""
    bases = equations.bases
    rows = np.vstack([bases[ENDO] / 2, bases[EPI] / 2, bases[TURN_SLOPE], 0 * bases[SHEAR]])
    rows = rows.reshape(len(rows), 12, -1).mean(axis=-1)
    rows = (rows + np.roll(rows, 1, axis=1)) / 2
    variance = np.sum(rows * np.linalg.solve(equations.information, rows[None, None]), axis=-2)
    return finer(np.sqrt(variance))
