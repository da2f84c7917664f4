"""Private copies of the standard streams, out of reach of native libraries."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TextIO


def claim_stdout() -> TextIO:
    """Return the real stdout. Whatever else is printed from now on goes to stderr."""
    private = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    return private


def claim_stdin() -> TextIO:
    """Return the real stdin. On Windows, a thread that waits on handle 0 blocks DLL loading."""
    private = os.fdopen(os.dup(0), encoding="utf-8")
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return private
