from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import UserError, counted, listing
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Column, File, Polygons, Raster, Result, VectorOutput
from .base import Operation, crs_parameter
from .cube_fields import open_cube

if TYPE_CHECKING:
    from ..io.cube import Cube
    from ..io.vectors import Layer
    from ..parameters import Source


class ImportLabels(Operation):
    """Copies training polygons from any layer, or from an ENVI ROI file (.xml), into the layout
    that the labelling dock edits. Classes keep their names, codes and colours, and the original
    stays as it is.

    ENVI regions in pixel coordinates need the image that they were drawn on, if it is
    georeferenced. Points and lines among them become the pixels that they touch.
    """

    name = "import-labels"
    title = "Import labels"
    group = "species"
    step = 0

    input = Polygons("Polygon layer").optional()
    field = Column(
        "Class field", "Empty takes a field called class, species, label or code.", of="input"
    ).optional()
    rois = File("ENVI ROI file, instead of a layer").optional()
    image = Raster(
        "Image that they were drawn on",
        "For a scan without georeferencing, its name goes into each label's 'image' field.",
    ).optional()
    crs = crs_parameter()
    output = VectorOutput("Labels", style="labels")

    results = (Result("labels", "Number of labels", int), Result("classes", "Classes", list))

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from ..io.label_layout import in_label_layout
        from ..io.vectors import write_layer

        source = self.input or self.rois
        if source is None or (self.input and self.rois):
            raise UserError("Give either a polygon layer (--input) or an ENVI ROI file (--rois).")
        cube = open_cube(self.image, staging, self.crs) if self.image else None
        layer, legend = in_label_layout(
            self._read(source, cube), source, self.field, cube, self.output.parent
        )
        write_layer(layer, self.output, staging)
        count = len(layer.shapes())
        feedback.info(f"Imported {counted(count, 'label')} of {listing(legend.names, 30)}.")
        return {"labels": count, "classes": legend.names}

    def _read(self, source: Source, cube: Cube | None) -> Layer:
        from ..io.rois import read_rois
        from ..io.vectors import read_layer

        if self.rois or Path(source.path).suffix.lower() == ".xml":
            return read_rois(source, cube.grid if cube else None)
        return read_layer(source, self.crs)
