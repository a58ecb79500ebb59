"""Where tensors live, and in what precision the large products of a training step are made."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch

from .errors import TrainingError

_may_round: ContextVar[bool] = ContextVar("may_round", default=False)


def default_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() and os.environ.get("EVENHAND_DEVICE") != "cpu" else "cpu")


def named_device(name: str, count: int = 1) -> torch.device:
    """`auto`, `cpu` or `cuda`, for `count` workers. Only `auto` may settle for the CPU."""
    if name not in ("auto", "cpu", "cuda"):
        raise TrainingError(f"`{name}` is not a device; choose from auto, cpu and cuda.")
    device = default_device() if name == "auto" else torch.device(name)
    found = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if device.type == "cuda" and found < count:
        build = "" if torch.version.cuda else " This build of PyTorch has no CUDA."
        raise TrainingError(
            f"{count} GPU(s) were asked for, and PyTorch finds {found}.{build} Check the driver and what the task "
            "was given, or change execution.training."
        )
    return device


def has_bfloat16(device: torch.device) -> bool:
    """In hardware. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())


@contextmanager
def mixed_precision(enabled: bool) -> Iterator[None]:
    """Within it, the parts that gain from bfloat16 use it. Weights, sums and ranking stay in float32."""
    token = _may_round.set(enabled)
    try:
        yield
    finally:
        _may_round.reset(token)


def may_round() -> bool:
    return _may_round.get()
