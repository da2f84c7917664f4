from dataclasses import replace

import numpy as np
import pytest
from desk import rows_of
from hyperflora.scripts.fusion_files import NAMES, add_fusion, simulated_fusion
from hyperflora.scripts.window import LEFT, drag, move, on_screen, start_plugin, wait_until
from hyperflora.ui.weights.relief import ramp
from osgeo import gdal
from qgis import processing, utils
from qgis.core import QgsCoordinateReferenceSystem, QgsProject
from qgis.PyQt.QtCore import QPoint, QPointF, Qt
from qgis.PyQt.QtGui import QImage, QWheelEvent
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication

PARTS = simulated_fusion(40, 60)
# A block of 0.9 in the north-east, on a plain of 0.1.
BLOCK = np.full((40, 60), 0.1, "float32")
BLOCK[4:16, 40:56] = 0.9
BLOCKS = {"weights": np.array([BLOCK, 1 - BLOCK])}


@pytest.fixture
def panel(desk):
    docks = desk.workspace.docks
    for name, dock in docks.items():
        dock.setUserVisible(name == "weights")
    utils.iface.mainWindow().resizeDocks([docks["weights"]], [360], Qt.Orientation.Vertical)
    yield desk.workspace.weights
    if plugin := utils.plugins.get("hyperflora"):
        plugin.docks.workspace.docks["weights"].close()


def load(desk, parts=PARTS, *more):
    """The map is in another CRS."""
    layers = add_fusion(parts, desk.folder, *more)
    QTest.qWait(50)
    wait_until(lambda: desk.workspace.weights.fusion)
    QgsProject.instance().setCrs(QgsCoordinateReferenceSystem("EPSG:32632"))
    desk.canvas.zoomToFullExtent()
    return layers


def hover(desk, layer, column, row):
    move(desk.canvas.viewport(), on_screen(layer, column + 0.5, row + 0.5))
    wait_until(lambda: not desk.workspace.pixels.busy)


def click_member(panel, index):
    cell = panel.members.visualItemRect(panel.members.topLevelItem(index)).center()
    QTest.mouseClick(panel.members.viewport(), LEFT, pos=cell)


def level_at(view, point):
    """Where the colour on the screen lies on the ramp."""
    colour = view.grab().toImage().pixelColor(QPointF(point).toPoint()).getRgb()[:3]
    return np.abs(ramp() - colour).sum(axis=1).argmin() / 255


def test_it_says_what_to_do_until_there_are_weights(desk, panel):
    desk.add_image()
    assert "No weights in this project" in panel.view.text() and not panel.members.isVisible()
    layers = load(desk, {"weights": PARTS["weights"]})
    assert not panel.view.text() and "members' maps" in panel.hint.text()
    add_fusion({"members": PARTS["members"]}, desk.folder, "another run")
    QTest.qWait(50)
    assert panel.hint.isVisible()
    add_fusion({"members": PARTS["members"]}, desk.folder)
    wait_until(lambda: not panel.hint.isVisible())
    QgsProject.instance().removeMapLayer(layers["weights"])
    wait_until(lambda: "No weights" in panel.view.text())


def test_hovering_reads_out_every_member(desk, panel):
    layers = load(desk)
    hover(desk, layers["weights"], 45, 10)
    weights, predictions = PARTS["weights"][:, 10, 45], PARTS["members"][:, 10, 45]
    *rows, fused = rows_of(panel.members)
    assert tuple(row[0] for row in rows) == NAMES
    expected = np.array([np.nanmean(PARTS["weights"], axis=(1, 2)), weights, predictions]).T
    assert np.array([row[1:] for row in rows], float) == pytest.approx(expected, abs=6e-4)
    assert float(fused[3]) == pytest.approx(weights @ predictions, abs=6e-4)
    click_member(panel, 3), click_member(panel, 5)
    assert panel.view.relief.name == NAMES[3]
    assert panel.view.marker == pytest.approx((45.5 / 60, 10.5 / 40, weights[3]))
    QgsProject.instance().removeMapLayer(layers["members"])
    hover(desk, layers["weights"], 30, 30)
    assert rows_of(panel.members)[0][2:] == (f"{PARTS['weights'][0, 30, 30]:.3f}", "")
    hover(desk, layers["weights"], 1, 1)
    assert panel.view.marker is None and rows_of(panel.members)[0][2:] == ("", "")


@pytest.mark.parametrize("upside_down", [False, True])
def test_the_surface_and_the_map_show_the_weights_where_they_are(desk, panel, upside_down):
    if upside_down:
        load(desk, {"weights": BLOCKS["weights"][:, ::-1]}, "a", (500_000, 1, 0, 4_999_960, 0, 1))
    else:
        load(desk, BLOCKS)
    click_member(panel, 0)
    view, relief = panel.view, panel.view.relief
    assert relief.span == (0, 1) and list(relief.site["north"]) == [0, -1]
    box = view.figure(relief).map
    assert box.left() >= view.figure(relief).surface.right()
    for across, down, level in ((0.8, 0.25, 0.9), (0.8, 0.75, 0.1), (0.2, 0.25, 0.1)):
        on_map = box.topLeft() + QPointF(across * box.width(), down * box.height())
        assert level_at(view, on_map) == pytest.approx(level, abs=0.01)
    # From any side, the block's top hides the plain that lies behind it.
    for _ in range(4):
        drag(view, [QPoint(100, 100), QPoint(280, 100)])
        top = view.figure(relief).project(relief.point(0.8, 0.25, 0.9))[0]
        assert level_at(view, QPointF(*top)) == pytest.approx(0.9, abs=0.03)


def test_the_mouse_turns_zooms_pans_and_resets(desk, panel):
    load(desk)
    view, start = panel.view, panel.view.camera

    def place(across, down):
        return view.figure(view.relief).project(view.relief.point(across, down, 0))[0]

    front, picture = place(0.5, 1), view.grab().toImage()
    drag(view, [QPoint(100, 100), QPoint(120, 100), QPoint(140, 100)])
    assert place(0.5, 1)[0] > front[0] and view.grab().toImage() != picture
    drag(view, [QPoint(100, 100), QPoint(100, 900)])
    assert view.camera == replace(start, turn=(start.turn + 20) % 360, tilt=90)
    fixed, width = place(0.7, 0.4), np.hypot(*place(0, 0) - place(1, 0))
    still = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
    wheel = QWheelEvent(QPointF(*fixed), QPointF(), QPoint(), QPoint(0, 240), *still, False)
    QApplication.sendEvent(view, wheel)
    assert place(0.7, 0.4) == pytest.approx(fixed)
    assert np.hypot(*place(0, 0) - place(1, 0)) == pytest.approx(1.44 * width)
    right = Qt.MouseButton.RightButton
    QTest.mousePress(view, right, pos=QPoint(100, 100))
    move(view, QPoint(130, 90), right)
    QTest.mouseRelease(view, right, pos=QPoint(130, 90))
    assert place(0.7, 0.4) - fixed == pytest.approx([30, -10])
    QTest.mouseDClick(view, LEFT)
    QTest.keyClick(view, Qt.Key.Key_Down)
    assert view.camera == start.turned(0, 5)


@pytest.mark.parametrize("shape", [(1, 1), (1, 700), (500, 400)])
def test_equal_weights_on_any_grid(desk, panel, shape):
    load(desk, {"weights": np.full((2, *shape), 0.5, "float32")})
    panel.stretch.trigger()
    low, high = panel.view.relief.span
    assert low <= 0.5 <= high <= low + 0.011
    assert rows_of(panel.members)[0][1] == "0.500" and not panel.view.grab().isNull()


def test_a_file_that_is_no_weights_is_explained(desk, panel):
    add_fusion({"weights": 3 * PARTS["weights"]}, desk.folder)
    wait_until(lambda: "does not hold weights" in panel.view.text())


def test_the_dominant_model_becomes_a_layer_once(desk, panel):
    load(desk)
    project = QgsProject.instance()
    for _ in range(2):
        panel.dominant.trigger()
        wait_until(lambda: not panel.job.running)
    (layer,) = project.mapLayersByName("Dominant model")
    assert tuple(item.label for item in layer.renderer().classes())[:5] == NAMES
    expected = np.where(np.isnan(PARTS["weights"][0]), 0, PARTS["weights"].argmax(axis=0) + 1)
    assert (gdal.Open(layer.source()).ReadAsArray() == expected).all()


def test_export(desk, panel):
    load(desk)
    for command, name in ((panel.export_one, "one"), (panel.export_all, "all")):
        desk.answer_file_dialog(name)
        command.trigger()
    one, everyone = (QImage(str(desk.folder / f"{name}.png")) for name in ("one", "all"))
    assert (everyone.width(), everyone.height()) == (2 * one.width(), 3 * one.height())
    row, column = divmod(NAMES.index(panel.view.relief.name), 2)
    assert everyone.copy(one.rect().translated(column * one.width(), row * one.height())) == one
    assert everyone.copy(one.rect().translated(0, 2 * one.height())) != one
    desk.answer_file_dialog("missing/x.png")
    panel.export_one.trigger()
    assert "could not be written" in panel.status.text()


def test_it_returns_with_the_project_and_unloads_during_a_job(desk, panel):
    load(desk, PARTS, "first"), load(desk, BLOCKS, "second")
    assert panel.layer.name() == "second_weights"
    panel.chooser.setCurrentIndex(1)
    wait_until(lambda: panel.fusion)
    click_member(panel, 2)
    panel.stretch.trigger()
    drag(panel.view, [QPoint(100, 100), QPoint(160, 120)])
    before = panel.layer.name(), panel.view.relief.name, panel.view.relief.span, panel.view.camera
    assert QgsProject.instance().write(str(desk.folder / "project.qgz"))
    panel.dominant.trigger()
    child = desk.workspace.pixels.child
    utils.unloadPlugin("hyperflora")
    move(desk.canvas.viewport(), QPoint(50, 50))
    QTest.qWait(300)
    assert not child.alive and not QgsProject.instance().mapLayersByName("Dominant model")
    plugin = start_plugin()
    utils.iface.addProject(str(desk.folder / "project.qgz"))
    assert [switch.isChecked() for switch in plugin.docks.actions] == [False, False, True]
    panel = plugin.docks.workspace.weights
    wait_until(lambda: panel.fusion)
    view = panel.view
    assert (panel.layer.name(), view.relief.name, view.relief.span) == before[:3]
    assert vars(view.camera) == vars(before[3]) and not QgsProject.instance().isDirty()


def test_it_shows_what_the_toolbox_made(desk, panel):
    files = {"OUTPUT": str(desk.folder / "cube.tif"), "PLOTS": str(desk.folder / "plots.gpkg")}
    processing.run("hyperflora:simulatesurvey", {"SIZE": 250, "BANDS": 8, **files})
    outputs = dict.fromkeys(("OUTPUT", "WEIGHTS", "MEMBER_MAPS"), "TEMPORARY_OUTPUT")
    inputs = {"INPUT": files["OUTPUT"], "PLOTS": files["PLOTS"], "FIELD": "Bare soil"}
    made = processing.runAndLoadResults(
        "hyperflora:ensemblemap", {**inputs, "MEMBERS": ["kriging", "pls"], **outputs}
    )
    wait_until(lambda: panel.fusion)
    desk.canvas.zoomToFullExtent()
    hover(desk, panel.layer, 2, 3)
    fused = gdal.Open(made["OUTPUT"]).ReadAsArray()[0, 3, 2]
    assert float(rows_of(panel.members)[2][3]) == pytest.approx(fused, abs=0.01)


def test_it_fits_in_350_pixels(desk, panel):
    load(desk, BLOCKS, "a long name that must not widen the dock it is listed in " * 2)
    assert desk.workspace.docks["weights"].minimumSizeHint().width() <= 350
