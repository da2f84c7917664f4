"""What a user does at the docks, and a small image whose truth is known."""

import numpy as np
from hyperflora.scripts.window import LEFT, drag, on_screen, press, wait_until
from osgeo import gdal, ogr, osr
from qgis import utils
from qgis.core import QgsCoordinateReferenceSystem, QgsProject, QgsRasterLayer
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QFileDialog

NM = np.arange(400, 1000, 10.0)
PLACE = (500_000, 1, 0, 5_000_000, 0, -1)
SPECTRA = np.array([0.05 + 0.45 * (NM > 700), 0.1 + NM / 4000, 0.4 - NM / 4000])
TRUTH = np.tile(np.arange(60) // 20, (60, 1))  # upright stripes
TRUTH[50:56, 4:12] = 2  # and a patch for the wand


class Desk:
    def __init__(self, plugin, folder, monkeypatch):
        self.plugin, self.folder, self._patch = plugin, folder, monkeypatch.setattr
        self.canvas = utils.iface.mapCanvas()
        for switch in plugin.docks.actions[:2]:
            if not switch.isChecked():
                switch.trigger()
        self.workspace = plugin.docks.workspace
        self.labelling, self.spectra = self.workspace.labelling, self.workspace.spectra
        self.session = self.workspace.session

    def add_image(self, name="cube.tif", placed=True, truth=TRUTH, nm=NM):
        """With a placed image, the map is in another CRS."""
        noise = np.random.default_rng(0).normal(0, 0.003, (len(NM), *truth.shape))
        self.values = (SPECTRA[truth].transpose(2, 0, 1) + noise).astype("float32")
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        size = *truth.shape[::-1], len(NM)
        dataset = gdal.GetDriverByName("GTiff").Create(str(path), *size, gdal.GDT_Float32)
        if placed:
            dataset.SetGeoTransform(PLACE)
            dataset.SetProjection("EPSG:32633")
        dataset.WriteRaster(0, 0, *size[:2], self.values.tobytes())
        for band, wavelength in enumerate(nm, 1):
            dataset.GetRasterBand(band).SetMetadataItem("wavelength", str(wavelength))
        dataset = None
        self.image = QgsProject.instance().addMapLayer(QgsRasterLayer(str(path), path.stem))
        QTest.qWait(30)
        if placed:
            QgsProject.instance().setCrs(QgsCoordinateReferenceSystem("EPSG:32632"))
        self.canvas.setExtent(
            self.canvas.mapSettings()
            .layerExtentToOutputExtent(self.image, self.image.extent())
            .scaled(1.1)
        )
        self.settle()
        return self.image

    def answer_file_dialog(self, name, kind="getSaveFileName"):
        self._patch(QFileDialog, kind, lambda *a, **k: (str(self.folder / name), ""))
        return self.folder / name

    def start_labels(self, *classes):
        self.path = self.answer_file_dialog("labels.gpkg")
        self.labelling.choosers.new.trigger()
        for name in classes:
            self.labelling.classes.entry.setText(name)
            QTest.keyClick(self.labelling.classes.entry, Qt.Key.Key_Return)

    def click(self, column, row, button=LEFT):
        QTest.mouseClick(self.canvas.viewport(), button, pos=on_screen(self.image, column, row))

    def drag(self, *pixels):
        drag(self.canvas.viewport(), [on_screen(self.image, *pixel) for pixel in pixels])

    def draw_boxes(self, rows=(2, 14, 26), columns=(6, 26, 46)):
        """Five by five pixels each, with the class of their stripe."""
        press("f")
        for x in columns:
            press(str(x // 20 + 1))
            for y in rows:
                self.drag((x, y), (x + 5, y), (x + 5, y + 5), (x, y + 5))

    def settle(self):
        """Until the engine has answered everything."""
        helpers = self.workspace.pixels, self.session.assistant
        QTest.qWait(300)
        while any(helper.busy for helper in helpers):
            wait_until(lambda: not any(helper.busy for helper in helpers))
            QTest.qWait(200)

    def on_disk(self, *fields):
        """The label file's rows, read without QGIS."""
        source = ogr.Open(str(self.path))
        return [tuple(row[field] for field in fields) for row in source.GetLayer()]

    def label_mask(self):
        """Each pixel's label number on disk, or 0."""
        raster = gdal.GetDriverByName("MEM").Create("", 60, 60, 1, gdal.GDT_Int32)
        raster.SetGeoTransform(PLACE)
        raster.SetSpatialRef(osr.SpatialReference(self.image.crs().toWkt()))
        source = ogr.Open(str(self.path))
        rows = source.ExecuteSQL(f'SELECT geom, fid + 0 AS n FROM "{self.path.stem}"')
        gdal.RasterizeLayer(raster, [1], rows, options=["ATTRIBUTE=n"])
        source.ReleaseResultSet(rows)
        return raster.ReadAsArray()

    def choose(self, *titles):
        """From the menu of the class list."""
        menu = self.labelling.classes.menu
        menu.aboutToShow.emit()
        for title in titles:
            command = next(a for a in menu.actions() if a.text() == title)
            menu = command.menu()
        command.trigger()


def rows_of(table):
    items = map(table.topLevelItem, range(table.topLevelItemCount()))
    return [tuple(item.text(column) for column in range(table.columnCount())) for item in items]


def type_into(table, row, column, text):
    """Double-click a cell and type."""
    table.showColumn(column)
    cell = table.visualRect(table.model().index(row, column)).center()
    QTest.mouseClick(table.viewport(), LEFT, pos=cell)
    QTest.mouseDClick(table.viewport(), LEFT, pos=cell)
    editor = table.indexWidget(table.model().index(row, column))
    editor.setText(text)
    QTest.keyClick(editor, Qt.Key.Key_Return)
    QTest.qWait(20)
