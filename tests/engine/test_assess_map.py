from pathlib import Path

import numpy as np
import pytest
import rasterio
from helpers import classify, stripe_boxes, stripes, train, warned, write_raster, write_vector
from sklearn import metrics

from hyperflora_core import UserError, run

CUBE, CODES = stripes()
BOXES, BOX_CODES = stripe_boxes()


def test_unclassified_pixels_count_as_errors_and_are_shown():
    mapped, labels = np.random.default_rng(0).integers(0, 4, (2, 1100, 30)).astype("uint8")
    mapped[:500] = labels[:500]
    files = write_raster("m.tif", mapped, nodata=0), write_raster("l.tif", labels, nodata=0)
    outputs = run("assess-map", input=files[0], labels=files[1], report="r.html")
    truth, found = labels[labels > 0], mapped[labels > 0]
    assert outputs["overall_accuracy"] == pytest.approx(metrics.accuracy_score(truth, found))
    assert outputs["kappa"] == pytest.approx(metrics.cohen_kappa_score(truth, found))
    assert outputs["unclassified_pixels"] == np.sum(found == 0)
    assert f"<b>{np.sum(found == 0):,}</b>Unclassified" in Path("r.html").read_text(
        encoding="utf-8"
    )


def named_map():
    train(write_raster("c.tif", CUBE), write_vector("l.gpkg", BOXES, name=list("ccccaaaabbbb")))
    classify("c.tif")


def test_classes_are_matched_by_name_and_an_unknown_one_is_an_error():
    named_map()
    outputs = run(
        "assess-map",
        input="map.tif",
        labels=write_vector("t.gpkg", BOXES[:8], name=list("CCCCaaaz")),
    )
    assert outputs["overall_accuracy"] == 7 / 8
    assert warned(outputs, "count as errors: z")


@pytest.mark.parametrize(
    ("values", "message"),
    [(BOX_CODES, "cannot be matched"), (list("xxxxyyyyzzzz"), "no class in common")],
)
def test_labels_of_another_kind_are_refused(values, message):
    named_map()
    with pytest.raises(UserError, match=message):
        run("assess-map", input="map.tif", labels=write_vector("t.gpkg", BOXES, kind=values))


def test_an_image_is_not_taken_for_a_map():
    labels = write_vector("l.gpkg", BOXES, code=BOX_CODES)
    for values, message in ((CUBE, "has 8 bands"), (CUBE[0], "does not hold class codes")):
        with pytest.raises(UserError, match=message):
            run("assess-map", input=write_raster("c.tif", values), labels=labels)


def test_masked_pixels_and_labels_beyond_the_map_are_reported():
    write_raster("m.tif", CODES[:30])
    with rasterio.open("m.tif", "r+") as dataset:
        dataset.write_mask(CODES[:30] > 1)
    outputs = run("assess-map", input="m.tif", labels=write_raster("l.tif", CODES))
    assert outputs["unclassified_pixels"] == 30 * 20
    assert warned(outputs, "About 50% of the labels lie outside")
