import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from hyperflora_core import run


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("HYPERFLORA_DATA"):
        pytest.skip("HYPERFLORA_DATA does not point to the real data")
    return Path(os.environ["HYPERFLORA_DATA"])


@pytest.fixture(scope="session")
def steppe(tmp_path_factory):
    """A small simulated survey, with a per-pixel and a context model."""
    folder = tmp_path_factory.mktemp("steppe")
    names = {
        "output": "cube.tif",
        "labels": "labels.gpkg",
        "plots": "plots.csv",
        "truth": "truth.tif",
    }
    files = {key: folder / name for key, name in names.items()}
    run("simulate-survey", size=240, bands=40, polygons_per_class=10, **files)
    survey = SimpleNamespace(cube=files.pop("output"), **files)
    for name, context in (("model", "off"), ("context_model", "on")):
        setattr(survey, name, folder / name)
        settings = {"method": "svm", "context": context, "model": folder / name}
        run("train-classifier", input=survey.cube, labels=survey.labels, **settings)
    return survey


@pytest.fixture(autouse=True)
def in_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
