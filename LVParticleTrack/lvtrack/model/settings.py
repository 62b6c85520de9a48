"""What the user may choose."""

from dataclasses import dataclass
from numbers import Integral

from lvtrack.model.errors import LVTrackError
from lvtrack.model.lab_model import LabModel
from lvtrack.model.structures import STRUCTURES

METHODS = ("particle", "imanirad2006", "zhu2008")
LONG_AXIS_VIEWS = ("2ch", "3ch", "4ch")
PAPILLARY_CONVENTIONS = ("cavity", "mass")


@dataclass(frozen=True)
class Settings:
    """`papillary` says what the papillary muscles count as. `enhanced_resampling` concerns `imanirad2006` alone.

    model: a lab's own convention, for the default method. If it counts the papillary muscles as mass, so do these.
    long_axis: whether the default method uses the exam's long-axis views.
    repairs: whether the default method repairs slices that are late, still, repeated or lost.
    views: the only ones that it may use, by name.
    rv, atria: whether to find the right ventricle too, and both atria. structures: the keys of any others to find.
    """

    method: str = "particle"
    seed: int = 0
    strain: bool = False
    papillary: str = "cavity"
    enhanced_resampling: bool = False
    model: LabModel | None = None
    long_axis: bool = True
    rv: bool = False
    structures: tuple[str, ...] = ()
    repairs: bool = True
    atria: bool = False
    views: tuple[str, ...] = LONG_AXIS_VIEWS

    def __post_init__(self) -> None:
        if self.model is not None and not (isinstance(self.model, LabModel) and self.method == "particle"):
            raise LVTrackError("A model is one that `lvtrack adapt` wrote, and it serves the method `particle` alone.")
        if self.model and self.model.papillary == "mass":
            object.__setattr__(self, "papillary", "mass")
        for name, allowed in (("method", METHODS), ("papillary", PAPILLARY_CONVENTIONS)):
            if not isinstance(getattr(self, name), str) or getattr(self, name) not in allowed:
                raise LVTrackError(f"Unknown {name} {getattr(self, name)!r}. Choose one of: {', '.join(allowed)}.")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise LVTrackError(f"The seed is {self.seed!r}. Choose a whole number from 0 up.")
        for name in ("strain", "enhanced_resampling", "long_axis", "rv", "repairs", "atria"):
            if getattr(value := getattr(self, name), "ndim", 0) or value not in (True, False, None):
                raise LVTrackError(f"`{name}` is {value!r}. Give True or False.")
        trackable = [key for key, structure in STRUCTURES.items() if structure.tracker]
        if not (isinstance(self.structures, tuple) and all(key in trackable for key in self.structures)):
            raise LVTrackError(f"`structures` is {self.structures!r}. Give a tuple of: {', '.join(trackable)}.")
        if not (isinstance(self.views, tuple) and self.views and set(map(str, self.views)) <= {*LONG_AXIS_VIEWS}):
            raise LVTrackError(f"The views are {self.views!r}. Name one or more of: {', '.join(LONG_AXIS_VIEWS)}.")
        object.__setattr__(self, "views", tuple(sorted(set(self.views))))

    @property
    def further_structures(self) -> list[str]:
        """The keys of all that is found beside the left ventricle, in the table's order."""
        switched_on = {"rv": self.rv, "la": self.atria, "ra": self.atria}
        return [key for key in STRUCTURES if key in self.structures or switched_on.get(key)]

    @property
    def finds_muscles(self) -> bool:
        """Whether the papillary muscles are sought within the cavity, to count as mass."""
        return self.papillary == "mass" and not (self.model and self.model.muscles_in_borders)

    @property
    def uses_long_axis(self) -> bool:
        return self.method == "particle" and bool(self.long_axis)

    def fiducials(self, from_labels: bool) -> set[str]:
        """The labels of the fiducials that shape the borders. `from_labels`: the first frame's are given."""
        labels = {"base", "apex", "base-es"}
        if not from_labels:
            labels |= {"centre", "endo", "epi"}
        if not from_labels and self.method == "imanirad2006":
            labels.add("outer")
        return labels
