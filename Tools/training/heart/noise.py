"""Random numbers and smooth fields for a batch of windows, made on the device that trains."""

from functools import cache

import torch
from torch.nn import functional

from lvtrack.observation.heart import COLUMNS, ROWS


class Noise:
    """Each draw starts with (windows, channels), and broadcasts over a window's rows and columns."""

    def __init__(self, windows: int, device: torch.device) -> None:
        self.windows = windows
        self.device = device

    def uniform(self, low: float, high: float, channels: int = 1) -> torch.Tensor:
        return low + (high - low) * torch.rand(self.windows, channels, 1, 1, device=self.device)

    def normal(self, deviation: float, channels: int = 1) -> torch.Tensor:
        return deviation * torch.randn(self.windows, channels, 1, 1, device=self.device)

    def chance(self, probability: float, channels: int = 1) -> torch.Tensor:
        return self.uniform(0, 1, channels) < probability

    def field(self, span: int, channels: int = 1) -> torch.Tensor:
        """Of deviation near 1, and smooth over `span` samples."""
        knots = torch.randn(self.windows, channels, ROWS // span + 2, COLUMNS // span + 2, device=self.device)
        return 1.4 * functional.interpolate(knots, (ROWS, COLUMNS), mode="bilinear", align_corners=True)


def blurred(maps: torch.Tensor, sigma: float = 0.8) -> torch.Tensor:
    """By a Gaussian of that many samples."""
    return _gaussian_rows(ROWS, sigma, maps.device) @ maps @ _gaussian_rows(COLUMNS, sigma, maps.device).T


@cache
def _gaussian_rows(size: int, sigma: float, device: torch.device) -> torch.Tensor:
    places = torch.arange(size, device=device)
    distances = (places[:, None] - places).abs() / sigma
    weights = torch.exp(-0.5 * distances.square()) * (distances < 4)
    return weights / weights.sum(dim=1, keepdim=True)


def length(vectors: torch.Tensor) -> torch.Tensor:
    """(n, 1, rows, columns) of vectors (n, 2, rows, columns)."""
    return torch.hypot(vectors[:, :1], vectors[:, 1:])
