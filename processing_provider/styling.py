"""How results look when they load."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence

import numpy as np
from osgeo import gdal
from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsClassificationEqualInterval,
    QgsColorRampShader,
    QgsContrastEnhancement,
    QgsFillSymbol,
    QgsGraduatedSymbolRenderer,
    QgsMapLayer,
    QgsMarkerSymbol,
    QgsMultiBandColorRenderer,
    QgsPalettedRasterRenderer,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsRasterLayer,
    QgsRendererCategory,
    QgsSingleBandGrayRenderer,
    QgsSingleBandPseudoColorRenderer,
    QgsStyle,
    QgsSymbol,
    QgsVariantUtils,
    QgsVectorLayer,
)
from qgis.PyQt.QtGui import QColor

from ..hyperflora_core.legend import LEGEND_TAG, Legend, default_colour

TRUE_COLOUR_NM = (640, 550, 470)
STATISTICS_PIXELS = 250_000


def style_classes(layer: QgsRasterLayer) -> None:
    legend = Legend.from_json(json.loads(gdal.Open(layer.source()).GetMetadataItem(LEGEND_TAG)))
    entries = [
        QgsPalettedRasterRenderer.Class(c.code, QColor(c.colour), c.name) for c in legend.classes
    ]
    layer.setRenderer(QgsPalettedRasterRenderer(layer.dataProvider(), 1, entries))


def style_cube(layer: QgsRasterLayer) -> None:
    dataset, provider = gdal.Open(layer.source()), layer.dataProvider()
    items = {b: dataset.GetRasterBand(b).GetMetadata() for b in range(1, layer.bandCount() + 1)}
    good = [band for band in items if items[band].get("bbl") != "0"] or list(items)
    bands = [good[len(good) * quarter // 4] for quarter in (3, 2, 1)]
    if "wavelength" in items[1]:
        bands = [
            min(good, key=lambda b: abs(float(items[b]["wavelength"]) - nm))
            for nm in TRUE_COLOUR_NM
        ]
    # One stretch for all three, so that soil stays sandy and leaves stay green.
    brightest = max(
        provider.cumulativeCut(band, 0, 0.99, layer.extent(), STATISTICS_PIXELS)[1]
        for band in bands
    )
    show_bands(layer, bands, [(0, 1.1 * brightest)] * 3)


def show_bands(
    layer: QgsRasterLayer, bands: Sequence[int], limits: Sequence[tuple[float, float]]
) -> None:
    """One band in grey, or three as red, green and blue, each stretched between its limits."""
    provider = layer.dataProvider()
    # By the setters, since the constructor does not take the stretches over from Python.
    if len(bands) == 1:
        renderer = QgsSingleBandGrayRenderer(provider, *bands)
        setters = [renderer.setContrastEnhancement]
    else:
        renderer = QgsMultiBandColorRenderer(provider, *bands)
        setters = [
            renderer.setRedContrastEnhancement,
            renderer.setGreenContrastEnhancement,
            renderer.setBlueContrastEnhancement,
        ]
    for hand_over, (low, high) in zip(setters, limits):
        stretch = QgsContrastEnhancement(provider.dataType(1))
        stretch.setContrastEnhancementAlgorithm(
            QgsContrastEnhancement.ContrastEnhancementAlgorithm.StretchToMinimumMaximum
        )
        stretch.setMinimumValue(low)
        stretch.setMaximumValue(high)
        hand_over(stretch)
    layer.setRenderer(renderer)


def _style_ramp(layer: QgsRasterLayer, band: int, ramp: str, low: float, high: float) -> None:
    renderer = QgsSingleBandPseudoColorRenderer(layer.dataProvider(), band)
    renderer.setClassificationMin(low)
    renderer.setClassificationMax(high)
    renderer.createShader(
        QgsStyle.defaultStyle().colorRamp(ramp),
        Qgis.ShaderInterpolationMethod.Linear,
        Qgis.ShaderClassificationMethod.EqualInterval,
        9,
    )
    shader: QgsColorRampShader = renderer.shader().rasterShaderFunction()
    shader.setLabelPrecision(2)
    layer.setRenderer(renderer)


def style_confidence(layer: QgsRasterLayer) -> None:
    _style_ramp(layer, 1, "Magma", 0, 1)


def _middle_range(layer: QgsRasterLayer, band: int) -> tuple[float, float]:
    """Of a sample of the pixels. QGIS's own cut uses a histogram, which one outlier flattens."""
    dataset = gdal.Open(layer.source())
    width, height = min(layer.width(), 500), min(layer.height(), 500)
    raw = dataset.GetRasterBand(band).ReadRaster(
        buf_xsize=width, buf_ysize=height, buf_type=gdal.GDT_Float32
    )
    values = np.frombuffer(raw, np.float32)
    known = values[np.isfinite(values)]
    low, high = np.percentile(known, (2, 98)).tolist() if len(known) else (0, 1)
    return low, high if high > low else low + 1


def style_index(layer: QgsRasterLayer) -> None:
    _style_ramp(layer, 1, "BrBG", *_middle_range(layer, 1))


def style_value(layer: QgsRasterLayer) -> None:
    _style_ramp(layer, 1, "Viridis", *_middle_range(layer, 1))


def style_spread(layer: QgsRasterLayer) -> None:
    _style_ramp(layer, 1, "Magma", *_middle_range(layer, 1))


def style_difference(layer: QgsRasterLayer) -> None:
    """White is no change, brown a loss and green a gain."""
    reach = max(map(abs, _middle_range(layer, 1)))
    _style_ramp(layer, 1, "BrBG", -reach, reach)


def style_texture(layer: QgsRasterLayer) -> None:
    """By the first contrast, since the mean only looks like the image."""
    bands = range(1, layer.bandCount() + 1)
    band = next((b for b in bands if re.search("contrast|deviation", layer.bandName(b))), 1)
    _style_ramp(layer, band, "Viridis", *_middle_range(layer, band))


def style_components(layer: QgsRasterLayer) -> None:
    if layer.bandCount() < 3:
        _style_ramp(layer, 1, "Viridis", *_middle_range(layer, 1))
    else:
        show_bands(layer, (1, 2, 3), [_middle_range(layer, band) for band in (1, 2, 3)])


def style_applicability(layer: QgsRasterLayer) -> None:
    """Only what lies outside is drawn, so that the map shows through."""
    outside = QgsPalettedRasterRenderer.Class(1, QColor("#e6007e"), "Unlike anything in training")
    layer.setRenderer(QgsPalettedRasterRenderer(layer.dataProvider(), 1, [outside]))


def style_diversity(layer: QgsMapLayer) -> None:
    """By the Shannon index."""
    if isinstance(layer, QgsRasterLayer):
        band = next(b for b in range(1, layer.bandCount() + 1) if "shannon" in layer.bandName(b))
        _, top = layer.dataProvider().cumulativeCut(
            band, 0, 0.999, layer.extent(), STATISTICS_PIXELS
        )
        _style_ramp(layer, band, "Viridis", 0, round(top + 0.05, 1) if top > 0.05 else 1)
    elif layer.isSpatial():
        renderer = QgsGraduatedSymbolRenderer("shannon")
        renderer.setSourceSymbol(_symbol(layer))
        renderer.setClassificationMethod(QgsClassificationEqualInterval())
        renderer.classificationMethod().setLabelFormat("Shannon %1 to %2")
        renderer.classificationMethod().setLabelPrecision(2)
        renderer.setSourceColorRamp(QgsStyle.defaultStyle().colorRamp("Viridis"))
        renderer.updateClasses(layer, 5)
        layer.setRenderer(renderer)


def _symbol(layer: QgsVectorLayer, colour: str = "#ffffff") -> QgsSymbol:
    look = {"color": colour, "outline_color": "#202020", "outline_width": "0.2", "size": "3.4"}
    look["name"] = "square"
    points = layer.geometryType() == Qgis.GeometryType.Point
    return (QgsMarkerSymbol if points else QgsFillSymbol).createSimple(look)


def style_labels(layer: QgsVectorLayer) -> None:
    if layer.isSpatial():
        colours = {f["class"]: f["colour"] for f in layer.getFeatures() if f["class"]}
        categories = [
            QgsRendererCategory(name, _symbol(layer, colour), name)
            for name, colour in sorted(colours.items())
        ]
        layer.setRenderer(QgsCategorizedSymbolRenderer("class", categories))


def style_predicted(layer: QgsVectorLayer) -> None:
    if layer.isSpatial():
        values = layer.uniqueValues(layer.fields().indexOf("predicted"))
        classes = sorted(value for value in values if not QgsVariantUtils.isNull(value))
        categories = [
            QgsRendererCategory(value, _symbol(layer, default_colour(index, value)), str(value))
            for index, value in enumerate(classes)
        ]
        categories.append(QgsRendererCategory(None, _symbol(layer), "Not classified"))
        layer.setRenderer(QgsCategorizedSymbolRenderer("predicted", categories))


def style_plots(layer: QgsVectorLayer) -> None:
    if layer.isSpatial():
        layer.renderer().setSymbol(_symbol(layer))


STYLES: dict[str, Callable[[QgsMapLayer], None]] = {
    "classes": style_classes,
    "cube": style_cube,
    "value": style_value,
    "spread": style_spread,
    "components": style_components,
    "index": style_index,
    "difference": style_difference,
    "texture": style_texture,
    "confidence": style_confidence,
    "applicability": style_applicability,
    "changes": lambda layer: _style_ramp(layer, 1, "Reds", 0, 1),
    "diversity": style_diversity,
    "labels": style_labels,
    "plots": style_plots,
    "predicted": style_predicted,
}


class Styler(QgsProcessingLayerPostProcessorInterface):
    # QGIS takes ownership of the C++ half only, so the Python half has to be kept alive.
    _waiting: list[Styler] = []

    def __init__(self, style: str) -> None:
        super().__init__()
        self._style = STYLES[style]
        self._waiting.append(self)

    def postProcessLayer(
        self, layer: QgsMapLayer, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> None:
        self._style(layer)
        layer.triggerRepaint()
