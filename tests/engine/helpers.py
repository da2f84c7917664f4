"""Small files for tests, written with the libraries directly and not through the engine."""

import csv
from pathlib import Path

import numpy as np
import pyogrio
import rasterio
import shapely
from affine import Affine

from hyperflora_core import run

CRS = "EPSG:32633"
PLACE = Affine(1, 0, 500_000, 0, -1, 5_000_000)


def write_raster(
    path, values, transform=PLACE, crs=CRS, wavelengths=None, driver="GTiff", **options
):
    values = np.asarray(values)
    values = values[None] if values.ndim == 2 else values
    count, height, width = values.shape
    with rasterio.open(
        path, "w", driver, width, height, count, crs, transform, values.dtype, **options
    ) as dataset:
        dataset.write(values)
        for band, wavelength in enumerate([] if wavelengths is None else wavelengths, 1):
            dataset.update_tags(band, wavelength=wavelength)
    return path


def read_raster(path):
    with rasterio.open(path) as dataset:
        return dataset.read()


def read_bands(path):
    with rasterio.open(path) as dataset:
        return dict(zip(dataset.descriptions, dataset.read()))


def write_vector(path, shapes, crs=CRS, layer=None, **fields):
    columns = [
        np.array(v, object if any(isinstance(x, str) for x in v) else None) for v in fields.values()
    ]
    wkb = shapely.to_wkb(np.array(shapes, object))
    pyogrio.raw.write(
        path, wkb, columns, list(fields), layer=layer, geometry_type="Unknown", crs=crs
    )
    return path


def read_vector(path, layer=None):
    meta, _, wkb, columns = pyogrio.raw.read(path, layer=layer)
    shapes = None if wkb is None else shapely.from_wkb(wkb)
    return {"crs": meta["crs"], "geometry": shapes, **dict(zip(meta["fields"], columns))}


def read_csv(path):
    with Path(path).open(encoding="utf-8", newline="") as stream:
        header, *rows = csv.reader(stream)
    return dict(zip(header, zip(*rows)))


def pixel_box(row, column, height, width, transform=PLACE):
    corners = [
        (column, row),
        (column + width, row),
        (column + width, row + height),
        (column, row + height),
    ]
    return shapely.Polygon([transform @ corner for corner in corners])


def stripes(size=60, bands=8, seed=0):
    """Three classes in upright stripes that any learner can tell apart: cube and codes 1 to 3."""
    codes = np.tile(np.arange(size) * 3 // size + 1, (size, 1)).astype("uint8")
    spectra = np.random.default_rng(99).uniform(0.1, 0.6, (4, bands))
    noise = np.random.default_rng(seed).normal(0, 0.01, (bands, size, size))
    return (spectra[codes].transpose(2, 0, 1) + noise).astype("float32"), codes


def stripe_boxes(transform=PLACE):
    """Four 5 x 5 polygons in each stripe, and their codes."""
    places = [(row, column) for column in (6, 26, 46) for row in (2, 17, 32, 47)]
    return [pixel_box(*place, 5, 5, transform) for place in places], [1] * 4 + [2] * 4 + [3] * 4


def train(cube, labels, method="lda", **settings):
    return run(
        "train-classifier", input=cube, labels=labels, method=method, model="model", **settings
    )


def classify(cube, model="model", **settings):
    """The map's codes, and the operation's outputs."""
    outputs = run("classify", input=cube, model=model, output="map.tif", **settings)
    return read_raster(outputs["output"])[0], outputs


def warned(outputs, text):
    return any(text in warning for warning in outputs["warnings"])


def transformed(operation, values, nm=None, **settings):
    """The values of a cube after an operation, and its outputs."""
    cube = write_raster("in.tif", values, wavelengths=nm)
    outputs = run(operation, input=cube, output="out.tif", **settings)
    return read_raster("out.tif"), outputs


def read_with_places(path):
    with rasterio.open(path) as dataset:
        rows, columns = np.indices(dataset.shape) + 0.5
        return dataset.read(), np.array(dataset.transform @ (columns, rows))
