"""The list of a fusion's members, with their values under the mouse."""

from __future__ import annotations

from typing import Any

import numpy as np
from qgis.PyQt.QtCore import Qt

from ..widgets import Table

SELECTABLE = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable


def _shown(value: float, pattern: str) -> str:
    return format(value, pattern) if np.isfinite(value) else ""


def _predicted(value: float) -> str:
    return _shown(value, "#.4g" if abs(value) < 999 else ",.0f")


class MemberList(Table):
    def __init__(self) -> None:
        super().__init__(["Member", "Mean", "Weight", "Prediction"])
        tips = ("Click one to see it.", "Its mean weight.", *["Under the mouse on the map."] * 2)
        for column, tip in enumerate(tips):
            self.headerItem().setToolTip(column, tip)

    def show_values(self, fusion: dict[str, Any] | None, here: dict[str, Any] | None) -> None:
        """From the engine's answers on the whole fusion and on one place."""
        if fusion is None:
            self.fill([])
            return
        unknown = np.full(len(fusion["names"]), np.nan)
        weights, predictions = (here["weights"], here["predictions"]) if here else (unknown,) * 2
        members = zip(fusion["names"], fusion["summary"][:, 1], weights, predictions)
        rows = [(n, f"{m:.3f}", _shown(w, ".3f"), _predicted(p)) for n, m, w, p in members]
        fused = np.sum(weights * predictions, where=weights != 0)
        items = self.fill([*rows, ("Weighted mean", "", "", _predicted(fused))], (1, 2, 3))
        for index, item in enumerate(items):
            total = index == len(rows)
            item.setFlags(Qt.ItemFlag.ItemIsEnabled if total else SELECTABLE)
            font = item.font(0)
            font.setItalic(total)
            item.setFont(0, font)
            font.setBold(not total and bool(weights[index] == weights.max()))
            item.setFont(2, font)
