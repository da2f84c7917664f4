"""Where the engine's Python is, and the environment variables that it starts with."""

from __future__ import annotations

import hashlib
import json
import os
import sys
from pathlib import Path
from urllib.parse import quote

from qgis.core import QgsApplication, QgsNetworkAccessManager
from qgis.PyQt.QtNetwork import QNetworkProxy

PLUGIN_FOLDER = Path(__file__).resolve().parents[1]
ICON = PLUGIN_FOLDER / "resources" / "icon.svg"
REQUIREMENTS = PLUGIN_FOLDER / "resources" / "engine-requirements.txt"
NETWORK_REQUIREMENTS = REQUIREMENTS.with_name("network-requirements.txt")
QGIS_VARIABLES = ("PYTHON", "PROJ_", "GDAL_DATA", "GDAL_DRIVER_PATH", "GEOTIFF_CSV", "QT_")
SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FRAMEWORK_PATH")


def engine_folder() -> Path:
    return Path(QgsApplication.qgisSettingsDirPath(), "hyperflora").absolute()


def _pins() -> str:
    return hashlib.sha256(REQUIREMENTS.read_bytes()).hexdigest()


def engine_python() -> Path | None:
    """None if there is no engine yet, or if ours was built for another release's pins."""
    if named := os.environ.get("HYPERFLORA_PYTHON"):
        return Path(named)
    try:
        record = json.loads((engine_folder() / "engine.json").read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return None
    python = Path(record["python"])
    return python if python.exists() and record["pins"] in (None, _pins()) else None


def record_engine(python: Path | None, private: bool = True) -> None:
    path = engine_folder() / "engine.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    if python is None:
        path.unlink(missing_ok=True)
    else:
        record = {"python": str(python), "pins": _pins() if private else None}
        path.write_text(json.dumps(record), encoding="utf-8")


def clean_environment() -> dict[str, str]:
    """Ours, less whatever would load QGIS's Python, GDAL or PROJ into the engine."""
    variables = {k: v for k, v in os.environ.items() if not k.upper().startswith(QGIS_VARIABLES)}
    roots = {sys.prefix, QgsApplication.prefixPath(), os.environ.get("OSGEO4W_ROOT", "")}
    own = [Path(root) for root in roots - {"", "/usr", "/usr/local"}]
    for name in set(SEARCH_PATHS) & set(variables):
        entries = variables[name].split(os.pathsep)
        others = (e for e in entries if not any(Path(e).is_relative_to(root) for root in own))
        variables[name] = os.pathsep.join(others)
    return {**variables, "PYTHONUTF8": "1", "PYTHONNOUSERSITE": "1", "PYTHONSAFEPATH": "1"}


def engine_environment() -> dict[str, str]:
    """The engine's code is the plugin's own copy, so the two cannot differ in version."""
    return {**clean_environment(), "PYTHONPATH": str(PLUGIN_FOLDER)}


def proxy_variables() -> dict[str, str]:
    proxy = QgsNetworkAccessManager.instance().fallbackProxy()
    if not proxy.hostName():
        return {}
    scheme = "socks5" if proxy.type() == QNetworkProxy.ProxyType.Socks5Proxy else "http"
    login = f"{quote(proxy.user(), '')}:{quote(proxy.password(), '')}@" if proxy.user() else ""
    address = f"{scheme}://{login}{proxy.hostName()}:{proxy.port()}"
    return {"HTTP_PROXY": address, "HTTPS_PROXY": address}
