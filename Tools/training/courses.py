"""Each network's shape, and the examples that it is shown as its run goes on."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from lvtrack.observation import inputs
from lvtrack.observation.unet import Network
from training import batches, children, cycles, losses, sunnybrook
from training.right import batches as right_batches
from training.right import scanned as right_scanned
from training.teaching import taught
from training.unet import UNet

Lesson = Callable[[], torch.Tensor]
"""Gives the loss on a new batch from one pool of examples."""
_BATCH, _POOL_SIZE = 32, 3000


def _short_axis_sources(data: Path) -> batches.Sources:
    left, others = children.load(data)
    return batches.Sources(sunnybrook.load(data), left, cycles.load(data), others)


class Lines:
    pools, steps = 32, 750
    _TEACH_FROM, _TEACH_EVERY_POOLS = 0.25, 4

    def __init__(self, data: Path, teacher: Path | None = None) -> None:
        self.model, self.teacher = UNet(3, (16, 32, 64, 128), 5, inputs.NOTHING + 1, True), teacher
        self.sources = self.given = _short_axis_sources(data)
        if teacher:
            self._teach(Network(dict(np.load(teacher)), wraps=True), 1)

    def _teach(self, network: Network, doubt: float) -> None:
        names = ("adults", "children", "cycles")
        labelled = {name: [taught(one, network, doubt) for one in getattr(self.given, name)] for name in names}
        self.sources = replace(self.given, **labelled)

    def lesson(self, index: int, pools: int, rng: np.random.Generator) -> Lesson:
        due = index >= self._TEACH_FROM * pools and (self.sources is self.given or index % self._TEACH_EVERY_POOLS == 0)
        if due and not self.teacher:
            self._teach(Network(self.model.export(), wraps=True), 0)
        pool = batches.make_pool(self.sources, _POOL_SIZE, rng)
        usual_levels = torch.from_numpy(pool.levels.mean(axis=0))
        return lambda: losses.line_loss(
            self.model, usual_levels, *map(torch.from_numpy, batches.line_batch(pool, _BATCH, rng))
        )


class Locator:
    pools, steps = 4, 750

    def __init__(self, data: Path) -> None:
        self.model, self.sources = UNet(1, (8, 16, 32, 48), 1, 1, False), _short_axis_sources(data)

    def lesson(self, index: int, pools: int, rng: np.random.Generator) -> Lesson:
        pool = batches.make_pool(self.sources, _POOL_SIZE, rng)
        return lambda: losses.locator_loss(self.model, *map(torch.from_numpy, batches.locator_batch(pool, _BATCH, rng)))


class Right:
    """Adults without labels come in once the network can label them."""

    pools, steps = 12, 400
    _BATCH, _POOL_SIZE, _TEACH_AT = 16, 1200, (1 / 3, 2 / 3)

    def __init__(self, data: Path) -> None:
        self.model, self.unlabelled = UNet(5, (12, 24, 48, 80), 1, 1, False), right_scanned.adults(data)
        labelled = right_scanned.of_children(data), right_scanned.siemens(data)
        self.sources = right_batches.Sources(*labelled, [], sunnybrook.load(data)[::4])

    def lesson(self, index: int, pools: int, rng: np.random.Generator) -> Lesson:
        due = [round(share * pools) for share in self._TEACH_AT]
        if index in due or (index > due[0] and not self.sources.adults):
            network = Network(self.model.export(), wraps=False)
            self.sources = replace(self.sources, adults=right_scanned.taught(self.unlabelled, network))
        pool = right_batches.make_pool(self.sources, self._POOL_SIZE, rng)
        return lambda: losses.right_loss(
            self.model, *map(torch.from_numpy, right_batches.right_batch(pool, self._BATCH, rng))
        )


COURSES: dict[str, type[Lines | Locator | Right]] = {
    "lines": Lines,
    "locator": Locator,
    "right": Right,
}
