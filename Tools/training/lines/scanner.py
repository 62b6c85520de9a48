"""Other scanners and worse days: another view, sharpness, noise, contrast and artefacts."""

from dataclasses import replace

import torch
from torch import Tensor

from training.lines.hearts import Hearts
from training.lines.randomness import Random


def rescanned(hearts: Hearts, random: Random) -> Hearts:
    """Another sharpness, breath-hold and noise. A few images that show no heart become noise alone."""
    images = hearts.images
    softening = _blurred(images, random.uniform(0.6, 1.4), random.uniform(0.6, 1.4)) - images
    amount = torch.where(hearts.is_child, random.uniform(-1.5, 0.3), random.uniform(-1.5, 1))
    images = images + amount * random.chance(0.7) * softening

    ghost = images.roll((23, 9), dims=(1, 2))
    images = images + random.uniform(-0.15, 0.25) * random.chance(0.1) * ghost

    is_blank = (hearts.level > 1.4) & random.chance(0.1)
    images = torch.where(is_blank, random.uniform(0, 0.5), images)

    grain = random.uniform(0.2, 0.9)
    noise = _blurred(torch.randn_like(images), grain, grain)
    noise = noise / noise.std(dim=(1, 2), keepdim=True)
    return replace(hearts, images=(images + 0.1 * random.uniform() ** 2 * noise).abs())


def _blurred(images: Tensor, sigma_down: Tensor, sigma_across: Tensor) -> Tensor:
    """Each square image with its own Gaussian, whose widths are in pixels."""
    pixels = torch.arange(images.shape[-1], device=images.device)
    log_weights = -0.5 * (pixels[:, None] - pixels) ** 2
    down, across = ((log_weights / sigma**2).softmax(dim=-1) for sigma in (sigma_down, sigma_across))
    return down @ images @ across.mT


def viewed(x_mm: Tensor, y_mm: Tensor, hearts: Hearts, random: Random) -> tuple[Tensor, Tensor]:
    """Where points fall on the heart once it is mirrored, turned, scaled, stretched and bent.

    Some children grow up, and some adults shrink.
    """
    x_mm = torch.where(random.chance(0.5), x_mm, -x_mm)
    x_mm, y_mm = turned(x_mm, y_mm, random.angle())
    log_age = torch.where(hearts.is_child, -0.3 * random.chance(0.6), 0.55 * random.chance(0.1)) * random.uniform()
    log_scale = log_age + random.uniform(-0.2, 0.22)
    bent_x_mm = x_mm * torch.exp(log_scale + random.normal(0.075)) + random.normal(1.2e-3) * y_mm**2
    bent_y_mm = y_mm * torch.exp(log_scale + random.normal(0.075)) + random.normal(6e-4) * y_mm**2
    return turned(bent_x_mm, bent_y_mm, random.angle())


def turned(x_mm: Tensor, y_mm: Tensor, angle: Tensor) -> tuple[Tensor, Tensor]:
    return x_mm * angle.cos() - y_mm * angle.sin(), x_mm * angle.sin() + y_mm * angle.cos()


def recontrasted(values: Tensor, x_mm: Tensor, y_mm: Tensor, random: Random) -> Tensor:
    """Coil shading, another response to each tissue, saturation and gamma, on samples at those points."""
    along_mm, across_mm = turned(x_mm, y_mm, random.angle())
    slope = random.normal(0.012) * random.uniform()
    ripple = random.normal(0.08) * torch.sin(across_mm / random.uniform(10, 30) + random.angle())
    values = values * torch.exp(slope * along_mm + ripple)

    frequency = random.uniform(3, 9)
    values = values + random.uniform(0, 0.7) / frequency * torch.sin(frequency * values + random.angle())
    values = (values - values.amin(dim=(1, 2), keepdim=True).clamp(max=0)).clamp(min=0)

    ceiling = torch.where(random.chance(0.2), random.uniform(0.7, 1.2), torch.inf)
    return torch.minimum(values, ceiling) ** random.normal(0.3, mean=-0.1).exp()


def with_artefacts(values: Tensor, x_mm: Tensor, y_mm: Tensor, random: Random) -> tuple[Tensor, Tensor]:
    """Samples with an artefact in about one image in seven, and the fraction of its signal that each sample lost."""
    along_mm, across_mm = turned(x_mm, y_mm, random.angle())

    from_band_mm = along_mm - random.uniform(0, 55) + random.normal(0.006) * across_mm**2
    band = random.uniform(0.6, 1) * torch.exp(-0.5 * (from_band_mm / random.uniform(1.5, 6.5)) ** 2)

    void_mm = random.uniform(8, 32)
    has_device = random.chance(0.035)
    from_device_mm = torch.hypot(along_mm - void_mm - random.uniform(0, 40), across_mm)
    void = torch.exp(-((from_device_mm / void_mm).clamp(max=2) ** random.uniform(3, 8)))
    rim = torch.exp(-(((from_device_mm - 1.1 * void_mm) / random.uniform(1.5, 3)) ** 2))
    values = values + has_device * random.uniform() * rim * (across_mm > random.normal(1) * void_mm)

    in_spot = torch.hypot(along_mm - random.uniform(0, 60), across_mm) < random.uniform(1, 6)
    spot_grey = torch.where(random.chance(0.6), random.uniform(-0.3, 0), random.uniform(3, 20))
    values = torch.where(in_spot & random.chance(0.02), spot_grey, values)

    in_view = (along_mm < random.uniform(20, 60)) | random.chance(0.975)
    kept = (1 - band * random.chance(0.06)) * (1 - void * has_device) * in_view
    return values * kept, 1 - kept


def scaled(values: Tensor) -> Tensor:
    """The twin of `inputs.scaled`, on the device."""
    ranked = values.flatten(1).sort().values
    low, high = (ranked[:, ranked.shape[1] * tenths // 10, None, None] for tenths in (1, 9))
    return ((values - low) / (high - low + 1e-30)).clamp(-0.5, 2.5) * (high > low)
