"""Disease is kept and faults of the scan are repaired, on a few real hearts. The benchmarks take many more."""

from dataclasses import replace

import numpy as np
import pytest

import lvtrack
from diseasing import DISEASES, DYSSYNCHRONY, ENHANCEMENT
from evaluation import cases, load_case
from lvtrack.model.cine import Cine
from lvtrack.model.grid import Grid
from spoiling import REPAIRABLE, is_intact, spoiled
from training import exams

REPAIRS = {"late-slice", "still-slice", "unreadable-image", "repeated-slice"}


def codes(result):
    return {flag.code for flag in result.flags}


def track(name):
    return lvtrack.track(load_case(cases(name)[0]).cine)


def restacked(cine, slices):
    images = cine.images[:, slices]
    return Cine(images, replace(cine.grid, shape=images.shape[1:]))


@pytest.fixture(scope="module")
def hearts(data_dir):
    return [track(name) for name in ("acdc-068", "acdc-076", "acdc-046")]


@pytest.fixture(scope="module")
def whole_cycle(data_dir):
    return track("a2si-07")


def test_nine_diseased_hearts_in_ten_keep_their_numbers_and_none_is_repaired(hearts, whole_cycle):
    made = [(kind, make(heart)) for kind, make in (DISEASES | ENHANCEMENT).items() for heart in hearts[:2]]
    made += [(kind, make(whole_cycle)) for kind, make in DYSSYNCHRONY.items()]
    results = [(kind, heart, lvtrack.track(heart.cine)) for kind, heart in made]
    assert not [kind for kind, _, result in results if codes(result) & REPAIRS]
    wrong = [kind for kind, heart, result in results if not heart.is_kept_by(result)]
    assert len(wrong) <= 0.1 * len(made), wrong


def test_akinesia_is_kept_and_pointed_out(hearts):
    assert "unusual-slice" in codes(lvtrack.track(DISEASES["Two akinetic middle slices"](hearts[0]).cine))


def test_an_apex_that_lags_with_its_surroundings_is_kept_and_pointed_out(whole_cycle):
    heart = DYSSYNCHRONY["A late apex, with its surroundings"](whole_cycle)
    assert "unusual-slice" in codes(lvtrack.track(heart.cine))


def test_most_spoiled_scans_give_the_intact_numbers_and_the_others_are_flagged(hearts):
    wrong = {}
    for seed, (kind, spoil) in enumerate(REPAIRABLE.items()):
        intact = hearts[seed % len(hearts)]
        result = lvtrack.track(spoiled(intact, spoil, seed))
        if not is_intact(result, intact):
            wrong[kind] = codes(result) - codes(intact)
    assert len(wrong) <= 0.15 * len(REPAIRABLE) and all(wrong.values()), wrong


def test_a_slice_that_a_volume_file_lacks_is_flagged(hearts):
    for intact in hearts:
        assert "missing-slice" not in codes(intact)
        result = lvtrack.track(restacked(intact.cine, np.delete(np.arange(intact.cine.slices), 3)))
        assert [flag.slice for flag in result.flags if flag.code == "missing-slice"] == [2]


def test_sound_stacks_whose_levels_wander_are_not_refused(data_dir):
    thin_slices = load_case(data_dir / "hard" / "acdc-092")
    assert lvtrack.track(thin_slices.cine).volumes.ef_percent == pytest.approx(thin_slices.ef_percent, abs=10)
    images = next(stack for stack in exams.stacks(data_dir) if "scd-38" in stack.name).images[[0, 7]]
    up_to_the_arch = Cine(images.astype(np.float32), Grid(images.shape[1:], np.zeros(3), np.diag([1.35, 1.35, 8])))
    assert 80 < lvtrack.track(up_to_the_arch).volumes.edv_ml < 250


@pytest.mark.parametrize("order", [[0, 2, 4, 6, 1, 3, 5, 7], [4, 5, 6, 7, 0, 1, 2, 3], [5, 0, 7, 2, 4, 1, 6, 3]])
def test_a_stack_that_fits_no_order_is_refused(hearts, order):
    with pytest.raises(lvtrack.LVTrackError, match="order"):
        lvtrack.track(restacked(hearts[1].cine, order))
