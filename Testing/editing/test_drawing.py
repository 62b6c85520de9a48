"""Strokes, clicks, growing and painting, on the phantom's exact contours."""

import numpy as np
import pytest
from scipy import ndimage

from lvtrack.editing import changes
from lvtrack.model import outlines
from lvtrack.model.errors import LVTrackError
from made_results import corrected, exact_result, painting, small_phantom, tilted_result

IMAGE = FRAME, SLICE = 0, 5


def arc(result, radii_mm, degrees, shift_mm=(0, 0), image=IMAGE):
    """LPS points about an image's centre."""
    angles = np.radians(degrees)
    plane_mm = np.column_stack([np.cos(angles), np.sin(angles)]) * np.reshape(radii_mm, (-1, 1))
    return result.cine.grid.to_lps(plane_mm + result.contours.centre_mm[image] + shift_mm, image[1])


def radius_mm(result, border, image=IMAGE):
    return result.contours.radii_mm(border)[image].mean()


def area_mm2(result, border, image=IMAGE):
    return outlines.area_mm2(result.delineation.lv.outline(border, *image))


def gaps_mm(result, border, points_lps, image=IMAGE):
    """From each point to the border as it is drawn."""
    loop = result.delineation.lv.outline(border, *image)[0] @ [1, 1j]
    fine = (loop + np.linspace(0, 1, 30)[:, None] * (np.roll(loop, -1) - loop)).ravel()
    return np.abs((result.cine.grid.locate_all(points_lps)[0] @ [1, 1j])[:, None] - fine).min(axis=1)


@pytest.mark.parametrize("degrees", [(20, 110), (110, 20), (-60, 60), (100, 350), (350, 100)])
@pytest.mark.parametrize(("border", "by_mm"), [("endo", -5), ("epi", 4)])
def test_a_stroke_replaces_the_part_that_it_runs_along_and_no_more(border, by_mm, degrees):
    before = exact_result()
    line = arc(before, radius_mm(before, border) + by_mm, np.linspace(*degrees, 200))
    after = corrected(before, changes.stroke(border, FRAME, line))
    opposite = round((np.mean(degrees) + 180) / 7.5) % 48
    assert gaps_mm(after, border, line).max() < 0.1
    assert gaps_mm(after, border, before.contours.points_lps(border)[IMAGE][[opposite]]) < 1e-6
    other = "epi" if border == "endo" else "endo"
    assert gaps_mm(after, other, before.contours.points_lps(other)[IMAGE]).max() < 0.05


@pytest.mark.parametrize("degrees", [(0, 360), (360, 0), (10, 330), (0, 420)])
@pytest.mark.parametrize("shift_mm", [(0, 0), (12, 3)])
def test_a_stroke_that_closes_is_the_whole_border(degrees, shift_mm):
    before, turn = exact_result(), np.linspace(*degrees, 150)
    after = corrected(before, changes.stroke("endo", FRAME, arc(before, 9 + turn / 1000, turn, shift_mm)))
    assert area_mm2(after, "endo") == pytest.approx(np.pi * 9.18**2, rel=0.02)
    assert after.volumes.edv_ml + after.volumes.wall_ml[0] == pytest.approx(
        before.volumes.edv_ml + before.volumes.wall_ml[0], abs=0.05
    )


def test_a_stroke_may_leave_a_shape_that_no_radial_lines_hold():
    before, turn = exact_result(), np.linspace(40, 320, 60)
    crescent = np.vstack([arc(before, 20, turn), arc(before, 11, turn[::-1])])
    after = corrected(before, changes.stroke("endo", FRAME, crescent))
    assert area_mm2(after, "endo") == pytest.approx(np.pi * (20**2 - 11**2) * 280 / 360, rel=0.01)
    assert np.sum(after.labels(FRAME)[SLICE] == 1) * 4 == pytest.approx(area_mm2(after, "endo"), rel=0.05)


@pytest.mark.parametrize("border", ["endo", "epi"])
def test_a_crescent_that_crosses_the_other_border_pushes_it(border):
    before, turn = exact_result(), np.linspace(40, 320, 60)
    after = corrected(
        before, changes.stroke(border, 0, np.vstack([arc(before, 40, turn), arc(before, 15, turn[::-1])]))
    )
    labels = after.labels(FRAME)[SLICE]
    for name, mask in (("endo", labels == 1), ("epi", labels > 0)):
        assert mask.sum() * 4 == pytest.approx(area_mm2(after, name), rel=0.03)


def test_a_stroke_across_the_border_or_a_scribble_does_not_wipe_it_out():
    before, rng = exact_result(), np.random.default_rng(0)
    lines = [
        arc(before, radius_mm(before, "endo") + np.linspace(-4, 3, 9), np.linspace(a, b, 9))
        for a, b in ((9, 9), (3, 5))
    ]
    lines += [
        arc(before, radius_mm(before, "endo") + rng.normal(0, 1, 60), np.linspace(0, 70, 60) + rng.normal(0, 4, 60))
    ]
    for line in lines:
        after = corrected(before, changes.stroke("endo", FRAME, line))
        assert area_mm2(after, "endo") == pytest.approx(area_mm2(before, "endo"), rel=0.06)


def test_a_stroke_on_a_part_slice_keeps_its_share_unless_it_redraws_the_cut():
    before = tilted_result()
    (image,) = (image for image in before.delineation.lv.cuts if image[0] == 0)
    inside = arc(before, radius_mm(before, "endo", image) - 2, np.linspace(150, 210, 30), image=image)
    assert corrected(before, changes.stroke("endo", 0, inside)).delineation.lv.share[image] == pytest.approx(0.7)
    towards, offset_mm = before.delineation.lv.cuts[image]
    edge_mm = before.delineation.lv.outline("endo", *image)[0]
    edge_mm = np.linspace(*edge_mm[np.abs(edge_mm @ towards - offset_mm) < 1e-6], 20)
    after = corrected(before, changes.stroke("endo", 0, before.cine.grid.to_lps(edge_mm + towards, image[1])))
    added_mm2 = area_mm2(after, "endo", image) - area_mm2(before, "endo", image)
    assert added_mm2 == pytest.approx(np.hypot(*(edge_mm[0] - edge_mm[-1])), rel=0.3)


@pytest.mark.parametrize("count", [4, 6])
@pytest.mark.parametrize("shift_mm", [(0, 0), (2, 1), (-8, 5)])
def test_clicks_round_a_smaller_oval_give_that_oval(count, shift_mm):
    before, turn = exact_result(), np.arange(0, 360, 5)
    oval = arc(before, 12 * 9 / np.hypot(9 * np.cos(np.radians(turn)), 12 * np.sin(np.radians(turn))), turn, shift_mm)
    after = corrected(before, *(changes.pin("endo", FRAME, tuple(point)) for point in oval[:: 72 // count]))
    assert gaps_mm(after, "endo", oval[:: 72 // count]).max() < 0.1
    assert gaps_mm(after, "endo", oval).max() < 0.9
    assert area_mm2(after, "endo") == pytest.approx(np.pi * 12 * 9, rel=0.06)


def test_three_clicks_move_and_scale_the_whole_border_and_one_near_it_mends_one_place():
    before, turn = exact_result(), np.arange(0, 360, 7.5)
    wanted = arc(before, before.contours.endo_mm[IMAGE] * 0.85, turn, (2, -1))
    after = corrected(before, *(changes.pin("endo", FRAME, tuple(wanted[line])) for line in (2, 19, 33)))
    assert gaps_mm(after, "endo", wanted).max() < 0.6
    moved_mm = (
        corrected(before, changes.pin("endo", FRAME, tuple(wanted[0]))).contours.endo_mm - before.contours.endo_mm
    )
    assert np.abs(moved_mm[IMAGE][12:36]).max() < 0.2 * abs(moved_mm[IMAGE][0])


def test_a_click_only_bends_a_drawn_border():
    before, turn = exact_result(), np.arange(0, 361, 5)
    ring, click = arc(before, 18, turn), arc(before, 14, [0])
    after = corrected(before, changes.stroke("endo", FRAME, ring), changes.pin("endo", FRAME, tuple(click[0])))
    assert gaps_mm(after, "endo", click) < 0.2 and gaps_mm(after, "endo", ring[24:48]).max() < 0.15


def test_growing_adds_up_in_one_edit_and_can_close_and_open_a_cavity():
    before = exact_result()
    edits = before.edits
    for _ in range(5):  # Faster than the results come.
        edits = changes.grow("endo", *IMAGE, -0.5)(edits, before)
    after = corrected(before, lambda *_: edits)
    assert after.contours.endo_mm[IMAGE] == pytest.approx(before.contours.endo_mm[IMAGE] - 2.5)
    assert np.array_equal(after.contours.epi_mm, before.contours.epi_mm) and len(edits.corrections) == 1
    closed = corrected(after, changes.grow("endo", *IMAGE, -40))
    assert set(np.unique(closed.labels(FRAME)[SLICE])) == {0, 2}
    assert radius_mm(corrected(closed, changes.grow("endo", *IMAGE, 4)), "endo") == pytest.approx(4)
    pushed = corrected(before, changes.grow("endo", *IMAGE, 15))
    assert area_mm2(pushed, "epi") == pytest.approx(area_mm2(pushed, "endo"))


@pytest.mark.parametrize("open_wall", [False, True])
@pytest.mark.parametrize("label", [1, 2])
def test_erasing_at_the_endocardium_moves_it_and_not_the_epicardium(label, open_wall):
    before = tilted_result()
    image = (0, int(np.argmax(before.delineation.lv.share[0] == 1))) if open_wall else IMAGE
    labels = before.labels(0)[image[1]]
    rim = (labels == label) & ndimage.binary_dilation(labels == 3 - label)
    after = corrected(before, painting(image, labels * ~rim))
    wrong = after.labels(0)[image[1]] != np.where(rim, 3 - label, labels)
    assert wrong.sum() <= 0.15 * rim.sum() * open_wall
    assert (after.volumes.mass_g > before.volumes.mass_g) == (label == 1)


def test_a_papillary_muscle_that_is_painted_as_cavity_counts_so_through_later_changes():
    before = exact_result(small_phantom(), papillary="mass")
    index = int(before.papillary[0].sum(axis=(1, 2)).argmax())
    muscle = before.papillary[0, index]
    after = corrected(before, painting((0, index), np.where(muscle, 1, before.labels(0)[index])))
    gained_ml = muscle.sum() * before.cine.grid.voxel_ml
    assert gained_ml > 0.5 and after.volumes.edv_ml - before.volumes.edv_ml == pytest.approx(gained_ml, abs=0.25)
    later = corrected(after, changes.grow("epi", 0, index, 1), changes.accept(0, index))
    assert later.volumes.edv_ml == pytest.approx(after.volumes.edv_ml) and np.all(later.labels(0)[index][muscle] == 1)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda line: changes.stroke("endo", 0, []), "three finite"),
        (lambda line: changes.stroke("endo", 0, line * np.nan), "three finite"),
        (lambda line: changes.stroke("endo", 0, line + 900), "outside the image"),
        (lambda line: changes.stroke("endo", 0, line + np.arange(9)[:, None] * [3, -3, -2]), "one slice to another"),
        (lambda line: changes.stroke("wall", 0, line), "no border"),
        (lambda line: changes.grow("endo", 0, 5, np.nan), "millimetres"),
        (lambda line: changes.grow("endo", 1, 0, 1), "does not count"),
        (lambda line: changes.move_base(9, 1), "no slice"),
    ],
)
def test_a_change_that_makes_no_sense_is_refused_with_its_cause(make, cause):
    before = exact_result()
    with pytest.raises(LVTrackError, match=cause):
        corrected(before, make(arc(before, 15, np.arange(0, 90, 10))))
