"""Outputs are written beside their destination and moved into place when all are complete."""

from __future__ import annotations

import os
import secrets
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ..errors import UserError
from ..feedback import Feedback

# These would describe the file that is being replaced.
STALE_SIDECARS = (".aux.xml", ".ovr", ".msk")


class Staging:
    def __init__(self, inputs: Sequence[str], feedback: Feedback) -> None:
        self._inputs = list(inputs)
        self._feedback = feedback
        self._folders: dict[Path, Path] = {}

    def __enter__(self) -> Staging:
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        try:
            if failure is None:
                self.commit()
        finally:
            self.discard()

    def protect(self, inputs: Sequence[str]) -> None:
        """Add files that an input turned out to consist of, such as a mosaic's tiles."""
        self._inputs += inputs
        for destination in self._folders:
            self._refuse_input(destination)

    def reserve(self, destinations: Sequence[Path]) -> None:
        """Find out before the work starts whether the outputs can be written."""
        if len({os.path.normcase(path.resolve()) for path in destinations}) < len(destinations):
            raise UserError("Two outputs have the same file name. Give each a name of its own.")
        for destination in destinations:
            self.path(destination)

    def path(self, destination: Path) -> Path:
        """Where to write the file that will become `destination`."""
        if destination not in self._folders:
            self._refuse_input(destination)
            folder = destination.with_name(f".hyperflora-{secrets.token_hex(6)}")
            # Said first, so that it is cleared away whenever the process is killed.
            self._feedback.listener("scratch", str(folder))
            try:
                folder.mkdir(parents=True)
            except OSError as error:
                raise UserError(
                    f"Cannot write in {destination.parent}: {error.strerror}. "
                    "Choose another folder."
                ) from error
            self._folders[destination] = folder
        return self._folders[destination] / destination.name

    def scratch(self, name: str) -> Path:
        """For a file that is no output. It goes when the job ends, however that ends."""
        beside = next(iter(self._folders), Path(tempfile.gettempdir(), name))
        destination = beside.with_name(f".hyperflora-{secrets.token_hex(6)}")
        return self.path(destination).with_name(name)

    def _refuse_input(self, destination: Path) -> None:
        existing = filter(os.path.exists, self._inputs)
        if destination.exists() and any(destination.samefile(path) for path in existing):
            raise UserError(f"{destination} is an input of this job. Choose another output name.")

    def commit(self) -> None:
        for destination, folder in self._folders.items():
            staged = folder / destination.name
            if staged.exists():
                staged.replace(destination)
                for suffix in STALE_SIDECARS:
                    Path(f"{destination}{suffix}").unlink(missing_ok=True)
                for sidecar in folder.iterdir():
                    sidecar.replace(destination.with_name(sidecar.name))

    def discard(self) -> None:
        for folder in self._folders.values():
            shutil.rmtree(folder, ignore_errors=True)
