"""A simulated desert steppe: small, sparse plants on patchy soil, seen from a drone."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import shapely
from scipy import ndimage

from ..legend import Legend
from ..tiling import Tile
from . import spectra

PIXEL_METRES = 0.02
TRAIT_VARIATION = 0.10  # between individuals of a species


class Species(NamedTuple):
    name: str
    colour: str
    per_square_metre: float
    radius: float  # pixels
    grazing_response: float  # above 0 thrives where the steppe is degraded
    traits: tuple[float, ...]  # as `spectra.plant_spectra` takes them


SPECIES = (
    Species("Stipa breviflora", "#9acd32", 5.0, 3.6, -0.6, (0.75, 0.9, 0.55, 0.7, 0.035, 0.42)),
    Species("Artemisia frigida", "#0072b2", 3.5, 4.2, 1.2, (0.80, 0.5, 0.20, 0.9, 0.085, 0.36)),
    Species(
        "Cleistogenes songorica", "#e69f00", 4.0, 3.0, -1.0, (0.58, 1.1, 0.70, 0.6, 0.04, 0.39)
    ),
    Species("Allium mongolicum", "#cc4fa0", 2.5, 2.6, -2.2, (1.05, 0.7, 0.15, 1.7, 0.040, 0.44)),
    Species("Caragana stenophylla", "#146b3a", 0.3, 9.0, -1.2, (1.25, 0.8, 0.35, 1.1, 0.02, 0.50)),
    Species("Litter", "#8c6d46", 1.5, 3.2, 0.3, (0.03, 0.3, 1.70, 0.1, 0.040, 0.40)),
)
SOIL = len(SPECIES)
LEGEND = Legend.build(
    [(code, s.name, s.colour) for code, s in enumerate(SPECIES, 1)]
    + [(SOIL + 1, "Bare soil", None)]
)


class Steppe:
    """`truth` is each pixel's position in `LEGEND`: what covers at least half of it."""

    def __init__(self, size: int, wavelengths: np.ndarray, seed: int) -> None:
        self.size, self.wavelengths, self._seed = size, wavelengths, seed
        self._rng = np.random.default_rng(seed)
        self._scatter_plants()
        self._draw_plants()
        self._gravel = (0.4 + 0.2 * self._field(60) + 0.15 * self._field(2)).clip(0, 1)
        self._light = 1 + 0.04 * self._field(90) + 0.06 * self._field(1.5)
        self.truth = np.where(self._cover >= 0.5, self._species[self._plant], SOIL).astype(np.int16)

    def _field(self, grain: float) -> np.ndarray:
        """Smooth noise of about unit variance, with features `grain` pixels across."""
        knots = self._rng.standard_normal([int(self.size / grain) + 2] * 2, np.float32)
        return ndimage.zoom(knots, self.size / len(knots), order=3 if grain > 5 else 1)

    def _scatter_plants(self) -> None:
        rng, area = self._rng, (self.size * PIXEL_METRES) ** 2
        grazing = np.linspace(-1, 1, self.size, dtype=np.float32) + 0.35 * self._field(150)
        places, species = [], []
        for index, kind in enumerate(SPECIES):
            density = np.exp(kind.grazing_response * grazing + 0.6 * self._field(70)).ravel()
            count = max(round(kind.per_square_metre * area), 8)
            places.append(rng.choice(len(density), count, p=density / density.sum(dtype=float)))
            species.append(np.full(count, index))
        self._species = np.concatenate(species)
        count = len(self._species)
        corners = np.column_stack(np.divmod(np.concatenate(places), self.size))
        self._centres = corners + rng.random((count, 2))
        self._radii = np.array([s.radius for s in SPECIES])[self._species]
        self._radii *= rng.lognormal(0, 0.2, count)
        traits = np.array([s.traits for s in SPECIES])[self._species]
        traits *= rng.lognormal(0, TRAIT_VARIATION, traits.shape)
        self._spectra = spectra.plant_spectra(self.wavelengths, traits).astype(np.float32)

    def _draw_plants(self) -> None:
        shape = (self.size, self.size)
        self._cover, self._plant = np.zeros(shape, np.float32), np.zeros(shape, np.int32)
        shade = np.zeros(shape, np.float32)
        for plant in np.argsort(self._radii):
            (row, column), radius = self._centres[plant], self._radii[plant]
            near = Tile(int(row), int(column), 1, 1).grown(int(2 * radius) + 2)
            near = near.overlap(Tile(0, 0, *shape)) or near
            rows, columns = np.ogrid[near.slices]
            down, right = rows + 0.5 - row, columns + 0.5 - column
            lobes, turn = self._rng.integers(3, 7), self._rng.uniform(0, 2 * np.pi)
            outline = radius * (1 + 0.15 * np.sin(lobes * np.arctan2(down, right) + turn))
            # The soft rim stands for thin foliage and the lens's blur: the mixed pixels.
            cover = (0.55 + (outline - np.hypot(down, right)) / 2).clip(0, 1)
            cover *= self._rng.uniform(0.75, 1, cover.shape)
            on_top = cover > np.minimum(self._cover[near.slices], 0.5)
            self._plant[near.slices][on_top] = plant
            np.maximum(self._cover[near.slices], cover, out=self._cover[near.slices])
            shadow = (radius - np.hypot(down + 0.5 * radius, right - 0.35 * radius)).clip(0, 0.8)
            np.maximum(shade[near.slices], shadow, out=shade[near.slices])
        self._shade = shade * (1 - 0.8 * self._cover)

    def reflectance(self, tile: Tile) -> np.ndarray:
        """(bands, rows, columns) for a tile of whole rows."""
        where, nm = tile.slices, self.wavelengths
        sand, gravel = spectra.soil_spectra(nm).astype(np.float32).T[:, :, None, None]
        soil = sand + (gravel - sand) * self._gravel[where]
        mixed = soil + (self._spectra[:, self._plant[where]] - soil) * self._cover[where]
        dimming = 1 - spectra.skylight(nm).astype(np.float32)[:, None, None]
        mixed *= self._light[where] * (1 - dimming * self._shade[where])
        noise = spectra.sensor_noise(nm).astype(np.float32)[:, None]
        for offset in range(tile.height):
            rng = np.random.default_rng([self._seed, tile.row + offset])
            mixed[:, offset] += noise * rng.standard_normal((len(nm), tile.width), np.float32)
        return mixed

    def training_polygons(self, per_class: int) -> tuple[np.ndarray, np.ndarray]:
        """Outlines in pixels and their classes, drawn as a careful person would."""
        spots = self._rng.uniform(0, self.size, (60 * per_class, 2))
        options = [
            *zip(self._centres, 0.85 * self._radii, self._species),
            *((spot, 4.0, SOIL) for spot in spots),
        ]
        outlines: list[shapely.Polygon] = []
        classes = []
        angles = np.linspace(0, 2 * np.pi, 8, endpoint=False)
        taken = np.zeros(len(LEGEND), int)
        for index in self._rng.permutation(len(options)):
            (row, column), radius, position = options[index]
            if taken[position] == per_class or not radius < min(row, column):
                continue
            reach = radius * self._rng.uniform(0.9, 1.1, len(angles))
            corners = np.column_stack(
                [column + reach * np.cos(angles), row + reach * np.sin(angles)]
            )
            outline = shapely.Polygon(corners)
            rows, columns = np.mgrid[
                Tile(int(row), int(column), 1, 1).grown(int(radius) + 2).slices
            ]
            inside = shapely.contains_xy(outline, columns + 0.5, rows + 0.5)
            fits = inside.any() and corners.min() > 0 and corners.max() < self.size
            pure = fits and np.mean(self.truth[rows[inside], columns[inside]] == position) >= 0.95
            if pure and not shapely.intersects(outline, outlines).any():
                outlines.append(outline)
                classes.append(position)
                taken[position] += 1
        return np.array(outlines), np.array(classes)

    def field_plots(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Centres in pixels of 1 m quadrats, and the percent cover of each class in them."""
        side = round(1 / PIXEL_METRES)
        across = self.size // side
        cells = np.sort(self._rng.permutation(across**2)[:count])
        corners = np.column_stack(np.divmod(cells, across)) * side
        quadrats = [self.truth[Tile(row, column, side, side).slices] for row, column in corners]
        cover = [np.bincount(q.ravel(), minlength=len(LEGEND)) * 100 / q.size for q in quadrats]
        return corners[:, ::-1] + side / 2, np.array(cover)
