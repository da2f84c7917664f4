"""Networks from a plot's patch, (plots, bands, side, side), to its value and an embedding."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

VOLUMES = (32, 64, 128)
HEADS, HEAD_WIDTH, GRAPH_LAYERS = 4, 64, 6


class Cnn3d(nn.Module):
    """Three unpadded layers need 53 bands and 7 x 7 pixels, so smaller input is padded."""

    def __init__(self, bands: int, side: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        few_bands, channels = bands < 53, 1
        for index, width in enumerate(VOLUMES):
            padding = (2 * few_bands, *[int(side < 3)] * 2)
            convolution = nn.Conv3d(channels, width, (5, 3, 3), (3, 1, 1), padding, bias=False)
            layers += [convolution, nn.BatchNorm3d(width), nn.ReLU()]
            layers += [nn.Dropout3d(0.1)] * (index == 1)
            bands, side, channels = (
                (bands + 2 * padding[0] - 5) // 3 + 1,
                side + 2 * padding[1] - 2,
                width,
            )
        self.features = nn.Sequential(*layers, nn.Flatten())
        self.hidden = nn.Sequential(
            *(nn.Linear(channels * bands * side**2, 128), nn.ReLU(), nn.Dropout(0.1)),
            *(nn.Linear(128, 64), nn.ReLU(), nn.Dropout(0.1)),
        )
        self.output = nn.Linear(64, 1)

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        embedding = self.hidden(self.features(patches[:, None]))
        return self.output(embedding)[:, 0], embedding


def pixel_graph(side: int) -> Tensor:
    """Which pixels attend to which: themselves and their four neighbours."""
    places = torch.cartesian_prod(torch.arange(side), torch.arange(side)).reshape(-1, 2)
    return (places[:, None] - places).abs().sum(dim=2) <= 1


class Attention(nn.Module):
    """A graph attention layer. The graph is so small that a full matrix beats a list of edges."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, heads * HEAD_WIDTH, bias=False)
        self.scorers = nn.Parameter(torch.randn(heads, HEAD_WIDTH, 2) / HEAD_WIDTH**0.5)
        self.bias = nn.Parameter(torch.zeros(heads * HEAD_WIDTH))

    def forward(self, nodes: Tensor, barrier: Tensor) -> Tensor:
        """`barrier` is 0 along an edge and minus infinity elsewhere."""
        messages = self.linear(nodes).unflatten(2, (-1, HEAD_WIDTH)).transpose(1, 2)
        as_target, as_source = (messages @ self.scorers).unbind(3)
        scores = functional.leaky_relu(as_target[..., None] + as_source[..., None, :], 0.2)
        return ((scores + barrier).softmax(3) @ messages).transpose(1, 2).flatten(2) + self.bias


class Gat(nn.Module):
    def __init__(self, bands: int, side: int) -> None:
        super().__init__()
        width = HEADS * HEAD_WIDTH
        sizes = [(bands, HEADS), *[(width, HEADS)] * (GRAPH_LAYERS - 2), (width, 1)]
        self.layers = nn.ModuleList(Attention(*size) for size in sizes)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in sizes[1:])
        self.dropout, self.output = nn.Dropout(0.3), nn.Linear(HEAD_WIDTH, 1)
        self.register_buffer("barrier", pixel_graph(side).float().log(), persistent=False)

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        nodes = patches.flatten(2).transpose(1, 2)
        for index, norm in enumerate(self.norms):
            new = self.dropout(functional.leaky_relu(norm(self.layers[index](nodes, self.barrier))))
            nodes = nodes + new if index else new
        embedding = self.layers[-1](nodes, self.barrier).mean(dim=1)
        return self.output(embedding)[:, 0], embedding


def composite_loss(estimates: Tensor, truth: Tensor, embeddings: Tensor, epoch: float) -> Tensor:
    """The squared error, and two penalties on the covariance of a batch's embeddings."""
    covariance = embeddings.T.cov()
    penalties = 0.001 * 0.99**epoch * covariance.sum() + 0.1 * torch.linalg.norm(covariance)
    return functional.mse_loss(estimates, truth) + penalties


REGRESSORS: dict[str, type[nn.Module]] = {"cnn-3d": Cnn3d, "gat": Gat}
