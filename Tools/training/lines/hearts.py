"""The training set on its device, and the batches of hearts that are drawn from it."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lvtrack.model import polar
from lvtrack.observation import inputs
from training.lines.example import WINDOW_PIXELS, Source

_MOST_EXPERT_OFFSET_MM = 3.0
_BIN_LEVELS = np.r_[-0.25, (inputs.LEVEL_EDGES[1:] + inputs.LEVEL_EDGES[:-1]) / 2, 1.1, 1.5]


@dataclass(frozen=True, eq=False)
class Hearts:
    """A batch. Points (x_mm, y_mm) count from each heart's centre. What is unknown is NaN.

    images: (n, rows, columns), in which blood is about 1. centre_mm: (n, 2, 1) from the middle of each image.
    endo_mm, epi_mm, gap: (n, 1, lines). level_bins: (n, bins). level, is_child: (n, 1, 1).
    """

    images: Tensor
    pixel_mm: float
    centre_mm: Tensor
    endo_mm: Tensor
    epi_mm: Tensor
    gap: Tensor
    level_bins: Tensor
    level: Tensor
    is_child: Tensor

    def pixels_polar(self) -> tuple[Tensor, Tensor]:
        """Each pixel's radius in mm and its angle, (n, rows, columns)."""
        axis_mm = (torch.arange(WINDOW_PIXELS, device=self.images.device) - (WINDOW_PIXELS - 1) / 2) * self.pixel_mm
        x_mm = axis_mm - self.centre_mm[:, :1]
        y_mm = axis_mm[:, None] - self.centre_mm[:, 1:]
        return torch.hypot(x_mm, y_mm), torch.atan2(y_mm, x_mm)

    def sample(self, x_mm: Tensor, y_mm: Tensor, mode: str = "bilinear") -> Tensor:
        """The images at points (n, rows, columns). Edge pixels extend out."""
        points_mm = torch.stack([x_mm + self.centre_mm[:, :1], y_mm + self.centre_mm[:, 1:]], dim=-1)
        grid = points_mm / (self.pixel_mm * (WINDOW_PIXELS - 1) / 2)
        return functional.grid_sample(self.images[:, None], grid, mode, "border", align_corners=True)[:, 0]


def at_angles(profiles: list[Tensor], angles: Tensor) -> tuple[Tensor, ...]:
    """Each profile (n, 1, lines), interpolated at angles (n, rows, columns) between -pi and pi."""
    from_minus_pi = torch.stack(profiles, dim=1).roll(polar.LINES // 2, dims=-1)
    closed = torch.cat([from_minus_pi, from_minus_pi[..., :1]], dim=-1)
    grid = torch.stack([angles / torch.pi, torch.zeros_like(angles)], dim=-1)
    return functional.grid_sample(closed, grid, "bilinear", "border", align_corners=True).unbind(dim=1)


def towards_experts(labels: dict[str, np.ndarray], weight: float) -> dict[str, np.ndarray]:
    """Moves each border's shape that far towards the expert's. Its mean radius stays."""
    offset_mm = labels["expert_offset_mm"].clip(-_MOST_EXPERT_OFFSET_MM, _MOST_EXPERT_OFFSET_MM)
    borders_mm = labels["borders_mm"] + weight * (offset_mm - offset_mm.mean(axis=-1, keepdims=True))
    return labels | {"borders_mm": borders_mm.clip(0)}


class TrainingSet:
    """The arrays of `example.as_arrays`. `fractions` says how much of a batch each source makes up."""

    def __init__(
        self,
        images: np.ndarray,
        labels: dict[str, np.ndarray],
        pixel_mm: float,
        fractions: dict[Source, float],
        device: torch.device,
    ) -> None:
        sources = labels["source"].astype(int)
        probabilities = np.array([fractions[source] for source in sources]) / np.bincount(sources)[sources]
        probabilities /= probabilities.sum()
        derived = {
            "level": labels["level_bins"] @ _BIN_LEVELS,
            "cumulative_probability": probabilities.cumsum(),
            "level_prior": probabilities @ labels["level_bins"],
        }
        self._images = torch.as_tensor(images, device=device)
        self._labels = {name: torch.tensor(array).float().to(device) for name, array in (labels | derived).items()}
        self._pixel_mm = pixel_mm
        self.level_prior = self._labels.pop("level_prior")

    def draw(self, count: int) -> Hearts:
        quantiles = torch.rand(count, device=self._images.device)
        rows = torch.searchsorted(self._labels["cumulative_probability"], quantiles).clamp(max=len(self._images) - 1)
        labels = {name: array[rows] for name, array in self._labels.items()}
        return Hearts(
            images=self._images[rows] / labels["blood"][:, None, None],
            pixel_mm=self._pixel_mm,
            centre_mm=labels["centre_mm"][..., None],
            endo_mm=labels["borders_mm"][:, :1],
            epi_mm=labels["borders_mm"][:, 1:],
            gap=labels["gap"][:, None],
            level_bins=labels["level_bins"],
            level=labels["level"][:, None, None],
            is_child=labels["source"][:, None, None] == int(Source.CHILD),
        )
