"""The main job through QGIS's Processing, on a simulated survey: `make demo`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import headless
from qgis.core import QgsProcessingFeedback, QgsProject, QgsReferencedRectangle

# Top to bottom: file stem, name in the project, and whether it is ticked.
LAYERS = (
    ("plot_diversity", "Diversity of field plots", False),
    ("training", "Training polygons", True),
    ("plots", "Field plots", False),
    ("diversity", "Shannon index per 1 m cell", False),
    ("confidence", "Confidence", False),
    ("species", "Species map", True),
    ("truth", "True classes", False),
    ("image", "Simulated image", True),
)


class Printer(QgsProcessingFeedback):
    def pushInfo(self, info: str) -> None:
        if not info.startswith("Results:"):
            print(f"  {info}")

    def pushWarning(self, warning: str) -> None:
        print(f"  Warning: {warning}")


def run_job(folder: Path) -> None:
    def step(name: str, **parameters: Any) -> dict[str, Any]:
        print(f"hyperflora:{name}")
        values = {key: str(v) if isinstance(v, Path) else v for key, v in parameters.items()}
        return headless.run_and_load(f"hyperflora:{name}", Printer(), **values)

    image, training = folder / "image.tif", folder / "training.gpkg"
    plots, truth = folder / "plots.gpkg", folder / "truth.tif"
    model, species = folder / "species.hfmodel", folder / "species.tif"
    step("simulatesurvey", OUTPUT=image, LABELS=training, PLOTS=plots, TRUTH=truth)
    step(
        "trainclassifier", INPUT=image, LABELS=training, MODEL=model, REPORT=folder / "report.html"
    )
    step("classify", INPUT=image, MODEL=model, OUTPUT=species, CONFIDENCE=folder / "confidence.tif")
    step("assessmap", INPUT=species, LABELS_RASTER=truth, REPORT=folder / "against_truth.html")
    step("diversitymap", INPUT=species, CELL_SIZE=1, OUTPUT=folder / "diversity.tif")
    step("diversityindices", INPUT=plots, OUTPUT=folder / "plot_diversity.gpkg")


def arrange(project: QgsProject) -> None:
    layers = {
        Path(layer.source().split("|")[0]).stem: layer for layer in project.mapLayers().values()
    }
    root = project.layerTreeRoot()
    loaded = list(root.children())
    for stem, name, ticked in LAYERS:
        layers[stem].setName(name)
        node = root.addLayer(layers[stem])
        node.setItemVisibilityChecked(ticked)
        node.setExpanded(stem in ("plot_diversity", "diversity", "species"))
    for node in loaded:
        root.removeChildNode(node)
    image = layers["image"]
    project.setTitle("HyperFlora demo (simulated data)")
    project.setCrs(image.crs())
    project.viewSettings().setDefaultViewExtent(QgsReferencedRectangle(image.extent(), image.crs()))


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    _application, plugin = headless.start(folder / "profile")
    plugin.engine.keep_spare()
    run_job(folder)
    project = QgsProject.instance()
    arrange(project)
    if not project.write(str(folder / "demo.qgz")):
        sys.exit(project.error())
    project.clear()
    plugin.unload()
    print(f"Project: {folder / 'demo.qgz'} (open it with 'make qgis')")
    print(f"Report: {folder / 'report.html'}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
