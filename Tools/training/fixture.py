"""Writes the tiny networks, with PyTorch's answers, that the tests hold NumPy to: `python -m training.fixture`."""

from pathlib import Path

import numpy as np
import torch

from training.unet import UNet


def main() -> None:
    torch.manual_seed(0)
    arrays: dict[str, np.ndarray] = {}
    for name, wraps in (("wrapped", True), ("flat", False)):
        model = UNet(3, (4, 6, 8), 2, 3, wraps)
        channels = torch.randn(2, 8, 12, 3)
        with torch.no_grad():
            for parameter in model.parameters():
                parameter.add_(0.1 * torch.randn_like(parameter))
            for _ in range(30):  # Gives the norms statistics to fold in.
                model(2 * torch.randn_like(channels) + 0.5)
            maps, logits = model.eval()(channels)
        answers = {"channels": channels.numpy(), "out": maps.permute(0, 2, 3, 1).numpy(), "odds": logits.numpy()}
        arrays |= {f"{name}/{key}": array for key, array in (model.export() | answers).items()}
    np.savez_compressed(Path(__file__).parents[2] / "Testing/observation/pytorch.npz", allow_pickle=False, **arrays)


if __name__ == "__main__":
    main()
