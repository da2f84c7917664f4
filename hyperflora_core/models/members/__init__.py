"""The members of an ensemble: ways to predict a plot's value."""

from __future__ import annotations

from .member import Member, MemberSettings
from .networks import Cnn3d, GraphAttention
from .spatial import OrdinaryKriging, ResidualKriging
from .spectral import Forest, Pls, Svr

__all__ = ["DEFAULT_MEMBERS", "MEMBERS", "PUBLISHED_MEMBERS", "Member", "MemberSettings"]

# Saved QGIS workflows hold a member's position, so a new one goes at the end.
MEMBERS: dict[str, type[Member]] = {
    member.name: member
    for member in (OrdinaryKriging, Forest, Svr, Pls, ResidualKriging, Cnn3d, GraphAttention)
}
DEFAULT_MEMBERS = [name for name, member in MEMBERS.items() if not member.is_network]
PUBLISHED_MEMBERS = ["kriging", "random-forest", "svr", "cnn-3d", "gat"]
