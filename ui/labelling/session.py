"""The image and the labels in work, and which labels belong to which image."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsExpression,
    QgsFeature,
    QgsFillSymbol,
    QgsGeometry,
    QgsProperty,
    QgsRasterLayer,
    QgsRendererCategory,
    QgsSymbolLayer,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QObject, pyqtSignal
from qgis.PyQt.QtGui import QColor

from ...hyperflora_core.errors import UserError
from ...hyperflora_core.io.pairing import image_named, image_tag
from ...hyperflora_core.legend import name_key
from ...plugin.assistant import Assistant
from ...processing_provider.sources import raster_source
from ..layers import file_of, is_scan, moved, project_images
from .classes import LabelClass
from .store import LabelStore, class_key, value_of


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
        self._drawn: object = None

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
            self.store.layer.rendererChanged.disconnect(self._take_colours)
            self.store.autosave.close()
        self.store, self._drawn = None if layer is None else LabelStore(layer), None
        if self.store:
            self.store.changed.connect(self.refresh)
            self.store.autosave.failed.connect(self.failed)
            self.store.layer.rendererChanged.connect(self._take_colours)
        self.refresh()

    def refresh(self, *ignored: object) -> None:
        self._sheets, self._owners = None, {}
        if self.store:
            on_scan = self.image is not None and is_scan(self.image)
            self.store.scan = image_tag(file_of(self.image)) if on_scan else None
            tags = {value_of(feature, "image") or None for feature in self.store.features.values()}
            self._owners = {tag: self._owner(tag) if on_scan else self.image for tag in tags}
            self._draw(self.store)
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
            path = image_named(tag, list(scans))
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
        positions = {name_key(item.name): position for position, item in enumerate(store.classes)}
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

    def _draw(self, store: LabelStore) -> None:
        """By class, and without the labels of other scans, which lie in the same place."""
        hidden = sorted(
            tag for tag, owner in self._owners.items() if tag and owner is not self.image
        )
        spellings = {value_of(feature, "class") for feature in store.features.values()}
        names = dict.fromkeys(
            [*(item.name for item in store.classes), *sorted(filter(None, spellings))]
        )
        colours = {name: item.colour for name in names if (item := store.find(name))}
        if None in spellings:
            colours[""] = "#808080"
        if self._drawn == (colours, hidden):
            return
        self._drawn = colours, hidden
        categories = [
            QgsRendererCategory(name, _symbol(colour, hidden), name or "No class")
            for name, colour in colours.items()
        ]
        store.layer.setRenderer(QgsCategorizedSymbolRenderer("class", categories))
        store.layer.triggerRepaint()

    def _take_colours(self) -> None:
        """A colour chosen in QGIS's own style panel becomes the class's."""
        renderer = self.store.layer.renderer() if self.store else None
        if not (self.store and isinstance(renderer, QgsCategorizedSymbolRenderer)):
            return
        chosen = {str(c.value()): c.symbol().color().name() for c in renderer.categories()}
        for item in self.store.classes:
            if chosen.get(item.name, item.colour) != item.colour:
                try:
                    self.store.update_class(item, colour=chosen[item.name])
                except UserError as error:
                    self.failed.emit(str(error))


def _symbol(colour: str, hidden: list[str]) -> QgsFillSymbol:
    # A dark rim under the coloured one, so that it shows on any ground.
    symbol = QgsFillSymbol.createSimple({"outline_color": "#101010", "outline_width": "0.8"})
    fill = QColor(colour)
    fill.setAlpha(110)
    symbol.symbolLayer(0).setColor(fill)
    rim = QgsFillSymbol.createSimple(
        {"style": "no", "outline_color": colour, "outline_width": "0.4"}
    )
    symbol.appendSymbolLayer(rim.symbolLayer(0).clone())
    if hidden:
        listed = ", ".join(map(QgsExpression.quotedString, hidden))
        for layer in symbol.symbolLayers():
            shown = QgsProperty.fromExpression(f"coalesce(\"image\", '') NOT IN ({listed})")
            layer.setDataDefinedProperty(QgsSymbolLayer.Property.LayerEnabled, shown)
    return symbol
