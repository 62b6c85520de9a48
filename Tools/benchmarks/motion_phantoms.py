"""The motion benchmark's tables that need no real scan. Each gives its headings first."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from benchmarks.motion_trials import demons_tracks_mm, hollow_sphere_errors
from lvtrack.measures.deformation import add_deformation
from lvtrack.model.cine import Cine, Exam
from lvtrack.model.contours import Contours
from lvtrack.model.delineation import Delineation
from lvtrack.model.edits import Edits
from lvtrack.model.landmarks import Landmarks
from lvtrack.model.result import Result
from lvtrack.model.settings import Settings
from lvtrack.motion.tracking import AS_PUBLISHED, DEFAULT, MotionOptions, estimate_motion
from lvtrack.phantom import Heart, Phantom, make_phantom
from lvtrack.pipeline import analyse, measure

Rows = Iterator[tuple[str, ...]]
STRAIN = Settings(strain=True)
WEAK_HEART = Heart(contraction=0.25, descent_mm=5.0, twist_deg=5.0)
AKINETIC_HEART = Heart(akinetic_deg=210)


def sphere() -> Rows:
    yield "Nodes", "Mid-wall displacement", "Traction", "Displacement under pressure"
    for points in (40, 80, 160, 320):
        yield str(2 * points), *(f"{error:.1%}" for error in hollow_sphere_errors(points))


def phantom() -> Rows:
    yield "Phantom", "True GCS / GRS", "Exact contours: error (px), GCS, GRS", "Default method: error (px), GCS, GRS"
    for name, case in (
        ("Default", make_phantom()),
        ("ED and ES alone", make_phantom(frames=2)),
        ("Breath-hold shifts of 2 mm", make_phantom(frames=10, breath_hold_mm=2.0)),
        ("Mirrored, apex first", make_phantom(frames=10, flipped=True, base_first=False)),
        ("Slices 17.7 mm apart", make_phantom(frames=10, slices=6, spacing_mm=17.7)),
        ("EF 25%, descent 5 mm", make_phantom(WEAK_HEART, frames=10)),
        ("EF 65%, descent 7 mm", make_phantom(Heart(contraction=0.65, descent_mm=7.0), frames=10)),
        ("EF 55%, descent 15 mm", make_phantom(Heart(contraction=0.55, descent_mm=15.0), frames=10)),
        ("Akinetic sector", make_phantom(AKINETIC_HEART, frames=10)),
    ):
        exact = add_deformation(measured(case.cine, case.contours))
        found = analyse(case.cine, Landmarks(), STRAIN)
        yield name, true_strains(case), _scores(case, exact), _scores(case, found)


def table1() -> Rows:
    yield "Method", "Error at ES (px)", "Of it, in the plane (px)", "CPU time (s)"
    case = make_phantom()
    contours = analyse(case.cine, Landmarks(), Settings()).delineation.lv.rings
    points_mm, _ = case.wall_points()

    def ours(options: MotionOptions) -> Callable[[], np.ndarray]:
        return lambda: estimate_motion(case.cine, contours, 0, options).track(points_mm)

    trackers = {
        "Isophote curvature guided by segmentation, as published": ours(AS_PUBLISHED),
        "Plain isophote curvature, as published": ours(replace(AS_PUBLISHED, features="isophote")),
        "Geometric curvature, as published": ours(replace(AS_PUBLISHED, features="geometric")),
        "SimpleITK demons": lambda: demons_tracks_mm(case.cine, contours, points_mm),
        "Default": ours(DEFAULT),
        "No motion": lambda: np.array([points_mm] * case.cine.frames),
    }
    for name, track in trackers.items():
        start_s = time.process_time()
        at_es_mm = track()[case.es_frame]
        cpu_s = time.process_time() - start_s
        yield name, *(f"{value:.2f}" for value in (*_errors_px(case, at_es_mm), cpu_s))


def speed() -> Rows:
    yield "Motion and strain", "Wall time (s)", "CPU time (s)"
    for slices, frames, spacing_mm in ((1, 25, 8.0), (12, 25, 7.0), (30, 100, 3.0)):
        case = make_phantom(slices=slices, frames=frames, spacing_mm=spacing_mm, matrix=100)
        result = measured(case.cine, case.contours)
        wall_s = time.perf_counter()
        cpu_s = time.process_time()
        add_deformation(result)
        yield f"{slices} x {frames}", f"{time.perf_counter() - wall_s:.2f}", f"{time.process_time() - cpu_s:.2f}"


def measured(cine: Cine, contours: Contours) -> Result:
    """From given contours, and ready for `add_deformation` to measure strain."""
    return measure(Exam.of(cine), Edits(), STRAIN, Delineation.from_lines(contours))


def true_strains(case: Phantom) -> str:
    gcs_percent, grs_percent, _ = case.global_strain_percent()[case.es_frame]
    return f"{gcs_percent:.1f} / {grs_percent:.1f}"


def error_px(case: Phantom, result: Result) -> float:
    """Of the result's motion at ES."""
    assert result.motion
    points_mm, _ = case.wall_points()
    return _errors_px(case, result.motion.move(points_mm, case.es_frame))[0]


def _scores(case: Phantom, result: Result) -> str:
    return f"{error_px(case, result):.2f}, {result.strain.gcs_percent:.1f}, {result.strain.grs_percent:.1f}"


def _errors_px(case: Phantom, at_es_mm: np.ndarray) -> tuple[float, float]:
    """Of the wall's points, as means over its volume: in three dimensions, and in the plane."""
    points_mm, weights = case.wall_points()
    grid = case.cine.grid
    errors_px = (at_es_mm - case.move(points_mm, case.es_frame)) / grid.pixel_mm.mean()
    in_plane_px = np.cross(errors_px, grid.normal)
    return weights @ np.linalg.norm(errors_px, axis=1), weights @ np.linalg.norm(in_plane_px, axis=1)
