"""New hearts from real ones: walls that are thick, thin or enhanced by contrast, and cavities that close."""

from dataclasses import replace

import torch
from torch import Tensor

from training.lines.hearts import Hearts, at_angles
from training.lines.randomness import Random

_THICKEST_WALL_MM = 36.0
_WIDEST_HEART_MM = 52.0
_THINNEST_WALL_MM = 3.2
_WARP_REACH_MM = 60.0
"""Outside the wall, a warp fades by a factor of e over this distance."""
_SMALL_CAVITY_MM = 12.0
_CLOSING_WALL_MM = 13.0


def reshaped(hearts: Hearts, random: Random, probability: float) -> Hearts:
    """Warps that fraction of the hearts along their radii. Those at the valve, or with no wall drawn, stay."""
    wall_mm = (hearts.epi_mm - hearts.endo_mm).clamp(min=1)
    endo_mm, new_wall_mm = _contracted(hearts.endo_mm, wall_mm, random)
    new_wall_mm = _remodelled(new_wall_mm, random)
    endo_mm, new_wall_mm = _with_focal_hypertrophy(endo_mm, new_wall_mm, random)
    new_wall_mm = torch.minimum(new_wall_mm, _WIDEST_HEART_MM - endo_mm).clamp(_THINNEST_WALL_MM, _THICKEST_WALL_MM)
    new_wall_mm = torch.lerp(new_wall_mm, wall_mm, hearts.gap)

    chosen = random.chance(probability) & wall_mm[..., :1].isfinite() & (hearts.level > 0.06)
    warped = replace(hearts, endo_mm=endo_mm, epi_mm=endo_mm + new_wall_mm)
    return replace(
        hearts,
        images=torch.where(chosen, _warped_images(hearts, warped, random), hearts.images),
        endo_mm=torch.where(chosen, warped.endo_mm, hearts.endo_mm),
        epi_mm=torch.where(chosen, warped.epi_mm, hearts.epi_mm),
    )


def _contracted(endo_mm: Tensor, wall_mm: Tensor, random: Random) -> tuple[Tensor, Tensor]:
    """Some cavities shrink as in systole, and the others change a little. The wall keeps its area."""
    scale = torch.where(random.chance(0.4), random.uniform(0.25, 0.9), random.uniform(0.85, 1.2))
    new_endo_mm = endo_mm * scale * torch.exp(0.05 * random.wobble(2, 5))
    wall_area_mm2 = wall_mm * (wall_mm + 2 * endo_mm)
    return new_endo_mm, (new_endo_mm**2 + wall_area_mm2).sqrt() - new_endo_mm


def _remodelled(wall_mm: Tensor, random: Random) -> Tensor:
    """A wall that is thicker or thinner all round, and sometimes thinned by a scar."""
    log_scale = torch.where(random.chance(0.25), random.uniform(0.2, 0.85), random.uniform(-0.5, 0.25))
    wall_mm = wall_mm * torch.exp(log_scale + 0.12 * random.wobble(1, 3))
    scar = random.sector(0.2, 0.55) * random.chance(0.15)
    return torch.lerp(wall_mm, random.uniform(2.5, 5), scar)


def _with_focal_hypertrophy(endo_mm: Tensor, wall_mm: Tensor, random: Random) -> tuple[Tensor, Tensor]:
    """A sector grows by up to 16 mm, mostly outwards."""
    growth_mm = random.uniform(3, 16) * random.sector(0.12, 0.45, edge_radians=0.9) * random.chance(0.3)
    inwards_mm = torch.minimum(growth_mm * random.uniform(0, 0.4), 0.3 * endo_mm)
    return endo_mm - inwards_mm, wall_mm + growth_mm


def _warped_images(old: Hearts, new: Hearts, random: Random) -> Tensor:
    """The old images, moved along each radius so that the old borders land on the new."""
    radius_mm, angle = old.pixels_polar()
    endo_mm, epi_mm, new_endo_mm, new_epi_mm = at_angles([old.endo_mm, old.epi_mm, new.endo_mm, new.epi_mm], angle)

    # As a cavity shrinks, its trabeculae pack against the wall and the clear middle fills it.
    in_cavity = (radius_mm / new_endo_mm.clamp(min=1e-3)).clamp(max=1)
    cavity_mm = endo_mm * in_cavity * (1 - random.uniform(0, 0.2) * (1 - in_cavity**4))

    # The wall stretches in its middle, so that its edges stay as sharp as the scanner made them.
    in_wall = ((radius_mm - new_endo_mm) / (new_epi_mm - new_endo_mm)).clamp(0, 1)
    shift_mm = torch.lerp(endo_mm - new_endo_mm, epi_mm - new_epi_mm, in_wall**2 * (3 - 2 * in_wall))
    fade = torch.exp((new_epi_mm - radius_mm).clamp(max=0) / _WARP_REACH_MM)
    beyond_mm = radius_mm + shift_mm * fade
    beyond_mm = torch.where(in_wall < 1, beyond_mm.clamp(endo_mm, epi_mm), beyond_mm)

    source_mm = torch.where(radius_mm < new_endo_mm, cavity_mm, beyond_mm).nan_to_num()
    return old.sample(source_mm * angle.cos(), source_mm * angle.sin(), "bicubic")


def enhanced(hearts: Hearts, random: Random, probability: float) -> Hearts:
    """Brings muscle towards blood's brightness in that fraction of the hearts, as a contrast agent does.

    It may reach all muscle, the wall but not what lies in the cavity, or an infarcted sector of the wall.
    """
    radius_mm, angle = hearts.pixels_polar()
    extent = torch.where(random.chance(0.25), random.sector(0.2, 0.6), 1 + 0.12 * random.wobble(1, 3))
    roughness_mm = 0.4 * random.wobble(4, 12)
    endo_mm, epi_mm, extent = at_angles([hearts.endo_mm + roughness_mm, hearts.epi_mm, extent], angle)
    edge_mm = random.uniform(0.4, 0.9)
    in_heart = torch.sigmoid((epi_mm + random.normal(0.4) - radius_mm) / edge_mm).nan_to_num()
    in_cavity = torch.sigmoid((endo_mm + random.normal(0.4) - radius_mm) / edge_mm).nan_to_num()
    region = (in_heart - in_cavity * random.chance(0.45)).clamp(min=0) * extent

    # The liver and the right ventricle's wall take it up too. Air does not.
    muscle = _wall_grey(hearts, random).nan_to_num(0.3)
    is_tissue = (2 * hearts.images / muscle.clamp(min=0.05) - 1).clamp(0, 1)
    region = torch.maximum(region, is_tissue * (1 - in_heart) * random.uniform(-0.7, 1))

    uptake = random.uniform(0.15, 0.8) * random.chance(probability)
    return replace(hearts, images=hearts.images + (uptake * region).clamp(max=0.85) * (1 - hearts.images).clamp(min=0))


def with_closing_cavities(hearts: Hearts, random: Random) -> Hearts:
    """Changes some small cavities as closing does.

    The blood fills only part of the slice's thickness, so it fades. The packed trabeculae round it hold a little
    blood, so they are brighter than the wall. The right ventricle may empty too, and leave nothing bright.
    """
    radius_mm, angle = hearts.pixels_polar()
    packed_mm = torch.lerp(hearts.endo_mm, hearts.epi_mm, random.uniform(0.25, 0.6) + 0.08 * random.wobble(1, 3))
    endo_mm, packed_mm = at_angles([hearts.endo_mm, packed_mm], angle)
    muscle = _wall_grey(hearts, random)
    in_cavity = torch.sigmoid(endo_mm + 2 - radius_mm)
    cavity_fade = random.uniform(0.2, 0.75) * random.chance(0.55) * in_cavity
    outside_fade = random.uniform(0.5, 0.95) * random.chance(0.4) * (1 - in_cavity) * (hearts.images > muscle)
    images = torch.lerp(hearts.images, muscle, cavity_fade + outside_fade)

    in_trabeculae = torch.sigmoid((packed_mm - radius_mm) / random.uniform(1, 3))
    speckle = 1 + random.uniform(0, 0.7) * torch.randn_like(images)
    images = images + random.uniform(-0.15, 0.22).clamp(min=0) * in_trabeculae * speckle * (1 - muscle).clamp(min=0)

    is_small = hearts.endo_mm.mean(dim=-1, keepdim=True) < _SMALL_CAVITY_MM
    is_thick = (hearts.epi_mm - hearts.endo_mm).mean(dim=-1, keepdim=True) > _CLOSING_WALL_MM
    return replace(hearts, images=torch.where(random.chance(0.6) & is_small & is_thick, images, hearts.images))


def _wall_grey(hearts: Hearts, random: Random) -> Tensor:
    """(n, 1, 1) the mean along the middle of the wall."""
    middle_mm = (hearts.endo_mm + hearts.epi_mm) / 2
    known_mm = middle_mm.nan_to_num()
    values = hearts.sample(known_mm * random.line_angles.cos(), known_mm * random.line_angles.sin())
    return torch.where(middle_mm.isfinite(), values, torch.nan).mean(dim=-1, keepdim=True)
