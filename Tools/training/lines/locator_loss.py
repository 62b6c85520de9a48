"""What the locator is shown of a batch of hearts, and what it is held to."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lvtrack.observation import inputs
from training.lines import scanner
from training.lines.hearts import Hearts
from training.lines.randomness import Random
from training.unet import UNet

_PIXELS = 64
_OFF_CENTRE_SD_MM = 40.0
_HEAT_SD_MM = 5.0
_NEIGHBOURHOOD_MM = 40.0
_FIRST_BIN_BELOW_VALVE = np.count_nonzero(inputs.LEVEL_EDGES <= 0)


class LocatorLoss:
    def __init__(self, device: torch.device) -> None:
        axis_mm = (np.arange(_PIXELS, dtype=np.float32) - _PIXELS / 2) * inputs.COARSE_PIXEL_MM
        self._axis_mm = torch.tensor(axis_mm, device=device)
        self._smoothing = torch.tensor(inputs.gaussian_rows(axis_mm, axis_mm, _NEIGHBOURHOOD_MM), device=device)

    def __call__(self, model: UNet, hearts: Hearts, random: Random) -> Tensor:
        """The heat map must peak on the centre of any cavity below the valve."""
        x_mm = self._axis_mm + random.normal(_OFF_CENTRE_SD_MM)
        y_mm = self._axis_mm[:, None] + random.normal(_OFF_CENTRE_SD_MM)
        values = hearts.sample(*scanner.viewed(x_mm, y_mm, hearts, random))
        values = scanner.recontrasted(values, x_mm / 2, y_mm / 2, random)
        values, _ = scanner.with_artefacts(values, x_mm, y_mm, random)
        below_valve = hearts.level_bins[:, _FIRST_BIN_BELOW_VALVE:].sum(dim=1)[:, None, None]
        heat = below_valve * torch.exp(-0.5 * (x_mm**2 + y_mm**2) / _HEAT_SD_MM**2)
        logits = model(self.channels(values))[0][:, 0] - inputs.HEAT_OFFSET
        return 100 * functional.binary_cross_entropy_with_logits(logits, heat.clamp(max=1))

    def channels(self, values: Tensor) -> Tensor:
        """The twin of `inputs.coarse_channels`, on the device."""
        values = scanner.scaled(values).clamp(min=0)
        neighbourhood = self._smoothing @ values @ self._smoothing.T
        return torch.log(values / (neighbourhood + 0.08) + 0.2)[..., None]
