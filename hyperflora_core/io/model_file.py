"""Models on disk: a zip of `model.json` and plain arrays. Nothing in it is ever executed."""

from __future__ import annotations

import io
import json
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import UserError
from ..features.feature_set import FeatureSet
from ..features.recipe import VIEWS, Recipe
from ..legend import Legend
from ..models import LEARNERS, TITLES
from ..models.classifier import Candidate, Classifier
from ..models.learner import Learner
from ..models.network import NetworkLearner, classifier_kind
from ..models.species_model import SpeciesModel
from ..nets.catalogue import Shape
from ..spectra.bands import BandSet
from ..spectra.scale import Radiometry
from ..used_bands import DAMAGE, MAX_JSON_BYTES, MODEL_FORMAT
from ..validation.applicability import Applicability
from ..version import __version__

FORMAT_VERSION = 2
MAX_UNPACKED_BYTES = 2 * 2**30
MAX_SCALE_PIXELS = 64
RECIPE_ARRAYS = ("projection", "columns", "fill")


def bands_to_json(bands: BandSet) -> dict[str, Any]:
    return {
        "positions": bands.positions.tolist(),
        "total": bands.total,
        "wavelengths_nm": None if bands.wavelengths is None else bands.wavelengths.tolist(),
    }


def bands_from_json(stored: dict[str, Any]) -> BandSet:
    wavelengths = stored["wavelengths_nm"]
    positions = np.arange(int(stored["total"]))[stored["positions"]]
    return BandSet(
        positions,
        int(stored["total"]),
        None if wavelengths is None else np.array(wavelengths, float).reshape(positions.shape),
    )


def save_model(model: SpeciesModel, path: Path) -> None:
    description: dict[str, Any] = {
        "format": MODEL_FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "legend": model.legend.to_json(),
        "coded": model.coded,
        "bands": bands_to_json(model.bands),
        "other_features": model.extras,
        "features": model.features and model.features.to_json(),
        "radiometry": model.radiometry and asdict(model.radiometry),
        "pixel_size_m": model.pixel_size,
        "images": model.images,
        "history": model.history,
        "validation": model.validation,
        "classifiers": {},
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for role, classifier in model.classifiers.items():
            description["classifiers"][role] = {
                **asdict(classifier.candidate),
                "scales_px": classifier.recipe.scales,
                "shaped": classifier.recipe.shaped,
                "sharpness": classifier.sharpness,
            }
            if isinstance(classifier.learner, NetworkLearner):
                description["classifiers"][role]["network"] = asdict(classifier.learner.shape)
            arrays = dict(classifier.learner.arrays if classifier.learner else {})
            for name in RECIPE_ARRAYS:
                if (array := getattr(classifier.recipe, name)) is not None:
                    arrays[name] = array
            write_arrays(archive, role, arrays)
        if model.applicability:
            write_arrays(archive, "applicability", asdict(model.applicability))
        archive.writestr("model.json", json.dumps(description, indent=1, allow_nan=False))


def write_arrays(archive: zipfile.ZipFile, folder: str, arrays: dict[str, np.ndarray]) -> None:
    for name, array in arrays.items():
        with archive.open(f"{folder}/{name}.npy", "w") as member:
            np.save(member, array, allow_pickle=False)


def read_arrays(archive: zipfile.ZipFile, folder: str) -> dict[str, np.ndarray]:
    return {
        Path(member).stem: np.load(io.BytesIO(archive.read(member)), allow_pickle=False)
        for member in archive.namelist()
        if member.startswith(f"{folder}/")
    }


def load_model(path: Path, device: str = "auto") -> SpeciesModel:
    """`device` is where its network computes, if it has one."""
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(archive, path.name, device)
    except DAMAGE as error:
        raise UserError(
            f"{path.name} is damaged or is not a HyperFlora model ({error}). Choose the file that "
            "'Train species classifier' wrote, or train again."
        ) from error


def read_contents(archive: zipfile.ZipFile, kind: str) -> dict[str, Any]:
    """Its `model.json`. Raises ValueError if it is too large or of another kind."""
    unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > MAX_UNPACKED_BYTES or archive.getinfo("model.json").file_size > MAX_JSON_BYTES:
        raise ValueError(f"it unpacks to {unpacked:,} bytes, which is past the limit")
    data = json.loads(archive.read("model.json"))
    if data["format"] != kind:
        raise ValueError(f"its format is {data['format']!r}")
    return dict(data)


def _read(archive: zipfile.ZipFile, name: str, device: str) -> SpeciesModel:
    data = read_contents(archive, MODEL_FORMAT)
    methods = {entry["method"] for entry in data.get("classifiers", {}).values()}
    if data["format_version"] > FORMAT_VERSION or not methods <= set(TITLES):
        raise UserError(
            f"{name} was written by the newer HyperFlora {data['written_by']}. Update the plugin."
        )
    legend, bands = Legend.from_json(data["legend"]), bands_from_json(data["bands"])
    extras = tuple(map(str, data.get("other_features", ())))
    features = FeatureSet.from_json(data["features"], bands) if data.get("features") else None
    if features and tuple(features.names) != extras:
        raise ValueError("its features do not match their names")
    levels, layers = data["radiometry"], len(bands) + len(extras)
    area = read_arrays(archive, "applicability")
    roles = ["pixel", "context"] if "context" in data["classifiers"] else ["pixel"]
    return SpeciesModel(
        legend,
        bands,
        Radiometry(**{key: float(x) for key, x in levels.items()}) if len(bands) else None,
        data["pixel_size_m"] and float(data["pixel_size_m"]),
        tuple(data["images"]),
        {
            role: _read_classifier(
                archive, role, data["classifiers"][role], layers, len(legend), device
            )
            for role in roles
        },
        dict(data["validation"]),
        extras,
        features,
        bool(data.get("coded", not legend.named)),
        Applicability.stored(area, len(bands)) if area else None,
        tuple(map(str, data.get("history", ()))),
    )


def _read_classifier(
    archive: zipfile.ZipFile,
    role: str,
    entry: dict[str, Any],
    layers: int,
    classes: int,
    device: str,
) -> Classifier:
    arrays = read_arrays(archive, role)
    recipe = _read_recipe(entry, layers, *(arrays.pop(name, None) for name in RECIPE_ARRAYS))
    groups = tuple(map(str, entry.get("groups", ["spectra"])))
    candidate = Candidate(entry["method"], entry["view"], entry["settings"], groups)
    features = recipe.feature_count(layers)
    if candidate.is_network:
        shape = Shape.stored(entry["network"])
        learner: Learner = NetworkLearner(arrays, features, classes, shape, device)
    else:
        learner = LEARNERS[candidate.method](arrays, features, classes)
    return classifier_kind(learner)(
        candidate, recipe, learner, np.arange(classes), classes, float(entry["sharpness"])
    )


def _read_recipe(
    entry: dict[str, Any],
    layers: int,
    projection: np.ndarray | None,
    columns: np.ndarray | None,
    fill: np.ndarray | None,
) -> Recipe:
    scales, shaped = tuple(map(float, entry["scales_px"])), int(entry.get("shaped", 0))
    used = np.arange(layers) if columns is None else np.unique(np.arange(layers)[columns])
    plausible = 0 <= shaped <= len(used) and all(0 < scale <= MAX_SCALE_PIXELS for scale in scales)
    if entry["view"] not in VIEWS or not plausible:
        raise ValueError("its features are unknown")
    if projection is not None:
        projection = projection.astype(np.float32).reshape(
            len(projection), len(used) + bool(shaped)
        )
    if fill is not None:
        fill = fill.astype(np.float32).reshape(len(used))
    return Recipe(projection, scales, None if columns is None else used, fill, shaped)
