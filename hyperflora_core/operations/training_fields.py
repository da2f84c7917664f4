"""The fields and steps that training on pixels, training on tables and comparing share."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import listing
from ..features.columns import SEARCHED
from ..feedback import Feedback
from ..io.staging import Staging
from ..models import LEARNERS, TITLES
from ..parameters import Choice, Flag, Integer, Number, Parameter
from ..selection import SELECTORS, Plan
from ..selection.selector import DEFAULT_KEPT
from .base import seed_parameter

if TYPE_CHECKING:
    from ..models.classifier import Candidate
    from ..models.dataset import Dataset
    from ..models.fitter import Fitter
    from ..models.training import Study

METHODS = {name: kind.title for name, kind in LEARNERS.items()}
SELECTOR_TITLES = {name: kind.title for name, kind in SELECTORS.items()}


def method_parameter(help: str, networks: bool = False) -> Choice:
    return Choice(
        "Method", help, options={"auto": "Automatic", **(TITLES if networks else METHODS)}
    )


def folds_parameter() -> Integer:
    return Integer("Validation: number of folds", limits=(3, 10), default=5, advanced=True)


def budget_parameter(default: float) -> Number:
    return Number(
        "Time for comparing",
        "No further learner or setting is started after this. Final training comes on top.",
        limits=(0, 86400),
        unit="seconds",
        default=default,
        advanced=True,
    )


def keep_parameter(label: str, advanced: bool) -> Parameter[int | None]:
    return Integer(
        label,
        f"Empty lets CARS and RFECV decide, and keeps {DEFAULT_KEPT} otherwise. By group, it "
        "counts for each group.",
        limits=(1, 5000),
        advanced=advanced,
    ).optional()


def step_parameter() -> Number:
    return Number(
        "Selection: share eliminated in each round",
        "For RFE and RFECV. 0 eliminates one feature a round, which is slow.",
        limits=(0, 0.5),
        default=0.1,
        advanced=True,
    )


class Learning:
    selector = Choice(
        "Selection: method",
        "Keeps only the best bands or features, chosen anew in each fold. Automatic selects "
        "forward if a number to keep is given, and otherwise keeps all.",
        options={"auto": "Automatic", **SELECTOR_TITLES},
        advanced=True,
    )
    keep = keep_parameter("Selection: number to keep", advanced=True)
    elimination_step = step_parameter()
    balance = Flag(
        "Balance the classes",
        "Rare classes weigh as much as common ones. More of them are found, and more falsely.",
        advanced=True,
    )
    search = Integer(
        "Random search: settings to try",
        "Tries this many random settings beside those below.",
        limits=(0, 500),
        default=0,
        advanced=True,
    )
    folds = folds_parameter()
    seed = seed_parameter()

    if TYPE_CHECKING:
        time_budget: float
        model: Path | None
        report: Path | None

    def fitter(self, dataset: Dataset) -> Fitter:
        from ..models.fitter import Fitter

        selector = "forward" if self.selector == "auto" and self.keep else self.selector
        return Fitter(
            dataset.layers,
            len(dataset.legend),
            self.balance,
            self.seed,
            dataset.features.components if dataset.features else 0,
            None
            if selector == "auto"
            else Plan(selector, self.keep, self.elimination_step, self.seed),
        )

    def study(
        self,
        dataset: Dataset,
        candidates: Sequence[Candidate],
        fitter: Fitter,
        feedback: Feedback,
        context: str = "off",
        random_split: int = 0,
    ) -> Study:
        from ..models.search import with_random_settings
        from ..models.training import conduct

        if searched := list(filter(SEARCHED.fullmatch, dataset.layers.extras)):
            feedback.warn(
                f"These come from the index search: {listing(searched)}. If it saw these samples, "
                "the accuracy is overstated: test the model on others."
            )
        return conduct(
            with_random_settings(candidates, self.search, self.seed),
            dataset.samples,
            dataset.folds,
            fitter,
            feedback,
            context=context,
            budget_seconds=self.time_budget,
            importance=self.report is not None,
            random_split=random_split,
        )

    def deliver(
        self,
        dataset: Dataset,
        study: Study,
        feedback: Feedback,
        staging: Staging,
        template: str = "training.html",
    ) -> dict[str, Any]:
        """Write the model and the report, and return the headline figures."""
        from ..io.model_file import save_model

        model = dataset.model(study)
        kept = len(study.chosen.recipe.layers_used(len(dataset.layers)))
        everything = study.chosen.candidate.groups == dataset.groups
        if everything and kept < study.fitter.usual_count / 2:
            feedback.warn(
                f"The model keeps {kept} features where the folds kept about "
                f"{study.fitter.usual_count:.0f}, so their accuracy may not hold for it. Give the "
                "number to keep (--keep)."
            )
        if self.model:
            save_model(model, staging.path(self.model))
        confusion, chosen = study.held_out.confusion, study.chosen.candidate
        accuracy = f"{confusion.overall_accuracy:.1%}" if confusion.total else "not measured"
        feedback.info(f"Model: {chosen.title}. Held-out accuracy: {accuracy}.")
        if self.report:
            from ..reports.training import training_report

            html = training_report(template, model, dataset, study, feedback.warnings)
            staging.path(self.report).write_text(html, encoding="utf-8")
        return {**confusion.headline(), "chosen_method": chosen.method}
