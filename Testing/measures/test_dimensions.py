from dataclasses import replace

import numpy as np
import pytest

from lvtrack import pipeline
from lvtrack.model import polar
from lvtrack.model.cine import Exam, Subject
from lvtrack.model.delineation import Delineation
from lvtrack.model.edits import Edits
from lvtrack.model.settings import Settings
from made_results import corrected, exact_result, painting, small_phantom, tilted_result


def measured(endo_mm, epi_mm):
    """Of radii that broadcast to (frames, slices, lines), with the base on slice 0."""
    phantom = small_phantom()
    endo_mm, epi_mm = (np.broadcast_to(mm, phantom.contours.endo_mm.shape).copy() for mm in (endo_mm, epi_mm))
    lines = replace(phantom.contours, endo_mm=endo_mm, epi_mm=epi_mm, base_first=True)
    return pipeline.measure(Exam.of(phantom.cine), Edits(), Settings(), Delineation.from_lines(lines)).measures


SHRINKING = np.array([1, 0.9, 0.7, 0.9])[:, None, None]


def test_the_thickness_of_a_cone_is_taken_square_to_its_wall():
    spacing_mm = small_phantom().cine.grid.slice_spacing_mm
    endo_mm = (5 + 0.5 * spacing_mm * np.arange(10)[::-1, None]) * SHRINKING
    assert measured(endo_mm, endo_mm + 10).max_wall_thickness_mm == pytest.approx(10 / np.hypot(1, 0.5))


@pytest.mark.parametrize(("index", "line"), [(1, 3), (4, 20), (5, 30), (8, 41)])
def test_a_bulge_is_found_in_the_segment_that_it_thickens(index, line):
    endo_mm = 25 * SHRINKING * np.ones((10, 48))
    epi_mm = endo_mm + 8
    epi_mm[:, index] += 4 * np.exp(2 * (np.cos(polar.line_angles() - polar.line_angles()[line]) - 1))
    found = measured(endo_mm, epi_mm)
    assert found.max_wall_thickness_mm == pytest.approx(12, abs=0.1)
    assert found.max_wall_thickness_segment == found.thickness_ed_mm.argmax() + 1


def test_a_papillary_muscle_that_is_painted_as_wall_adds_mass_and_no_thickness():
    result = tilted_result()
    image, pixel_mm = (result.volumes.ed_frame, 5), result.cine.grid.pixel_mm
    labels, (x_mm, y_mm) = result.image_labels(image), result.contours.loops_mm(image)["endo"][7]
    rows, columns = np.indices(labels.shape)
    labels[(np.hypot(columns * pixel_mm[0] - x_mm, rows * pixel_mm[1] - y_mm) < 9) & (labels == 1)] = 2
    painted = corrected(result, painting(image, labels))
    assert painted.volumes.mass_g > result.volumes.mass_g + 0.5
    assert painted.measures.max_wall_thickness_mm == pytest.approx(result.measures.max_wall_thickness_mm, abs=2)


def test_the_diameters_are_taken_below_the_outflow_tract():
    endo_mm = np.array([35, 34, 25, 24, 30, 30, 20, 15, 10, 5])[:, None] * SHRINKING * np.ones(48)
    epi_mm = endo_mm + 8
    epi_mm[:, :2, :6] = endo_mm[:, :2, :6]
    found = measured(endo_mm, epi_mm)
    assert 50 <= found.edd_mm < 54 and found.esd_mm == pytest.approx(0.7 * found.edd_mm)


def test_the_heart_rate_is_the_scanner_s_or_that_of_a_whole_beat_and_else_absent():
    phantom = small_phantom(frames=10)
    cine = replace(phantom.cine, times_ms=np.arange(10) * 80.0, closes_cycle=True)
    found = exact_result(phantom, cine).measures
    assert (found.heart_rate_bpm, found.cardiac_output_l_min) == pytest.approx((75, 0.075 * found.sv_ml))
    assert found.intervals["cardiac_output_l_min"] == pytest.approx(0.075 * np.array(found.intervals["sv_ml"]))
    assert found.mass_to_volume_g_ml == found.mass_g / found.edv_ml
    assert exact_result(phantom, replace(cine, subject=Subject(heart_rate_bpm=61))).measures.heart_rate_bpm == 61
    for change in ({"closes_cycle": False}, {"times_ms": None}, {"times_ms": cine.times_ms / 10}):
        found = exact_result(phantom, replace(cine, **change)).measures
        assert found.heart_rate_bpm is found.cardiac_output_l_min is None
        assert "heart rate" in found.unavailable["cardiac_output_l_min"]
