"""What the line network is shown of a batch of hearts, and what it is held to."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from lvtrack.model import polar
from lvtrack.observation import inputs
from training.lines import scanner
from training.lines.hearts import Hearts, at_angles
from training.lines.randomness import Random
from training.unet import UNet

_READER_SD_MM = 0.55
"""The labels are smoother than any reader's. This much noise keeps the likelihoods as wide as readers' differences."""
_MEAN_RADIUS_WEIGHT = 0.7
_VOTE_WEIGHT = 1.5
_GAP_AND_ARTEFACT_WEIGHT = 3.0
_LEVEL_WEIGHT = 0.8
_TYPICAL_CAVITY_MM = 25.0
_TYPICAL_WALL_MM = 8.0


@dataclass(frozen=True, eq=False)
class LineBatch:
    """channels: (n, lines, radii, 3). borders_mm: (n, 2, lines). The others are (n, lines). Unknowns are NaN."""

    channels: Tensor
    borders_mm: Tensor
    votes: Tensor
    gap: Tensor
    hidden: Tensor


class LineLoss:
    def __init__(self, level_prior: Tensor) -> None:
        self._log_level_prior = level_prior.log()
        self._radii_mm = torch.tensor(inputs.RADII_MM, device=level_prior.device)
        self._directions = torch.tensor(polar.line_directions().T, dtype=torch.float32, device=level_prior.device)

    def __call__(self, model: UNet, hearts: Hearts, random: Random) -> Tensor:
        batch = self.batch(hearts, random)
        maps, level_logits = model(batch.channels)
        log_likelihood = maps[:, :2].log_softmax(dim=-1)
        by_line = maps.mean(dim=-1)

        borders_mm = batch.borders_mm.nan_to_num()
        read_mm = borders_mm + _READER_SD_MM * torch.randn_like(borders_mm) * (borders_mm > 0)
        mean_mm = (log_likelihood.exp() * self._radii_mm).sum(dim=-1)
        error_mm = functional.smooth_l1_loss(mean_mm, borders_mm, beta=0.3, reduction="none")
        border_loss = self._cross_entropy(log_likelihood, read_mm) + _MEAN_RADIUS_WEIGHT * error_mm

        votes = batch.votes.nan_to_num()
        vote_loss = functional.smooth_l1_loss(by_line[:, inputs.VOTE], votes, beta=0.1, reduction="none")
        flags = torch.stack([batch.gap, batch.hidden], dim=1)
        flag_logits = by_line[:, inputs.GAP :]
        flag_loss = functional.binary_cross_entropy_with_logits(flag_logits, flags.nan_to_num(), reduction="none")
        # With the prior added here, the network's own logits are a likelihood.
        log_posterior = level_logits + self._log_level_prior
        level_loss = functional.cross_entropy(log_posterior, hearts.level_bins, label_smoothing=0.005)
        return (
            _mean_where_known(border_loss, batch.borders_mm)
            + _VOTE_WEIGHT * _mean_where_known(vote_loss, batch.votes)
            + _GAP_AND_ARTEFACT_WEIGHT * _mean_where_known(flag_loss, flags)
            + _LEVEL_WEIGHT * level_loss
        )

    def batch(self, hearts: Hearts, random: Random) -> LineBatch:
        """Lines that start near each cavity's centroid: usually close to it, and sometimes well off."""
        cosine, sine = self._directions[..., None]
        cavity_mm = hearts.endo_mm.mean(dim=-1, keepdim=True).nan_to_num(_TYPICAL_CAVITY_MM)
        start_sd_mm = torch.where(random.chance(0.8), 0.3 + 0.08 * cavity_mm, 4 + 0.15 * cavity_mm)
        start_x_mm = random.normal(1) * start_sd_mm
        start_y_mm = random.normal(1) * start_sd_mm
        seen_x_mm = start_x_mm + cosine * self._radii_mm
        seen_y_mm = start_y_mm + sine * self._radii_mm
        x_mm, y_mm = scanner.viewed(seen_x_mm, seen_y_mm, hearts, random)
        centroid_mm = self._centroid_mm(hearts.endo_mm)
        x_mm = x_mm + centroid_mm[..., :1]
        y_mm = y_mm + centroid_mm[..., 1:]

        values = scanner.recontrasted(hearts.sample(x_mm, y_mm), seen_x_mm, seen_y_mm, random)
        values, lost = scanner.with_artefacts(values, seen_x_mm, seen_y_mm, random)
        is_nothing = hearts.level_bins[:, inputs.NOTHING, None, None] == 1
        values = torch.where(is_nothing & random.chance(0.05), 0, values)

        endo_mm, epi_mm, gap = at_angles([hearts.endo_mm, hearts.epi_mm, hearts.gap], torch.atan2(y_mm, x_mm))
        radius_mm = torch.hypot(x_mm, y_mm)
        is_cap = hearts.level_bins[:, inputs.CAP, None] > 0.5
        line_endo_mm = torch.where(is_cap, 0, self._crossing_mm(radius_mm - endo_mm))
        in_wall = (radius_mm > endo_mm - 2) & (radius_mm < epi_mm.where(epi_mm.isfinite(), endo_mm + _TYPICAL_WALL_MM))
        hidden = ((lost * in_wall).amax(dim=-1) > 0.5).float()
        may_be_hidden = hearts.endo_mm[:, 0].isnan() & (lost.amax(dim=(1, 2))[:, None] > 0)
        votes = -(start_x_mm * cosine + start_y_mm * sine) / inputs.SHIFT_UNIT_MM
        return LineBatch(
            channels=self.channels(values),
            borders_mm=torch.stack([line_endo_mm, self._crossing_mm(radius_mm - epi_mm)], dim=1),
            votes=torch.where(is_nothing, torch.nan, votes)[..., 0],
            gap=gap[..., len(self._radii_mm) // 2],
            hidden=torch.where(may_be_hidden, torch.nan, hidden),
        )

    def channels(self, values: Tensor) -> Tensor:
        """The twin of `inputs.line_channels`, on the device."""
        values = scanner.scaled(values)
        radii = (self._radii_mm / 20 - 1).expand_as(values)
        return torch.stack([2 * values - 1, torch.asinh(8 * values) - 1.5, radii], dim=-1)

    def _centroid_mm(self, radii_mm: Tensor) -> Tensor:
        """(n, 1, 2) of outlines (n, 1, lines), or 0 where they are unknown or empty."""
        moment = 2 / 3 * radii_mm**3 @ self._directions.T
        return (moment / (radii_mm**2).sum(dim=-1, keepdim=True)).nan_to_num()

    def _crossing_mm(self, outside_mm: Tensor) -> Tensor:
        """Where each line (..., radii) leaves a border. It is NaN unless the line starts inside and ends outside."""
        after = (outside_mm > 0).float().argmax(dim=-1, keepdim=True).clamp(min=1)
        inner_mm = outside_mm.gather(-1, after - 1)
        outer_mm = outside_mm.gather(-1, after)
        crossing_mm = torch.lerp(self._radii_mm[after - 1], self._radii_mm[after], inner_mm / (inner_mm - outer_mm))
        return torch.where((inner_mm <= 0) & (outer_mm > 0), crossing_mm, torch.nan)[..., 0]

    def _cross_entropy(self, log_likelihood: Tensor, radii_mm: Tensor) -> Tensor:
        """Each radius is split between its two samples, so that the likelihood's mean is finer than a sample."""
        after = torch.bucketize(radii_mm, self._radii_mm).clamp(1, len(self._radii_mm) - 1)[..., None]
        inner_mm = self._radii_mm[after - 1]
        fraction = ((radii_mm[..., None] - inner_mm) / (self._radii_mm[after] - inner_mm)).clamp(0, 1)
        return -torch.lerp(log_likelihood.gather(-1, after - 1), log_likelihood.gather(-1, after), fraction)[..., 0]


def _mean_where_known(losses: Tensor, labels: Tensor) -> Tensor:
    known = labels.isfinite()
    return (losses * known).sum() / known.sum().clamp(min=1)
