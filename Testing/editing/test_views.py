"""A long-axis view is drawn, accepted and imported as the stack is. Its exact contours stand in for tracking."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import lvtrack
from lvtrack import LVTrackError, pipeline
from lvtrack.editing import changes
from lvtrack.model import outlines
from lvtrack.model.settings import Settings
from lvtrack.phantom.long_axis import make_view
from lvtrack.readers.labels import Layer, labels_from_arrays
from made_results import corrected, small_phantom

ES = 3


@cache
def tracked():
    phantom = small_phantom(frames=2)
    view = make_view(phantom.heart, replace(phantom.scan, frames=8), "4ch").cine
    return lvtrack.track(phantom.cine, long_axis=view, strain=True)


def in_view(result, *made):
    return corrected(result, *(changes.in_view("4ch", change) for change in made))


def chamber(result):
    return result.delineation.chamber("lv", "4ch")


def line(result, border, frame, points, outwards_mm=0.0):
    """LPS points of a border, moved away from the cavity's middle."""
    view = result.delineation.views[0]
    curve_mm = view.borders_mm[frame, ("endo", "epi").index(border), points]
    away = curve_mm - chamber(result).centre_mm[frame, 0]
    return view.cine.grid.to_lps(curve_mm + outwards_mm * away / np.linalg.norm(away, axis=-1, keepdims=True), 0)


def test_a_stroke_replaces_its_part_of_the_border_and_the_strain_follows():
    before = tracked()
    drawn = line(before, "endo", ES, slice(14, 33), -4)
    after = in_view(before, changes.stroke("endo", ES, drawn))
    view = after.delineation.views[0]
    curve_mm = view.borders_mm[ES, 0]
    fine_mm = np.linspace(curve_mm[:-1], curve_mm[1:]).reshape(-1, 2)
    gaps_mm = np.linalg.norm(view.cine.grid.locate_all(drawn)[0][:, None] - fine_mm, axis=-1).min(axis=1)
    assert gaps_mm.max() < 0.7
    assert after.measures.gls_endo_percent < before.measures.gls_endo_percent - 3
    assert np.array_equal(view.borders_mm[0], before.delineation.views[0].borders_mm[0])
    assert np.array_equal(view.borders_mm[:, 1], before.delineation.views[0].borders_mm[:, 1])


@pytest.mark.parametrize("border", ["endo", "epi"])
@pytest.mark.parametrize("frame", [0, 2, ES])
def test_a_change_of_nothing_leaves_the_strain_and_the_length(border, frame):
    before = tracked()
    on_the_border = tuple(line(before, border, frame, 9))
    for change in (changes.pin(border, frame, on_the_border), changes.grow(border, frame, 0, 0)):
        after = in_view(before, change)
        for key in ("gls_percent", "gls_endo_percent", "length_ed_mm", "mapse_mm"):
            assert getattr(after.measures, key) == pytest.approx(getattr(before.measures, key), abs=0.3), key


def test_an_accepted_frame_stays_through_corrections_beside_it_a_moved_hinge_and_new_tracking():
    before = in_view(tracked(), changes.accept(2, 0))
    view = before.delineation.views[0]
    hinge = tuple(view.cine.grid.to_lps(view.hinges_mm[ES, 0] + 3, 0))
    edited = corrected(in_view(before, changes.grow("endo", ES, 0, -2)), changes.move_in_view("4ch", ES, hinge))
    again = pipeline.run(edited.exam, edited.edits, Settings(seed=5), edited)

    def shown(result, frame):
        return chamber(result).grid.to_lps(chamber(result).outline("endo", frame, 0)[0], 0)

    for result in (edited, again):
        assert shown(result, 2) == pytest.approx(shown(before, 2), abs=1e-4)
        areas_mm2 = [outlines.area_mm2(chamber(each).outline("endo", 4, 0)) for each in (result, before)]
        assert areas_mm2[0] < 0.95 * areas_mm2[1]


def test_labels_count_as_given():
    before = tracked()
    cine = before.exam.views["4ch"]
    labels = in_view(before, changes.grow("endo", ES, 0, -2)).labels(ES, "4ch")
    after = in_view(before, changes.with_labels(labels_from_arrays(cine, [Layer(labels, cine.grid, ES)])))
    assert np.array_equal(after.labels(ES, "4ch"), labels) and (labels != before.labels(ES, "4ch")).any()
    assert after.measures.gls_endo_percent < before.measures.gls_endo_percent - 1


@pytest.mark.parametrize(
    ("view", "change", "cause"),
    [
        ("4ch", changes.move_base(0, 3), "one slice"),
        ("4ch", changes.count_slice(0, 0, False), "one slice"),
        ("4ch", changes.grow("endo", 0, 0, -90), "round the apex"),
        ("4ch", changes.on_right(changes.accept(0, 0)), "no right ventricle"),
        ("2ch", changes.accept(0, 0), "two-chamber"),
    ],
)
def test_what_a_view_cannot_take_is_refused(view, change, cause):
    with pytest.raises(LVTrackError, match=cause):
        corrected(tracked(), changes.in_view(view, change))


def test_a_drag_along_a_border_is_a_stroke_and_one_across_it_is_a_pin():
    before = tracked()
    along = line(before, "epi", ES, slice(10, 18), 1.5)
    across = np.linspace(line(before, "epi", ES, 12), line(before, "epi", ES, 13, 9), 6)
    (view,) = before.delineation.views
    hinge = view.cine.grid.to_lps(view.hinges_mm[ES, 0] + [[0, 0], [0, 9]], 0)
    for points, kind in ((along, "Draw"), (across, "Pin"), (hinge, "Place")):
        (edit,) = changes.drag_in_view("4ch", ES, list(map(tuple, points)))(before.edits, before).corrections
        assert (type(edit.action).__name__, edit.view, edit.frame) == (kind, "4ch", ES)
