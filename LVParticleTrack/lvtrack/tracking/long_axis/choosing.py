"""Which cines are long-axis views of the tracked ventricle: by how their planes cut it, and then by what they show."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lvtrack.model import polar
from lvtrack.model.cine import Cine
from lvtrack.model.flags import Flag
from lvtrack.model.grid import Grid
from lvtrack.model.left_ventricle import LeftVentricle
from lvtrack.model.views import VIEW_DEG, View
from lvtrack.observation import unet
from lvtrack.tracking.long_axis import constants as prior
from lvtrack.tracking.long_axis.reading import Pose
from lvtrack.tracking.long_axis.tracker import track_view

_SAME_PLANE_DEG = 20.0
_KEPT_LENGTHS = 1.05


@dataclass(frozen=True, eq=False)
class Cut:
    """How a cine's plane meets the ventricle at ED.

    aside: (2,) how far it passes from the valve and from the apex, in lengths of the cavity.
    tilt_deg: against the long axis. turn_deg: round that axis, as in VIEW_DEG. width_mm: of the cavity, at its widest.
    ejected: the share of its volume that the cavity loses.
    """

    cine: Cine
    pose: Pose
    aside: np.ndarray
    tilt_deg: float
    turn_deg: float
    width_mm: float
    ejected: float

    @classmethod
    def of(cls, cine: Cine, lv: LeftVentricle, ed: int, insertion_rad: float, sense: int) -> "Cut":
        assert lv.valve_point_mm is not None
        assert lv.apex_mm is not None
        ends_mm, grid, stack = np.array([lv.valve_point_mm[ed], lv.apex_mm[ed]]), cine.grid, lv.lines.grid
        aside, length_mm = (ends_mm - grid.origin_mm) @ grid.normal, np.linalg.norm(ends_mm[1] - ends_mm[0])
        angle = np.angle(np.cross(grid.normal, stack.normal) @ stack.axes @ [1, 1j])
        radii_mm = polar.radius_at(lv.rings.endo_mm[ed], np.array([[angle, angle + np.pi]]))
        cavity_ml = lv.enclosed_ml("endo").sum(axis=1)
        return cls(
            cine,
            Pose(*(complex(*grid.locate(end_mm)[0]) for end_mm in ends_mm)),
            aside / length_mm,
            float(np.degrees(np.arcsin(min(abs(aside[1] - aside[0]) / length_mm, 1)))),
            float(np.degrees(sense * (angle - insertion_rad))),
            float(np.sort(radii_mm.sum(axis=1))[-3:][0]),
            float(np.ptp(cavity_ml) / cavity_ml.max()),
        )

    @property
    def along_axis(self) -> bool:
        return self.tilt_deg < prior.MOST_TILT_DEG and abs(self.aside.mean()) < prior.MOST_ASIDE

    def apart_deg(self, turn_deg: float) -> float:
        return abs((self.turn_deg - turn_deg + 90) % 180 - 90)


def find_views(cuts: Sequence[Cut], given: bool, seed: int) -> tuple[tuple[View, ...], tuple[Flag, ...]]:
    """At most one view of each name. A cine that was not `given`, and shows something else, is passed over unsaid."""
    views: dict[str, View] = {}
    used: list[Cut] = []
    faults = {cut: "its plane does not run along the ventricle" for cut in cuts if given and not cut.along_axis}
    # Of two equal scans the later comes first, since a scan is repeated to improve on it.
    pairs = [(cut, name) for cut in reversed(cuts) if cut.along_axis for name in VIEW_DEG]
    for cut, name in sorted(pairs, key=lambda p: p[0].apart_deg(VIEW_DEG[p[1]]) + 150 * np.abs(p[0].aside).max()):
        if name in views or cut in faults or any(cut.apart_deg(other.turn_deg) < _SAME_PLANE_DEG for other in used):
            continue
        if isinstance(found := _tracked(cut, seed), str):
            faults[cut] = found
        else:
            views[name] = replace(found, name=name)
            used.append(cut)
    for cut in cuts:
        if given and cut not in used:
            faults.setdefault(cut, "another cine gives the same view")
        elif cut in faults and any(cut.apart_deg(other.turn_deg) < _SAME_PLANE_DEG for other in used):
            del faults[cut]
    flags = (Flag("long-axis-left-out", f"{cut.cine.description} is left out: {why}.") for cut, why in faults.items())
    return tuple(views[name] for name in sorted(views)), tuple(flags)


def _tracked(cut: Cut, seed: int) -> View | str:
    """The view, or why it cannot be trusted."""
    pose, middle_mm = cut.pose, (cut.pose.valve_mm + cut.pose.apex_mm) / 2
    if np.abs(cut.aside).max() > prior.FORESHORTENED_ASIDE:
        return f"it is foreshortened, and misses the {'apex' if np.abs(cut.aside).argmax() else 'valve'}"
    if not np.isfinite(cut.cine.images).all():
        return "it holds NaN or infinite values"
    extent_mm = np.array(cut.cine.grid.shape[:0:-1]) * cut.cine.grid.pixel_mm
    if not all(0 < end.real < extent_mm[0] and 0 < end.imag < extent_mm[1] for end in (pose.valve_mm, pose.apex_mm)):
        return "the ventricle does not lie within its images"
    cine, corner_mm = _cropped(cut.cine, middle_mm, _KEPT_LENGTHS * pose.length_mm)
    pose = Pose(pose.valve_mm - corner_mm, pose.apex_mm - corner_mm)
    view = track_view(unet.load("views"), cine, pose, np.random.default_rng(seed))
    if view is None or view.spread_mm[list(view.phases), :2].mean() > prior.MOST_SPREAD_MM:
        return "its images do not clearly show the ventricle and its valve where the short axis has them"
    ed = view.phases[0]
    valve_mm, apex_mm = complex(*view.valve_mm[ed]), complex(*view.apex_mm[ed])
    across_mm = (view.borders_mm[ed, 0] @ [1, 1j] / (apex_mm - valve_mm)).imag * view.length_mm
    moved = abs(valve_mm + apex_mm - pose.valve_mm - pose.apex_mm) / 2 > prior.MOST_SHIFT * pose.length_mm
    if moved or abs(np.log(np.ptp(across_mm) / cut.width_mm)) > np.log(prior.MOST_WIDTH_RATIO):
        return "its ventricle does not match the short axis's in place or width, as if the patient had moved"
    if view.length_mm < prior.LEAST_LENGTH * pose.length_mm:
        return f"it is foreshortened, at {view.length_mm:.0f} mm against the short axis's {pose.length_mm:.0f}"
    if np.ptp(view.areas_mm2) / view.areas_mm2.max() < prior.LEAST_BEAT * max(cut.ejected, 0.05):
        return "it beats far less than the short axis, so it may be badly gated or hold only part of the cycle"
    return view


def _cropped(cine: Cine, middle_mm: complex, half_mm: float) -> tuple[Cine, complex]:
    """The square round a plane point, and the plane point at which it starts."""
    grid, middle = cine.grid, np.array([middle_mm.real, middle_mm.imag])
    start, stop = (np.maximum((middle + way * half_mm) / grid.pixel_mm, 0).astype(int) for way in (-1, 1))
    images = cine.images[..., start[1] : stop[1], start[0] : stop[0]]
    images = (images / (np.abs(images).max() or 1)).astype(np.float16)  # They are stored with the result.
    kept = Grid(images.shape[1:], grid.to_lps(start * grid.pixel_mm, 0), grid.steps_mm)
    return replace(cine, images=images, grid=kept, flags=()), complex(*(start * grid.pixel_mm))
