"""The toolbox: every algorithm runs, gets what the user sees, and loads styled results."""

import json
import os
import zipfile
from pathlib import Path

import processing
import pytest
from hyperflora.scripts.headless import run_and_load
from osgeo import gdal
from qgis.core import (
    QgsApplication,
    QgsCategorizedSymbolRenderer,
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsFeatureRequest,
    QgsFillSymbol,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsRasterLayer,
    QgsRasterRange,
    QgsRendererCategory,
    QgsVectorLayer,
)

TEMPORARY = "TEMPORARY_OUTPUT"
FIXED = QgsProcessingModelChildParameterSource.fromStaticValue
OUTPUT_OF = QgsProcessingModelChildParameterSource.fromChildOutput
# Algorithm, parameters (names in lower case are the survey's files), and a check of the results.
CASES = {
    "installengine": (
        {"PYTHON": os.environ["HYPERFLORA_PYTHON"]},
        lambda r: Path(r["ENGINE"]).exists(),
    ),
    "simulatesurvey": (
        {"SIZE": 100, "BANDS": 5, "OUTPUT": TEMPORARY},
        lambda r: QgsRasterLayer(r["OUTPUT"]).bandCount() == 5,
    ),
    "describe": ({"INPUT": "cube"}, lambda r: (r["BANDS"], r["WAVELENGTHS_NM"][-1]) == (30, 1000)),
    "setbands": (
        {"INPUT": "cube", "BAD_BANDS": "1-2", "SCALE": 2},
        lambda r: described(r)["BAD_BANDS"] == [1, 2],
    ),
    "calibrate": (
        {"INPUT": "cube", "WHITE": "cube", "PANEL_REFLECTANCE": 0.5},
        lambda r: first_value(r) == 0.5,
    ),
    "preparecube": (
        {"INPUT": "cube", "REMOVE": "900-"},
        lambda r: r["BANDS"] == described(r)["BANDS"] == 25,
    ),
    "selectbands": (
        {"INPUT": "cube", "KEEP": "400, 1000"},
        lambda r: described(r)["WAVELENGTHS_NM"] == [400, 1000],
    ),
    "smooth": ({"INPUT": "cube", "DERIVATIVE": 1}, lambda r: abs(first_value(r)) < 50),
    "denoise": (
        {"INPUT": "cube", "BASIS": "haar", "LEVEL": 2},
        lambda r: r["CHOSEN_BASIS"] == "haar",
    ),
    "smoothspatially": ({"INPUT": "cube"}, lambda r: first_value(r) % 1),
    "normalise": ({"INPUT": "cube", "METHOD": 1}, lambda r: first_value(r) == 1),
    "maskground": ({"INPUT": "cube", "MASK": TEMPORARY}, lambda r: 0.5 < r["SOIL_SHARE"] < 0.9),
    "resamplespectra": ({"INPUT": "cube", "SENSOR": 1}, lambda r: described(r)["BANDS"] == 5),
    "importspectra": (
        {"INPUT": "spectrum", "TEMPLATE": "cube"},
        lambda r: QgsVectorLayer(r["OUTPUT"]).featureCount() == 2,
    ),
    "georeference": (
        {"INPUT": "cube", "POINTS": "points", "CRS": "EPSG:32650"},
        lambda r: described(r)["PIXEL_SIZE_M"] == 0.5,
    ),
    "coregister": (
        {"INPUT": "cube", "REFERENCE": "cube", "MAX_SHIFT": 5},
        lambda r: r["GREATEST_SHIFT"] < 0.3,
    ),
    "mosaic": ({"INPUT": "cube"}, lambda r: described(r)["WIDTH"] == 200),
    "crop": (
        {"INPUT": "cube", "EXTENT": "575000,575001,4626998,4627000 [EPSG:32649]"},
        lambda r: described(r)["HEIGHT"] == 100,
    ),
    "cutpatches": (
        {"INPUT": "cube", "PLOTS": "plots"},
        lambda r: QgsRasterLayer(r["PATCHES"][15]).width() == 50,
    ),
    "vegetationindices": (
        {"INPUT": "cube", "INDICES": "NDVI, mine = ND(B20, B14)"},
        lambda r: r["NAMES"] == ["NDVI", "mine"] and 0 < first_value(r) < 1,
    ),
    "texture": ({"INPUT": "cube", "METHOD": 1}, lambda r: described(r)["BANDS"] == 24),
    "condensespectra": (
        {"INPUT": "cube", "LOADINGS": TEMPORARY},
        lambda r: r["VARIANCE_SHARE"] > 0.9 and QgsVectorLayer(r["LOADINGS"]).featureCount() == 10,
    ),
    "searchindices": (
        {"INPUT": "table", "FIELD": "stage", "REPORT": TEMPORARY},
        lambda r: r["OVERALL_ACCURACY"] > 0.3 and QgsVectorLayer(r["OUTPUT"]).featureCount(),
    ),
    "extractsamples": (
        {"INPUT": "cube", "SAMPLES": "plots", "FEATURES": "all"},
        lambda r: QgsVectorLayer(r["OUTPUT"]).featureCount() == r["SAMPLE_COUNT"] == 16,
    ),
    "importlabels": (
        {"INPUT": "labels", "FIELD": "code", "OUTPUT": TEMPORARY},
        lambda r: (
            r["LABELS"] == QgsVectorLayer(r["OUTPUT"]).featureCount()
            and "Bare soil" in r["CLASSES"]
        ),
    ),
    "trainclassifier": (
        {
            "INPUT": "cube",
            "LABELS_RASTER": "truth",
            "METHOD": 5,
            "MODEL": TEMPORARY,
            "REPORT": TEMPORARY,
        },
        lambda r: r["CHOSEN_METHOD"] == "lda" and r["KAPPA"] > 0.7 and Path(r["REPORT"]).exists(),
    ),
    "classify": (
        {"INPUT": "cube", "MODEL": "model", "OUTPUT": TEMPORARY},
        lambda r: r["CLASSIFIED_PIXELS"] == 40_000 and r["MAPS"] == [r["OUTPUT"]],
    ),
    "assessrobustness": (
        {"INPUT": "cube", "MODEL": "model", "LABELS_RASTER": "truth", "REPEATS": 2},
        lambda r: r["AGREEMENT"] > 0.9 and r["ACCURACY"] > 0.8,
    ),
    "selectfeatures": (
        {"INPUT": "labels", "IMAGES": "cube", "KEEP": 4, "TABLE": TEMPORARY},
        lambda r: len(r["SELECTED"]) == 4 and QgsVectorLayer(r["TABLE"]).featureCount() == 30,
    ),
    "comparemodels": (
        {"INPUT": "table", "FIELD": "stage", "METHODS": [3, 4], "REPORT": TEMPORARY},
        lambda r: (r["COMPARED"], r["CHOSEN_FEATURES"]) == (6, ["spectra"]),
    ),
    "trainsampleclassifier": (
        {"INPUT": "table", "FIELD": "stage", "GROUP": "plot", "METHOD": 5, "MODEL": TEMPORARY},
        lambda r: r["KAPPA"] == 1,
    ),
    "classifysamples": (
        {"INPUT": "table", "MODEL": "sample_model"},
        lambda r: next(QgsVectorLayer(r["OUTPUT"]).getFeatures())["predicted"] == "a",
    ),
    "assessmap": ({"INPUT": "truth", "LABELS": "labels"}, lambda r: r["OVERALL_ACCURACY"] > 0.95),
    "diversitymap": (
        {
            "INPUT": "truth",
            "EXCLUDE": "Bare soil, 6",
            "MERGE": ["1", "grass", 3, "grass"],
            "OUTPUT": TEMPORARY,
        },
        lambda r: r["RICHNESS"] == 4,
    ),
    "krige": (
        {
            "PLOTS": "plots",
            "FIELD": "Bare soil",
            "TEMPLATE": "cube",
            "CELL_SIZE": 0.5,
            "REPORT": TEMPORARY,
        },
        lambda r: QgsRasterLayer(r["OUTPUT"]).width() == 8 and r["RMSE"] > 0,
    ),
    "ensemblemap": (
        {
            "INPUT": "cube",
            "PLOTS": "plots",
            "FIELD": "Bare soil",
            "MEMBERS": [2, 3],
            "WEIGHTS": TEMPORARY,
        },
        lambda r: (
            QgsRasterLayer(r["WEIGHTS"]).bandCount() == len(r["MEMBER_R2"]) == 2 and r["R2"] > 0.3
        ),
    ),
    "applyensemble": ({"INPUT": "cube", "MODEL": "ensemble"}, lambda r: 0 < first_value(r) < 100),
    "fusemaps": ({"INPUT": "cover"}, lambda r: 0 < first_value(r) < 100),
    "diversityindices": ({"INPUT": "plots", "OUTPUT": TEMPORARY}, lambda r: r["SPECIES"] == 5),
    "communitytable": (
        {"INPUT": "truth", "PLOTS": "plots", "COVER": TEMPORARY, "REPORT": TEMPORARY},
        lambda r: next(QgsVectorLayer(r["OUTPUT"]).getFeatures())["species"] == r["DOMINANT"],
    ),
    "comparesurvey": (
        {"INPUT": "truth", "PLOTS": "plots", "REPORT": TEMPORARY},
        lambda r: r["PLOT_COUNT"] == 16 and r["BRAY_CURTIS"] < 1e-9,
    ),
    "turnovermap": ({"INPUT": "truth", "CELL_SIZE": 1}, lambda r: 0 < first_value(r) < 1),
    "changemap": (
        {"BEFORE": "truth", "AFTER": "truth", "SPECIES": TEMPORARY, "REPORT": TEMPORARY},
        lambda r: r["BRAY_CURTIS"] == first_value(r) == 0,
    ),
    "spectraldiversity": (
        {"INPUT": "cube", "PLOTS": "plots", "TABLE": TEMPORARY, "SPECIES": TEMPORARY},
        lambda r: r["RAO_Q"] > 0 and QgsVectorLayer(r["TABLE"]).featureCount() == 16,
    ),
    "dominantmodel": (
        {"INPUT": "weights"},
        lambda r: first_value(r) in (1, 2) and r["DOMINANT"] != "No single model",
    ),
}


def described(results):
    return processing.run("hyperflora:describe", {"INPUT": results["OUTPUT"]})


def first_value(results):
    return gdal.Open(results["OUTPUT"]).ReadAsArray(0, 0, 1, 1).flat[0]


def provider():
    return QgsApplication.processingRegistry().providerById("hyperflora")


def test_every_algorithm_has_a_case():
    assert {algorithm.name() for algorithm in provider().algorithms()} == set(CASES)


@pytest.mark.parametrize("name", CASES)
def test_algorithm(name, survey, project):
    parameters, check = CASES[name]
    parameters = {key: vars(survey).get(str(value), value) for key, value in parameters.items()}
    if provider().algorithm(name).parameterDefinition("OUTPUT"):
        parameters.setdefault("OUTPUT", TEMPORARY)
    results = run_and_load(f"hyperflora:{name}", **parameters)
    assert all(layer.isValid() for layer in project.mapLayers().values())
    assert project.count() or not Path(results.get("OUTPUT", "")).suffix
    assert check(results), results


def test_choices_keep_the_positions_that_saved_workflows_hold():
    released = {
        "trainclassifier METHOD": "auto random-forest extra-trees svm knn lda xgboost catboost encoder-cnn unet unet-64 g2c-conv2d g2c-conv3d cnn-3d-2d resnet-18 vit vit-caf",
        "trainclassifier VALIDATION": "auto polygons blocks",
        "trainclassifier CONTEXT": "auto on off",
        "classify CONTEXT": "auto on off",
        "assessmap ZERO": "auto none class",
        "diversitymap UNIT": "grid window",
        "setbands SCALE": "auto fraction percent ten-thousand",
        "calibrate AVERAGING": "auto columns all",
        "denoise BASIS": "auto db4 db6 haar sym4 coif1 bior1.3",
        "resamplespectra SENSOR": "other rededge-mx mavic-3m sentinel-2a",
        "georeference TRANSFORM": "affine second-order thin-plate",
    }
    for where, choices in released.items():
        algorithm, name = where.split()
        for position, choice in enumerate(choices.split()):
            assert (
                provider().algorithm(algorithm).preprocessParameters({name: choice})[name]
                == position
            )


def trained_classes(survey, labels, **more):
    parameters = {
        "INPUT": survey.cube,
        "LABELS": labels,
        "METHOD": "lda",
        "MODEL": TEMPORARY,
        **more,
    }
    with zipfile.ZipFile(
        processing.run("hyperflora:trainclassifier", parameters)["MODEL"]
    ) as model:
        classes = json.loads(model.read("model.json"))["legend"]["classes"]
    return {item["name"]: item["colour"] for item in classes}


def test_selected_features_of_a_scratch_layer_in_another_crs(survey, project):
    request = QgsFeatureRequest().setDestinationCrs(
        QgsCoordinateReferenceSystem("EPSG:4326"), project.transformContext()
    )
    scratch = QgsVectorLayer(survey.labels).materialize(request)
    project.addMapLayer(scratch)
    scratch.selectByExpression("code IN (2, 7)")
    selected = QgsProcessingFeatureSourceDefinition(scratch.id(), selectedFeaturesOnly=True)
    assert list(trained_classes(survey, selected)) == ["Artemisia frigida", "Bare soil"]


def test_filters_unsaved_edits_and_layer_colours(survey):
    layer = QgsVectorLayer(survey.labels)
    litter = QgsFeature(next(layer.getFeatures("code = 6")))
    layer.setSubsetString("code IN (1, 7)")
    category = QgsRendererCategory("Unsaved", QgsFillSymbol.createSimple({"color": "#123456"}), "")
    layer.setRenderer(QgsCategorizedSymbolRenderer("class", [category]))
    layer.startEditing()
    litter["class"] = "Unsaved"
    layer.addFeature(litter)
    classes = trained_classes(survey, layer, FIELD="class")
    layer.rollBack()
    assert list(classes) == ["Stipa breviflora", "Unsaved", "Bare soil"]
    assert classes["Unsaved"] == "#123456"


def test_crs_and_nodata_from_the_layer_properties(survey):
    layer = QgsRasterLayer(survey.truth)
    layer.setCrs(QgsCoordinateReferenceSystem("EPSG:32650"))
    assert processing.run("hyperflora:describe", {"INPUT": layer})["CRS"] == "EPSG:32650"
    layer.dataProvider().setUserNoDataValue(1, [QgsRasterRange(1, 2)])
    assert (
        processing.run("hyperflora:diversitymap", {"INPUT": layer, "OUTPUT": TEMPORARY})["RICHNESS"]
        == 3
    )


def test_a_csv_with_a_title_and_decimal_commas(tmp_path):
    path = tmp_path / "survey.csv"
    path.write_text("Survey 2024;;;;\n\nplot;lon;lat;a;b\nA;10,5;50,5;1,5;1,5\n", encoding="utf-8")
    output = processing.run(
        "hyperflora:diversityindices", {"INPUT": str(path), "OUTPUT": TEMPORARY}
    )["OUTPUT"]
    layer = QgsVectorLayer(output)
    plot = next(layer.getFeatures())
    assert (plot["gini_simpson"], plot.geometry().asWkt()) == (0.5, "Point (10.5 50.5)")


def test_labels_are_needed_in_exactly_one_field(survey):
    for labels in ({}, {"LABELS": survey.labels, "LABELS_RASTER": survey.truth}):
        with pytest.raises(QgsProcessingException, match="Fill in one of"):
            processing.run("hyperflora:assessmap", {"INPUT": survey.truth, **labels})


def legend_of(layer):
    return {item.label: item.color.name() for item in layer.renderer().classes()}


def test_results_load_styled(survey, project):
    run_and_load(
        "hyperflora:classify",
        INPUT=survey.cube,
        MODEL=survey.model,
        OUTPUT=TEMPORARY,
        CONFIDENCE=TEMPORARY,
        APPLICABILITY=TEMPORARY,
    )
    run_and_load("hyperflora:diversitymap", INPUT=survey.truth, OUTPUT=TEMPORARY)
    run_and_load("hyperflora:diversityindices", INPUT=survey.plots, OUTPUT=TEMPORARY)
    layers = {layer.name(): layer for layer in project.mapLayers().values()}
    assert len(legend_of(layers["Species map"])) == 7
    assert legend_of(layers["Species map"])["Artemisia frigida"] == "#0072b2"
    assert layers["Confidence"].renderer().classificationMax() == 1
    assert list(legend_of(layers["Outside the area of applicability"])) == [
        "Unlike anything in training"
    ]
    assert layers["Diversity map"].renderer().inputBand() == 2
    assert layers["Plot diversity"].renderer().classAttribute() == "shannon"


def test_a_map_opened_later_has_its_legend_without_the_plugin(survey):
    assert legend_of(QgsRasterLayer(survey.truth))["Artemisia frigida"] == "#0072b2"


def test_each_image_that_gets_its_own_map_is_loaded(survey, project, tmp_path):
    again = str(tmp_path / "again.tif")
    gdal.Translate(again, survey.cube)
    run_and_load(
        "hyperflora:classify", INPUT=[survey.cube, again], MODEL=survey.model, OUTPUT=TEMPORARY
    )
    names = sorted(layer.name() for layer in project.mapLayers().values() if legend_of(layer))
    assert names == ["Species map: again", "Species map: cube"]


def test_the_mapping_dialog_starts_with_the_last_model(survey):
    training = {"INPUT": survey.cube, "LABELS": survey.labels, "METHOD": "lda", "MODEL": TEMPORARY}
    model = processing.run("hyperflora:trainclassifier", training)["MODEL"]
    mapping = provider().algorithm("classify").create()
    assert mapping.parameterDefinition("MODEL").defaultValueForGui() == model
    assert mapping.parameterDefinition("MODEL").defaultValue() is None


def run_model(steps):
    model = QgsProcessingModelAlgorithm("chain")
    for name, sources in steps.items():
        child = QgsProcessingModelChildAlgorithm(f"hyperflora:{name}")
        child.setChildId(name)
        for key, source in sources.items():
            child.addParameterSources(key, [source])
        model.addChildAlgorithm(child)
    return processing.run(model, {})["CHILD_RESULTS"]


def test_the_steps_chain_in_a_model(survey):
    steps = {
        "trainclassifier": {
            "INPUT": FIXED(survey.cube),
            "LABELS": FIXED(survey.labels),
            "METHOD": FIXED(5),
        },
        "classify": {"INPUT": FIXED(survey.cube), "MODEL": OUTPUT_OF("trainclassifier", "MODEL")},
        "assessmap": {"INPUT": OUTPUT_OF("classify", "MAPS"), "LABELS_RASTER": FIXED(survey.truth)},
        "diversitymap": {"INPUT": OUTPUT_OF("classify", "OUTPUT")},
    }
    results = run_model(steps)
    assert results["assessmap"]["OVERALL_ACCURACY"] > 0.8
    assert results["diversitymap"]["RICHNESS"] == 5


def test_an_output_cannot_replace_the_file_behind_an_exported_layer(survey):
    with pytest.raises(QgsProcessingException, match="is an input of this job"):
        processing.run(
            "hyperflora:diversityindices", {"INPUT": survey.plots, "OUTPUT": survey.plots}
        )


def test_columns_that_qgis_types_as_boolean_are_species(tmp_path):
    (tmp_path / "t.csv").write_text("plot,a,b,c\nA,0,1,5\nB,1,0,7\n")
    layer = QgsVectorLayer(
        f"{(tmp_path / 't.csv').as_uri()}?type=csv&geomType=none", "t", "delimitedtext"
    )
    assert (
        processing.run("hyperflora:diversityindices", {"INPUT": layer, "OUTPUT": TEMPORARY})[
            "SPECIES"
        ]
        == 3
    )


def test_a_header_works_like_its_binary_and_a_broken_file_says_why(survey, tmp_path):
    gdal.Translate(str(tmp_path / "c.bil"), survey.cube, format="ENVI")
    header = str(tmp_path / "c.hdr")
    assert processing.run("hyperflora:describe", {"INPUT": header})["BANDS"] == 30
    assert (
        described(processing.run("hyperflora:mosaic", {"INPUT": [header], "OUTPUT": TEMPORARY}))[
            "BANDS"
        ]
        == 30
    )
    os.truncate(tmp_path / "c.bil", 1000)
    with pytest.raises(QgsProcessingException, match="is truncated"):
        processing.run("hyperflora:describe", {"INPUT": header})


def test_preparation_chains_in_a_model(survey):
    names = ["setbands", "preparecube", "mosaic", "normalise", "describe"]
    steps = {
        name: {"INPUT": OUTPUT_OF(previous, "OUTPUT")} for previous, name in zip(names, names[1:])
    }
    steps["setbands"] = {"INPUT": FIXED(survey.cube), "BAD_WAVELENGTHS": FIXED("900-")}
    assert run_model(steps)["describe"]["BANDS"] == 25


def test_a_reference_may_be_a_layer(survey, project):
    layer = project.addMapLayer(QgsRasterLayer(survey.cube))
    for white in (layer, layer.id()):
        results = processing.run(
            "hyperflora:calibrate", {"INPUT": layer, "WHITE": white, "OUTPUT": TEMPORARY}
        )
        assert first_value(results) == pytest.approx(1)
