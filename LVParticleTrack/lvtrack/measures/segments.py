"""The 16 AHA segments, and the right-ventricular insertion that anchors them."""

from dataclasses import dataclass

import numpy as np

from lvtrack.measures import septum as finding
from lvtrack.model import polar, wall
from lvtrack.model.cine import Cine
from lvtrack.model.contours import Contours, centred, ringed_slices
from lvtrack.model.flags import Flag
from lvtrack.model.landmarks import Point
from lvtrack.model.measures import Measures

LEAST_RINGS = 3
_CLEAR_CONTRAST = 0.2
_FAINT_CONTRAST = 0.1
"""Of the right ventricle's blood. A faint one serves only where no patient's axes can."""
_LEAST_SINE = 0.3
"""Of the angle between the user's point and the septum, for it to show on which side that is."""
_LEAST_LUNG_ASYMMETRY = 0.02
_CREVICE_RAD = np.radians(10.0)
"""The right ventricle's blood thins to a crevice this far short of the junction."""
_USUAL_HALF_SEPTUM_RAD = np.pi / 3


@dataclass(frozen=True)
class Compass:
    """Where the segments lie in the slices' plane.

    insertion_rad: plane angle of the anterior RV insertion, from the cavity's centroid.
    sense: +1 where the segment numbers rise with the plane angle, else -1.
    insertion_mm: the insertion in LPS at ED, or the user's point. The measures do not store it.
    guess: how the sense was guessed, where neither the files nor the user tell it.
    """

    insertion_rad: float
    sense: int
    insertion_mm: Point | None = None
    guess: str = ""

    def fractions(self, rings: int, lines: int = polar.LINES) -> np.ndarray:
        """(rings, lines, 16) how much of each line from the cavity's centroid is in each segment."""
        angles_rad = polar.line_angles(lines)
        return wall.segment_fractions(self.insertion_rad, self.sense, rings, angles_rad)


def stored_compass(measures: Measures) -> Compass | str:
    """The compass by which the regional measures were taken, or the reason why there was none."""
    if "insertion_rad" not in measures.by_key:
        return measures.unavailable["thickness_ed_mm"]
    return Compass(measures.insertion_rad, measures.segment_sense)


def weighted_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of values (..., rings, lines) under weights (rings, lines, ...). NaN where all weights are 0."""
    totals = np.where(weights.any(axis=(0, 1)), weights.sum(axis=(0, 1)), np.nan)
    return np.tensordot(values, weights, 2) / totals


def find_compass(
    cine: Cine, contours: Contours, frame: int, insertion_mm: Point | None
) -> tuple[Compass | str, tuple[Flag, ...]]:
    """The compass on the ED `frame`, or the reason why there is none, with any flags."""
    if len(ringed_slices(contours, frame)) < LEAST_RINGS:
        return "The AHA segments need at least three slices with a full ring of wall.", ()
    if insertion_mm is not None:
        return _from_point(cine, contours, frame, insertion_mm), ()
    if not cine.orientation_known:
        return _from_image_alone(cine, contours, frame), ()

    septum = finding.find_septum(cine, contours, frame)
    sense = _unmirrored_sense(contours)
    if septum.contrast >= _CLEAR_CONTRAST:
        insertion_rad = _insertion_rad(septum, sense)
        flags: tuple[Flag, ...] = ()
    else:
        insertion_rad = finding.usual_septum_rad(cine.grid) - sense * _USUAL_HALF_SEPTUM_RAD
        message = "No right ventricle was found, so the AHA segments follow the patient's axes. Place `rv-insertion`."
        flags = (Flag("rv-insertion", message, frame),)
    return Compass(insertion_rad, sense, _on_epicardium(contours, frame, insertion_rad)), flags


def _from_point(cine: Cine, contours: Contours, frame: int, insertion_mm: Point) -> Compass | str:
    plane_mm, index = cine.grid.locate(insertion_mm)
    slices = ringed_slices(contours, frame)
    nearest = slices[np.abs(slices - index).argmin()]
    centroids_mm, _, _ = centred(contours, frame)
    x_mm, y_mm = plane_mm - centroids_mm[nearest]
    insertion_rad = float(np.arctan2(y_mm, x_mm))
    if cine.orientation_known:
        return Compass(insertion_rad, _unmirrored_sense(contours), insertion_mm)
    # The stack may be mirrored, so only the side on which the septum lies tells the sense.
    septum = finding.find_septum(cine, contours, frame)
    sine = np.sin(septum.middle_rad - insertion_rad)
    if septum.contrast < _CLEAR_CONTRAST or abs(sine) < _LEAST_SINE:
        return "The patient's orientation is unknown, and no right ventricle shows beside `rv-insertion`."
    return Compass(insertion_rad, int(np.sign(sine)), insertion_mm)


def _from_image_alone(cine: Cine, contours: Contours, frame: int) -> Compass | str:
    septum = finding.find_septum(cine, contours, frame)
    if septum.contrast < _FAINT_CONTRAST:
        return "The patient's orientation is unknown, and no right ventricle shows. Place `rv-insertion`."
    asymmetry = finding.lung_asymmetry(cine, contours, frame, septum.middle_rad)
    if abs(asymmetry) > _LEAST_LUNG_ASYMMETRY:
        sense = int(np.sign(asymmetry))
        how = "to be the one beside the lung"
    else:
        sense = _unmirrored_sense(contours)
        how = "from the order of the voxels"
    guess = (
        "The files do not give the patient's orientation, so the AHA segments take the anterior "
        f"wall {how}. If that is wrong, anterior and inferior are swapped. "
        "Place `rv-insertion` to settle it."
    )
    insertion_rad = _insertion_rad(septum, sense)
    return Compass(insertion_rad, sense, _on_epicardium(contours, frame, insertion_rad), guess)


def _unmirrored_sense(contours: Contours) -> int:
    """The segments' numbers run anticlockwise, seen from the apex."""
    x_axis, y_axis = contours.grid.axes.T
    return int(np.sign(np.cross(x_axis, y_axis) @ contours.axis.apexwards))


def _insertion_rad(septum: finding.Septum, sense: int) -> float:
    return septum.middle_rad - sense * (septum.half_width_rad + _CREVICE_RAD)


def _on_epicardium(contours: Contours, frame: int, angle_rad: float) -> Point:
    """The LPS point at that plane angle, on a middle slice."""
    middle = finding.middle_slices(contours, frame)
    index = int(middle[len(middle) // 2])
    centroids_mm, _, epi_mm = centred(contours, frame)
    radius_mm = polar.radius_at(epi_mm[index], np.array([angle_rad]))
    plane_mm = centroids_mm[index] + radius_mm * [np.cos(angle_rad), np.sin(angle_rad)]
    return tuple(contours.grid.to_lps(plane_mm, index).tolist())
