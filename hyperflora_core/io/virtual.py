"""A VRT file that gives a cube other band metadata without copying a pixel."""

from __future__ import annotations

from html import escape
from pathlib import Path

from rasterio.dtypes import dtype_rev, typename_fwd

from ..spectra.axis import Axis
from .cube import SAME_PIXELS_TAG, Cube
from .streams import band_items, value_tags


def _metadata(items: dict[str, str], domain: str = "") -> str:
    entries = "".join(f'<MDI key="{key}">{value}</MDI>' for key, value in items.items())
    return f'<Metadata domain="{domain}">{entries}</Metadata>'


def virtual_cube(cube: Cube, axis: Axis, scale: float | None, folder: Path) -> str:
    """The text of a VRT that is to lie in `folder`. It moves along with a cube in or below that."""
    grid, source = cube.grid, cube.path.resolve()
    relative = source.is_relative_to(folder.resolve())
    name = escape((source.relative_to(folder.resolve()) if relative else source).as_posix())

    def taken_from(band: object) -> str:
        path = f'<SourceFilename relativeToVRT="{int(relative)}">{name}</SourceFilename>'
        return f"<SimpleSource>{path}<SourceBand>{band}</SourceBand></SimpleSource>"

    lines = [f'<VRTDataset rasterXSize="{grid.width}" rasterYSize="{grid.height}">']
    if grid.crs:
        lines.append(f"<SRS>{escape(grid.crs.to_wkt())}</SRS>")
    if grid.georeferenced:
        lines.append(
            f"<GeoTransform>{', '.join(map(repr, grid.transform.to_gdal()))}</GeoTransform>"
        )
    lines.append(_metadata({SAME_PIXELS_TAG: "yes", **value_tags(scale, cube.kind)}))
    data_type = typename_fwd[dtype_rev[cube.dtype.name]]
    gains, offsets = cube.gains * (scale or 1), cube.offsets * (scale or 1)
    for index, (plain, imagery) in enumerate(band_items(axis)):
        lines += [
            f'<VRTRasterBand dataType="{data_type}" band="{index + 1}">',
            f"<Description>{plain['wavelength']} nm</Description>" if imagery else "",
            _metadata(plain) + _metadata(imagery, "IMAGERY"),
            "" if cube.nodata is None else f"<NoDataValue>{cube.nodata}</NoDataValue>",
            f"<Scale>{gains[index]}</Scale><Offset>{offsets[index]}</Offset>",
            taken_from(index + 1) + "</VRTRasterBand>",
        ]
    if cube.masked:
        mask = taken_from("mask,1")
        lines.append(f'<MaskBand><VRTRasterBand dataType="Byte">{mask}</VRTRasterBand></MaskBand>')
    return "\n".join([*filter(None, lines), "</VRTDataset>\n"])
