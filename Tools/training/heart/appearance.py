"""Other hearts, scanners and worse days, painted onto real windows.

Images are (windows, 4, rows, columns): the image itself, the slices above and below, and the other phase.
Muscle is near 0.3 and blood near 1. Regions are (windows, regions, rows, columns), of the image itself.
"""

import torch

from lvtrack.observation.heart import Region
from training.heart.noise import Noise, blurred, length


def region(regions: torch.Tensor, which: Region) -> torch.Tensor:
    return regions[:, which : which + 1]


def mean_within(image: torch.Tensor, mask: torch.Tensor, default: float) -> torch.Tensor:
    return ((image * mask).sum((2, 3), keepdim=True) + default) / (mask.sum((2, 3), keepdim=True) + 1)


def thickened_wall(
    image: torch.Tensor, regions: torch.Tensor, allowed: torch.Tensor, noise: Noise
) -> tuple[torch.Tensor, torch.Tensor]:
    """Muscle and trabeculae grow into some right ventricles, whose border is then exactly known.

    Returns the image and the right ventricle's two regions.
    """
    chosen = noise.chance(0.25) & allowed
    right = regions[:, : Region.OUTFLOW_TRACT]
    blood = region(regions, Region.RIGHT_BLOOD)
    depth = blurred(blood, 2.0)
    cavity = torch.sigmoid(14 * (depth - (noise.uniform(0.5, 0.85) + 0.08 * noise.field(10)).clamp(0.5, 0.92)))
    strands = torch.sigmoid(3 * (noise.field(2) + noise.uniform(-1.5, 0.3) - 4 * (depth - 0.85)))
    muscle = mean_within(image, region(regions, Region.LEFT_WALL), 0.3) * (
        noise.uniform(0.8, 1.4) + 0.1 * noise.field(3)
    )
    painted = blurred(right.amax(1, keepdim=True)) * (1 - cavity * (1 - 0.7 * strands))
    new_border = (blurred(cavity) > 0.4) * blood
    return torch.where(chosen, torch.lerp(image, muscle, painted), image), torch.where(chosen, new_border, right)


def fat_outside(image: torch.Tensor, regions: torch.Tensor, allowed: torch.Tensor, noise: Noise) -> torch.Tensor:
    """Fat or fluid, as bright as blood, lies against some hearts beyond a thin wall."""
    heart = blurred(regions.amax(1, keepdim=True), 1.8)
    beyond_wall = torch.sigmoid(-5 * (torch.log(heart + 1e-4) - noise.uniform(-3.2, -1.5) - 0.3 * noise.field(8)))
    patches = torch.sigmoid(5 * (noise.field(24) + noise.uniform(-0.5, 1)))
    near = torch.sigmoid(3 * (torch.log(blurred(heart, 3.3) + 1e-5) - noise.uniform(-6, -2.5)))
    blood = mean_within(image, region(regions, Region.LEFT_VENTRICLE), 0.8)
    fat = blood * (noise.uniform(0.5, 1.4) + 0.07 * noise.field(4))
    return torch.lerp(image, fat, beyond_wall * patches * near * (noise.chance(0.2) & allowed))


def flowing(image: torch.Tensor, regions: torch.Tensor, noise: Noise) -> torch.Tensor:
    """Flow and partial volume dim or brighten some right hearts' blood, unevenly."""
    muscle = mean_within(image, region(regions, Region.LEFT_WALL), 0.3)
    gain = torch.exp(noise.normal(0.25) - 0.1 + 0.25 * noise.field(14) * noise.uniform(0, 1)) - 1
    right_heart = blurred(regions[:, : Region.LEFT_ATRIUM_OR_AORTA].amax(1, keepdim=True))
    return image + (image - muscle).clamp(min=0) * gain * right_heart * noise.chance(0.4)


def rescanned(images: torch.Tensor, noise: Noise) -> torch.Tensor:
    """Another slice thickness, coil, sharpness, contrast and noise."""
    ghosts = images.roll(1, dims=0) * noise.uniform(0, 0.2) * noise.chance(0.15)
    images = (images + ghosts) * torch.exp(noise.uniform(0, 0.35) * noise.field(48))
    soft = blurred(images)
    soft = torch.where(noise.chance(0.15), blurred(soft, 1.15), soft)
    images = torch.lerp(images, soft, noise.uniform(-0.9, 1.0)).abs()
    ceiling = torch.where(noise.chance(0.2), noise.uniform(0.6, 1.2), 9.0)
    images = (images.minimum(ceiling) + 1e-3) ** torch.exp(noise.normal(0.33) - 0.15)
    images = images + noise.normal(0.035) * torch.sin(noise.uniform(3, 8) * images + noise.uniform(0, 7))
    grain = torch.randn_like(images)
    grain = torch.where(noise.chance(0.4), 2.5 * blurred(grain), grain)
    return (images + 0.1 * noise.uniform(0, 1) ** 3 * grain).abs()


def with_artefacts(
    images: torch.Tensor, window_mm: torch.Tensor, may_glare: torch.Tensor, noise: Noise
) -> torch.Tensor:
    """Off-resonance bands, a device's void and the glare of flow. window_mm is (1, 2, rows, columns).

    Near a valve, real glare is a sign of the outflow tract. So none is added there.
    """
    angle = noise.uniform(0, 7)
    along_mm = window_mm[:, :1] * angle.cos() + window_mm[:, 1:] * angle.sin()
    from_band = (along_mm - noise.uniform(0, 70) + 4 * noise.field(32)) / noise.uniform(1.5, 6)
    band = torch.exp(-0.5 * from_band.square()) * noise.uniform(0.4, 1) * noise.chance(0.08)

    spot_mm = noise.normal(30, 2) + window_mm.mean((2, 3), keepdim=True)
    from_spot = length(window_mm - spot_mm) / noise.uniform(5, 24)
    spot = torch.exp(-(from_spot.clamp(max=3) ** 3))
    void = spot * noise.chance(0.05)
    glare = spot * noise.uniform(0.2, 1.2) * (1 + 0.3 * noise.field(3)) * (noise.chance(0.12) & may_glare)
    return images * (1 - band) * (1 - void) * (1 + glare)
