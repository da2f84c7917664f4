"""The fields of a label layer, and reading classes from them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsField,
    QgsFields,
    QgsProject,
    QgsVariantUtils,
    QgsVectorFileWriter,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QMetaType
from qgis.PyQt.QtGui import QColor

from ...hyperflora_core.diversity.species import is_not_plant
from ...hyperflora_core.errors import UserError
from ...hyperflora_core.legend import default_colour, name_key, tidy_class
from .classes import LabelClass

TEXT = QMetaType.Type.QString
FIELDS = {
    "class": TEXT,
    "colour": TEXT,
    "is_plant": QMetaType.Type.Bool,
    "species": TEXT,
    "image": TEXT,
}


def in_label_layout(layer: QgsVectorLayer) -> bool:
    """Whether it can be edited as it is, with no field of the user's taking another meaning."""
    kinds = {field.name().lower(): field.type() for field in layer.fields()}
    return (
        layer.isValid()
        and layer.storageType() == "GPKG"
        and {"class", "colour"} <= kinds.keys()
        and all(kinds.get(name, kind) == kind for name, kind in FIELDS.items())
        and ("is_plant" in kinds or "species" not in kinds)
    )


def create_label_file(path: Path, crs: QgsCoordinateReferenceSystem) -> None:
    fields = QgsFields([QgsField(name, kind) for name, kind in FIELDS.items()])
    context = QgsProject.instance().transformContext()
    options, shape = QgsVectorFileWriter.SaveVectorOptions(), Qgis.WkbType.MultiPolygon
    if QgsVectorFileWriter.create(str(path), fields, shape, crs, context, options).hasError():
        raise UserError(f"{path} cannot be written. Choose a folder that you can write to.")


def value_of(feature: QgsFeature, field: str) -> Any:
    index = feature.fields().lookupField(field)
    value = None if index < 0 else feature[index]
    return None if QgsVariantUtils.isNull(value) else value


def key_of(name: str | None) -> str:
    """The same for names that training takes for one class, and empty for none."""
    tidy = tidy_class(name)
    return "" if tidy is None else name_key(tidy)


def class_key(feature: QgsFeature) -> str:
    return key_of(value_of(feature, "class"))


def class_of(labels: Sequence[QgsFeature], position: int = 0) -> LabelClass:
    """As in training, a class is a plant or a species only if its labels agree on that."""

    def agreed(field: str) -> Any:
        said = {value_of(label, field) for label in labels} - {None, ""}
        return said.pop() if len(said) == 1 else None

    name = " ".join(value_of(labels[0], "class").split())
    colour, plant, code = (
        QColor(value_of(labels[0], "colour") or ""),
        agreed("is_plant"),
        agreed("code"),
    )
    return LabelClass(
        name,
        colour.name() if colour.isValid() else default_colour(position, name),
        not is_not_plant(name) if plant is None else bool(plant),
        agreed("species") or "",
        code if isinstance(code, int) else None,
    )
