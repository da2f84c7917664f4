"""Class probabilities for whole tiles. The result does not depend on how an image is tiled."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from ..tiling import cut
from .catalogue import Shape
from .devices import choose_device, exclusive, out_of_memory
from .patch_networks import PixelNetwork

CPU_PIXELS = 2**14  # in one pass, so that its layers stay near the cache
GPU_PIXELS = 2**18
FEWEST_PIXELS = 2**8


class Predictor:
    """Tiles are (rows, columns, features) with the shape's halo, and 0 where there is no data."""

    def __init__(self, network: PixelNetwork, shape: Shape, device: str = "auto") -> None:
        self.device = choose_device(device)
        self.network, self.shape = network.to(self.device).eval(), shape
        self.classes = network.output.out_channels
        self.pixels = CPU_PIXELS if self.device.type == "cpu" else GPU_PIXELS

    def probabilities(
        self, tile: np.ndarray, wanted: np.ndarray, origin: tuple[int, int] = (0, 0)
    ) -> np.ndarray:
        """(wanted pixels, classes). `wanted` lacks the halo and starts at `origin` of its image."""
        if self.shape.segments:
            return self._run(lambda image: self._blended(image, wanted, origin), tile)
        if self.shape.kind == "resnet-18":
            return self.patch_by_patch(tile, wanted)
        return self._run(lambda image: self._shared(image, wanted), tile)

    def patch_by_patch(self, tile: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        side = self.shape.patch

        def work(image: Tensor) -> Tensor:
            patches = image.unfold(0, side, 1).unfold(1, side, 1).permute(0, 1, 3, 4, 2)
            places = torch.from_numpy(np.argwhere(wanted)).to(self.device)
            parts = places.split(max(self.pixels // side**2, 1))
            scores = [self.network(patches[p[:, 0], p[:, 1]].permute(0, 3, 1, 2)) for p in parts]
            return torch.cat(scores).flatten(1).softmax(1)

        return self._run(work, tile)

    def _run(self, work: Callable[[Tensor], Tensor], tile: np.ndarray) -> np.ndarray:
        with exclusive(), torch.inference_mode():
            while True:
                try:
                    return work(torch.from_numpy(tile).to(self.device)).cpu().numpy()
                except RuntimeError as error:
                    if not out_of_memory(error) or self.pixels <= FEWEST_PIXELS:
                        raise
                self.pixels //= 2

    def _shared(self, image: Tensor, wanted: np.ndarray) -> Tensor:
        """Each pixel is encoded once, and each convolution serves all patches that hold it."""
        encoded = self.network.encode(image[None].permute(0, 3, 1, 2))[0].permute(1, 2, 0)
        rim = self.shape.patch - 1
        scores = image.new_zeros((*wanted.shape, self.classes))
        # Even blocks, since a sliver would be nearly all rim.
        counts = np.ceil(np.divide(wanted.shape, self.pixels**0.5))
        for block in cut(wanted.shape, tuple(np.ceil(wanted.shape / counts).astype(int).tolist())):
            if not wanted[block.slices].any():
                continue
            # In two halves, since torch takes a far slower 3D convolution for a single image.
            upper = block._replace(height=(block.height + 1) // 2)
            halves = (upper, upper.moved(block.height - upper.height, 0))
            reaches = (h._replace(height=h.height + rim, width=h.width + rim) for h in halves)
            images = torch.stack([encoded[reach.slices] for reach in reaches]).permute(0, 3, 1, 2)
            for half, answer in zip(halves, self.network.score(images)):
                scores[half.slices] = answer.permute(1, 2, 0)
        return scores[torch.from_numpy(wanted)].softmax(1)

    def _blended(self, image: Tensor, wanted: np.ndarray, origin: tuple[int, int]) -> Tensor:
        """Four windows cover each pixel, with weights that fade to their edges and sum to one.

        They lie on one grid for the whole image, so neighbouring tiles agree.
        """
        side, halo = self.shape.patch, self.shape.halo
        half, framed = side // 2, np.pad(wanted, halo)
        rows, columns = (
            range((halo - start) % half, length - side + 1, half)
            for start, length in zip(origin, framed.shape)
        )
        windows = [(slice(r, r + side), slice(c, c + side)) for r in rows for c in columns]
        windows = [window for window in windows if framed[window].any()]
        fade = torch.sin((torch.arange(side, device=self.device) + 0.5) * torch.pi / side) ** 2
        weights = (fade[:, None] * fade)[..., None]
        total = image.new_zeros((*framed.shape, self.classes))
        count = max(self.pixels // side**2, 1)
        for start in range(0, len(windows), count):
            some = windows[start : start + count]
            scores = self.network(torch.stack([image[w] for w in some]).permute(0, 3, 1, 2))
            for window, shares in zip(some, scores.permute(0, 2, 3, 1).softmax(3) * weights):
                total[window] += shares
        return total[torch.from_numpy(framed)]
