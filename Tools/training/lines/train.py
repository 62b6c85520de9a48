"""Train a line network or the locator: `python -m training.lines.train lines|locator FOLDER CHECKPOINT`.

FOLDER holds what `training.lines.prepare` wrote. A GPU is used if there is one.
"""

import argparse
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch

from lvtrack.observation import inputs
from training import loop, packs
from training.lines import disease, drawing, scanner
from training.lines.example import LINE_PIXEL_MM, LOCATOR_PIXEL_MM, Source, as_arrays
from training.lines.hearts import Hearts, TrainingSet, towards_experts
from training.lines.line_loss import LineLoss
from training.lines.locator_loss import LocatorLoss
from training.lines.randomness import Random
from training.unet import UNet

Arrays = tuple[np.ndarray, dict[str, np.ndarray]]
_DRAWINGS_PER_JOB = 250


@dataclass(frozen=True)
class Recipe:
    batch_size: int = 192
    drawings: int = 12_000
    reshaped_fraction: float = 0.5
    enhanced_fraction: float = 0.38
    expert_shape_weight: float = 0.25
    source_fractions: dict[Source, float] = field(
        default_factory=lambda: {
            Source.CYCLE: 0.33,
            Source.BASE: 0.15,
            Source.EXPERT: 0.18,
            Source.CHILD: 0.11,
            Source.SIEMENS: 0.025,
            Source.DRAWN: 0.15,
            Source.NO_VENTRICLE: 0.055,
        }
    )


def with_drawings(real: Arrays, count: int, seed: int) -> Arrays:
    """Adds drawn hearts, each over a real image."""
    images, labels = real
    rng = np.random.default_rng(seed)
    backgrounds = images[rng.integers(len(images), size=(count // _DRAWINGS_PER_JOB, _DRAWINGS_PER_JOB))]
    with ProcessPoolExecutor() as pool:
        parts = [real, *pool.map(_drawings, backgrounds, rng.spawn(len(backgrounds)))]
    joined = {name: np.concatenate([part[name] for _, part in parts]) for name in labels}
    return np.concatenate([part for part, _ in parts]), joined


def _drawings(backgrounds: np.ndarray, rng: np.random.Generator) -> Arrays:
    return as_arrays([drawing.draw(background, rng) for background in backgrounds], LINE_PIXEL_MM)


def line_network(arrays: Arrays, recipe: Recipe, device: torch.device) -> tuple[UNet, Callable[[], torch.Tensor]]:
    """A new network, and the function that gives its loss on a new batch."""
    images, labels = arrays
    labels = towards_experts(labels, recipe.expert_shape_weight)
    examples = TrainingSet(images, labels, LINE_PIXEL_MM, recipe.source_fractions, device)
    model = UNet(3, (16, 32, 64, 128), 5, inputs.NOTHING + 1, wraps=True).to(device)
    loss = LineLoss(examples.level_prior)
    random = Random(recipe.batch_size, device)
    return model, lambda: loss(model, augmented(examples, recipe, random), random)


def locator(arrays: Arrays, recipe: Recipe, device: torch.device) -> tuple[UNet, Callable[[], torch.Tensor]]:
    """As `line_network`."""
    examples = TrainingSet(*arrays, LOCATOR_PIXEL_MM, recipe.source_fractions, device)
    model = UNet(1, (8, 16, 32, 48), 1, 1, wraps=False).to(device)
    loss = LocatorLoss(device)
    random = Random(recipe.batch_size, device)
    return model, lambda: loss(model, augmented(examples, recipe, random), random)


def augmented(examples: TrainingSet, recipe: Recipe, random: Random) -> Hearts:
    hearts = examples.draw(random.count)
    hearts = disease.reshaped(hearts, random, recipe.reshaped_fraction)
    hearts = disease.with_closing_cavities(hearts, random)
    hearts = disease.enhanced(hearts, random, recipe.enhanced_fraction)
    return scanner.rescanned(hearts, random)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=("lines", "locator"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--steps", type=int, default=8000)
    parser.add_argument("--seconds", type=float, default=float("inf"), help="shortens the run to fit")
    parser.add_argument("--batch-size", type=int, default=Recipe.batch_size)
    parser.add_argument("--learning-rate", type=float, default=loop.Schedule.learning_rate)
    parser.add_argument("--start", type=Path, help="a checkpoint to go on from")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    recipe = Recipe(batch_size=arguments.batch_size)
    arrays = packs.load(arguments.folder / f"{arguments.network}.npz")
    if arguments.network == "lines":
        arrays = with_drawings(arrays, recipe.drawings, arguments.seed)
    torch.manual_seed(arguments.seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    build = line_network if arguments.network == "lines" else locator
    model, batch_loss = build(arrays, recipe, device)
    if arguments.start:
        model.load_state_dict(torch.load(arguments.start))
    schedule = loop.Schedule(arguments.steps, arguments.seconds, arguments.learning_rate)
    loop.train(model, batch_loss, schedule, arguments.checkpoint)


if __name__ == "__main__":
    main()
