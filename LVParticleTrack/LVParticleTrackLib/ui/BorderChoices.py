"""The rows of the border box, from the table of structures."""

from typing import NamedTuple

from slicer.i18n import tr as _

from lvtrack.export.naming import structures_of
from lvtrack.model.result import Result
from lvtrack.model.structures import LEFT_VENTRICLE, LV, Border, Structure


class BorderChoice(NamedTuple):
    """`structure` is its key. With no `border`, the one nearest to the pointer is meant."""

    title: str
    structure: str
    border: Border | None


def borderChoices(result: Result | None) -> list[BorderChoice]:
    """Those of each structure that the result has in the stack."""
    choices = [BorderChoice(_("Nearest"), LV, None)]
    for structure in structures_of(result) if result else [LEFT_VENTRICLE]:
        for border in structure.borders:
            choices.append(BorderChoice(_title(structure, border), structure.key, border))
    return choices


def _title(structure: Structure, border: Border) -> str:
    if structure is LEFT_VENTRICLE:
        return _("Endo") if border == "endo" else _("Epi")
    initials = structure.key.upper()
    return f"{initials} {border}" if structure.has_wall else initials
