"""Pointing slice views and cameras at the heart."""

from dataclasses import dataclass

import numpy as np
import slicer
import slicer.util

from LVParticleTrackLib import Nodes
from lvtrack.editing import ends
from lvtrack.export.report.window import heart_window, key_frames
from lvtrack.measures.septum import find_septum, usual_septum_rad
from lvtrack.model.chamber import Chamber
from lvtrack.model.cine import Cine
from lvtrack.model.contours import DOUBTFUL_SPREAD_MM, ringed
from lvtrack.model.grid import Grid, swap_lps_ras
from lvtrack.model.result import ImageState, Result
from lvtrack.observation.locator import locate

_ROUGH_SIDE_MM = 190.0
_CONTEXT = 1.25
_APEX_LPS = np.array([0.7, -0.55, -0.45])
_SEPTUM_ON_SCREEN = np.array([-0.97, -0.26])  # Left, and a little up.
_PARALLEL = 0.9995


@dataclass(frozen=True, eq=False)
class Focus:
    """Where the heart is, and how to show it.

    centreMm: (2,) plane position. turn: (2, 2) the plane directions of the screen's right and down.
    levels: black and white.
    """

    grid: Grid
    centreMm: np.ndarray
    sideMm: float
    middle: int
    baseFirst: bool
    turn: np.ndarray
    levels: tuple[float, float]

    @property
    def basewards(self) -> np.ndarray:
        return self.grid.normal * (-1 if self.baseFirst else 1)


def focusOn(cine: Cine, result: Result | None) -> Focus:
    """From the contours, or before there are any, from a quick search."""
    if result:
        contours, window = result.contours, heart_window(result)
        middle = int(np.median(np.flatnonzero(contours.present()[result.volumes.ed_frame])))
        centreMm = window.corner_mm + window.side_mm / 2
        sideMm, baseFirst = window.side_mm * _CONTEXT, contours.base_first
    else:
        middle, sideMm = cine.slices // 2, _ROUGH_SIDE_MM
        centreMm = locate(cine, [])[middle]
        baseFirst = not cine.orientation_known or bool(cine.grid.normal @ _APEX_LPS > 0)
    (left, top), (right, bottom) = (np.add(centreMm, [[-45], [45]]) / cine.grid.pixel_mm).clip(0).astype(int)
    heart = cine.images[:, cine.slices // 2, top : bottom + 1, left : right + 1]
    black, white = np.percentile(heart, [0, 99.9]).tolist()
    return Focus(cine.grid, centreMm, sideMm, middle, baseFirst, _turn(cine, result, baseFirst), (black, white))


def _turn(cine: Cine, result: Result | None, baseFirst: bool) -> np.ndarray:
    """Seen from the apex, with the right ventricle on the left. Only whole quarter turns, so pixels stay square on.

    Where the files do not give the patient's axes, the images show the right ventricle, and nothing is mirrored.
    """
    grid, mirrored = cine.grid, False
    if cine.orientation_known:
        septumRad = usual_septum_rad(grid)
        mirrored = bool(np.cross(*grid.steps_mm[:, :2].T) @ grid.normal > 0) == baseFirst
    elif result and ringed(result.delineation.lv.rings)[result.volumes.ed_frame].sum() >= 3:
        septumRad = find_septum(cine, result.delineation.lv.rings, result.volumes.ed_frame)[0]
    else:
        return np.eye(2)
    turns = [np.linalg.matrix_power([[0, 1], [-1, 0]], n) * [1, -1 if mirrored else 1] for n in range(4)]
    return max(turns, key=lambda turn: _SEPTUM_ON_SCREEN @ turn @ [np.cos(septumRad), np.sin(septumRad)]).astype(float)


def showShortAxis(view: slicer.vtkMRMLSliceNode, focus: Focus, toWorld: np.ndarray, index: int) -> None:
    across, down, _, centre = _axes(focus, toWorld, index)
    aim(view, across, -down, centre, focus.sideMm)


def showLongAxis(view: slicer.vtkMRMLSliceNode, focus: Focus, toWorld: np.ndarray, quarterTurns: int) -> None:
    """A cut through the stack, with the base at the top."""
    *inPlane, baseward, centre = _axes(focus, toWorld, focus.middle)
    aim(view, inPlane[quarterTurns], baseward, centre, focus.sideMm)


def aimCamera(camera: slicer.vtkMRMLCameraNode, focus: Focus, toWorld: np.ndarray) -> None:
    """From the side and a little above the base."""
    _, down, baseward, centre = _axes(focus, toWorld, focus.middle)
    lens = camera.GetCamera()
    lens.SetFocalPoint(centre)
    lens.SetPosition(centre + (0.35 * baseward - down) * 2.2 * max(focus.sideMm, 100))
    lens.SetViewUp(baseward)
    lens.OrthogonalizeViewUp()
    camera.ResetClippingRange()


def sliceShown(view: slicer.vtkMRMLSliceNode, grid: Grid, toWorld: np.ndarray) -> int | None:
    """The slice in a view. None if the view is outside the stack, or not parallel to it."""
    world, matrix = Nodes.movedGrid(grid, toWorld), slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())
    normal, centre = (Nodes.rasToLps(matrix[:3, column], np.eye(4)) for column in (2, 3))
    index = round(float(world.from_lps(centre)[1]))
    return index if abs(normal @ world.normal) > _PARALLEL and 0 <= index < grid.shape[0] else None


def goToSlice(view: slicer.vtkMRMLSliceNode, focus: Focus, toWorld: np.ndarray, index: int) -> None:
    """Keep the user's zoom and pan where the view is still on the stack."""
    if sliceShown(view, focus.grid, toWorld) is None:
        showShortAxis(view, focus, toWorld, index)
    else:
        view.JumpSliceByOffsetting(*_axes(focus, toWorld, index)[3])


def baseLevel(chamber: Chamber, frame: int) -> float:
    """The fractional slice up to which the ventricle counts at its base."""
    depth = ends.depths(chamber.share[[frame], chamber.axis.base_to_apex])[0]
    return chamber.axis.rank(float(depth) - 0.5)


def levelLine(view: slicer.vtkMRMLSliceNode, focus: Focus, toWorld: np.ndarray, level: float) -> np.ndarray | None:
    """(2, 3) LPS ends of the line in which a fractional slice crosses a view. None unless the view is square to it."""
    own = np.linalg.inv(toWorld) @ slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())
    along = np.cross(swap_lps_ras(own[:3, 2]), focus.grid.normal)
    if np.linalg.norm(along) < _PARALLEL:
        return None
    return focus.grid.to_lps(focus.centreMm, level) + np.outer([-0.5, 0.5], along) * focus.sideMm


def pairOfFrames(result: Result, frame: int) -> list[int]:
    """ED and ES. Any other frame takes the place of the one that it is more like, so it is never out of sight."""
    pair, cavityMl = list(dict.fromkeys(key_frames(result).values())), result.volumes.cavity_ml
    if frame not in pair:
        pair[np.abs(cavityMl[pair] - cavityMl[frame]).argmin()] = frame
    return pair


def doubtfulImages(result: Result) -> list[tuple[int | None, int | None]]:
    """(frame, slice) of each flag that names either, then each other slice's frame with the most doubtful contour."""
    places = [(flag.frame, flag.slice) for flag in result.flags if (flag.frame, flag.slice) != (None, None)]
    contours = result.contours
    if contours.spread_mm is not None:
        drawn = np.stack([contours.endo_mm, contours.epi_mm], axis=2) > 0
        doubts = ((contours.spread_mm > DOUBTFUL_SPREAD_MM) & drawn).sum(axis=(2, 3))
        doubts *= result.image_states != ImageState.ACCEPTED
        flagged = {index for _, index in places}
        worstFirst = np.argsort(-doubts.max(axis=0), kind="stable").tolist()
        places += [(int(doubts[:, n].argmax()), n) for n in worstFirst if doubts[:, n].any() and n not in flagged]
    return list(dict.fromkeys(places))


def _axes(focus: Focus, toWorld: np.ndarray, index: int) -> tuple[np.ndarray, ...]:
    """World RAS unit vectors to the screen's right and down and towards the base, and the heart's centre on a slice."""
    grid = focus.grid
    inPlane = focus.turn @ grid.axes.T
    directions = np.vstack([inPlane, focus.basewards])
    turned = Nodes.lpsToRas(directions, toWorld) - toWorld[:3, 3]
    return *turned, Nodes.lpsToRas(grid.to_lps(focus.centreMm, index), toWorld)


def aim(view: slicer.vtkMRMLSliceNode, right: np.ndarray, up: np.ndarray, centre: np.ndarray, sideMm: float) -> None:
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([right, up, np.cross(right, up), centre])
    width, height, _ = view.GetDimensions()
    mmPerPixel = sideMm / max(min(width, height), 1)
    with Nodes.modifying(view):
        slicer.util.updateVTKMatrixFromArray(view.GetSliceToRAS(), matrix)
        view.SetXYZOrigin(0, 0, 0)
        view.SetFieldOfView(width * mmPerPixel, height * mmPerPixel, view.GetFieldOfView()[2])
        view.UpdateMatrices()
