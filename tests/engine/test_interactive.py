"""What the docks ask of the engine."""

import numpy as np
import pytest
import shapely
import spectral
from helpers import (
    PLACE,
    pixel_box,
    read_csv,
    read_raster,
    read_vector,
    stripe_boxes,
    stripes,
    write_raster,
)
from scipy.signal import savgol_filter

from hyperflora_core import UserError, run
from hyperflora_core.interactive.classes import check_labels, class_spectra, count_labels
from hyperflora_core.interactive.curves import save_curves, spectra_at
from hyperflora_core.interactive.library import library_matches
from hyperflora_core.interactive.preview import preview
from hyperflora_core.interactive.wand import grow_region
from hyperflora_core.io.cube import Cube
from hyperflora_core.messages import decode, encode
from hyperflora_core.parameters import Source
from hyperflora_core.tiling import Tile
from hyperflora_core.validation.separability import jeffries_matusita, leading_scores

NM = np.arange(400, 1000, 20.0)


def image(path, values, **options):
    return {"path": str(write_raster(path, values, **options))}


def centre(row, column):
    return list(PLACE @ (column + 0.5, row + 0.5))


def wkb(shapes):
    return [np.frombuffer(shape.wkb, np.uint8) for shape in shapes]


def sheet(source, shapes, classes):
    return {
        "image": source,
        "ids": list(range(len(shapes))),
        "classes": list(classes),
        "shapes": wkb(shapes),
    }


def test_arrays_cross_the_pipe_whole():
    sent = {"a": [np.array([[1.5, np.nan]], ">f4")[:, ::-1], np.int64(3)], "array": "é"}
    got = decode(encode(sent))
    np.testing.assert_array_equal(got["a"][0], [[np.nan, 1.5]])
    assert (got["a"][1], got["array"]) == (3, "é")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"tiled": True, "blockxsize": 16, "blockysize": 16, "compress": "deflate"},
        {"driver": "ENVI"},
    ],
)
@pytest.mark.parametrize("step", [1, 2, 3, 7])
def test_a_thinned_cube_gives_the_middle_pixels(options, step):
    values = np.random.default_rng(step).integers(1, 9999, (4, 50, 61)).astype("uint16")
    thin = Cube(Source(image("cube", values, **options)["path"])).thinned(step)
    expected = values[:, step // 2 :: step, step // 2 :: step][:, 1:6, 2:8]
    np.testing.assert_array_equal(thin.read_values(Tile(1, 2, 5, 6), np.arange(4)), expected)
    assert thin.grid.transform @ (2, 1) == PLACE @ (2 * step, step)


def test_the_views_of_a_spectrum_agree_with_scipy_and_spectral():
    values = np.random.default_rng(0).integers(1000, 5000, (len(NM), 4, 5)).astype("int16")
    source, y = image("cube.tif", values, wavelengths=NM), values[:, 2, 3] / 10_000
    expected = {
        "raw": y,
        "smoothed": savgol_filter(y, 7, 2),
        "derivative": savgol_filter(y, 7, 2, deriv=1, delta=20),
        "continuum": spectral.remove_continuum(y, NM),
    }
    for view, shown in expected.items():
        curve, outside = spectra_at([(source, centre(2, 3)), (source, centre(2, 5))], view)
        np.testing.assert_allclose(curve["shown"], shown, atol=1e-6)
        assert outside is None


def test_marked_bands_are_gaps_and_the_algorithms_leave_them_out():
    source = {**image("cube.tif", stripes(bands=30)[0], wavelengths=NM), "bad_bands": [4, 5]}
    (curve,) = spectra_at([(source, centre(2, 3))], "raw")
    assert np.flatnonzero(np.isnan(curve["shown"])).tolist() == [3, 4]
    assert run("describe", input=source)["bad_bands"] == [4, 5]
    assert run("prepare-cube", input=source, output="out.tif")["bands"] == 28


def test_saved_curves_read_back_and_names_stay_text():
    cubes = [image(f"{n}.tif", stripes(bands=n)[0], wavelengths=NM[:n]) for n in (30, 8)]
    curves = spectra_at([(cube, centre(0, 0)) for cube in cubes], "raw")
    curves[0]["name"] = curves[1]["name"] = "=leaf"
    table = read_csv(save_curves(curves, "out.csv", []))
    assert list(table) == ["wavelength_nm", "'=leaf", "'=leaf_2"]
    np.testing.assert_allclose(np.array(table["'=leaf"], float), curves[0]["y"], rtol=1e-6)
    assert table["'=leaf_2"][8:] == ("",) * 22
    found = library_matches(save_curves(curves, "out.gpkg", []), curves[0], "raw")
    assert found["count"] == 2
    assert found["matches"][0]["angle"] < 0.01
    assert np.isnan(found["matches"][1]["angle"])  # it covers too little
    with pytest.raises(UserError, match="is an input"):
        save_curves(curves, "out.gpkg", ["out.gpkg"])


def test_library_matches_are_ranked_as_spectral_ranks_them(data):
    path = next((data / "libraries").glob("*.sli"))
    entry = library_matches(str(path), None, "raw")["matches"][7]
    found = library_matches(str(path), {**entry, "y": entry["y"] * 0.5}, "raw")["matches"]
    library = spectral.envi.open(next(path.parent.glob("*.hdr")), path).spectra[:, ~entry["bad"]]
    angles = np.degrees(
        spectral.spectral_angles(library[None, 7:8].astype(float), library.astype(float))
    )
    assert found[0]["name"] == entry["name"]
    np.testing.assert_allclose([m["angle"] for m in found], np.sort(angles.ravel())[:20], atol=1e-3)


def test_the_wand_takes_the_connected_patch_in_sun_and_shade():
    values, _ = stripes()
    values[:, 10:20, 30:35] = values[:, 10:20, 5:10]
    values[:, 15:20, 30:35] *= 0.4
    values[:, 12, 32] = 0
    source = image("cube.tif", values)
    grown = grow_region(source, centre(11, 31), 8, [])
    expected = pixel_box(10, 30, 10, 5) - pixel_box(12, 32, 1, 1)
    assert shapely.from_wkb(grown["wkb"].tobytes()).equals(expected)
    assert (grown["pixels"], grown["cut_off"]) == (49, False)
    assert grow_region(source, centre(11, 31), 8, wkb([pixel_box(14, 0, 2, 60)]))["pixels"] == 19
    assert grow_region(source, centre(11, 31), 0, [])["pixels"] == 1
    for point, message in ((centre(12, 32), "no data"), (centre(-1, 0), "outside")):
        with pytest.raises(UserError, match=message):
            grow_region(source, point, 8, [])


def test_the_wands_own_tolerance_keeps_it_mostly_within_a_field(data):
    source, codes = (
        {"path": str(data / "indian_pines/cube.bil")},
        read_raster(data / "indian_pines/labels.tif")[0],
    )
    place, purities, sizes = Cube(Source(source["path"])).grid.transform, [], []
    x, y = place @ (np.indices(codes.shape)[::-1] + 0.5)
    for row, column in np.random.default_rng(0).permutation(np.argwhere(codes > 0))[:30]:
        grown = grow_region(source, [x[row, column], y[row, column]], None, [])
        inside = codes[shapely.contains_xy(shapely.from_wkb(grown["wkb"].tobytes()), x, y)]
        purities.append((inside == codes[row, column]).sum() / (inside > 0).sum())
        sizes.append(len(inside))
    assert np.mean(purities) > 0.9 and np.median(sizes) > 10


@pytest.mark.parametrize("seed", range(5))
def test_counts_equal_a_plain_count_of_pixel_centres(seed):
    rng = np.random.default_rng(seed)
    shapes = [
        shapely.Point(centre(*rng.uniform(0, 90, 2))).buffer(rng.uniform(2, 35)) for _ in range(8)
    ]
    classes = rng.integers(3, size=8)
    x, y = PLACE @ (np.indices((90, 90))[::-1] + 0.5)
    inside = np.array([shapely.contains_xy(shape, x, y) for shape in shapes])
    claims = np.array([inside[classes == k].any(axis=0) for k in range(3)])
    expected = (claims & (claims.sum(axis=0) == 1)).sum(axis=(1, 2))
    counted = count_labels([sheet(image("cube.tif", stripes(90)[0]), shapes, classes)])["classes"]
    assert {k: pixels for k, _, pixels in counted} == {k: n for k, n in enumerate(expected) if n}


def test_labels_that_touch_are_one_place_and_those_outside_are_none():
    shapes = [
        pixel_box(0, 0, 4, 4),
        pixel_box(0, 4, 4, 4),
        pixel_box(20, 0, 2, 2),
        pixel_box(-9, 0, 2, 2),
    ]
    counted = count_labels([sheet(image("cube.tif", stripes()[0]), shapes, [0] * 4)])
    assert counted == {"classes": [[0, 2, 36]], "empty": 1}


def test_class_spectra_are_the_mean_and_deviation_of_the_labelled_pixels():
    values, _ = stripes()
    curves = class_spectra([sheet(image("cube.tif", values), [pixel_box(3, 4, 6, 7)], [2])], "raw")
    pixels = values[:, 3:9, 4:11].reshape(8, -1)
    assert [curve["class"] for curve in curves] == [2]
    np.testing.assert_allclose(curves[0]["shown"], pixels.mean(axis=1), rtol=1e-5)
    np.testing.assert_allclose(curves[0]["spread"], pixels.std(axis=1), rtol=1e-4)


def test_jeffries_matusita_approaches_the_formula_for_two_known_normals():
    rng, step = np.random.default_rng(0), np.array([1.0, 0.5, 0])
    variances = np.array([[1, 2, 0.5], [2, 1, 0.5]])
    first, second = (rng.normal(0, v**0.5, (20_000, 3)) for v in variances)
    mean = variances.mean(axis=0)
    distance = (step**2 / mean).sum() / 8 + np.log(mean.prod() / variances.prod() ** 0.5) / 2
    assert jeffries_matusita([first, second + step])[0, 1] == pytest.approx(
        2 - 2 * np.exp(-distance), abs=0.02
    )


@pytest.mark.parametrize("pixels", [1, 2, 5, 20, 100])
def test_few_pixels_of_many_bands_give_a_finite_distance(pixels):
    first, second = np.random.default_rng(pixels).normal(0, 1, (2, pixels, 200))

    def distance(*sets):
        return jeffries_matusita(np.split(leading_scores(np.vstack(sets)), 2))[0, 1]

    assert distance(first, second + 30) == pytest.approx(2, abs=0.01)
    assert 0 <= distance(first, second) <= (2 if pixels < 100 else 0.6)
    assert distance(first * 0, second * 0) == 0


@pytest.mark.parametrize("size", [20, 300])
def test_a_small_class_ranks_as_a_large_one_of_its_kind(data, size):
    pixels = read_raster(data / "indian_pines/cube.bil").reshape(200, -1).T
    codes, rng = read_raster(data / "indian_pines/labels.tif").ravel(), np.random.default_rng(0)
    found = []
    for _ in range(10):
        corn, other_corn, woods = (rng.permutation(pixels[codes == code]) for code in (2, 3, 14))
        sets = corn[:size], corn[-300:], other_corn[:300], woods[:300]
        found.append(
            jeffries_matusita(
                np.split(leading_scores(np.vstack(sets)), np.cumsum([size, 300, 300]))
            )[0, 1:]
        )
    same, alike, unlike = np.mean(found, axis=0)
    assert same + 0.4 < alike < 1.7 and unlike > 1.95


def test_wrong_labels_are_listed_and_right_ones_are_not(steppe):
    labels = read_vector(steppe.labels)
    source, classes = {"path": str(steppe.cube)}, labels["code"] - 1
    innocent = check_labels([sheet(source, labels["geometry"], classes)])
    assert len(innocent["odd"]) <= len(classes) // 20
    assert len(innocent["pairs"]) == len(set(classes)) * (len(set(classes)) - 1) // 2
    soil, grass = (
        np.flatnonzero(labels["class"] == name)[0] for name in ("Bare soil", labels["class"][0])
    )
    swapped = classes.copy()
    swapped[[soil, grass]] = classes[[grass, soil]]
    odd = check_labels([sheet(source, labels["geometry"], swapped)])["odd"]
    assert {(row, like) for row, _, like in odd[:2]} == {
        (soil, classes[soil]),
        (grass, classes[grass]),
    }


def test_the_preview_maps_the_view_and_points_to_the_unlabelled_class():
    values, codes = stripes()
    values[:, 40:46, 12:18] = (values[:, 40:46, 12:18] + values[:, 40:46, 30:36]) / 2
    values[:, 25, 15] = np.nan
    shapes, classes = stripe_boxes()
    sheets = [sheet(image("cube.tif", values), shapes, np.array(classes) - 1)]
    seen = preview(sheets, [centre(10, 5), centre(99, 49)])
    assert seen["corners"][0] == list(PLACE @ (5, 10))
    assert seen["classes"].shape == (50, 45)
    mapped = seen["classes"] >= 0
    assert (seen["classes"] + 1 == codes[10:, 5:50])[mapped].mean() > 0.97
    assert not mapped[15, 10] and not mapped[8, 2]
    assert pixel_box(40, 12, 6, 6).contains(shapely.Point(seen["places"][0]))
    with pytest.raises(UserError, match="not in view"):
        preview(sheets, [centre(70, 70), centre(80, 80)])
    with pytest.raises(UserError, match="two classes"):
        preview([sheet(sheets[0]["image"], shapes[:2], [0, 0])], [centre(0, 0), centre(9, 9)])


def test_a_large_view_is_thinned_and_stays_in_place(steppe, monkeypatch):
    monkeypatch.setattr("hyperflora_core.interactive.preview.MOST_PIXELS", 80 * 80)
    labels, grid = read_vector(steppe.labels), Cube(Source(str(steppe.cube))).grid
    sheets = [sheet({"path": str(steppe.cube)}, labels["geometry"], labels["code"])]
    corners = [grid.transform @ (0, 0), grid.transform @ (240, 240)]
    seen = preview(sheets, corners)
    np.testing.assert_allclose(seen["corners"][::2], corners, rtol=0, atol=1e-6)
    right = seen["classes"] == read_raster(steppe.truth)[0, 1::3, 1::3]
    assert right[seen["classes"] >= 0].mean() > 0.8
