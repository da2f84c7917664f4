"""HyperFlora, the QGIS plugin."""

from __future__ import annotations

from typing import Any


def classFactory(iface: Any) -> Any:
    from .plugin.lifecycle import HyperFloraPlugin

    return HyperFloraPlugin()
