from pathlib import Path

import numpy as np
import pytest
from helpers import read_bands, transformed, warned, write_raster

from hyperflora_core import UserError, run
from hyperflora_core.features.catalogue import CATALOGUE, SETS
from hyperflora_core.features.formula import Formula

NM = np.arange(400, 1001)
VALUES = np.random.default_rng(0).uniform(0.2, 0.4, (len(NM), 3, 4)).astype("float32")
R = dict(zip(NM.tolist(), VALUES.astype(float)))


def indices(values=VALUES, nm=NM, **settings):
    _, outputs = transformed("vegetation-indices", values, nm, **settings)
    return read_bands("out.tif"), outputs


def test_indices_equal_their_printed_formulas():
    r, g, n = R[670], R[550], R[800]
    tcari = 3 * ((R[700] - r) - 0.2 * (R[700] - g) * (R[700] / r))
    expected = {
        "NDVI": (n - r) / (n + r),
        "EVI": 2.5 * (n - r) / (n + 6 * r - 7.5 * R[480] + 1),
        "MSAVI": n + 0.5 - np.sqrt((n + 0.5) ** 2 - 2 * (n - r)),
        "MCARI2": 1.5
        * (2.5 * (n - r) - 1.3 * (n - g))
        / np.sqrt((2 * n + 1) ** 2 - (6 * n - 5 * r**0.5) - 0.5),
        "TCARI/OSAVI": tcari * (n + r + 0.16) / 1.16 / (n - r),
        "SIPI": (n - R[445]) / (n - R[680]),
        "SIPI_meadow": (n - R[445]) / (n + R[680]),
        "GI_meadow": R[554] / R[667],
        "mine": (R[740] - R[678]) / (R[740] + R[678]),
        "twice": 2 * (n - r) / (n + r) - R[400],
    }
    typed = ", ".join(list(expected)[:-2]).lower() + ", mine = ND(740, 678); twice = 2*ndvi - B1"
    found, outputs = indices(indices=typed)
    assert list(found) == outputs["names"] == list(expected)
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, rtol=2e-4, atol=1e-6, err_msg=name)


def test_the_catalogue_is_whole():
    assert [len(entry.names.split()) for entry in SETS.values()] == [10, 16, 13, 28, 12, 73]
    assert {name for entry in SETS.values() for name in entry.names.split()} == set(CATALOGUE)
    scaled = {name for name, text, _ in CATALOGUE.values() if Formula(text).needs_reflectance}
    assert {"SAVI", "EVI", "DVI", "CRI1", "NDNI", "TVI"} <= scaled
    assert not {"NDVI", "MSR", "REP", "CIre", "ARI2"} & scaled


def test_the_stored_scale_does_not_matter_and_is_never_made_up():
    stored = (VALUES * 10_000).round().astype("uint16")
    fractions, _ = indices((stored / 10_000).astype("float32"))
    whole, outputs = indices(stored)
    assert warned(outputs, "0.0001")
    np.testing.assert_allclose(list(whole.values()), list(fractions.values()), rtol=1e-3, atol=1e-5)
    assert list(indices(VALUES * 1e7, indices="NDVI")[0]) == ["NDVI"]
    found, outputs = indices(VALUES * 1e7)
    assert len(found) == 7 and warned(outputs, "is unknown: SAVI, EVI, ARI1")
    with pytest.raises(UserError, match="states no reflectance scale"):
        indices(VALUES * 1e7, indices="SAVI")


def test_a_missing_wavelength_is_named_and_never_replaced():
    found, outputs = indices(index_set="all")
    assert len(found) == 67
    assert warned(outputs, "NDWI (no good band near 1240 nm)")
    with pytest.raises(UserError, match=r"NDWI \(no good band near 1240 nm\)"):
        indices(indices="NDVI NDWI")
    gap = np.abs(NM - 670) > 15
    with pytest.raises(UserError, match="near 670 nm"):
        indices(VALUES[gap], NM[gap], indices="NDVI")
    assert "NDVI" in indices(VALUES[gap], NM[gap], indices="NDVI", tolerance=20)[0]
    with pytest.raises(UserError, match="fall in one band"):
        indices(VALUES[::20], NM[::20], indices="R742 / R738")
    with pytest.raises(UserError, match="carries no wavelengths"):
        indices(nm=None)


def test_nodata_and_division_by_zero_touch_only_their_own_index():
    values = VALUES.copy()
    values[270, 0, 0], values[150, 1, 1] = 0, np.nan
    found, _ = indices(values, indices="SR, GNDVI")
    assert np.argwhere(~np.isfinite(found["SR"])).tolist() == [[0, 0]]
    assert np.argwhere(np.isnan(found["GNDVI"])).tolist() == [[1, 1]]
    assert np.isnan(found["SR"][0, 0])


def test_random_formulas_equal_their_own_arithmetic():
    rng = np.random.default_rng(1)
    signs = {"+": (1, np.add), "-": (1, np.subtract), "*": (2, np.multiply), "/": (2, np.divide)}

    def grow(depth):
        """Text with no more brackets than it needs, its binding strength, and its value."""
        if not depth or rng.random() < 0.2:
            nm = rng.choice(NM)
            return f"R{nm}", 3, R[nm]
        sign = rng.choice(list(signs))
        (a, left, x), (b, right, y), (strength, apply) = (
            grow(depth - 1),
            grow(depth - 1),
            signs[sign],
        )
        a, b = (a if left >= strength else f"({a})"), (b if right > strength else f"[{b}]")
        return f"{a} {sign}{b}", strength, apply(x, y)

    bands = {f"R{nm}": values for nm, values in R.items()}
    for text, _, value in (grow(4) for _ in range(200)):
        np.testing.assert_allclose(Formula(text)(bands), value, err_msg=text)
    for text, value in {
        "-B1^2": -9,
        "2^B1**2": 512,
        "B1^-1": 1 / 3,
        "1e-1\u00d7B1\u00b2 \u2212 1": -0.1,
    }.items():
        assert Formula(text)({"B1": np.array(3.0)}) == pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("NDVl", "Did you mean NDVI"),
        ("NDMLI", "no index called"),
        ("(R800 - R670", "brackets do not match"),
        ("2 R800", r"\* is missing"),
        ("R800 +", "value is missing"),
        ("ND(800", "value is missing"),
        ("R800 * 0,5 + R670", "decimals with a point"),
        ("R800 / (R670 + 0,5)", "decimals take a point"),
        ("1 + 2", "uses no band"),
        ("open(R800)", "'open' is no band"),
        ("R800.real", "is missing"),
        ("(" * 40 + "R800" + ")" * 40, "nested more than 30"),
        ("B1+" * 300 + "B1", "more than 200 operations"),
        ("R800 + " * 10**5 + "1", "longer than 1,000"),
        ("a = R800, A = R670", "Two different formulas"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_formula_is_explained(text, message):
    with pytest.raises(UserError, match=message):
        indices(VALUES[::10], NM[::10], indices=text)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("f.txt", "\ufeff# mine\r\n\r\nmoss = ND(740, 678)  # wet\r\nNDVI\r\n"),
        ("f.csv", 'formula\n"moss = ND(740, 678)"\nNDVI\n'),
        ("f.csv", 'name,formula\nmoss,"ND(740, 678)"\n,NDVI\n'),
        ("f.csv", "My indices\n\nName;Formula;Note\nmoss;ND(740, 678);x\n;NDVI;y\n"),
    ],
)
def test_formula_files(name, text):
    Path(name).write_text(text, encoding="utf-8")
    cube = write_raster("cube.tif", VALUES, wavelengths=NM)
    assert run("vegetation-indices", input=cube, formulas=name, output="o.tif")["names"] == [
        "moss",
        "NDVI",
    ]
    np.testing.assert_allclose(
        read_bands("o.tif")["moss"], (R[740] - R[678]) / (R[740] + R[678]), atol=1e-6
    )


def test_a_formula_uses_the_users_own_earlier_ones_before_the_catalogues():
    found, _ = indices(indices=["NDVI = ND(860, 650)", "a = 2 * ndvi", "b = a + SR"])
    own = (R[860] - R[650]) / (R[860] + R[650])
    np.testing.assert_allclose(found["b"], 2 * own + R[800] / R[670], atol=1e-5)


def test_indices_of_raw_counts_come_with_a_warning():
    assert not indices(indices="NDVI")[1]["warnings"]
    assert warned(indices(VALUES * 150_000, indices="NDVI")[1], "does not look like reflectance")
