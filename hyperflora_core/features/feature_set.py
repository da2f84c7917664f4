"""Which features a model uses, fixed at training so that every later image gets the same ones."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import colour, columns
from .formula import Formula
from .indices import MAX_INDICES, Calculator
from .moments import MOMENTS, moments
from .ranges import tame
from .sensor import Sensor
from .texture import MEASURES, Texture

if TYPE_CHECKING:
    from ..spectra.bands import BandSet

MAX_TEXTURE_BANDS = 64


class FixedIndex(NamedTuple):
    """Values are compressed beyond `low` and `high`, and are `typical` where undefined."""

    name: str
    formula: str
    low: float
    typical: float
    high: float


class GreyBand(NamedTuple):
    reference: str  # as in a formula
    low: float
    high: float


@dataclass(frozen=True)
class FeatureSet:
    """`compute` gives the indices, moments, texture and colour. `spectra` and `components` are
    for the `Recipe`, since components are fitted inside each fold."""

    bands: BandSet
    spectra: bool = True
    components: int = 0
    indices: tuple[FixedIndex, ...] = ()
    to_reflectance: float = 1.0  # from the values of a scene, for the indices
    moments: bool = False
    texture_bands: tuple[GreyBand, ...] = ()
    texture: Texture = Texture()  # noqa: RUF009
    colour_bands: tuple[GreyBand, ...] = ()  # red, green and blue, in the window of the texture
    left_out: frozenset[str] = frozenset()  # moments and measures that come with the wanted ones

    @cached_property
    def _sensor(self) -> Sensor:
        # The bands were near enough at training, and they are the same bands now.
        return Sensor.of_bands(self.bands, tolerance=1e9)

    @cached_property
    def _calculator(self) -> Calculator:
        return Calculator((Formula(index.formula) for index in self.indices), self._sensor)

    def _positions(self, bands: tuple[GreyBand, ...]) -> list[int]:
        return [Calculator([Formula(x.reference)], self._sensor).bands.item() for x in bands]

    @cached_property
    def _texture_positions(self) -> list[int]:
        return self._positions(self.texture_bands)

    @cached_property
    def _computed(self) -> list[str]:
        labels = [self._sensor.labels[band] for band in self._texture_positions]
        return [
            *(columns.INDEX + index.name for index in self.indices),
            *(columns.MOMENT + name for name in MOMENTS if self.moments),
            *(f"{columns.TEXTURE}{name}_{label}" for label in labels for name in MEASURES),
            *(columns.COLOUR + name for name in colour.NAMES if self.colour_bands),
        ]

    @property
    def names(self) -> list[str]:
        return [name for name in self._computed if name not in self.left_out]

    @property
    def groups(self) -> list[str]:
        return [str(columns.group_of(name)) for name in self.names]

    def __len__(self) -> int:
        return len(self.names)

    def __bool__(self) -> bool:
        return True

    @property
    def title(self) -> str:
        counts = {"spectra": len(self.bands) * self.spectra, "components": self.components}
        counts.update(Counter(self.groups))
        return ", ".join(f"{columns.GROUPS[group]} ({n})" for group, n in counts.items() if n)

    @property
    def needs_pixel_size(self) -> bool:
        return bool(self.texture_bands or self.colour_bands)

    @property
    def halo(self) -> int:
        return self.texture.halo if self.needs_pixel_size else 0

    def without_texture(self) -> FeatureSet:
        """Its features are the first of this set's."""
        nothing_else = not (self.components or self.indices or self.moments)
        return replace(
            self, texture_bands=(), colour_bands=(), spectra=self.spectra or nothing_else
        )

    def only(self, names: Iterable[str]) -> FeatureSet:
        """With just these of `names`, in the order that they have here."""
        kept = set(names) & set(self.names)
        measures = [name in kept for name in self._computed if name.startswith(columns.TEXTURE)]
        textured = map(any, np.reshape(measures, (-1, len(MEASURES))))
        fewer = replace(
            self,
            indices=tuple(index for index in self.indices if columns.INDEX + index.name in kept),
            moments=any(name.startswith(columns.MOMENT) for name in kept),
            texture_bands=tuple(compress(self.texture_bands, textured)),
            colour_bands=self.colour_bands * any(x.startswith(columns.COLOUR) for x in kept),
        )
        return replace(fewer, left_out=frozenset(fewer._computed) - kept)

    @property
    def bands_used(self) -> np.ndarray:
        used = np.full(len(self.bands), bool(self.spectra or self.components or self.moments))
        used[
            [*self._calculator.bands, *self._positions(self.texture_bands + self.colour_bands)]
        ] = True
        return used

    def on(self, bands: BandSet) -> FeatureSet:
        """The same features from fewer bands, among which are `bands_used`."""
        return replace(self, bands=bands)

    def compute(self, values: np.ndarray, valid: np.ndarray, halo: int | None = None) -> np.ndarray:
        """Finite (features, rows, columns), from what `Scene.read` gives for a tile with a halo."""
        halo = self.halo if halo is None else halo
        if halo < self.halo:
            raise ValueError(f"texture needs a halo of {self.halo}")
        core = _trimmed(values, halo)
        out = np.empty((len(self._computed), *core.shape[1:]), np.float32)
        indices, shapes, textures = np.split(
            out, np.cumsum([len(self.indices), len(MOMENTS) * self.moments])
        )
        indices[:] = self._calculator(core[self._calculator.bands], self.to_reflectance)
        for layer, index in zip(indices, self.indices):
            np.copyto(layer, index.typical, where=np.isnan(layer))
            tame(layer, index.low, index.high)
        if self.moments:
            shapes[:] = np.nan_to_num(moments(core), copy=False)
        values, valid = (_trimmed(array, halo - self.halo) for array in (values, valid))
        for number, band in enumerate(self._texture_positions):
            layers = textures[number * len(MEASURES) :][: len(MEASURES)]
            self.texture.moving(values[band], valid, self.texture_bands[number][1:], layers)
            np.copyto(layers, 0, where=np.isnan(layers[0]))
        if self.colour_bands:
            rgb, known = (
                _trimmed(x, self.texture.reach)
                for x in (values[self._positions(self.colour_bands)], valid)
            )
            colours = colour.moving(rgb, known, self.colour_bands[0].high, self.texture.window)
            out[-len(colours) :] = np.nan_to_num(colours, copy=False)
        return out[[name not in self.left_out for name in self._computed]] if self.left_out else out

    def to_json(self) -> dict[str, Any]:
        return {
            "spectra": self.spectra,
            "components": self.components,
            "indices": [index._asdict() for index in self.indices],
            "to_reflectance": self.to_reflectance,
            "moments": self.moments,
            "texture_bands": [band._asdict() for band in self.texture_bands],
            "texture": asdict(self.texture),
            "colour_bands": [band._asdict() for band in self.colour_bands],
            "left_out": sorted(self.left_out),
        }

    @classmethod
    def from_json(cls, data: dict[str, Any], bands: BandSet) -> FeatureSet:
        """Raises ValueError, TypeError or LookupError if the description is damaged."""
        if len(data["indices"]) > MAX_INDICES or len(data["texture_bands"]) > MAX_TEXTURE_BANDS:
            raise ValueError("it has too many features")
        texture = data["texture"]
        shifts = tuple((_whole(down), _whole(right)) for down, right in texture["shifts"])
        features = cls(
            bands,
            bool(data["spectra"]),
            _whole(data["components"]),
            tuple(
                FixedIndex(str(x["name"]), x["formula"], *_rising(x, "low", "typical", "high"))
                for x in data["indices"]
            ),
            _rising(data, "to_reflectance")[0],
            bool(data["moments"]),
            _grey_bands(data["texture_bands"]),
            Texture(_whole(texture["window"]), _whole(texture["levels"]), shifts),
            _grey_bands(data["colour_bands"]),
            frozenset(data["left_out"]),
        )
        if (
            len(features.colour_bands) not in (0, 3)
            or min(features.components, features.to_reflectance) < 0
        ):
            raise ValueError("its features are out of range")
        # Finding the bands also parses every formula.
        if not features.bands_used.any():
            raise ValueError("it has no features")
        return features


def _trimmed(array: np.ndarray, rim: int) -> np.ndarray:
    return array[..., rim : array.shape[-2] - rim, rim : array.shape[-1] - rim]


def _grey_bands(entries: list[dict[str, Any]]) -> tuple[GreyBand, ...]:
    if any(x["low"] == x["high"] for x in entries):
        raise ValueError("its grey levels span nothing")
    return tuple(GreyBand(x["reference"], *_rising(x, "low", "high")) for x in entries)


def _whole(value: Any) -> int:
    if not isinstance(value, int):
        raise TypeError(f"{value!r} is not a whole number")
    return value


def _rising(entry: dict[str, Any], *keys: str) -> list[float]:
    numbers = [entry[key] for key in keys]
    if not all(abs(x) < 3e38 for x in numbers) or numbers != sorted(numbers):
        raise ValueError("its features are out of range")
    return list(map(float, numbers))
