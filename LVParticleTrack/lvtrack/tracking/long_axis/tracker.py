"""One view through the beat: its landmarks by the particle filter, and then each border between its hinges.

Places are complex, in the reader's window, until they go into the `View`.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from lvtrack.model import polar
from lvtrack.model.cine import Cine
from lvtrack.model.cycle import Cycle, contraction_of
from lvtrack.model.views import Neighbour, View
from lvtrack.observation.view_readings import ViewReadings
from lvtrack.observation.views import LANDMARKS, TISSUES
from lvtrack.tracking.long_axis import borders, constants, paths
from lvtrack.tracking.long_axis.paths import Path


class _Chamber(NamedTuple):
    """The tissues inside a border; the one across its valve, which makes no edge; and that valve's hinges."""

    tissues: tuple[str, ...]
    across_valve: str
    hinges: tuple[str, str]
    is_ventricle: bool


_MITRAL = ("mitral_left", "mitral_right")
_TRICUSPID = ("tricuspid_septal", "tricuspid_lateral")
_ENDO = _Chamber(("cavity",), "la", _MITRAL, is_ventricle=True)
_EPI = _Chamber(("cavity", "wall"), "la", _MITRAL, is_ventricle=True)
_NEIGHBOURS = {
    "rv": _Chamber(("rv",), "ra", _TRICUSPID, is_ventricle=True),
    "la": _Chamber(("la",), "cavity", _MITRAL, is_ventricle=False),
    "ra": _Chamber(("ra",), "rv", _TRICUSPID, is_ventricle=False),
}
_LANDMARKS_OF = {"2ch": _MITRAL, "3ch": (*_MITRAL, "aortic"), "4ch": (*_MITRAL, *_TRICUSPID)}
_REFINEMENTS = 3
_SHARED_POINTS = 5


def track_view(name: str, cine: Cine, readings: ViewReadings, rng: np.random.Generator) -> View:
    """`readings` are of every frame. The view is not yet placed against a stack."""
    window = readings.window
    basis = paths.basis_mm(_cycle(cine, readings)) / window.length_mm
    landmarks = {
        landmark: paths.follow(readings, LANDMARKS.index(landmark), basis, rng)
        for landmark in (*_LANDMARKS_OF[name], "lv_apex")
    }

    def in_plane_mm(places: np.ndarray) -> np.ndarray:
        return polar.as_points(window.to_plane(places))

    def spread_mm(*found: Path) -> np.ndarray:
        return window.length_mm * np.column_stack([path.sd for path in found])

    neighbours = {}
    for key, chamber in _NEIGHBOURS.items():
        if key == "la" or name == "4ch":
            first, last = (landmarks[hinge] for hinge in chamber.hinges)
            border = _border(readings, chamber, first, last, first, basis)
            neighbours[key] = Neighbour(in_plane_mm(border.places), spread_mm(first, last, border))

    left, right = (landmarks[hinge] for hinge in _MITRAL)
    wall_start = landmarks.get("aortic", left)
    walls = [_border(readings, chamber, left, right, wall_start, basis).places for chamber in (_ENDO, _EPI)]
    return View(
        name,
        cine,
        borders_mm=in_plane_mm(np.stack(walls, axis=1)),
        hinges_mm=in_plane_mm(np.column_stack([left.places, right.places])),
        spread_mm=spread_mm(left, right, landmarks["lv_apex"]),
        neighbours=neighbours,
        shift_mm=None,
    )


def _border(readings: ViewReadings, chamber: _Chamber, first: Path, last: Path, start: Path, basis: np.ndarray) -> Path:
    """From `start` round to the valve's `last` hinge. It starts at the `first`, unless another valve lies between."""
    own = np.sum([_tissue(readings, tissue) for tissue in chamber.tissues], axis=0)
    blood_pool = own + _tissue(readings, chamber.across_valve)
    valve = (first.places + last.places) / 2 if chamber.is_ventricle else None
    border = borders.rough_border(own, start.places, last.places, downwards=chamber.is_ventricle)
    for _ in range(_REFINEMENTS):
        border, variances = borders.refined(borders.evenly_spaced(border, valve), blood_pool)
    border = borders.evenly_spaced(border, valve)

    least_variance = (constants.LEAST_BORDER_SD_MM / readings.window.length_mm) ** 2
    # Neighbouring points must be smoothed alike, or they would overtake one another.
    shared_variances = ndimage.gaussian_filter1d(variances, _SHARED_POINTS, axis=1)
    noise = (shared_variances + least_variance) / (readings.shows_view[:, None] + 1e-3)
    border[:, 1:-1] = paths.smoothed(border[:, 1:-1], noise[:, 1:-1], basis)
    return Path(border, np.sqrt(variances.mean(axis=1)))


def _tissue(readings: ViewReadings, name: str) -> np.ndarray:
    return readings.tissues[:, TISSUES.index(name)]


def _cycle(cine: Cine, readings: ViewReadings) -> Cycle:
    """From the cavity's area, on the frames that show it."""
    frames = np.arange(cine.frames)
    is_shown = readings.shows_view >= min(0.5, readings.shows_view.max())
    areas = _tissue(readings, "cavity").sum(axis=(1, 2))
    return Cycle.of(cine, contraction_of(np.interp(frames, frames[is_shown], areas[is_shown])))
