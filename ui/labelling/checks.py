"""The two tables that judge the labels: separability, and labels that look unlike their class."""

from __future__ import annotations

from typing import Any

from qgis.PyQt.QtCore import QObject, pyqtSignal
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QVBoxLayout, QWidget

from ..widgets import Note, Table, icon, swatch
from .classes import LabelClass
from .session import Session

HARD_TO_SEPARATE = 1.7
FEW_PIXELS = 50
MOST_ROWS = 300


def _page(table: Table, note: Note) -> QWidget:
    page = QWidget()
    layout = QVBoxLayout(page)
    layout.setContentsMargins(2, 2, 2, 2)
    layout.addWidget(table)
    layout.addWidget(note)
    return page


class Checks(QObject):
    picked = pyqtSignal(int)  # a label's id

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._ids: list[int] = []
        self.pairs, self._about_pairs = Table(("Class", "Against", "JM", "Angle"), (0, 1)), Note()
        self.pairs.headerItem().setToolTip(2, "Jeffries-Matusita distance")
        self.pairs.headerItem().setToolTip(3, "Spectral angle between the mean spectra")
        self.odd, self._about_odd = Table(("Label", "Of class", "Looks like"), (1, 2)), Note()
        self.odd.itemClicked.connect(self._pick)
        self.odd.itemActivated.connect(self._pick)
        self.pages = {
            "Separability": _page(self.pairs, self._about_pairs),
            "Odd labels": _page(self.odd, self._about_odd),
        }

    def update(self) -> None:
        if not self._session.ready:
            self._show({"pairs": [], "odd": []}, ())
        elif any(page.isVisible() for page in self.pages.values()):
            self._session.ask("check_labels", self._show, self._fail)

    def _fail(self, message: str) -> None:
        self._show({"pairs": [], "odd": []}, ())
        self._about_pairs.warn(message)
        self._about_odd.warn(message)

    def _pick(self, item: Any) -> None:
        self.picked.emit(self._ids[self.odd.row_of(item)])

    def _show(self, answer: dict[str, Any], classes: tuple[LabelClass, ...]) -> None:
        pairs, odd = answer["pairs"][:MOST_ROWS], answer["odd"][:MOST_ROWS]
        rough = [pair["pixels"] < FEW_PIXELS for pair in pairs]
        rows = [
            (
                *(classes[position].name for position in pair["classes"]),
                f"{'≈' * few}{pair['distance']:.2f}",
                f"{pair['angle']:.1f}°",
            )
            for pair, few in zip(pairs, rough)
        ]
        for item, pair in zip(self.pairs.fill(rows, numbers=(2, 3)), pairs):
            for column, position in enumerate(pair["classes"]):
                item.setIcon(column, swatch(classes[position].colour))
            item.setIcon(
                2, icon("mIconWarning") if pair["distance"] < HARD_TO_SEPARATE else QIcon()
            )
        self._about_pairs.say(
            f"JM runs from 0 (alike) to 2 (distinct). Below {HARD_TO_SEPARATE}, expect confusion."
            + f" ≈ marks a class of under {FEW_PIXELS} pixels." * any(rough)
            if pairs
            else "Label two classes to see how well their spectra differ."
        )
        self._ids = [id for id, _, _ in odd]
        rows = [
            (str(id), classes[own].name, "No other class" if like is None else classes[like].name)
            for id, own, like in odd
        ]
        for item, (_, own, like) in zip(self.odd.fill(rows, numbers=(0,)), odd):
            item.setIcon(1, swatch(classes[own].colour))
            item.setIcon(2, QIcon() if like is None else swatch(classes[like].colour))
        self._about_odd.say(
            "Click one to see it. It may be wrong, mixed or in shade, or just a rare look."
            if odd
            else "No label looks unlike its class. Classes of three labels or more are checked."
        )
