from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from ..errors import UserError
from ..feedback import Feedback
from ..io.staging import Staging
from ..parameters import Choice, Column, Integer, Names, ReportOutput, Result, Table, TableOutput
from .base import Operation, seed_parameter
from .table_fields import TableSampling, group_parameter, target_parameter
from .training_fields import folds_parameter

if TYPE_CHECKING:
    import numpy as np

    from ..features.index_search import Search
    from ..models.dataset import Dataset

MAX_ROWS, MAX_BANDS = 3000, 600


class SearchIndices(Operation, TableSampling):
    """Finds the vegetation indices that best separate your classes or predict a measured value,
    by trying every pair of bands, and triples too. Its input is a table from 'Extract samples'.

    Give the formulas to 'Vegetation indices' or to a training step, under 'Table of formulas'.
    For classes there is also one index that picks out each class.

    The best of so many tries is partly luck. So the search is repeated without each fold, and the
    report states how well the winner does on the samples that were left out.
    """

    name = "search-indices"
    title = "Search for the best indices"
    group = "features"
    step = 5

    input = Table("Table of samples", "With a column for each wavelength.")
    field = Column(
        "Class or value field",
        "What the index should tell. Empty takes a field called class or species.",
        of="input",
    ).optional()
    forms = Choice(
        "Bands in an index",
        "A pair makes a normalised difference, like NDVI.",
        options={"pairs": "Two", "triples": "Two or three"},
    )
    count = Integer(
        "Number of indices",
        "At most. An index that only repeats a better one is skipped.",
        limits=(1, 50),
        default=5,
    )
    group_field = group_parameter(advanced=True)
    target = target_parameter()
    features = Names(
        "Wavelengths to search (nm)", "Such as 420-900. Empty takes all.", default=[], advanced=True
    )
    folds = folds_parameter()
    seed = seed_parameter()
    output = TableOutput("Index formulas")
    report = ReportOutput("Search report").optional()

    results = (
        Result("best_formula", "The best index", str),
        Result("overall_accuracy", "Its held-out accuracy on its own, for classes"),
        Result("r2", "Its held-out R², for a measured value"),
    )

    def run(self, feedback: Feedback, staging: Staging) -> dict[str, Any]:
        import numpy as np

        from ..io.vectors import Layer, write_layer
        from ..parallel import map_threads

        dataset = self.table_dataset(self.input, feedback, self.target)
        bands, folds = dataset.layers.bands, dataset.folds
        if not 2 <= len(bands) <= MAX_BANDS:
            raise UserError(
                f"{self.input.name} has {len(bands):,} wavelength columns, and the search needs 2 "
                f"to {MAX_BANDS}. Make the table with 'Extract samples', narrow the wavelengths "
                "(--features), or resample the spectra."
            )
        spectra, truth = dataset.samples.values[:, 0, : len(bands)], dataset.samples.classes
        if len(truth) > MAX_ROWS:
            feedback.info(f"Each search uses about {MAX_ROWS:,} rows, drawn at random.")
        tested = np.flatnonzero(folds.fold_of >= 0)
        predicted = np.zeros_like(truth)

        def search_without(held_out: list[int]) -> Search:
            search, test = self._search(dataset, folds.training(held_out)), folds.testing(held_out)
            predicted[test] = search.predict(next(iter(search.best(1)), None), spectra[test].T)
            return search

        jobs = [*([fold] for fold in range(len(folds))), []]
        *_, whole = map_threads(search_without, jobs, feedback.part(0, 0.85))
        columns = self._formulas(whole, dataset)
        write_layer(Layer("indices", columns), self.output, staging)
        score = whole.quality(truth[tested], predicted[tested])
        feedback.info(f"The best index is {columns['formula'][0]}.")
        if self.report:
            from ..reports.index_search import search_report

            html = search_report(dataset, whole, columns, score, feedback.warnings)
            staging.path(self.report).write_text(html, encoding="utf-8")
        return {
            "best_formula": columns["formula"][0],
            "overall_accuracy": score if whole.class_count else None,
            "r2": None if whole.class_count else score,
        }

    def _search(self, dataset: Dataset, rows: np.ndarray) -> Search:
        import numpy as np

        from ..features.index_search import Search

        samples = dataset.samples
        if len(rows) > MAX_ROWS:
            rows = np.random.default_rng(self.seed).permutation(rows)
            firsts = np.unique(samples.classes[rows], return_index=True)[1][: len(dataset.legend)]
            rows = np.union1d(rows[:MAX_ROWS], rows[firsts])
        spectra = np.ascontiguousarray(samples.values[rows, 0, : len(dataset.layers.bands)].T)
        return Search(spectra, samples.classes[rows], len(dataset.legend), self.forms == "triples")

    def _formulas(self, search: Search, dataset: Dataset) -> dict[str, np.ndarray]:
        import numpy as np

        from ..features.sensor import Sensor

        sensor, classes = Sensor.of_bands(dataset.layers.bands), dataset.legend.names
        goal = "all classes" if classes else dataset.inputs["Field"][0]
        rows = [(f"best_{n}", goal, x) for n, x in enumerate(search.best(self.count), 1)]
        if not rows:
            raise UserError(
                f"No index varies between the rows of {self.input.name}. Check its spectra."
            )
        for number, name in enumerate(classes if len(classes) > 2 else (), 1):
            stem = f"class_{number}_" + re.sub(r"\W+", "_", name)[:40]
            rows += [(stem, name, found) for found in search.best(1, number)]
        names, goals, found = zip(*rows)
        references = [sensor.reference(band) for band in range(len(sensor.numbers))]
        return {
            "name": np.array(names, object),
            "formula": np.array([x.formula(references) for x in found], object),
            "tells": np.array(goals, object),
            "explained": np.round([x.score for x in found], 4),
        }
