"""What a plot variable is predicted from: a spectral image, or a stack of maps such as height."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..errors import UserError, listing
from ..feedback import Feedback
from ..legend import name_key
from ..models.plot_model import Predictors
from ..spectra.scale import Radiometry
from .cube import Cube
from .scene import Scene, build_scenes, common_bands

MOST_STACKED = 30  # more bands than this are a spectrum, with or without wavelengths


class _AsStored(Radiometry):
    """Maps have units of their own, which no reflectance scale applies to."""

    def scale_for(self, pixels: np.ndarray, declared: float | None, image: str) -> float:
        return declared or 1.0


def predictors_of(cubes: Sequence[Cube], feedback: Feedback) -> Predictors:
    first = cubes[0]
    if first.wavelengths is not None or first.count > MOST_STACKED:
        predictors = Predictors(*common_bands(cubes), ())
    else:
        alike = (cube.as_maps() for cube in cubes if cube.count == first.count)
        usable = ~np.any([cube.bad_bands for cube in alike], axis=0)
        if not usable.any():
            raise UserError(f"No band of {first.name} has data in most of it. Choose another.")
        predictors = Predictors(first.every_band.subset(usable), None, tuple(first.band_names))
    if left_out := sorted(set(range(first.count)) - set(predictors.bands.positions)):
        numbers = listing((band + 1 for band in left_out), 30)
        feedback.warn(
            f"Left out, as bad, as an alpha band or for too much nodata: bands {numbers}."
        )
    return predictors


def scene_of(cubes: Sequence[Cube], predictors: Predictors, feedback: Feedback) -> Scene:
    bands, radiometry = predictors.bands, predictors.radiometry
    cubes = cubes if radiometry else [cube.as_maps() for cube in cubes]
    scene, *others = build_scenes(cubes, bands, radiometry or _AsStored(1, 0, 0, 0), feedback)
    if others:
        raise UserError("The images are not tiles of one grid. Join them with 'Mosaic' first.")
    parts = [
        replace(part, bands=_by_name(part.cube, predictors)[part.bands]) for part in scene.parts
    ]
    return replace(scene, parts=parts)


def _by_name(cube: Cube, predictors: Predictors) -> np.ndarray:
    """Where each band of the training stack is. Without names on both sides, order decides."""
    wanted, own = (list(map(name_key, names)) for names in (predictors.names, cube.band_names))
    if wanted == own or not (wanted and all(wanted) and all(own)):
        return np.arange(cube.count)
    if sorted(wanted) != sorted(own) or len(set(own)) < len(own):
        raise UserError(
            f"The bands of {cube.name} are {listing(cube.band_names)}, but "
            f"{listing(predictors.names)} are needed. Stack the same maps under the same names."
        )
    return np.array([own.index(name) for name in wanted])
