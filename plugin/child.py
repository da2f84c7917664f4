"""A child process that can be listened to and cancelled without blocking."""

from __future__ import annotations

import contextlib
import os
import queue
import signal
import subprocess  # nosec B404 # the engine is a separate process by design
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import IO, Any

POLL_SECONDS = 0.05


class EngineError(Exception):
    """The message is for the user."""


class Cancelled(Exception):
    pass


def _start(command: Sequence[str], **options: Any) -> subprocess.Popen:
    if sys.platform == "win32":
        options["creationflags"] = subprocess.CREATE_NO_WINDOW
    else:
        options["start_new_session"] = True
    return subprocess.Popen(command, **options)  # nosec B603 # a list of arguments, no shell


class Child:
    """`last_errors` holds the end of its stderr, unless `merged` sends that to `lines`."""

    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str], merged: bool = False
    ) -> None:
        try:
            self.process = _start(
                command,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT if merged else subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            raise EngineError(
                f"{command[0]} could not be started ({error.strerror}). "
                "Run 'Install the engine' in the HyperFlora toolbox."
            ) from error
        self.last_errors: deque[str] = deque(maxlen=30)
        self._lines: queue.Queue[str | None] = queue.Queue()
        self._readers = [self._read(self.process.stdout, self._lines.put)]
        if not merged:
            self._readers.append(self._read(self.process.stderr, self._keep_error))

    def _keep_error(self, line: str | None) -> None:
        if line:
            self.last_errors.append(line)

    @staticmethod
    def _read(stream: IO[str] | None, take: Callable[[str | None], None]) -> threading.Thread:
        def pump() -> None:
            with stream or contextlib.nullcontext(()) as lines:
                for line in lines:
                    take(line.rstrip())
            take(None)

        reader = threading.Thread(target=pump, daemon=True)
        reader.start()
        return reader

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def send(self, line: str) -> None:
        # If the child has died, `lines` ends and the caller reports that.
        with contextlib.suppress(OSError):
            print(line, file=self.process.stdin, flush=True)

    def lines(self, is_cancelled: Callable[[], bool]) -> Iterator[str]:
        """Its output until it exits."""
        while not is_cancelled():
            try:
                line = self._lines.get(timeout=POLL_SECONDS)
            except queue.Empty:
                continue
            if line is None:
                self.process.wait()
                for reader in self._readers:
                    reader.join(1)
                return
            yield line
        raise Cancelled

    def unread(self) -> list[str]:
        """What it wrote before `end`, and `lines` did not reach."""
        self._readers[0].join(1)
        return list(filter(None, (self._lines.get() for _ in range(self._lines.qsize()))))

    def end(self) -> None:
        """Kill it, and whatever it started."""
        if self.alive:
            if sys.platform == "win32":
                _start(["taskkill", "/F", "/T", "/PID", str(self.process.pid)]).wait()
            else:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        with contextlib.suppress(OSError):
            self.process.stdin and self.process.stdin.close()
