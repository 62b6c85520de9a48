"""What each network is held to."""

import torch
from torch.nn import functional

from lvtrack.observation import inputs
from training.unet import UNet

RADII_MM = torch.from_numpy(inputs.RADII_MM)


def line_loss(model: UNet, usual_levels: torch.Tensor, *batch: torch.Tensor) -> torch.Tensor:
    channels, labels, levels = batch
    maps, level_logits = model(channels)
    known, labels = labels.isfinite(), labels.nan_to_num()

    def mean(losses: torch.Tensor, which: int | slice) -> torch.Tensor:
        return (losses * known[:, which]).sum() / known[:, which].sum().clamp(1)

    log_p, radii_mm, along = maps[:, :2].log_softmax(-1), labels[:, :2].contiguous(), maps.mean(-1)
    # Sharing the truth between its two samples keeps the likelihood calibrated and its mean finer than a sample.
    above = torch.bucketize(radii_mm, RADII_MM).clamp(1, len(RADII_MM) - 1)
    share = (radii_mm - RADII_MM[above - 1]) / RADII_MM.diff()[above - 1]
    surprise = -(log_p.gather(-1, torch.stack([above - 1, above], -1)) * torch.stack([1 - share, share], -1)).sum(-1)
    error_mm = functional.smooth_l1_loss((log_p.exp() * RADII_MM).sum(-1), radii_mm, beta=0.3, reduction="none")
    vote_error = functional.smooth_l1_loss(along[:, inputs.VOTE], labels[:, inputs.VOTE], beta=0.1, reduction="none")
    odds = slice(inputs.GAP, None)
    odds_loss = functional.binary_cross_entropy_with_logits(along[:, odds], labels[:, odds], reduction="none")
    # Adding how usual each level is leaves the network's own logits as a likelihood.
    level_loss = functional.cross_entropy(level_logits + usual_levels.log(), levels, label_smoothing=0.005)
    border_loss = mean(surprise + 0.7 * error_mm, slice(2))
    return border_loss + 1.5 * mean(vote_error, inputs.VOTE) + 3 * mean(odds_loss, odds) + 0.8 * level_loss


def locator_loss(model: UNet, *batch: torch.Tensor) -> torch.Tensor:
    channels, heat = batch
    return 100 * functional.binary_cross_entropy_with_logits(model(channels)[0][:, 0] - inputs.HEAT_OFFSET, heat)


def right_loss(model: UNet, *batch: torch.Tensor) -> torch.Tensor:
    channels, inside, inflow = batch
    maps, logits = model(channels)
    chance, area = maps[:, 0].sigmoid(), inside.sum((1, 2))
    overlap = (2 * (chance * inside).sum((1, 2)) + 20) / (chance.sum((1, 2)) + area + 20)
    below = functional.binary_cross_entropy_with_logits(logits[:, 0], inflow.nan_to_num(), inflow.isfinite().float())
    return 10 * functional.binary_cross_entropy_with_logits(maps[:, 0], inside) + 1 - overlap.mean() + 0.7 * below
