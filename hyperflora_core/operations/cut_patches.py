from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..errors import UserError, listing
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Column, FolderOutput, Number, Rasters, Result, Table
from .base import Operation, crs_parameter, encoding_parameter
from .cube_fields import image_parameter, open_cube

if TYPE_CHECKING:
    pass


class CutPatches(Operation):
    """Writes a small image for each field plot: a square around a point, or the pixels inside a
    polygon. Each is named after its plot, and patches.csv lists them with the plots' own fields.

    Plots may be a layer, or a CSV or Excel table with coordinates in degrees or projected.
    """

    name = "cut-patches"
    title = "Cut out plot patches"
    group = "geometry"
    step = 5

    input = image_parameter()
    plots = Table("Field plots", "Points, polygons, or a table with coordinates.")
    size = Number("Patch size", "For points.", limits=(0.001, 1e5), unit="metres", default=1)
    name_field = Column(
        "Name field", "Empty takes a field such as plot or id.", of="plots"
    ).optional()
    crs = crs_parameter()
    encoding = encoding_parameter()
    output = FolderOutput("Folder for the patches")

    results = (
        Result("patch_count", "Number of patches written", int),
        Result("patches", "The patches", Rasters),
    )

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        import numpy as np

        from ..io.cutting import file_stems, patches_at
        from ..io.plots import located, read_rows
        from ..io.streams import Stream, write_cube
        from ..io.vectors import write_layer

        stream = Stream.of(open_cube(self.input, staging, self.crs))
        plots = located(read_rows(self.plots, self.encoding), None, None, self.crs)
        patches = patches_at(plots, stream, self.size)
        names = file_stems(plots, self.name_field)
        files, shares = [], []
        for done, (name, patch) in enumerate(zip(names, patches), 1):
            shares.append(patch[1] if patch else 0.0)
            files.append(f"{name}.tif" if shares[-1] else None)
            if patch and shares[-1]:
                write_cube(patch[0], staging.path(self.output / f"{name}.tif"))
            feedback.progress(done / len(names))
        if not any(shares):
            raise UserError(
                f"No plot of {plots.name} lies on {stream.name}. Check their CRS (--crs)."
            )
        if outside := [name for name, share in zip(names, shares) if not share]:
            feedback.warn(f"No patch, because they lie off the image: {listing(outside)}.")
        if partial := [name for name, share in zip(names, shares) if 0 < share < 1]:
            feedback.warn(f"Partly without data: {listing(partial)}.")
        index = plots.with_columns(
            {"file": np.array(files, object), "data_share": np.array(shares)}
        )
        write_layer(index, self.output / "patches.csv", staging)
        written = [str(self.output / name) for name in files if name]
        return {"patch_count": len(written), "patches": written}
