"""What QGIS loads and unloads."""

from __future__ import annotations

from qgis.core import QgsApplication

from ..processing_provider.provider import HyperFloraProvider
from .engine import Engine


class HyperFloraPlugin:
    def __init__(self) -> None:
        self.engine = Engine()
        self.provider: HyperFloraProvider | None = None
        self._parts: list = []

    def initProcessing(self) -> None:
        if self.provider is None:
            self.provider = HyperFloraProvider(self.engine)
            QgsApplication.processingRegistry().addProvider(self.provider)

    def initGui(self) -> None:
        from ..ui.docks import Docks
        from ..ui.engine_bar import EngineBar
        from ..ui.menu import Menu

        self.initProcessing()
        self.docks = Docks()
        self._parts = [self.docks, Menu(self.docks.actions), EngineBar(self.engine)]

    def unload(self) -> None:
        while self._parts:
            self._parts.pop().remove()
        self.engine.shut_down()
        if self.provider is not None:
            QgsApplication.processingRegistry().removeProvider(self.provider.id())
            self.provider = None
