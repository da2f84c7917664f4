"""How a running operation talks to whoever started it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class Feedback:
    """Passes `progress` (0 to 1), `info` and `warning` events to a listener."""

    listener: Callable[[str, Any], None] = lambda kind, value: None
    warnings: list[str] = field(default_factory=list)
    start: float = 0.0
    span: float = 1.0

    def progress(self, fraction: float) -> None:
        self.listener("progress", self.start + self.span * fraction)

    def info(self, message: str) -> None:
        self.listener("info", message)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            self.listener("warning", message)

    def part(self, start: float, end: float) -> Feedback:
        """Feedback for a step that fills this stretch of the progress bar."""
        return replace(self, start=self.start + self.span * start, span=self.span * (end - start))
