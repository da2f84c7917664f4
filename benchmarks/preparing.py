"""Prepare cube on 4 GB of simulated raw counts, beside the same steps in spectral and scipy.

The peer script works in blocks of lines in float32, which is faster than loading the cube whole.
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.signal import savgol_filter
from spectral.io import envi

LINES, SAMPLES, BANDS = 4200, 1000, 480
WAVELENGTHS = np.linspace(393, 1018, BANDS).round(2)
KEEP, WINDOW = (420, 950), 11
BLOCK = 64  # lines; the fastest of 1, 4, 16 and 64


def write_scans(folder: Path) -> None:
    rng = np.random.default_rng(0)
    light = rng.uniform(3000, 3500, (BANDS, SAMPLES))
    for name, lines, low, high in (
        ("raw", LINES, 0, 0.7),
        ("white", 50, 0.99, 1),
        ("dark", 50, 0, 0.002),
    ):
        with (folder / f"{name}.bil").open("wb") as binary:
            for _ in range(lines):
                binary.write((100 + light * rng.uniform(low, high, light.shape)).astype("<u2"))
        header = {
            "lines": lines,
            "samples": SAMPLES,
            "bands": BANDS,
            "data type": 12,
            "byte order": 0,
        }
        header.update({"interleave": "bil", "wavelength": WAVELENGTHS.tolist()})
        envi.write_envi_header(folder / f"{name}.hdr", header)


def peer(folder: Path, block: int = BLOCK) -> None:
    raw, white, dark = (
        envi.open(folder / f"{name}.hdr", folder / f"{name}.bil").open_memmap()
        for name in ("raw", "white", "dark")
    )
    kept = slice(*np.searchsorted(WAVELENGTHS, KEEP))
    white, dark = (scan[..., kept].mean(axis=0).astype("float32") for scan in (white, dark))
    shape = (LINES, SAMPLES, white.shape[1])
    image = envi.create_image(str(folder / "peer.hdr"), shape=shape, dtype="float32", force=True)
    out = image.open_memmap(writable=True)
    for line in range(0, LINES, block):
        reflectance = (raw[line : line + block, :, kept] - dark) / (white - dark)
        out[line : line + block] = savgol_filter(reflectance, WINDOW, 2, axis=2)


def main(folder: Path) -> None:
    import rasterio
    from common import HYPERFLORA, header, measure, row, verdict

    write_scans(folder)
    command = [HYPERFLORA, "prepare-cube", "--keep", "{}-{}".format(*KEEP), "--window", WINDOW]
    for option, name in (
        ("input", "raw.bil"),
        ("white", "white.bil"),
        ("dark", "dark.bil"),
        ("output", "ours.tif"),
    ):
        command += [f"--{option}", folder / name]
    ours = measure(command, outputs=[folder / "ours.tif"])
    with rasterio.open(folder / "ours.tif") as result:
        line = result.read(window=((2000, 2001), (0, SAMPLES)))[:, 0].T
    (folder / "ours.tif").unlink()
    theirs = measure([sys.executable, __file__, folder], outputs=[folder / "peer.img"])
    difference = np.abs(line - envi.open(folder / "peer.hdr").open_memmap()[2000]).max()
    ratio = theirs.seconds / ours.seconds
    header("HyperFlora", "spectral and scipy", "speed-up", "greatest difference", "target")
    row(
        ours,
        f"{theirs.seconds:.1f} s",
        f"{ratio:.1f}x",
        f"{difference:.0e}",
        verdict(ratio >= 2 and ours.gigabytes < 1),
    )


if __name__ == "__main__":
    if len(sys.argv) > 1:
        peer(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as name:
            main(Path(name))
