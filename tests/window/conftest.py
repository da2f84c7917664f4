"""These tests run in the window of real QGIS, through `scripts/window_tests.py`."""

import sys
import traceback

import pytest
from desk import Desk
from hyperflora.scripts.window import start_plugin
from qgis import utils
from qgis.core import QgsProject
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication


@pytest.fixture(autouse=True)
def no_python_errors(monkeypatch):
    """An error in a slot does not reach the test by itself, and a dialog would wait for ever."""
    errors = []
    monkeypatch.setattr(sys, "excepthook", lambda *e: errors.extend(traceback.format_exception(*e)))

    def refuse_dialog():
        if dialog := QApplication.activeModalWidget():
            errors.append(f"Nobody answers the dialog {dialog.windowTitle()!r}.")
            dialog.close()

    watch = QTimer(interval=500, timeout=refuse_dialog)
    watch.start()
    yield
    watch.stop()
    QTest.qWait(50)
    assert not errors, "".join(errors)


@pytest.fixture
def desk(no_python_errors, tmp_path, monkeypatch):
    """Both docks, open on an empty project."""
    utils.iface.mainWindow().resize(1400, 1000)
    yield Desk(utils.plugins.get("hyperflora") or start_plugin(), tmp_path, monkeypatch)
    QgsProject.instance().clear()
    utils.iface.messageBar().clearWidgets()
