"""The papers' optimisers, and Muon, which needs far fewer steps."""

from __future__ import annotations

from collections import defaultdict

import torch
from torch import Tensor, nn

from .catalogue import Schedule

MOMENTUM = 0.8
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
ITERATIONS = 4


class _Muon(torch.optim.Optimizer):
    """Steps along the orthogonalised momentum. torch's own takes no convolution kernels."""

    def __init__(self, kernels: list[Tensor], rate: float, decay: float) -> None:
        super().__init__(kernels, {"lr": rate, "weight_decay": decay})

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        # Kernels of one shape go together, since small products cost mostly their calls.
        alike = defaultdict(list)
        for kernel in group["params"]:
            alike[kernel.shape].append(kernel)
        for kernels in alike.values():
            gradients = torch.stack([kernel.grad for kernel in kernels])
            momentum = self.state[kernels[0]].setdefault("momentum", torch.zeros_like(gradients))
            momentum.mul_(MOMENTUM).add_(gradients)
            directions = _orthogonalised(gradients.add_(momentum, alpha=MOMENTUM).flatten(2))
            # This size makes a step as long as one of Adam's, so that both take the same rate.
            size = 0.2 * max(directions.shape[1:]) ** 0.5
            for kernel, direction in zip(kernels, directions.reshape_as(gradients)):
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                kernel.add_(direction, alpha=-group["lr"] * size)


def _orthogonalised(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    a, b, c = NEWTON_SCHULZ
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(ITERATIONS):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(gram.baddbmm(gram, gram, beta=b, alpha=c), matrices, beta=a)
    return matrices


def optimisers_for(network: nn.Module, schedule: Schedule) -> list[torch.optim.Optimizer]:
    common = {"lr": schedule.rate, "weight_decay": schedule.decay}
    if schedule.optimiser == "rmsprop":
        return [torch.optim.RMSprop(network.parameters(), momentum=0.9, **common)]
    if schedule.optimiser != "muon":
        amsgrad = schedule.optimiser == "amsgrad"
        return [torch.optim.Adam(network.parameters(), amsgrad=amsgrad, **common)]
    layers = (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d, nn.ConvTranspose2d)
    kernels = [
        layer.weight
        for name, layer in network.named_modules()
        if isinstance(layer, layers) and name != "output"
    ]
    others = [p for p in network.parameters() if not any(p is kernel for kernel in kernels)]
    return [
        _Muon(kernels, schedule.rate, schedule.decay),
        torch.optim.AdamW(others, betas=(0.9, 0.98), fused=True, **common),
    ]
