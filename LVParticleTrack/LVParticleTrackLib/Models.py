"""The contours and surfaces as model sequences."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

import slicer
import vtk

from LVParticleTrackLib import Palette, Playback, PolyData
from LVParticleTrackLib.Study import Study
from lvtrack.export.naming import other_structures
from lvtrack.model.chamber import Chamber
from lvtrack.model.contours import BORDERS, Border
from lvtrack.model.delineation import Delineation
from lvtrack.model.result import Result
from lvtrack.model.structures import LEFT_VENTRICLE, Structure, Tissue
from lvtrack.model.views import View

CLEAR_WALL_OPACITY = 0.25
Display: TypeAlias = slicer.vtkMRMLModelDisplayNode


def contoursRole(border: Border, structure: Structure = LEFT_VENTRICLE) -> str:
    return f"{_roleStem(border, structure)}Contours"


def surfaceRole(border: Border, structure: Structure = LEFT_VENTRICLE) -> str:
    return f"{_roleStem(border, structure)}Surface"


def showContours(study: Study, delineation: Delineation) -> None:
    """Those of the slice views. Every structure but the left ventricle gets its surface too."""
    for border in BORDERS:
        ribbons = partial(PolyData.ribbons, delineation.lv, border)
        style = partial(_styleWallRibbons, study, border)
        _show(study, contoursRole(border), f"{border}cardial contours", ribbons, style)
    chambers = delineation.in_view()
    for structure in other_structures():
        for tissue in structure.tissues:
            if structure.key in chambers:
                _showTissue(study, chambers[structure.key], tissue)
            else:
                Playback.remove(study, contoursRole(tissue.border, structure))
                Playback.remove(study, surfaceRole(tissue.border, structure))


def showViewContours(
    study: Study, role: str, title: str, structure: Structure, view: View, viewFrames: list[int]
) -> None:
    """A structure's borders in a long-axis view. `viewFrames` are the view's, one for each frame."""

    def ribbons(frame: int) -> vtk.vtkPolyData:
        return PolyData.viewRibbons(structure, view, viewFrames[frame])

    if structure is LEFT_VENTRICLE:
        style = partial(_styleWallRibbons, study, "endo")
    else:
        style = partial(_styleRibbons, Palette.colour(structure.cavity.colour))
    _show(study, role, title, ribbons, style)


def preview(study: Study, chamber: Chamber) -> None:
    """Draw other contours on the current frame, until the next frame or result."""
    for border in chamber.structure.borders:
        if proxy := study.reference(contoursRole(border, chamber.structure)):
            proxy.SetAndObservePolyData(PolyData.ribbons(chamber, border, study.frame))


def showSurfaces(study: Study, result: Result) -> Iterator[None]:
    """The left ventricle in the 3-D view. It pauses after each output."""
    rings = partial(PolyData.rings, result.delineation.lv)
    _show(study, "Rings", "contours in 3-D", rings, partial(_styleRings, study))
    for border in BORDERS:
        yield
        surface = partial(PolyData.wallSurface, result, border)
        opacity = 1 if border == "endo" else CLEAR_WALL_OPACITY
        style = partial(_styleSurface, Palette.BORDERS[border], opacity)
        _show(study, surfaceRole(border), f"{border}cardial surface", surface, style)


def _roleStem(border: Border, structure: Structure) -> str:
    """Such as "Endo" for the left ventricle, and "Rv" for a structure with one border."""
    prefix = structure.prefix("").title()
    return prefix + border.title() if structure.has_wall else prefix


def _showTissue(study: Study, chamber: Chamber, tissue: Tissue) -> None:
    border = tissue.border
    name = tissue.name.removesuffix(" cavity")
    colour = Palette.colour(tissue.colour)

    ribbons = partial(PolyData.ribbons, chamber, border)
    role = contoursRole(border, chamber.structure)
    _show(study, role, f"{name} contours", ribbons, partial(_styleRibbons, colour))

    surface = partial(PolyData.plainSurface, chamber, border)
    role = surfaceRole(border, chamber.structure)
    _show(study, role, f"{name} surface", surface, partial(_styleSurface, colour, CLEAR_WALL_OPACITY))


def _show(
    study: Study,
    role: str,
    title: str,
    polyDataOn: Callable[[int], vtk.vtkPolyData],
    style: Callable[[Display], None],
) -> None:
    with Playback.frameNodes(study, role, "vtkMRMLModelNode", title, style) as nodes:
        for frame, node in enumerate(nodes):
            node.SetAndObservePolyData(polyDataOn(frame))


def _colourByPoint(study: Study, display: Display) -> None:
    table = Palette.table(study, "ContourColours", "contour colours", PolyData.COLOUR_TABLE)
    display.SetActiveScalar(PolyData.COLOUR_ARRAY, vtk.vtkAssignAttribute.POINT_DATA)
    display.SetAndObserveColorNodeID(table.GetID())
    display.SetScalarRangeFlag(display.UseManualScalarRange)
    display.SetScalarRange(0, len(PolyData.COLOUR_TABLE) - 1)
    display.SetScalarVisibility(True)


def _styleWallRibbons(study: Study, border: Border, display: Display) -> None:
    _colourByPoint(study, display)
    _styleRibbons(Palette.BORDERS[border], display)


def _styleRibbons(colour: Palette.Colour, display: Display) -> None:
    display.SetColor(colour)
    display.SetVisibility3D(False)
    display.SetVisibility2D(True)
    display.SetSliceIntersectionThickness(2)


def _styleRings(study: Study, display: Display) -> None:
    _colourByPoint(study, display)
    display.SetLineWidth(2)
    display.SetLighting(False)


def _styleSurface(colour: Palette.Colour, opacity: float, display: Display) -> None:
    display.SetColor(colour)
    display.SetOpacity(opacity)
    display.SetAmbient(0.2)
    display.SetDiffuse(0.8)
    display.SetBackfaceCulling(True)
