from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import UserError, counted, listing
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import (
    Choice,
    Column,
    Folder,
    Number,
    Rasters,
    Result,
    Source,
    Table,
    VectorOutput,
)
from .base import Operation, crs_parameter, encoding_parameter
from .cube_fields import open_cube
from .sample_feature_fields import SampleFeatureFields

if TYPE_CHECKING:
    import numpy as np

    from ..io.vectors import Layer

GEOPACKAGE_COLUMNS = 1990


class ExtractSamples(Operation, SampleFeatureFields):
    """Makes a table with one row for each polygon, buffered point or whole image, and with its
    mean spectrum, indices, colour and texture as columns. Your own fields are kept, so the table
    is ready for training a sample classifier, selecting features or searching for indices.

    For whole images, such as tripod scans of restoration stages, choose their folder and a table
    with a column 'image' of file names beside your labels.

    Colour and texture use fixed ranges of reflectance, so tables from different runs compare.
    """

    name = "extract-samples"
    title = "Extract samples"
    group = "features"
    step = 4

    input = Rasters("Hyperspectral images", "From one sensor.", default=[])
    folder = Folder("Folder of images, instead", "Subfolders count too.").optional()
    samples = Table(
        "Samples",
        "Polygons, points, a table with coordinates, or a table with a column 'image'. Empty gives "
        "a row for each image.",
    ).optional()
    radius = Number(
        "Radius around points",
        "0 takes the one pixel under the point. Without georeferencing it is in pixels.",
        limits=(0, 10_000),
        unit="metres",
        default=0.5,
    )
    unit = Choice(
        "A sample is",
        "Automatic takes whole images for a table that names images and has no shapes.",
        options={"auto": "Automatic", "shapes": "A polygon or point", "images": "A whole image"},
        advanced=True,
    )
    image_field = Column(
        "Field with the image's file name",
        "Empty takes a field called image, file or filename.",
        of="samples",
        advanced=True,
    ).optional()
    crs = crs_parameter()
    encoding = encoding_parameter()
    output = VectorOutput("Sample table", style="plots")

    results = (
        Result("sample_count", "Number of rows", int),
        Result("feature_count", "Number of feature columns", int),
    )

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        import numpy as np

        from ..io.sample_regions import Region, measure, regions_under
        from ..io.scene import build_scenes
        from ..io.selection_file import warn_of_selected_bands
        from ..io.vectors import write_layer

        sources = self._images()
        table, images, whole = self._table(list(sources), feedback)
        wanted = [path for path in sources if not whole or path in (images or ())]
        if unnamed := [path.name for path in sources if path not in wanted]:
            feedback.warn(
                f"Images that {table.name} does not name are left out: {listing(unnamed)}."
            )
        cubes = [open_cube(sources[path], staging, self.crs) for path in wanted]
        warn_of_selected_bands(cubes, feedback)
        saved, bands, radiometry = self.sample_bands(cubes)
        if whole:
            scenes = [build_scenes([cube], bands, radiometry, feedback)[0] for cube in cubes]
            scene_of = dict(zip(wanted, scenes))
            regions = [Region(row, scene_of[path]) for row, path in enumerate(images or ()) if path]
        else:
            scenes = build_scenes(cubes, bands, radiometry, feedback)
            regions = list(regions_under(table, scenes, self.radius, images))
        features = self.sample_features(scenes, bands, feedback)
        names = features.names + (saved.components.names if saved else [])
        if (
            self.output.suffix.lower() == ".gpkg"
            and len(names) + len(table.columns) > GEOPACKAGE_COLUMNS
        ):
            raise UserError(f"A GeoPackage cannot hold {len(names):,} features. Write a CSV file.")
        rows: dict[int, tuple[int, str, np.ndarray]] = {}
        for region, (count, mean, values) in measure(regions, features, feedback):
            # Where images overlap, the one that shows most of the sample.
            if count > rows.get(region.row, (0,))[0]:
                components = saved.components(mean) if saved else mean[:0]
                rows[region.row] = count, region.image, np.r_[values, components]
        kept = self._account_for(sorted(rows), table, feedback)
        counts, origins, values = zip(*(rows[row] for row in kept))
        # By way of text, so that the table shows no more digits than were measured.
        measured = np.array(values, np.float32).astype(str).astype(float).T.copy()
        added = {"pixel_count": np.array(counts), **dict(zip(names, measured))}
        if images is None:
            added = {"image": np.array(origins, object), **added}
        table = table.select(kept, table.columns)
        if self.output.suffix.lower() == ".csv":
            added = {**_places(table), **added}
        write_layer(table.with_columns(added), self.output, staging)
        feedback.info(f"Extracted {counted(len(kept), 'sample')} with {len(names):,} features.")
        return {"sample_count": len(kept), "feature_count": len(names)}

    def _images(self) -> dict[Path, Source]:
        from ..io.envi import binary_of
        from ..io.sample_regions import images_in

        found = map(Source, map(str, images_in(Path(self.folder.path)))) if self.folder else ()
        sources = {binary_of(Path(source.path)): source for source in (*found, *self.input)}
        if not sources:
            raise UserError(
                "There are no images. Choose some (--input), or a folder (--folder) that holds "
                "GeoTIFF or ENVI files."
            )
        return sources

    def _table(
        self, paths: list[Path], feedback: Feedback
    ) -> tuple[Layer, list[Path | None] | None, bool]:
        """The samples, the image that each names, and whether they are whole images."""
        import numpy as np

        from ..io.plots import located, read_rows
        from ..io.sample_regions import IMAGE_FIELDS, named_images
        from ..io.vectors import Layer

        if not self.samples:
            names = [path.name for path in paths]
            names = names if len(set(names)) == len(names) else list(map(str, paths))
            return Layer("the list of images", {"image": np.array(names, object)}), [*paths], True
        rows = read_rows(self.samples, self.encoding)
        field = (
            rows.column(self.image_field) if self.image_field else rows.find_column(*IMAGE_FIELDS)
        )
        whole = self.unit == "images" or (
            self.unit == "auto" and rows.geometries is None and field is not None
        )
        table = located(rows, None, None, self.crs)
        if not (field if whole else table.geometries is not None):
            raise UserError(
                f"{table.name} says neither where its samples lie nor which images they are. Add "
                "coordinates (x and y, or longitude and latitude), or a column 'image' with the "
                "file names."
            )
        # A shape's field called file or path may mean anything.
        field = field if whole or self.image_field else rows.find_column("image")
        tagged = field and (whole or any(rows.columns[field]))
        return (
            table,
            named_images(rows, field, paths, self.samples.folder, feedback)
            if field and tagged
            else None,
            whole,
        )

    def _account_for(self, kept: list[int], table: Layer, feedback: Feedback) -> list[int]:
        if not kept:
            raise UserError(
                f"No sample of {table.name} lies on image data. Check that the two show in the "
                "same place in QGIS and that each has the right CRS (--crs). If each sample is a "
                "whole image, say so under 'A sample is' (--unit images)."
            )
        total = max(map(len, table.columns.values()), default=0) or len(table.shapes())
        if lost := sorted(set(range(total)) - set(kept)):
            feedback.warn(
                f"Left out, for lack of image data: {counted(len(lost), 'sample')} of {total:,}, "
                f"in rows {listing(row + 1 for row in lost)}."
            )
        return kept


def _places(table: Layer) -> dict[str, np.ndarray]:
    """A CSV file holds no shapes, and validation needs to know which rows are neighbours."""
    import shapely

    from ..io.survey_columns import coordinates

    if table.geometries is None or table.crs is None or coordinates(table, None, None):
        return {}
    return dict(zip("xy", shapely.bounds(shapely.centroid(table.geometries)).T))
