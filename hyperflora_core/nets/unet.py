"""U-Net with squeeze-and-excitation, which labels every pixel of its window."""

from __future__ import annotations

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from .catalogue import Shape
from .patch_networks import PixelNetwork

SQUEEZE = 8


class _Stage(nn.Module):
    """Two convolutions, whose channels are then weighed by what the whole window holds."""

    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.convolve = nn.Sequential()
        for width in (before, after):
            layer = nn.Conv2d(width, after, 3, padding=1, bias=False)
            self.convolve.extend([layer, nn.BatchNorm2d(after), nn.ReLU(inplace=True)])
        squeezed = max(after // SQUEEZE, 1)
        self.excite = nn.Sequential(
            nn.Linear(after, squeezed), nn.ReLU(), nn.Linear(squeezed, after), nn.Sigmoid()
        )

    def forward(self, planes: Tensor) -> Tensor:
        planes = self.convolve(planes)
        return planes * self.excite(planes.mean((2, 3)))[..., None, None]


class UNet(PixelNetwork):
    def __init__(self, shape: Shape, features: int, classes: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(_Stage(a, b) for a, b in pairwise((features, *shape.widths)))
        rising = list(pairwise(shape.widths[::-1]))
        self.enlarge = nn.ModuleList(nn.ConvTranspose2d(a, b, 2, 2) for a, b in rising)
        self.up = nn.ModuleList(_Stage(2 * width, width) for _, width in rising)
        self.output = nn.Conv2d(shape.widths[0], classes, 1)

    def score(self, encoded: Tensor) -> Tensor:
        skipped = [self.down[0](encoded)]
        for stage in self.down[1:]:
            skipped.append(stage(functional.max_pool2d(skipped[-1], 2)))
        planes = skipped.pop()
        for enlarge, stage in zip(self.enlarge, self.up):
            planes = stage(torch.cat([skipped.pop(), enlarge(planes)], 1))
        return self.output(planes)
