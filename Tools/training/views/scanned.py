"""Examples from whole views: the Siemens exam's with its given points, the phantom's, and unlabelled ones."""

import csv
import gzip
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage

from lvtrack.model import polar
from lvtrack.model.cine import Cine
from lvtrack.model.views import VIEW_DEG
from lvtrack.observation.unet import Network
from lvtrack.phantom import Heart, Scan
from lvtrack.phantom.long_axis import make_view
from lvtrack.readers.study import read_study
from lvtrack.tracking.long_axis.reading import Pose
from lvtrack.tracking.long_axis.tracker import track_view
from training.canvas import SIZE, Y_MM, field
from training.example import Example
from training.views.example import LENGTH_MM, POINTS_MM, VALVE_MM, View

SIEMENS_VIEWS, _RIGHT_HEART = ("14001", "16001", "17001"), ("19001", "22001")
_MVNET = {"2ch": (93 + 106j, 139 + 124j), "4ch": (95 + 106j, 124 + 58j)}  # Roughly the valve's and the apex's pixel.
Curves = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Plane points of endo, of epi and of the hinges."""


def siemens_curves(data: Path, series: str, cine: Cine) -> list[Curves]:
    """biv-me's points on each frame. The borders run from one end of the wall to the other."""
    points = defaultdict(list)
    with gzip.open(data / "long-axis" / "siemens-whole-exam-points.csv.gz", "rt") as text:
        for name, number, kind, *point in csv.reader(text):
            if name == series:
                kind = {"lax_rv_septum": "lax_lv_epicardial"}.get(kind, kind)
                points[int(number), kind].append(cine.grid.from_lps(np.array(point, float))[0])
    curves = []
    for frame in range(cine.frames):
        kinds = "lax_lv_endocardial", "lax_lv_epicardial", "mitral_valve", "aorta_valve"
        endo_mm, epi_mm, hinges_mm, aortic_mm = (np.array(points[frame, kind]) for kind in kinds)
        ends_mm = hinges_mm.copy()
        if len(aortic_mm):
            apart_mm = np.linalg.norm(hinges_mm[:, None] - aortic_mm, axis=-1)
            ends_mm[apart_mm.min(axis=1).argmin()] = aortic_mm[apart_mm.min(axis=0).argmax()]
        centre_mm = endo_mm.mean(axis=0)
        upwards = complex(*(hinges_mm.mean(axis=0) - centre_mm))
        bearings = (-np.angle((p - centre_mm) @ [1, 1j] / upwards) % (2 * np.pi) for p in (endo_mm, epi_mm, ends_mm))
        *of_borders, of_ends = bearings
        borders_mm = [
            ndimage.gaussian_filter1d(border_mm[own.argsort()][np.digitize(np.sort(own), np.sort(of_ends)) == 1], 1, 0)
            for border_mm, own in zip((endo_mm, epi_mm), of_borders, strict=True)
        ]
        first_mm, last_mm = ends_mm[of_ends.argsort()]
        hinges_mm = hinges_mm[np.linalg.norm(hinges_mm - last_mm, axis=1).argsort()[::-1]]
        curves.append((np.vstack([first_mm, borders_mm[0], last_mm]), borders_mm[1], hinges_mm))
    return curves


def on_canvas(cine: Cine, curves: list[Curves]) -> list[View]:
    """Every frame, placed by the first, which is ED."""
    endo_mm, _, hinges_mm = curves[0]
    valve = complex(*hinges_mm.mean(axis=0))
    reaches = endo_mm @ [1, 1j] - valve
    pose = reaches[np.abs(reaches).argmax()] / (1j * LENGTH_MM)
    plane = valve + (POINTS_MM - VALVE_MM) @ [1, 1j] * pose
    images = polar.sample_images(cine.images[:, 0], cine.grid.pixel_mm, polar.as_points(plane)[None])
    views = []
    for image, own in zip(images, curves, strict=True):
        placed = [((part_mm @ [1, 1j] - valve) / pose).view(float).reshape(-1, 2) + VALVE_MM for part_mm in own]
        way = 1 if placed[0][0, 0] < placed[0][-1, 0] else -1
        view = View.of(image, *(part_mm[::way] for part_mm in placed))
        blood = np.median(image[(view.depths_mm[[0, 2]] > 3).all(axis=0)])
        views.append(View(image / blood, view.depths_mm, view.landmarks_mm))
    return views


def siemens(data: Path) -> tuple[list[View], list[np.ndarray]]:
    """Its left ventricle's views, and the images of those that show only the right."""
    cines = {name: read_study(data / "studies" / "siemens-whole-exam", name) for name in SIEMENS_VIEWS + _RIGHT_HEART}
    views = [view for name in SIEMENS_VIEWS for view in on_canvas(cines[name], siemens_curves(data, name, cines[name]))]
    return views, [image for name in _RIGHT_HEART for image in cines[name].images[:, 0]]


def phantoms(count: int, rng: np.random.Generator) -> list[View]:
    views = []
    for seed in range(count):
        sizes = rng.uniform((20, 65, 6, 0.2, 3), (33, 100, 14, 0.75, 17))
        heart, scan = (
            replace(Heart(*sizes), sway_mm=tuple(rng.normal(0, 2, 2))),
            Scan(4, pixel_mm=rng.uniform(1.3, 2), seed=seed + 100),
        )
        cut = make_view(heart, scan, list(VIEW_DEG)[seed % 3])
        views += on_canvas(cut.cine, list(zip(cut.endo_mm, cut.epi_mm, cut.hinges_mm, strict=True)))
    return views


def varied(view: View, background: Example, rng: np.random.Generator) -> View:
    """Another person's: another wall, cavity and atrium, other greys and other surroundings."""
    in_endo_mm, in_epi_mm, below_mm = view.depths_mm
    in_ventricle, image = np.clip(below_mm / 15, 0, 1), view.image
    if rng.random() < 0.5:
        knots = np.array([0, 0.15, 0.35, 0.65, 1, 1.5, 3])
        image = np.interp(image, knots, np.sort(knots * rng.uniform(0.6, 1.5, 7))).astype(np.float32)
    wall = np.clip(np.min([-in_endo_mm, in_epi_mm, below_mm], axis=0) / 2 + 0.5, 0, 1)
    image = image + wall * rng.uniform(-0.3, 0.5) * rng.random() * np.minimum(image, 1 - image + 0.2)
    outside = np.clip(np.maximum(-in_epi_mm, -below_mm - 3) / 4, 0, 1)
    image = image * np.exp(outside * rng.uniform(0, 0.5) * field(rng, 12) + 0.06 * field(rng, 5))
    if rng.random() < 0.5:
        top, left = rng.integers(20, len(background.image) - SIZE - 20, 2)
        other = background.image[top : top + SIZE, left : left + SIZE]
        beyond_mm = np.maximum(-in_epi_mm - 25 * (1 - in_ventricle), -below_mm - 35) - rng.uniform(1, 12)
        share = np.clip(beyond_mm / 3 + field(rng, 12), 0, 1) * (beyond_mm > -1)
        image = image + share * (other / np.percentile(other, 97) - image)

    source_mm = np.stack([rng.uniform(0.5, 2.8) * field(rng, 12) + 0.4 * field(rng, 5) for _ in "xy"])
    for depth_mm, (low_mm, high_mm) in ((in_endo_mm, (-5, 2)), (in_epi_mm, (-2, 6))):
        push_mm = (rng.uniform(low_mm, high_mm) * rng.random() + 0.7 * field(rng, 12)) * in_ventricle
        smooth_mm = ndimage.gaussian_filter(depth_mm, 3, truncate=2)
        source_mm += np.stack(np.gradient(smooth_mm, 1.35)[::-1]) * push_mm * np.exp(-np.square(depth_mm / 9))
    source_mm[0] += POINTS_MM[..., 0] * (rng.normal(0, 0.1) + rng.normal(0, 0.1) * np.tanh(Y_MM / 35))
    return View(image, view.depths_mm, view.landmarks_mm).moved(source_mm)


def unlabelled(data: Path, network: Network) -> list[View]:
    """MVnet's two cines, model-labelled by the half-trained network."""
    views = []
    for name, ends_px in _MVNET.items():
        cine = read_study(data / "long-axis" / f"mvnet-{name}.nii.gz")
        pose = Pose(*(np.array(ends_px) * cine.grid.pixel_mm[0]))
        view = track_view(network, cine, pose, np.random.default_rng(0))
        assert view
        views += on_canvas(cine, [(*b, h) for b, h in zip(view.borders_mm, view.hinges_mm, strict=True)])
    return views
