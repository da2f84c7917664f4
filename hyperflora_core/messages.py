"""One line of JSON between QGIS and the engine. Arrays travel as bytes, which is much quicker."""

from __future__ import annotations

import base64
import json
from typing import Any

import numpy as np


def _pack(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    data = base64.b64encode(value.tobytes()).decode("ascii")
    return {"array": data, "dtype": value.dtype.str, "shape": value.shape}


def _unpack(entry: dict[str, Any]) -> Any:
    if entry.keys() != {"array", "dtype", "shape"}:
        return entry
    return np.frombuffer(bytearray(base64.b64decode(entry["array"])), entry["dtype"]).reshape(
        entry["shape"]
    )


def encode(message: Any) -> str:
    return json.dumps(message, default=_pack)


def decode(line: str) -> Any:
    return json.loads(line, object_hook=_unpack)
