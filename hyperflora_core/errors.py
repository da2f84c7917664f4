"""The error that users can act on, and wording shared by its messages."""

from __future__ import annotations

from collections.abc import Iterable


class UserError(Exception):
    """A mistake in the input. The message names the cause and the remedy."""


def listing(items: Iterable[object], limit: int = 8) -> str:
    """Join items for a message, cutting a long list short."""
    words = [str(item) for item in items]
    rest = f" and {len(words) - limit} more" if len(words) > limit else ""
    return ", ".join(words[:limit]) + rest


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
