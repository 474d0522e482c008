"""The timings that each transaction adds to a task's `metrics` hash."""

import time
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from topicstorm.store.keys import Keys
from topicstorm.store.retention import Commands

# Upper bounds, in seconds.
BUCKETS = (0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.35, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10, 30, 60, 300, 3600, np.inf)

_lap_started = 0.0


def cpu_lap() -> float:
    """This process's CPU time since it last asked: all that its one stage has cost since."""
    global _lap_started
    started, _lap_started = _lap_started, time.process_time()
    return _lap_started - started


def add_cpu(keys: Keys, seconds: Mapping[str, float]) -> Commands:
    return [("HINCRBYFLOAT", keys.metrics, f"cpu:{stage}", spent) for stage, spent in seconds.items()]


def observe(keys: Keys, histogram: str, seconds: ArrayLike) -> Commands:
    values = np.maximum(seconds, 0).ravel()
    counts = np.bincount(np.searchsorted(BUCKETS, values)).tolist()
    return [
        ("HINCRBYFLOAT", keys.metrics, f"{histogram}:sum", float(values.sum())),
        *(("HINCRBY", keys.metrics, f"{histogram}:{BUCKETS[i]}", n) for i, n in enumerate(counts) if n),
    ]


def read_histogram(metrics: Mapping[str, float], histogram: str) -> list[tuple[float, float]]:
    """Each bucket's upper bound, with the count of values up to it."""
    counts = np.cumsum([metrics.get(f"{histogram}:{bound}", 0) for bound in BUCKETS])
    return list(zip(BUCKETS, counts.tolist(), strict=True))
