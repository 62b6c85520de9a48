"""What a correction may disturb, accepting, questions, the review record, and replaying."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import lvtrack
from lvtrack import methods, pipeline
from lvtrack.cohort.cohort import Member, write_cohort
from lvtrack.editing import changes
from lvtrack.editing.history import History
from lvtrack.model import outlines
from lvtrack.model.chamber import DRAWN
from lvtrack.model.contours import BORDERS
from lvtrack.model.edits import Edits
from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import Flag
from lvtrack.model.result import ImageState, Review
from lvtrack.model.settings import Settings
from lvtrack.readers.point_list import points_used, to_edits
from lvtrack.readers.points import read_points, write_points
from lvtrack.store.stored import decode_result, encode_result
from made_results import corrected, exact_result, painting, read_table, small_phantom, tilted_result, with_points


@cache
def cycle(base_first=True, **settings):
    return tilted_result(small_phantom(frames=10, base_first=base_first), **settings)


def found_as(delineation):
    return pipeline.measure(cycle().exam, Edits(), Settings(), delineation)


def ring(result, border, image, scale=1.0):
    points = result.delineation.lv.lines.points_lps(border)[image]
    return points.mean(axis=0) + scale * (points - points.mean(axis=0))


def click(result, border, image, scale, line=20, **options):
    return changes.pin(border, image[0], tuple(ring(result, border, image, scale)[line]), **options)


def shown(result, image):
    """All the points of an image's outlines."""
    return np.vstack([[[0, 0]], *(loop for b in BORDERS for loop in result.delineation.lv.outline(b, *image))])


def moved(after, before, tolerance_mm=1e-4):
    pairs = {image: (shown(after, image), shown(before, image)) for image in np.ndindex(before.image_states.shape)}
    return {image for image, (a, b) in pairs.items() if a.shape != b.shape or np.abs(a - b).max() > tolerance_mm}


def codes(result):
    return [flag.code for flag in result.flags]


def replayed(result, first, folder):
    write_points(points_used(result), folder / "points.mrk.json")
    fresh = replace(first, tracked=replace(first.tracked))  # So that nothing is remembered.
    return pipeline.run(
        first.exam, to_edits(read_points(folder / "points.mrk.json"), first.cine.grid), first.settings, fresh
    )


def test_corrections_at_es_move_no_other_slice_and_leave_ed_alone():
    before = cycle()
    es = before.volumes.es_frame
    after = corrected(before, *(changes.grow("endo", es, index, -3) for index in range(4, 7)))
    assert moved(after, before) == {(frame, index) for frame in range(1, 10) for index in range(4, 7)}
    taken = (before.contours.endo_mm - after.contours.endo_mm)[:, 5, 0]
    assert np.all(np.diff(taken[: es + 1]) > 0) and np.all(np.diff(taken[es:]) < 0)


def test_a_change_to_this_image_only_moves_no_other():
    before = cycle()
    first = int(np.argmax(before.delineation.lv.share[2] > 0))
    for change, image in (
        (click(before, "endo", (2, 5), 0.8, only_here=True), (2, 5)),
        (changes.stroke("epi", 2, ring(before, "epi", (2, 5), 1.1)[:15], only_here=True), (2, 5)),
        (changes.grow("endo", 2, 5, 1, only_here=True), (2, 5)),
        (changes.count_slice(2, first, False, only_here=True), (2, first)),
        (changes.move_base(2, 1, only_here=True), (2, first)),
    ):
        assert moved(corrected(before, change), before) == {image}


@pytest.mark.parametrize("base_first", [True, False])
def test_the_base_moves_by_that_many_millimetres_and_the_other_frames_follow_by_degrees(base_first):
    before = cycle(base_first)
    es = before.volumes.es_frame
    down = corrected(before, changes.move_base(es, 4), changes.move_base(es, 3))
    lost = (before.delineation.lv.share - down.delineation.lv.share).sum(axis=1)
    assert lost[es] == pytest.approx(0.7) and lost[0] == 0 and 0 < lost[1] < lost[es - 1] < 0.7
    assert down.delineation.lv.share[es, [7, 2][not base_first]] == 1 and len(down.edits.corrections) == 1
    assert not moved(corrected(down, changes.move_base(es, -7)), before)
    for by_mm in (-500, 500):
        far = corrected(before, changes.move_base(es, by_mm))
        assert far.delineation.lv.share[es].sum() >= 1 and (by_mm < 0 or "many-slices-excluded" in codes(far))


@pytest.mark.parametrize("end", [changes.count_slice(0, 3, False), changes.move_base(0, 20)])
def test_working_on_the_slice_where_the_user_ended_the_ventricle_brings_none_back(end):
    before = corrected(cycle(), end)
    index = before.edits.corrections[-1].slice
    line = ring(before, "endo", (0, index), 0.9)
    for change in (
        painting((0, index), cycle().labels(0)[index]),
        changes.stroke("endo", 0, line),
        changes.pin("endo", 0, line[20]),
    ):
        share = corrected(before, change).delineation.lv.share[0]
        assert share[index] > 0 and not share[:index].any() and cycle().delineation.lv.share[0, :index].any()


def test_ed_and_es_stay_where_they_were_and_the_move_is_offered():
    before = cycle()
    es = before.volumes.es_frame
    after = corrected(before, *(changes.grow("endo", es, index, 4, only_here=True) for index in range(3, 7)))
    assert (after.volumes.ed_frame, after.volumes.es_frame) == (before.volumes.ed_frame, es)
    (offer,) = (flag for flag in after.flags if flag.code == "es-elsewhere")
    assert offer.frame == after.volumes.cavity_ml.argmin() != es
    for frame in (offer.frame, es):
        assert "es-elsewhere" not in codes(corrected(after, changes.choose_phase("es", frame)))


def test_a_doubtful_change_is_questioned_then_flagged_until_it_is_accepted(tmp_path):
    before = cycle()
    es = before.volumes.es_frame
    for change, code in (
        (click(before, "endo", (es, 0), 1), "slice-added"),
        (click(before, "epi", (0, 5), 1.8), "stray-point"),
        (click(before, "epi", (0, 5), 0.2), "stray-point"),
        (changes.count_slice(0, 5, False), "many-slices-excluded"),
    ):
        assert changes.question(change, before).endswith("?")
        after = corrected(before, change)
        (flag,) = (flag for flag in replayed(after, before, tmp_path).flags if flag.code == code)
        assert after.image_states[flag.frame, flag.slice] == ImageState.DOUBTFUL
        assert code not in codes(corrected(after, changes.accept(flag.frame, flag.slice)))
    first = int(np.argmax(before.delineation.lv.share[0] > 0))
    usual = click(before, "endo", (0, 5), 0.7), changes.count_slice(0, first, False), changes.choose_phase("ed", 9)
    assert [changes.question(change, before) for change in usual] == [None] * 3


def test_ed_on_the_es_frame_is_questioned_and_gives_no_ejection_fraction():
    before = cycle()
    change = changes.choose_phase("ed", before.volumes.es_frame)
    after = corrected(before, change)
    assert "larger on frame 0" in changes.question(change, before) and "ed-elsewhere" in codes(after)
    assert after.volumes.ef_percent is None and "same frame" in after.volumes.unavailable["ef_percent"]


def test_accepting_changes_nothing_but_settles_the_image_s_flags():
    doubts = Flag("artefact", "", 0, 5), Flag("late-slice", "", None, 4), Flag("few-phases", "", 0)
    before = found_as(replace(cycle().delineation, flags=doubts))
    assert before.image_states[0, 3:6].tolist() == [ImageState.TRACKED, ImageState.DOUBTFUL, ImageState.DOUBTFUL]
    after = corrected(before, changes.accept(0, 5), changes.accept(0, 4), changes.grow("epi", 0, 3, 0))
    assert not moved(after, before) and codes(after) == ["late-slice", "few-phases"]
    assert after.image_states[0, 3:6].tolist() == [ImageState.EDITED, ImageState.ACCEPTED, ImageState.ACCEPTED]
    assert codes(corrected(after, changes.accept(before.volumes.es_frame, 4))) == ["few-phases"]
    assert "artefact" in codes(corrected(after, changes.accept(0, 5, False)))


def test_the_method_s_doubts_about_an_end_go_only_when_the_user_has_decided_it():
    first = int(np.argmax(cycle().tracked.delineation.lv.share[0] > 0))
    doubts = Flag("doubtful-end", "", 0, first), Flag("base-not-covered", "", 0, first), Flag("artefact", "", 0, first)
    before = found_as(replace(cycle().delineation, flags=doubts))
    for change, left in (
        (click(before, "endo", (0, first), 0.9), ["doubtful-end", "base-not-covered", "artefact"]),
        (changes.grow("endo", 0, first, 1), ["base-not-covered"]),
        (changes.count_slice(0, first, True), ["base-not-covered", "artefact"]),
        (changes.move_base(0, 2), ["artefact"]),
        (changes.count_slice(0, first, False), []),
        (changes.accept(0, first), []),
    ):
        assert [code for code in codes(corrected(before, change)) if code != "ed-elsewhere"] == left


def test_accept_in_a_point_list_keeps_what_the_points_before_it_give_and_stops_those_after():
    before = cycle()
    pins = [(f"endo@{frame}", tuple(ring(before, "endo", (frame, 5), 0.8)[line])) for frame, line in ((0, 3), (9, 30))]
    kept = ("accept@8", tuple(ring(before, "endo", (8, 5), 0)[0]))
    one, between, last = (
        with_points(before, *points) for points in ((pins[0],), (pins[0], kept, pins[1]), (*pins, kept))
    )
    assert (8, 5) in moved(one, before) and (8, 5) in moved(last, one) and moved(between, one) == {(9, 5)}


def test_accepted_and_drawn_images_outlast_new_tracking(monkeypatch, tmp_path):
    before, lv = cycle(), cycle().tracked.delineation.lv
    (part,) = (image for image in lv.cuts if image[0] == 3)
    images = {part, (3, 0), (3, 5), (0, 6)}
    reviewed = corrected(before, changes.grow("endo", 0, 6, -2), *(changes.accept(*i) for i in images - {(0, 6)}))
    lines = replace(lv.lines, centre_mm=lv.lines.centre_mm + 1, epi_mm=lv.lines.epi_mm * 1.1)
    other = before.delineation.with_lv(replace(lv, lines=lines, share=np.maximum(lv.share, np.arange(10) < 5)), ())
    monkeypatch.setattr(methods, "find_left_ventricle", lambda *arguments: other)
    again = pipeline.run(before.exam, reviewed.edits, Settings(), reviewed, afresh=True)
    from_the_old_list = pipeline.run(before.exam, reviewed.edits, Settings(), again)
    for result in (again, from_the_old_list, replayed(again, found_as(other), tmp_path)):
        assert (3, 6) in moved(result, reviewed) and not images & moved(result, reviewed)
        assert np.array_equal(result.image_states[3] == ImageState.ACCEPTED, reviewed.image_states[3] == 3)


def test_a_review_and_the_automatic_numbers_reach_the_folder_and_the_cohort_s_row(tmp_path):
    before = exact_result()
    review = Review("=Zoë", comment='Base, "redrawn"\n+1')
    result = replace(corrected(before, changes.grow("endo", 0, 5, -3)), review=review)
    lvtrack.save(result, tmp_path / "a")
    loaded, metrics = lvtrack.load(tmp_path / "a", before.cine), json.loads((tmp_path / "a/metrics.json").read_text())
    assert loaded.review == review == Review(**metrics["review"])
    assert loaded.automatic.edv_ml == metrics["automatic"]["edv_ml"] == before.volumes.edv_ml > metrics["edv_ml"]
    write_cohort(tmp_path, [Member("a", "a")])
    (row,) = read_table(tmp_path / "cohort.csv")
    assert [row[key] for key in ("review_reader", "review_comment", "reviewed")] == ["'=Zoë", review.comment, "TRUE"]
    assert float(row["automatic_ef_percent"]) == pytest.approx(before.volumes.ef_percent)
    with pytest.raises(LVTrackError, match="reviewed"):
        lvtrack.save(before, tmp_path / "a")
    assert corrected(loaded, lambda edits, result: edits).review == review
    assert corrected(loaded, changes.grow("epi", 0, 5, 1)).review is None


def any_change(result, rng):
    """A change, and the image that it is made on. Few images are used, so that changes meet."""
    frame, border = int(rng.choice([0, 1, 3, 4])), BORDERS[rng.integers(2)]
    counted, only = np.flatnonzero(result.contours.present()[frame]), {"only_here": bool(rng.random() < 0.2)}
    image, scale = (frame, int(rng.choice([counted[0], counted[0], 5, 5, counted[-1]]))), rng.uniform(0.8, 1.15)
    line = np.roll(ring(result, border, image, scale), rng.integers(48), axis=0)[: rng.choice([8, 25, 48])]
    end = frame, int(np.clip(rng.choice([counted[0] - 1, counted[0], counted[-1]]), 0, 9))
    return [
        (click(result, border, image, scale, rng.integers(48), **only), image),
        (changes.stroke(border, frame, line + rng.normal(0, 0.2, line.shape), **only), image),
        (changes.grow(border, *image, rng.uniform(-2, 2), **only), image),
        (painting(image, np.roll(result.labels(frame)[image[1]], 1, axis=rng.integers(2))), image),
        (changes.count_slice(*end, bool(rng.integers(2)), **only), end),
        (changes.move_base(frame, rng.uniform(-6, 6), **only), None),
        (changes.accept(*image, bool(rng.random() < 0.8)), image),
        (changes.accept(*end), None),
    ][rng.integers(8)]


def check_agreement(result):
    lv, grid = result.delineation.lv, result.cine.grid
    for frame in (0, 2, 3):
        labels, muscle_ml = result.labels(frame), 0 if result.papillary is None else result.papillary[frame].sum()
        cavity_ml, whole_ml = (
            result.volumes.cavity_ml[frame],
            result.volumes.cavity_ml[frame] + result.volumes.wall_ml[frame],
        )
        for border, mask, volume_ml, more in (
            ("endo", labels == 1, cavity_ml, muscle_ml),
            ("epi", labels > 0, whole_ml, 0),
        ):
            drawn_mm2 = sum(outlines.area_mm2(lv.outline(border, frame, index)) for index in range(10))
            assert drawn_mm2 * grid.slice_spacing_mm / 1000 - more * grid.voxel_ml == pytest.approx(
                volume_ml, rel=0.006
            )
            assert mask.sum() * grid.voxel_ml == pytest.approx(volume_ml, rel=0.025)


@pytest.mark.parametrize("seed", range(4))
def test_after_any_edits_undoing_and_reopening_everything_agrees_and_the_point_list_replays_it(seed, tmp_path):
    rng, first = np.random.default_rng(seed), cycle(seed % 2 == 0, papillary=("cavity", "mass")[seed % 4 == 3])
    result, history, earlier = first, History(first.edits), []
    for _ in range(24):
        if earlier and rng.random() < 0.15:
            history = history.undone()
            result = corrected(result, lambda *_, edits=history.present: edits)
            assert not moved(result, earlier.pop())
            continue
        change, image = any_change(result, rng)
        after = corrected(result, change)
        if not after.edits.same_marks(history.present):
            history, earlier = history.then(after.edits), [*earlier, result]
        hold = result.delineation.lv.hold
        firm = set() if hold is None else set(map(tuple, np.argwhere(hold >= DRAWN).tolist()))
        assert firm & moved(after, result) <= {image}
        check_agreement(after)
        result = decode_result(encode_result(after), after.cine) if rng.random() < 0.2 else after
        assert not moved(result, after, 0)
    again = replayed(result, first, tmp_path)
    assert not moved(again, result) and np.array_equal(again.image_states, result.image_states)
    assert again.volumes.cavity_ml == pytest.approx(result.volumes.cavity_ml) and again.flags == result.flags
    assert corrected(result, changes.clear).volumes.intervals == first.volumes.intervals
