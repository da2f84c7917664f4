"""Choosing training pixels from the labels, and reading their spectra and surroundings."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage, sparse, spatial

from ..errors import counted
from ..features.context import context_at, halo_of
from ..feedback import Feedback
from ..parallel import map_threads
from ..tiling import Tile, cut
from ..validation.samples import Samples
from .grid import apply, reproject
from .labels import DISPUTED, LABEL_TILE, Image, Labels, PlacedLabels
from .scene import Scene

PIXELS_PER_POLYGON = 1000
PIXELS_PER_RARE_CLASS = 300
DENSELY_LABELLED = 0.8  # share of the images
SCENE_SPACING = 10**6  # pixels between images that have no place of their own


@dataclass(frozen=True)
class _Pieces:
    """The labelled pixels of one tile. A piece is a connected run of one class inside the tile."""

    scene: int
    rows: np.ndarray
    columns: np.ndarray
    classes: np.ndarray
    pieces: np.ndarray
    features: np.ndarray | None
    inner: np.ndarray  # False on the rim that is shared with the next tiles
    on_seam: np.ndarray
    piece_count: int
    disputed: int


def _labelled_tiles(scenes: Sequence[Scene], placed: Sequence[PlacedLabels]) -> Iterator[_Pieces]:
    for index, (scene, labels) in enumerate(zip(scenes, placed)):
        for tile in cut(scene.grid.shape, LABEL_TILE):
            wider = tile._replace(height=tile.height + 1, width=tile.width + 1)
            covered = scene.covers(wider)
            if not covered.any() or not (burned := labels.burn(wider)):
                continue
            classes = np.where(covered, burned.classes, -1)
            pieces, count = np.zeros(classes.shape, np.int64), 0
            for position in np.unique(classes[classes >= 0]):
                numbered, found = ndimage.label(classes == position, np.ones((3, 3)))
                pieces += np.where(numbered > 0, numbered + count - 1, 0)
                count += found
            rows, columns = where = np.nonzero(classes >= 0)
            inner = (rows < tile.height) & (columns < tile.width)
            yield _Pieces(
                index,
                rows + tile.row,
                columns + tile.column,
                classes[where],
                pieces[where],
                None if burned.features is None else burned.features[where],
                inner,
                ~inner | (rows == 0) | (columns == 0),
                count,
                int((classes[:-1, :-1] == DISPUTED).sum()),
            )


@dataclass(frozen=True)
class _Patches:
    """Pieces joined across tile seams, and across the parts and images of one feature."""

    of_piece: np.ndarray
    sizes: np.ndarray
    classes: np.ndarray
    features_found: int
    disputed: int

    @classmethod
    def find(cls, tiles: Iterator[_Pieces], feature_count: int) -> _Patches:
        sizes, classes, links, seams = [], [], [np.empty((2, 0), int)], [np.empty((4, 0), int)]
        total = disputed = 0
        for tile in tiles:
            pieces = tile.pieces + total
            sizes.append(np.bincount(tile.pieces[tile.inner], minlength=tile.piece_count))
            classes.append(np.zeros(tile.piece_count, int))
            classes[-1][tile.pieces] = tile.classes
            places = [pieces, np.full(len(pieces), tile.scene), tile.rows, tile.columns]
            seams.append(np.array([values[tile.on_seam] for values in places]))
            if tile.features is not None:
                pairs = np.unique(pieces * feature_count + tile.features)
                links.append(np.array(np.divmod(pairs, feature_count)))
            total, disputed = total + tile.piece_count, disputed + tile.disputed
        if not total:
            return cls(np.empty(0, int), np.empty(0), np.empty(0, int), 0, disputed)
        # A graph of pieces, features and seam pixels, whose connected parts are the patches.
        linked, seam = np.hstack(links), np.hstack(seams)
        _, seam_pixels = np.unique(seam[1:], axis=1, return_inverse=True)
        starts = np.concatenate([linked[0], seam[0]])
        ends = total + np.concatenate([linked[1], feature_count + seam_pixels.ravel()])
        nodes = total + feature_count + seam.shape[1]
        graph = sparse.coo_array((np.ones(len(starts)), (starts, ends)), (nodes, nodes))
        parts = sparse.csgraph.connected_components(graph, directed=False)[1][:total]
        _, first, of_piece = np.unique(parts, return_index=True, return_inverse=True)
        patch_sizes = np.bincount(of_piece, np.concatenate(sizes))
        found = len(np.unique(linked[1]))
        return cls(of_piece, patch_sizes, np.concatenate(classes)[first], found, disputed)

    def shares(self, drawn: bool, limit: int) -> np.ndarray:
        """The share of each patch to use, so that about `limit` pixels remain at most."""
        if drawn:
            caps = np.geomspace(PIXELS_PER_POLYGON, 0.01, 200)
            cap = next((c for c in caps if np.minimum(self.sizes, c).sum() <= limit), caps[-1])
            return np.minimum(cap / self.sizes.clip(min=1), 1)
        # Classes keep their proportions, which are real here, but rare ones are not lost.
        per_class = np.bincount(self.classes, self.sizes).clip(min=1)
        shares = np.maximum(limit / self.sizes.sum(), PIXELS_PER_RARE_CLASS / per_class)
        return shares.clip(max=1)[self.classes]


def collect_samples(
    scenes: Sequence[Scene],
    labels: Labels,
    scales: Sequence[float],
    limit: int,
    seed: int,
    feedback: Feedback,
) -> Samples:
    placed = labels.place([Image(scene.grid, scene.paths) for scene in scenes])
    patches = _Patches.find(_labelled_tiles(scenes, placed), labels.feature_count)
    labels.account_for(int(patches.sizes.sum()), patches.features_found, patches.disputed)
    image_pixels = sum(p.place.height * p.place.width for scene in scenes for p in scene.parts)
    dense = patches.sizes.sum() > DENSELY_LABELLED * image_pixels
    scattered = patches.sizes[patches.sizes < 9].sum() > patches.sizes.sum() / 4
    drawn = labels.kind == "polygons" or (labels.kind == "raster" and not (dense or scattered))
    shares, rng = patches.shares(drawn, limit), np.random.default_rng(seed)
    chosen, start = [], 0
    for tile in _labelled_tiles(scenes, placed):
        patch = patches.of_piece[start + tile.pieces]
        keep = tile.inner & (rng.random(len(patch)) < shares[patch])
        columns = [np.full(len(patch), tile.scene), tile.rows, tile.columns, tile.classes, patch]
        chosen.append(np.array([column[keep] for column in columns]))
        start += tile.piece_count
    scene_of, rows, columns_of, classes, patch_of = np.hstack(chosen)
    pixels = np.column_stack([rows, columns_of])
    values, valid = _read_pixels(scenes, scene_of, pixels, scales, feedback)
    positions = _common_positions(scenes, scene_of, pixels)
    samples = Samples(
        values,
        classes,
        patch_of,
        positions,
        tuple(scales),
        drawn,
        int(patches.sizes.sum()),
        float(np.median(np.sqrt(patches.sizes[patch_of]))),
        _typical_gap(scenes[0], positions, rng) if len(scenes) == 1 and not dense else None,
        np.column_stack([scene_of, pixels]),
    )
    if valid.all():
        return samples
    feedback.warn(f"Left out: {counted((~valid).sum(), 'labelled pixel')} with no data.")
    return replace(samples.subset(valid), labelled=round(samples.labelled * valid.mean()))


def _read_pixels(
    scenes: Sequence[Scene],
    scene_of: np.ndarray,
    pixels: np.ndarray,
    scales: Sequence[float],
    feedback: Feedback,
) -> tuple[np.ndarray, np.ndarray]:
    halo = halo_of(scales)
    jobs = []
    for index, scene in enumerate(scenes):
        own = np.flatnonzero(scene_of == index)
        # Small tiles around the labels: most of a flight is never read.
        size = np.maximum(np.minimum(scene.parts[0].cube.block, 256), 128)
        size[1] = 128 if scene.parts[0].cube.block[1] >= scene.grid.width else size[1]
        tile_of = (pixels[own] // size) @ (scene.grid.width, 1)
        jobs += [(scene, own[tile_of == tile]) for tile in np.unique(tile_of)]
    values = np.empty((len(pixels), 1 + len(scales), scenes[0].layer_count), np.float32)
    valid = np.empty(len(pixels), bool)

    def read(job: tuple[Scene, np.ndarray]) -> None:
        scene, members = job
        corner = pixels[members].min(axis=0)
        tile = Tile(*corner.tolist(), *(np.ptp(pixels[members], axis=0) + 1).tolist())
        layers, has_data = scene.layers(tile.grown(halo))
        rows, columns = (pixels[members] - corner).T
        values[members] = context_at(layers, has_data, scales, rows, columns)
        valid[members] = has_data[rows + halo, columns + halo]

    list(map_threads(read, jobs, feedback, workers=scenes[0].tiling(halo=halo).workers))
    return values, valid


def _typical_gap(scene: Scene, positions: np.ndarray, rng: np.random.Generator) -> float:
    places = rng.choice([part.place for part in scene.parts], 1000)
    pixels = places[:, :2] + rng.integers(places[:, 2:])
    return float(np.median(spatial.KDTree(positions).query(pixels[:, ::-1] + 0.5)[0]))


def _common_positions(
    scenes: Sequence[Scene], scene_of: np.ndarray, pixels: np.ndarray
) -> np.ndarray:
    """In the first scene's pixels, so that overlapping images share their blocks and buffers."""
    positions = pixels[:, ::-1] + 0.5
    first = scenes[0].grid
    for index, scene in enumerate(scenes[1:], 1):
        own = scene_of == index
        if scene.grid.located and first.located:
            world = reproject(
                apply(scene.grid.transform, positions[own]), scene.grid.crs, first.crs
            )
            positions[own] = apply(~first.transform, world)
        else:
            positions[own, 0] += index * SCENE_SPACING
    return positions
