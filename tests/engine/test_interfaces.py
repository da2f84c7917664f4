"""The command line, the worker protocol, and the guarantees that all operations share."""

import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import stripe_boxes, stripes, train, write_raster, write_vector

from hyperflora_core import Feedback, UserError, __version__, run
from hyperflora_core.operations import all_operations
from hyperflora_core.parameters import Output

ROOT = Path(__file__).parents[2]
COMMAND = str(Path(sys.executable).with_name("hyperflora"))
LONG_JOB = {"size": 3000, "bands": 50, "output": "big.tif"}


def hyperflora(*words, **options):
    return subprocess.run([COMMAND, *map(str, words)], capture_output=True, text=True, **options)


def test_stdout_is_one_json_object_and_progress_goes_to_stderr(steppe):
    done = hyperflora(
        "classify", "--input", steppe.cube, "--model", steppe.model, "--output", "m.tif"
    )
    assert json.loads(done.stdout)["classified_pixels"] == 240 * 240
    assert "100%" in done.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("describe --input nothing.tif", "nothing.tif does not exist"),
        ("describe", "required: --input"),
        ("simulate-survey --output a.png", "end the file name with .tif"),
        ("simulate-survey --output a.tif --size 7", "not a number from 100 to 4,000"),
        ("simulate-survey --output a.tif --truth a.tif", "same file name"),
        ("paint", "invalid choice"),
    ],
)
def test_a_mistake_exits_with_2_and_one_message(words, message):
    done = hyperflora(*words.split())
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert message in done.stderr


def test_odd_paths_in_an_ascii_locale(steppe):
    environment = {**os.environ, "LC_ALL": "C"}
    done = hyperflora(
        "diversity-map", "--input", steppe.truth, "--output", "a b/草原 'ü'.tif", env=environment
    )
    assert Path(json.loads(done.stdout)["output"]).samefile("a b/草原 'ü'.tif")


@pytest.mark.parametrize("name", all_operations())
def test_every_operation_has_help_and_a_short_dialog(name):
    operation = all_operations()[name]
    fields = [p for p in operation.parameters().values() if not isinstance(p, Output)]
    assert len([field for field in fields if not field.advanced]) <= 6
    assert operation.help()[0][:30] in " ".join(hyperflora(name, "--help").stdout.split())


def test_declarations_import_nothing_that_qgis_may_lack():
    code = "import sys, hyperflora_core.operations as o; o.all_operations(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True
    ).stdout.split()
    foreign = {name.split(".")[0] for name in loaded if name[0] != "_"} - sys.stdlib_module_names
    assert foreign == {"hyperflora_core", "numpy"}


def test_an_output_never_replaces_an_input():
    boxes, codes = stripe_boxes()
    write_raster("cube.img", stripes()[0], driver="ENVI")
    labels = write_vector("l.gpkg", boxes, code=codes)
    for name in ("l.gpkg", "cube.img", "cube.hdr"):
        before = Path(name).read_bytes()
        with pytest.raises(UserError, match="is an input of this job"):
            run("train-classifier", input="cube.img", labels=labels, model=name)
        assert Path(name).read_bytes() == before
    assert train("cube.img", labels)["kappa"] == 1


def test_a_failure_leaves_the_previous_file_and_nothing_else(steppe):
    def interrupt(kind, value):
        if kind == "progress":
            raise KeyboardInterrupt

    Path("m.tif").write_text("previous")
    with pytest.raises(KeyboardInterrupt):
        run("classify", Feedback(interrupt), input=steppe.cube, model=steppe.model, output="m.tif")
    assert [(p.name, p.read_text()) for p in Path().iterdir()] == [("m.tif", "previous")]


def test_stale_statistics_go_with_the_file_they_describe(steppe):
    Path("d.tif.aux.xml").write_text("<PAMDataset/>")
    run("diversity-map", input=steppe.truth, output="d.tif")
    assert [path.name for path in Path().iterdir()] == ["d.tif"]


def test_progress_only_rises(steppe):
    events = []
    feedback = Feedback(lambda kind, value: kind == "progress" and events.append(round(value, 9)))
    run(
        "train-classifier",
        feedback,
        input=steppe.cube,
        labels=steppe.labels,
        model="m",
        max_pixels=300,
    )
    assert events == sorted(events)
    assert (len(events) > 20, events[-1]) == (True, 1)


def test_terminating_the_command_leaves_no_file():
    words = [word for key, value in LONG_JOB.items() for word in (f"--{key}", str(value))]
    with subprocess.Popen([COMMAND, "simulate-survey", *words], stderr=subprocess.PIPE) as process:
        process.stderr.readline()
        process.send_signal(signal.SIGTERM)
        assert process.wait(20) == 130
    assert not list(Path().iterdir())


def test_the_worker_cleans_up_and_exits_when_qgis_goes_away():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", "hyperflora_core.worker"], **pipes) as worker:
        print(
            json.dumps({"operation": "simulate-survey", "arguments": LONG_JOB}),
            file=worker.stdin,
            flush=True,
        )
        assert json.loads(worker.stdout.readline())["kind"] == "scratch"
        worker.stdin.close()
        assert worker.wait(20) == 1
    assert not list(Path().iterdir())


def test_native_prints_cannot_reach_the_protocol():
    code = "import os, hyperflora_core.streams as s; o = s.claim_stdout(); os.write(1, b'noise'); o.write('x'); o.close()"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("x", "noise")


def test_the_plugin_and_the_engine_have_one_version():
    assert f"\nversion={__version__}\n" in (ROOT / "metadata.txt").read_text(encoding="utf-8")


def test_the_reference_page_is_current():
    subprocess.run([sys.executable, ROOT / "scripts/reference.py", "new.md"], check=True)
    assert Path("new.md").read_bytes() == (ROOT / "docs/reference.md").read_bytes(), "run make docs"


def test_the_commands_in_the_guide_run():
    guide = (ROOT / "docs/guide.md").read_text(encoding="utf-8")
    commands = [line for line in guide.splitlines() if line.startswith("hyperflora ")]
    assert [hyperflora(*shlex.split(line)[1:]).returncode for line in commands] == [0] * 5
