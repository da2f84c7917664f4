import contextlib
import sqlite3
from pathlib import Path

import numpy as np
import openpyxl
import pyogrio
import pytest
import shapely
from helpers import read_csv, read_vector, warned, write_vector

from hyperflora_core import UserError, run
from hyperflora_core.diversity.indices import INDICES, diversity_indices

WIDE = "plot,x,y,Stipa,Poa,Süßgras\nA,500000.5,5000000,1.5,1.5,0\nB,500010,5000010,1,2,1\n"
SHANNON = [np.log(2), 1.5 * np.log(2)]


def indices(text, output="out.csv", file_encoding="utf-8", **settings):
    Path("in.csv").write_bytes(text.encode(file_encoding))
    outputs = run("diversity-indices", input="in.csv", output=output, **settings)
    return (read_csv if output.endswith("csv") else read_vector)(output), outputs


@pytest.mark.parametrize("name", ["BCI", "dune"])
def test_equal_to_vegan(data, name):
    run("diversity-indices", input=data / f"communities/{name}.csv", output="out.csv")
    ours, vegan = read_csv("out.csv"), read_csv(data / f"communities/{name}_expected.csv")
    assert ours["row_id"] == vegan["row"]
    for index in INDICES:
        np.testing.assert_allclose(
            np.array(ours[index], float), np.array(vegan[index], float), rtol=0, atol=1e-9
        )


def test_mongon_becomes_a_point_layer(data):
    outputs = run(
        "diversity-indices", input=data / "mongon/plots.csv", crs="EPSG:32717", output="out.gpkg"
    )
    plots = read_vector("out.gpkg")
    assert (outputs["plots"], outputs["species"], plots["crs"]) == (100, 69, "EPSG:32717")
    assert np.array_equal(shapely.get_x(plots["geometry"]), plots["x"])
    assert np.sum(plots["richness"] == 0) == 16
    assert np.all(plots["shannon"][plots["richness"] == 0] == 0)


@pytest.mark.parametrize("seed", range(10))
def test_bounds_and_invariances(seed):
    random = np.random.default_rng(seed)
    counts = random.poisson(random.exponential(5, (12, 1)), (12, 30)) + np.eye(12, 30, dtype=int)
    plain, scaled = diversity_indices(counts), diversity_indices(random.permutation(counts) * 0.37)
    assert np.all(plain["inverse_simpson"] <= np.exp(plain["shannon"]) + 1e-9)
    assert np.all(np.exp(plain["shannon"]) <= plain["richness"] + 1e-9)
    assert np.isnan(scaled["simpson_finite"]).all()
    for index in set(INDICES) - {"simpson_finite"}:
        np.testing.assert_allclose(scaled[index], plain[index])


@pytest.mark.parametrize(
    "text",
    [
        WIDE,
        "\ufeff" + WIDE.replace("\n", "\r\n"),
        WIDE.replace(",", ";").replace(".", ","),
        "sep=;\n" + WIDE.replace(",", ";"),
        WIDE.replace(",", "\t"),
        WIDE.replace(",", " , ").upper(),
        WIDE.replace(",0\n", ",\n").replace("1.5", "1.5%"),
        WIDE.replace(",0\n", ",NA\n").replace("\n", ",,\n"),
        "Steppe survey, July,,,,\nDate:,2024\n,,,,,\n" + WIDE.replace("\nB", "\n\n,,,,,\nB"),
        WIDE.replace("\nA", "\n,(m),(m),%,%,%\nA"),
        WIDE + "Total,,,2.5,3.5,1\nRecorded in July 2024,,,,,\n",
        "Plot no.,Elevation (m),UTM_E,UTM_N,Bare soil,Total cover,Stipa,Poa,Carex,Notes\n1,900,5,6,80,3,1,1,0,dry\n2,910,7,8,70,4,1,2,1,\n",
        '"","Stipa","Poa","Carex"\n"1",1,1,0\n"2",1,2,1\n',
        "Plot,Species,Cover %\nA,Stipa,1\nA,Poa,1\nB,stipa ,1\nB,POA,0.5\nb,Poa,1.5\nB,Carex,1\n",
        "id,site,plot,taxon,n\n1,N,1,Stipa,4\n2,N,1,Poa,4\n3,S,1,Stipa,1\n4,S,1,Poa,2\n5,S,1,Carex,1\n",
        "plot,species,dbh\nA,oak,30\nA,ash,9\nB,oak,1\nB,ash,20\nB,ash,22\nB,elm,5\n",
        "plot,species_code,count\n1,101,4\n1,102,4\n2,101,1\n2,102,2\n2,300,1\n",
        "plot,genus,species,layer,abund\nA,Stipa,sp.,1,2\nA,Poa,sp.,1,1\nA,Poa,sp.,2,1\nB,Stipa,sp.,1,1\nB,Poa,sp.,1,2\nB,Poa,annua,1,1\n",
        "plot,species,cover\n1.1,a,1\n1.1,b,1\n1.1,Bare soil,90\n1.10,a,1\n1.10,b,2\n1.10,c,1\n1.10,Litter,9\n",
        ",P1,P2\nx,500000,500010\ny,4600000,4600010\nStipa,3,1\nPoa,3,2\nCarex,,1\nBare soil,90,80\n",
        "ORIG_FID,Lat_N,Long_E,Rechtswert,a,b,c\n7,41,111,4500000,1,1,0\n3,42,112,4500090,1,2,1\n",
        "species,A,B\nStipa,3,1\nPoa,3,2\nCarex,,1\n",
    ],
)
def test_tables_as_people_save_them(text):
    table, outputs = indices(text)
    assert np.array(table["shannon"], float) == pytest.approx(SHANNON)
    assert outputs["species"] == 3


def test_a_workbook_with_a_title():
    book = openpyxl.Workbook()
    for row in (["Survey"], [], ["plot", "a", "b", "c"], ["007", 1.5, 1.5, None], ["008", 1, 2, 1]):
        book.active.append(row)
    book.save("in.xlsx")
    run("diversity-indices", input="in.xlsx", output="out.gpkg")
    plots = read_vector("out.gpkg")
    assert plots["shannon"] == pytest.approx(SHANNON)
    assert list(plots["plot"]) == ["007", "008"]


def test_a_point_layer_keeps_its_points_and_text_numbers_count():
    points = shapely.points([[1, 2], [3, 4]])
    write_vector("in.gpkg", points, plot=[1, 2], a=[1, 1], b=["1,0", "2,0"], c=[np.nan, 1])
    run("diversity-indices", input="in.gpkg", output="out.gpkg")
    plots = read_vector("out.gpkg")
    assert plots["shannon"] == pytest.approx(SHANNON)
    assert all(shapely.equals(plots["geometry"], points))


def test_coordinates_and_their_crs():
    plots, _ = indices(
        "plot,Latitude,Longitude,species,count\nA,41.7,111.9,a,1\nA,41.7,111.9,b,2\n", "out.gpkg"
    )
    assert (plots["crs"], plots["geometry"][0].wkt) == ("EPSG:4326", "POINT (111.9 41.7)")
    assert warned(indices(WIDE, "bare.gpkg")[1], "have no CRS")


def test_ids_stay_as_written_and_a_row_number_is_no_coordinate():
    plots, _ = indices(
        "X,plot,easting,northing,a,b\n1,1.10,500000.5,46,1,1\n2,1E1,500001,47,1,2\n", "o.gpkg"
    )
    assert (list(plots["plot"]), plots["geometry"][0].wkt) == (
        ["1.10", "1E1"],
        "POINT (500000.5 46)",
    )


def test_trees_give_a_point_at_the_centre_of_their_plot():
    crowns = shapely.buffer(shapely.points([[0, 0], [4, 2]]), 1)
    write_vector("in.gpkg", crowns, plot=["A", "A"], species=["oak", "ash"])
    run("diversity-indices", input="in.gpkg", output="out.gpkg")
    assert read_vector("out.gpkg")["geometry"][0].distance(shapely.Point(2, 1)) < 1e-9


def test_keep_and_encoding():
    text = "样方,Nährstoff,针茅,冷蒿\n甲,77,1,1\n".replace("ä", "a")
    with pytest.raises(UserError, match="--encoding"):
        indices(text, file_encoding="gbk")
    table, _ = indices(text, file_encoding="gbk", encoding="gbk", keep="nahrstoff")
    assert (table["样方"], table["Nahrstoff"], table["richness"]) == (("甲",), ("77",), ("2",))


def test_other_layers_of_a_geopackage_survive():
    write_vector("out.gpkg", [shapely.Point(0, 0)], layer="precious", a=[1])
    indices(WIDE, "out.csv")
    for _ in range(2):
        run("diversity-indices", input="in.csv", output="out.gpkg")
    assert sorted(pyogrio.list_layers("out.gpkg")[:, 0]) == ["out", "precious"]
    assert len(read_vector("out.gpkg", "out")["plot"]) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("plot,a,b\nA,1,+\nB,2,3\n", "'b' of in.csv holds '\\+' in data row 1"),
        ("plot,a,b,c\nA,1,2,r\nB,2,3,\n", "holds 'r'"),
        ("plot,a,b\nA,1,-2\n", "not an abundance"),
        ("plot;a;b\nA;1.234;2\n", "thousands separator"),
        ("plot;a;b\nA;1.5;2,5\n", "mixes decimal points"),
        ("plot,a,A\n1,2,3\n", "two columns called"),
        ("plot,a,b\nA,1,5,2\nB,1,2\nC,1,2\n", "numbers but no name"),
        ("plot,a,,c\nA,1,5,2\nB,1,2,3\nC,1,2,4\n", "Column 3 of in.csv has numbers but no name"),
        ("plot,species,cover,count\nA,x,1,2\n", "Choose the abundance column"),
        ("plot,species,cover\nA,x,1\n,y,2\n", "is empty in data row 2"),
        ("plot,Pflanze,Menge\nA,x,1\nA,y,2\n", "--species-field"),
        ("plot,a,b\n", "holds no table"),
        ("", "holds no table"),
    ],
)
def test_ambiguous_tables_name_the_cause(text, message):
    with pytest.raises(UserError, match=message):
        indices(text)


def test_a_geopackage_that_is_being_edited_is_left_alone():
    write_vector("out.gpkg", [shapely.Point(0, 0)], layer="labels", a=[1])
    with contextlib.closing(sqlite3.connect("out.gpkg")) as editor:
        editor.executescript("PRAGMA journal_mode=WAL; CREATE TABLE unsaved (a);")
        with pytest.raises(UserError, match="is being edited"):
            indices(WIDE, "out.gpkg")
