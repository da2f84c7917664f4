"""The engine process as QGIS meets it: messages, cancel, failure and a clean environment."""

import os
import signal
import sys
import time

import processing
import pytest
from hyperflora.plugin import environment
from qgis.core import QgsNetworkAccessManager, QgsProcessingException, QgsProcessingFeedback
from qgis.PyQt.QtNetwork import QNetworkProxy


def long_job(folder, on_progress):
    feedback = QgsProcessingFeedback()
    feedback.progressChanged.connect(lambda percent: on_progress(feedback))
    (folder / "big.tif").write_text("previous")
    processing.run(
        "hyperflora:simulatesurvey",
        {"SIZE": 2000, "OUTPUT": str(folder / "big.tif")},
        feedback=feedback,
    )


def assert_untouched(folder):
    assert [(path.name, path.read_text()) for path in folder.iterdir()] == [("big.tif", "previous")]


def test_messages_and_warnings_reach_the_log(survey):
    feedback = QgsProcessingFeedback()
    parameters = {
        "INPUT": survey.cube,
        "LABELS": survey.labels,
        "TIME_BUDGET": 0,
        "MODEL": "TEMPORARY_OUTPUT",
    }
    processing.run("hyperflora:trainclassifier", parameters, feedback=feedback)
    assert "Held-out accuracy" in feedback.textLog()
    assert "candidates untried" in feedback.textLog()
    assert feedback.progress() == 100


def test_a_users_mistake_is_one_plain_message(survey):
    with pytest.raises(QgsProcessingException) as raised:
        processing.run(
            "hyperflora:diversitymap", {"INPUT": survey.cube, "OUTPUT": "TEMPORARY_OUTPUT"}
        )
    assert "has 30 bands, but a class raster has one" in str(raised.value)
    assert "Traceback" not in str(raised.value)


def test_cancel_ends_the_process_within_a_second(plugin, tmp_path):
    seen = []

    def cancel(feedback):
        seen.append((time.monotonic(), plugin.engine.busy[0]))
        feedback.cancel()

    with pytest.raises(QgsProcessingException, match="Cancelled"):
        long_job(tmp_path, cancel)
    assert time.monotonic() - seen[0][0] < 1
    assert not seen[0][1].alive
    assert_untouched(tmp_path)


@pytest.mark.parametrize(
    ("how", "message"),
    [(signal.SIGKILL, "killed or ran out of memory"), (signal.SIGSEGV, "stopped unexpectedly")],
)
def test_a_killed_engine_gives_a_readable_error_and_the_next_job_runs(
    plugin, survey, tmp_path, how, message
):
    with pytest.raises(QgsProcessingException, match=message):
        long_job(tmp_path, lambda feedback: plugin.engine.busy[0].process.send_signal(how))
    assert_untouched(tmp_path)
    assert processing.run("hyperflora:describe", {"INPUT": survey.cube})["BANDS"] == 30


@pytest.mark.parametrize(
    ("python", "message"),
    [
        ("", "engine is not installed"),
        ("/no/such/python", "could not be started"),
        (sys.executable, "lacks a library"),
    ],
)
def test_a_missing_or_incomplete_engine_points_to_the_installer(
    plugin, survey, monkeypatch, python, message
):
    plugin.engine.drop_spare()
    environment.record_engine(None)
    monkeypatch.setenv("HYPERFLORA_PYTHON", python)
    with pytest.raises(QgsProcessingException, match=f"{message}.*Install the engine"):
        processing.run(
            "hyperflora:trainclassifier",
            {"INPUT": survey.cube, "LABELS": survey.labels, "MODEL": "TEMPORARY_OUTPUT"},
        )
    plugin.engine.drop_spare()


def test_an_unfit_interpreter_is_not_adopted():
    environment.record_engine(None)
    with pytest.raises(QgsProcessingException, match="No module named"):
        processing.run("hyperflora:installengine", {"PYTHON": sys.executable})
    assert not (environment.engine_folder() / "engine.json").exists()


def test_new_pins_call_for_a_new_install(monkeypatch, tmp_path):
    monkeypatch.delenv("HYPERFLORA_PYTHON")
    environment.record_engine(sys.executable)
    assert str(environment.engine_python()) == sys.executable
    (tmp_path / "pins.txt").write_text("numpy==99")
    monkeypatch.setattr(environment, "REQUIREMENTS", tmp_path / "pins.txt")
    assert environment.engine_python() is None


def test_nothing_of_qgis_leaks_into_the_engine(monkeypatch):
    leaks = ("PYTHONHOME", "PROJ_LIB", "PROJ_DATA", "GDAL_DATA", "GDAL_DRIVER_PATH")
    for name in leaks:
        monkeypatch.setenv(name, "/qgis")
    monkeypatch.setenv("OSGEO4W_ROOT", "/osgeo")
    monkeypatch.setenv("LD_LIBRARY_PATH", os.pathsep.join(["/osgeo/lib", "/opt/cuda"]))
    variables = environment.engine_environment()
    assert not set(leaks) & set(variables)
    assert variables["LD_LIBRARY_PATH"] == "/opt/cuda"
    assert variables["PYTHONPATH"] == str(environment.PLUGIN_FOLDER)


def test_the_proxy_of_qgis_is_passed_on():
    manager = QgsNetworkAccessManager.instance()
    proxy = QNetworkProxy(QNetworkProxy.ProxyType.HttpProxy, "localhost", 3128, "me", "p@ss")
    manager.setFallbackProxyAndExcludes(proxy, [], [])
    variables = environment.proxy_variables()
    manager.setFallbackProxyAndExcludes(QNetworkProxy(), [], [])
    assert variables["HTTPS_PROXY"] == "http://me:p%40ss@localhost:3128"
