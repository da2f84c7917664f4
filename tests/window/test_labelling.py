import shutil
from pathlib import Path

import numpy as np
import pytest
from desk import TRUTH, rows_of, type_into
from hyperflora.scripts.window import LEFT, on_screen, press, wait_until
from osgeo import gdal
from qgis import processing, utils
from qgis.core import QgsFeature, QgsFillSymbol, QgsGeometry, QgsPointXY, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtTest import QTest

CONTROL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier


def undo():
    press("z", CONTROL)


def redo():
    press("z", CONTROL | SHIFT)


def train_and_map(desk):
    desk.labelling.full_job.start.trigger()
    wait_until(lambda: not desk.labelling.full_job.job.running, 120)
    assert "Held-out accuracy: 100.0%" in desk.labelling.status.text()
    return QgsProject.instance().mapLayersByName("labels_map")[0]


def test_an_empty_dock_leads_to_the_first_label(desk):
    said = [desk.labelling.guide.text()]
    desk.add_image()
    said.append(desk.labelling.guide.text())
    desk.start_labels()
    said.append(desk.labelling.guide.text())
    desk.choose("Moss health and lichen")
    said.append(desk.labelling.guide.text())
    desk.draw_boxes([2], [6])
    assert [text.split()[0] for text in said] == ["Add", "Press", "Type", "Pick"]
    assert desk.labelling.guide.isHidden()
    assert desk.on_disk("class", "species", "is_plant", "image") == [
        ("Healthy moss", "Moss", True, None)
    ]


def test_every_tool_labels_the_pixels_that_were_meant(desk):
    desk.add_image()
    desk.start_labels("grass", "Bare soil", "shrub")
    assert desk.canvas.mapSettings().destinationCrs() != desk.image.crs()
    expected = np.zeros((60, 60), int)
    press("1"), press("g")
    for corner in ((2, 2), (10, 2), (30, 30)):
        desk.click(*corner)
    press(Qt.Key.Key_Backspace)
    desk.click(10, 8), desk.click(2, 8)
    desk.click(0, 0, Qt.MouseButton.RightButton)
    expected[2:8, 2:10] = 1
    desk.click(5, 20), desk.click(15, 20), desk.click(15, 30)
    press(Qt.Key.Key_Escape), press(Qt.Key.Key_Return)
    press("2"), press("f")
    desk.drag((22, 2), (30, 2), (30, 12), (22, 12))
    expected[2:12, 22:30] = 2
    press("o")
    desk.click(35.5, 40.5)
    expected[40, 35] = 3
    press("3"), press("w")
    desk.labelling.drawing.wand.slider.setValue(50)
    desk.click(6.5, 52.5)
    expected[50:56, 4:12] = 4
    desk.settle()
    np.testing.assert_array_equal(desk.label_mask(), expected)
    assert desk.on_disk("class", "is_plant") == [
        ("grass", True),
        ("Bare soil", False),
        ("Bare soil", False),
        ("shrub", True),
    ]
    assert [row[:3] for row in rows_of(desk.labelling.classes.table)] == [
        ("grass", "1", "48"),
        ("Bare soil", "2", "81"),
        ("shrub", "1", "48"),
    ]
    assert "5 separate places of grass" in desk.labelling.classes.hint.text()
    press("b")
    desk.drag((44, 10), (54, 20))
    box = desk.label_mask() == 5  # upright on the map, and so a little turned on the image
    assert box[12:18, 46:52].all() and box.sum() == pytest.approx(100, abs=8)
    press("l"), desk.click(25, 5)
    press("x"), desk.click(35.5, 40.5), desk.click(15, 35)
    assert desk.on_disk("class", "is_plant") == [("grass", True), *[("shrub", True)] * 3]
    assert desk.labelling.status.text() == "There is no label there."


def test_the_slider_reshapes_the_last_region_and_spares_other_labels(desk):
    desk.add_image()
    desk.start_labels("a", "b")
    desk.draw_boxes([2], [26])
    desk.labelling.drawing.wand.slider.setValue(50)
    press("w"), desk.click(30.5, 30.5)
    desk.settle()
    assert (desk.label_mask() == 2).sum() == 20 * 60 - 25
    QTest.keyClick(desk.labelling.drawing.wand.slider, Qt.Key.Key_Home)
    desk.settle()
    assert sorted(np.bincount(desk.label_mask().ravel())[1:].tolist()) == [0, 1, 25]
    undo()
    assert (desk.label_mask() == 2).sum() == 20 * 60 - 25


def test_undo_and_redo_reach_the_file_whichever_tool_edited(desk):
    desk.add_image()
    desk.start_labels("a", "b")
    layer, states = desk.session.store.layer, []

    def remember():
        QTest.qWait(20)
        assert not layer.isModified()
        states.append(
            (
                desk.on_disk("class", "colour"),
                desk.label_mask().tolist(),
                [c.name for c in desk.session.classes],
            )
        )

    remember()
    for column in (6, 26):
        desk.draw_boxes([2], [column]), remember()
    (
        layer.beginEditCommand("Move"),
        layer.translateFeature(1, 0, -10),
        layer.endEditCommand(),
        remember(),
    )
    layer.changeAttributeValue(2, layer.fields().lookupField("class"), "A"), remember()
    assert states[-1][0][0] == states[-1][0][1]
    type_into(desk.labelling.classes.table, 0, 0, "<b>&'=x"), remember()
    desk.choose("Merge into", "b"), remember()
    desk.choose("Delete with its labels"), remember()
    assert states[-1][0] == states[-1][2] == []
    history = states[:]
    assert all(one != two for one, two in zip(history, history[1:]))
    for key, expected in [*((undo, s) for s in history[-2::-1]), *((redo, s) for s in history[1:])]:
        key(), remember()
        assert states[-1] == expected
    undo(), layer.commitChanges(False), remember()  # saving by hand undoes nothing
    assert states[-1] == history[-2]
    utils.iface.actionToggleEditing().trigger(), remember()
    assert states[-1] == history[-2]


def test_a_crash_would_lose_no_label(desk):
    desk.add_image()
    desk.start_labels("a", "b", "c")
    desk.draw_boxes()
    # The files as they are at this moment, with the project never saved.
    desk.path = (
        Path(shutil.copytree(desk.folder, desk.folder.with_name("after_crash"))) / "labels.gpkg"
    )
    assert len(desk.on_disk("class")) == 9
    layer = QgsProject.instance().addMapLayer(QgsVectorLayer(str(desk.path)))
    before = desk.session.classes
    desk.labelling.choosers.labels.setLayer(layer)
    assert desk.session.store.layer is layer and desk.session.classes == before


def test_a_class_is_edited_in_the_list_or_in_the_style(desk):
    desk.add_image()
    desk.start_labels("a", "b")
    desk.draw_boxes([2], [6])
    table, layer = desk.labelling.classes.table, desk.session.store.layer
    type_into(table, 0, 0, " B ")
    assert "choose Merge" in desk.labelling.status.text()
    type_into(table, 0, 4, "Stipa")
    table.topLevelItem(0).setCheckState(3, Qt.CheckState.Unchecked)
    renderer = layer.renderer().clone()
    symbol = QgsFillSymbol()
    symbol.setColor(QColor("#123456"))
    renderer.updateCategorySymbol(0, symbol)
    layer.setRenderer(renderer)
    assert desk.on_disk("class", "species", "is_plant", "colour") == [
        ("a", "Stipa", False, "#123456")
    ]
    layer.rollBack()
    assert layer.setSubsetString("fid > 1")
    type_into(table, 0, 0, "c")
    assert "filtered" in desk.labelling.status.text()


def test_from_labels_by_preview_to_a_diversity_map(desk):
    desk.add_image()
    desk.start_labels("live", "x", "dead")
    table, preview = desk.labelling.classes.table, desk.labelling.preview
    type_into(table, 2, 4, "live")
    table.topLevelItem(1).setCheckState(3, Qt.CheckState.Unchecked)
    desk.draw_boxes(columns=[6])
    press("p")
    wait_until(lambda: "two classes" in preview.note.text())
    desk.draw_boxes(columns=[26, 46])
    desk.settle()
    seen = preview.answer["classes"]
    assert (seen < 0).sum() == 9 * 25 and (seen == TRUTH)[seen >= 0].mean() > 0.99
    preview.opacity.setValue(100)
    picture = desk.canvas.grab().toImage()
    shown = [
        picture.pixelColor(on_screen(desk.image, *at)).name()
        for at in ((15, 40), (35, 40), (8, 53))
    ]
    assert shown == [item.colour for item in desk.session.classes]
    press("u")
    assert desk.canvas.grab().toImage().pixelColor(on_screen(desk.image, 15, 40)).name() != shown[0]
    preview.answer["places"] = places = [[500_010, 4_999_990], [500_050, 4_999_950]]
    for place in places:
        press("n")
        centre = desk.canvas.mapSettings().mapToLayerCoordinates(desk.image, desk.canvas.center())
        assert centre.distance(QgsPointXY(*place)) < 0.01
    species = train_and_map(desk)
    names = {item.value: item.label for item in species.renderer().classes()}
    mapped = np.vectorize(names.get)(gdal.Open(species.source()).ReadAsArray())
    np.testing.assert_array_equal(mapped, np.array(["live", "x", "dead"])[TRUTH])
    diversity = processing.run("hyperflora:diversitymap", {"INPUT": species})
    assert (diversity["RICHNESS"], diversity["VEGETATION_COVER"]) == (1, pytest.approx(2 / 3))


def test_the_checks_name_the_hard_pair_and_the_wrong_label(desk):
    desk.add_image()
    desk.start_labels("a", "b", "c", "also a")
    desk.draw_boxes(rows=(2, 10, 18, 26))
    press("l"), press("2"), desk.click(48, 4)
    press("4"), desk.click(8, 4)
    desk.labelling.tabs.setCurrentIndex(1)
    desk.settle()
    pairs = rows_of(desk.labelling.checks.pairs)
    assert (
        pairs[0][:2] == ("a", "also a") and pairs[0][2].startswith("≈0.") and pairs[-1][2] == "2.00"
    )
    desk.labelling.tabs.setCurrentIndex(2)
    odd = desk.labelling.checks.odd
    assert rows_of(odd) == [("9", "b", "c")]
    QTest.mouseClick(odd.viewport(), LEFT, pos=odd.visualItemRect(odd.topLevelItem(0)).center())
    assert (
        on_screen(desk.image, 48.5, 4.5) - desk.canvas.viewport().rect().center()
    ).manhattanLength() < 12
    desk.labelling.tabs.setCurrentIndex(0)


def test_each_scan_keeps_its_own_labels(desk):
    first = desk.add_image("plot1/scan.tif", placed=False)
    desk.start_labels("a", "b", "c")
    desk.draw_boxes(columns=[6, 26])
    second = desk.add_image("plot2/scan.tif", placed=False, truth=np.full((60, 60), 2))
    assert desk.session.image is second
    assert desk.canvas.layers()[:2] == [desk.session.store.layer, second]
    press("3")
    for row in (2, 14, 40):
        desk.drag((6, row), (11, row), (11, row + 5), (6, row + 5))
    press("x"), desk.click(28, 4)
    desk.settle()
    assert [Path(tag).parent.name for (tag,) in desk.on_disk("image")] == ["plot1"] * 6 + [
        "plot2"
    ] * 3
    assert [row[2] for row in rows_of(desk.labelling.classes.table)] == ["75"] * 3
    desk.labelling.choosers.images.setLayer(first)
    desk.settle()
    assert first in desk.canvas.layers() and second not in desk.canvas.layers()
    desk.canvas.waitWhileRendering()
    picture = desk.canvas.grab().toImage()
    colours = [picture.pixelColor(on_screen(first, *at)) for at in ((28, 28), (8, 42))]
    assert [max(c.getRgb()[:3]) - min(c.getRgb()[:3]) > 50 for c in colours] == [True, False]
    mapped = gdal.Open(train_and_map(desk).source()).ReadAsArray()
    np.testing.assert_array_equal(mapped - 1, TRUTH)
    QgsProject.instance().removeMapLayer(second)
    desk.settle()
    assert "not in the project: 3 labels" in desk.labelling.classes.hint.text()


def test_any_polygon_layer_is_adopted_with_its_codes(desk):
    desk.add_image()
    old = QgsVectorLayer(
        "Polygon?crs=EPSG:4326&field=note:string&field=code:integer", "old", "memory"
    )
    feature = QgsFeature(old.fields())
    feature.setAttributes(["mine", 40])
    feature.setGeometry(
        QgsGeometry.fromWkt("POLYGON((15 45.1533, 15.0001 45.1533, 15.0001 45.1534, 15 45.1533))")
    )
    old.dataProvider().addFeature(feature)
    desk.labelling.choosers.labels.setLayer(QgsProject.instance().addMapLayer(old))
    assert desk.labelling.choosers.field.currentField() == "code"
    desk.answer_file_dialog("cube.tif.gpkg").write_text("precious")
    desk.labelling.choosers.adopt.trigger()
    assert "is not replaced" in desk.labelling.status.text()
    desk.path = desk.answer_file_dialog("adopted.gpkg")
    desk.labelling.choosers.adopt.trigger()
    wait_until(lambda: desk.session.ready)
    desk.choose("Meadow restoration stages")
    desk.draw_boxes([2], [26])
    desk.settle()
    assert desk.on_disk("class", "code", "note") == [
        ("40", 40, "mine"),
        ("Stage 0: active patch", 41, None),
    ]
    assert rows_of(desk.labelling.classes.table)[1][2] == "25"
    assert old.featureCount() == 1


def test_envi_rois_join_the_labels_as_one_step(desk):
    desk.add_image()
    ring = "<Polygon><Exterior><LinearRing><Coordinates>3 2 9 2 9 6 3 6 3 2</Coordinates></LinearRing></Exterior></Polygon>"
    region = f'<Region name="moss" color="0,128,0"><GeometryDef><CoordSysStr>none</CoordSysStr>{ring}</GeometryDef></Region>'
    desk.answer_file_dialog("rois.xml", "getOpenFileName").write_text(
        f"<RegionsOfInterest>{region}</RegionsOfInterest>"
    )
    desk.path = desk.answer_file_dialog("labels.gpkg")
    desk.labelling.choosers.rois.trigger()
    wait_until(lambda: desk.session.classes)
    assert desk.on_disk("class", "colour") == [("moss", "#008000")]
    assert desk.label_mask()[2:6, 3:9].sum() == desk.label_mask().sum() == 24
    desk.labelling.choosers.rois.trigger()
    wait_until(lambda: desk.labelling.status.text() == "Imported 0 new labels.")
    desk.labelling.drawing.undo.trigger()
    QTest.qWait(20)
    assert desk.on_disk("class") == [] and not desk.session.classes
