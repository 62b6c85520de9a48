"""Random changes of shape and of brightness, made on the device that trains."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class Misplacement:
    """How far a window may be off: uniformly up to a turn in radians, a log zoom, and a shift in cavity lengths."""

    turn: float
    log_zoom: float
    shift: float


def uniform(like: Tensor, low: float, high: float, *shape: int) -> Tensor:
    """Draws (n, *shape), padded with axes of one to broadcast against `like` (n, ...)."""
    shape = (len(like), *shape, *[1] * (like.ndim - 1 - len(shape)))
    return low + (high - low) * torch.rand(shape, device=like.device)


def sometimes(like: Tensor, chance: float) -> Tensor:
    return uniform(like, 0, 1) < chance


def smooth_field(like: Tensor, channels: int, cells: int) -> Tensor:
    """(n, channels, rows, columns) of about unit variance, with `cells` independent values along each side."""
    coarse = torch.randn(len(like), channels, cells, cells, device=like.device)
    fine = functional.interpolate(coarse, scale_factor=4, mode="bicubic")
    return functional.interpolate(fine, like.shape[-2:], mode="bilinear")


def misplaced(points: Tensor, by: Misplacement) -> Tensor:
    """Window points (n, 2, rows, columns), turned, zoomed and shifted."""
    x, y = points.split(1, dim=1)
    angle = uniform(x, -by.turn, by.turn)
    turned = torch.cat([x * angle.cos() - y * angle.sin(), x * angle.sin() + y * angle.cos()], dim=1)
    return turned * uniform(x, -by.log_zoom, by.log_zoom).exp() + uniform(points, -by.shift, by.shift, 2)


def reshaped(points: Tensor) -> Tensor:
    """Window points (n, 2, rows, columns), moved so that they show another person's heart."""
    x, y = points.split(1, dim=1)
    right_heart = (x + 0.3).clamp(max=0) * uniform(x, -0.3, 0.25)
    atria = y.clamp(max=0) * uniform(x, -0.4, 0.3)
    width = (uniform(x, -0.18, 0.18) + uniform(x, -0.2, 0.2) * y.clamp(-1, 1)).exp()
    shear = uniform(x, -0.12, 0.12) * x
    points = torch.cat([(x + right_heart) * width, y + atria + shear], dim=1)
    coarse = uniform(x, 0, 0.05) * smooth_field(points, 2, 5)
    fine = uniform(x, 0, 0.022) * smooth_field(points, 2, 14)
    return points + coarse + fine


def with_other_contrast(images: Tensor, tissues: Tensor) -> Tensor:
    """Images (n, 1, rows, columns) of mean 1, as another scanner or a contrast agent would give them.

    tissues: (n, TISSUES, rows / 2, columns / 2) shares, each of which gets a brightness of its own.
    """
    log_gains = 0.17 * torch.randn_like(tissues[:, :, :1, :1]) * sometimes(images, 0.6)
    log_gains[:, 2] *= 1.6  # The wall, which gadolinium brightens.
    # Blurred, so that the change does not give the outlines away.
    log_gain = functional.avg_pool2d((log_gains * tissues).sum(1, keepdim=True), 3, 1, 1)
    log_gain = log_gain + uniform(images, 0, 0.4) * smooth_field(tissues, 1, 4)
    log_gain = log_gain + uniform(images, 0, 0.12) * smooth_field(tissues, 1, 12)
    signal_loss = functional.relu(smooth_field(tissues, 1, 10) - 1.3) * sometimes(images, 0.25)
    log_gain = functional.interpolate(log_gain - 2 * signal_loss, scale_factor=2, mode="bilinear")
    logs = (images + 0.02).log() + log_gain
    # A wave in the logarithm moves the greys of muscle, blood and fat against one another, and keeps their order.
    frequency = uniform(images, 1, 4)
    logs = logs + uniform(images, 0, 0.55) / frequency * (frequency * logs + uniform(images, 0, 2 * torch.pi)).sin()
    images = (logs * uniform(images, -0.5, 0.35).exp()).exp()
    ceiling = torch.where(sometimes(images, 0.15), uniform(images, 2, 4), 100)
    return torch.minimum(images, ceiling)


def with_other_sharpness(images: Tensor) -> Tensor:
    """Blurred or sharpened, and with noise."""
    blurred = functional.avg_pool2d(images, 3, 1, 1, count_include_pad=False)
    images = torch.lerp(images, blurred, uniform(images, -0.8, 1))
    noise = 0.22 * uniform(images, 0, 1) ** 3 * torch.randn_like(images)
    return (images + noise).abs()
