"""The report's colours, as MRML takes them."""

from collections.abc import Mapping

import slicer
from PIL import ImageColor

from LVParticleTrackLib import Nodes
from LVParticleTrackLib.Study import Study
from lvtrack.export.report.window import BORDER_COLOURS, DOUBT_COLOUR

Colour = tuple[float, float, float]


def colour(name: str) -> Colour:
    red, green, blue = ImageColor.getrgb(name)[:3]
    return red / 255, green / 255, blue / 255


def table(study: Study, role: str, title: str, colours: Mapping[str, Colour]) -> slicer.vtkMRMLColorTableNode:
    """One of the study's colour tables, filled with these named colours."""
    node = study.output(role, "vtkMRMLColorTableNode", title)
    with Nodes.modifying(node):
        node.SetTypeToUser()
        node.SetHideFromEditors(False)  # The Save dialog passes over hidden nodes.
        node.SetNumberOfColors(len(colours))
        for row, (name, values) in enumerate(colours.items()):
            node.SetColor(row, name, *values, 1)
    return node


BORDERS = {border: colour(name) for border, name in BORDER_COLOURS.items()}
DOUBTFUL = colour(DOUBT_COLOUR)
WALLS = {
    "anterior": "#e69f00",
    "anteroseptal": "#56b4e9",
    "inferoseptal": "#0072b2",
    "septal": "#0072b2",
    "inferior": "#009e73",
    "inferolateral": "#cc79a7",
    "anterolateral": "#d55e00",
    "lateral": "#d55e00",
}
