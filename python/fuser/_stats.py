"""Counters for the whole process."""

from collections import Counter
from dataclasses import dataclass

from fuser import _core

fallbacks: Counter[str] = Counter()


@dataclass(frozen=True)
class Stats:
    """What has happened since the process began, or since `reset_stats`."""

    launches: int
    """Runs of generated kernels."""
    matmuls: int
    replays: int
    """Runs of recordings, each of which stands for several of those."""
    kernels_compiled: int
    kernels_read: int
    programs_compiled: int
    """One for each function and layout class of its arguments."""
    peak_bytes: int
    """The most that one call has held of results and temporaries."""
    offloaded_bytes: int
    recomputed: int
    """The launches and products that budgets have added."""
    fallbacks: dict[str, int]
    """How often PyTorch has run each op for `torch.compile`."""


def stats() -> Stats:
    return Stats(**_core.counters(), fallbacks=dict(fallbacks))


def reset_stats() -> None:
    _core.reset_counters()
    fallbacks.clear()
