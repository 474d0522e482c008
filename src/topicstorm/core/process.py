"""How a process of ours uses the machine. A program that imports topicstorm is left as it is."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # From malloc.h.


def use_one_thread() -> None:
    """Work spreads over processes, so threads inside the numeric libraries would only add to the CPU time.

    It takes effect if Polars and NumPy are not yet imported. The environment's own values win.
    """
    for variable in ("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(variable, "1")


def reuse_memory() -> None:
    """Let glibc keep freed arrays for the next batch. Fresh pages from the kernel are slow to get."""
    if sys.platform == "linux":
        import ctypes

        if tune := getattr(ctypes.CDLL(None), "mallopt", None):
            tune(_TRIM_THRESHOLD, 128 << 20)
            tune(_MMAP_THRESHOLD, 32 << 20)


def collect_seldom() -> None:
    """Results are many small objects with no cycles, which the garbage collector would walk in vain."""
    gc.set_threshold(100_000)


@contextmanager
def without_collection() -> Iterator[None]:
    """For building many objects with no cycles, where the garbage collector would take most of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
