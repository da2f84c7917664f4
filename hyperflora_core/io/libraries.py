"""Writing spectra as a library: a GeoPackage of JSON profiles, or a CSV table."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..errors import UserError
from .spectra import Spectra
from .staging import Staging
from .tables import typed
from .vectors import Layer, set_default_style, write_layer

# EnMAP-Box knows a field of spectra by this editor widget.
PROFILE_STYLE = (
    '<qgis version="3.40" styleCategories="Fields|Forms"><fieldConfiguration>'
    '<field name="profiles"><editWidget type="SpectralProfile"><config><Option/></config>'
    "</editWidget></field></fieldConfiguration></qgis>"
)


def write_library(sets: Sequence[Spectra], destination: Path, staging: Staging) -> None:
    titles = dict.fromkeys(title for spectra in sets for title in spectra.fields)
    fields = {
        title: [
            x
            for s in sets
            for x in (s.fields[title].tolist() if title in s.fields else [None] * len(s.names))
        ]
        for title in titles
    }
    layer = Layer(
        "library", {title: typed(np.array(cells, object)) for title, cells in fields.items()}
    )
    names = {"name": np.array([name for spectra in sets for name in spectra.names], object)}
    values = _columns(sets) if destination.suffix.lower() == ".csv" else _profiles(sets)
    columns = layer.with_columns({**names, **values}).columns
    write_layer(Layer("library", {**names, **columns}), destination, staging)
    if "profiles" in values:
        set_default_style(staging.path(destination), destination.stem, PROFILE_STYLE)


def _columns(sets: Sequence[Spectra]) -> dict[str, np.ndarray]:
    wavelengths = sets[0].axis.positions
    titles = [f"{nm:.10g}" for nm in wavelengths]
    same = all(np.array_equal(spectra.axis.positions, wavelengths) for spectra in sets)
    if not same or len(set(titles)) < len(titles):
        raise UserError(
            "These spectra do not share one list of distinct wavelengths, so they do not fit in a "
            "CSV table. Resample them to an image's bands (--template), or write a GeoPackage."
        )
    values = np.hstack([np.where(s.axis.bad[:, None], np.nan, s.values) for s in sets])
    return dict(zip(titles, values.round(8)))


def _profiles(sets: Sequence[Spectra]) -> dict[str, np.ndarray]:
    profiles = [
        {
            "x": spectra.axis.positions.tolist(),
            "y": [x if np.isfinite(x) else None for x in values.round(8).tolist()],
            "xUnit": "nm",
            "bbl": (~spectra.axis.bad).astype(int).tolist(),
        }
        for spectra in sets
        for values in spectra.values.T
    ]
    return {"profiles": np.array(list(map(json.dumps, profiles)), object)}
