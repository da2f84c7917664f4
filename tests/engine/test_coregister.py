from pathlib import Path

import numpy as np
import pytest
import rasterio
from affine import Affine
from helpers import (
    CRS,
    PLACE,
    read_raster,
    read_with_places,
    warned,
    write_raster,
)
from rasterio.enums import Resampling
from rasterio.vrt import WarpedVRT
from scipy import ndimage

from hyperflora_core import UserError, run


def distorted_strip(layers, transform, crs, seed, greatest=15):
    """Three layers as a noisy, bent strip. Two more bands hold each pixel's true position."""
    rng = np.random.default_rng(seed)
    height, width = layers.shape[1:]
    rows, columns = np.mgrid[18 : height - 18, 18 : width - 18].astype(float)
    phases = rng.uniform(0, 7, (2, 2))
    shifts = np.array(
        [np.sin(rows / 55 + a) + 0.6 * np.sin((columns + rows / 2) / 70 + b) for a, b in phases]
    )
    true = np.array([rows, columns]) + shifts * greatest / np.hypot(*shifts).max()
    values = np.array(
        [ndimage.map_coordinates(layer.astype(float), true, order=3) for layer in layers]
    )
    values = (values.clip(min=0) / values.max()) ** 1.6 * np.linspace(0.6, 1, rows.shape[1])
    values = np.concatenate([rng.normal(values, 0.08 * values.std()), true + 0.5]).astype("float32")
    return write_raster(
        "strip.tif",
        values,
        transform @ Affine.translation(18, 18),
        crs,
        (650, 550, 470, 1500, 1600),
    )


def registration_error(transform):
    values, places = read_with_places("r.tif")
    columns, rows = ~transform @ tuple(places)
    return np.sqrt(np.nanmean((values[3] - rows) ** 2 + (values[4] - columns) ** 2)), np.isfinite(
        values[3]
    ).sum()


@pytest.mark.parametrize(("seed", "coarser"), [(0, 1), (1, 1), (2, 2)])
def test_a_strip_bent_by_15_pixels_registers_to_half_a_pixel(data, seed, coarser):
    photo = data / "neon_sjer/SJER_052.tif"
    with rasterio.open(photo) as dataset:
        size, transform = 400 // coarser, dataset.transform @ Affine.scale(coarser)
        layers = dataset.read().reshape(3, size, coarser, size, coarser).mean(axis=(2, 4))
        strip = distorted_strip(layers, transform, dataset.crs, seed)
    outputs = run("coregister", input=strip, reference=photo, output="r.tif", tie_points="t.gpkg")
    error, pixels = registration_error(transform)
    print(f"RMSE {error:.2f} pixels")
    assert error < 0.5
    assert pixels == pytest.approx((size - 36) ** 2, rel=0.2)
    assert outputs["greatest_shift"] == pytest.approx(15, abs=1.5)


@pytest.mark.parametrize(
    "change", [np.flip, lambda layers: np.roll(layers, 90, axis=2), np.ones_like]
)
def test_a_poor_match_is_refused(data, change):
    photo = data / "neon_sjer/SJER_052.tif"
    with rasterio.open(photo) as dataset:
        strip = distorted_strip(change(dataset.read()), dataset.transform, dataset.crs, 0)
    with pytest.raises(UserError, match="too poor to trust"):
        run("coregister", input=strip, reference=photo, output="r.tif")
    assert not Path("r.tif").exists()


def test_coregistration_on_the_simulated_steppe_and_its_needs(steppe):
    with rasterio.open(steppe.cube) as dataset:
        transform, crs, layers = dataset.transform, dataset.crs, dataset.read([17, 11, 6])
    run(
        "coregister",
        input=distorted_strip(layers, transform, crs, 3),
        reference=steppe.cube,
        output="r.tif",
    )
    assert registration_error(transform)[0] < 0.5
    for place, message in (
        ((transform, None), "no CRS"),
        ((None, None), "not georeferenced"),
        ((PLACE, CRS), "does not cover"),
    ):
        with pytest.raises(UserError, match=message):
            run(
                "coregister",
                input=write_raster("s.tif", layers, *place),
                reference=steppe.cube,
                output="r.tif",
            )


@pytest.mark.parametrize(("shift", "texture"), [(32, 0.09), (32, 0.4), (8, 0)])
def test_planted_rows_are_not_matched_one_row_off(data, shift, texture):
    rows, columns = np.cos(np.indices((400, 400)) * 2 * np.pi / 30)
    orchard = (
        128
        + 60 * columns
        + 50 * rows
        + texture * (read_raster(data / "neon_sjer/SJER_052.tif") - 128.0)
    )
    noisy = np.random.default_rng(0).normal(orchard, 1)[:, 60:340, 60 + shift : 340]
    strip = write_raster("s.tif", noisy, PLACE @ Affine.translation(60, 60))
    with pytest.raises(UserError, match=r"ambiguous|too poor"):
        run("coregister", input=strip, reference=write_raster("o.tif", orchard), output="r.tif")


def test_an_orthophoto_in_another_crs_with_a_transparent_part(data):
    with rasterio.open(data / "neon_sjer/SJER_052.tif") as dataset:
        transform, strip = (
            dataset.transform,
            distorted_strip(dataset.read(), dataset.transform, dataset.crs, 4),
        )
        with WarpedVRT(dataset, crs="EPSG:3857", resampling=Resampling.cubic) as warped:
            rgba = np.concatenate([warped.read(), warped.dataset_mask()[None]])
            rgba[:, :, :200] = np.reshape([255, 255, 255, 0], (4, 1, 1))
            write_raster(
                "o.tif", rgba, warped.transform, warped.crs, photometric="RGB", alpha="YES"
            )
    outputs = run("coregister", input=strip, reference="o.tif", output="whole.tif")
    assert warned(outputs, "has no match nearby")
    run(
        "crop",
        input="whole.tif",
        extent=(transform.c + 22, transform.c + 40, 0, 1e7),
        output="r.tif",
    )
    assert registration_error(transform)[0] < 0.5
