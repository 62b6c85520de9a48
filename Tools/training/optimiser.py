"""Muon for the convolutions' kernels, and AdamW for the other weights.

PyTorch's own Muon reads its learning rate on the host, so a CUDA graph cannot hold it.
"""

import torch
from torch import nn

_MOMENTUM = 0.9
_NEWTON_SCHULZ_STEPS = 4
_NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.7750, 2.0315)
_ADAMW_UPDATE_RMS = 0.2
"""Muon's update is scaled to this, so that one learning rate serves both."""


class Optimiser:
    """Fill `learning_rate` in place to change it. It starts at zero."""

    def __init__(self, model: nn.Module, weight_decay: float) -> None:
        parameters = dict(model.named_parameters())
        self._kernels = [parameter for name, parameter in parameters.items() if name.endswith("kernel")]
        self._momenta = [torch.zeros_like(kernel) for kernel in self._kernels]
        self._weight_decay = weight_decay
        self.learning_rate = torch.zeros((), device=self._kernels[0].device)
        others = [parameter for name, parameter in parameters.items() if not name.endswith("kernel")]
        on_gpu = self.learning_rate.is_cuda
        self._adamw = torch.optim.AdamW(others, self.learning_rate, weight_decay=0.01, fused=True, capturable=on_gpu)

    @torch.no_grad()
    def step(self) -> None:
        self._adamw.step()
        shrinkage = 1 - self.learning_rate * self._weight_decay
        for kernel, momentum in zip(self._kernels, self._momenta, strict=True):
            assert kernel.grad is not None
            momentum.lerp_(kernel.grad, 1 - _MOMENTUM)
            direction = _orthogonalised(kernel.grad.lerp(momentum, _MOMENTUM))
            scale = _ADAMW_UPDATE_RMS * max(kernel.shape) ** 0.5
            kernel.mul_(shrinkage).addcmul_(direction, self.learning_rate, value=-scale)


def _orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """The matrix with its singular values brought near 1."""
    linear, cubic, quintic = _NEWTON_SCHULZ_COEFFICIENTS
    result = (matrix / matrix.norm().clamp(min=1e-7)).bfloat16()
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = result @ result.T
        polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        result = torch.addmm(result, polynomial, result, beta=linear)
    return result.float()
