"""The one training loop. What is learnt, and from which batches, is up to a `Task`.

It trains without the inner split for as long as that improves, goes back to the best weights, and
finishes on all samples while the learning rate falls to zero. So no label is wasted.
"""

from __future__ import annotations

import copy
import math
import time
from collections.abc import Callable
from typing import Protocol, TypeVar

import torch
from torch import Tensor, nn

from ..errors import UserError
from .catalogue import Schedule
from .devices import device_name, half_precision, out_of_memory
from .history import Check, History
from .optimisers import optimisers_for

WARM_UP = 0.05  # of the steps
FINISH = 0.5  # of the steps and of the time, with a falling learning rate
SHORT_FINISH = 0.1  # with a constant one
CHECKS = 40
SHORTEST_INTERVAL = 25  # steps; a check costs about two
PATIENCE = 5  # checks
FROZEN_FROM = 0.2  # of a finish with a falling rate; see `_settle`
SETTLING_BATCHES = 16
CHECKING_BATCHES = 3
LARGEST_GRADIENT = 2.0
SMALLEST_BATCH = 2  # for batch normalisation

Answer = TypeVar("Answer")


class Task(Protocol):
    def loss(self, network: nn.Module, batch: int, everything: bool) -> Tensor:
        """On a fresh batch, drawn from outside the inner split unless `everything`."""

    def check(self, network: nn.Module, batch: int) -> tuple[float, float] | None:
        """Loss and accuracy on the inner split, if there is one."""


class Training:
    """`tell` gets the share that is done and the latest loss, after every step."""

    def __init__(
        self,
        network: nn.Module,
        task: Task,
        schedule: Schedule,
        batch: int,
        device: torch.device,
        tell: Callable[[float, float], None],
    ) -> None:
        self.network, self.task, self.schedule = network.to(device), task, schedule
        self.batch, self.device, self.tell = batch, device, tell
        self.optimisers = optimisers_for(network, schedule)
        self.precision = half_precision(device)
        self.scaler = torch.amp.GradScaler(device.type, enabled=self.precision == torch.float16)
        self.history = History(device_name(device))
        self.losses: list[float] = []
        kinds = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)
        self.norms = nn.ModuleList(m for m in network.modules() if isinstance(m, kinds))
        self.frozen = False

    def run(self, steps: int, seconds: float = math.inf) -> History:
        """Time changes the course only once it runs out, so other runs repeat exactly."""
        self.steps, self.seconds, self.started = steps, seconds, time.perf_counter()
        self.interval = max(steps // CHECKS, SHORTEST_INTERVAL)
        finish = FINISH if self.schedule.anneal else SHORT_FINISH
        self._explore(1 - finish)
        self._finish(math.ceil(steps * finish), finish)
        self.history.seconds = time.perf_counter() - self.started
        self.network.eval()
        return self.history

    @property
    def _time_used(self) -> float:
        return (time.perf_counter() - self.started) / self.seconds

    def _explore(self, share: float) -> None:
        lowest, highest, waited, best = math.inf, -math.inf, 0, None
        planned = int(self.steps * share)
        for step in range(1, planned + 1):
            self._step(min(step / (WARM_UP * self.steps), 1), everything=False)
            self.tell(max(step / self.steps, min(self._time_used, share)), self.losses[-1])
            if self._time_used > share:
                self.history.out_of_time = True
                break
            if step % self.interval and step < planned:
                continue
            self._settle(CHECKING_BATCHES, everything=False)
            self.network.eval()
            with torch.no_grad():
                inner = self._within_memory(lambda: self.task.check(self.network, self.batch))
            self._record(*inner or ())
            if inner is None or inner[0] < lowest or inner[1] > highest:
                lowest, highest = (
                    (min(inner[0], lowest), max(inner[1], highest)) if inner else (0, 0)
                )
                waited, best = 0, copy.deepcopy(self.network.state_dict())
            elif (waited := waited + 1) == PATIENCE:
                self.history.stopped_early = True
                self.network.load_state_dict(best)
                break

    def _finish(self, steps: int, share: float) -> None:
        for step in range(1, steps + 1):
            # Slower than the budget allows: the clock sets the pace, so that the rate still falls.
            by_clock = (self._time_used - 1 + share) / share
            self.history.out_of_time |= by_clock > step / steps
            done = min(max(step / steps, by_clock), 1)
            if done >= (FROZEN_FROM if self.schedule.anneal else 1) and not self.frozen:
                self._settle(SETTLING_BATCHES, everything=True)
                self.frozen = True
            self._step(1 - done + 1 / steps if self.schedule.anneal else 1, everything=True)
            self.tell(1 - share + share * done, self.losses[-1])
            if step % self.interval == 0 or done == 1:
                self._record()
            if done == 1:
                break

    def _settle(self, batches: int, everything: bool) -> None:
        """Give batch normalisation the statistics of the present weights.

        A few crops hold few classes, and a network learns to read that from a batch's statistics.
        So the last steps use settled ones, as a map will.
        """
        for norm in self.norms:
            norm.reset_running_stats()
            norm.momentum = None
        with torch.no_grad():
            for _ in range(batches if self.norms else 0):
                self._within_memory(lambda: self.task.loss(self.network, self.batch, everything))

    def _record(self, *inner: float) -> None:
        checks = self.history.checks
        recent = self.losses[checks[-1].step if checks else 0 :]
        checks.append(Check(len(self.losses), sum(recent) / len(recent), *inner))

    def _step(self, pace: float, everything: bool) -> None:
        def gradients() -> Tensor:
            self.network.zero_grad()
            with torch.autocast(self.device.type, self.precision, self.precision is not None):
                loss = self.task.loss(self.network, self.batch, everything)
            self.scaler.scale(loss).backward()
            return loss.detach()

        self.network.train()
        self.norms.train(not self.frozen)
        loss = self._within_memory(gradients)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = self.schedule.rate * pace
            self.scaler.unscale_(optimiser)
        nn.utils.clip_grad_norm_(
            self.network.parameters(), LARGEST_GRADIENT, foreach=self.device.type != "mps"
        )
        for optimiser in self.optimisers:
            self.scaler.step(optimiser)
        self.scaler.update()
        self.losses.append(loss.item())
        if not math.isfinite(self.losses[-1]):
            raise UserError("The network's training diverged. Set a lower learning rate.")

    def _within_memory(self, work: Callable[[], Answer]) -> Answer:
        while True:
            try:
                return work()
            except RuntimeError as error:
                if not out_of_memory(error):
                    raise
            if self.batch <= SMALLEST_BATCH:
                raise UserError(
                    f"The network does not fit in the memory of the {self.history.device}. Use "
                    "the laptop settings, fewer features or the CPU."
                )
            self.batch = max(self.batch // 2, SMALLEST_BATCH)
            self.history.halvings += 1
