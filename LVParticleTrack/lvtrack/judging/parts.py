"""The lesser segments within a chamber. Their place often allows several roles, so here their names count most."""

from collections import Counter

import numpy as np

from lvtrack.judging import shapes
from lvtrack.judging.names import CAVITY, FILLED, LEFT_ROLES, MUSCLE, OTHER, WALL, suggested_roles
from lvtrack.judging.roles import Roles, having
from lvtrack.model.errors import LVTrackError
from lvtrack.model.segments import Region, Segment

_LEAST_RIVAL = 0.1  # Of the cavity. Anything smaller in its middle is a sample of blood.


def with_parts_settled(roles: Roles, frame: int) -> Roles:
    """One frame's roles, with the papillary muscles and whatever is no part of a chamber told apart."""
    settled = dict(roles)
    cavities = _main_cavities(roles)
    main_wall = main_segment(roles, WALL, FILLED)
    lesser = [region for region in having(roles, CAVITY, WALL) if region is not cavities.get(region.slice)]
    for segment in dict.fromkeys(region.segment for region in lesser):
        own = [region for region in lesser if region.segment is segment]
        suggested = suggested_roles(segment.name) if segment is not main_wall else frozenset()
        if suggested - set(LEFT_ROLES):
            settled |= dict.fromkeys(own, OTHER)
        elif suggested == {MUSCLE}:
            settled |= dict.fromkeys(own, MUSCLE)
        elif _fraction_within(own, cavities) > 0.5:
            _refuse_second_cavity(own, cavities, frame)
            named_role = next((role for role in (CAVITY, WALL) if suggested == {role}), MUSCLE)
            settled |= dict.fromkeys(own, named_role)
    for key in set(roles.values()) - {OTHER, *LEFT_ROLES}:
        settled |= dict.fromkeys(_not_of_the_cavity(roles, key), OTHER)
    return settled


def main_segment(roles: Roles, *wanted: str) -> Segment | None:
    """The one with the most pixels in those roles."""
    sizes = Counter[Segment]()
    for region in having(roles, *wanted):
        sizes[region.segment] += region.size
    return max(sizes, key=lambda segment: sizes[segment], default=None)


def unnamed_extras(roles: Roles) -> list[tuple[Segment, str]]:
    """The lesser segments that count in the left ventricle by their place alone, each with its role."""
    main = main_segment(roles, CAVITY), main_segment(roles, WALL, FILLED)
    main_regions = shapes.by_slice(region for region in roles if region.segment in main)

    def adds_nothing(region: Region) -> bool:
        alike = having(roles, roles[region], among=main_regions.get(region.slice, []))
        return any(shapes.overlap(region, other) == 1 for other in alike)

    lesser = [region for region in having(roles, *LEFT_ROLES) if region.segment not in main]
    extras = [region for region in lesser if not (suggested_roles(region.segment.name) or adds_nothing(region))]
    return list(dict.fromkeys((region.segment, roles[region]) for region in extras))


def _main_cavities(roles: Roles) -> dict[int, Region]:
    """By slice, the largest region of cavity. An atrium that lies where the method has ventricle is none."""
    main = main_segment(roles, CAVITY)
    cavities = [
        region
        for region in having(roles, CAVITY)
        if region.segment is main or not suggested_roles(region.segment.name) & {OTHER, MUSCLE}
    ]
    return {index: max(own, key=lambda region: region.size) for index, own in shapes.by_slice(cavities).items()}


def _fraction_within(regions: list[Region], cavities: dict[int, Region]) -> float:
    """How much of them lies in the cavity, or in its holes and notches."""
    within = 0
    for region in regions:
        if cavity := cavities.get(region.slice):
            window = shapes.Window([region, cavity])
            within += int(shapes.spanned(window.mask([cavity]))[window.mask([region])].sum())
    return within / sum(region.size for region in regions)


def _refuse_second_cavity(regions: list[Region], cavities: dict[int, Region], frame: int) -> None:
    def is_rival(region: Region, cavity: Region) -> bool:
        is_large = _LEAST_RIVAL * cavity.size < region.size
        overlaps = shapes.overlap(region, cavity) > 0.5
        is_round = shapes.elongation([region], np.ones(2)) < shapes.ROUND
        return is_large and overlaps and is_round and shapes.is_central(region, cavity)

    rivals = [region for region in regions if region.slice in cavities and is_rival(region, cavities[region.slice])]
    if len(rivals) > len(regions) / 2:
        index = rivals[0].slice
        raise LVTrackError(
            f"Two sets of labels are given for slice {index} on frame {frame}: {cavities[index].segment.title} and "
            f"{rivals[0].segment.title} could each be the cavity. Give each its frame, as in ed.nii.gz@0 and "
            "es.nii.gz@9, or keep one."
        )


def _not_of_the_cavity(roles: Roles, key: str) -> list[Region]:
    """The regions in another structure's cavity that are its wall, or a neighbour of it."""
    regions = having(roles, key)
    main = main_segment(roles, key)
    dropped = []
    for region in regions:
        suggested = suggested_roles(region.segment.name)
        if suggested & {WALL, FILLED} or (OTHER in suggested and region.segment is not main):
            dropped.append(region)
    for own in shapes.by_slice(regions).values():
        dropped += [
            outer
            for outer in own
            for inner in own
            if outer.size / 2 < inner.size < outer.size and shapes.overlap(inner, outer) > 0.9
        ]
    return dropped
