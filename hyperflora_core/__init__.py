"""The HyperFlora engine: species and diversity maps from hyperspectral imagery."""

from __future__ import annotations

from typing import Any

from .errors import UserError
from .feedback import Feedback
from .version import __version__

__all__ = ["Feedback", "UserError", "__version__", "run"]


def run(operation: str, feedback: Feedback | None = None, /, **arguments: Any) -> dict[str, Any]:
    """Run an operation by name and return its outputs, or raise `UserError`."""
    from .operations import find_operation
    from .operations.runner import execute

    return execute(find_operation(operation)(**arguments), feedback or Feedback())
