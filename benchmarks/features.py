"""Texture beside Orfeo ToolBox, and indices and components beside numpy and spectral.

Needs Debian's otb-bin and time. Everything is timed as a whole process.
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import numpy as np
import rasterio
from plain_indices import fifty_indices
from spectral.io import envi

SIDE = 2000
LINES, SAMPLES, BANDS = 1000, 1000, 480
WAVELENGTHS = np.linspace(393, 1018, BANDS).round(2)
PLACE = {"transform": rasterio.Affine(0.05, 0, 500_000, 0, -0.05, 5_000_000), "crs": "EPSG:32633"}


def write_tiff(path: Path, values: np.ndarray) -> None:
    count, height, width = values.shape
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype="float32", **PLACE) as out:
        out.write(values)


def write_cube(folder: Path) -> None:
    rng = np.random.default_rng(0)
    soil = np.linspace(0.1, 0.3, BANDS)[:, None]
    leaf = 0.05 + 0.45 / (1 + np.exp((715 - WAVELENGTHS[:, None]) / 12))
    with (folder / "cube.bil").open("wb") as binary:
        for _ in range(LINES):
            cover, noise = rng.random(SAMPLES), rng.uniform(0, 0.01, (BANDS, SAMPLES))
            binary.write((cover * leaf + (1 - cover) * soil + noise).astype("<f4"))
    header = {"lines": LINES, "samples": SAMPLES, "bands": BANDS, "data type": 4, "byte order": 0}
    header.update({"interleave": "bil", "wavelength": WAVELENGTHS.tolist()})
    envi.write_envi_header(folder / "cube.hdr", header)


def peer(folder: Path, job: str) -> None:
    import spectral

    image = envi.open(folder / "cube.hdr", folder / "cube.bil")
    cube = image.open_memmap() if job == "mapped" else np.asarray(image.load())
    if job == "pca":
        layers = spectral.principal_components(cube).reduce(num=10).transform(cube)
        write_tiff(folder / "peer.tif", layers.real.transpose(2, 0, 1))
    else:
        indices = fifty_indices(lambda nm: cube[..., np.abs(WAVELENGTHS - nm).argmin()])
        write_tiff(folder / "peer.tif", np.array(list(indices.values())))


def texture(folder: Path) -> None:
    """Orfeo ToolBox's time grows with the number of different pairs in a window."""
    from common import HYPERFLORA, data_folder, header, measure, row, verdict
    from scipy.ndimage import gaussian_filter

    smooth = gaussian_filter(np.random.default_rng(0).normal(size=(SIDE, SIDE)), 1.5)
    pines = envi.open(next((data_folder() / "indian_pines").glob("*.hdr"))).read_band(49)
    repeated = np.pad(pines.astype(float), (0, SIDE - len(pines)), "symmetric")
    band, out = folder / "band.tif", folder / "out.tif"
    header("image", "grey levels", "HyperFlora", "Orfeo ToolBox", "speed-up", "10x")
    for name, image, levels in (
        ("Indian Pines", repeated, 64),
        ("smooth", smooth, 64),
        ("smooth", smooth, 8),
    ):
        write_tiff(band, (255 * (image - image.min()) / np.ptp(image))[None])
        command = [HYPERFLORA, "texture", "--input", band, "--levels", levels, "--output", out]
        ours = measure(command, outputs=[out])
        command = ["otbcli_HaralickTextureExtraction", "-in", band, "-out", out]
        for key, value in {"xrad": 3, "yrad": 3, "nbbin": levels}.items():
            command += [f"-parameters.{key}", value]
        theirs = measure(command, 1, [out])
        ratio = theirs.seconds / ours.seconds
        row(name, levels, ours, theirs, f"{ratio:.0f}x", verdict(ratio >= 10))


def spectra(folder: Path) -> None:
    from common import HYPERFLORA, header, measure, row

    write_cube(folder)
    out, peers = folder / "out.tif", folder / "peer.tif"
    files = ["--input", folder / "cube.bil", "--output", out]
    indices = ["vegetation-indices", "--indices", *fifty_indices(np.float64)]
    header("work", "HyperFlora", "peer", "speed-up", "median difference")
    for title, job, command in (
        ("50 indices; the peer loads the cube", "loaded", indices),
        ("50 indices; the peer maps the file", "mapped", indices),
        ("10 principal components", "pca", ["condense-spectra"]),
    ):
        ours = measure([HYPERFLORA, *command, *files], outputs=[out])
        theirs = measure([sys.executable, __file__, folder, job], outputs=[peers])
        with rasterio.open(out) as first, rasterio.open(peers) as second:
            a, b = (
                np.abs(raster.read(window=((0, 9), (0, SAMPLES)))) for raster in (first, second)
            )
        difference = np.nanmedian(np.abs(a / b - 1), axis=(1, 2))[
            : 1 if job == "pca" else None
        ].max()
        row(title, ours, theirs, f"{theirs.seconds / ours.seconds:.1f}x", f"{difference:.0e}")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        peer(Path(sys.argv[1]), sys.argv[2])
    else:
        with tempfile.TemporaryDirectory() as name:
            texture(Path(name))
            spectra(Path(name))
