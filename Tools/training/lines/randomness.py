"""Random numbers for a batch, drawn on its device. Each comes as (n, 1, 1), to broadcast over images and profiles."""

import torch
from torch import Tensor

from lvtrack.model import polar


class Random:
    def __init__(self, count: int, device: torch.device) -> None:
        self.count = count
        self.device = device
        self.line_angles = torch.arange(polar.LINES, device=device) * (2 * torch.pi / polar.LINES)

    def uniform(self, low: float = 0, high: float = 1) -> Tensor:
        return torch.empty(self.count, 1, 1, device=self.device).uniform_(low, high)

    def normal(self, sd: float, mean: float = 0) -> Tensor:
        return torch.empty(self.count, 1, 1, device=self.device).normal_(mean, sd)

    def chance(self, probability: float) -> Tensor:
        return self.uniform() < probability

    def angle(self) -> Tensor:
        return self.uniform(0, 2 * torch.pi)

    def wobble(self, lowest_order: int, highest_order: int) -> Tensor:
        """(n, 1, lines) a smooth periodic profile of about unit size."""
        orders = torch.arange(lowest_order, highest_order + 1, device=self.device)[:, None]
        cosine, sine = torch.randn(2, self.count, 1, len(orders), device=self.device) * lowest_order / orders.T
        angles = orders * self.line_angles
        return (cosine @ angles.cos() + sine @ angles.sin()) / 2**0.5

    def sector(self, least_fraction: float, most_fraction: float, edge_radians: float = 0.6) -> Tensor:
        """(n, 1, lines) 1 over a fraction of the circle and 0 elsewhere, with soft ends."""
        away = (self.line_angles - self.angle()).cos().acos()
        half_width = torch.pi * self.uniform(least_fraction, most_fraction)
        return torch.sigmoid(4 * (half_width - away) / edge_radians)
