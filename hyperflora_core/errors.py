"""The error that users can act on, and wording shared by its messages."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

# QGIS knows this message, and offers the install when it comes.
TORCH_MISSING = (
    "Neural networks need PyTorch, which is not installed. In QGIS, run HyperFlora > Get started > "
    "Install the engine, and tick 'With deep learning'. Elsewhere, run: pip install torch"
)


class UserError(Exception):
    """A mistake in the input. The message names the cause and the remedy."""


@contextmanager
def explaining_file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(
            f"A file could not be read or written: {error.__cause__ or error}. Check that the "
            "input is complete, that the disk has room and that no other program locks the output."
        ) from error


def listing(items: Iterable[object], limit: int = 8) -> str:
    """Join items for a message, cutting a long list short."""
    words = [str(item) for item in items]
    rest = f" and {len(words) - limit} more" if len(words) > limit else ""
    return ", ".join(words[:limit]) + rest


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
