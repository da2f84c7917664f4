"""A raster of components carries their definition, so that another image can get the same ones."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass

import numpy as np

from ..errors import UserError
from ..features.components import Components
from ..parameters import Source
from ..spectra.bands import BandSet
from ..spectra.scale import Radiometry
from .grid import open_raster

TAG = "HYPERFLORA_COMPONENTS"


@dataclass(frozen=True)
class SavedComponents:
    components: Components
    bands: BandSet
    radiometry: Radiometry

    @property
    def tags(self) -> dict[str, str]:
        return {TAG: json.dumps(asdict(self), default=np.ndarray.tolist)}

    @classmethod
    def read(cls, source: Source) -> SavedComponents:
        with open_raster(source.path) as dataset:
            text = dataset.tags().get(TAG, "")
        try:
            data = json.loads(text)
            own, bands = data["components"], data["bands"]
            positions, total = np.array(bands["positions"], int).ravel(), int(bands["total"])
            count, nm = len(positions), bands["wavelengths"]
            mean, variances = (
                np.array(own[k], float).reshape(count) for k in ("mean", "variances")
            )
            loadings = np.array(own["loadings"], float).reshape(-1, count)
            if not (0 <= positions.min() <= positions.max() < total and 0 < len(loadings) <= count):
                raise ValueError("out of range")
            return cls(
                Components(str(own["method"]), mean, loadings, variances),
                BandSet(positions, total, nm and np.array(nm, float).reshape(count)),
                Radiometry(**{key: float(value) for key, value in data["radiometry"].items()}),
            )
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise UserError(
                f"{source.name} holds no definition of components. Choose a raster of PCA or MNF "
                "components as 'Condense spectra' wrote it."
            ) from error
