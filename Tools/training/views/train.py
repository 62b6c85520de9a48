"""Train one long-axis network: `python -m training.views.train finder|reader PACK.npz CHECKPOINT.pt`."""

import argparse
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from lvtrack.observation import views
from training import loop
from training.unet import UNet
from training.views import distortions
from training.views.batches import TrainingSet, mirrored, varied_points
from training.views.distortions import Misplacement

WIDTHS = {"finder": (16, 24, 32, 48, 64), "reader": (16, 32, 48, 64, 96)}
_STEPS = {"finder": 3000, "reader": 4100}
_USUAL_LENGTH_MM = 85.0
_ANYWHERE = Misplacement(turn=torch.pi, log_zoom=0.55, shift=0.95)
_ROUGHLY_PLACED = Misplacement(turn=0.25, log_zoom=0.15, shift=0.08)
_ON_THE_HEART = Misplacement(turn=torch.pi, log_zoom=0.4, shift=0.5)
_ASKEW = Misplacement(turn=1.9, log_zoom=0.3, shift=0.5)
_HEAT_WEIGHT = 0.25
_CONTENT_WEIGHT = 0.1
_PRESENCE_WEIGHT = 0.3


class FinderLoss:
    """From any frame of a view, the finder is to say where the ventricle lies at ED; and of other planes, nowhere."""

    def __init__(self, model: UNet, data: TrainingSet, batch: int) -> None:
        self.model = model
        self.data = data
        self.batch = batch
        self.lattice = data.lattice(views.FINDER_WINDOW_MM / _USUAL_LENGTH_MM)

    def __call__(self) -> Tensor:
        data = self.data
        planes = torch.cat([data.choose(data.view_planes, self.batch), data.choose(data.other_planes, self.batch // 3)])
        points = mirrored(varied_points(self.lattice, len(planes), _ANYWHERE), 0.5)
        windows = data.windows(planes, data.any_frames(len(planes)), points)
        drawings = data.ed_drawing[planes[: self.batch]]
        tissues = data.tissues(drawings, windows.points_px[: self.batch])
        heat_maps = data.heat_maps(drawings, windows.points_px[: self.batch])
        maps, _ = self.model(_distorted(windows.images, tissues))
        presence_loss = _presence_loss(maps, data.shown_landmarks(planes))
        return _maps_loss(maps[: self.batch], tissues, heat_maps) + _PRESENCE_WEIGHT * presence_loss


class ReaderLoss:
    """A batch holds drawn frames, any frames of the views, views in a mirror, views askew, and other planes."""

    def __init__(self, model: UNet, data: TrainingSet, batch: int) -> None:
        self.model = model
        self.data = data
        self.drawn = batch
        self.undrawn = batch // 4
        self.in_mirror = batch // 6
        self.askew = batch // 12
        self.other = batch // 3
        self.lattice = data.lattice(views.READER_WINDOW)

    def __call__(self) -> Tensor:
        data = self.data
        drawings = data.choose(data.drawings, self.drawn)
        view_planes = data.choose(data.view_planes, self.undrawn + self.in_mirror + self.askew)
        planes = torch.cat([data.drawing_plane[drawings], view_planes, data.choose(data.other_planes, self.other)])
        frames = torch.cat([data.drawing_frame[drawings], data.any_frames(len(planes) - self.drawn)])
        windows = data.windows(planes, frames, self._points())
        tissues = data.tissues(drawings, windows.points_px[: self.drawn])
        heat_maps = data.heat_maps(drawings, windows.points_px[: self.drawn])
        maps, logits = self.model(_distorted(windows.images, tissues))

        upright = slice(self.drawn + self.undrawn)
        in_mirror = slice(upright.stop, upright.stop + self.in_mirror)
        no_view = slice(in_mirror.stop, None)
        contents = data.content[planes]
        contents[in_mirror].fill_(views.CONTENTS.index("mirrored"))
        contents[no_view].fill_(views.CONTENTS.index("other"))
        content_loss = functional.cross_entropy(logits[:, :-1], contents, label_smoothing=0.02)
        off_axis = (~data.on_axis[planes[upright]]).float()
        off_axis_loss = functional.binary_cross_entropy_with_logits(logits[upright, -1], off_axis)
        shown = data.shown_landmarks(planes)
        shown[no_view].fill_(False)
        presence_loss = _presence_loss(maps[upright], shown[upright])
        presence_loss += _presence_loss(maps[no_view], shown[no_view]) / 2
        naming_loss = _CONTENT_WEIGHT * (content_loss + off_axis_loss) + _PRESENCE_WEIGHT * presence_loss
        return _maps_loss(maps[: self.drawn], tissues, heat_maps) + naming_loss

    def _points(self) -> Tensor:
        upright = varied_points(self.lattice, self.drawn + self.undrawn, _ROUGHLY_PLACED)
        in_mirror = varied_points(mirrored(self.lattice, 1), self.in_mirror, _ROUGHLY_PLACED)
        askew = varied_points(-self.lattice, self.askew, _ASKEW)
        other = varied_points(self.lattice, self.other, _ON_THE_HEART)
        return torch.cat([upright, in_mirror, mirrored(torch.cat([askew, other]), 0.5)])


def _distorted(images: Tensor, tissues: Tensor) -> Tensor:
    """The networks' input. The images that have no `tissues` borrow those of the first, for uneven brightness."""
    tissues = torch.cat([tissues, tissues[: len(images) - len(tissues)]])
    images = distortions.with_other_sharpness(distortions.with_other_contrast(images, tissues))
    return views.channels(images[:, 0])


def _presence_loss(maps: Tensor, shown: Tensor) -> Tensor:
    log_odds = maps[:, views.LANDMARK_MAPS].logsumexp((2, 3)) - views.ABSENT_LOGIT
    return functional.binary_cross_entropy_with_logits(log_odds, 0.001 + 0.998 * shown)


def _maps_loss(maps: Tensor, tissues: Tensor, heat_maps: Tensor) -> Tensor:
    """Cross-entropy and squared Dice loss for the tissues, and cross-entropy over the window for each landmark."""
    maps = maps.contiguous()
    log_shares = maps[:, views.TISSUE_MAPS].log_softmax(1)
    shares = log_shares.exp()
    cross_entropy = -(tissues * log_shares).sum(1).mean()
    dice = 2 * (shares * tissues).sum((0, 2, 3)) / ((shares.square() + tissues.square()).sum((0, 2, 3)) + 1)
    log_heat = maps[:, views.LANDMARK_MAPS].flatten(2).log_softmax(2)
    heat_loss = -(heat_maps.flatten(2) * log_heat).sum() / heat_maps.sum().clamp(min=1)
    return 3 * cross_entropy + 2 * (1 - dice.mean()) + _HEAT_WEIGHT * heat_loss


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=WIDTHS)
    parser.add_argument("pack", type=Path)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--fold", type=int, help="set this fold's subjects aside")
    parser.add_argument("--steps", type=int, help="by default, as for the weights that ship")
    parser.add_argument("--seconds", type=float, default=float("inf"))
    parser.add_argument("--batch", type=int, default=48)
    arguments = parser.parse_args()

    torch.manual_seed(0)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    data = TrainingSet(arguments.pack, arguments.fold, device)
    outputs = len(views.TISSUES) + len(views.LANDMARKS)
    model = UNet(views.CHANNELS, WIDTHS[arguments.network], outputs, len(views.CONTENTS) + 1, wraps=False).to(device)
    loss_type = FinderLoss if arguments.network == "finder" else ReaderLoss
    schedule = loop.Schedule(arguments.steps or _STEPS[arguments.network], arguments.seconds)
    loss = loss_type(model, data, arguments.batch)
    loop.train(model, loss, schedule, arguments.checkpoint)


if __name__ == "__main__":
    main()
