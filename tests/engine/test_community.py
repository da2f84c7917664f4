"""The community table, the comparison with a survey, Hill numbers, turnover and change."""

import itertools
import math
from pathlib import Path

import numpy as np
import pytest
import shapely
from affine import Affine
from helpers import (
    PLACE,
    pixel_box,
    read_bands,
    read_csv,
    read_raster,
    read_vector,
    warned,
    write_raster,
    write_vector,
)
from scipy import ndimage, stats
from scipy.spatial import distance

from hyperflora_core import UserError, run, tiling
from hyperflora_core.diversity.hill import alpha_and_gamma, hill_number
from hyperflora_core.diversity.patches import find_patches
from hyperflora_core.io import census, individuals, two_dates
from hyperflora_core.io.class_maps import create_class_map
from hyperflora_core.io.grid import Grid, parse_crs
from hyperflora_core.legend import Legend

NAMES = ("Stipa a", "Artemisia", "dead Artemisia", "Bare soil")
CORNERS = np.ones((3, 3))


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setattr(tiling, "CACHE_FRIENDLY_BYTES", 2**13)
    monkeypatch.setattr(individuals, "READ_ROWS", 13)
    monkeypatch.setattr(individuals, "STRIP_PIXELS", 250)
    for module in (census, two_dates):
        monkeypatch.setattr(module, "PIECE", (19, 23))


def write_map(path, positions, names=NAMES, traits=None, transform=PLACE):
    legend = Legend.build(((code, name, None) for code, name in enumerate(names, 1)), False)
    grid = Grid(*positions.shape, transform, parse_crs("EPSG:32633"))
    with create_class_map(Path(path), grid, legend.with_traits(traits or {})) as writer:
        writer.write(grid.whole, positions)
    return path


def random_map(seed=0, shape=(40, 50)):
    return np.random.default_rng(seed).choice(4, shape, p=[0.25, 0.15, 0.05, 0.55])


def floats(path):
    table = read_csv(path)
    words = ("species", "role", "plot", "row")
    return {
        k: v if k in words else np.array([x or "nan" for x in v], float) for k, v in table.items()
    }


def cell_counts(positions, side, species=3):
    rows, columns = (range(0, n, side) for n in positions.shape)
    return np.array(
        [
            [
                [(positions[r : r + side, c : c + side] == s).sum() for s in range(species)]
                for c in columns
            ]
            for r in rows
        ]
    )


@pytest.mark.parametrize("seed", range(40))
def test_patches_equal_scipy_however_the_map_is_cut(seed):
    rng = np.random.default_rng(seed)
    bins = rng.choice(4, rng.integers(1, 40, 2), p=rng.dirichlet([1, 1, 2, 0.3])).astype("uint8")
    strips = np.split(bins, np.flatnonzero(rng.random(len(bins) - 1) < rng.random()) + 1)
    found = [row for p in find_patches(strips, 2) for row in zip(p.species, *p.sums)]
    expected = []
    for species in range(2):
        labels, count = ndimage.label(bins == species, CORNERS)
        places = (np.nonzero(labels == label + 1) for label in range(count))
        expected += [(species, len(rows), columns.sum(), rows.sum()) for rows, columns in places]
    assert sorted(found) == sorted(expected)


def test_a_community_worked_by_hand():
    """Two plots of 25 m² on 0.5 m pixels. A dead and a live half make one plant."""
    half = PLACE @ Affine.scale(0.5)
    positions = np.full((10, 30), 3)
    positions[0:2, 0:2] = positions[4:6, 0:2] = positions[8:10, 0:2] = 0
    positions[0:3, 8:14] = 1  # in both plots, with its centre in the second
    positions[3:5, 8:14] = 2
    positions[9, 15] = 0  # a speck
    positions[:, 25:] = 0  # outside the plots
    write_map("map.tif", positions, traits={3: (True, "Artemisia")}, transform=half)
    plots = write_vector(
        "p.gpkg", [pixel_box(0, c, 10, 10, half) for c in (0, 10)], plot=["A", "B"]
    )
    outputs = run(
        "community-table", input="map.tif", plots=plots, smallest=4, output="t.csv", cover="c.csv"
    )
    table = floats("t.csv")
    assert (table["species"], table["role"]) == (
        ("Artemisia", "Stipa a"),
        ("dominant", "companion"),
    )
    expected = {
        "rank": [1, 2],
        "abundance": [1, 3],
        "density": [1 / 50, 3 / 50],
        "cover": [30 / 200, 13 / 200],
        "frequency": [1, 0.5],
        "relative_density": [1 / 4, 3 / 4],
        "relative_cover": [30 / 43, 13 / 43],
        "relative_frequency": [2 / 3, 1 / 3],
        "importance_value": [(1 / 4 + 30 / 43 + 2 / 3) / 3, (3 / 4 + 13 / 43 + 1 / 3) / 3],
    }
    for name, values in expected.items():
        assert table[name] == pytest.approx(values), name
    assert (outputs["dominant"], outputs["individuals"]) == ("Artemisia", 4)
    cover = floats("c.csv")
    assert (cover["plot"], [*cover["Artemisia"]], [*cover["Stipa a"]]) == (
        ("A", "B"),
        [10, 20],
        [12, 1],
    )


def test_cells_and_plots_that_tile_the_map_count_each_patch_once():
    positions = random_map()
    write_map("map.tif", positions)
    run(
        "community-table",
        input="map.tif",
        plot_size=10,
        smallest=1,
        output="cells.csv",
        cover="c.gpkg",
    )
    run("community-table", input="map.tif", plots="c.gpkg", smallest=1, output="plots.csv")
    table = floats("cells.csv")
    np.testing.assert_equal(floats("plots.csv"), table)
    expected = {NAMES[s]: ndimage.label(positions == s, CORNERS)[1] for s in range(3)}
    assert dict(zip(table["species"], table["abundance"])) == expected
    run("diversity-indices", input="c.gpkg", output="d.csv")
    shannon = stats.entropy(cell_counts(positions, 10), axis=2).ravel()
    assert floats("d.csv")["shannon"] == pytest.approx(shannon)


def test_a_long_table_lists_each_plot_once():
    write_map("map.tif", random_map())
    rows = [
        f"{plot},{500_005 + 10 * plot},4999990,{name}"
        for plot, name in ((1, "a"), (1, "b"), (2, "a"))
    ]
    Path("p.csv").write_text("\n".join(["plot,x,y,species", *rows]))
    assert (
        run("community-table", input="map.tif", plots="p.csv", plot_size=8, output="t.csv")[
            "plot_count"
        ]
        == 2
    )


def test_slivers_at_the_edge_do_not_lower_frequency():
    positions = np.full((21, 21), 3)
    positions[:20, :20] = 0
    outputs = run(
        "community-table", input=write_map("m.tif", positions), plot_size=10, output="t.csv"
    )
    table = floats("t.csv")
    assert (table["frequency"][0], table["role"][1]) == (1, "absent")
    assert warned(outputs, "Stipa a lies in patches larger than a plot")


def test_plots_off_the_map_or_without_plants():
    positions = random_map()
    positions[:10, :10] = 3
    write_map("map.tif", positions)
    boxes = [pixel_box(0, 0, 10, 10), pixel_box(35, 0, 10, 10), pixel_box(90, 0, 5, 5), None]
    outputs = run(
        "community-table",
        input="map.tif",
        plots=write_vector("a.gpkg", boxes, plot=[*"abcd"]),
        output="t.csv",
    )
    assert outputs["plot_count"] == 2
    assert warned(outputs, "no data: c, d.") and warned(outputs, "missed: b.")
    for box, message in (
        (boxes[0], "hold no plants"),
        (boxes[2], "No plot of b.gpkg lies on data"),
    ):
        with pytest.raises(UserError, match=message):
            run(
                "community-table",
                input="map.tif",
                plots=write_vector("b.gpkg", [box]),
                output="t.csv",
            )


def test_the_simulated_survey_agrees_with_its_truth_and_less_with_a_map(steppe):
    given = {"plots": steppe.plots, "output": "c.gpkg"}
    exact = run("compare-survey", input=steppe.truth, **given)
    assert [exact[k] for k in ("shannon_r2", "cover_r2", "bray_curtis")] == pytest.approx([1, 1, 0])
    run("classify", input=steppe.cube, model=steppe.model, output="map.tif")
    outputs = run("compare-survey", input="map.tif", **given)
    survey, table = floats(steppe.plots), read_vector("c.gpkg")
    field = np.array([survey[name] for name in list(survey)[3:8]]).T / 100
    mapped = cell_counts(read_raster("map.tif")[0, :200, :200] - 1, 50, 5).reshape(16, 5) / 2500
    assert table["Stipa breviflora_mapped"] == pytest.approx(mapped[:, 0])
    assert table["bray_curtis"] == pytest.approx(list(map(distance.braycurtis, field, mapped)))
    true, guess = stats.entropy(field, axis=1), stats.entropy(mapped, axis=1)
    assert outputs["shannon_r2"] == pytest.approx(1 - ((true - guess) ** 2).mean() / true.var())
    assert outputs["cover_rmse"] == pytest.approx(
        np.sqrt(((field - mapped).sum(axis=1) ** 2).mean())
    )


@pytest.fixture
def compare():
    """One plot with 20% Stipa, 10% Artemisia and 10% dead Artemisia."""
    write_map("map.tif", np.repeat([0, 1, 2, 3], [20, 10, 10, 60]).reshape(10, 10))

    def compare(columns, values, **settings):
        Path("s.csv").write_text(f"plot,x,y,{columns}\nA,500005,4999995,{values}\n")
        outputs = run(
            "compare-survey",
            input="map.tif",
            plots="s.csv",
            plot_size=10,
            output="o.csv",
            report="r.html",
            **settings,
        )
        return outputs, floats("o.csv")

    return compare


def test_survey_columns_are_matched_merged_and_excluded_like_classes(compare):
    columns = "stipa.a,Artemisia,dead_Artemisia"
    assert compare(columns, "20,5,15", merge={"dead Artemisia": "Artemisia"})[0][
        "bray_curtis"
    ] == pytest.approx(0)
    assert compare(columns, "0.2,0.1,0.9", exclude=["dead Artemisia", "Bare soil"])[0][
        "cover_rmse"
    ] == pytest.approx(0)
    outputs, table = compare(
        "Feathergrass,Artemisia,Allium", "20,10,10", merge={"Stipa a": "Feathergrass"}
    )
    assert table["bray_curtis"] == pytest.approx([0.25])
    assert warned(outputs, "not a class of the map: Allium") and warned(
        outputs, "not in the survey: dead"
    )
    outputs, table = compare("a,b,c", "20,10,10")
    assert outputs["bray_curtis"] is None and outputs["shannon_rmse"] == pytest.approx(0)


def test_a_survey_that_is_not_cover_is_compared_by_shares(compare):
    columns = ",".join(NAMES[:3])
    for values, message in (
        ("400,200,200", "more than full cover"),
        ("4,2,2", "may be cover classes"),
    ):
        with pytest.raises(UserError, match=message):
            compare(columns, values)
        outputs, _ = compare(columns, values, unit="other")
        assert (outputs["bray_curtis"], outputs["cover_rmse"]) == (pytest.approx(0), None)


@pytest.mark.parametrize("name", ["BCI", "dune"])
def test_hill_numbers_equal_vegan_and_turnover_equals_scipy(data, name):
    table = data / "communities" / f"{name}.csv"
    run("diversity-indices", input=table, hill="0, 1, 2, inf", output="o.csv", turnover="t.csv")
    ours, vegan = floats("o.csv"), floats(table.with_name(f"{name}_expected.csv"))
    assert ours["hill_0"] == pytest.approx(vegan["richness"])
    assert ours["hill_1"] == pytest.approx(np.exp(vegan["shannon"]))
    assert ours["hill_2"] == pytest.approx(vegan["inverse_simpson"])
    counts = np.array(list(read_csv(table).values())[1:], float).T
    assert ours["hill_inf"] == pytest.approx(counts.sum(axis=1) / counts.max(axis=1))
    matrix = np.array(list(floats("t.csv").values())[1:])
    assert matrix == pytest.approx(distance.cdist(counts, counts, "braycurtis"))


@pytest.mark.parametrize("order", [0, 0.5, 1, 2, 7, 100, math.inf])
def test_hill_numbers_double_and_beta_counts_distinct_plots(order):
    amounts = np.random.default_rng(0).lognormal(0, 2, 3000)
    single = float(hill_number(amounts, order))
    assert hill_number(np.ones(3000), order) == pytest.approx(3000)
    apart = np.kron(np.diag([1, 5, 0]), amounts[:, None])
    assert alpha_and_gamma(apart, order) == pytest.approx((single, 2 * single))
    assert alpha_and_gamma(np.outer(amounts, [1, 5]), order) == pytest.approx((single, single))


def test_hill_numbers_on_a_map():
    positions = random_map()
    run(
        "diversity-map",
        input=write_map("m.tif", positions),
        cell_size=10,
        hill=[0.5],
        output="d.tif",
    )
    counts = cell_counts(positions, 10)
    expected = np.sqrt(counts / counts.sum(axis=2, keepdims=True)).sum(axis=2) ** 2
    assert read_bands("d.tif")["hill_0_5"] == pytest.approx(expected)
    with pytest.raises(UserError, match="'-1' is not the order"):
        run("diversity-map", input="m.tif", hill="-1")


@pytest.mark.parametrize("shares", [False, True])
def test_turnover_equals_scipy(shares):
    positions = random_map()
    positions[:5, :5] = -1
    run(
        "turnover-map",
        input=write_map("m.tif", positions),
        cell_size=5,
        shares=shares,
        output="t.tif",
    )
    bands, counts = read_bands("t.tif"), cell_counts(positions, 5)
    cover = counts / (counts.sum(axis=2, keepdims=True).clip(1) if shares else 25)
    whole = counts.sum(axis=(0, 1)) / (counts.sum() if shares else (positions >= 0).sum())
    cells = list(itertools.product(range(8), range(10)))[1:]
    for cell in cells:
        near = [other for other in cells if distance.chebyshev(cell, other) == 1]
        expected = np.mean([distance.braycurtis(cover[cell], cover[other]) for other in near])
        assert bands["to_neighbours"][cell] == pytest.approx(expected)
        assert bands["to_whole_map"][cell] == pytest.approx(
            distance.braycurtis(cover[cell], whole), abs=1e-7
        )
    assert np.isnan(read_raster("t.tif")[:, 0, 0]).all()


def test_change_between_maps_with_other_codes_and_extents():
    old, new = random_map(1), random_map(2)
    new[:5, :5], old[5:10, :5], new[5:10, :5] = 3, 3, 3
    write_map("old.tif", old)
    wider = np.pad(3 - new[:, :48], ((3, 0), (0, 0)))
    write_map("new.tif", wider, NAMES[::-1], transform=PLACE @ Affine.translation(0, -3))
    outputs = run(
        "change-map",
        before="old.tif",
        after="new.tif",
        cell_size=5,
        output="c.tif",
        species="s.csv",
    )
    old, new, bands = old[:, :48], new[:, :48], read_bands("c.tif")
    was, now = cell_counts(old, 5), cell_counts(new, 5)
    shannon = [
        np.nan_to_num(stats.entropy(counts + 1e-300 * (np.arange(3) == 0), axis=2))
        for counts in (was, now)
    ]
    assert bands["shannon_change"] == pytest.approx(shannon[1] - shannon[0], abs=1e-6)
    assert bands["bray_curtis"] == pytest.approx(abs(was - now).sum(2) / (was + now).sum(2).clip(1))
    assert (bands["species_lost"] == ((was > 0) & (now == 0)).sum(axis=2)).all()
    assert (bands["richness_change"] == bands["species_gained"] - bands["species_lost"]).all()
    assert bands["mapped_share"][0, -2:] == pytest.approx([1, 0.6])
    assert outputs["vegetation_cover_change"] == pytest.approx((new < 3).mean() - (old < 3).mean())
    assert floats("s.csv")["cover_lost"][0] == pytest.approx(((old == 0) & (new != 0)).mean())
    assert not outputs["warnings"]


def test_change_across_pixel_sizes_and_sites():
    coarse = random_map()
    write_map("new.tif", coarse, traits={3: (True, "Artemisia")})
    write_map("old.tif", coarse.repeat(3, 0).repeat(3, 1), transform=PLACE @ Affine.scale(1 / 3))
    outputs = run("change-map", before="old.tif", after="new.tif", output="c.tif", species="s.csv")
    assert outputs["bray_curtis"] == 0 and warned(outputs, "coarser grid")
    assert floats("s.csv")["species"] == NAMES[:2]
    write_map("far.tif", coarse, transform=PLACE @ Affine.translation(900, 0))
    with pytest.raises(UserError, match="no classified ground in common"):
        run("change-map", before="new.tif", after="far.tif", output="d.tif")
    assert not Path("d.tif").exists()


def test_names_stay_text_in_reports_and_tables():
    names = ("<script>$a^", "=1+1", "针茅", "Bare soil")
    write_map("m.tif", random_map(), names)
    point = shapely.Point(PLACE @ (20, 20))
    write_vector("p.gpkg", [point], plot=["<i>$^$"], **{name: [12.5] for name in names})
    plots = {"input": "m.tif", "plots": "p.gpkg", "plot_size": 20}
    run("compare-survey", **plots, output="a.csv", report="a.html")
    run("community-table", **plots, output="b.csv", report="b.html")
    run("change-map", before="m.tif", after="m.tif", output="c.tif", report="c.html")
    for name in "abc":
        page = Path(f"{name}.html").read_text(encoding="utf-8")
        assert "&lt;script&gt;$a^" in page and "针茅" in page and "<script>" not in page
    assert "'=1+1" in read_csv("b.csv")["species"]


def test_the_dominant_model():
    weights = np.random.default_rng(0).dirichlet([1, 3, 1], (30, 40)).transpose(2, 0, 1)
    expected = weights.argmax(axis=0) + 1
    weights[:, 0, 0], weights[:, 0, 1], expected[0, :2] = np.nan, (0.4, 0.2, 0.4), (0, 4)
    outputs = run(
        "dominant-model", input=write_raster("w.tif", weights.astype("float32")), output="d.tif"
    )
    assert outputs["dominant"] == "Member 2"
    assert (read_raster("d.tif")[0] == expected).all()
    with pytest.raises(UserError, match="does not hold weights"):
        run("dominant-model", input=write_raster("x.tif", 2 * weights), output="d.tif")
