from __future__ import annotations

from qgis.core import QgsProcessingAlgorithm, QgsProcessingProvider
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtGui import QIcon

from ..hyperflora_core import __version__
from ..hyperflora_core.operations import all_operations
from ..hyperflora_core.parameters import RasterOutput, VectorOutput, VirtualOutput
from ..plugin.engine import Engine
from ..plugin.environment import ICON
from .adaptor import OperationAlgorithm
from .install_engine import InstallEngine


class HyperFloraProvider(QgsProcessingProvider):
    deep_learning_needed = pyqtSignal()

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self._engine = engine

    def id(self) -> str:
        return "hyperflora"

    def name(self) -> str:
        return "HyperFlora"

    def versionInfo(self) -> str:
        return __version__

    def icon(self) -> QIcon:
        return QIcon(str(ICON))

    def svgIconPath(self) -> str:
        return str(ICON)

    def loadAlgorithms(self) -> None:
        self.addAlgorithm(InstallEngine(self._engine))
        for operation in all_operations().values():
            self.addAlgorithm(OperationAlgorithm(operation, self._engine))

    def in_order_of_work(self) -> list[QgsProcessingAlgorithm]:
        names = ["install-engine", *all_operations()]
        return [self.algorithm(name.replace("-", "")) for name in names]

    def supportsNonFileBasedOutput(self) -> bool:
        return False

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return [*RasterOutput.extensions, *VirtualOutput.extensions]

    def supportedOutputVectorLayerExtensions(self) -> list[str]:
        return list(VectorOutput.extensions)

    def supportedOutputTableExtensions(self) -> list[str]:
        return list(VectorOutput.extensions)
