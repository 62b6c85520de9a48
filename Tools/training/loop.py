"""The training loop that every network shares. It runs on the device that holds the model, CPU or GPU."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from training.optimiser import Optimiser
from training.unet import UNet

_WARM_UP_FRACTION = 0.02
_STEPS_PER_ROUND = 10
"""The learning rate is set, and the weights are averaged, once a round."""
_AVERAGE_DECAY_PER_ROUND = 0.97
_CHECKPOINTS = 10


@dataclass(frozen=True)
class Schedule:
    """A run ends after `steps` or `seconds`, whichever comes first. Its learning rate falls to zero by then."""

    steps: int
    seconds: float = float("inf")
    learning_rate: float = 4e-3
    weight_decay: float = 0.05

    def progress(self, steps: int, seconds: float) -> float:
        return max(steps / self.steps, seconds / self.seconds)

    def rate_at(self, progress: float) -> float:
        warm_up = 0.01 + progress / _WARM_UP_FRACTION
        return self.learning_rate * min(warm_up, 1 - progress)


def train(model: UNet, batch_loss: Callable[[], torch.Tensor], schedule: Schedule, checkpoint: Path) -> UNet:
    """Returns the running average of the model's weights, which is also saved at each tenth of the run.

    batch_loss: draws a new batch and returns the model's loss on it. On a GPU it is recorded once as a CUDA graph
        and then replayed. So it must draw its random numbers with PyTorch on that device, keep every shape fixed,
        and copy nothing to or from the host.
    """
    started_s = time.monotonic()
    model.train().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    average = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(_AVERAGE_DECAY_PER_ROUND), use_buffers=True)
    optimiser = Optimiser(model, schedule.weight_decay)

    def step() -> torch.Tensor:
        model.zero_grad()
        loss = batch_loss()
        loss.backward()
        optimiser.step()
        return loss.detach()

    run_step = _as_cuda_graph(step) if optimiser.learning_rate.is_cuda else step
    steps = 0
    progress = 0.0
    saved = 0
    losses = []
    while progress < 1:
        optimiser.learning_rate.fill_(schedule.rate_at(progress))
        for _ in range(_STEPS_PER_ROUND):
            loss = run_step()
        steps += _STEPS_PER_ROUND
        losses.append(loss.item())
        average.update_parameters(model)
        seconds = time.monotonic() - started_s
        progress = schedule.progress(steps, seconds)
        if int(progress * _CHECKPOINTS) > saved:
            saved = int(progress * _CHECKPOINTS)
            save(average.get_submodule("module"), checkpoint)
            print(f"{checkpoint.stem}: step {steps}, {seconds:.0f} s, loss {np.mean(losses):.4f}", flush=True)
            losses.clear()
    model.load_state_dict(average.module.state_dict())
    return model.eval()


def save(model: torch.nn.Module, checkpoint: Path) -> None:
    """In half precision, which is what ships. `UNet.load` reads it, and `python -m training.export` converts it."""
    state = model.state_dict()
    halved = {name: value.half() if value.ndim > 1 else value for name, value in state.items()}
    torch.save({name: value.cpu() for name, value in halved.items()}, checkpoint)


def _as_cuda_graph(step: Callable[[], torch.Tensor]) -> Callable[[], torch.Tensor]:
    """Small networks spend their time launching kernels. A graph launches a whole step at once."""
    torch.backends.cudnn.benchmark = True
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):  # The libraries choose their kernels and allocate before anything is recorded.
            step()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        loss = step()

    def replay() -> torch.Tensor:
        graph.replay()
        return loss

    return replay
