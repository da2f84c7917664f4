"""Fills the HTML templates. Everything is escaped, so users' text stays text."""

from __future__ import annotations

import datetime
import math
from pathlib import Path
from typing import Any

import jinja2

from ..errors import listing
from ..version import __version__

NOT_DEFINED = "\N{EN DASH}"


def _formatter(pattern: str) -> Any:
    return lambda x: format(x, pattern) if x is not None and math.isfinite(x) else NOT_DEFINED


def render(template: str, **content: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=_formatter(".1%"), decimal=_formatter(".3f"), count=_formatter(","), listing=listing
    )
    environment.filters["figure"] = lambda x: f"{x:,.0f}" if abs(x) >= 1000 else f"{x:.3g}"
    environment.filters["capitalise"] = lambda text: text[:1].upper() + text[1:]
    page = environment.get_template(template)
    return page.render(version=__version__, date=datetime.date.today(), **content)
