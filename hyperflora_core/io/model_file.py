"""Models on disk: a zip of `model.json` and plain arrays. Nothing in it is ever executed."""

from __future__ import annotations

import io
import json
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import UserError
from ..features.recipe import VIEWS, Recipe
from ..legend import Legend
from ..models import LEARNERS
from ..models.classifier import Candidate, Classifier
from ..models.species_model import SpeciesModel
from ..spectra.bands import BandSet
from ..spectra.scale import Radiometry
from ..version import __version__

FORMAT = "hyperflora-species-model"
FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 2 * 2**30
MAX_JSON_BYTES = 16 * 2**20
MAX_SCALE_PIXELS = 64


def save_model(model: SpeciesModel, path: Path) -> None:
    wavelengths = model.bands.wavelengths
    description: dict[str, Any] = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "legend": model.legend.to_json(),
        "bands": {
            "positions": model.bands.positions.tolist(),
            "total": model.bands.total,
            "wavelengths_nm": None if wavelengths is None else wavelengths.tolist(),
        },
        "radiometry": asdict(model.radiometry),
        "pixel_size_m": model.pixel_size,
        "images": model.images,
        "validation": model.validation,
        "classifiers": {},
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for role, classifier in model.classifiers.items():
            description["classifiers"][role] = {
                **asdict(classifier.candidate),
                "scales_px": classifier.recipe.scales,
                "sharpness": classifier.sharpness,
            }
            arrays = dict(classifier.learner.arrays if classifier.learner else {})
            if classifier.recipe.projection is not None:
                arrays["projection"] = classifier.recipe.projection
            for name, array in arrays.items():
                with archive.open(f"{role}/{name}.npy", "w") as member:
                    np.save(member, array, allow_pickle=False)
        archive.writestr("model.json", json.dumps(description, indent=1, allow_nan=False))


def load_model(path: Path) -> SpeciesModel:
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(archive, path.name)
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        LookupError,
        ValueError,
        TypeError,
        AttributeError,
        RuntimeError,
        MemoryError,
    ) as error:
        raise UserError(
            f"{path.name} is damaged or is not a HyperFlora model ({error}). Choose the file that "
            "'Train species classifier' wrote, or train again."
        ) from error


def _read(archive: zipfile.ZipFile, name: str) -> SpeciesModel:
    unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > MAX_UNPACKED_BYTES or archive.getinfo("model.json").file_size > MAX_JSON_BYTES:
        raise ValueError(f"it unpacks to {unpacked:,} bytes, which is past the limit")
    data = json.loads(archive.read("model.json"))
    if data["format"] != FORMAT:
        raise ValueError(f"its format is {data['format']!r}")
    methods = {entry["method"] for entry in data.get("classifiers", {}).values()}
    if data["format_version"] > FORMAT_VERSION or not methods <= set(LEARNERS):
        raise UserError(
            f"{name} was written by the newer HyperFlora {data['written_by']}. Update the plugin."
        )
    legend, stored = Legend.from_json(data["legend"]), data["bands"]
    wavelengths = stored["wavelengths_nm"]
    positions = np.arange(int(stored["total"]))[stored["positions"]]
    bands = BandSet(
        positions,
        int(stored["total"]),
        None if wavelengths is None else np.array(wavelengths, float).reshape(positions.shape),
    )
    roles = ["pixel", "context"] if "context" in data["classifiers"] else ["pixel"]
    return SpeciesModel(
        legend,
        bands,
        Radiometry(**{key: float(value) for key, value in data["radiometry"].items()}),
        data["pixel_size_m"] and float(data["pixel_size_m"]),
        tuple(data["images"]),
        {
            role: _read_classifier(
                archive, role, data["classifiers"][role], len(bands), len(legend)
            )
            for role in roles
        },
        dict(data["validation"]),
    )


def _read_classifier(
    archive: zipfile.ZipFile, role: str, entry: dict[str, Any], bands: int, classes: int
) -> Classifier:
    arrays = {
        Path(member).stem: np.load(io.BytesIO(archive.read(member)), allow_pickle=False)
        for member in archive.namelist()
        if member.startswith(f"{role}/")
    }
    projection, scales = arrays.pop("projection", None), tuple(map(float, entry["scales_px"]))
    if projection is not None:
        projection = projection.astype(np.float32).reshape(len(projection), bands)
    if entry["view"] not in VIEWS or not all(0 < scale <= MAX_SCALE_PIXELS for scale in scales):
        raise ValueError("its features are unknown")
    recipe = Recipe(projection, scales)
    candidate = Candidate(entry["method"], entry["view"], entry["settings"])
    learner = LEARNERS[candidate.method](arrays, recipe.feature_count(bands), classes)
    return Classifier(
        candidate, recipe, learner, np.arange(classes), classes, float(entry["sharpness"])
    )
