"""Which tissue each region of one frame is.

Each region scores from 0 to 1 for each role, by how it overlaps the reference. A segment takes the role in which its
regions score best together. One region departs from that only on strong evidence: its own score, or a ring round it.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from lvtrack.judging import shapes
from lvtrack.judging.names import CAVITY, FILLED, LEFT_ROLES, OTHER, WALL, suggested_roles
from lvtrack.judging.reference import Reference
from lvtrack.model.segments import Region, Segment

Roles = dict[Region, str]

# All are differences of scores.
_NAME_BONUS = 0.08
_TIE = 0.04
_OTHER_HANDICAP = 0.15  # A thin wall may lie half outside the tracked one.
_DEPARTURE = 0.6

_PLAIN_CAVITY_DICE = 0.8
_LARGEST_WALL = 3.0  # Times its cavity. It sets a wall apart from a label of the background.


class Match:
    """One frame's regions, held against a reference."""

    def __init__(self, regions: tuple[Region, ...], reference: Reference) -> None:
        self.regions = regions
        self.reference = reference
        self._names = (*reference.tissues, FILLED)
        self._numbers = {region: number for number, region in enumerate(regions)}
        self._sizes = np.array([region.size for region in regions])
        tissues = len(reference.tissues)
        under = [np.bincount(reference.codes[each.slice][each.pixels], minlength=tissues) for each in regions]
        # Both are (regions, roles), in pixels.
        self._overlaps = self._with_filled(np.array(under))
        self._targets = self._with_filled(reference.sizes[[region.slice for region in regions]])

    @cached_property
    def roles(self) -> Roles:
        renumbered = {region.slice for region in self.regions if self._is_plainly_another(region)}
        roles = {}
        for region, scores in zip(self.regions, self._scores, strict=True):
            usual = self._segment_scores[region.segment].argmax()
            departs = region.slice in renumbered and scores.max() > scores[usual] + _DEPARTURE / 2
            roles[region] = self._names[scores.argmax() if departs else usual]
        for rings in rings_by_slice(self.regions):
            # A ring that the reference has outside the heart is a wall only for want of a better one.
            for inner, outer, outer_role in sorted(rings, key=lambda ring: roles[ring[1]] not in LEFT_ROLES):
                if roles[inner] in LEFT_ROLES and self._may_be_wall(outer, roles[outer], inner):
                    roles[inner] = CAVITY
                    roles[outer] = outer_role
                    break
        return roles

    @cached_property
    def agreement(self) -> float:
        """The Dice of the left ventricle's tissues or, if none is drawn, the others', where each is drawn."""
        counted = LEFT_ROLES if self.has_left_ventricle else self.reference.further
        shared = Counter[tuple[int, str]]()
        targets = {}
        for number, (region, role) in enumerate(self.roles.items()):
            if role in counted:
                shared[region.slice, role] += self._overlaps[number, self._names.index(role)]
                targets[region.slice, role] = self._targets[number, self._names.index(role)]
        drawn = sum(region.size for region in having(self.roles, *counted))
        counted_once = sum(min(shared[place], target) for place, target in targets.items())  # Regions may overlap.
        return 2 * counted_once / (drawn + sum(targets.values())) if drawn else 0.0

    @property
    def has_left_ventricle(self) -> bool:
        return any(role in LEFT_ROLES for role in self.roles.values())

    def is_between_borders(self, segment: Segment) -> bool:
        """Whether it would serve as well for the epicardium as for the endocardium."""
        scores = dict(zip(self._names, self._segment_scores[segment], strict=True))
        return bool(min(scores[CAVITY], scores[FILLED]) > max(scores.values()) - _TIE)

    @cached_property
    def _dice(self) -> np.ndarray:
        return 2 * self._overlaps / (self._sizes[:, None] + self._targets)

    @cached_property
    def _scores(self) -> np.ndarray:
        """(regions, roles). A region may be only a part of its tissue, unless it is to be the filled epicardium."""
        scores = np.maximum(self._dice, self._overlaps / self._sizes[:, None])
        filled = self._names.index(FILLED)
        scores[:, filled] = self._dice[:, filled]
        scores[:, self._names.index(OTHER)] -= _OTHER_HANDICAP
        return scores

    @cached_property
    def _segment_scores(self) -> dict[Segment, np.ndarray]:
        """Each (roles,)."""
        numbers = defaultdict(list)
        for number, region in enumerate(self.regions):
            numbers[region.segment].append(number)
        pooled = {}
        for segment, own in numbers.items():
            is_suggested = np.array([name in suggested_roles(segment.name) for name in self._names])
            pooled[segment] = np.average(self._scores[own], 0, self._sizes[own]) + _NAME_BONUS * is_suggested
        return pooled

    def _is_plainly_another(self, region: Region) -> bool:
        """Whether it is the whole of some other tissue than its segment's."""
        dice = self._dice[self._numbers[region]]
        usual_score = self._scores[self._numbers[region], self._segment_scores[region.segment].argmax()]
        return bool(self.reference.is_sure[region.slice] and dice.max() > usual_score + _DEPARTURE)

    def _may_be_wall(self, ring: Region, role: str, inner: Region) -> bool:
        if role == CAVITY:  # If it plainly is the cavity, then its middle holds a muscle or a sample of blood.
            return bool(self._dice[self._numbers[ring], self._names.index(CAVITY)] < _PLAIN_CAVITY_DICE)
        return role in LEFT_ROLES or ring.size < _LARGEST_WALL * inner.size

    def _with_filled(self, by_tissue: np.ndarray) -> np.ndarray:
        left = [self._names.index(CAVITY), self._names.index(WALL)]
        return np.column_stack([by_tissue, by_tissue[:, left].sum(axis=1)])


@lru_cache(8)  # The same regions are held against many references.
def rings_by_slice(regions: tuple[Region, ...]) -> list[list[tuple[Region, Region, str]]]:
    """For each slice, `shapes.rings` with the role that the outer region would have."""

    def with_role(inner: Region, outer: Region) -> tuple[Region, Region, str]:
        return inner, outer, FILLED if shapes.overlap(inner, outer) > 0.5 else WALL

    return [[with_role(*pair) for pair in shapes.rings(own)] for own in shapes.by_slice(regions).values()]


def having(roles: Roles, *wanted: str, among: Sequence[Region] | None = None) -> list[Region]:
    return [region for region in (roles if among is None else among) if roles[region] in wanted]
