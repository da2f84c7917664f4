"""These tests run in QGIS's own Python, through `scripts/in-qgis`."""

import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hyperflora.scripts import headless
from qgis.core import QgsProject


@pytest.fixture(scope="session", autouse=True)
def plugin(tmp_path_factory):
    application, plugin = headless.start(tmp_path_factory.mktemp("profile"))
    sys.modules["qgis"].application = application  # it must outlive every layer
    plugin.engine.keep_spare()
    yield plugin
    plugin.unload()


@pytest.fixture(autouse=True)
def project(plugin):
    yield QgsProject.instance()
    QgsProject.instance().clear()


@pytest.fixture(scope="session")
def survey(plugin, tmp_path_factory):
    import processing

    folder = tmp_path_factory.mktemp("survey")
    names = {
        "OUTPUT": "cube.tif",
        "LABELS": "labels.gpkg",
        "PLOTS": "plots.gpkg",
        "TRUTH": "truth.tif",
    }
    files = {key: str(folder / name) for key, name in names.items()}
    processing.run(
        "hyperflora:simulatesurvey", {"SIZE": 200, "BANDS": 30, "POLYGONS_PER_CLASS": 8, **files}
    )
    model = str(folder / "model.hfmodel")
    training = {
        "INPUT": files["OUTPUT"],
        "LABELS": files["LABELS"],
        "METHOD": "lda",
        "MODEL": model,
    }
    processing.run("hyperflora:trainclassifier", training)
    rows = [f"{'ab'[n % 2]},{n // 4},{n % 2 + n / 100},{n % 7 / 9},{n % 5}" for n in range(40)]
    table, sample_model = folder / "samples.csv", str(folder / "samples.hfmodel")
    table.write_text("\n".join(["stage,plot,550,670,vi_a", *rows]))
    processing.run(
        "hyperflora:trainsampleclassifier",
        {"INPUT": str(table), "FIELD": "stage", "METHOD": "lda", "MODEL": sample_model},
    )
    (folder / "leaves.csv").write_text(
        "wavelength,a,b\n" + "".join(f"{nm},0.1,0.2\n" for nm in range(350, 1100))
    )
    (folder / "points.csv").write_text(
        "column,row,x,y\n0,0,500000,100\n200,0,500100,100\n0,200,500000,0\n"
    )
    ensemble, cover = str(folder / "cover.hfensemble"), str(folder / "cover.tif")
    weights = str(folder / "weights.tif")
    plots = {"PLOTS": files["PLOTS"], "FIELD": "Bare soil", "MEMBERS": ["kriging", "pls"]}
    processing.run(
        "hyperflora:ensemblemap",
        {
            "INPUT": files["OUTPUT"],
            **plots,
            "MODEL": ensemble,
            "MEMBER_MAPS": cover,
            "WEIGHTS": weights,
        },
    )
    return SimpleNamespace(
        ensemble=ensemble,
        cover=cover,
        weights=weights,
        spectrum=[str(folder / "leaves.csv")],
        points=str(folder / "points.csv"),
        cube=files["OUTPUT"],
        labels=files["LABELS"],
        plots=files["PLOTS"],
        truth=files["TRUTH"],
        model=model,
        table=str(table),
        sample_model=sample_model,
    )


@pytest.fixture(scope="session")
def root():
    return Path(__file__).resolve().parents[2]
