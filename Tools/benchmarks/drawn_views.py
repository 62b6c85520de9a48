"""The long-axis views against their model-labelled drawings: `python Tools/benchmarks/drawn_views.py FOLDS`.

FOLDS holds `finder-K.npz` and `reader-K.npz` for each fold K of `training.views.train`. Each subject is tracked by the
networks that never saw it, from its images alone.
"""

import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from evaluation import print_table
from lvtrack.measures import atria, longitudinal, right_long_axis
from lvtrack.measures.wall_sliding import segment_lengths_mm
from lvtrack.model import outlines, polar
from lvtrack.model.cine import Cine
from lvtrack.model.delineation import Delineation
from lvtrack.model.dice import dice
from lvtrack.model.grid import Grid
from lvtrack.model.measures import Measures
from lvtrack.model.views import VIEW_NAMES, Neighbour, View
from lvtrack.observation import unet
from lvtrack.observation.views import LANDMARKS, TISSUES
from lvtrack.tracking.long_axis import borders
from lvtrack.tracking.long_axis.choosing import find_views
from training import exams
from training.exams import PIXEL_MM, LongAxisCine, LongAxisDrawing
from training.views import folds, labels

_USUAL_LENGTH_MM = 85.0
_ABSOLUTE = (
    *("length_ed_mm", "mapse_mm", "tapse_mm", "gls_percent", "gls_endo_percent", "long_axis_ef_percent"),
    *("rv_fac_percent", "rv_free_wall_strain_percent", "la_ef_percent", "ra_ef_percent"),
    *("la_reservoir_strain_percent", "ra_reservoir_strain_percent"),
)
_OF_MOTION = ("mapse_mm", "tapse_mm", "gls_percent", "gls_endo_percent")
_RELATIVE = ("la_max_area_cm2", "ra_max_area_cm2", "long_axis_edv_ml", "long_axis_esv_ml", "la_max_ml", "la_min_ml")


def as_cine(images: np.ndarray) -> Cine:
    _, rows, columns = images.shape
    grid = Grid((1, rows, columns), np.zeros(3), np.diag([PIXEL_MM, PIXEL_MM, 8.0]))
    return Cine(images[:, None].astype(np.float32), grid)


def tracked(cine: Cine) -> View | None:
    views, _ = find_views([cine], None, given=True, wanted=tuple(VIEW_NAMES), seed=0)
    return views[0] if views else None


def drawn_view(drawn: LongAxisCine, cine: Cine) -> View:
    """The drawings as a view of two frames, so that the product's own definitions measure them."""
    by_frame = [_drawn_curves_mm(drawing) for drawing in drawn.drawings]
    curves_mm = {key: polar.as_points(np.array([own[key] for own in by_frame])) for key in by_frame[0]}
    spread_mm = np.ones((2, 3))
    return View(
        drawn.view,
        replace(cine, images=cine.images[:2]),
        np.stack([curves_mm.pop("lv_endo"), curves_mm.pop("lv_epi")], axis=1),
        curves_mm["la"][:, [0, -1]],
        spread_mm,
        {key: Neighbour(border_mm, spread_mm) for key, border_mm in curves_mm.items()},
    )


def measured(view: View) -> dict:
    """Each view on its own, without the allowance for the views that are missing."""
    delineation = Delineation.from_views((view,))
    nothing = Measures({})
    measures = longitudinal.measure_views([view], "", True, view.timing)
    measures |= atria.measure_left(delineation, nothing)[0] | atria.measure_right(delineation, nothing)[0]
    measures |= right_long_axis.measure_in_view(delineation, nothing)[0]
    own = {key.removeprefix(f"{view.name}_"): each for key, each in measures.by_key.items() if view.name in key}
    return {**measures.by_key, **own}


def dices(view: View, drawn: LongAxisCine) -> Iterator[tuple[str, float]]:
    """Of each tissue at ED and ES, on the images' pixels."""
    chambers = [view.chamber(key) for key in ("lv", *view.neighbours)]
    for drawing in drawn.drawings:
        theirs = labels.tissue_shares(drawing, drawn.images.shape[-1]).argmax(axis=0)
        ours = np.zeros_like(theirs)
        for chamber in chambers:
            np.copyto(ours, chamber.labels(drawing.frame)[0], where=ours == 0)
        yield from ((TISSUES[label], dice(ours == label, theirs == label)) for label in np.unique(theirs)[1:])


def cross_validated(data: Path, weights: Path) -> Iterator[tuple[LongAxisCine, View | None]]:
    cines = list(exams.long_axis_cines(data))
    for fold, subjects in enumerate(folds.subjects_by_fold((cine.subject, cine.view) for cine in cines)):
        networks = {
            f"view-{name}": unet.Network(dict(np.load(weights / f"{name}-{fold}.npz")), wraps=False)
            for name in ("finder", "reader")
        }
        with mock.patch.object(unet, "load", networks.__getitem__):
            found = [(cine, tracked(as_cine(cine.images[:, cine.slice]))) for cine in cines if cine.subject in subjects]
        yield from found


def report(results: list[tuple[LongAxisCine, View | None]]) -> None:
    overlaps = defaultdict(list)
    errors = defaultdict(list)
    held = defaultdict(list)
    for drawn, view in results:
        if view is None or view.name != drawn.view:
            print(f"{drawn.name} is {f'named {view.name}' if view else 'left out'}.")
        if view is None:
            continue
        for tissue, value in dices(view, drawn):
            overlaps[tissue].append(value)
        ours, theirs = measured(view), measured(drawn_view(drawn, view.cine))
        for key in (*_ABSOLUTE, *_RELATIVE):
            value, reference = ours[key].value, theirs[key].value
            if value is not None and reference is not None:
                errors[key].append(100 * (value / reference - 1) if key in _RELATIVE else value - reference)
                held[key].append(ours[key].interval[0] <= reference <= ours[key].interval[1])

    print_table(list(overlaps), [[f"{np.mean(values):.3f}" for values in overlaps.values()]])
    rows = []
    for key in (*_ABSOLUTE, *_RELATIVE):
        own = np.array(errors[key])
        rows.append([key, len(own), f"{np.abs(own).mean():.1f}", f"{own.mean():+.1f}", f"{np.mean(held[key]):.0%}"])
    print_table(["Measure (the last six in % of the value)", "Views", "Mean error", "Bias", "Interval holds"], rows)


def at_drawn_frames(results: list[tuple[LongAxisCine, View | None]]) -> None:
    """Without the error that comes of taking extremes over more frames than the reference has."""
    errors = defaultdict(list)
    for drawn, view in results:
        if view is None:
            continue
        ours = measured(replace(view, labelled_frames=tuple(drawing.frame for drawing in drawn.drawings)))
        theirs = measured(drawn_view(drawn, view.cine))
        for key in _OF_MOTION:
            if ours[key].value is not None and theirs[key].value is not None:
                errors[key].append(ours[key].value - theirs[key].value)
    rows = [[key, len(own), f"{np.abs(own).mean():.1f}", f"{np.mean(own):+.1f}"] for key, own in errors.items()]
    print_table(["At the drawn frames", "Views", "Mean error", "Bias"], rows)


def neighbouring_planes(results: list[tuple[LongAxisCine, View | None]]) -> None:
    """No drawing shows strain by segment. This asks how well it repeats in the next plane."""
    departures = []
    for drawn, view in results:
        others = [index for index in range(drawn.images.shape[1]) if index != drawn.slice]
        beside = tracked(as_cine(drawn.images[:, others[-1]])) if others else None
        if view and beside and view.name == beside.name:
            departures.append([_departures_percent(view), _departures_percent(beside)])
    ours, theirs = np.concatenate(departures, axis=1)
    print(
        f"In {len(departures)} pairs of planes, segments depart from their view's strain by {ours.std():.1f} points. "
        f"The planes differ by {np.std(ours - theirs):.1f}, and correlate by {np.corrcoef(ours, theirs)[0, 1]:.2f}."
    )


def _departures_percent(view: View) -> np.ndarray:
    at_ed_mm, at_es_mm = segment_lengths_mm(view, longitudinal.midwall_mm(view))[list(view.phases)]
    return 100 * (at_es_mm / at_ed_mm - at_es_mm.sum() / at_ed_mm.sum())


def _drawn_curves_mm(drawing: LongAxisDrawing) -> dict[str, np.ndarray]:
    """Each outline from hinge to hinge, with its points spaced as the tracker's are."""
    marks = dict(zip(LANDMARKS, labels.landmarks(drawing), strict=True))
    curves_mm = {}
    for key, outline in drawing.outlines.items():
        valve = ("tricuspid_septal", "tricuspid_lateral") if key in ("rv", "ra") else ("mitral_left", "mitral_right")
        first, last = (marks[hinge] for hinge in valve)
        start = marks["aortic"] if key.startswith("lv") and "aortic" in drawing.hinges else first
        loop = outlines.evenly(outline, 600)
        loop = np.roll(loop, -np.abs(loop - start).argmin())
        end = np.abs(loop - last).argmin()
        curve = loop[: end + 1] if end > len(loop) / 2 else loop[: end - 1 : -1]  # The longer way round.
        scale = PIXEL_MM / _USUAL_LENGTH_MM
        middle = None if key in ("la", "ra") else scale * np.array([(first + last) / 2])
        spaced = borders.evenly_spaced(scale * curve[None], middle)
        curves_mm[key] = spaced[0] * _USUAL_LENGTH_MM
    return curves_mm


if __name__ == "__main__":
    found = list(cross_validated(Path(os.environ["LVTRACK_DATA"]), Path(sys.argv[1])))
    report(found)
    at_drawn_frames(found)
    neighbouring_planes(found)
