"""What users can do. Any `Operation` declared in a module of this package is offered."""

from __future__ import annotations

import functools
import pkgutil

from ..errors import UserError, listing
from .base import GROUPS, Operation


@functools.cache
def all_operations() -> dict[str, type[Operation]]:
    for module in pkgutil.iter_modules(__path__):
        if not module.ispkg:
            # Not importlib: QGIS forgets on unloading only the modules that came through here.
            __import__(f"{__name__}.{module.name}")
    order = list(GROUPS)
    found = sorted(
        Operation.__subclasses__(), key=lambda kind: (order.index(kind.group), kind.step)
    )
    return {operation.name: operation for operation in found}


def find_operation(name: str) -> type[Operation]:
    operations = all_operations()
    if name not in operations:
        raise UserError(f"There is no operation {name!r}. Choose from {listing(operations, 99)}.")
    return operations[name]
