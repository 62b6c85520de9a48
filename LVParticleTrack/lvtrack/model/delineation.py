"""Where each structure's borders are on every image: the truth from which labels, meshes and numbers derive."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lvtrack.model.chamber import Chamber, all_tracked
from lvtrack.model.contours import Contours
from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import SHORT_AXIS, Flag
from lvtrack.model.left_ventricle import LeftVentricle
from lvtrack.model.structures import LV, STRUCTURES
from lvtrack.model.views import VIEW_NAMES, View


@dataclass(frozen=True, eq=False)
class Delineation:
    """chambers: by the structure's key and the view's name.

    review_score: the chance that the method's EF is off by over 5 points, where it can tell.
    model: the checksum of the weights that found the left ventricle; None where no network did.
    views: the long-axis views that are used, with their landmarks.
    """

    chambers: Mapping[tuple[str, str], Chamber]
    flags: tuple[Flag, ...] = ()
    review_score: float | None = None
    model: str | None = None
    views: tuple[View, ...] = ()

    @classmethod
    def from_lines(
        cls,
        lines: Contours,
        share: np.ndarray | None = None,
        flags: tuple[Flag, ...] = (),
        review_score: float | None = None,
        **others: Any,
    ) -> "Delineation":
        """The left ventricle as a method finds it. `others` are its fields. With no share, each image counts whole."""
        share = lines.share if share is None else np.asarray(share, float) * lines.share
        lv = LeftVentricle(lines=lines, share=share, source=all_tracked(share), **others)
        return cls({(LV, SHORT_AXIS): lv}, flags, review_score)

    @classmethod
    def from_views(cls, views: tuple[View, ...], flags: tuple[Flag, ...] = ()) -> "Delineation":
        """The long-axis views as they are tracked."""
        return cls({(LV, view.name): view.chamber(LV) for view in views}, flags, views=views)

    @property
    def has_stack(self) -> bool:
        return (LV, SHORT_AXIS) in self.chambers

    @property
    def lv(self) -> LeftVentricle:
        if not self.has_stack:
            raise LVTrackError("This result has only long-axis views, and this needs a short-axis stack.")
        lv = self.chambers[LV, SHORT_AXIS]
        assert isinstance(lv, LeftVentricle)
        return lv

    @property
    def rv(self) -> Chamber | None:
        return self.chambers.get(("rv", SHORT_AXIS))

    @property
    def contours(self) -> Contours:
        return self.lv.contours

    def in_view(self, view: str = SHORT_AXIS) -> dict[str, Chamber]:
        """A view's chambers by their structure's key, in the table's order."""
        return {key: self.chambers[key, view] for key in STRUCTURES if (key, view) in self.chambers}

    def chamber(self, structure: str, view: str = SHORT_AXIS) -> Chamber:
        """For a correction. Raises where there is none to correct."""
        if (structure, view) in self.chambers:
            return self.chambers[structure, view]
        if view != SHORT_AXIS and not self.in_view(view):
            raise LVTrackError(f"The correction needs a {VIEW_NAMES.get(view, view)} view, and none is used.")
        where = "" if view == SHORT_AXIS else f" in its {VIEW_NAMES[view]} view"
        name = STRUCTURES[structure].name
        raise LVTrackError(f"This result has no {name}{where}. Track with it, and then correct it.")

    def with_lv(self, lv: LeftVentricle, flags: tuple[Flag, ...]) -> "Delineation":
        return replace(self, chambers={**self.chambers, (LV, SHORT_AXIS): lv}, flags=flags)

    def joined(self, other: "Delineation") -> "Delineation":
        """With the other's chambers, flags and views too."""
        return replace(
            self,
            chambers={**self.chambers, **other.chambers},
            flags=self.flags + other.flags,
            views=self.views + other.views,
        )
