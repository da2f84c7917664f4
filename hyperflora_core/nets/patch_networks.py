"""Networks that label the central pixel of a patch.

Except in ResNet-18 no convolution pads in space. So a network runs on a whole image as it does on
a patch, and neighbouring patches share every convolution.
"""

from __future__ import annotations

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from .catalogue import ENCODED_FEATURES, Shape
from .encoder import Encoder

THETA = 0.7  # the share of the gradient term in a G2C convolution
NARROWEST_G2C = 16


class PixelNetwork(nn.Module):
    """Images are (images, features, rows, columns). Scores lack the rim of a patch."""

    def encode(self, images: Tensor) -> Tensor:
        """The part of the work that needs no neighbours."""
        return images

    def score(self, encoded: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, images: Tensor) -> Tensor:
        return self.score(self.encode(images))


def _per_pixel(layer: nn.Module, images: Tensor) -> Tensor:
    pixels = images.permute(0, 2, 3, 1)
    return layer(pixels.flatten(0, 2)).unflatten(0, pixels.shape[:3]).permute(0, 3, 1, 2)


def _as_planes(volumes: Tensor) -> Tensor:
    return volumes.permute(0, 3, 4, 2, 1).flatten(3).permute(0, 3, 1, 2)


def _as_volume(images: Tensor) -> Tensor:
    return images[:, None].contiguous(memory_format=torch.channels_last_3d)


class Vit(PixelNetwork):
    def __init__(self, shape: Shape, features: int, classes: int) -> None:
        super().__init__()
        self.encoder = Encoder(shape, features, shape.token_width, shape.kind == "vit-caf")
        self.output = nn.Conv2d(shape.token_width, classes, 1)

    def encode(self, images: Tensor) -> Tensor:
        return _per_pixel(self.encoder, images)

    def score(self, encoded: Tensor) -> Tensor:
        return self.output(encoded)


class HybridCnn(PixelNetwork):
    """3D convolutions, 2D convolutions, and a linear layer on the patch's centre and its mean."""

    def __init__(self, shape: Shape, features: int, classes: int) -> None:
        super().__init__()
        self.volumes, self.planes = nn.Sequential(), nn.Sequential()
        depth = features
        for index, (before, after) in enumerate(pairwise((1, *shape.volumes))):
            stride = 1 if not shape.depth else 2 if index else math.ceil(features / shape.depth)
            kernel = max(7 - 2 * index, stride) | 1
            padding = (kernel // 2, 0, 0)
            layer = nn.Conv3d(before, after, (kernel, 3, 3), (stride, 1, 1), padding, bias=False)
            self.volumes.extend([layer, nn.BatchNorm3d(after), nn.ReLU(inplace=True)])
            depth = math.ceil(depth / stride)
        for before, after in pairwise((depth * shape.volumes[-1], *shape.widths)):
            layer = nn.Conv2d(before, after, 3, bias=False)
            self.planes.extend([layer, nn.BatchNorm2d(after), nn.ReLU(inplace=True)])
        self.left = shape.patch - 2 * len(shape.volumes + shape.widths)
        self.output = nn.Conv2d(2 * shape.widths[-1], classes, 1)

    def score(self, encoded: Tensor) -> Tensor:
        planes = self.planes(_as_planes(self.volumes(_as_volume(encoded))))
        centres = functional.pad(planes, [-(self.left // 2)] * 4)
        return self.output(torch.cat([centres, functional.avg_pool2d(planes, self.left, 1)], 1))


class EncoderCnn(HybridCnn):
    def __init__(self, shape: Shape, features: int, classes: int) -> None:
        super().__init__(shape, ENCODED_FEATURES, classes)
        self.encoder = Encoder(shape, features, ENCODED_FEATURES, fused=True)

    def encode(self, images: Tensor) -> Tensor:
        return _per_pixel(self.encoder, images)


def gradient_centralised(weight: Tensor) -> Tensor:
    """The plain kernel that equals a G2C one: its centre is lowered by a share of its sum."""
    taps = weight.flatten(2)
    centre = torch.arange(taps.shape[2], device=weight.device) == taps.shape[2] // 2
    return (taps - THETA * taps.sum(2, keepdim=True) * centre).view_as(weight)


class G2cConv2d(PixelNetwork):
    def __init__(self, shape: Shape, features: int, classes: int) -> None:
        super().__init__()
        widths = shape.widths or [max(features // n, NARROWEST_G2C) for n in (2, 4, 8)]
        pairs = pairwise((features, *widths))
        self.kernels = nn.ModuleList(nn.Conv2d(a, b, 3, bias=False) for a, b in pairs)
        self.norms = nn.ModuleList(nn.BatchNorm2d(width) for width in widths)
        self.patch = left = shape.patch
        for _ in widths:
            left = (left - 2) // 2
        self.output = nn.Conv2d(widths[-1], classes, left)

    def score(self, encoded: Tensor) -> Tensor:
        """Pooling thins out a single patch. An image keeps every pixel, and kernels spread."""
        rows, columns = (length - self.patch + 1 for length in encoded.shape[2:])
        planes, spread = encoded, 1
        for kernel, norm in zip(self.kernels, self.norms):
            planes = functional.conv2d(planes, gradient_centralised(kernel.weight), dilation=spread)
            planes = norm(planes).relu_()
            if rows == columns == 1:
                planes = functional.max_pool2d(planes, 2)
            else:
                planes, spread = functional.max_pool2d(planes, 2, 1, dilation=spread), 2 * spread
        scores = functional.conv2d(planes, self.output.weight, self.output.bias, dilation=spread)
        return scores[:, :, :rows, :columns]


class G2cConv3d(PixelNetwork):
    def __init__(self, shape: Shape, features: int, classes: int) -> None:
        super().__init__()
        pairs = pairwise((1, *shape.volumes))
        self.kernels = nn.ModuleList(nn.Conv3d(a, b, (7, 3, 3), bias=False) for a, b in pairs)
        self.norms = nn.ModuleList(nn.BatchNorm3d(width) for width in shape.volumes)
        depth = math.ceil(features / 2 ** len(shape.volumes))
        left = shape.patch - 2 * len(shape.volumes)
        self.output = nn.Conv2d(depth * shape.volumes[-1], classes, left)

    def score(self, encoded: Tensor) -> Tensor:
        volumes = _as_volume(encoded)
        for kernel, norm in zip(self.kernels, self.norms):
            weight = gradient_centralised(kernel.weight)
            volumes = norm(functional.conv3d(volumes, weight, padding=(3, 0, 0)))
            volumes = functional.max_pool3d(volumes, (2, 1, 1), ceil_mode=True).relu()
        return self.output(_as_planes(volumes))


def _normed(before: int, after: int, kernel: int, stride: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(before, after, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(after))


class _Residual(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        stride = 1 if before == after else 2
        self.body = nn.Sequential(
            _normed(before, after, 3, stride), nn.ReLU(inplace=True), _normed(after, after, 3)
        )
        self.shortcut = nn.Identity() if stride == 1 else _normed(before, after, 1, stride)

    def forward(self, planes: Tensor) -> Tensor:
        return (self.body(planes) + self.shortcut(planes)).relu_()


class ResNet(PixelNetwork):
    """Its layers pad each patch with zeros, so it takes single patches only."""

    def __init__(self, shape: Shape, features: int, classes: int) -> None:
        super().__init__()
        first = shape.widths[0]
        self.layers = nn.Sequential(_normed(features, first, 3), nn.ReLU(inplace=True))
        for before, after in pairwise((first, *shape.widths)):
            self.layers.extend([_Residual(before, after), _Residual(after, after)])
        self.output = nn.Conv2d(shape.widths[-1], classes, 1)

    def score(self, encoded: Tensor) -> Tensor:
        return self.output(self.layers(encoded).mean((2, 3), keepdim=True))
