from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import UserError, counted, listing
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Flag, ModelFile, Result, Table, VectorOutput
from .base import Operation, encoding_parameter

if TYPE_CHECKING:
    import numpy as np

    from ..io.vectors import Layer
    from ..models.species_model import SpeciesModel


class ClassifySamples(Operation):
    """Gives each row of a table or layer a class, with a model from 'Train sample classifier'.
    The result keeps your fields and shapes, and adds 'predicted' and 'confidence'.

    The table needs the features that the model uses. Their order and the reflectance scale of the
    spectra may differ.
    """

    name = "classify-samples"
    title = "Classify samples"
    group = "species"
    step = 7

    input = Table("Table of samples", "CSV, Excel or any layer, with a column for each feature.")
    model = ModelFile("Sample model", "Written by 'Train sample classifier' or 'Compare models'.")
    probabilities = Flag("Add the probability of each class", advanced=True)
    encoding = encoding_parameter()
    output = VectorOutput("Classified samples", style="predicted")

    results = (
        Result("classified_samples", "Rows that were given a class", int),
        Result("unclassified_samples", "Rows with gaps in place of features", int),
    )

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        from dataclasses import replace

        import numpy as np

        from ..io.model_file import load_model
        from ..io.plots import read_rows
        from ..io.survey_columns import identifiers
        from ..io.tables import typed
        from ..io.vectors import write_layer

        model, table = load_model(Path(self.model.path)), read_rows(self.input, self.encoding)
        shares = _probabilities(model, table, feedback)
        done = ~np.isnan(shares[:, 0])
        labels = np.array(model.legend.codes if model.coded else model.legend.names, object)
        predicted = labels[shares.argmax(axis=1)]
        predicted[~done] = None
        added = {
            "predicted": typed(predicted),
            "confidence": shares.max(axis=1).round(4),
        }
        if self.probabilities:
            added.update(zip((f"probability_{label}" for label in labels), shares.T.round(4)))
        ids = identifiers(table)
        columns = {name: typed(cells, name in ids) for name, cells in table.columns.items()}
        write_layer(replace(table, columns=columns).with_columns(added), self.output, staging)
        return {"classified_samples": int(done.sum()), "unclassified_samples": int((~done).sum())}


def _probabilities(model: SpeciesModel, table: Layer, feedback: Feedback) -> np.ndarray:
    """(rows, classes), with NaN for the rows that cannot be classified."""
    import numpy as np

    from ..io.sample_tables import model_columns

    classifier, features = model.classifiers["pixel"], model_columns(table, model.layers)
    values = features.values(table)
    if blank := [name for name, x in zip(features.columns, values.T) if np.isnan(x).all()]:
        raise UserError(
            f"The model needs columns that are empty in {table.name}: {listing(blank)}. Fill "
            "them, or train without them."
        )
    fillable = classifier.recipe.fill is not None
    rows = model.layers.complete(values) if fillable else ~np.isnan(values).any(axis=1)
    values = values[rows]
    if model.radiometry:
        spectra = values[:, : len(model.bands)]
        scale = model.radiometry.scale_for(spectra, None, table.name)
        spectra *= scale
        if scale != model.radiometry.scale:
            feedback.warn(
                f"The spectra of {table.name} seem to be stored at another scale than those in "
                f"training, so they are taken times {scale:g}."
            )
    if not rows.all():
        feedback.warn(f"Not classified, for gaps in the features: {counted((~rows).sum(), 'row')}.")
    if filled := int(np.isnan(values).sum()):
        feedback.warn(f"The training median stands in for {counted(filled, 'empty cell')}.")
    if model.pixel_size or model.images:
        feedback.warn("The model was trained on pixels, so its accuracy does not hold for samples.")
    shares = np.full((len(rows), len(model.legend)), np.nan)
    if rows.any():
        shares[rows] = classifier.probabilities(classifier.recipe.of_samples(values[:, None]))
    return shares
