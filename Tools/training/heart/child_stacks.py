"""A child's four stacks, one for each ventricle and phase, put back together as one cine of ED and ES."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from lvtrack.observation.heart import Region
from training import children
from training.heart import labels
from training.heart.labels import LabelledCine
from training.heart.resampling import resampled

PHASES = ("ed", "es")
_MASK_EXCESS_MM = (0.5, 1.2)
"""The masks are generous, and more so at ES."""
_WALL_MM = 4.0
_ADULT_CAVITY_RADIUS_MM = 29.0
_CUT_MASKS_MM = 15.0
"""Down to this depth below the tricuspid plane, a mask may end in a straight cut through blood."""
_BESIDE_MM = 20.0
_MISFILED_GROWTH = 3.0
"""A few stacks hold a basal slice after the apex. Its cavity is over this many times the one before."""


@dataclass(frozen=True, eq=False)
class ChildCine:
    """Arrays start with (2, slices): ED and ES, from base to apex.

    acquired: the images that one of the stacks holds. The others are blank.
    """

    images: np.ndarray
    left: np.ndarray
    right: np.ndarray
    acquired: np.ndarray
    pixel_mm: float
    slice_spacing_mm: float


def read_cine(folder: Path) -> ChildCine:
    stacks = {(side, phase): children.read(folder, f"{side}_{phase}")[:2] for side in ("lv", "rv") for phase in PHASES}
    areas = stacks["lv", "ed"][1].sum(axis=(1, 2))
    if areas[:3].sum() < areas[-3:].sum():
        stacks = {key: (images[::-1], masks[::-1]) for key, (images, masks) in stacks.items()}
    stacks = {key: _without_misfiled(*stack) for key, stack in stacks.items()}

    starts = {("rv", "ed"): 0, ("rv", "es"): _offset(stacks["rv", "ed"][0], stacks["rv", "es"][0])}
    for phase in PHASES:
        starts["lv", phase] = starts["rv", phase] + _offset(stacks["rv", phase][0], stacks["lv", phase][0])
    first = min(starts.values())
    slices = max(starts[key] + len(images) for key, (images, _) in stacks.items()) - first

    shape = (len(PHASES), slices, *stacks["lv", "ed"][0].shape[1:])
    cine = np.zeros(shape, np.uint8)
    cavities = {"lv": np.zeros(shape, bool), "rv": np.zeros(shape, bool)}
    for (side, phase), (images, masks) in stacks.items():
        start = starts[side, phase] - first
        place = PHASES.index(phase), slice(start, start + len(images))
        cine[place] = images
        cavities[side][place] = masks
    pixel_mm, _, spacing_mm = sitk.ReadImage(folder / "rv_ed.nii.gz").GetSpacing()
    return ChildCine(cine, cavities["lv"], cavities["rv"], cine.max(axis=(2, 3)) > 0, pixel_mm, spacing_mm)


def _without_misfiled(images: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    misfiled = masks[-1].sum() > _MISFILED_GROWTH * masks[-2].sum()
    return (images[:-1], masks[:-1]) if misfiled else (images, masks)


def _offset(reference: np.ndarray, images: np.ndarray) -> int:
    """The slice of `reference` at which `images` start, by their content. It may lie before the first."""
    rows = np.concatenate([reference, images]).reshape(len(reference) + len(images), -1)
    correlations = np.corrcoef(rows)[len(reference) :, : len(reference)]
    return max(range(-3, min(7, len(reference) - 2)), key=lambda offset: _mean_diagonal(correlations, offset))


def _mean_diagonal(matrix: np.ndarray, offset: int) -> float:
    diagonal = np.diagonal(matrix, offset)
    return float(diagonal.mean()) if len(diagonal) > 1 else -1.0


def labelled_children(data: Path) -> Iterator[LabelledCine]:
    """Those that are not set aside, and whose valve planes could be placed."""
    planes = labels.valve_planes()
    for folder in children.subjects(data, set_aside=False):
        if folder.name in planes:
            yield _labelled(read_cine(folder), planes[folder.name])


def _labelled(child: ChildCine, planes: np.ndarray) -> LabelledCine:
    centre = np.array(ndimage.center_of_mass((child.left | child.right).any(axis=(0, 1))))
    images = np.clip(resampled(child.images, child.pixel_mm, centre), 0, 255).astype(np.uint8)
    left, right = (resampled(masks, child.pixel_mm, centre) > 0.5 for masks in (child.left, child.right))
    contraction = np.array([0.0, 1.0])
    # Depths are as they would be in a heart of an adult's size.
    radius_mm = child.pixel_mm * np.sqrt(child.left[0].sum(axis=(1, 2)).max() / np.pi)
    spacing_mm = child.slice_spacing_mm * max(_ADULT_CAVITY_RADIUS_MM / radius_mm, 1)
    depth_mm = labels.depths_mm(planes, contraction, images.shape[1], spacing_mm)
    cine = LabelledCine.unlabelled("child", images, depth_mm, contraction)

    left_mm = np.reshape([labels.depth_inside_mm(mask) for mask in left.reshape(-1, *left.shape[2:])], left.shape)
    wall = (left_mm < 0) & (left_mm > -_WALL_MM) & ~right
    muscle = float(np.percentile(images[wall], 40))
    for phase, index in np.argwhere(child.acquired):
        image = phase, index
        cavity = labels.depth_inside_mm(right[image]) > _MASK_EXCESS_MM[phase]
        cine.label_right_ventricle(image, cavity, muscle)
        if depth_mm[image][1] < _CUT_MASKS_MM:
            cine.known[image][: Region.OUTFLOW_TRACT] &= ~_blood_beside(
                images[image], right[image], left[image], muscle
            )
        is_ventricle = depth_mm[image][0] > 0
        cine.label(image, Region.LEFT_VENTRICLE, (left_mm[image] > _MASK_EXCESS_MM[phase]) & is_ventricle)
        cine.label(image, Region.LEFT_WALL, wall[image], known=False)  # It serves only to tell the muscle's grey.
    return cine


def _blood_beside(image: np.ndarray, right: np.ndarray, left: np.ndarray, muscle: float) -> np.ndarray:
    """Blood that runs on from the right ventricle's mask. The adults' drawings say what that is."""
    if not right.any():
        return right
    bright = (image > (muscle + np.percentile(image[right], 80)) / 2) & ~left
    near = labels.depth_inside_mm(right) > -_BESIDE_MM
    joined = ndimage.binary_propagation(right & bright, mask=bright & near)
    return ndimage.binary_dilation(joined & ~ndimage.binary_dilation(right), iterations=3)
