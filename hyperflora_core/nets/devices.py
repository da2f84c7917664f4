"""Where networks compute."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

# A network takes all cores or the whole card, and torch has one random generator.
_TURN = threading.RLock()


def choose_device(wanted: str = "auto") -> torch.device:
    """`wanted` is "auto" or "cpu"."""
    if wanted == "auto" and torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if wanted == "auto" and torch.backends.mps.is_available() else "cpu")


def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return "Apple GPU" if device.type == "mps" else "CPU"


def half_precision(device: torch.device) -> torch.dtype | None:
    """What training computes in where it can. Most laptop processors would only emulate it."""
    if device.type == "cpu":
        return None
    old_card = device.type == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.float16 if old_card else torch.bfloat16


def out_of_memory(error: RuntimeError) -> bool:
    """CUDA has an exception for it; Apple's GPU and the CPU only say so."""
    return any(words in str(error) for words in ("out of memory", "DefaultCPUAllocator"))


@contextmanager
def exclusive() -> Iterator[None]:
    """One network at a time, with the card's repeatable algorithms at full precision."""
    with _TURN, torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
        yield
