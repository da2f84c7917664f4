"""An engine process that stays and answers the docks' questions without blocking the window."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from qgis.core import QgsMessageLog
from qgis.PyQt.QtCore import QObject, pyqtSignal, pyqtSlot

from ..hyperflora_core.messages import encode
from .child import Child, EngineError
from .engine import crash_of, reply_in, start_engine


@dataclass
class _Request:
    question: str
    arguments: dict[str, Any]
    answered: Callable[[Any], None]
    failed: Callable[[str], None]
    topic: str | None
    wanted: bool = True


class Assistant(QObject):
    """Starts at the first question. `role` is a key of the server's `PRELOADED`."""

    _replied = pyqtSignal(object, object)

    def __init__(self, role: str) -> None:
        super().__init__()
        self._role = role
        self.child: Child | None = None
        self._in_work: _Request | None = None
        self._waiting: list[_Request] = []
        self._replied.connect(self._take)

    @property
    def busy(self) -> bool:
        return self._in_work is not None

    def ask(
        self,
        question: str,
        arguments: dict[str, Any],
        answered: Callable[[Any], None],
        failed: Callable[[str], None],
        topic: str | None = None,
    ) -> None:
        """A request takes the place of one on the same topic that is still waiting."""
        self._waiting = [old for old in self._waiting if topic is None or old.topic != topic]
        self._waiting.append(_Request(question, arguments, answered, failed, topic))
        self._send_next()

    def warm_up(self) -> None:
        """Start now, so that the first answer is as quick as the rest."""
        if not self.child:
            with contextlib.suppress(EngineError):  # the first question will report it
                self._start()

    def forget(self, topic: str) -> None:
        """No answer on this topic will come, and a long one is broken off."""
        self._waiting = [old for old in self._waiting if old.topic != topic]
        if self.child and self._in_work and self._in_work.topic == topic:
            self._in_work.wanted = False
            self._threads.submit(self.child.send, encode({}))

    def stop(self) -> None:
        self._waiting, self._in_work = [], None
        self._end_process()

    def _end_process(self) -> None:
        child, self.child = self.child, None
        if child:
            child.end()
            self._threads.shutdown(cancel_futures=True)

    def _send_next(self) -> None:
        while self._waiting and not self._in_work:
            request = self._waiting.pop(0)
            try:
                child = self.child or self._start()
            except EngineError as error:
                request.failed(str(error))
                continue
            self._in_work = request
            line = encode({"operation": request.question, "arguments": request.arguments})
            self._threads.submit(child.send, line)

    def _start(self) -> Child:
        self.child = start_engine("interactive.server", self._role)
        # One listens. The other writes, which blocks while the process starts.
        self._threads = ThreadPoolExecutor(2)
        self._threads.submit(self._listen, self.child)
        return self.child

    def _listen(self, child: Child) -> None:
        for line in child.lines(lambda: False):
            if reply := reply_in(line, child):
                self._replied.emit(child, reply)
        self._replied.emit(child, None)

    @pyqtSlot(object, object)
    def _take(self, child: Child, reply: dict[str, Any] | None) -> None:
        if child is not self.child:
            return
        if reply is None:
            self._end_process()
            crash = crash_of(child, lambda text: QgsMessageLog.logMessage(text, "HyperFlora"))
            reply = {"kind": "error", "value": str(crash)}
        request, self._in_work = self._in_work, None
        self._send_next()
        if request and request.wanted:
            (request.answered if reply["kind"] == "result" else request.failed)(reply["value"])
