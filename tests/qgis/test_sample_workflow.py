"""From polygons on an image to a styled layer of classified samples."""

import processing
from hyperflora.scripts.headless import run_and_load

TEMPORARY = "TEMPORARY_OUTPUT"


def test_extracted_samples_are_selected_learned_and_drawn_by_class(survey, project):
    def run(name, **parameters):
        return processing.run(f"hyperflora:{name}", parameters)

    table = run("extractsamples", INPUT=survey.cube, SAMPLES=survey.labels, OUTPUT=TEMPORARY)
    samples = {"INPUT": table["OUTPUT"], "FIELD": "class"}
    selection = run("selectfeatures", **samples, KEEP=5, OUTPUT=TEMPORARY)["OUTPUT"]
    model = run(
        "trainsampleclassifier", **samples, METHOD="lda", SELECTION=selection, MODEL=TEMPORARY
    )
    run_and_load(
        "hyperflora:classifysamples", INPUT=table["OUTPUT"], MODEL=model["MODEL"], OUTPUT=TEMPORARY
    )
    (layer,) = project.mapLayers().values()
    rows = [(row["class"], row["predicted"]) for row in layer.getFeatures()]
    assert sum(given == predicted for given, predicted in rows) > 0.9 * len(rows)
    assert layer.renderer().classAttribute() == "predicted"
    assert {given for given, _ in rows} < {item.label() for item in layer.renderer().categories()}
