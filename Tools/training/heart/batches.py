"""Batches of warped and repainted windows, cut from the training set on the device that holds it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from lvtrack.observation import heart
from lvtrack.observation.heart import Region
from training import packs
from training.exams import PIXEL_MM
from training.heart import appearance
from training.heart.noise import Noise, blurred, length

_SHARES = {"children": 0.36, "adults at ED and ES": 0.38, "adults between": 0.26}
_BASAL_MM = 12.0
"""An image this near a valve plane comes twice as often."""
_DRAWS = 200_000
_ANY_TURN = 0.08
"""The share of windows that face anywhere, as they do while the right ventricle is sought."""


@dataclass(frozen=True, eq=False)
class Batch:
    """channels: the network's input. regions, known: (n, regions, rows, columns). depth_mm: (n, valves), or NaN."""

    channels: torch.Tensor
    regions: torch.Tensor
    known: torch.Tensor
    depth_mm: torch.Tensor


class Batches:
    def __init__(self, pack: Path, size: int, device: torch.device, phantom_share: float) -> None:
        images, rows = packs.load(pack)
        self._draws = torch.tensor(_draws(rows, phantom_share), device=device)
        rows["axis"] = rows["axis"].view(np.float32).reshape(-1, 2)
        self._rows = {name: torch.tensor(array, device=device) for name, array in (rows | {"images": images}).items()}
        self._noise = Noise(size, device)
        window_mm = np.stack([heart.WINDOW_MM.real, heart.WINDOW_MM.imag])[None]
        self._window_mm = torch.tensor(window_mm, device=device)
        self._position = torch.tensor(heart.POSITION, device=device).permute(2, 0, 1).expand(size, -1, -1, -1)
        self._bits = 2 ** torch.arange(len(Region), device=device, dtype=torch.uint8)[:, None, None]

    def draw(self) -> Batch:
        noise = self._noise
        chosen = self._draws[torch.randint(_DRAWS, (noise.windows,), device=noise.device)]
        row = {name: values[chosen] for name, values in self._rows.items()}
        grid, in_view = self._cropped(self._grid(row))
        regions, known = (self._unpacked(row[name], grid) for name in ("inside", "known"))

        neighbours, present = self._neighbours(chosen, row)
        images = [_sampled(row["images"], grid)]
        for place, neighbour in enumerate(neighbours):
            # Another slice was held on another breath.
            shift = noise.normal(0.015 if place < 2 else 0.0, 2) * (1 + 4 * noise.chance(0.06))
            images.append(_sampled(self._rows["images"][neighbour], grid + shift))
        repainted, regions = self._repainted(torch.cat(images, dim=1), regions, row, present)

        phase = row["phase"][:, None, None, None].sign() * present[:, 2:]
        regions = torch.cat([blurred(regions[:, : Region.OUTFLOW_TRACT]), regions[:, Region.OUTFLOW_TRACT :]], dim=1)
        return Batch(self._channels(repainted, present, phase), regions, known * in_view, row["depth_mm"])

    def _grid(self, row: dict[str, torch.Tensor]) -> torch.Tensor:
        """(n, 2, rows, columns) where each sample lies in its image, from -1 to 1."""
        noise = self._noise
        axis_x, axis_y = row["axis"][:, :, None, None].split(1, dim=1)
        # Enlarged, the children stand in for adults with a dilated right ventricle.
        enlarged = torch.where(row["is_child"][:, None, None, None], noise.uniform(0.62, 1.05), 1.0)
        scale = torch.hypot(axis_x, axis_y) * enlarged * torch.exp(noise.normal(0.1) + noise.normal(0.07, 2))
        offset_mm = noise.normal(2.5, 2) * (1 + 2 * noise.chance(0.1))
        points_mm = self._reshaped((self._window_mm + offset_mm) * scale, row["left_radius_mm"][:, None, None, None])

        x, y = points_mm.split(1, dim=1)
        y = torch.where(noise.chance(0.5), -y, y)
        misturn = torch.where(noise.chance(_ANY_TURN), noise.uniform(0, 7), noise.normal(0.22))
        turn = torch.atan2(axis_y, axis_x) + misturn
        turned_mm = torch.cat([x * turn.cos() - y * turn.sin(), x * turn.sin() + y * turn.cos()], dim=1)
        points_px = row["centre_px"][:, :, None, None] + turned_mm / PIXEL_MM
        return 2 * points_px / (row["images"].shape[-1] - 1) - 1

    def _reshaped(self, points_mm: torch.Tensor, left_radius_mm: torch.Tensor) -> torch.Tensor:
        """What lies beyond the left ventricle is flattened or deepened, for thin and dilated right ventricles."""
        noise = self._noise
        radius_mm = length(points_mm) + 1e-3
        start_mm = torch.where(left_radius_mm > 0, left_radius_mm, 25.0) + noise.uniform(-3, 4)
        beyond_mm = functional.softplus(radius_mm - start_mm, beta=0.4)
        # Far from the heart the stretch fades, so that the chest keeps its proportions.
        stretch = torch.exp(noise.normal(0.4).clamp(-0.85, 0.85)) - 1
        reach_mm = torch.where(stretch > 0, 22.0, 70.0)
        points_mm = points_mm * (1 + stretch * reach_mm * torch.tanh(beyond_mm / reach_mm) / radius_mm)
        return points_mm + noise.uniform(0, 4) * noise.field(32, 2) + noise.uniform(0, 1) * noise.field(10, 2)

    def _cropped(self, grid: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Some images end near the heart. Beyond their edge the last pixels repeat, as they do in tracking."""
        noise = self._noise
        low, high = (torch.where(noise.chance(0.06, 2), noise.uniform(0.25, 0.7, 2), 1.0) for _ in range(2))
        clamped = grid.clamp(-low, high)
        return clamped, (clamped == grid).all(dim=1, keepdim=True)

    def _unpacked(self, packed: torch.Tensor, grid: torch.Tensor) -> torch.Tensor:
        return ((_sampled(packed, grid, "nearest").to(torch.uint8) & self._bits) > 0).float()

    def _neighbours(
        self, chosen: torch.Tensor, row: dict[str, torch.Tensor]
    ) -> tuple[list[torch.Tensor], torch.Tensor]:
        """The rows above, below and at the other phase, and (n, 3, 1, 1) whether the network is shown each."""
        noise = self._noise
        step = 1 + noise.chance(0.08).flatten().long()
        exists = [row["slice"] >= step, row["slice"] + step < row["slices"], torch.ones_like(row["acquired"])]
        neighbours = []
        present = []
        for offset, in_stack, left_out in zip(
            (-step, step, row["to_other_phase"]), exists, (0.25, 0.08, 0.12), strict=True
        ):
            neighbour = chosen + offset * in_stack
            present.append(in_stack & self._rows["acquired"][neighbour] & ~noise.chance(left_out).flatten())
            spoiled = noise.chance(0.02).flatten()
            neighbours.append(torch.where(spoiled, chosen.roll(1), neighbour))
        return neighbours, torch.stack(present, dim=1)[:, :, None, None]

    def _repainted(
        self, images: torch.Tensor, regions: torch.Tensor, row: dict[str, torch.Tensor], present: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        noise = self._noise
        images = images / (_percentile(images, 90) + 1)
        image = images[:, :1]
        below_valves = ~(row["depth_mm"] < _BASAL_MM / 2).any(dim=1)[:, None, None, None]
        has_wall = appearance.region(regions, Region.LEFT_WALL).sum((2, 3), keepdim=True) > 20
        has_right = appearance.region(regions, Region.RIGHT_VENTRICLE).sum((2, 3), keepdim=True) > 5
        is_adult = ~row["is_child"][:, None, None, None]
        image = appearance.fat_outside(image, regions, below_valves & is_adult & has_wall & has_right, noise)
        image, right = appearance.thickened_wall(image, regions, below_valves & has_wall, noise)
        regions = torch.cat([right, regions[:, Region.OUTFLOW_TRACT :]], dim=1)
        image = appearance.flowing(image, regions, noise)
        # A thicker slice takes in some of the one below.
        image = torch.lerp(image, images[:, 2:3], noise.uniform(0, 0.25) * (noise.chance(0.2) & present[:, 1:2]))
        images = appearance.with_artefacts(
            torch.cat([image, images[:, 1:]], dim=1), self._window_mm, below_valves, noise
        )
        return appearance.rescanned(images, noise), regions

    def _channels(self, images: torch.Tensor, present: torch.Tensor, phase: torch.Tensor) -> torch.Tensor:
        """As `heart.channels` makes them."""
        low, high = (_percentile(images, percent) for percent in (10, 90))
        images = ((images - low) / (high - low + 1e-6)).clamp(-0.5, 2.5)
        blocks = functional.pixel_unshuffle(images[:, :1], 2)
        dark = torch.asinh(8 * blocks.mean(dim=1, keepdim=True)) - 1.5
        neighbours = torch.where(present, 2 * images[:, 1:, ::2, ::2] - 1, heart.MISSING)
        parts = [2 * blocks - 1, dark, neighbours, phase.expand_as(dark), self._position]
        return torch.cat(parts, dim=1).permute(0, 2, 3, 1).contiguous()


def _draws(rows: dict[str, np.ndarray], phantom_share: float) -> np.ndarray:
    """Rows of the training set, each as often as it should come."""
    teaches = rows["acquired"] & (rows["known"].any(axis=(1, 2)) | (np.abs(rows["depth_mm"]) < _BASAL_MM).any(axis=1))
    weights = teaches * np.where((np.abs(rows["depth_mm"]) < _BASAL_MM).any(axis=1), 2.0, 1.0)
    weights *= np.where(rows["inside"].any(axis=(1, 2)), 1.0, 0.5)
    adult = ~rows["is_child"] & ~rows["is_phantom"]
    groups = rows["is_child"], adult & rows["is_ed_or_es"], adult & ~rows["is_ed_or_es"]
    for group, share in zip(groups, _SHARES.values(), strict=True):
        weights[group] *= share / weights[group].sum()
    weights[rows["is_phantom"]] *= phantom_share / weights[rows["is_phantom"]].sum()
    return np.random.default_rng(0).choice(len(weights), _DRAWS, p=weights / weights.sum())


def _sampled(images: torch.Tensor, grid: torch.Tensor, mode: str = "bilinear") -> torch.Tensor:
    """(n, 1, rows, columns) of images (n, side, side)."""
    return functional.grid_sample(images[:, None].float(), grid.permute(0, 2, 3, 1), mode, "border", align_corners=True)


def _percentile(images: torch.Tensor, percent: int) -> torch.Tensor:
    """(n, channels, 1, 1) over every fourth row and column."""
    ranked = images[:, :, ::4, ::4].flatten(2).sort(dim=2).values
    return ranked[:, :, ranked.shape[2] * percent // 100, None, None]
