"""Longitudinal strain by segment, on a textured wall whose motion is known."""

import numpy as np
import pytest
from scipy import ndimage

from lvtrack.measures.longitudinal import measure_views
from lvtrack.model import polar
from lvtrack.model.cine import Cine
from lvtrack.model.grid import Grid
from lvtrack.model.views import Neighbour, View

FRAMES, ES = 20, 10
CENTRE_MM, RADIUS_MM = 75 + 25j, 50.0
TURN_LOST = 0.15


def ring_view(name, stiff_third, texture=1.0):
    """Half a ring that shortens by 15%, all of it outside the first side's stiff third, which counts from the base."""
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(200, 200)), 2.5)
    offsets = np.arange(150) + 1j * np.arange(110)[:, None] - CENTRE_MM
    kept = np.ones(6)
    images, borders = [], []
    for squeeze in np.sin(np.pi * np.arange(FRAMES) / FRAMES) ** 2:
        kept[:] = 1 - TURN_LOST * squeeze * 6 / 5
        kept[stiff_third] = 1
        now = np.pi / 6 * np.append(0, np.cumsum(kept))
        now += (np.pi - now[-1]) / 2
        rest = np.interp(np.angle(offsets), now, np.linspace(0, np.pi, 7))
        images.append(10 + 20 * texture * ndimage.map_coordinates(noise, [np.abs(offsets), RADIUS_MM * rest], order=1))
        turns = np.exp(1j * np.linspace(now[0], now[-1], 47))
        borders.append([CENTRE_MM + (RADIUS_MM + wall_mm) * turns for wall_mm in (-4, 4)])
    borders_mm = polar.as_points(np.array(borders))
    grid = Grid((1, 110, 150), np.zeros(3), np.eye(3))
    cine = Cine(np.float32(images)[:, None], grid, 50.0 * np.arange(FRAMES), closes_cycle=True)
    spread_mm = np.ones((FRAMES, 3))
    atrium = {"la": Neighbour(borders_mm[:, 0], spread_mm)}
    return View(name, cine, borders_mm, borders_mm[:, 0, [0, -1]], spread_mm, atrium)


def measured(*views):
    return measure_views(views, "", True, views[0].timing)


@pytest.mark.parametrize(("name", "third", "segment"), [("2ch", 0, 1), ("3ch", 1, 8), ("4ch", 4, 12)])
def test_a_stiff_segment_is_the_weakest_and_its_interval_holds_zero(name, third, segment):
    measures = measured(ring_view(name, third))
    at_es = measures.longitudinal_es_percent
    assert np.nanargmax(at_es) + 1 == segment and np.isfinite(at_es).sum() == 6
    assert np.nanmean(at_es) == pytest.approx(-100 * TURN_LOST, abs=0.5)
    assert at_es[segment - 1] > -9 and measures.longitudinal_es_high_percent[segment - 1] > 0
    assert np.nanargmax(measures.longitudinal_peak_systolic_rate_per_s) + 1 == segment
    assert measures.longitudinal_segments_percent[ES] == pytest.approx(at_es, nan_ok=True)


def test_a_wall_with_no_texture_shortens_evenly_and_three_views_cover_every_segment():
    measures = measured(*(ring_view(name, 1, texture=0) for name in ("2ch", "3ch", "4ch")))
    assert measures.longitudinal_es_percent == pytest.approx(np.full(16, -100 * TURN_LOST), abs=0.5)
