"""Real examples, each placed by the tracked left ventricle: the children's, the Siemens exam's, and unlabelled ones."""

import csv
import gzip
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

import lvtrack
from lvtrack.model import outlines, polar
from lvtrack.model.cine import Cine
from lvtrack.model.errors import LVTrackError
from lvtrack.model.grid import Grid
from lvtrack.model.landmarks import Landmarks
from lvtrack.model.settings import Settings
from lvtrack.observation import inputs
from lvtrack.observation.right import RightWindows, facing, read
from lvtrack.observation.unet import Network
from lvtrack.runtime.progress import silent
from lvtrack.tracking import left_ventricle
from training import children
from training.example import PIXEL_MM, SIDE, resampled
from training.right.example import Crescent

Placed = tuple[Cine, RightWindows]
_MASK_EXCESS_MM = {"ed": 0.5, "es": 1.2}  # In systole the masks take in packed trabeculae too.
_TAUGHT_FROM_LEVEL, _ATRIUM_ABOVE_LEVEL = 0.12, -0.08
_BASAL_LEVEL, _COVERED = 0.35, (0.55, 0.85)
_OFFSETS_MM = (np.arange(SIDE) - (SIDE - 1) / 2 + 1j * (np.arange(SIDE)[:, None] - (SIDE - 1) / 2)) * PIXEL_MM[0]


def of_children(data: Path) -> list[Crescent]:
    """The left ventricle's stack adds the slices on which no right ventricle was drawn."""
    found: list[Crescent] = []
    for folder, phase in ((folder, phase) for folder in children.subjects(data, False) for phase in ("ed", "es")):
        images, masks, pixel_mm = children.read(folder, f"rv_{phase}")
        left = children.read(folder, f"lv_{phase}")[0]
        before, after = children.beyond(images, left)[::-1], children.beyond(images[::-1], left[::-1])
        masks = np.pad(masks, ((len(before), len(after)), (0, 0), (0, 0)))
        spacing_mm = lvtrack.read(folder / f"rv_{phase}.nii.gz").grid.slice_spacing_mm
        for cine, pose in _placed(_stack(np.concatenate([before, images, after]), pixel_mm, spacing_mm)):
            found += _labelled(
                cine, pose, {(0, index): mask for index, mask in enumerate(masks)}, _MASK_EXCESS_MM[phase]
            )
    return found


def siemens(data: Path) -> list[Crescent]:
    """From biv-me's points of the free wall and the septum, on every other frame."""
    ((cine, pose),), points = _placed(lvtrack.read(data / "studies" / "siemens-whole-exam")), defaultdict(list)
    with gzip.open(data / "long-axis" / "siemens-whole-exam-points.csv.gz", "rt") as text:
        for _, frame, kind, *point in csv.reader(text):
            if kind in ("sax_rv_freewall", "sax_rv_septum") and int(frame) % 2 == 0:
                plane_mm, index = cine.grid.locate(np.array(point, float))
                points[int(frame), index].append(complex(*plane_mm))
    masks = {}
    for image, left in points.items():
        loop = [left.pop()]
        while left:  # The points come in no order.
            loop.append(left.pop(int(np.abs(np.array(left) - loop[-1]).argmin())))
        steps_mm = np.abs(np.diff(loop, append=loop[0]))
        if steps_mm.max() < 15 and pose.levels[image] > 0:
            masks[image] = outlines.fill((polar.as_points(np.array(loop)),), cine.grid.shape[1:], cine.grid.pixel_mm)
    return list(_labelled(cine, pose, masks, 0))


def adults(data: Path) -> list[Placed]:
    """Sunnybrook's stacks at ED and at ES, and some frames of its two whole studies."""
    stacks = defaultdict(list)
    for path in sorted((data / "training" / "images").glob("*.png")):
        systolic = not (data / "training" / "epi" / path.name).exists()
        stacks[path.stem.partition("-IM-")[0], systolic].append(np.asarray(Image.open(path).convert("L")))
    cines = [_stack(np.array(images), PIXEL_MM, 9.0) for images in stacks.values() if len(images) > 4]
    for name in ("ge-one-series", "ge-folder-per-slice"):
        whole = lvtrack.read(data / "studies" / name)
        cines.append(Cine(whole.images[::3].copy(), whole.grid))
    return [placed for cine in cines for placed in _placed(cine)]


def taught(stacks: list[Placed], network: Network) -> list[Crescent]:
    """Model-labelled, where both ways of looking agree. The base is left out, and above it nothing counts."""
    found = []
    for cine, unturned in stacks:
        pose, images = facing(network, cine, unturned), np.argwhere(unturned.levels > _TAUGHT_FROM_LEVEL)
        both = np.array([read(network, cine, pose, images, np.full(len(images), flip))[0] for flip in (False, True)])
        window = (_OFFSETS_MM / pose.axis_mm - inputs.RIGHT_WINDOW[0, 0]) / inputs.RIGHT_STEP
        for image, (first, second) in zip(map(tuple, images), both.swapaxes(0, 1), strict=True):
            if np.sum((first > 0) != (second > 0)) < 0.2 * np.sum(first + second > 0) + 8:
                odds = ndimage.map_coordinates(first + second, [window.imag, window.real], order=1, cval=-20)
                inflow = 1 if pose.levels[image] > _BASAL_LEVEL / 2 else np.nan
                found.append(_crescent(cine, pose, image, 0.5 + 0.5 * np.tanh(odds / 3), inflow))
        above = np.argwhere(pose.levels < _ATRIUM_ABOVE_LEVEL)
        found += [_crescent(cine, pose, tuple(image), np.zeros((SIDE, SIDE)), 0) for image in above]
    return found


def _stack(images: np.ndarray, pixel_mm: np.ndarray, spacing_mm: float) -> Cine:
    return Cine(images[None].astype(np.float32), Grid(images.shape, np.zeros(3), np.diag([*pixel_mm, spacing_mm])))


def _placed(cine: Cine) -> list[Placed]:
    """Nothing, if the left ventricle is not found."""
    try:
        return [(cine, RightWindows.of(left_ventricle.segment(cine, Landmarks(), Settings(), silent).lv))]
    except LVTrackError:
        return []


def _labelled(cine: Cine, pose: RightWindows, masks: dict, excess_mm: float) -> Iterator[Crescent]:
    pixel_mm, towards, clash = cine.grid.pixel_mm, 0j, []
    for image, mask in masks.items():
        if 0.15 < pose.levels[image] < 0.55 and mask.any():
            offsets_mm = np.argwhere(mask)[:, ::-1] * pixel_mm @ [1, 1j] - pose.centre_mm[image]
            towards += np.sum(np.exp(1j * np.angle(offsets_mm)))
            clash.append(np.mean(np.abs(offsets_mm) < polar.radius_at(pose.epi_mm[image], np.angle(offsets_mm))))
    if not clash or np.mean(clash) > 0.15:  # The tracker took the right ventricle for the left.
        return
    pose = replace(pose, axis_mm=pose.axis_mm * towards / abs(towards))
    inflow: dict[tuple, float] = {}
    for frame, index in sorted(masks, key=lambda image: -pose.levels[image]):
        # Below the tricuspid plane, a slice's cavity covers that of the next towards the apex.
        below = frame, index + int(np.sign(pose.levels[frame, -1] - pose.levels[frame, 0]))
        inflow[frame, index] = 1.0
        if pose.levels[frame, index] < _BASAL_LEVEL and below in masks:
            covered = masks[frame, index][masks[below]].mean() if masks[below].any() else 0
            inflow[frame, index] = min(np.interp(covered, _COVERED, (0, 1)), inflow[below])
    for image, mask in masks.items():
        depth = outlines.depth_px(mask)
        depth_mm = ndimage.gaussian_filter(depth.astype(np.float32), 0.6)[None] * pixel_mm[0] - excess_mm
        points_mm = polar.as_points(_OFFSETS_MM + pose.centre_mm[image])
        depth_mm = polar.sample_images(depth_mm, pixel_mm, points_mm[None])[0]
        yield _crescent(cine, pose, image, (0.5 + 0.5 * np.tanh(depth_mm)) * mask.any(), inflow[image])


def _crescent(cine: Cine, pose: RightWindows, image: tuple, inside: np.ndarray, inflow: float) -> Crescent:
    left = resampled(cine.images[image], cine.grid.pixel_mm, polar.as_points(pose.centre_mm[image]))
    left = replace(left, level=pose.levels[image], epi_mm=pose.epi_mm[image])
    return Crescent(left, (255 * inside + 0.5).astype(np.uint8), pose.axis_mm, inflow)
