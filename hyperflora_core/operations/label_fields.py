"""The fields and results shared by operations that take labels."""

from __future__ import annotations

from ..parameters import Choice, Column, FeaturesOrRasters, Parameter, Result

ACCURACY_RESULTS = (
    Result("overall_accuracy", "Overall accuracy"),
    Result("average_accuracy", "Average accuracy of the classes"),
    Result("kappa", "Kappa"),
)


def labels_parameter(purpose: str) -> FeaturesOrRasters:
    return FeaturesOrRasters(
        f"{purpose} polygons or points",
        "Places where the class is known, as a layer in any CRS or as a raster of class codes. "
        "For images without georeferencing, a text field 'image' names each label's file.",
        raster_label=f"{purpose} raster, instead of polygons",
    )


def class_field_parameter(of: str = "labels") -> Parameter[str | None]:
    return Column(
        "Class field",
        "Names or whole numbers. Empty takes a field called class, species, label or code.",
        of=of,
    ).optional()


def zero_parameter() -> Choice:
    return Choice(
        "Zero in a label raster",
        "Automatic means unlabelled, unless the raster names zero or has another nodata value.",
        options={"auto": "Automatic", "none": "Unlabelled", "class": "A class"},
        advanced=True,
    )
