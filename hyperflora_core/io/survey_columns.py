"""What the columns of a survey table mean, as far as their names tell."""

from __future__ import annotations

import re
from collections.abc import Set

from ..diversity.indices import INDICES
from ..diversity.species import is_not_plant
from .vectors import Layer


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


PLOT = _set(
    "plot subplot site quadrat quad sample releve relevé station transect stand block point "
    "location parcela fläche 样方 样地"
)
VISIT = _set("year date season month visit survey replicate rep treatment 年份 日期")
ROW_ID = _set("id fid objectid oid row index no nr number name code record tree 编号 序号")
SPECIES = _set("species sp spp taxon taxa scientific latin art especie espèce 物种 种名")
ABUNDANCE = _set(
    "abundance abund count counts cover coverage n individuals stems biomass density frequency "
    "value deckung anzahl 盖度 多度 株数"
)
LONGITUDE = _set("lon long lng longitude decimallongitude 经度")
LATITUDE = _set("lat latitude decimallatitude 纬度")
EAST = _set("x x1 xcoord east easting utmx utme e")
NORTH = _set("y x2 ycoord north northing utmy utmn n")
TOTALS = _set("total totals sum summe gesamt mean average 合计 总计")
SITE_FACTS = _set(
    "z elevation elev altitude alt slope aspect area size depth height ph moisture temperature "
    "precipitation rainfall time day zone accuracy distance ndvi grazing observer notes note "
    "comment comments remarks simpson evenness diversity 海拔"
)
# Words that qualify a name without changing its meaning, as in "Plot no." or "UTM x (m)".
QUALIFIERS = _set(
    "id no nr num number name code m cm m2 deg dd decimal percent pct utm coord coordinate gps "
    "coords orig wgs84 wgs point plot site centre center of soil"
)


def _words(name: str) -> list[str]:
    unitless = re.sub(r"[(\[].*?[)\]]", " ", name)
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unitless).casefold())


def _means(name: str, vocabulary: Set[str]) -> bool:
    words = _words(name)
    if len(words) == 1 and words[0] not in vocabulary:
        words = [re.sub(r"(?<=\w{4})(id|no|nr|name)$", "", words[0])]
    allowed = vocabulary | QUALIFIERS
    if vocabulary & (LONGITUDE | LATITUDE):
        allowed |= {"n", "e"}
    return bool(vocabulary & set(words)) and set(words) <= allowed


def named(table: Layer, vocabulary: Set[str]) -> list[str]:
    return [column for column in table.columns if _means(column, vocabulary)]


def coordinates(table: Layer, x: str | None, y: str | None) -> list[str]:
    """The two coordinate columns, or none."""
    for east, north in ((EAST, NORTH), (LONGITUDE, LATITUDE)):
        across = [table.column(x)] if x else named(table, east)
        up = [table.column(y)] if y else named(table, north)
        if across and up:
            # The most explicit name wins: a lone X may be R's row number, and N a count.
            return [max(found, key=lambda c: (len(c), c.lower() in "xy")) for found in (across, up)]
    return []


def _axes(table: Layer) -> list[str]:
    lone_letters = {"e", "n"}
    return named(table, (EAST | NORTH | LONGITUDE | LATITUDE) - lone_letters)


def identifiers(table: Layer) -> list[str]:
    return [column for column in named(table, PLOT | ROW_ID) if column not in _axes(table)]


def plot_keys(table: Layer) -> list[str]:
    """The columns that together tell one plot visit from another in a long table."""
    places = [column for column in named(table, PLOT) if column not in _axes(table)]
    rows = len(next(iter(table.columns.values()), ()))
    places = places or [c for c in named(table, {"id"}) if len(set(table.columns[c])) < rows]
    return places and places + named(table, VISIT)


def descriptive(table: Layer) -> list[str]:
    """Columns that describe the plot and are never species."""
    known = named(table, PLOT | VISIT | ROW_ID | SITE_FACTS | SPECIES) + _axes(table)
    summaries = TOTALS | {"richness", "shannon"}
    others = [
        column
        for column in table.columns
        if column in INDICES
        or re.fullmatch(r"hill_(inf|[\d_]+)", column)
        or is_not_plant(column)
        or summaries & set(_words(column))
    ]
    return [*known, *others, *coordinates(table, None, None)]
