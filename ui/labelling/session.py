"""The image and the labels in work, and which labels belong to which image."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from qgis.core import QgsFeature, QgsGeometry, QgsRasterLayer, QgsVectorLayer
from qgis.PyQt.QtCore import QObject, pyqtSignal

from ...hyperflora_core.errors import UserError
from ...hyperflora_core.io.pairing import image_named, image_tag
from ...plugin.assistant import Assistant
from ...processing_provider.sources import raster_source
from ..layers import file_of, is_image, is_scan, moved, project_images
from .classes import LabelClass
from .layout import class_key, key_of, value_of
from .store import LabelStore
from .style import LabelStyle


def as_bytes(shape: QgsGeometry) -> np.ndarray:
    plain = QgsGeometry(shape)
    plain.convertToStraightSegment()
    return np.frombuffer(bytes(plain.asWkb()), np.uint8)


class Session(QObject):
    """`changed` follows any edit, another image or layer, and a change of the image's settings."""

    changed = pyqtSignal()
    failed = pyqtSignal(str)

    def __init__(self) -> None:
        super().__init__()
        self.assistant = Assistant("labels")
        self.image: QgsRasterLayer | None = None
        self.store: LabelStore | None = None
        self._owners: dict[str | None, QgsRasterLayer | None] = {}
        self._sheets: list[dict[str, Any]] | None = None
        self._active = False

    @property
    def ready(self) -> bool:
        return self.image is not None and self.store is not None

    @property
    def classes(self) -> tuple[LabelClass, ...]:
        return self.store.classes if self.store else ()

    def set_image(self, image: QgsRasterLayer | None) -> None:
        for layer, method in ((self.image, "disconnect"), (image, "connect")):
            if layer is not None:
                for signal in (
                    layer.customPropertyChanged,
                    layer.crsChanged,
                    layer.dataSourceChanged,
                ):
                    getattr(signal, method)(self.refresh)
        self.image = image
        self.refresh()

    def set_labels(self, layer: QgsVectorLayer | None) -> None:
        if self.store:
            self._style.close()
            self.store.autosave.close()
        self.store = None if layer is None else LabelStore(layer)
        if self.store:
            self._style: LabelStyle = LabelStyle(self.store, self.failed.emit)
            self.store.autosave.paused = not self._active
            self.store.changed.connect(self.refresh)
            self.store.autosave.failed.connect(self.failed)
        self.refresh()

    def set_active(self, active: bool) -> None:
        """Edits are saved at once only while the dock is open."""
        self._active = active
        if self.store:
            self.store.autosave.pause(not active)

    def refresh(self, *ignored: object) -> None:
        image, store = self.image, self.store
        if image is not None and not is_image(image):
            self.set_image(None)
            return
        self._sheets, self._owners = None, {}
        if store:
            self._folder, store.scan = file_of(store.layer).parent, None
            if image is not None and is_scan(image):
                store.scan = image_tag(file_of(image), self._folder), image.extent()
            tags = {value_of(feature, "image") or None for feature in store.features.values()}
            self._owners = {tag: self._owner(tag) if store.scan else image for tag in tags}
            self._style.draw(
                sorted(tag for tag, x in self._owners.items() if tag and x is not image)
            )
        self.changed.emit()

    def forget_scans(self) -> None:
        """Until the next `refresh`, since one of them is being removed."""
        self._sheets = None
        self._owners = {tag: x if x is self.image else None for tag, x in self._owners.items()}

    def _owner(self, tag: str | None) -> QgsRasterLayer | None:
        if tag is None:
            return self.image
        scans = {file_of(scan): scan for scan in (*filter(is_scan, project_images()), self.image)}
        try:
            path = image_named(tag, list(scans), self._folder)
        except UserError as error:
            self.failed.emit(str(error))
            return None
        return scans[path] if path else None

    def image_of(self, feature: QgsFeature) -> QgsRasterLayer | None:
        """None for a label of a scan that is not in the project."""
        return self._owners.get(value_of(feature, "image") or None)

    def images(self) -> list[QgsRasterLayer]:
        """The current image, then the other scans that have labels."""
        others = {
            owner.id(): owner for owner in self._owners.values() if owner not in (None, self.image)
        }
        return [self.image, *(others[key] for key in sorted(others))]

    def labels_here(self) -> list[QgsFeature]:
        features = self.store.features.values() if self.store else ()
        return [f for f in features if f.hasGeometry() and self.image_of(f) is self.image]

    def ask(
        self,
        question: str,
        answered: Callable[[Any, tuple[LabelClass, ...]], None],
        failed: Callable[[str], None],
        **arguments: Any,
    ) -> None:
        """The answer comes with the classes as they were, which its positions refer to."""
        classes = self.classes
        self.assistant.forget(question)
        if self.store is None or self.image is None:
            return
        try:
            self._sheets = self._sheets or self._make_sheets(self.store)
        except UserError as error:
            failed(str(error))
            return
        arguments["sheets"] = self._sheets
        self.assistant.ask(
            question, arguments, lambda answer: answered(answer, classes), failed, question
        )

    def _make_sheets(self, store: LabelStore) -> list[dict[str, Any]]:
        positions = {key_of(item.name): position for position, item in enumerate(store.classes)}
        sheets: dict[str, dict[str, Any]] = {
            image.id(): {"image": raster_source(image), "ids": [], "classes": [], "shapes": []}
            for image in self.images()
        }
        for id, feature in store.features.items():
            image, position = self.image_of(feature), positions.get(class_key(feature))
            if image is not None and position is not None and feature.hasGeometry():
                sheet = sheets[image.id()]
                sheet["ids"].append(id)
                sheet["classes"].append(position)
                sheet["shapes"].append(as_bytes(moved(feature.geometry(), store.layer, image)))
        return list(sheets.values())
