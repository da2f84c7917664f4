"""Choosing the image and the labels: a new file, an adopted layer or ENVI's regions."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis import utils
from qgis.core import Qgis, QgsMapLayer, QgsProject, QgsRasterLayer, QgsVectorLayer
from qgis.gui import QgsFieldComboBox, QgsMapLayerComboBox
from qgis.PyQt.QtCore import QSignalBlocker
from qgis.PyQt.QtWidgets import QFileDialog, QFormLayout, QSizePolicy, QWidget

from ...hyperflora_core.errors import UserError, counted
from ...hyperflora_core.legend import CLASS_FIELDS
from ..job import Job
from ..layers import add_above, file_of, is_image, is_scan, moved, project_images
from ..widgets import Note, action, button, free_name, icon_button, row
from .layout import class_key, class_of, create_label_file, in_label_layout
from .session import Session


def _open(path: str) -> QgsVectorLayer:
    options = QgsVectorLayer.LayerOptions()
    options.skipCrsValidation = True  # the labels of scans have none
    return QgsVectorLayer(path, Path(path).stem, "ogr", options)


class Choosers(QWidget):
    def __init__(self, session: Session, status: Note) -> None:
        super().__init__()
        self._session, self._status = session, status
        self.job = Job(status.warn)
        self.images, self.labels, self.field = (
            QgsMapLayerComboBox(),
            QgsMapLayerComboBox(),
            QgsFieldComboBox(),
        )
        for box, kind in (
            (self.images, Qgis.LayerFilter.RasterLayer),
            (self.labels, Qgis.LayerFilter.PolygonLayer),
        ):
            box.setFilters(kind)
            box.setAllowEmptyLayer(True)
            box.setLayer(None)
            box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.images.layerChanged.connect(self._take_image)
        self.labels.layerChanged.connect(self._take_labels)
        self.new = action(
            self,
            "New labels…",
            self._create,
            "mActionNewGeoPackageLayer",
            "A GeoPackage that is saved as you draw.",
        )
        self.rois = action(
            self,
            "Import ENVI ROIs…",
            self._import_rois,
            "mActionSharingImport",
            "Adds the regions of an ROI file (.xml) to the labels.",
        )
        self.adopt = action(self, "Adopt a copy…", self._adopt)
        self._adoption = row(self.field, button(self.adopt), wide=0)
        self._form = QFormLayout(self)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._form.addRow("Image", self.images)
        self._form.addRow(
            "Labels", row(self.labels, *map(icon_button, (self.new, self.rois)), wide=0)
        )
        self._form.addRow("Class field", self._adoption)
        self._take_labels(None)
        self._take_image(None)

    @property
    def adopting(self) -> bool:
        layer = self.labels.currentLayer()
        return layer is not None and layer.isValid() and self._session.store is None

    def list_images(self) -> None:
        """Leave out maps of one band, and start with the cube that has most."""
        current = self._session.image
        with QSignalBlocker(self.images):
            layers = QgsProject.instance().mapLayers().values()
            self.images.setExceptedLayerList([layer for layer in layers if not is_image(layer)])
            self.images.setLayer(current)
        if current is None:
            self.images.setLayer(max(project_images(), key=QgsRasterLayer.bandCount, default=None))
        if self._session.store is None:  # its file may have been found again
            self._take_labels(self.labels.currentLayer())

    def _like_scans(self, layers: list[QgsMapLayer]) -> list[QgsRasterLayer]:
        image = self._session.image
        if image is None or not is_scan(image):
            return []
        return [
            x for x in layers if is_image(x) and is_scan(x) and x.bandCount() == image.bandCount()
        ]

    def follow_top_scan(self) -> None:
        """Scans lie on one another, so labels must go to the one that is seen."""
        scans = self._like_scans(utils.iface.mapCanvas().layers())
        if scans and scans[0] is not self._session.image:
            with QSignalBlocker(self.images):
                self.images.setLayer(scans[0])
            self._session.set_image(scans[0])

    def _take_image(self, image: QgsRasterLayer | None) -> None:
        if image is not self._session.image:
            self._session.set_image(image)
        root = QgsProject.instance().layerTreeRoot()
        for scan in self._like_scans(project_images()):
            if (node := root.findLayer(scan)) is not None:
                if scan is image:
                    node.setItemVisibilityCheckedParentRecursive(True)
                else:
                    node.setItemVisibilityChecked(False)
        for command in (self.new, self.rois):
            command.setEnabled(self._session.image is not None)

    def _take_labels(self, layer: QgsVectorLayer | None) -> None:
        own = layer is not None and in_label_layout(layer)
        store = self._session.store
        if not (store and store.layer is layer):
            self._session.set_labels(layer if own else None)
        if layer is not None and not own and layer is not self.field.layer():
            self.field.setLayer(layer)
            names = {name.lower(): name for name in layer.fields().names()}
            likely = (names[name] for name in CLASS_FIELDS if name in names)
            self.field.setField(next(likely, [*names.values(), ""][-2 if names else 0]))
        for widget in (self._adoption, self._form.labelForField(self._adoption)):
            widget.setVisible(self.adopting)

    def _new_file(self, stem: str, beside: Path) -> Path | None:
        name, _ = QFileDialog.getSaveFileName(
            self,
            "Save the labels as",
            str(free_name(f"{stem}_labels", ".gpkg", beside)),
            "GeoPackage (*.gpkg)",
            options=QFileDialog.Option.DontConfirmOverwrite,
        )
        path = Path(name if name.lower().endswith(".gpkg") else f"{name}.gpkg")
        if name and path.exists():
            raise UserError(
                f"{path.name} exists and is not replaced. Choose a new name, or add that file to "
                "the project and pick it under Labels."
            )
        return path if name else None

    def _use(self, path: str) -> None:
        layer = _open(path)
        add_above(layer, None)
        self.labels.setLayer(layer)

    def _create(self) -> None:
        image = self.images.currentLayer()
        with self._status.reporting():
            if path := self._new_file(file_of(image).stem, file_of(image)):
                create_label_file(path, image.crs())
                self._use(str(path))

    def _run(self, parameters: dict[str, Any], done: Any) -> None:
        if self.job.running:
            raise UserError("An import is running. Wait until it ends.")
        image = self._session.image
        self.job.run("importlabels", {"IMAGE": image and image.id(), **parameters}, done)
        self._status.say("Importing…")

    def _adopt(self) -> None:
        original = self.labels.currentLayer()
        node = QgsProject.instance().layerTreeRoot().findLayer(original)
        with self._status.reporting():
            beside = file_of(self._session.image or original)
            if path := self._new_file(Path(original.name()).name, beside):
                parameters = {
                    "INPUT": original.id(),
                    "FIELD": self.field.currentField(),
                    "OUTPUT": str(path),
                }
                self._run(parameters, self._adopted)
                if node is not None:
                    node.setItemVisibilityChecked(False)

    def _adopted(self, results: dict[str, Any]) -> None:
        self._use(results["OUTPUT"])
        self._status.say(
            f"Copied {counted(results['LABELS'], 'label')}. The original is unchanged."
        )

    def _import_rois(self) -> None:
        image = self.images.currentLayer()
        name, _ = QFileDialog.getOpenFileName(
            self, "ENVI regions of interest", str(file_of(image).parent), "ENVI ROI (*.xml *.XML)"
        )
        if name and self._session.store is None:
            self._create()
        store = self._session.store
        if not (name and store):
            return

        def add(results: dict[str, Any]) -> None:
            with self._status.reporting():
                if store is not self._session.store or image is not self._session.image:
                    raise UserError("The image or the labels changed meanwhile. Import again.")
                rois = _open(results["OUTPUT"])
                known = {(class_key(f), f.geometry().asWkt(6)) for f in self._session.labels_here()}
                shapes = (
                    (moved(f.geometry(), rois, store.layer), f)
                    for f in rois.getFeatures()
                    if class_key(f)
                )
                new = [
                    (s, class_of([f])) for s, f in shapes if (class_key(f), s.asWkt(6)) not in known
                ]
                store.add_labels(new)
                self._status.say(f"Imported {counted(len(new), 'new label')}.")

        with self._status.reporting():
            self._run({"ROIS": name, "OUTPUT": "TEMPORARY_OUTPUT"}, add)
