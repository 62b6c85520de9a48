"""What is known of each image of a cine, region by region."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from lvtrack.model import outlines
from lvtrack.observation.heart import VALVES, Region
from training.exams import PIXEL_MM

SIDE = 192
"""Every image is SIDE x SIDE pixels of PIXEL_MM."""
CLEAR_OF_VALVE_MM = 7.0
"""This far below its valve plane, an image shows no atrium, outflow tract or artery."""

_BLOOD_FRACTION = 0.5
"""Blood is brighter than this, on the way from muscle to the pool nearby."""
_POOL_SPAN_MM = 10.0
_BLOOD_BEYOND_MM = 1.5
_POOL_CORE_MM = 2.5
_TRABECULA_RADIUS_MM = 8.0
_BLOOD_MARGIN_MM = 1.8


@dataclass(frozen=True, eq=False)
class LabelledCine:
    """Arrays start with (frames, slices), from base to apex.

    inside, known: (..., regions, rows, columns) bool. Only known pixels teach.
    depth_mm: (..., valves) below each valve plane. acquired: the images that exist.
    contraction: (frames,) 0 at ED and 1 at ES. source: "adult", "child" or "phantom".
    """

    source: str
    images: np.ndarray
    inside: np.ndarray
    known: np.ndarray
    depth_mm: np.ndarray
    acquired: np.ndarray
    contraction: np.ndarray

    @classmethod
    def unlabelled(
        cls, source: str, images: np.ndarray, depth_mm: np.ndarray, contraction: np.ndarray
    ) -> "LabelledCine":
        """It knows only what cannot show below the valve planes."""
        shape = (*images.shape[:2], len(Region), SIDE, SIDE)
        known = np.zeros(shape, bool)
        below_mitral, below_tricuspid = np.moveaxis(depth_mm > CLEAR_OF_VALVE_MM, -1, 0)
        known[below_mitral, Region.LEFT_ATRIUM_OR_AORTA] = True
        for region in (Region.OUTFLOW_TRACT, Region.PULMONARY_ARTERY, Region.RIGHT_ATRIUM):
            known[below_tricuspid, region] = True
        return cls(source, images, np.zeros(shape, bool), known, depth_mm, images.max(axis=(2, 3)) > 0, contraction)

    def label(
        self, image: tuple[int, int], region: Region, inside: np.ndarray | bool, known: np.ndarray | bool = True
    ) -> None:
        self.inside[image][region] = inside
        self.known[image][region] = known

    def label_right_ventricle(self, image: tuple[int, int], cavity: np.ndarray, muscle: float) -> None:
        self.label(image, Region.RIGHT_VENTRICLE, cavity)
        self.label(image, Region.RIGHT_BLOOD, blood_pool(self.images[image], cavity, muscle))


def read_table(name: str) -> list[dict[str, str]]:
    """One of this folder's model-labelled tables."""
    with Path(__file__).with_name(name).open() as text:
        return list(csv.DictReader(text))


def valve_planes() -> dict[str, np.ndarray]:
    """By stack, (valves, 2) the fractional slice at which each ventricle starts, at ED and at ES.

    The left starts where half of its cavity has a wall. The right starts where its inflow and outflow are one crescent.
    """
    return {
        row["stack"]: np.array([[row[f"{valve}_ed"], row[f"{valve}_es"]] for valve in VALVES], float)
        for row in read_table("valve_planes.csv")
    }


def depths_mm(planes: np.ndarray, contraction: np.ndarray, slices: int, spacing_mm: float) -> np.ndarray:
    """(frames, slices, valves) below planes that descend with the contraction."""
    at_frames = np.stack([1 - contraction, contraction], axis=-1) @ planes.T
    return (np.arange(slices)[:, None] - at_frames[:, None]) * spacing_mm


def depth_inside_mm(mask: np.ndarray) -> np.ndarray:
    return outlines.depth_px(mask) * PIXEL_MM if mask.any() else np.full(mask.shape, -99.0)


def blood_pool(image: np.ndarray, cavity: np.ndarray, muscle: float) -> np.ndarray:
    """A cavity redrawn round its blood: gaps between trabeculae are bridged, and a dark rim is left out."""
    pool = np.zeros_like(cavity)
    if not cavity.any():
        return pool
    box = outlines.box(cavity, 10)
    grey = ndimage.zoom(image[box].astype(np.float32), 2, order=1, mode="nearest", grid_mode=True)
    depth_mm = ndimage.zoom(depth_inside_mm(cavity[box]), 2, order=1, mode="nearest", grid_mode=True)
    step_mm = PIXEL_MM / 2

    blood = np.percentile(grey[depth_mm > 0], 80)
    bright = ((depth_mm > 0) & (grey > (muscle + blood) / 2)).astype(np.float32)
    sums, counts = (ndimage.gaussian_filter(part, _POOL_SPAN_MM / step_mm) for part in (grey * bright, bright))
    nearby_blood = (sums + 0.02 * blood) / (counts + 0.02)
    pieces, count = ndimage.label(
        (grey > muscle + _BLOOD_FRACTION * (nearby_blood - muscle)) & (depth_mm > -_BLOOD_BEYOND_MM)
    )
    # Fat beyond the wall is bright too, but does not reach the cavity's core.
    deepest_mm = np.array(ndimage.maximum(depth_mm, pieces, np.arange(1, count + 1)))
    is_blood = np.append(False, deepest_mm > min(_POOL_CORE_MM, 0.6 * depth_mm.max()))[pieces]
    if not is_blood.any():
        return cavity

    far_from_blood = ndimage.distance_transform_edt(~is_blood) * step_mm > _TRABECULA_RADIUS_MM
    pool_depth_mm = ndimage.distance_transform_edt(~far_from_blood) * step_mm - _TRABECULA_RADIUS_MM + _BLOOD_MARGIN_MM
    pool[box] = pool_depth_mm.reshape(-1, 2, pool_depth_mm.shape[1] // 2, 2).mean(axis=(1, 3)) > 0
    return pool
