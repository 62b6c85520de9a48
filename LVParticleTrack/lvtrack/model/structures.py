"""The one table of the heart's structures. Tracking, editing, exports, pages and Slicer loop over it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Border = Literal["endo", "epi"]


class Tissue(NamedTuple):
    """What lies inside one border of a structure, and outside any border before it.

    key: its segment's ID in Slicer. label: its value in label files.
    code: its value, scheme and meaning in DICOM.
    """

    key: str
    name: str
    label: int
    border: Border
    colour: str
    code: tuple[str, str, str]


@dataclass(frozen=True)
class Structure:
    """A chamber of the heart. Its tissues are listed from the inside out.

    tracker, measurer: the `module:function` that finds it beside the left ventricle, and the one that measures it.
        They are named so that a run imports only those that it uses. docs/architecture.md gives their signatures.
    adapter: the module that learns a lab's convention for it, if one can. `cohort/adapt.py` names its functions.
    """

    key: str
    name: str
    tissues: tuple[Tissue, ...]
    tracker: str = ""
    measurer: str = ""
    adapter: str = ""

    @property
    def adjective(self) -> str:
        return self.name.replace(" ventricle", "-ventricular").replace(" atrium", "-atrial")

    @property
    def borders(self) -> tuple[Border, ...]:
        return tuple(tissue.border for tissue in self.tissues)

    @property
    def has_wall(self) -> bool:
        return "epi" in self.borders

    @property
    def cavity(self) -> Tissue:
        return self.tissues[0]

    def prefix(self, separator: str) -> str:
        """What starts its measures' keys, its flags' codes and its points' labels. The left ventricle's have none."""
        return "" if self is LEFT_VENTRICLE else self.key + separator


LEFT_VENTRICLE = Structure(
    "lv",
    "left ventricle",
    (
        Tissue("cavity", "LV cavity", 1, "endo", "#ff5a4f", ("87878005", "SCT", "Left Ventricle")),
        Tissue("myocardium", "LV myocardium", 2, "epi", "#3fd8a0", ("49848007", "SCT", "Left ventricle myocardium")),
    ),
)
_TABLE = (
    LEFT_VENTRICLE,
    Structure(
        "rv",
        "right ventricle",
        (Tissue("rv-cavity", "RV cavity", 3, "endo", "#b78cff", ("53085002", "SCT", "Right Ventricle")),),
        tracker="lvtrack.tracking.right_ventricle.tracker:track",
        measurer="lvtrack.measures.right:measure",
        adapter="lvtrack.tracking.right_ventricle.adapting",
    ),
    Structure(
        "la",
        "left atrium",
        (Tissue("la-cavity", "LA cavity", 4, "endo", "#ff9f43", ("82471001", "SCT", "Left Atrium")),),
        tracker="lvtrack.tracking.long_axis:left_atrium",
        measurer="lvtrack.measures.atria:measure_left",
    ),
    Structure(
        "ra",
        "right atrium",
        (Tissue("ra-cavity", "RA cavity", 5, "endo", "#4fc3f7", ("73829009", "SCT", "Right Atrium")),),
        tracker="lvtrack.tracking.long_axis:right_atrium",
        measurer="lvtrack.measures.atria:measure_right",
    ),
)
STRUCTURES = {structure.key: structure for structure in _TABLE}
"""Where two overlap, the earlier one holds."""
LV = LEFT_VENTRICLE.key
