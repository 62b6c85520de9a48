"""Where each chamber's borders are on every image: the truth from which labels, meshes and numbers derive."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from lvtrack.model import outlines, polar
from lvtrack.model.axis import StackAxis
from lvtrack.model.cine import Cine
from lvtrack.model.contours import BORDERS, CAVITY, DOUBTFUL_SPREAD_MM, MYOCARDIUM, Border, Contours, Image
from lvtrack.model.cycle import Cycle, cycle_of_stack
from lvtrack.model.flags import Flag
from lvtrack.model.grid import Grid
from lvtrack.model.outlines import Outline
from lvtrack.model.structures import STRUCTURES, Structure
from lvtrack.model.views import View

TRACKED, CORRECTED, GIVEN = range(3)
FREE, DECIDED, PINNED, DRAWN, ACCEPTED = range(5)
"""How firmly the user holds an image. From DECIDED its share follows no other frame's, and from PINNED nor do its
borders. From DRAWN, which takes in painted images, nothing but a change to that very image alters it."""
CARRIED, SURPLUS = -1, -2
"""An image that is not believed; and one that pads the stack or was stored twice, which has no place in it."""
_LEAST_MUSCLE_MM = 2.0
"""A shallower dent in the cavity is the wall's own."""


@dataclass(frozen=True, eq=False)
class Chamber:
    """One chamber's whole outlines, and how much of each counts. Points are LPS millimetres.

    lines: both borders on radial lines. On an image that does not count they are what would, or else 0.
    share: (frames, slices) the part of the slice that lies in the chamber, from 0 to 1. share_spread: its deviation.
    source: (frames, slices) TRACKED, CORRECTED or GIVEN. A given image counts as it is, uncut.
    shapes: by border, frame and slice, the outlines that did not come from lines. `lines` only approximates them.
    valve_point_mm, valve_normal, apex_mm: (frames, 3).
    volume_draws_ml: (draws, frames, 2) plausible cavity and wall volumes, where the method has an error model.
    hold: (frames, slices) FREE to ACCEPTED, or None where nothing is held.
    has_wall: if not, the cavity's outline is both borders.
    read_from: (frames, slices) the frame that shows each moment, which differs on a late slice; or CARRIED, or SURPLUS.
    """

    lines: Contours
    share: np.ndarray
    source: np.ndarray
    shapes: Mapping[tuple[Border, int, int], Outline] = field(default_factory=dict)
    share_spread: np.ndarray | None = None
    valve_point_mm: np.ndarray | None = None
    valve_normal: np.ndarray | None = None
    apex_mm: np.ndarray | None = None
    volume_draws_ml: np.ndarray | None = None
    hold: np.ndarray | None = None
    has_wall: bool = True
    read_from: np.ndarray | None = None

    def __post_init__(self) -> None:
        lines = self.lines
        arrays = lines.centre_mm, lines.endo_mm, lines.epi_mm, self.share, self.source
        if {array.shape[:2] for array in arrays} != {(len(self.share), lines.grid.shape[0])}:
            raise ValueError("A chamber's arrays must agree on the frames and slices.")

    @cached_property
    def contours(self) -> Contours:
        """The whole outlines on radial lines, where any of the slice counts."""
        return self.lines.only(self.share > 0)

    @cached_property
    def rings(self) -> Contours:
        """The same where at least half counts: what the segments and motion read."""
        return self.lines.only(self.share >= 0.5)

    @cached_property
    def compact(self) -> Contours:
        """`rings`, with any papillary muscles that a given image draws as wall bridged: what thickness reads."""
        endo_mm, directions = self.rings.endo_mm.copy(), polar.line_directions()
        for image in map(tuple, np.argwhere((self.source == GIVEN) & endo_mm.any(axis=-1)).tolist()):
            points_mm = np.vstack([self.lines.centre_mm[image], *self.whole("endo", *image)])
            reach_mm = ((points_mm - points_mm[0]) @ directions.T).max(axis=0)
            hull_mm = (reach_mm / np.maximum(directions @ directions.T, 1e-9)).min(axis=1)
            deep = hull_mm - endo_mm[image] > _LEAST_MUSCLE_MM
            endo_mm[image][deep] = np.minimum(hull_mm, self.lines.epi_mm[image])[deep]
        return replace(self.rings, endo_mm=endo_mm)

    @property
    def structure(self) -> Structure:
        return STRUCTURES["lv" if self.has_wall else "rv"]

    @property
    def grid(self) -> Grid:
        return self.lines.grid

    @property
    def axis(self) -> StackAxis:
        return self.lines.axis

    def cycle(self, cine: Cine) -> Cycle:
        return cycle_of_stack(cine, self.enclosed_ml("endo"), self.share)

    def judged(self, verdict: int) -> np.ndarray:
        """(frames, slices) bool: the images that are CARRIED, or those that are SURPLUS."""
        return np.zeros(self.share.shape, bool) if self.read_from is None else self.read_from == verdict

    def in_step(self, cine: Cine) -> Cine:
        """The cine with its late slices re-timed, as their borders were."""
        own = np.arange(cine.frames)[:, None]
        frames = own if self.read_from is None else np.where(self.read_from < 0, own, self.read_from)
        return cine if (frames == own).all() else replace(cine, images=cine.images[frames, np.arange(cine.slices)])

    def whole(self, border: Border, frame: int, index: int) -> Outline:
        border = border if self.has_wall else "endo"
        if (border, frame, index) in self.shapes:
            return self.shapes[border, frame, index]
        radii_mm = self.lines.radii_mm(border)[frame, index]
        return (polar.to_plane(self.lines.centre_mm[frame, index], radii_mm),) if radii_mm.any() else ()

    def outline(self, border: Border, frame: int, index: int) -> Outline:
        """What is counted, labelled, exported and drawn."""
        whole = self.whole(border, frame, index) if self.share[frame, index] else ()
        return outlines.cut(whole, *self.cuts[frame, index]) if (frame, index) in self.cuts else whole

    @cached_property
    def cuts(self) -> dict[Image, tuple[np.ndarray, float]]:
        """The line across each part slice: the plane direction in which the chamber ends, and how far along it."""
        cuts = {}
        for frame, index in np.argwhere((self.share > 0) & (self.share < 1) & (self.source != GIVEN)).tolist():
            if whole := self.whole("endo", frame, index) or self.whole("epi", frame, index):
                towards = self.tilts[frame]
                cuts[frame, index] = towards, outlines.offset_keeping(whole, towards, self.share[frame, index])
        return cuts

    @cached_property
    def tilts(self) -> np.ndarray:
        """(frames, 2) the plane direction in which the valve plane dips."""
        grid = self.lines.grid
        normals = np.zeros((len(self.share), 3)) if self.valve_normal is None else self.valve_normal
        upwards = np.sign(normals @ grid.normal) * (-1 if self.lines.base_first else 1)
        tilts = (upwards[:, None] * normals @ grid.axes) + np.array([1e-9, 0])
        return tilts / np.linalg.norm(tilts, axis=1, keepdims=True)

    def enclosed_ml(self, border: Border) -> np.ndarray:
        """(frames, slices) area that counts inside the border, times the slice spacing."""
        return self._areas_mm2[border if self.has_wall else "endo"] * self.lines.grid.slice_spacing_mm / 1000

    @cached_property
    def contraction(self) -> np.ndarray:
        """(frames,) from 0 at the fullest to 1 at the emptiest."""
        cavity_ml = self.enclosed_ml("endo").sum(axis=1)
        return (cavity_ml.max() - cavity_ml) / (np.ptp(cavity_ml) + 1e-9)

    @cached_property
    def _areas_mm2(self) -> dict[Border, np.ndarray]:
        areas_mm2 = {border: polar.area_mm2(self.lines.radii_mm(border)) for border in BORDERS}
        for (border, frame, index), shape in self.shapes.items():
            areas_mm2[border][frame, index] = outlines.area_mm2(shape)
        for image, line in self.cuts.items():
            areas_mm2["endo"][image] *= self.share[image]
            if whole := self.whole("epi", *image):
                areas_mm2["epi"][image] *= outlines.area_mm2(outlines.cut(whole, *line)) / outlines.area_mm2(whole)
        return {border: area_mm2 * (self.share > 0) for border, area_mm2 in areas_mm2.items()}

    def labels(self, frame: int) -> np.ndarray:
        """(slices, rows, columns) uint8: CAVITY and MYOCARDIUM where a pixel's centre lies in them."""
        return np.array([self.image_labels((frame, index)) for index in range(self.share.shape[1])])

    def image_labels(self, image: Image) -> np.ndarray:
        grid = self.lines.grid
        if not (image in self.cuts or any((border, *image) in self.shapes for border in BORDERS)):
            return self.contours.image_labels(image)
        labels, both = np.zeros(grid.shape[1:], np.uint8), [self.outline(border, *image) for border in BORDERS]
        if loops := (*both[0], *both[1]):
            low = np.maximum(np.vstack(loops).min(axis=0) // grid.pixel_mm, 0).astype(int)
            high = np.maximum(np.vstack(loops).max(axis=0) // grid.pixel_mm + 1, 0).astype(int)
            window = labels[low[1] : high[1], low[0] : high[0]]
            for label, outline in ((MYOCARDIUM, both[1]), (CAVITY, both[0])):
                near = tuple(loop - low * grid.pixel_mm for loop in outline)
                window[outlines.fill(near, window.shape, grid.pixel_mm)] = label
        return labels

    def differs_from(self, other: "Chamber") -> np.ndarray:
        """(frames, slices) bool: the images that are not counted just as the other's are."""
        differs = (self.share != other.share) | (self.source != other.source)
        for name in ("centre_mm", "endo_mm", "epi_mm"):
            differs |= (getattr(self.lines, name) != getattr(other.lines, name)).any(axis=-1) & (self.share > 0)
        for key in {*self.shapes, *other.shapes}:
            differs[key[1:]] |= self.shapes.get(key) is not other.shapes.get(key)
        return differs

    def doubtful(self, border: Border, frame: int, index: int | np.ndarray, plane_mm: np.ndarray) -> np.ndarray:
        """(points,) bool: whether the spread is high at an outline's points (points, 2), each on its slice `index`."""
        if self.lines.spread_mm is None:
            return np.zeros(len(plane_mm), bool)
        x_mm, y_mm = (plane_mm - self.lines.centre_mm[frame, index]).T
        line = np.rint(np.arctan2(y_mm, x_mm) * polar.LINES / (2 * np.pi)).astype(int)
        return self.lines.spread_mm[frame, index, BORDERS.index(border), line] > DOUBTFUL_SPREAD_MM


@dataclass(frozen=True, eq=False)
class Delineation:
    """The chambers by name, with the method's doubts.

    review_score: the chance that the method's EF is off by over 5 points, where it can tell.
    model: the checksum of the weights that shaped it; None where no network did.
    views: the long-axis views that are used. unaided: where there are any, all that the method found, before they
        were corrected and moved the base.
    """

    chambers: Mapping[str, Chamber]
    flags: tuple[Flag, ...] = ()
    review_score: float | None = None
    model: str | None = None
    views: tuple[View, ...] = ()
    unaided: "Delineation | None" = None

    @classmethod
    def from_lines(
        cls,
        lines: Contours,
        share: np.ndarray | None = None,
        flags: tuple[Flag, ...] = (),
        review_score: float | None = None,
        **others: Any,
    ) -> "Delineation":
        """The left ventricle as a method finds it. `others` are `Chamber`'s. With no share, each image counts whole."""
        share = lines.share if share is None else np.asarray(share, float) * lines.share
        return cls(
            {"lv": Chamber(lines, share, np.full(share.shape, TRACKED, np.uint8), **others)}, flags, review_score
        )

    def in_view(self) -> dict[str, Chamber]:
        """The short axis's chambers by their structure's key, in the table's order."""
        return dict(self.chambers)

    @property
    def lv(self) -> Chamber:
        return self.chambers["lv"]

    @property
    def rv(self) -> Chamber | None:
        return self.chambers.get("rv")

    @cached_property
    def right(self) -> "Delineation":
        """The right ventricle in the left one's place, so that the same code edits it."""
        return Delineation({"lv": self.chambers["rv"]})

    def with_rv(self, rv: Chamber | None) -> "Delineation":
        return self if rv is self.rv else replace(self, chambers={"lv": self.lv} | ({"rv": rv} if rv else {}))

    @property
    def contours(self) -> Contours:
        return self.lv.contours

    def with_lv(self, lv: Chamber, flags: tuple[Flag, ...]) -> "Delineation":
        return replace(self, chambers={**self.chambers, "lv": lv}, flags=flags)
