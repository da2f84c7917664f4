"""The client of the engine process: one job per process, and one spare started ahead."""

from __future__ import annotations

import shutil
import threading
from collections.abc import Callable, Mapping
from typing import Any

from qgis.core import QgsProcessingFeedback

from ..hyperflora_core.messages import decode, encode
from .child import Child, EngineError
from .environment import engine_environment, engine_python

NOT_INSTALLED = (
    "The HyperFlora engine is not installed, or needs an update. In the Processing toolbox, run "
    "HyperFlora > Get started > Install the engine (hyperflora:installengine)."
)


def start_engine(module: str, *arguments: str) -> Child:
    python = engine_python()
    if python is None:
        raise EngineError(NOT_INSTALLED)
    return Child([str(python), "-m", f"hyperflora_core.{module}", *arguments], engine_environment())


def reply_in(line: str, child: Child) -> dict[str, Any] | None:
    """None for a stray print, which is kept for the crash report."""
    if line.startswith('{"kind"') and line.endswith("}"):
        return decode(line)
    child.last_errors.append(line)
    return None


class Engine:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._spare: Child | None = None
        self._wants_spare = False
        self.busy: list[Child] = []

    def keep_spare(self) -> None:
        """From now on, have a process waiting with its libraries loaded."""
        with self._lock:
            self._wants_spare = True
            python = engine_python()
            if self._spare is None and python and python.exists():
                self._spare = start_engine("worker")

    def drop_spare(self) -> None:
        with self._lock:
            spare, self._spare = self._spare, None
        if spare:
            spare.end()

    def shut_down(self) -> None:
        self._wants_spare = False
        self.drop_spare()
        for child in list(self.busy):
            child.end()

    def run(
        self, operation: str, arguments: Mapping[str, Any], feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        """Blocks until the job ends. Raises `EngineError` or `Cancelled`."""
        with self._lock:
            child = self._spare if self._spare and self._spare.alive else start_engine("worker")
            self._spare = None
            self.busy.append(child)
        scratch: list[str] = []
        handlers = {
            "progress": lambda fraction: feedback.setProgress(100 * fraction),
            "info": feedback.pushInfo,
            "warning": feedback.pushWarning,
            "scratch": scratch.append,
        }
        try:
            child.send(encode({"operation": operation, "arguments": arguments}))
            for line in child.lines(feedback.isCanceled):
                if not (reply := reply_in(line, child)):
                    continue
                if reply["kind"] == "result":
                    return reply["value"]
                if reply["kind"] == "error":
                    raise EngineError(reply["value"])
                handlers[reply["kind"]](reply["value"])
            raise crash_of(child, feedback.pushConsoleInfo)
        finally:
            child.end()
            self.busy.remove(child)
            unread = filter(None, (reply_in(line, child) for line in child.unread()))
            scratch += [reply["value"] for reply in unread if reply["kind"] == "scratch"]
            for folder in scratch:
                shutil.rmtree(folder, ignore_errors=True)
            if self._wants_spare:
                self.keep_spare()


def crash_of(child: Child, log: Callable[[str], None]) -> EngineError:
    code, output = child.process.returncode, list(child.last_errors)
    last = output[-1] if output else ""
    if output:
        log("\n".join(output))
    if "MemoryError" in last or code == -9:
        cause = "was killed or ran out of memory"
        remedy = "Close other programs, or use fewer training pixels, and run it again."
    elif "ImportError" in last or "No module named" in last:
        cause = f"lacks a library ({last})"
        remedy = "Repair it with 'Install the engine' in the HyperFlora toolbox."
    else:
        cause = f"stopped unexpectedly ({last if code == 1 and last else f'exit code {code}'})"
        remedy = "If this happens again, please report it together with this log."
    return EngineError(f"The HyperFlora engine {cause}. No output was written. {remedy}")
