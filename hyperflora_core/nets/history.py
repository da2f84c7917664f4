"""What happened while a network trained."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple


class Check(NamedTuple):
    """The inner figures are None once the inner split has joined the training."""

    step: int
    loss: float
    inner_loss: float | None = None
    inner_accuracy: float | None = None


@dataclass
class History:
    device: str
    checks: list[Check] = field(default_factory=list)
    seconds: float = 0.0
    stopped_early: bool = False
    out_of_time: bool = False
    halvings: int = 0  # of the batch, for lack of memory
