"""Run inside QGIS by test_install.py: installs the zip, then presses the install button."""

import json
import os
import sys
import traceback
from pathlib import Path

from osgeo import gdal
from qgis import processing, utils
from qgis.PyQt.QtCore import Qt, QTimer
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QProgressBar, QPushButton

FOLDER = Path(os.environ["TEST_FOLDER"])


def press(text):
    QTest.qWait(100)
    buttons = utils.iface.messageBar().currentItem().findChildren(QPushButton)
    QTest.mouseClick(next(b for b in buttons if b.text() == text), Qt.MouseButton.LeftButton)


def wait_for_the_outcome():
    bar, progress = utils.iface.messageBar(), {0}
    while "Installing" in bar.currentItem().text():
        progress.add(bar.currentItem().findChild(QProgressBar).value())
        QTest.qWait(50)
    return bar.currentItem().text(), max(progress)


def describe_a_header_in_the_dialog():
    gdal.GetDriverByName("ENVI").Create(str(FOLDER / "scan.bil"), 8, 8, 7).FlushCache()
    dialog = processing.createAlgorithmDialog(
        "hyperflora:describe", {"INPUT": str(FOLDER / "scan.hdr")}
    )
    dialog.show()
    dialog.runButton().click()
    while not dialog.results():
        QTest.qWait(50)
    return dialog.results()["BANDS"]


def choose_a_network():
    """The engine has no torch yet, so the bar offers it."""
    scan = str(FOLDER / "scan.bil")
    parameters = {"INPUT": scan, "LABELS_RASTER": scan, "METHOD": 9, "MODEL": "TEMPORARY_OUTPUT"}
    dialog = processing.createAlgorithmDialog("hyperflora:trainclassifier", parameters)
    dialog.show()
    dialog.runButton().click()
    for _ in range(600):
        if "PyTorch" in (text := utils.iface.messageBar().currentItem().text()):
            break
        QTest.qWait(50)
    return text


def steps():
    import pyplugin_installer

    utils.iface.messageBar().clearWidgets()
    before = set(sys.modules)
    pyplugin_installer.instance().installFromZipFile(str(FOLDER / "hyperflora.zip"))
    seen = {"imported": sorted({name.split(".")[0] for name in set(sys.modules) - before})}
    bar = utils.iface.messageBar()
    while bar.currentItem().title() != "HyperFlora":
        bar.popWidget()
    press("Install the engine")
    press("Cancel")
    seen["cancelled"], _ = wait_for_the_outcome()
    press("Install the engine")
    seen["outcome"], seen["progress"] = wait_for_the_outcome()
    menus = {action.text(): action.menu() for action in utils.iface.rasterMenu().actions()}
    seen["menu"] = [
        a.text()
        for group in menus["HyperFlora"].actions()
        if group.menu()
        for a in group.menu().actions()
    ]
    seen["bands"] = describe_a_header_in_the_dialog()
    seen["offer"] = choose_a_network()
    if "UV_FIND_LINKS" in os.environ:
        press("Install deep learning")
        seen["second_step"], _ = wait_for_the_outcome()
    seen["unloaded"] = utils.unloadPlugin("hyperflora")
    return seen


def main():
    try:
        (FOLDER / "seen.json").write_text(json.dumps(steps()))
    except Exception:  # noqa: BLE001 - QGIS would show it in a dialog and wait for ever
        traceback.print_exc(file=sys.__stderr__)
    os._exit(0)


QTimer.singleShot(500, main)
