"""Accuracy and time of motion and strain, as Markdown tables: `python Tools/benchmarks/motion.py [PART...]`.

All but `sphere`, `phantom`, `table1` and `speed` need LVTRACK_DATA. `--cache DIR` keeps their tracked contours.
"""

import argparse
import os
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

sys.path.insert(0, str(Path(__file__).parents[1]))

import pickle
from functools import cache, partial

from benchmarks.motion_trials import demons_tracks_mm, hollow_sphere_errors
from benchmarks.motion_warps import Warp, movements, straightened
from evaluation import cases, load_case, print_table
from lvtrack.measures.deformation import add_deformation, options_for
from lvtrack.measures.segments import find_compass
from lvtrack.measures.septum import find_septum
from lvtrack.measures.strain import measure_strain
from lvtrack.model import polar
from lvtrack.model.cine import Cine, Exam
from lvtrack.model.contours import contours_from_labels, ringed
from lvtrack.model.definitions import DIRECTIONS
from lvtrack.model.delineation import Delineation
from lvtrack.model.edits import Edits, pack
from lvtrack.model.errors import LVTrackError
from lvtrack.model.landmarks import Landmarks
from lvtrack.model.result import Result
from lvtrack.model.settings import Settings
from lvtrack.motion.fitting import Parts
from lvtrack.motion.tracking import AS_PUBLISHED, DEFAULT, MotionOptions, estimate_motion
from lvtrack.phantom import Heart, Phantom, make_phantom
from lvtrack.phantom.heart import squeeze_curve
from lvtrack.pipeline import analyse, measure, run
from lvtrack.readers.study import read_study

Rows = Iterator[tuple[str, ...]]
STRAIN = Settings(strain=True)
CACHE: Path | None = None


def sphere() -> Rows:
    yield "Nodes", "Mid-wall displacement", "Traction", "Displacement under pressure"
    for points in (40, 80, 160, 320):
        yield str(2 * points), *(f"{100 * error:.1f}%" for error in hollow_sphere_errors(points))


def phantom() -> Rows:
    yield "Phantom", "True GCS / GRS", "Exact contours: error (px), GCS, GRS", "Default method: error (px), GCS, GRS"
    for name, case in (
        ("Default", make_phantom()),
        ("ED and ES alone", make_phantom(frames=2)),
        ("Breath-hold shifts of 2 mm", make_phantom(frames=10, breath_hold_mm=2.0)),
        ("Mirrored, apex first", make_phantom(frames=10, flipped=True, base_first=False)),
        ("Slices 17.7 mm apart", make_phantom(frames=10, slices=6, spacing_mm=17.7)),
        ("EF 25%, descent 5 mm", make_phantom(Heart(contraction=0.25, descent_mm=5.0, twist_deg=5.0), frames=10)),
        ("EF 65%, descent 7 mm", make_phantom(Heart(contraction=0.65, descent_mm=7.0), frames=10)),
        ("EF 55%, descent 15 mm", make_phantom(Heart(contraction=0.55, descent_mm=15.0), frames=10)),
        ("Akinetic sector", make_phantom(Heart(akinetic_deg=210), frames=10)),
    ):
        gcs_percent, grs_percent, _ = case.global_strain_percent()[case.es_frame]
        exact = add_deformation(measure(Exam.of(case.cine), Edits(), STRAIN, Delineation.from_lines(case.contours)))
        found = analyse(case.cine, Landmarks(), STRAIN)
        yield name, f"{gcs_percent:.1f} / {grs_percent:.1f}", _scores(case, exact), _scores(case, found)


def _scores(case: Phantom, result: Result) -> str:
    assert result.motion and result.strain
    error_px = _error_px(case, result.motion.move(case.wall_points()[0], case.es_frame), case.es_frame)
    return f"{error_px:.2f}, {result.strain.gcs_percent:.1f}, {result.strain.grs_percent:.1f}"


def _error_px(case: Phantom, moved_mm: np.ndarray, frame: int, in_plane: bool = False) -> float:
    """Mean over the wall's volume."""
    points_mm, share = case.wall_points()
    grid = case.cine.grid
    error_px = (moved_mm - case.move(points_mm, frame)) / grid.pixel_mm.mean()
    return share @ np.linalg.norm(np.cross(error_px, grid.normal) if in_plane else error_px, axis=1)


def table1() -> Rows:
    yield "Method", "Error at ES (px)", "Of it, in the plane (px)", "CPU time (s)"
    case = make_phantom()
    contours, points_mm = analyse(case.cine, Landmarks(), Settings()).delineation.lv.rings, case.wall_points()[0]

    def ours(tracking: MotionOptions) -> Callable[[], np.ndarray]:
        return lambda: estimate_motion(case.cine, contours, 0, tracking).track(points_mm)

    for name, track in {
        "Isophote curvature guided by segmentation, as published": ours(AS_PUBLISHED),
        "Plain isophote curvature, as published": ours(replace(AS_PUBLISHED, features="isophote")),
        "Geometric curvature, as published": ours(replace(AS_PUBLISHED, features="geometric")),
        "SimpleITK demons": lambda: demons_tracks_mm(case.cine, contours, points_mm),
        "Default": ours(DEFAULT),
        "No motion": lambda: np.array([points_mm] * case.cine.frames),
    }.items():
        start_s = time.process_time()
        moved_mm = track()[case.es_frame]
        cpu_s = time.process_time() - start_s
        errors_px = (_error_px(case, moved_mm, case.es_frame, in_plane) for in_plane in (False, True))
        yield name, *(f"{value:.2f}" for value in (*errors_px, cpu_s))


def _tracked(name: str, make: Callable[[], Result]) -> Result:
    """Set to measure strain. A cache holds only what this script wrote."""
    if CACHE is None:
        return replace(make(), settings=STRAIN)
    path = CACHE / f"{name}.pickle"
    if not path.exists():
        path.write_bytes(pickle.dumps(make()))
    return replace(pickle.loads(path.read_bytes()), settings=STRAIN)


@cache
def _trials(kind: str) -> list[tuple[Warp, Result]]:
    """Ten stacks under that kind of movement. The constants were set on ten others, `[0::4]`."""
    trials = []
    for seed in range(2, 40, 4):
        case, (movement, frames) = load_case(cases("acdc-*")[seed]), movements(seed)[kind]
        cine, labels = replace(case.cine, images=case.cine.images[case.frames[:1],]), case.labels[0]
        if movement.shortening:
            cine, labels = straightened(cine, labels)
        warp = Warp(cine, labels, movement, frames)
        try:
            trials.append((warp, _tracked(f"{seed} {kind}", partial(_track_warped, warp, cine, seed))))
        except LVTrackError as error:
            print(f"{case.name}, {kind}: {error}", file=sys.stderr)
    return trials


def _track_warped(warp: Warp, cine: Cine, seed: int) -> Result:
    return analyse(warp.cine(cine.images[0], seed), Landmarks(), Settings())


def _with_motion(result: Result, options: MotionOptions) -> Result:
    motion = estimate_motion(result.cine, result.delineation.lv.rings, result.volumes.ed_frame, options)
    return replace(result, motion=motion, measures=result.measures | measure_strain(result, motion))


def _warp_scores(kind: str, options: MotionOptions = DEFAULT) -> dict[str, np.ndarray]:
    """By stack. Segments' errors are at ES or, with no contraction, on the worst frame."""
    rows = []
    for warp, tracked in _trials(kind):
        result = _with_motion(tracked, options)
        truth, frame = warp.truth(result).measures, int(squeeze_curve(warp.frames).argmax())
        row = dict(zip(("mm", "through_mm"), warp.errors_mm(result), strict=True))
        for direction, short in DIRECTIONS.items():
            found, true = (getattr(each, f"{direction}_segments_percent") for each in (result.measures, truth))
            error = np.abs(found - true)[frame] if warp.movement.emptying else np.abs(found - true).max(axis=0)
            low, high = (getattr(result.measures, f"{direction}_es_{end}_percent") for end in ("low", "high"))
            at_es, ends = getattr(truth, f"{direction}_es_percent"), result.measures.intervals[f"{short}_percent"]
            row |= {direction: np.nanmean(error), f"worst {direction}": np.nanmax(error)}
            row[f"covered {direction}"] = np.mean((low <= at_es) & (at_es <= high))
            row[f"covered {short}"] = ends[0] <= getattr(truth, f"{short}_percent") <= ends[1]
        key = "post_systolic_percent" if warp.movement.delay else "circumferential_es_percent"
        found, true = getattr(result.measures, key), getattr(truth, key)
        row["named"] = true[np.nanargmax(found)] > np.nanmax(true) - 3
        rows.append(row)
    return {key: np.array([row[key] for row in rows], float) for key in rows[0]}


def warped() -> Rows:
    yield (
        *("Motion", "Stacks", "In the plane (mm): mean, worst stack", "Through it (mm)"),
        *("Circumferential: mean, worst segment of a stack, of all", "Radial: the same", "Sick segment named"),
        "Inside the intervals: segments, both ways; GCS, GRS",
    )
    for kind, (movement, _) in movements(0).items():
        own = _warp_scores(kind)
        yield (
            *(kind, str(len(own["mm"])), f"{own['mm'].mean():.2f}, {own['mm'].max():.2f}"),
            f"{own['through_mm'].mean():.2f}",
            *(
                f"{own[d].mean():.1f}, {own[f'worst {d}'].mean():.1f}, {own[f'worst {d}'].max():.1f}"
                for d in DIRECTIONS
            ),
            f"{own['named'].sum():.0f}" if movement.sick < 1 or movement.delay else "",
            ", ".join(f"{own[f'covered {key}'].mean():.0%}" for key in (*DIRECTIONS, *DIRECTIONS.values())),
        )


def parts() -> Rows:
    kinds = "Uneven sliding", "Dyskinetic sector", "Akinetic, sliding, descent"
    yield "Change", *(f"{kind}: mm, points" for kind in kinds), "Phantom: px, GRS error"
    case = make_phantom(frames=10, breath_hold_mm=2.0)
    tracked = analyse(case.cine, Landmarks(), Settings())
    for name, options in {
        "None": DEFAULT,
        "No fine match of texture": replace(DEFAULT, parts=Parts(texture=False)),
        "No search for sliding": replace(DEFAULT, parts=Parts(search=False)),
        "Sectors need not keep their area": replace(DEFAULT, parts=Parts(incompressible=False)),
        "Slices not coupled": replace(DEFAULT, parts=Parts(slices=False)),
        "No twist from pairs of frames": replace(DEFAULT, twist=False),
        "No motion through the slices": replace(DEFAULT, through_plane=False),
        "The wall need not keep its volume": replace(DEFAULT, conserve_volume=False),
        "Slices not aligned": replace(DEFAULT, align_slices=False),
        "The paper's point matching added": replace(DEFAULT, features="guided"),
    }.items():
        scores, result = [_warp_scores(kind, options) for kind in kinds], _with_motion(tracked, options)
        assert result.motion
        error_px = _error_px(case, result.motion.move(case.wall_points()[0], case.es_frame), case.es_frame)
        grs_error = result.measures.grs_percent - case.global_strain_percent()[case.es_frame, 1]
        cells = (f"{np.hypot(s['mm'], s['through_mm']).mean():.2f}, {s['circumferential'].mean():.1f}" for s in scores)
        yield name, *cells, f"{error_px:.2f}, {grs_error:+.1f}"


def _gcs_percent(result: Result) -> float:
    assert result.strain and result.strain.gcs_percent is not None
    return result.strain.gcs_percent


def zhu() -> Rows:
    """The method `zhu2008` from start to end, beside the truth or the default method."""
    yield "Study", "Reference", "Its GCS / GRS", "`zhu2008`: GCS / GRS"
    settings = replace(STRAIN, method="zhu2008")
    for name, heart in (
        ("Phantom", Heart()),
        ("Phantom, EF 25%", Heart(contraction=0.25, descent_mm=5.0, twist_deg=5.0)),
        ("Phantom, akinetic sector", Heart(akinetic_deg=210)),
    ):
        case = make_phantom(heart, matrix=128)
        gcs_percent, grs_percent, _ = case.global_strain_percent()[case.es_frame]
        found = run(Exam.of(case.cine), Edits(first_labels=pack(case.contours.labels(0))), settings)
        yield name, "Truth", f"{gcs_percent:.1f} / {grs_percent:.1f}", _global_strains(found)
    cines = {case.name: case.cine for case in map(load_case, [*cases("sunny*"), *cases("a2si-*")])}
    for folder in sorted(Path(os.environ["LVTRACK_DATA"]).glob("studies/*/")):
        cines[folder.name] = read_study([folder])
    for name, cine in cines.items():
        default, found = (analyse(cine, Landmarks(), each) for each in (STRAIN, settings))
        yield name, "Default method", _global_strains(default), _global_strains(found)


def _global_strains(result: Result) -> str:
    return f"{result.measures.gcs_percent:.1f} / {result.measures.grs_percent:.1f}"


def real() -> Rows:
    yield (
        "Study",
        "EF",
        "GCS",
        "GRS",
        "Base descent (mm)",
        "Strain beside ED",
        "Roughness",
        "Twist (degrees)",
        "Twist with no pairs of frames",
    )
    studies = Path(os.environ["LVTRACK_DATA"]) / "studies"
    for name, folder in (
        ("Siemens exam", studies / "siemens-whole-exam"),
        ("SC-HF-I-01", studies / "ge-one-series"),
        *((f"SC-{folder.name.removeprefix('sunnybrook-').upper()}", folder / "dicom") for folder in cases("sunny*")),
        ("SC-HF-NI-15", studies / "ge-folder-per-slice"),
    ):
        result = analyse(read_study([folder]), Landmarks(), STRAIN)
        assert result.motion and result.strain and result.strain.circumferential
        curve = np.roll(result.strain.circumferential.whole.percent, -result.volumes.ed_frame)
        roughness = np.abs(curve - (np.roll(curve, 1) + np.roll(curve, -1)) / 2).max()
        unpaired = _with_motion(result, replace(options_for(result), twist=False))
        twists_deg = result.measures.peak_twist_deg, unpaired.measures.peak_twist_deg
        values = _gcs_percent(result), result.strain.grs_percent, result.motion.base_descent_mm.max(), curve[-1]
        yield name, f"{result.volumes.ef_percent:.0f}", *(f"{value:.1f}" for value in (*values, roughness, *twists_deg))


def groups() -> Rows:
    yield "ACDC group", "Subjects", "GCS", "Weakest segment at ES", "Strongest segment", "Base descent (mm)"
    found: dict[str, list[tuple[float, ...]]] = {}
    for case in map(load_case, cases("acdc-*")):
        result = add_deformation(_tracked(case.name, partial(analyse, case.cine, Landmarks(), Settings())))
        assert result.motion
        segments = result.measures.circumferential_es_percent
        values = _gcs_percent(result), np.nanmax(segments), np.nanmin(segments), result.motion.base_descent_mm.max()
        found.setdefault(case.group, []).append(values)
    for group, rows in found.items():
        cells = (f"{column.mean():.1f} ({column.min():.1f} to {column.max():.1f})" for column in np.transpose(rows))
        yield group, str(len(rows)), *cells


def redrawn() -> Rows:
    yield "Measure", "Mean difference", "Inside the interval"
    found: dict[str, list[np.ndarray]] = {}
    for case in map(load_case, cases("acdc-*")):
        ours = add_deformation(_tracked(case.name, partial(analyse, case.cine, Landmarks(), Settings())))
        lines = contours_from_labels(np.array(case.labels), case.cine.grid, ours.contours.base_first)
        theirs = add_deformation(measure(Exam.of(case.cine), Edits(), STRAIN, Delineation.from_lines(lines))).measures
        for key in ("gcs_percent", "grs_percent", "circumferential_es_percent", "radial_es_percent"):
            value, other = getattr(ours.measures, key), getattr(theirs, key)
            high = (
                ours.measures.intervals[key][1]
                if np.ndim(value) == 0
                else getattr(ours.measures, key.replace("_p", "_high_p"))
            )
            if other is not None:
                found.setdefault(key, []).append(np.column_stack([np.abs(value - other), high - value]))
    for key, rows in found.items():
        apart, half = np.vstack(rows)[np.isfinite(np.vstack(rows)[:, 0])].T
        yield f"`{key}`", f"{apart.mean():.1f}", f"{np.mean(apart <= half):.0%}"


def septum() -> Rows:
    yield "Stacks", "With segments", "Error (degrees): median, worst", "Over 30 degrees", "Mirrored, by the lung"
    errors_deg, senses = [], []
    for folder in cases("acdc-*"):
        result = _tracked(folder.name, partial(analyse, load_case(folder).cine, Landmarks(), Settings()))
        cine, rings, ed = result.cine, result.delineation.lv.rings, result.volumes.ed_frame
        right = sitk.GetArrayFromImage(sitk.ReadImage(folder / "ed_rv.nii.gz")).astype(np.float32)
        beside_mm = polar.to_plane(rings.centre_mm[ed], rings.epi_mm[ed] + 3)
        touching = polar.sample_images(right, cine.grid.pixel_mm, beside_mm)[ringed(rings)[ed]].sum(axis=0)
        off = np.exp(1j * find_septum(cine, rings, ed)[0]) / (touching @ np.exp(1j * polar.line_angles()))
        errors_deg.append(abs(np.angle(off, deg=True)))
        senses.append(getattr(find_compass(cine, rings, ed, None)[0], "sense", 0))
    counts = len(senses), np.count_nonzero(senses), np.sum(np.greater(errors_deg, 30)), senses.count(-1)
    yield *map(str, counts[:2]), f"{np.median(errors_deg):.0f}, {max(errors_deg):.0f}", *map(str, counts[2:])


def speed() -> Rows:
    yield "Motion and strain", "Wall time (s)", "CPU time (s)"
    for slices, frames, spacing_mm in ((1, 25, 8.0), (12, 25, 7.0), (30, 100, 3.0)):
        case = make_phantom(slices=slices, frames=frames, spacing_mm=spacing_mm, matrix=100)
        result = measure(Exam.of(case.cine), Edits(), STRAIN, Delineation.from_lines(case.contours))
        wall_s, cpu_s = time.perf_counter(), time.process_time()
        add_deformation(result)
        yield f"{slices} x {frames}", f"{time.perf_counter() - wall_s:.2f}", f"{time.process_time() - cpu_s:.2f}"


def main() -> None:
    global CACHE
    tables: dict[str, Callable[[], Rows]] = {
        part.__name__: part
        for part in (sphere, phantom, table1, zhu, warped, parts, real, groups, redrawn, septum, speed)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(tables)}; all by default")
    parser.add_argument("--cache", type=Path, metavar="DIR", help="an existing folder; empty it when tracking changes")
    arguments = parser.parse_args()
    names, CACHE = arguments.parts or list(tables), arguments.cache
    if unknown := set(names) - set(tables):
        parser.error(f"unknown part: {', '.join(sorted(unknown))}")
    for name in names:
        if name not in ("sphere", "phantom", "table1", "speed") and not os.environ.get("LVTRACK_DATA"):
            print(f"{name}: skipped, since LVTRACK_DATA does not name the folder of real scans\n")
            continue
        rows = tables[name]()
        print_table(next(rows), rows)


if __name__ == "__main__":
    main()
