"""Field spectra and spectral libraries: ASD, SVC, Spectral Evolution, ENVI, tables, GeoPackage."""

from __future__ import annotations

import json
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import UserError
from ..features.columns import group_of
from ..parameters import Source, Table
from ..spectra.axis import Axis
from ..spectra.bands import nanometres_per_unit
from ..spectra.scale import estimate_scale
from ..tiling import Tile
from . import envi, tables
from .band_lists import WAVELENGTH_TITLE
from .cube import Cube
from .vectors import read_layer

ASD_HEADER_BYTES = 484
MAX_SPECTRUM_BYTES = 10 * 2**20


@dataclass(frozen=True)
class Spectra:
    axis: Axis
    values: np.ndarray  # (bands, spectra)
    names: list[str]
    scale: float | None = None  # to reflectance, where the format tells
    fields: dict[str, np.ndarray] = field(default_factory=dict)
    is_reflectance: bool | None = None  # None where the format does not tell

    def reflectance_scale(self) -> float | None:
        """As the file states it, or else by the values."""
        if self.scale is not None or self.is_reflectance is False:
            return self.scale
        good = self.values[~self.axis.bad]
        return estimate_scale(good[np.isfinite(good)])


def is_spectra_file(source: Source) -> bool:
    return _reader(Path(source.path)) is not _one_pixel_cube


def read_spectra(source: Source, encoding: str = "utf-8") -> list[Spectra]:
    """One entry for each set of wavelengths in the file."""
    try:
        return _reader(Path(source.path))(source, encoding)
    except (ValueError, LookupError, TypeError, struct.error) as error:
        raise UserError(
            f"{source.name} is damaged, or not what its extension says ({error}). Export it again "
            "from the instrument's software, or as CSV with a column of wavelengths."
        ) from error


def _reader(path: Path) -> Callable[[Source, str], list[Spectra]]:
    suffix = path.suffix.lower()
    by_suffix = {".asd": _asd, ".sig": _svc, ".sed": _spectral_evolution, ".gpkg": _package}
    if suffix in Table.suffixes or suffix in by_suffix:
        return by_suffix.get(suffix, _table)
    header = path if suffix == ".hdr" else envi.header_beside(path)
    if header and "library" in envi.read_header(header).get("file type", "").lower():
        return _envi_library
    # Older ASD instruments number their files .000, .001 and so on.
    return _asd if re.fullmatch(r"\.\d{3}", suffix) else _one_pixel_cube


def _small_file(source: Source) -> bytes:
    if Path(source.path).stat().st_size > MAX_SPECTRUM_BYTES:
        raise ValueError(f"one spectrum cannot be over {MAX_SPECTRUM_BYTES >> 20} MB")
    return Path(source.path).read_bytes()


def _single(
    source: Source, wavelengths: Any, values: np.ndarray, scale: float | None
) -> list[Spectra]:
    name = Path(source.path).stem
    return [
        Spectra(Axis.listed(wavelengths), values[:, None], [name], scale, {}, scale is not None)
    ]


def _asd(source: Source, encoding: str) -> list[Spectra]:
    data = _small_file(source)
    if not re.match(rb"ASD|as\d", data):
        raise ValueError("it does not start as an ASD file does")
    first, step, number_format = struct.unpack_from("<ffB", data, 191)
    (count,) = struct.unpack_from("<H", data, 204)
    dtype = np.dtype(("<f4", "<i4", "<f8")[number_format])
    values = np.frombuffer(data, dtype, count, ASD_HEADER_BYTES).astype(float)
    is_reflectance = data[186] == 1
    # From version 2 on the target is in counts, and the white reference follows it.
    if data[:3] != b"ASD":
        end = ASD_HEADER_BYTES + count * dtype.itemsize
        has_reference, text_length = struct.unpack_from("<H16xH", data, end)
        if has_reference:
            white = np.frombuffer(data, dtype, count, end + 20 + text_length)
            values /= np.where(white != 0, white, np.nan)
        is_reflectance = bool(has_reference)
    return _single(source, first + step * np.arange(count), values, 1.0 if is_reflectance else None)


def _text_after(source: Source, marker: str) -> list[str]:
    text = _small_file(source).decode("latin-1")
    _, body = re.split(marker, text, maxsplit=1, flags=re.MULTILINE | re.IGNORECASE)
    return [line for line in body.splitlines() if line.strip()]


def _numbers(lines: list[str]) -> np.ndarray:
    return np.array([line.replace(",", ".").split() for line in lines], float).T


def _svc(source: Source, encoding: str) -> list[Spectra]:
    wavelengths, _, _, percent = _numbers(_text_after(source, r"^data\s*="))
    return _single(source, wavelengths, percent, 0.01)


def _spectral_evolution(source: Source, encoding: str) -> list[Spectra]:
    header, *lines = _text_after(source, r"^data:")
    columns = dict(zip(header.lower().split("\t"), _numbers(lines)))
    wavelengths, *_, last = columns.values()
    for title, values in columns.items():
        if "reflect" in title:
            return _single(source, wavelengths, values, 0.01 if "%" in title else 1.0)
    white, target = (
        [v for title, v in columns.items() if key in title] for key in ("(ref", "(target")
    )
    if white and target:
        return _single(
            source, wavelengths, target[0] / np.where(white[0] > 0, white[0], np.nan), 1.0
        )
    return _single(source, wavelengths, last, None)


def _envi_library(source: Source, encoding: str) -> list[Spectra]:
    path = envi.binary_of(Path(source.path))
    header = envi.read_header(envi.header_beside(path) or Path(source.path))
    binary = envi.RawBinary.from_header(path, header)
    if binary is None:
        raise ValueError("its header is incomplete")
    values = binary.read(Tile(0, 0, binary.sizes["r"], binary.sizes["c"]), np.arange(1))[
        0
    ].T.astype(float)
    values[values == float(header.get("data ignore value", "nan"))] = np.nan
    axis = envi.axis_of(header)
    names = envi.items(header.get("spectra names", "")) or _numbered(path, values.shape[1])
    if (len(axis), len(names)) != values.shape:
        raise ValueError(
            f"it holds {values.shape[1]} spectra of {len(values)} bands, "
            f"but lists {len(names)} names and {len(axis)} wavelengths"
        )
    return [Spectra(axis, values, names, envi.scale_factor(header.get("reflectance scale factor")))]


def _numbered(path: Path, count: int) -> list[str]:
    return [path.stem] if count == 1 else [f"{path.stem} {n}" for n in range(1, count + 1)]


def _one_pixel_cube(source: Source, encoding: str) -> list[Spectra]:
    cube = Cube(source)
    if cube.grid.shape != (1, 1):
        raise UserError(f"{source.name} is an image, not a spectrum or library. Choose a spectrum.")
    values = cube.read_values(cube.grid.whole, np.arange(cube.count))[:, 0].astype(float)
    cube.axis.nanometres(source.name)
    return [Spectra(cube.axis, values, [cube.path.stem], cube.declared_scale)]


def _table(source: Source, encoding: str) -> list[Spectra]:
    """Wavelengths run down a column with a spectrum in each other one, or along the header."""
    columns = tables.read_table(source, encoding, headerless=True)
    titles = {
        t: re.fullmatch(r"(?i)[a-z_ ]{0,11}(\d+(?:[.,]\d+)?) ?(?:nm|[uµ]m)?", t)
        for t in columns
        if group_of(t) in ("spectra", None)
    }
    across = {title: float(match[1].replace(",", ".")) for title, match in titles.items() if match}
    down = next((t for t in columns if WAVELENGTH_TITLE.search(t)), None)
    if down is None and len(across) > 2 and nanometres_per_unit(np.array([*across.values()]), ""):
        values = np.array([tables.numbers(columns[title], title, source.name) for title in across])
        fields = {
            title: tables.typed(cells) for title, cells in columns.items() if title not in across
        }
        named = next((title for title in fields if title.lower() == "name"), None)
        names = (
            list(map(str, fields.pop(named)))
            if named
            else _numbered(Path(source.path), values.shape[1])
        )
        return [
            Spectra(
                Axis.listed([*across.values()]).with_bad(np.isnan(values).all(axis=1)),
                values,
                names,
                None,
                fields,
            )
        ]
    numeric = {
        title: cells for title, cells in columns.items() if any(map(tables.is_number, cells))
    }
    # A row without any number holds units or a note.
    rows = [any(map(tables.is_number, row)) for row in zip(*numeric.values())]
    numbers = {
        title: tables.numbers(cells[rows], title, source.name) for title, cells in numeric.items()
    }
    wavelengths = numbers.pop(down or next(iter(numbers), "wavelength"))
    return [Spectra(Axis.listed(wavelengths), np.column_stack([*numbers.values()]), list(numbers))]


def _package(source: Source, encoding: str) -> list[Spectra]:
    layer = read_layer(source)
    stored, named = layer.column("profiles"), layer.find_column("name")
    profiles = [json.loads(p) if isinstance(p, (str, bytes)) else p for p in layer.columns[stored]]
    names = layer.columns[named] if named else _numbered(Path(source.path), len(profiles))
    rows_by_axis: dict[str, list[int]] = {}
    for row, profile in enumerate(profiles):
        if profile:
            rows_by_axis.setdefault(
                json.dumps([profile["x"], None, profile.get("bbl")]), []
            ).append(row)
    return [
        Spectra(
            Axis.listed(*json.loads(key)),
            np.array([profiles[row]["y"] for row in rows], float)
            .reshape(len(rows), len(profiles[rows[0]]["x"]))
            .T,
            [str(names[row]) for row in rows],
            None,
            {
                title: cells[rows]
                for title, cells in layer.columns.items()
                if title not in (stored, named)
            },
        )
        for key, rows in rows_by_axis.items()
    ]
