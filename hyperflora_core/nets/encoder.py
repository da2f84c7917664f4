"""The transformer that reads one pixel's spectrum, with or without cross-layer fusion (CAF)."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from .catalogue import Shape

BLOCKS = 5
HEADS = 4
NEIGHBOURS = 3  # in a token, where each feature has its own
FEW_TOKENS = 12
CPU_CHUNK = 2**18  # values in the tokens of one pass, so that they stay in the cache
GPU_CHUNK = 2**24
HELD_FOR_GRADIENTS = 2**23  # past this many values, passes are computed again instead of kept


def _attend(packed: Tensor, asking: int) -> Tensor:
    """From (tokens, pixels, query key value) to (asking tokens, pixels, width)."""
    count, pixels = packed.shape[:2]
    if count > FEW_TOKENS:
        query, key, value = packed.view(count, pixels, 3, HEADS, -1).permute(2, 1, 3, 0, 4)
        answer = functional.scaled_dot_product_attention(query[:, :, :asking], key, value)
        return answer.permute(2, 0, 1, 3).flatten(2)
    # Thousands of tiny matrix products are slow; with pixels last they are a few long sums.
    query, key, value = _transposed(packed).view(count, 3, HEADS, -1, pixels).unbind(1)
    scores = (query[:asking, None] * key).sum(3, keepdim=True) * key.shape[2] ** -0.5
    return _transposed((scores.softmax(1) * value).sum(1).flatten(1, 2))


def _transposed(matrices: Tensor) -> Tensor:
    """Flattening on both sides lays out the gradient in order too, which is thrice as fast."""
    return matrices.flatten().view_as(matrices).mT.flatten().view_as(matrices.mT)


class _Block(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width, bias=False))
        self.merge = nn.Sequential(nn.Linear(width, width), nn.Dropout(dropout))
        self.feed = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, width),
            nn.GELU(),
            nn.Linear(width, width),
            nn.Dropout(dropout),
        )

    def forward(self, tokens: Tensor, asking: int) -> Tensor:
        tokens = tokens[:asking] + self.merge(_attend(self.project(tokens), asking))
        return tokens + self.feed(tokens)


class Fusion(nn.Module):
    """CAF: a 1x2 convolution over two layers' outputs, whose channels are the tokens."""

    def __init__(self, tokens: int) -> None:
        super().__init__()
        # It starts as a residual connection, which trains much sooner than a random mixture.
        self.weight = nn.Parameter(torch.eye(tokens).repeat(1, 2) / 2)
        self.bias = nn.Parameter(torch.zeros(tokens, 1))

    def forward(self, latest: Tensor, earlier: Tensor) -> Tensor:
        both = torch.cat([latest, earlier]).flatten(1)
        return torch.addmm(self.bias, self.weight, both).view_as(latest)


class Encoder(nn.Module):
    """From (pixels, features) to (pixels, outputs)."""

    def __init__(self, shape: Shape, features: int, outputs: int, fused: bool) -> None:
        super().__init__()
        width, self.learning_share = shape.token_width, shape.learning_share
        self.stride = math.ceil(features / shape.tokens) if shape.tokens else 1
        self.group = self.stride if shape.tokens else NEIGHBOURS
        count = math.ceil(features / self.stride)
        spare = (count - 1) * self.stride + self.group - features
        self.padding = (spare // 2, spare - spare // 2)
        self.embed = nn.Linear(self.group, width)
        # The first position stays empty of features, and so is the class token.
        self.positions = nn.Parameter(torch.randn(count + 1, 1, width) * 0.5)
        self.blocks = nn.ModuleList(_Block(width, shape.dropout) for _ in range(BLOCKS))
        self.fusions = nn.ModuleList(Fusion(count + 1) for _ in range((BLOCKS - 2) * fused))
        # A few wide tokens cannot be squeezed through the class token without loss.
        self.read = count + 1 if shape.tokens else 1
        self.norm = nn.LayerNorm(width)
        self.transform = nn.Linear(self.read * width, outputs)

    def forward(self, pixels: Tensor) -> Tensor:
        if not self.training or self.learning_share == 1:
            return self._in_chunks(pixels)
        order = torch.randperm(len(pixels), device=pixels.device)
        count = math.ceil(len(pixels) * self.learning_share)
        learning = self._in_chunks(pixels[order[:count]])
        with torch.no_grad():
            others = self._in_chunks(pixels[order[count:]])
        return torch.cat([learning, others]).index_select(0, order.argsort())

    def _in_chunks(self, pixels: Tensor) -> Tensor:
        size = self.positions.numel()
        chunks = pixels.split(max((CPU_CHUNK if pixels.is_cpu else GPU_CHUNK) // size, 1))
        if torch.is_grad_enabled() and len(pixels) * size > HELD_FOR_GRADIENTS:
            return torch.cat([checkpoint(self._encode, c, use_reentrant=False) for c in chunks])
        return torch.cat([self._encode(chunk) for chunk in chunks])

    def _encode(self, pixels: Tensor) -> Tensor:
        groups = functional.pad(pixels, self.padding).unfold(1, self.group, self.stride)
        tokens = functional.pad(self.embed(groups.transpose(0, 1)), (0, 0, 0, 0, 1, 0))
        tokens, inputs = tokens + self.positions, []
        for index, block in enumerate(self.blocks):
            inputs.append(tokens)
            if self.fusions and index >= 2:
                tokens = self.fusions[index - 2](tokens, inputs[index - 2])
            tokens = block(tokens, self.read if index == BLOCKS - 1 else len(tokens))
        return self.transform(self.norm(tokens).transpose(0, 1).flatten(1))
