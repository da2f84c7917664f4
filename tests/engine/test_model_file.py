import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from helpers import classify, stripes, write_raster

from hyperflora_core import UserError
from hyperflora_core.io import model_file
from hyperflora_core.models import LEARNERS

# Trained on `stripes()`. Users hold files like these, so they are never made again.
STORED = Path(__file__).with_name("format_1")


@pytest.mark.parametrize("method", LEARNERS)
@pytest.mark.parametrize("context", ["auto", "off"])
def test_models_of_format_1_still_open_and_map(method, context):
    cube, codes = stripes(seed=1)
    mapped, outputs = classify(
        write_raster("c.tif", cube), STORED / f"{method}.hfmodel", context=context
    )
    assert outputs["used_context"] == (context == "auto")
    assert np.mean(mapped == codes) > 0.9


def rewritten(member, change):
    with (
        zipfile.ZipFile(STORED / "random-forest.hfmodel") as old,
        zipfile.ZipFile("bad", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))
    return Path("bad")


def as_array(change):
    def convert(stored):
        stream = io.BytesIO()
        np.save(stream, change(np.load(io.BytesIO(stored))))
        return stream.getvalue()

    return convert


@pytest.mark.parametrize(
    ("member", "change"),
    [
        ("model.json", lambda text: text[:50]),
        ("model.json", lambda text: b"[" * 100_000),
        ("model.json", lambda text: text.replace(b'"#', b'"red;#')),
        ("model.json", lambda text: text.replace(b'"total": 8', b'"total": 99999999999')),
        ("pixel/left.npy", as_array(lambda a: a + 10**6)),
        ("pixel/left.npy", as_array(np.zeros_like)),
        ("pixel/feature.npy", as_array(lambda a: a + 8)),
        ("pixel/shares.npy", as_array(lambda a: a[:, :2])),
        ("pixel/roots.npy", as_array(lambda a: a.astype(object))),
        ("context/projection.npy", as_array(lambda a: a[:, :3])),
    ],
)
def test_a_damaged_model_is_refused(member, change):
    with pytest.raises(UserError, match="damaged or is not a HyperFlora model"):
        model_file.load_model(rewritten(member, change))


def test_a_newer_model_asks_for_an_update():
    newer = rewritten(
        "model.json", lambda text: json.dumps({**json.loads(text), "format_version": 3})
    )
    with pytest.raises(UserError, match="Update the plugin"):
        model_file.load_model(newer)


def test_an_oversized_model_is_refused(monkeypatch):
    monkeypatch.setattr(model_file, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(UserError, match="past the limit"):
        model_file.load_model(STORED / "svm.hfmodel")


@pytest.mark.parametrize("seed", range(20))
def test_a_truncated_or_corrupted_file_never_crashes(seed):
    random = np.random.default_rng(seed)
    stored = bytearray((STORED / "svm.hfmodel").read_bytes())
    start = random.integers(len(stored) - 200)
    stored[start : start + 200] = random.bytes(200 * (seed % 2))
    Path("bad").write_bytes(stored)
    with pytest.raises(UserError, match="damaged"):
        model_file.load_model(Path("bad"))
