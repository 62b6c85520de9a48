"""Train the whole-heart network: `python -m training.heart.train PACK.npz CHECKPOINT.pt`, on a GPU if there is one."""

import argparse
from pathlib import Path
from typing import NamedTuple

import torch
from torch.nn import functional

from lvtrack.observation import heart
from lvtrack.observation.heart import Region
from training.heart.batches import Batch, Batches
from training.loop import Schedule, train
from training.unet import UNet

_WIDTHS = (24, 48, 96, 192)
_REGION_WEIGHTS = (1.0, 1.0, 0.5, 0.4, 0.4, 0.3, 0.3, 0.2)
_DEPTH_WEIGHT = 0.07
_DEPTH_ERROR_MM = 1.3
"""The scale of the error with which a valve plane was placed."""


class _Stage(NamedTuple):
    steps: int
    batch: int
    learning_rate: float
    phantom_share: float


_REAL_HEARTS = _Stage(steps=15_760, batch=96, learning_rate=4e-3, phantom_share=0.0)
_WITH_PHANTOMS = _Stage(steps=700, batch=32, learning_rate=2.5e-4, phantom_share=0.18)


def loss_of(model: UNet, batch: Batch, region_weights: torch.Tensor, depths_mm: torch.Tensor) -> torch.Tensor:
    """Cross-entropy of the known pixels, and of the image lying beyond each of the depths."""
    maps, logits = model(batch.channels)
    maps = functional.pixel_shuffle(maps, 2)
    pixels = functional.binary_cross_entropy_with_logits(maps, batch.regions, batch.known, reduction="none")
    beyond = torch.sigmoid((batch.depth_mm[..., None] - depths_mm) / _DEPTH_ERROR_MM).flatten(1)
    depths = functional.binary_cross_entropy_with_logits(logits, beyond.nan_to_num(), beyond.isfinite().float())
    return 10 * ((pixels.mean((0, 2, 3)) * region_weights).sum() + _DEPTH_WEIGHT * depths)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pack", type=Path)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--start", type=Path, help="the first stage's checkpoint, for the second stage")
    parser.add_argument("--steps", type=int, help="instead of the stage's own")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    torch.manual_seed(arguments.seed)
    torch.set_flush_denormal(True)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    stage = _WITH_PHANTOMS if arguments.start else _REAL_HEARTS
    model = UNet.load(arguments.start, wraps=False) if arguments.start else _new_model()
    model.to(device)

    batches = Batches(arguments.pack, stage.batch, device, stage.phantom_share)
    region_weights = torch.tensor(_REGION_WEIGHTS, device=device)
    depths_mm = torch.tensor(heart.DEPTHS_MM, device=device)
    schedule = Schedule(arguments.steps or stage.steps, learning_rate=stage.learning_rate)
    train(model, lambda: loss_of(model, batches.draw(), region_weights, depths_mm), schedule, arguments.checkpoint)


def _new_model() -> UNet:
    maps = 4 * len(Region)  # A block of 2 x 2 samples for each.
    return UNet(heart.CHANNELS, _WIDTHS, maps, len(heart.VALVES) * len(heart.DEPTHS_MM), wraps=False)


if __name__ == "__main__":
    main()
