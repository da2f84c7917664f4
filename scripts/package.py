"""Builds the zip that QGIS's "Install from ZIP" takes: `python scripts/package.py OUT.zip`."""

from __future__ import annotations

import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FILES = ("__init__.py", "metadata.txt", "LICENSE", "README.md", "CHANGELOG.md")
FOLDERS = ("plugin", "processing_provider", "ui", "resources", "hyperflora_core")


def build(target: Path) -> None:
    paths = [ROOT / name for name in FILES]
    paths += [path for folder in FOLDERS for path in sorted((ROOT / folder).rglob("*"))]
    target.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in paths:
            name = path.relative_to(ROOT)
            if path.is_file() and not any(
                part.startswith((".", "__pycache__")) for part in name.parts
            ):
                archive.write(path, "hyperflora" / name)


if __name__ == "__main__":
    build(Path(sys.argv[1]))
