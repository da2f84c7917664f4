"""The label layer among QGIS's own ways of editing, and in projects that move."""

import shutil

import pytest
from desk import rows_of
from hyperflora.scripts.window import press
from qgis import utils
from qgis.core import Qgis, QgsFeature, QgsField, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QMetaType, Qt
from qgis.PyQt.QtTest import QTest


def undo():
    press("z", Qt.KeyboardModifier.ControlModifier)
    QTest.qWait(20)


@pytest.fixture
def layer(desk):
    """With two labels of the class a."""
    desk.add_image()
    desk.start_labels("a", "b")
    desk.draw_boxes([2, 14], [6])
    return desk.session.store.layer


def test_undo_restores_deleted_labels_beside_a_virtual_field(desk, layer):
    layer.addExpressionField("$area", QgsField("area", QMetaType.Type.Double))
    before = desk.label_mask().tolist()
    desk.choose("Delete with its labels")
    assert desk.on_disk("class") == []
    undo()
    assert (desk.on_disk("class"), desk.label_mask().tolist()) == ([("a",)] * 2, before)


def test_nothing_is_deleted_where_undo_could_not_work(desk, layer):
    layer.rollBack()
    assert QgsProject.instance().setTransactionMode(Qgis.TransactionMode.AutomaticGroups)
    desk.choose("Delete with its labels")
    assert len(desk.on_disk("class")) == 2 and "Local Edit Buffer" in desk.labelling.status.text()
    layer.rollBack()
    QgsProject.instance().setTransactionMode(Qgis.TransactionMode.Disabled)


def test_undo_restores_a_deleted_column(desk, layer):
    layer.deleteAttribute(layer.fields().indexOf("class"))
    QTest.qWait(20)
    assert "class" not in layer.dataProvider().fields().names()
    undo(), undo()
    assert desk.on_disk("class") == [("a",)]


def test_undo_spares_a_label_that_came_by_another_way(desk, layer):
    other = QgsVectorLayer(layer.source())
    feature = QgsFeature(next(other.getFeatures()))
    feature.setAttributes([None, "b"])
    assert other.dataProvider().addFeature(feature)
    desk.draw_boxes([26], [6])
    undo()
    assert desk.on_disk("class") == [("a",), ("a",), ("b",)]


def test_an_edit_in_the_attribute_table_holds_for_the_whole_class(desk, layer):
    layer.changeAttributeValue(2, layer.fields().indexOf("is_plant"), False)
    QTest.qWait(20)
    colour = desk.session.classes[0].colour
    for id in (1, 2):
        layer.changeAttributeValue(id, layer.fields().indexOf("class"), "litter")
    QTest.qWait(20)
    assert desk.on_disk("class", "is_plant", "colour") == [("litter", False, colour)] * 2
    assert [item.name for item in desk.session.classes] == ["litter", "b"]


def test_with_the_dock_closed_edits_can_be_discarded(desk, layer):
    desk.workspace.docks["labelling"].close()
    assert not layer.isEditable()
    layer.startEditing(), layer.deleteFeatures([1, 2])
    QTest.qWait(20)
    layer.rollBack()
    assert len(desk.on_disk("class")) == 2


def test_a_double_click_of_the_wand_makes_one_label(desk, layer):
    press("w"), desk.click(30.5, 30.5), desk.click(30.5, 30.5)
    desk.settle()
    assert len(desk.on_disk("class")) == 3


def test_bad_bands_go_to_the_image_that_is_labelled(desk, layer):
    first = desk.image
    desk.add_image("on top.tif")
    desk.draw_boxes([26], [6])
    desk.settle()
    assert desk.spectra.controls.bands.layer is first


def test_a_copied_project_keeps_the_labels_of_its_scans(desk):
    desk.add_image("plot1/scan.tif", placed=False)
    desk.start_labels("a")
    desk.draw_boxes([2], [6])
    assert QgsProject.instance().write(str(desk.folder / "project.qgz"))
    QgsProject.instance().clear()
    copy = shutil.copytree(desk.folder, desk.folder.with_name("site copy"))
    utils.iface.addProject(str(copy / "project.qgz"))
    desk.settle()
    assert rows_of(desk.labelling.classes.table)[0][:3] == ("a", "1", "25")


def test_layers_whose_files_are_missing_can_be_repaired(desk, layer):
    for broken in (desk.image, layer):
        source, provider = broken.source(), broken.providerType()
        desk.labelling.restore({})
        broken.setDataSource(str(desk.folder / "gone"), broken.name(), provider)
        desk.labelling.restore({"image": desk.image.id(), "labels": layer.id()})
        QgsProject.instance().layersAdded.emit([])
        desk.settle()
        assert not desk.session.ready and desk.labelling.guide.text()
        broken.setDataSource(source, broken.name(), provider)
        desk.settle()
        assert desk.session.ready
