import csv
import json

import numpy as np
import pytest
from desk import NM, SPECTRA, TRUTH, rows_of, type_into
from hyperflora.scripts.window import LEFT, drag, move, on_screen, press, wait_until
from qgis import processing
from qgis.core import QgsVectorLayer
from qgis.PyQt.QtCore import QPoint, QPointF, Qt
from qgis.PyQt.QtGui import QImage, QWheelEvent
from qgis.PyQt.QtSvg import QSvgRenderer
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication


def at(plot, nm):
    chart = plot.chart()
    return QPoint(round(float(chart.across(nm))), int(chart.area.center().y()))


def pin(desk, *pixels):
    desk.spectra.picker.action().trigger()
    for column, row in pixels:
        desk.click(column + 0.5, row + 0.5)
    desk.settle()


def test_hover_and_click_give_the_pixels_own_spectrum_in_every_view(desk):
    assert "Add a hyperspectral image" in desk.spectra.plot.message
    desk.add_image()
    plot = desk.spectra.plot
    move(desk.canvas.viewport(), on_screen(desk.image, 25.5, 7.5))
    wait_until(lambda: plot.live)
    np.testing.assert_array_equal(plot.live[0].y, desk.values[:, 7, 25])
    np.testing.assert_array_equal(plot.live[0].x, NM)
    press("k")
    pin(desk, (3, 9), (-2, 0))
    assert desk.spectra.pins.curves[1]["name"] == "Pixel 4, 10 of cube"
    assert [y for _, y in plot.readout(802)] == [desk.values[40, 7, 25], desk.values[40, 9, 3]]
    for view, level in (
        ("derivative", 1 / 4000),
        ("smoothed", SPECTRA[1].mean()),
        ("continuum", 0.98),
    ):
        desk.spectra.view.setCurrentIndex(desk.spectra.view.findData(view))
        desk.settle()
        assert plot.lines[0].y.mean() == pytest.approx(level, rel=0.1)
    type_into(desk.spectra.pins.table, 0, 0, "soil")
    desk.spectra.pins.table.topLevelItem(1).setCheckState(0, Qt.CheckState.Unchecked)
    assert [line.name for line in plot.lines] == ["soil"]
    desk.spectra.pins.delete.trigger()
    assert (len(desk.spectra.pins.curves), plot.lines) == (1, [])


def test_several_images_and_class_means_share_the_plot(desk):
    desk.add_image()
    desk.start_labels("grass")
    desk.draw_boxes([2], [6])
    labelled = desk.values[:, 2:7, 6:11]
    desk.add_image("later.tif", truth=2 - TRUTH, nm=NM + 5)
    pin(desk, (3, 30))
    mean, later, first = desk.spectra.plot.lines
    np.testing.assert_allclose(
        [mean.y, mean.spread], [labelled.mean((1, 2)), labelled.std((1, 2))], rtol=1e-4
    )
    np.testing.assert_allclose([first.y, later.y], SPECTRA[[0, 2]], atol=0.02)
    assert (mean.name, mean.colour, later.x[0]) == ("grass", desk.session.classes[0].colour, 405)


def test_the_plot_zooms_and_pans(desk):
    desk.add_image()
    pin(desk, (3, 9))
    plot, whole = desk.spectra.plot, desk.spectra.plot.chart().x
    where, nothing = (
        QPointF(at(plot, 700)),
        (Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier),
    )
    QApplication.sendEvent(
        plot,
        QWheelEvent(
            where, where, QPoint(), QPoint(0, 120), *nothing, Qt.ScrollPhase.NoScrollPhase, False
        ),
    )
    assert plot.chart().x == pytest.approx((460, 932), abs=1)
    drag(plot, [at(plot, 700), at(plot, 650)])
    assert plot.chart().x == pytest.approx((510, 982), abs=2)
    QTest.mouseDClick(plot, LEFT)
    assert plot.chart().x == whole == (400, 990)


def test_marked_bands_become_gaps_and_leave_the_model(desk):
    desk.add_image()
    desk.start_labels("a", "b", "c")
    desk.draw_boxes()
    spectra, plot = desk.spectra, desk.spectra.plot
    pin(desk, (3, 40))
    spectra.controls.marking.trigger()
    drag(plot, [at(plot, 900), at(plot, 950)])
    drag(plot, [at(plot, 940), at(plot, 950)])
    spectra.controls.marking.trigger()
    desk.settle()
    assert plot.shades[0].spans == ((895, 935),)
    assert all(
        [(p.start, p.stop) for p in line.pieces()] == [(0, 50), (54, 60)] for line in plot.lines
    )
    assert processing.run("hyperflora:describe", {"INPUT": desk.image.source()})["BAD_BANDS"] == [
        51,
        52,
        53,
        54,
    ]
    model = desk.answer_file_dialog("model.hfmodel", "getOpenFileName")
    processing.run(
        "hyperflora:trainclassifier",
        {
            "INPUT": [desk.image],
            "LABELS": desk.session.store.layer,
            "METHOD": "lda",
            "MODEL": str(model),
        },
    )
    spectra.controls.model.trigger()
    assert plot.shades[1].spans == ((395, 895), (935, 995))
    spectra.controls.shade_model(desk.image.source())
    assert len(plot.shades) == 1 and "cube.tif" in spectra.status.text()


def test_one_click_shows_a_band_or_a_composite(desk):
    desk.add_image()
    QTest.mouseClick(desk.spectra.plot, LEFT, pos=at(desk.spectra.plot, 803))
    wait_until(lambda: desk.image.renderer().usesBands() == [41])
    stretch = desk.image.renderer().contrastEnhancement()
    assert (stretch.minimumValue(), stretch.maximumValue()) == pytest.approx((0.2, 0.5), abs=0.01)
    for command, nm in (
        (desk.spectra.controls.true_colour, [640, 550, 470]),
        (desk.spectra.controls.infrared, [800, 660, 550]),
    ):
        command.trigger()
        assert [NM[band - 1] for band in desk.image.renderer().usesBands()] == nm


def test_an_image_without_wavelengths_is_plotted_by_band(desk):
    desk.add_image(nm=[])
    pin(desk, (3, 9))
    assert (desk.spectra.plot.titles[0], desk.spectra.plot.chart().x) == ("Band", (1, 60))
    desk.spectra.controls.true_colour.trigger()
    assert "carries no wavelengths" in desk.spectra.status.text()


def test_exports_and_a_library_of_ones_own(desk):
    desk.add_image()
    spectra = desk.spectra
    pin(desk, (3, 9), (25, 9), (50, 9))
    type_into(spectra.pins.table, 1, 0, "<soil> & é")
    for kind, command in spectra.export.commands.items():
        desk.answer_file_dialog("out")
        command.trigger()
        wait_until(lambda kind=kind: spectra.status.text() == f"Saved out.{kind}.")
    with (desk.folder / "out.csv").open(encoding="utf-8") as table:
        np.testing.assert_allclose(
            [float(row["<soil> & é"]) for row in csv.DictReader(table)],
            desk.values[:, 9, 25],
            rtol=1e-6,
        )
    assert QImage(str(desk.folder / "out.png")).height() == 1320
    assert QSvgRenderer(str(desk.folder / "out.svg")).isValid()
    assert "&lt;soil&gt; &amp; é" in (desk.folder / "out.svg").read_text(encoding="utf-8")
    library = QgsVectorLayer(f"{desk.folder / 'out.gpkg'}|layername=out")
    # EnMAP-Box's test for a field of spectra.
    field = library.fields().field("profiles")
    assert (field.editorWidgetSetup().type(), field.length()) == ("SpectralProfile", 0)
    assert json.loads(next(library.getFeatures())["profiles"]).keys() == {"x", "y", "xUnit", "bbl"}
    desk.answer_file_dialog("out.gpkg", "getOpenFileName")
    spectra.library.browse.trigger()
    pin(desk, (30, 40))
    matches = rows_of(spectra.library.table)
    assert matches[0][0] == "<soil> & é" and float(matches[0][1][:-1]) < 2 < float(
        matches[1][1][:-1]
    )
    assert sum(line.dashed for line in spectra.plot.lines) == 3
