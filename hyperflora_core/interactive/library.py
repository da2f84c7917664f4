"""A spectral library, ranked by how well its spectra match one curve."""

from __future__ import annotations

import functools
import json
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import UserError
from ..io.spectra import Spectra, read_spectra
from ..legend import CLASS_FIELDS, name_key
from ..parameters import Source
from ..spectra.angles import spectral_angles
from ..spectra.axis import Axis
from ..spectra.resampling import Resampler
from .curves import Curve, curve_of
from .images import axis_of, identity

LISTED = 20
LEAST_BANDS = 3


@functools.lru_cache(maxsize=2)
def _read(key: str) -> list[Spectra]:
    source = Source(**json.loads(key)[0])
    sets = [spectra for spectra in read_spectra(source) if spectra.names]
    if not sets:
        raise UserError(f"{source.name} holds no spectra. Choose another library.")
    return [
        replace(s, values=s.values * (s.reflectance_scale() or 1), names=_names(s)) for s in sets
    ]


def _names(spectra: Spectra) -> list[str]:
    """With the species or class in front, where a table has one."""
    fields = {name_key(title): cells for title, cells in spectra.fields.items()}
    kinds = next((fields[title] for title in CLASS_FIELDS if title in fields), None)
    return spectra.names if kinds is None else [f"{a} ({b})" for a, b in zip(kinds, spectra.names)]


@functools.lru_cache(maxsize=8)
def _resampled(key: str, wavelengths: tuple[float, ...]) -> np.ndarray:
    target = Axis.of(np.array(wavelengths))
    return np.hstack([Resampler(spectra.axis, target)(spectra.values) for spectra in _read(key)])


def library_matches(path: str, curve: Curve | None, view: str) -> dict[str, Any]:
    """The best matches with their `angle`; without a curve, the library's first spectra."""
    key = identity({"path": path})
    entries = [(spectra, index) for spectra in _read(key) for index in range(len(spectra.names))]
    angles = np.full(len(entries), np.nan) if curve is None else _angles(key, curve)
    matches = []
    for rank in np.argsort(angles, kind="stable")[:LISTED]:
        spectra, index = entries[rank]
        match = curve_of(spectra.names[index], spectra.values[:, index], spectra.axis, view)
        matches.append({**match, "angle": angles[rank]})
    return {"count": len(entries), "matches": matches}


def _angles(key: str, curve: Curve) -> np.ndarray:
    axis = axis_of(curve)
    library = _resampled(key, tuple(axis.nanometres(curve["name"]).tolist()))
    reference = np.where(axis.bad, np.nan, curve["y"].astype(float))
    shared = (np.isfinite(library) & np.isfinite(reference)[:, None]).sum(axis=0)
    if shared.max() < LEAST_BANDS:
        raise UserError("The library covers none of this spectrum's wavelengths. Choose another.")
    # Any spectrum fits well over a short stretch, so those that cover little are not ranked.
    enough = shared >= max(shared.max() / 2, LEAST_BANDS)
    return np.where(enough, spectral_angles(library, reference), np.nan)
