"""Turn a checkpoint into the weights that ship: `python -m training.export CHECKPOINT.pt WEIGHTS.npz`."""

import argparse
from pathlib import Path

import numpy as np

from training.unet import UNet


def export(model: UNet, path: Path) -> None:
    np.savez(path, allow_pickle=False, **model.export())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("weights", type=Path)
    arguments = parser.parse_args()
    export(UNet.load(arguments.checkpoint, wraps=False), arguments.weights)  # Wrapping changes no weight.


if __name__ == "__main__":
    main()
