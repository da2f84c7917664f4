"""ENVI files: the text header, and pixels straight from the binary."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import UserError
from ..spectra.axis import Axis
from ..tiling import Tile

BINARY_SUFFIXES = ("", ".bil", ".bip", ".bsq", ".img", ".dat", ".raw", ".bin", ".cue", ".sli")
OTHER_FORMATS = (".tif", ".tiff", ".vrt", ".jp2", ".png", ".jpg", ".nc", ".h5", ".gpkg")
AXES = {"bsq": "brc", "bil": "rbc", "bip": "rcb"}  # band, row and column, as stored
DATA_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
NUMBER = re.compile(r"[+-]?\d+\.?\d*([eE][+-]?\d+)?")
_ENTRY = re.compile(r"^([^=;\n]{1,200})=[ \t]*(?:\s*\{([^}]*)\}|(.*))", re.MULTILINE)


def binary_of(header: Path) -> Path:
    """The binary that a header describes. Any other file is its own answer."""
    if header.suffix.lower() != ".hdr":
        return header
    stem = header.with_suffix("")
    for suffix in BINARY_SUFFIXES:
        for path in (Path(f"{stem}{suffix}"), Path(f"{stem}{suffix.upper()}")):
            if path.is_file():
                return path
    raise UserError(
        f"{header.name} is only a header: its binary file is not beside it. Put the two in one "
        "folder, or choose the binary itself."
    )


def header_beside(binary: Path) -> Path | None:
    stems = (binary, binary.with_suffix(""))
    paths = (Path(f"{stem}{suffix}") for stem in stems for suffix in (".hdr", ".HDR"))
    return next((path for path in paths if path.is_file()), None)


def read_header(path: Path) -> dict[str, str]:
    """Entries by lower-case key. GDAL drops long lines, and lets a stale .aux.xml override."""
    text = path.read_text(encoding="utf-8", errors="replace")
    entries = _ENTRY.findall(text)
    return {key.strip().lower(): (braced or plain).strip() for key, braced, plain in entries}


def items(value: str) -> list[str]:
    return [item.strip() for item in value.split(",") if item.strip()]


def axis_of(header: dict[str, str]) -> Axis:
    return Axis.listed(*(items(header.get(key, "")) for key in ("wavelength", "fwhm", "bbl")))


def scale_factor(text: str | None) -> float | None:
    """From `reflectance scale factor`. Many programs write 1 when they do not know."""
    return 1 / float(text) if text and NUMBER.fullmatch(text) and float(text) > 1 else None


def describe(path: Path) -> tuple[dict[str, str], RawBinary | None]:
    """The header that describes this file, if any, and its pixels if they are plain."""
    header_path = header_beside(path)
    header = read_header(header_path) if header_path else {}
    kind, suffix = header.get("file type", "").lower(), path.suffix.lower()
    if "library" in kind:
        raise UserError(f"{path.name} is a spectral library. Open it with 'Import field spectra'.")
    # cube.hdr beside cube.tif belongs to cube.bil, unless ENVI wrote it for the TIFF.
    if suffix in OTHER_FORMATS:
        return (header if "tiff" in kind and suffix.startswith(".tif") else {}), None
    return header, RawBinary.from_header(path, header)


def standard_map_info(text: str) -> str | None:
    """`map info` as GDAL expects it, or None if it is so already.

    Some vendors write a UTM latitude band for the hemisphere, and leave out the equals signs.
    """
    words = [re.sub(r"(?i)^(units|rotation)\s+(?![\s=])", r"\1=", word) for word in items(text)]
    if (
        len(words) > 8
        and words[0].upper() == "UTM"
        and len(words[8]) == 1
        and NUMBER.fullmatch(words[4])
    ):
        band = words[8].upper()
        # S is South to some, and the band from 32 to 40 degrees north to others.
        north = 3.5e6 < float(words[4]) < 4.45e6 if band == "S" else band >= "N"
        words[8] = "North" if north else "South"
    return None if words == items(text) else ", ".join(words)


@dataclass(frozen=True)
class RawBinary:
    """Mapping the file is several times as fast as GDAL's band-by-band reading."""

    path: Path
    dtype: np.dtype
    offset: int
    axes: str
    sizes: dict[str, int]

    @classmethod
    def from_header(cls, path: Path, header: dict[str, str]) -> RawBinary | None:
        """None for the rare variants that are left to GDAL."""
        special = ("file compression", "major frame offsets", "minor frame offsets")
        if any(header.get(key, "").strip("0, ") for key in special):
            return None
        try:
            order = ">" if header.get("byte order") == "1" else "<"
            binary = cls(
                path,
                np.dtype(order + DATA_TYPES[int(header["data type"])]),
                int(header.get("header offset") or 0),
                AXES[header.get("interleave", "bsq").lower()],
                {"b": int(header["bands"]), "r": int(header["lines"]), "c": int(header["samples"])},
            )
        except (KeyError, ValueError):
            return None
        binary._refuse_truncated()
        return binary

    def _refuse_truncated(self) -> None:
        sizes, found = self.sizes, self.path.stat().st_size
        needed = self.offset + sizes["b"] * sizes["r"] * sizes["c"] * self.dtype.itemsize
        if found < needed:
            raise UserError(
                f"{self.path.name} is truncated: it has {found:,} bytes where its header "
                f"describes {needed:,}. Copy or export the file again."
            )

    def read(self, tile: Tile, bands: np.ndarray, step: int = 1) -> np.ndarray:
        # Mapped anew each time, so that pages already read do not count as our memory.
        shape = tuple(self.sizes[axis] for axis in self.axes)
        stored = np.asarray(np.memmap(self.path, self.dtype, "r", self.offset, shape))
        view = stored.transpose([self.axes.index(axis) for axis in "brc"])[(..., *tile.slices)]
        view = view[:, step // 2 :: step, step // 2 :: step]
        in_a_row = np.array_equal(bands, np.arange(len(bands)) + bands[0])
        return view[bands[0] : bands[-1] + 1] if in_a_row else view[bands]
