"""The fields of an operation that takes either a table or images with labels."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from ..errors import UserError
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Rasters, Source, TablesOrRasters
from .feature_fields import MODEL_GROUPS, PRESETS, FeatureSettings
from .feature_parameters import known_names
from .pixel_fields import PixelSampling
from .table_fields import TableSampling

if TYPE_CHECKING:
    from ..models.dataset import Dataset


def samples_parameter() -> TablesOrRasters:
    return TablesOrRasters(
        "Table of samples, or labels on the images",
        "A table or layer with a column for each feature. With images, it is the training "
        "polygons, points or raster instead.",
        raster_label="Training raster on the images, instead",
    )


def images_parameter() -> Rasters:
    return Rasters("Hyperspectral images", "Leave empty for a table.", default=[])


class AnySampling(FeatureSettings, PixelSampling, TableSampling):
    if TYPE_CHECKING:
        input: list[Source]
        images: list[Source]

    def dataset(
        self,
        pixel_groups: Sequence[str],
        feedback: Feedback,
        staging: Staging,
        context: str = "off",
        target: str = "classes",
    ) -> Dataset:
        """`pixel_groups` are the features of images if the user names none."""
        from ..io.sample_tables import is_table

        if not self.images:
            if len(self.input) > 1 or not is_table(self.input[0]):
                raise UserError(
                    "Without images, the input (--input) must be one table or layer. To work on "
                    "pixels, give the labels as the input, and the images too (--images)."
                )
            return self.table_dataset(self.input[0], feedback, target)
        if target == "value" or self.group_field:
            raise UserError(
                "A measured value or a group field needs a table. Make one from the images with "
                "'Extract samples', and give that as the input, without images."
            )
        groups = known_names(self.features, MODEL_GROUPS, "feature group") or pixel_groups
        feature_set = partial(self.feature_set_of, groups, PRESETS["spectra"].index_set)
        return self.pixel_dataset(self.images, self.input, feature_set, context, feedback, staging)
