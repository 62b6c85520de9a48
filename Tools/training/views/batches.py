"""Windows on the packed cines, with what the networks should say of each. All of it stays on one device."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lvtrack.observation import views
from training import packs
from training.exams import FRAMES
from training.views import distortions, folds
from training.views.distortions import Misplacement, sometimes, uniform

_FAR_PX = 1e4  # Where a landmark that a view lacks is put, so that its heat map is empty.
_OTHER_LENGTH_PX = 62.0  # Of the ventricle that a window expects on a plane that shows none.
_REPEATS = {"2ch": 4, "3ch": 6, "4ch": 4}
"""How often a real view is listed for sampling. A phantom's is listed once."""


@dataclass(frozen=True)
class Windows:
    """images: (n, 1, 2 rows, 2 columns) of mean 1. points_px: (n, 2, 2 rows, 2 columns) where they lie."""

    images: Tensor
    points_px: Tensor


class TrainingSet:
    """A pack, without the subjects of one fold. The lists of rows to sample from repeat the rarer views."""

    def __init__(self, pack: Path, fold: int | None, device: torch.device) -> None:
        images, arrays = packs.load(pack)
        self.device = device
        self.images = self._tensor(images)
        self.content = self._tensor(arrays["content"])
        self.on_axis = self._tensor(arrays["on_axis"])
        self.ed_drawing = self._tensor(arrays["ed_drawing"])
        self.drawing_plane = self._tensor(arrays["drawing_plane"])
        self.drawing_frame = self._tensor(arrays["drawing_frame"])
        self._tissues = self._tensor(arrays["drawing_tissues"])
        self._landmarks_px = self._tensor(np.nan_to_num(_as_pairs(arrays["drawing_landmarks"]), nan=_FAR_PX))
        self._poses = self._tensor(_poses(arrays, images.shape[-1]))

        repeats = _repeats(arrays, fold)
        is_view = arrays["ed_drawing"] >= 0
        self.drawings = self._listed(repeats[arrays["drawing_plane"]])
        self.view_planes = self._listed(repeats * is_view * np.where(arrays["on_axis"], 2, 1))
        self.other_planes = self._listed(repeats * ~is_view)

    def choose(self, rows: Tensor, count: int) -> Tensor:
        return rows[torch.randint(len(rows), (count,), device=self.device)]

    def any_frames(self, count: int) -> Tensor:
        return torch.randint(FRAMES, (count,), device=self.device)

    def lattice(self, window: np.ndarray) -> Tensor:
        """A window's subsamples as (1, 2, 2 rows, 2 columns)."""
        return self._tensor(_as_pairs(views.subdivided(window))).permute(2, 0, 1)[None]

    def windows(self, planes: Tensor, frames: Tensor, points: Tensor) -> Windows:
        """The images at points (n, 2, 2 rows, 2 columns), given in cavity lengths from each plane's valve."""
        origin_px, across_px, along_px = self._poses[planes, ..., None, None].unbind(1)
        points_px = origin_px + points[:, :1] * across_px + points[:, 1:] * along_px
        images = self.images[planes * FRAMES + frames, None]
        images = _sample(images, self._cropped(points_px, origin_px, along_px))
        return Windows(images / (images.mean((2, 3), keepdim=True) + 1e-3), points_px)

    def tissues(self, drawings: Tensor, points_px: Tensor) -> Tensor:
        """(n, TISSUES, rows, columns) shares of each sample."""
        return functional.avg_pool2d(_sample(self._tissues[drawings], points_px), 2) / 255

    def heat_maps(self, drawings: Tensor, points_px: Tensor) -> Tensor:
        """(n, LANDMARKS, rows, columns), each summing to 1, or to 0 if the window lacks its landmark."""
        points_px = functional.avg_pool2d(points_px, 2)
        step_px = points_px.diff(dim=2).square().sum(1).mean((1, 2)).sqrt()
        apart_px = points_px[:, None] - self._landmarks_px[drawings, ..., None, None]
        heat = torch.exp(-0.5 * apart_px.square().sum(2) / (views.HEAT_SD * step_px[:, None, None, None]) ** 2)
        return heat / (heat.sum((2, 3), keepdim=True) + 1e-3)

    def shown_landmarks(self, planes: Tensor) -> Tensor:
        """(n, LANDMARKS) whether each plane's view has it."""
        drawings = self.ed_drawing[planes]
        return (self._landmarks_px[drawings, :, 0] < _FAR_PX) & (drawings >= 0)[:, None]

    def _cropped(self, points_px: Tensor, origin_px: Tensor, along_px: Tensor) -> Tensor:
        """The points as if the image ended near the heart."""
        middle_px = origin_px + 0.25 * along_px
        length_px = along_px.square().sum(1, keepdim=True).sqrt()
        length_px = length_px * torch.where(sometimes(points_px, 0.45), 1, 10)
        low_px = middle_px - length_px * uniform(points_px, 0.9, 1.8, 2)
        high_px = middle_px + length_px * uniform(points_px, 0.9, 1.8, 2)
        return points_px.clamp(low_px, high_px)

    def _tensor(self, values: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(np.ascontiguousarray(values)).to(self.device)
        return tensor.float() if tensor.is_floating_point() else tensor

    def _listed(self, repeats: np.ndarray) -> Tensor:
        return self._tensor(np.repeat(np.arange(len(repeats)), repeats))


def varied_points(lattice: Tensor, count: int, by: Misplacement) -> Tensor:
    return distortions.reshaped(distortions.misplaced(lattice.expand(count, -1, -1, -1), by))


def mirrored(points: Tensor, chance: float) -> Tensor:
    x, y = points.split(1, dim=1)
    return torch.cat([torch.where(sometimes(x, chance), -x, x), y], dim=1)


def _sample(images: Tensor, points_px: Tensor) -> Tensor:
    grid = points_px.permute(0, 2, 3, 1) * (2 / (images.shape[-1] - 1)) - 1
    return functional.grid_sample(images.float(), grid, padding_mode="border", align_corners=True)


def _as_pairs(points: np.ndarray) -> np.ndarray:
    return np.stack([points.real, points.imag], axis=-1)


def _poses(arrays: dict[str, np.ndarray], side_px: int) -> np.ndarray:
    """(planes, 3, 2) the valve's middle at ED, and the steps of one cavity length across and along the window."""
    landmarks = dict(zip(views.LANDMARKS, arrays["drawing_landmarks"][arrays["ed_drawing"]].T, strict=True))
    is_view = arrays["ed_drawing"] >= 0
    valve = np.where(is_view, landmarks["mitral_middle"], side_px / 2 * (1 + 1j))
    along = np.where(is_view, landmarks["lv_apex"] - valve, _OTHER_LENGTH_PX)
    across = along / 1j
    across *= np.where(((landmarks["mitral_right"] - landmarks["mitral_left"]) / across).real < 0, -1, 1)
    return _as_pairs(np.stack([valve, across, along], axis=1))


def _repeats(arrays: dict[str, np.ndarray], fold: int | None) -> np.ndarray:
    """(planes,) how often each is listed. With a fold, its subjects and the Siemens exam are not."""
    subjects = arrays["subject"].tolist()
    contents = [views.CONTENTS[index] for index in arrays["content"]]
    repeats = np.array([_REPEATS.get(content, 1) for content in contents])
    repeats[arrays["subject"] == "phantom"] = 1
    repeats[arrays["subject"] == "siemens"] = 4  # The only views of the right heart alone.
    if fold is not None:
        pairs = zip(subjects, contents, strict=True)
        real_views = [(subject, content) for subject, content in pairs if subject != "phantom" and content != "other"]
        repeats[np.isin(subjects, ["siemens", *folds.subjects_by_fold(real_views)[fold]])] = 0
    return repeats
