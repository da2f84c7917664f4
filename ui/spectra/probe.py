"""Which images are read, and their spectra under the mouse."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from qgis import utils
from qgis.core import QgsPointXY, QgsProject, QgsRasterLayer
from qgis.gui import QgsCheckableComboBox
from qgis.PyQt.QtCore import QSignalBlocker, Qt, pyqtSignal

from ...plugin.assistant import Assistant
from ...processing_provider.sources import raster_source
from ..labelling.session import Session
from ..layers import is_image, is_scan, point_in
from .curves import Curve

PHOTO_BANDS = 4  # an orthophoto has no more, and starts unticked


def _is_cube(layer: QgsRasterLayer) -> bool:
    """Not a result such as indices or weights, whose bands are named by words."""
    name = layer.dataProvider().bandDescription(1)
    return layer.bandCount() > PHOTO_BANDS and (not name or any(map(str.isdigit, name)))


class Probe(QgsCheckableComboBox):
    changed = pyqtSignal()

    def __init__(self, pixels: Assistant, session: Session) -> None:
        super().__init__()
        self._pixels, self._session = pixels, session
        self.choices: dict[str, bool] = {}  # by layer id, where the user has chosen
        self.setDefaultText("No image")
        self.setToolTip(
            "The images to read. Bands are shown and marked in the active or labelled one."
        )
        self.checkedItemsChanged.connect(self._take_choice)

    def list_images(self) -> None:
        layers = [x for x in QgsProject.instance().layerTreeRoot().layerOrder() if is_image(x)]
        shown, cubes = utils.iface.mapCanvas().layers(), list(filter(_is_cube, layers))
        # Scans lie on one another, so only the one that is seen is meant.
        top_scan = next((x for x in cubes if is_scan(x) and x in shown), None)
        with QSignalBlocker(self):
            self.clear()
            for layer in layers:
                usual = (
                    layer is top_scan or (layer in cubes and not is_scan(layer)) or len(layers) == 1
                )
                ticked = self.choices.get(layer.id(), usual)
                state = Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked
                self.addItemWithCheckState(layer.name(), state, layer.id())
        self._listed = self.checkedItemsData()
        self.setEditText(", ".join(self.checkedItems()) or self.defaultText())
        self.changed.emit()

    def _take_choice(self) -> None:
        ticked = self.checkedItemsData()
        self.choices.update({id: id in ticked for id in set(ticked) ^ set(self._listed)})
        self._listed = ticked
        self.changed.emit()

    def images(self) -> list[QgsRasterLayer]:
        """First the active layer, then the image that is being labelled."""
        layers = filter(None, map(QgsProject.instance().mapLayer, self.checkedItemsData()))
        active, labelled = utils.iface.activeLayer(), self._session.image
        return sorted(filter(is_image, layers), key=lambda x: (x is not active, x is not labelled))

    def ask_at(
        self,
        point: QgsPointXY,
        view: str,
        answered: Callable[[list[Curve]], Any],
        failed: Callable[[str], None],
        topic: str | None = None,
    ) -> None:
        places = [(image, point_in(image, point)) for image in self.images()]
        inside = [
            (raster_source(x), at) for x, at in places if x.extent().contains(QgsPointXY(*at))
        ]
        if not inside:
            self._pixels.forget(topic or "")
            answered([])
            return
        self._pixels.ask(
            "spectra_at",
            {"places": inside, "view": view},
            lambda curves: answered([curve for curve in curves if curve]),
            failed,
            topic,
        )
