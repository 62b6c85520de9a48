"""The peer: read a DICOM folder and run a U-Net shaped like MONAI's `ventricular_short_axis_3label` on every image.

It is 2-D, with 16 to 256 channels in five levels, strides of 2 and two residual units. Random weights take as long as
trained ones. Written on bare PyTorch, it is spared MONAI's start-up. It prints its inference time in seconds.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pydicom
import torch
from torch import nn


def _activated(conv: nn.Module, channels: int) -> nn.Module:
    return nn.Sequential(conv, nn.InstanceNorm2d(channels), nn.PReLU())


class _Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, units: int, plain: bool = False) -> None:
        super().__init__()
        convs = [nn.Conv2d(outputs if unit else inputs, outputs, 3, 1 if unit else stride, 1) for unit in range(units)]
        self.body = nn.Sequential(*(conv if plain else _activated(conv, outputs) for conv in convs))
        size = 3 if stride > 1 else 1
        self.skip = nn.Identity() if inputs == outputs else nn.Conv2d(inputs, outputs, size, stride, size // 2)

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return self.body(maps) + self.skip(maps)


class _Level(nn.Module):
    def __init__(self, inputs: int, outputs: int, widths: tuple[int, ...], top: bool = False) -> None:
        super().__init__()
        width, last = widths[0], len(widths) == 2
        self.down = _Residual(inputs, width, 2, 2)
        self.inner = _Residual(width, widths[1], 1, 2) if last else _Level(width, width, widths[1:])
        grow = nn.ConvTranspose2d(width + (widths[1] if last else width), outputs, 3, 2, 1, 1)
        self.up = nn.Sequential(_activated(grow, outputs), _Residual(outputs, outputs, 1, 1, top))

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        maps = self.down(maps)
        return self.up(torch.cat([maps, self.inner(maps)], 1))


if __name__ == "__main__":
    images = np.stack([pydicom.dcmread(path).pixel_array for path in Path(sys.argv[1]).rglob("*.dcm")])
    model = _Level(1, 4, (16, 32, 64, 128, 256), top=True).eval()
    started_s = time.perf_counter()
    with torch.inference_mode():
        batches = torch.from_numpy(images.astype(np.float32) / images.max())[:, None].split(4)
        labels = [model(batch).max(1).indices.byte() for batch in batches]
    print(time.perf_counter() - started_s)
