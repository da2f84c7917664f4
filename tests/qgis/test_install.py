"""What a new user does: the zip in a clean profile, the install button, then the main job."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from hyperflora.scripts import package

ENGINE_LIBRARIES = {
    "scipy",
    "sklearn",
    "matplotlib",
    "rasterio",
    "pyogrio",
    "numba",
    "pandas",
    "shapely",
}


@pytest.fixture(scope="module")
def user(tmp_path_factory, root):
    """A folder with the zip and an empty profile, and an environment that knows no checkout."""
    folder = tmp_path_factory.mktemp("new user ü")
    package.build(folder / "hyperflora.zip")
    variables = {
        k: v for k, v in os.environ.items() if k not in ("HYPERFLORA_PYTHON", "QGIS_PLUGINPATH")
    }
    paths = [p for p in variables["PYTHONPATH"].split(os.pathsep) if str(root / ".cache") not in p]
    variables.update(
        DISPLAY="",  # QGIS insists on it, even when Qt draws offscreen
        PYTHONPATH=os.pathsep.join(paths),
        QGIS_CUSTOM_CONFIG_PATH=str(folder),
        TEST_FOLDER=str(folder),
    )
    # Without a small build of torch at hand, its install would download gigabytes.
    if wheels := os.environ.get("PIP_FIND_LINKS"):
        variables["UV_FIND_LINKS"] = wheels
    yield folder, variables
    shutil.rmtree(folder)


def test_the_zip_holds_one_small_folder_of_source_files(user):
    with zipfile.ZipFile(user[0] / "hyperflora.zip") as archive:
        names = archive.namelist()
        assert sum(item.file_size for item in archive.infolist()) < 25e6
    assert {name.split("/")[0] for name in names} == {"hyperflora"}
    assert {"hyperflora/metadata.txt", "hyperflora/__init__.py", "hyperflora/LICENSE"} <= set(names)
    assert {name.rsplit(".")[-1] for name in names if "." in name} <= {
        "py",
        "txt",
        "md",
        "svg",
        "html",
    }


def test_from_the_zip_to_a_diversity_map(user, root):
    folder, variables = user
    script = root / "tests/qgis/install_in_window.py"
    command = ["qgis", "--nologo", "--noversioncheck", "--code", script]
    if shutil.which("xvfb-run"):  # QGIS 3.40 cannot open its window offscreen
        command = ["xvfb-run", "-a", "env", "QT_QPA_PLATFORM=xcb", *command]
    window = subprocess.run(
        command, env=variables, cwd=folder, timeout=600, capture_output=True, text=True
    )
    assert (folder / "seen.json").exists(), window.stderr
    seen = json.loads((folder / "seen.json").read_text())
    assert "hyperflora" in seen["imported"]
    assert not ENGINE_LIBRARIES & set(seen["imported"])
    assert "cancelled" in seen["cancelled"]
    assert "The engine is ready" in seen["outcome"]
    assert seen["progress"] >= 80
    assert "Map species…" in seen["menu"]
    assert seen["bands"] == 7
    assert "Neural networks need PyTorch" in seen["offer"]
    assert seen["unloaded"]

    def qgis_process(*words):
        done = subprocess.run(
            ["qgis_process", *words], env=variables, cwd=folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def run(algorithm, parameters):
        return json.loads(
            qgis_process("--json", "run", f"hyperflora:{algorithm}", "--", *parameters.split())
        )["results"]

    if "* hyperflora" not in qgis_process("plugins"):
        qgis_process("plugins", "enable", "hyperflora")
    run("simulatesurvey", "SIZE=240 BANDS=40 OUTPUT=cube.tif LABELS=labels.gpkg TRUTH=truth.tif")
    trained = run(
        "trainclassifier",
        "INPUT=cube.tif LABELS=labels.gpkg FIELD=class METHOD=svm MODEL=m.hfmodel REPORT=r.html",
    )
    run("classify", "INPUT=cube.tif MODEL=m.hfmodel OUTPUT=map.tif")
    assessed = run("assessmap", "INPUT=map.tif LABELS_RASTER=truth.tif")
    mapped, true = (
        run("diversitymap", f"INPUT={name}.tif CELL_SIZE=1 OUTPUT=d.tif")
        for name in ("map", "truth")
    )
    assert trained["CHOSEN_METHOD"] == "svm"
    assert assessed["OVERALL_ACCURACY"] > 0.9
    assert mapped["SHANNON"] == pytest.approx(true["SHANNON"], abs=0.1)
    if "UV_FIND_LINKS" in variables:
        assert "The engine is ready" in seen["second_step"]
        network = "METHOD=cnn-3d-2d NETWORK_STEPS=30 FOLDS=3 MODEL=n.hfmodel"
        assert run("trainclassifier", f"INPUT=cube.tif LABELS=labels.gpkg {network}")["KAPPA"] > 0.5


def test_the_demo_leaves_a_styled_project_and_a_report(root, tmp_path, project):
    subprocess.run([sys.executable, root / "scripts/demo.py", tmp_path], check=True)
    assert project.read(str(tmp_path / "demo.qgz"))
    layers = {layer.name(): layer for layer in project.mapLayers().values() if layer.isValid()}
    assert len(layers) == 8
    assert layers["Species map"].renderer().classes()[0].label == "Stipa breviflora"
    assert layers["Simulated image"].renderer().redBand() == 49
    assert "Overall accuracy" in (tmp_path / "report.html").read_text(encoding="utf-8")
