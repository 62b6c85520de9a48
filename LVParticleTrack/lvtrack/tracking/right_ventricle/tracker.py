"""The right ventricle's steps, in order: read every image, outline it, and let the filter say which count."""

from collections.abc import Sequence

import numpy as np

from lvtrack.model import polar
from lvtrack.model.chamber import Chamber, all_tracked
from lvtrack.model.cine import Cine, Exam
from lvtrack.model.delineation import Delineation
from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import SHORT_AXIS
from lvtrack.model.left_ventricle import SURPLUS, LeftVentricle
from lvtrack.model.settings import Settings
from lvtrack.model.structures import STRUCTURES
from lvtrack.model.views import View
from lvtrack.observation.constants import RIGHT_WHOLE_CYCLE_FRAMES
from lvtrack.observation.right import RightReadings, RightWindows, read_right
from lvtrack.tracking.long_axis import in_views
from lvtrack.tracking.right_ventricle import constants
from lvtrack.tracking.right_ventricle.borders import RightBorders, find_borders
from lvtrack.tracking.right_ventricle.carrying import smoothed_in_time, with_spoiled_carried
from lvtrack.tracking.right_ventricle.valve import draw_depths_mm


def track(exam: Exam, left_heart: Delineation, settings: Settings) -> Delineation:
    if not exam.has_stack:
        return in_views("rv", left_heart)
    rv = track_right(exam.short_axis, left_heart.lv, left_heart.views, settings)
    return Delineation({("rv", SHORT_AXIS): rv}).joined(in_views("rv", left_heart))


def track_right(cine: Cine, lv: LeftVentricle, views: Sequence[View], settings: Settings) -> Chamber:
    return delineate(lv, gather(cine, lv), settings.seed, settings.model.right if settings.model else (), views)


def gather(cine: Cine, lv: LeftVentricle) -> RightReadings:
    """The network's readings, with the left ventricle's repairs."""
    readings = with_spoiled_carried(read_right(lv.in_step(cine), lv), lv)
    return smoothed_in_time(readings, lv.cycle(cine)) if cine.frames >= RIGHT_WHOLE_CYCLE_FRAMES else readings


def delineate(
    lv: LeftVentricle, readings: RightReadings, seed: int, lab: Sequence[float] = (), views: Sequence[View] = ()
) -> Chamber:
    """`lab` is `LabModel.right`: what a lab adds to the cavity's log odds at ED and ES, then to the valve's depth."""
    rng = np.random.default_rng(seed)
    windows = readings.windows
    contraction = lv.contraction
    lab_log_odds, lab_depth_mm = np.reshape(lab or np.zeros(4), (2, 2)) @ [1 - contraction, contraction]
    borders = find_borders(readings.cavity + lab_log_odds[:, None, None, None].astype(np.float32), windows)
    if not borders.outlines:
        raise LVTrackError("No right ventricle shows beside the left one. Leave it out of this study's analysis.")

    below_mitral_mm = _below_mitral_mm(lv, windows)
    seen_descent_mm = _seen_descent_mm(views)
    depths_mm = draw_depths_mm(below_mitral_mm, readings.below_valve, contraction, seen_descent_mm, rng) + lab_depth_mm
    below_valve_mm = below_mitral_mm - depths_mm[..., None]
    may_count = _main_run(borders.present | lv.judged(SURPLUS), windows.levels) & borders.present
    share = _share(below_valve_mm / lv.grid.slice_spacing_mm) * may_count

    counted = (below_valve_mm > 0) & may_count  # A reader counts whole slices, so the draws do too.
    draws_ml = np.sum(_draw_areas_mm2(borders, contraction, rng) * counted, axis=-1) * lv.grid.slice_spacing_mm / 1000
    share_spread = np.sqrt(np.mean(np.square(counted - share), axis=0))
    return Chamber(
        structure=STRUCTURES["rv"],
        axis=lv.axis,
        shapes={("endo", *image): outline for image, outline in borders.outlines.items()},
        share=share,
        source=all_tracked(share),
        share_spread=share_spread,
        border_spread_mm=borders.spread_mm,
        valve_normal=_valve_normal(lv, windows),
        volume_draws_ml=np.stack([draws_ml, np.zeros_like(draws_ml)], axis=-1, dtype=np.float32),
    )


def _below_mitral_mm(lv: LeftVentricle, windows: RightWindows) -> np.ndarray:
    """(frames, slices) how far below the mitral plane each image lies. The plane may lie above the stack."""
    if lv.valve_point_mm is None:
        return windows.levels * windows.length[:, None] * lv.grid.slice_spacing_mm
    return lv.axis.slices_below(lv.valve_point_mm) * lv.grid.slice_spacing_mm


def _seen_descent_mm(views: Sequence[View]) -> float | None:
    """How much further than the mitral annulus the tricuspid has descended at ES, if a four-chamber view shows it."""
    for view in views:
        if "rv" in view.neighbours:
            ed, es = view.phases
            valve_mm = view.neighbours["rv"].hinges_mm.mean(axis=1)
            return float((valve_mm[es] - valve_mm[ed]) @ view.apexwards - view.descent_mm[es])
    return None


def _main_run(shown: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """(frames, slices) the unbroken run of slices with a cavity that holds most of the left ventricle's upper half."""
    runs = np.cumsum(~shown, axis=1)
    weights = shown * np.exp(-np.square((levels - constants.MAIN_LEVEL) / constants.MAIN_LEVEL_SPAN))
    same_run = runs[:, :, None] == runs[:, None]
    run_weights = np.sum(same_run * weights[:, None], axis=-1)
    main_run = np.take_along_axis(runs, run_weights.argmax(axis=1, keepdims=True), axis=1)
    return shown & (runs == main_run)


def _share(slices_below_valve: np.ndarray) -> np.ndarray:
    """(frames, slices) the median over the particles (particles, frames, slices), with slivers rounded."""
    share = np.median(np.clip(slices_below_valve / constants.SHARE_RAMP + 0.5, 0, 1), axis=0)
    return np.where(np.abs(share - share.round()) < constants.SLIVER, share.round(), share)


def _draw_areas_mm2(borders: RightBorders, contraction: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(particles, frames, slices) with the borders moved as a reader might draw them."""
    errors = rng.normal(0, (constants.BORDER_ERROR, constants.SYSTOLIC_BORDER_ERROR), (constants.PARTICLES, 2))
    by_frame = errors[:, [0]] + errors[:, [1]] * contraction
    moved_mm = by_frame[..., None] * borders.spread_mm
    return np.maximum(polar.area_mm2(borders.radii_mm) + moved_mm * borders.perimeter_mm, 0)


def _valve_normal(lv: LeftVentricle, windows: RightWindows) -> np.ndarray:
    """(frames, 3) tilted so that a part slice loses its free-wall side, where the annulus descends most."""
    outwards = lv.grid.axes @ polar.as_points(np.array(windows.axis_mm / abs(windows.axis_mm)))
    normal = constants.VALVE_TILT * outwards - lv.axis.apexwards
    return np.tile(normal / np.linalg.norm(normal), (len(lv.share), 1))
