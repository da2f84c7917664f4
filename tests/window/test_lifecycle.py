import signal

import numpy as np
import pytest
from desk import Desk, rows_of, type_into
from hyperflora.scripts.window import press, start_plugin, wait_until
from qgis import utils
from qgis.core import QgsProject
from qgis.gui import QgsMapTool
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QDockWidget, QToolBar

ENDINGS = {
    "remove the image": lambda desk: QgsProject.instance().removeMapLayer(desk.image),
    "remove the labels": lambda desk: QgsProject.instance().removeMapLayer(
        desk.session.store.layer
    ),
    "close the project": lambda desk: QgsProject.instance().clear(),
    "close the docks": lambda desk: [dock.close() for dock in desk.workspace.docks.values()],
    "unload the plugin": lambda desk: utils.unloadPlugin("hyperflora"),
}


def ours(kind):
    found = utils.iface.mainWindow().findChildren(kind)
    return [
        item
        for item in found
        if "HyperFlora" in item.objectName() or "hyperflora" in type(item).__module__
    ]


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_end_during_a_preview_leaves_nothing_behind(desk, ending):
    items = len(desk.canvas.scene().items())
    desk.add_image()
    desk.start_labels("a", "b", "c")
    desk.draw_boxes([2])
    press("p")
    wait_until(lambda: desk.labelling.preview.overlay)
    press("g"), desk.click(5, 30), desk.click(9, 35)
    desk.canvas.zoomOut()
    wait_until(lambda: desk.session.assistant.busy)
    processes = [desk.session.assistant.child, desk.workspace.pixels.child]
    ENDINGS[ending](desk)
    QTest.qWait(500)
    # The spectra dock still has an image to read when only the labels go.
    assert [child.alive for child in processes] == [False, ending == "remove the labels"]
    assert desk.session.assistant.child is None
    assert "hyperflora" not in type(desk.canvas.mapTool()).__module__
    assert len(desk.canvas.scene().items()) == items
    assert len(desk.on_disk("class")) == 3
    press("p"), press("w")
    assert "hyperflora" not in type(desk.canvas.mapTool()).__module__
    if ending == "unload the plugin":
        assert ours(QDockWidget) == ours(QToolBar) == ours(QgsMapTool) == []


def test_closing_the_project_ends_the_full_job(desk):
    desk.add_image()
    desk.start_labels("a", "b", "c")
    desk.draw_boxes()
    desk.labelling.full_job.start.trigger()
    wait_until(lambda: desk.plugin.engine.busy)
    (child,) = desk.plugin.engine.busy
    QgsProject.instance().clear()
    QTest.qWait(300)
    assert not child.alive and not QgsProject.instance().mapLayers()
    assert not list(desk.folder.glob("labels_map*"))


def test_a_killed_engine_is_reported_and_the_next_click_works(desk):
    desk.add_image()
    desk.start_labels("a")
    press("o")
    desk.settle()
    process = desk.workspace.pixels.child.process
    process.send_signal(signal.SIGSTOP)
    desk.click(3.5, 3.5)
    process.kill()
    wait_until(lambda: "was killed" in desk.labelling.status.text())
    desk.click(3.5, 3.5)
    wait_until(lambda: desk.on_disk("class"))


def test_the_docks_return_with_the_project(desk, monkeypatch):
    desk.add_image("other.tif")
    desk.add_image()
    desk.labelling.choosers.images.setLayer(desk.image)
    desk.start_labels("a", "b", "not drawn yet")
    desk.draw_boxes([2], [6, 26])
    desk.labelling.drawing.wand.slider.setValue(33)
    desk.spectra.picker.action().trigger()
    desk.click(3.5, 9.5)
    desk.settle()
    type_into(desk.spectra.pins.table, 0, 0, "leaf")
    desk.spectra.view.setCurrentIndex(2)
    desk.spectra.plot.selected.emit(400, 420)
    desk.settle()
    before = (
        rows_of(desk.labelling.classes.table),
        [(line.name, line.y) for line in desk.spectra.plot.lines],
    )
    assert QgsProject.instance().write(str(desk.folder / "project.qgz"))
    QgsProject.instance().clear()
    assert not desk.spectra.plot.lines
    utils.unloadPlugin("hyperflora")
    plugin = start_plugin()
    utils.iface.addProject(str(desk.folder / "project.qgz"))
    assert [switch.isChecked() for switch in plugin.docks.actions] == [True, True, False]
    desk = Desk(plugin, desk.folder, monkeypatch)
    desk.settle()
    assert (desk.session.image.name(), desk.session.store.current) == ("cube", "b")
    assert desk.labelling.drawing.wand.tolerance == 3.3
    after = (
        rows_of(desk.labelling.classes.table),
        [(line.name, line.y) for line in desk.spectra.plot.lines],
    )
    np.testing.assert_equal(after, before)
    assert desk.spectra.plot.shades[0].spans == ((395, 425),)
    assert not QgsProject.instance().isDirty()


def test_the_docks_fit_in_350_pixels(desk):
    desk.add_image("an image with a long name that must not widen the dock it is listed in.tif")
    desk.start_labels("a class with a long name that must not widen the dock it is listed in")
    press("w")
    desk.labelling.status.warn("A long message. " * 20)
    for dock in desk.workspace.docks.values():
        assert dock.minimumSizeHint().width() <= 350
