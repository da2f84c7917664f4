"""How the labels are drawn: by class, and without those of other scans."""

from __future__ import annotations

from collections.abc import Callable

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsExpression,
    QgsFillSymbol,
    QgsProperty,
    QgsRendererCategory,
    QgsSimpleFillSymbolLayer,
    QgsSymbol,
    QgsSymbolLayer,
)
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor

from ...hyperflora_core.errors import UserError
from .layout import value_of
from .store import LabelStore


def _symbol(colour: str) -> QgsFillSymbol:
    # A dark rim under the coloured one, so that it shows on any ground.
    fill = QColor(colour)
    fill.setAlpha(110)
    under = QgsSimpleFillSymbolLayer(fill, strokeColor=QColor("#101010"), strokeWidth=0.8)
    over = QgsSimpleFillSymbolLayer(fill, Qt.BrushStyle.NoBrush, QColor(colour), strokeWidth=0.4)
    return QgsFillSymbol([under, over])


class LabelStyle:
    """A symbol that the user has changed stays, and its colour becomes the class's."""

    def __init__(self, store: LabelStore, failed: Callable[[str], None]) -> None:
        self._store, self._failed = store, failed
        self._drawn: object = None
        store.layer.rendererChanged.connect(self._take_colours)

    def close(self) -> None:
        self._store.layer.rendererChanged.disconnect(self._take_colours)

    def _symbols(self) -> dict[str, QgsSymbol]:
        renderer = self._store.layer.renderer()
        by_class = isinstance(renderer, QgsCategorizedSymbolRenderer) and (
            renderer.classAttribute().strip('"').lower() == "class"
        )
        return (
            {str(c.value()): c.symbol().clone() for c in renderer.categories()} if by_class else {}
        )

    def draw(self, hidden: list[str]) -> None:
        """`hidden` are values of the field `image`."""
        store = self._store
        spellings = {value_of(feature, "class") for feature in store.features.values()}
        names = [*(item.name for item in store.classes), *sorted(filter(None, spellings))]
        colours = {name: item.colour for name in names if (item := store.find(name))}
        if None in spellings:
            colours[""] = "#808080"
        if self._drawn == (colours, hidden):
            return
        # The opaque fills of a layer that has just been loaded would hide the image.
        kept = {
            name: symbol
            for name, symbol in self._symbols().items()
            if symbol.color().name() == colours.get(name)
            and (self._drawn or symbol.color().alpha() < 255)
        }
        self._drawn, listed = (colours, hidden), ", ".join(map(QgsExpression.quotedString, hidden))
        shown = QgsProperty.fromExpression(f"coalesce(\"image\", '') NOT IN ({listed})")
        categories = []
        for name, colour in colours.items():
            symbol = kept[name] if name in kept else _symbol(colour)
            for layer in symbol.symbolLayers():
                layer.setDataDefinedProperty(
                    QgsSymbolLayer.Property.LayerEnabled, shown if hidden else QgsProperty()
                )
            categories.append(QgsRendererCategory(name, symbol, name or "No class"))
        store.layer.setRenderer(QgsCategorizedSymbolRenderer("class", categories))
        store.layer.triggerRepaint()

    def _take_colours(self) -> None:
        chosen = {name: symbol.color().name() for name, symbol in self._symbols().items()}
        for item in () if self._store.autosave.paused else self._store.classes:
            if chosen.get(item.name, item.colour) != item.colour:
                try:
                    self._store.update_class(item, colour=chosen[item.name])
                except UserError as error:
                    self._failed(str(error))
