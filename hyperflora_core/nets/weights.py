"""Building a network from its shape, and moving its weights to and from plain arrays."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import torch
from torch import nn

from .catalogue import Shape
from .patch_networks import EncoderCnn, G2cConv2d, G2cConv3d, HybridCnn, PixelNetwork, ResNet, Vit
from .unet import UNet

ARCHITECTURES = {
    "encoder-cnn": EncoderCnn,
    "unet": UNet,
    "g2c-conv2d": G2cConv2d,
    "g2c-conv3d": G2cConv3d,
    "cnn-3d-2d": HybridCnn,
    "resnet-18": ResNet,
    "vit": Vit,
    "vit-caf": Vit,
}


def build(shape: Shape, features: int, classes: int) -> PixelNetwork:
    return ARCHITECTURES[shape.kind](shape, features, classes)


def to_arrays(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: value.cpu().numpy().copy() for name, value in network.state_dict().items()}


def restore(
    shape: Shape, features: int, classes: int, arrays: Mapping[str, np.ndarray]
) -> PixelNetwork:
    """Raises RuntimeError if the arrays do not fit the shape."""
    network = build(shape, features, classes)
    network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    return network


def inherit(network: nn.Module, arrays: Mapping[str, np.ndarray], earlier: np.ndarray) -> None:
    """Take over another site's weights. `earlier` is each class's position there, or -1."""
    state, known = to_arrays(network), earlier >= 0
    for name, array in arrays.items():
        if name.startswith("output."):
            state[name][known] = array[earlier[known]]
        else:
            state[name] = array
    network.load_state_dict({name: torch.tensor(array) for name, array in state.items()})
