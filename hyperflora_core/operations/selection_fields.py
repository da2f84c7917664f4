"""The field that gives training a stored selection."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import UserError, listing
from ..features.catalogue import ALIASES, CATALOGUE
from ..features.columns import INDEX
from ..feedback import Feedback
from ..legend import name_key
from ..parameters import SelectionFile

if TYPE_CHECKING:
    from ..models.dataset import Dataset
    from ..models.fitter import Fitter


class StoredSelection:
    selection = SelectionFile(
        "Selection: file",
        "From 'Select the best bands or features'. The model uses just the features in it.",
        advanced=True,
    ).optional()

    def selected_indices(self) -> list[str]:
        """If the selection kept an index, all that it chose among, so that folds can choose."""
        from ..io.selection_file import load_selection

        stored = self.selection and load_selection(Path(self.selection.path))
        if not stored or "indices" not in stored.kept.groups:
            return []
        return [name for name in (*CATALOGUE, *ALIASES) if INDEX + name in stored.offered]

    def with_stored_selection(self, fitter: Fitter, dataset: Dataset, feedback: Feedback) -> Fitter:
        """A selection that may have seen these samples is made anew in each fold."""
        from ..io.selection_file import load_selection

        if self.selection is None:
            return fitter
        if fitter.plan:
            raise UserError(
                "Give either a selection file (--selection) or a method and number to select "
                "(--selector, --keep), not both."
            )
        stored = load_selection(Path(self.selection.path))
        source = listing(next(iter(dataset.inputs.values())), 2)
        kept = dataset.layers.locate(stored.kept, source, self.selection.name)
        exempt = tuple(sorted(set(dataset.layers.groups.tolist()) - set(stored.groups)))
        named = {*map(name_key, stored.classes)} & {*map(name_key, dataset.legend.names)}
        seen = stored.classes_seen(dataset.samples.values[:, 0, kept], dataset.samples.classes)
        # The same classes under codes or other names, or merged, or split.
        counts = [len(set(side)) for side in zip(*seen)]
        shared = named or (seen and min(counts) > 1 and len(seen) == max(counts))
        if seen and not shared:
            feedback.warn(
                f"{self.selection.name} was made from these samples, for another field. As far as "
                "the two fields are related, the accuracy is overstated. To test a selection, "
                "give a number to keep (--keep) instead."
            )
        if shared and len(kept) == len(dataset.layers.in_groups(stored.groups)):
            feedback.warn(
                f"{source} holds only the selected features, so the selection cannot be tested. "
                "If it was made from these samples, the accuracy is overstated: train on the data "
                "with all features."
            )
        plan = replace(stored.plan, seed=fitter.seed) if shared else None
        return replace(fitter, plan=plan, exempt=exempt, stored=kept)
