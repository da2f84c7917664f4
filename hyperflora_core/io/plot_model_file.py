"""Ensembles on disk: like a species model, a zip of `model.json` and plain arrays."""

from __future__ import annotations

import json
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import UserError
from ..features.sites import Footprint, Sites
from ..geostat.evidence import Evidence
from ..geostat.fusion import RULES
from ..models.ensemble import Ensemble, limits_of
from ..models.members import MEMBERS
from ..models.network import require_torch
from ..models.plot_model import PlotModel, Predictors
from ..spectra.scale import Radiometry
from ..used_bands import DAMAGE
from ..validation.applicability import Applicability
from ..validation.folds import Folds
from ..version import __version__
from .model_file import bands_from_json, bands_to_json, read_arrays, read_contents, write_arrays

FORMAT, FORMAT_VERSION = "hyperflora-ensemble", 1


def save_plot_model(model: PlotModel, path: Path) -> None:
    ensemble, evidence = model.ensemble, model.evidence
    description = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "field": model.field,
        "bands": bands_to_json(model.predictors.bands),
        "band_names": model.predictors.names,
        "kept_bands": ensemble.bands.tolist(),
        "radiometry": model.predictors.radiometry and asdict(model.predictors.radiometry),
        "pixel_size_m": model.pixel_size,
        "footprint_px": asdict(model.footprint),
        "members": list(ensemble.members),
        "fusion": model.rule,
        "validation": {"protocol": evidence.folds.protocol, "seed": evidence.seed},
    }
    held_out = {"table": evidence.table, "truth": evidence.truth, "folds": evidence.folds.fold_of}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, member in ensemble.members.items():
            write_arrays(archive, name, dict(member.arrays) if member else {})
        write_arrays(archive, "held_out", held_out)
        write_arrays(archive, "applicability", asdict(model.applicability))
        archive.writestr("model.json", json.dumps(description, indent=1, allow_nan=False))


def load_plot_model(path: Path, device: str = "auto") -> PlotModel:
    try:
        with zipfile.ZipFile(path) as archive:
            data = read_contents(archive, FORMAT)
            if data["format_version"] > FORMAT_VERSION or not set(data["members"]) <= set(MEMBERS):
                raise UserError(
                    f"{path.name} was written by the newer HyperFlora {data['written_by']}. "
                    "Update the plugin."
                )
            return _read(archive, data, device)
    except DAMAGE as error:
        raise UserError(
            f"{path.name} is damaged or is not a HyperFlora ensemble ({error}). Choose the file "
            "that 'Map a plot variable' wrote, or run that again."
        ) from error


def _read(archive: zipfile.ZipFile, data: dict[str, Any], device: str) -> PlotModel:
    bands, names, held_out = (
        bands_from_json(data["bands"]),
        data["members"],
        read_arrays(archive, "held_out"),
    )
    if any(MEMBERS[name].is_network for name in names):
        require_torch()
    truth, fold_of = held_out["truth"].astype(float).ravel(), held_out["folds"].astype(int)
    table = held_out["table"].astype(float).reshape(fold_of.max() + 1, len(truth), len(names), 9)
    members = fold_of.reshape(truth.shape) == np.arange(len(table))[:, None]
    folds = Folds(str(data["validation"]["protocol"]), fold_of, members, np.arange(len(truth)))
    footprint = Footprint(*(int(data["footprint_px"][key]) for key in ("cell", "patch")))
    if data["fusion"] not in RULES or Footprint.of(footprint.cell, footprint.patch) != footprint:
        raise ValueError("its settings are unknown")
    ensemble = Ensemble(
        {n: MEMBERS[n](read_arrays(archive, n), device) if np.ptp(truth) else None for n in names},
        np.arange(len(bands))[data["kept_bands"]],
        limits_of(truth),
    )
    # Arrays that do not fit together fail here, and not halfway through a map.
    spectrum, side = np.ones((1, len(bands)), np.float32), footprint.side
    patch = np.ones((1, len(bands), side, side), np.float32)
    ensemble.predict(
        Sites(np.zeros((1, 2)), spectrum, spectrum, patch, patch[:, 0] < 0), np.ones(1, bool)
    )
    levels = data["radiometry"] and {key: float(x) for key, x in data["radiometry"].items()}
    band_names = tuple(map(str, data.get("band_names", ())))
    return PlotModel(
        str(data["field"]),
        Predictors(bands, Radiometry(**levels) if levels else None, band_names),
        data["pixel_size_m"] and float(data["pixel_size_m"]),
        footprint,
        ensemble,
        data["fusion"],
        Evidence(table, truth, folds, int(data["validation"]["seed"])),
        Applicability.stored(read_arrays(archive, "applicability"), 2 * len(bands)),
    )
