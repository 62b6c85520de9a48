"""The adults' cines, labelled from the basal drawings, this folder's tables and release 0.2.0's contours."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import ndimage, spatial

import lvtrack
from lvtrack.model import outlines
from lvtrack.model.contours import CAVITY, MYOCARDIUM
from lvtrack.observation.heart import Region
from training import exams
from training.heart import labels
from training.heart.first_labels import SIEMENS, SLICE_SPACING_MM
from training.heart.labels import SIDE, LabelledCine
from training.heart.resampling import resampled

_FRAME_STEP = 2
"""Neighbouring frames are nearly alike, so ED, ES and every other frame are kept."""
_PART_SLICE_MM = 3.5
"""An image this near the mitral plane shows both the ventricle and what lies beyond it."""
_OUTFLOW_TRACT_MM = 20.0
"""No outflow tract reaches further above the tricuspid plane."""
_LEFT_BASE_RADIUS_MM = 40.0
_PIXELS = np.moveaxis(np.mgrid[:SIDE, :SIDE][::-1], 0, -1)
"""(rows, columns, 2) each pixel's (x, y)."""


def sunnybrook(data: Path, first_labels: Path) -> Iterator[LabelledCine]:
    planes = labels.valve_planes()
    for stack in exams.stacks(data):
        if stack.name in planes:
            yield _labelled_stack(stack, planes[stack.name], dict(np.load(first_labels / f"{stack.name}.npz")))


def siemens(data: Path, first_labels: Path) -> LabelledCine:
    """Its slices are too far apart to place a valve, so only those that count on every frame are kept."""
    scan = lvtrack.read(data / "studies" / SIEMENS)
    first = {name: array[::_FRAME_STEP] for name, array in np.load(first_labels / f"{SIEMENS}.npz").items()}
    slices = np.flatnonzero((first["right_share"] == 1).all(axis=0))
    areas = (first["left"][0, slices] == CAVITY).sum(axis=(1, 2))
    slices = slices if areas[0] > areas[-1] else slices[::-1]
    centre = np.array(ndimage.center_of_mass(first["left"][0].any(axis=0)))

    def on_canvas(array: np.ndarray) -> np.ndarray:
        return resampled(array[:, slices], scan.grid.pixel_mm[0], centre)

    images = on_canvas(scan.images[::_FRAME_STEP])
    images = np.clip(255 * images / np.percentile(images, 99.8), 0, 255).astype(np.uint8)
    cavity, wall = (on_canvas(first["left"] == tissue) > 0.5 for tissue in (CAVITY, MYOCARDIUM))
    right = on_canvas(first["right"]) > 0.5
    volumes = cavity.sum(axis=(1, 2, 3))
    contraction = (volumes.max() - volumes) / np.ptp(volumes)
    cine = LabelledCine.unlabelled("adult", images, np.full((*images.shape[:2], 2), np.nan), contraction)
    for frame, index in np.ndindex(images.shape[:2]):
        cine.label((frame, index), Region.LEFT_VENTRICLE, cavity[frame, index])
        cine.label((frame, index), Region.LEFT_WALL, wall[frame, index])
        cine.label_right_ventricle((frame, index), right[frame, index], float(np.median(images[frame][wall[frame]])))
    return cine


def _labelled_stack(stack: exams.Stack, planes: np.ndarray, first: dict[str, np.ndarray]) -> LabelledCine:
    ed, es = stack.phase_frames["ed"], stack.phase_frames["es"]
    frames = sorted({ed, es, *range(es % _FRAME_STEP, exams.FRAMES, _FRAME_STEP)})
    contraction = _contraction(first["left"][:, int(planes[0, 1]) + 2 :], ed, es)[frames]
    depth_mm = labels.depths_mm(planes, contraction, stack.images.shape[1], SLICE_SPACING_MM)
    cine = LabelledCine.unlabelled("adult", stack.images[frames], depth_mm, contraction)
    drawings = {(drawing.frame, drawing.slice): drawing for drawing in stack.drawings}
    vessels = [row for row in labels.read_table("vessels.csv") if row["stack"] == stack.name]

    for place, index in np.ndindex(depth_mm.shape[:2]):
        image = place, index
        stored = frames[place], index
        nearest_phase = es if contraction[place] > 0.5 else ed, index
        muscle = _muscle(stack.images[stored[0]], first["left"][stored[0]] == MYOCARDIUM, index)
        _label_left(cine, image, first["left"][stored], nearest_phase not in stack.wrong_contours["lv"])
        tricuspid_mm = depth_mm[image][1]
        if stored in drawings:
            own_vessels = [row for row in vessels if (int(row["frame"]), int(row["slice"])) == stored]
            _label_drawn(cine, image, drawings[stored], own_vessels, muscle)
        elif tricuspid_mm < -_OUTFLOW_TRACT_MM:
            cine.label(image, Region.RIGHT_VENTRICLE, False)
            cine.label(image, Region.RIGHT_BLOOD, False)
        elif tricuspid_mm > _PART_SLICE_MM and nearest_phase not in stack.wrong_contours["rv"]:
            past_apex = not first["right_share"][stored[0], index:].any()
            if first["right_share"][stored] == 1 or past_apex:
                cine.label_right_ventricle(image, first["right"][stored], muscle)
    return cine


def _contraction(left: np.ndarray, ed: int, es: int) -> np.ndarray:
    """(frames,) from the labels of slices that stay in the ventricle."""
    volumes = (left == CAVITY).sum(axis=(1, 2, 3))
    contraction = np.clip((volumes[ed] - volumes) / (volumes[ed] - volumes[es]), 0.02, 0.98)
    contraction[[ed, es]] = 0, 1
    return contraction


def _muscle(images: np.ndarray, wall: np.ndarray, index: int) -> float:
    """The grey of the left ventricle's wall on the nearest slice that has one."""
    walled = np.flatnonzero(wall.any(axis=(1, 2)))
    nearest = walled[np.abs(walled - index).argmin()]
    return float(np.median(images[nearest][wall[nearest]]))


def _label_left(cine: LabelledCine, image: tuple[int, int], left: np.ndarray, trusted: bool) -> None:
    """On a part slice the ventricle is the blood that its wall embraces, and the rest is atrium or aorta."""
    mitral_mm = cine.depth_mm[image][0]
    cavity = left == CAVITY
    wall = left == MYOCARDIUM
    if mitral_mm < -_PART_SLICE_MM:
        cine.label(image, Region.LEFT_VENTRICLE, False)
        cine.label(image, Region.LEFT_ATRIUM_OR_AORTA, cavity, known=cavity)
    elif trusted and mitral_mm > _PART_SLICE_MM and (left.any() or mitral_mm > 5 * SLICE_SPACING_MM):
        cine.label(image, Region.LEFT_VENTRICLE, cavity)
        cine.label(image, Region.LEFT_WALL, wall)
    elif trusted and wall.sum() > 20:
        embraced = spatial.Delaunay(_PIXELS[wall]).find_simplex(_PIXELS) >= 0
        cine.label(image, Region.LEFT_VENTRICLE, cavity & embraced)
        cine.label(image, Region.LEFT_WALL, wall)
        cine.label(image, Region.LEFT_ATRIUM_OR_AORTA, cavity & ~embraced, known=left > 0)


def _label_drawn(
    cine: LabelledCine,
    image: tuple[int, int],
    drawing: exams.BasalDrawing,
    vessels: list[dict[str, str]],
    muscle: float,
) -> None:
    drawn = {name: np.zeros((SIDE, SIDE), bool) for name in ("rv", "outflow", "ra", "la", "aorta", "pulmonary_artery")}
    for name, points in drawing.outlines:
        drawn[name] |= outlines.fill((points,), (SIDE, SIDE), np.ones(2))
    for row in vessels:
        drawn[row["vessel"]] = np.linalg.norm(_PIXELS - [float(row["x"]), float(row["y"])], axis=-1) < float(
            row["radius"]
        )

    mitral_mm, tricuspid_mm = cine.depth_mm[image]
    cine.label_right_ventricle(image, drawn["rv"] | drawn["outflow"], muscle)
    cine.label(image, Region.RIGHT_ATRIUM, drawn["ra"])
    cine.label(image, Region.PULMONARY_ARTERY, drawn["pulmonary_artery"])
    # Where the tract has only just joined the body, the drawing does not part them.
    undivided = drawn["rv"] & (tricuspid_mm < 0) & (not drawn["outflow"].any())
    cine.label(image, Region.OUTFLOW_TRACT, drawn["outflow"], known=~undivided)

    if mitral_mm < _PART_SLICE_MM:
        beyond = drawn["la"] | drawn["aorta"] | cine.inside[image][Region.LEFT_ATRIUM_OR_AORTA]
        # Between the atrium and the aorta lies blood that was not drawn.
        far = labels.depth_inside_mm(beyond) < -_LEFT_BASE_RADIUS_MM if beyond.any() else False
        right_heart = drawn["rv"] | drawn["outflow"] | drawn["ra"] | drawn["pulmonary_artery"]
        both_drawn = drawn["la"].any() and drawn["aorta"].any()
        known = cine.known[image][Region.LEFT_ATRIUM_OR_AORTA] | beyond | far | right_heart | both_drawn
        cine.label(image, Region.LEFT_ATRIUM_OR_AORTA, beyond, known)
        cine.inside[image][Region.LEFT_VENTRICLE] &= ~beyond
