"""What the exports call a result's structures and their parts. All of it follows from the table of structures."""

from collections.abc import Sequence

from lvtrack.model.flags import SHORT_AXIS
from lvtrack.model.result import Result
from lvtrack.model.structures import LEFT_VENTRICLE, STRUCTURES, Border, Structure, Tissue


def structures_of(result: Result, view: str = SHORT_AXIS) -> list[Structure]:
    """Those in one view, in the table's order. The left ventricle is first."""
    return [chamber.structure for chamber in result.delineation.in_view(view).values()]


def tissues_of(result: Result, view: str = SHORT_AXIS) -> list[Tissue]:
    return [tissue for structure in structures_of(result, view) for tissue in structure.tissues]


def other_structures() -> list[Structure]:
    """Every row of the table but the left ventricle's."""
    return [structure for structure in STRUCTURES.values() if structure is not LEFT_VENTRICLE]


def structure_of(key: str) -> Structure:
    """The structure that a measure describes, by the start of its key."""
    if key in ("tapse_mm", "tricuspid_descent_mm"):
        return STRUCTURES["rv"]
    for structure in other_structures():
        if key.startswith(structure.prefix("_")):
            return structure
    return LEFT_VENTRICLE


def border_name(structure: Structure, border: Border) -> str:
    """In tables and file names. A structure with one border gives it its own key."""
    return structure.prefix("-") + border if structure.has_wall else structure.key


def title(structures: Sequence[Structure]) -> str:
    """One structure's name, or the initials of several."""
    if len(structures) == 1:
        return structures[0].name.capitalize()
    *others, last = (structure.key.upper() for structure in structures)
    return f"{', '.join(others)} and {last}"


def dice_key(structure: Structure) -> str:
    """Where a comparison holds the Dice of a structure other than the left ventricle."""
    return f"{structure.key}_dice"


def dice_label(structure: Structure) -> str:
    return f"{structure.key.upper()} Dice"
