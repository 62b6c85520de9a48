"""The contours and surfaces as model sequences."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray

from LVParticleTrackLib import Palette, Playback
from LVParticleTrackLib.Study import Study
from lvtrack.export.meshes import Mesh, at_points, surface
from lvtrack.model.chamber import Chamber
from lvtrack.model.contours import BORDERS, Border
from lvtrack.model.delineation import Delineation
from lvtrack.model.grid import swap_lps_ras
from lvtrack.model.result import Result
from lvtrack.model.structures import LEFT_VENTRICLE, STRUCTURES, Structure, Tissue
from lvtrack.model.views import View

CONTOUR_ROLES: dict[Border, str] = {"endo": "EndoContours", "epi": "EpiContours"}
SURFACE_ROLES: dict[Border, str] = {"endo": "EndoSurface", "epi": "EpiSurface"}
RINGS_ROLE = "Rings"
STRAIN_ARRAYS = {"circumferential": "Circumferential strain", "radial": "Radial strain"}
CLEAR_WALL_OPACITY = 0.25
_COLOURS = "Colour"
_TABLE = {"endo": Palette.BORDERS["endo"], "doubtful": Palette.DOUBT, "epi": Palette.BORDERS["epi"]}
"""Doubt lies between the borders, so that interpolating from either to it passes no other colour."""
_CAP_GAP_MM = 0.1
_RIBBON_SLICES = 0.499  # Just short of half, so that a view midway between two slices does not cut both.
Display: TypeAlias = slicer.vtkMRMLModelDisplayNode


def roleOf(structure: Structure, border: Border, output: str) -> str:
    """Such as "EndoContours" for the left ventricle, and "RvSurface" for a structure with one border."""
    return structure.prefix("").title() + (border.title() if structure.has_wall else "") + output


def showContours(study: Study, delineation: Delineation) -> None:
    """A line that lies in a slice view's plane is not drawn, so each contour is a ribbon as tall as its slice."""
    for border in BORDERS:
        shape, style = partial(_ribbons, delineation.lv, border), partial(_styleRibbons, study, border)
        _show(study, CONTOUR_ROLES[border], f"{border}cardial contours", shape, style)
    chambers = delineation.in_view()
    for structure in STRUCTURES.values():
        for tissue in () if structure is LEFT_VENTRICLE else structure.tissues:
            _showFurther(study, structure, tissue, chambers.get(structure.key))


def showViewContours(study: Study, role: str, title: str, view: View, frames: list[int], key: str) -> None:
    """A structure's borders in a long-axis view, as ribbons. `frames` are its own, one for each of the cine's."""
    grid, structure, curvesMm = view.cine.grid, STRUCTURES[key], view.curves_mm(key)
    count = curvesMm.shape[2]
    colours = np.repeat([list(_TABLE).index(border) for border in structure.borders], count)[:, None].astype(np.float32)
    low = np.arange(len(colours)).reshape(-1, count)[:, :-1].ravel()

    def shape(frame: int) -> vtk.vtkPolyData:
        return _ribbon(grid.to_lps(curvesMm[frames[frame]].reshape(-1, 2), 0), colours, grid.normal, low, low + 1)

    if structure is LEFT_VENTRICLE:
        _show(study, role, title, shape, partial(_styleRibbons, study, "endo"))
    else:
        _show(study, role, title, shape, partial(_stylePlainRibbons, Palette.colour(structure.cavity.colour)))


def _showFurther(study: Study, structure: Structure, tissue: Tissue, chamber: Chamber | None) -> None:
    """One border of a structure beside the left ventricle: its contours and surface, or neither."""
    contoursRole, surfaceRole = (roleOf(structure, tissue.border, output) for output in ("Contours", "Surface"))
    if chamber is None:
        Playback.remove(study, contoursRole)
        Playback.remove(study, surfaceRole)
        return

    def surfaceOn(frame: int) -> vtk.vtkPolyData:
        return _withNormals(surface(chamber, tissue.border, frame), {})

    title, colour = tissue.name.removesuffix(" cavity"), Palette.colour(tissue.colour)
    ribbonsOn = partial(_ribbons, chamber, tissue.border)
    _show(study, contoursRole, f"{title} contours", ribbonsOn, partial(_stylePlainRibbons, colour))
    _show(study, surfaceRole, f"{title} surface", surfaceOn, partial(_styleClearSurface, colour))


def preview(study: Study, chamber: Chamber) -> None:
    """Draw other contours on the current frame, until the next frame or result."""
    for border in chamber.structure.borders:
        if proxy := study.reference(roleOf(chamber.structure, border, "Contours")):
            proxy.SetAndObservePolyData(_ribbons(chamber, border, study.frame))


def showSurfaces(study: Study, result: Result) -> Iterator[None]:
    """Everything in the 3-D view. It pauses after each output."""
    _show(study, RINGS_ROLE, "contours in 3-D", partial(_rings, result.delineation.lv), partial(_styleRings, study))
    for border in BORDERS:
        yield
        title = f"{border}cardial surface"
        _show(study, SURFACE_ROLES[border], title, partial(_surface, result, border), partial(_styleSurface, border))


def _show(
    study: Study, role: str, title: str, shape: Callable[[int], vtk.vtkPolyData], style: Callable[[Display], None]
) -> None:
    with Playback.frameNodes(study, role, "vtkMRMLModelNode", title, style) as nodes:
        for frame, node in enumerate(nodes):
            node.SetAndObservePolyData(shape(frame))


def _loops(chamber: Chamber, borders: tuple[Border, ...], frame: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """LPS points (n, 3), their rows in the colour table (n, 1), and the number of the point that follows each (n,)."""
    pointsMm, colours, sizes = [np.zeros((0, 3))], [np.zeros(0)], []
    for border in borders:
        loops = [
            (n, loop)
            for n in np.flatnonzero(chamber.share[frame]).tolist()
            for loop in chamber.outline(border, frame, n)
        ]
        if loops:
            sizes += [len(loop) for _, loop in loops]
            slices, planeMm = (
                np.repeat([n for n, _ in loops], sizes[-len(loops) :]),
                np.vstack([loop for _, loop in loops]),
            )
            doubtful = chamber.doubtful(border, frame, slices, planeMm)
            pointsMm.append(chamber.grid.to_lps(planeMm, slices))
            colours.append(np.where(doubtful, list(_TABLE).index("doubtful"), list(_TABLE).index(border)))
    ahead = np.arange(sum(sizes)) + 1
    ahead[np.cumsum(sizes, dtype=int) - 1] -= np.array(sizes, int)
    return np.vstack(pointsMm), np.concatenate(colours)[:, None].astype(np.float32), ahead


def _ribbons(chamber: Chamber, border: Border, frame: int) -> vtk.vtkPolyData:
    pointsMm, colours, ahead = _loops(chamber, (border,), frame)
    shape = _ribbon(pointsMm, colours, chamber.grid.steps_mm[:, 2] * _RIBBON_SLICES, np.arange(len(ahead)), ahead)
    if chamber.structure is not LEFT_VENTRICLE:  # Slicer would replace its one colour by a map of any scalars.
        shape.GetPointData().RemoveArray(_COLOURS)
    return shape


def _ribbon(
    pointsMm: np.ndarray, colours: np.ndarray, halfMm: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> vtk.vtkPolyData:
    shape = _polyData(np.stack([pointsMm - halfMm, pointsMm + halfMm]), {_COLOURS: np.stack([colours, colours])})
    shape.SetPolys(_cells(np.column_stack([starts, ends, ends + len(pointsMm), starts + len(pointsMm)])))
    return shape


def _rings(chamber: Chamber, frame: int) -> vtk.vtkPolyData:
    pointsMm, colours, ahead = _loops(chamber, BORDERS, frame)
    shape = _polyData(pointsMm, {_COLOURS: colours})
    shape.SetLines(_cells(np.column_stack([np.arange(len(ahead)), ahead])))
    return shape


def _surface(result: Result, border: Border, frame: int) -> vtk.vtkPolyData:
    mesh, arrays = surface(result.delineation.lv, border, frame), {}
    for direction, name in STRAIN_ARRAYS.items():
        if mesh.triangles.size and (strain := getattr(result.strain, direction, None)):
            percent = at_points(strain.wall_percent[frame], result.delineation.lv, border, frame)
            arrays[name] = percent.astype(np.float32)[:, None]
    pointsMm = mesh.points_mm
    if border == "endo":  # Caps in one plane would flicker through each other.
        depthMm = pointsMm @ result.contours.grid.normal
        inside = depthMm.clip(depthMm.min(initial=np.inf) + _CAP_GAP_MM, depthMm.max(initial=-np.inf) - _CAP_GAP_MM)
        pointsMm = pointsMm + np.outer(inside - depthMm, result.contours.grid.normal)
    return _withNormals(Mesh(pointsMm, mesh.triangles), arrays)


def _withNormals(mesh: Mesh, arrays: dict[str, np.ndarray]) -> vtk.vtkPolyData:
    shape = _polyData(mesh.points_mm, arrays)
    shape.SetPolys(_cells(mesh.triangles))
    normals = vtk.vtkTriangleMeshPointNormals()
    normals.SetInputData(shape)
    normals.Update()
    return normals.GetOutput()


def _polyData(pointsLps: np.ndarray, arrays: dict[str, np.ndarray]) -> vtk.vtkPolyData:
    shape, points = vtk.vtkPolyData(), vtk.vtkPoints()
    points.SetData(numpy_to_vtk(swap_lps_ras(pointsLps).reshape(-1, 3).astype(np.float32), deep=True))
    shape.SetPoints(points)
    for name, values in arrays.items():
        array = numpy_to_vtk(values.reshape(-1, values.shape[-1]), deep=True)
        array.SetName(name)
        shape.GetPointData().AddArray(array)
    if _COLOURS in arrays:
        shape.GetPointData().SetActiveScalars(_COLOURS)
    return shape


def _cells(corners: np.ndarray) -> vtk.vtkCellArray:
    cells, offsets = vtk.vtkCellArray(), np.arange(len(corners) + 1) * corners.shape[1]
    cells.SetData(*(numpy_to_vtkIdTypeArray(part.astype(np.int64).ravel(), deep=True) for part in (offsets, corners)))
    return cells


def _useOwnColours(study: Study, display: Display) -> None:
    display.SetActiveScalar(_COLOURS, vtk.vtkAssignAttribute.POINT_DATA)
    display.SetAndObserveColorNodeID(Palette.table(study, "ContourColours", "contour colours", _TABLE).GetID())
    display.SetScalarRangeFlag(display.UseManualScalarRange)
    display.SetScalarRange(0, len(_TABLE) - 1)
    display.SetScalarVisibility(True)


def _styleRibbons(study: Study, border: Border, display: Display) -> None:
    _useOwnColours(study, display)
    _stylePlainRibbons(Palette.BORDERS[border], display)


def _stylePlainRibbons(colour: Palette.Colour, display: Display) -> None:
    display.SetColor(colour)
    display.SetVisibility3D(False)
    display.SetVisibility2D(True)
    display.SetSliceIntersectionThickness(2)


def _styleClearSurface(colour: Palette.Colour, display: Display) -> None:
    _styleSurface("epi", display)
    display.SetColor(colour)


def _styleRings(study: Study, display: Display) -> None:
    _useOwnColours(study, display)
    display.SetLineWidth(2)
    display.SetLighting(False)


def _styleSurface(border: Border, display: Display) -> None:
    display.SetColor(Palette.BORDERS[border])
    display.SetOpacity(1 if border == "endo" else CLEAR_WALL_OPACITY)
    display.SetAmbient(0.2)
    display.SetDiffuse(0.8)
    display.SetBackfaceCulling(True)
