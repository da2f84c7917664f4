"""The networks on offer, each with settings for a laptop and with those of its paper."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

AUGMENTATIONS = {
    "flips": "Flips",
    "rotations": "Rotations",
    "crops": "Random crops",
    "splicing": "Splicing of crops",
    "mixing": "Mixing three pixels of a class",
    "noise": "Noise",
    "wavelets": "Wavelet-denoised copies",
    "brightness": "Brightness",
    "resizing": "Random resizing",
    "top-up": "Topping up rare classes",
}
_USUAL = ("flips", "rotations", "crops", "mixing", "noise", "resizing", "top-up")
LARGEST_PATCH = 64
ENCODED_FEATURES = 128


@dataclass(frozen=True)
class Shape:
    """All that is needed to build a network again. A model file holds it."""

    kind: str
    patch: int  # the side of the square of pixels that it sees
    widths: tuple[int, ...] = ()  # channels of the 2D layers
    volumes: tuple[int, ...] = ()  # channels of the 3D layers
    depth: int = 0  # the first 3D layer strides so as to leave this many features; 0 keeps all
    tokens: int = 0  # of the encoder; 0 makes one for each feature
    token_width: int = 0
    dropout: float = 0.0
    # Of a batch's pixels, which teach the encoder. Neighbours teach it much the same.
    learning_share: float = 1.0

    @classmethod
    def stored(cls, data: Mapping[str, Any]) -> Shape:
        """Raises ValueError, TypeError or LookupError if the description is damaged."""
        shape = cls(**{**data, "widths": tuple(data["widths"]), "volumes": tuple(data["volumes"])})
        small = (shape.patch, shape.depth, shape.tokens, shape.token_width, *shape.volumes)
        sides = (32, 64) if shape.segments else (shape.with_patch(shape.patch).patch,)
        if (
            len(shape.widths + shape.volumes) > 8
            or not all(0 <= size <= LARGEST_PATCH for size in small)
            or not all(0 < width <= 1024 for width in shape.widths)
            or shape.patch not in sides
        ):
            raise ValueError("its network is out of range")
        return shape

    @property
    def segments(self) -> bool:
        """Whether it labels its whole patch, not just the central pixel."""
        return self.kind == "unet"

    @property
    def halo(self) -> int:
        """How far from a pixel the image can affect its class."""
        return self.patch - 1 if self.segments else self.patch // 2

    def with_patch(self, side: int) -> Shape:
        """The nearest size that the layers allow. U-Net and ViT keep theirs."""
        if self.segments or self.kind.startswith("vit"):
            return self
        if self.kind == "g2c-conv2d":
            return replace(self, patch=max(side, 22))
        used = 0 if self.kind == "resnet-18" else 2 * len(self.volumes + self.widths)
        return replace(self, patch=max(side | 1, used + 1, 3))


@dataclass(frozen=True)
class Schedule:
    steps: int = 0
    batch_pixels: int = 0  # in all crops of a batch, which is what a step costs
    epochs: int = 0  # instead of steps
    batch: int = 0  # instead of batch_pixels: this many patches, each for one label
    rate: float = 5e-3
    optimiser: str = "muon"
    decay: float = 0.05
    anneal: bool = True
    smoothing: float = 0.05  # of the labels
    noise: float = 0.2  # in standard deviations of each feature
    augmentations: tuple[str, ...] = (*_USUAL, "splicing")


@dataclass(frozen=True)
class Settings:
    shape: Shape
    schedule: Schedule
    compress: bool = True  # whether the bands enter as their leading components


@dataclass(frozen=True)
class Network:
    title: str
    laptop: Settings
    published: Settings

    @property
    def sees_patches(self) -> bool:
        return self.laptop.shape.patch > 1


_STEPPE = Schedule(
    rate=5e-4,
    epochs=100,
    batch=32,
    optimiser="adam",
    decay=0,
    anneal=False,
    smoothing=0,
    noise=0.1,
    augmentations=("flips", "rotations", "crops", "mixing", "noise", "wavelets", "top-up"),
)
_G2C = replace(
    _STEPPE,
    rate=1e-3,
    optimiser="amsgrad",
    decay=1e-5,
    augmentations=("crops", "resizing", "noise", "brightness"),
)
_UNET = replace(_G2C, optimiser="rmsprop")


def _published(shape: Shape, schedule: Schedule) -> Settings:
    return Settings(shape, schedule, compress=False)


def _vit(title: str, kind: str) -> Network:
    return Network(
        title,
        Settings(Shape(kind, 1, tokens=6, token_width=32), Schedule(steps=400, batch_pixels=256)),
        _published(Shape(kind, 1, token_width=64, dropout=0.1), _STEPPE),
    )


def _unet(title: str, side: int, steps: int, crops: int) -> Network:
    return Network(
        title,
        Settings(Shape("unet", side, (32, 48, 64)), Schedule(steps, batch_pixels=crops * side**2)),
        _published(Shape("unet", side, (64, 128, 256, 512, 1024)), _UNET),
    )


NETWORKS = {
    "encoder-cnn": Network(
        "Encoder-CNN",
        Settings(
            Shape(
                "encoder-cnn",
                13,
                (64, 64),
                (8, 16),
                depth=16,
                tokens=2,
                token_width=32,
                learning_share=0.25,
            ),
            Schedule(steps=360, batch_pixels=4096),
        ),
        _published(
            Shape("encoder-cnn", 11, (64,), (8, 16, 32), token_width=64, dropout=0.1), _STEPPE
        ),
    ),
    "unet": _unet("U-Net, 32 pixels", 32, steps=500, crops=8),
    "unet-64": _unet("U-Net, 64 pixels", 64, steps=350, crops=4),
    "g2c-conv2d": Network(
        "G2C-Conv2D",
        # Its pooling cannot tell a small splice from its surroundings.
        Settings(
            Shape("g2c-conv2d", 22, (64, 64, 64)),
            Schedule(700, batch_pixels=12288, augmentations=_USUAL),
        ),
        _published(Shape("g2c-conv2d", 32), _G2C),
    ),
    "g2c-conv3d": Network(
        "G2C-Conv3D",
        Settings(Shape("g2c-conv3d", 11, volumes=(8, 16, 16)), Schedule(600, batch_pixels=4096)),
        _published(Shape("g2c-conv3d", 33, volumes=(16, 32, 64)), _G2C),
    ),
    "cnn-3d-2d": Network(
        "3D-2D CNN",
        Settings(
            Shape("cnn-3d-2d", 13, (64, 64), (8, 16), depth=16),
            Schedule(steps=800, batch_pixels=4096),
        ),
        _published(Shape("cnn-3d-2d", 11, (64,), (8, 16, 32)), _STEPPE),
    ),
    "resnet-18": Network(
        "ResNet-18",
        Settings(Shape("resnet-18", 9, (16, 32, 64, 128)), Schedule(400, batch_pixels=5184)),
        _published(Shape("resnet-18", 11, (64, 128, 256, 512)), _STEPPE),
    ),
    "vit": _vit("ViT", "vit"),
    "vit-caf": _vit("ViT with CAF", "vit-caf"),
}
