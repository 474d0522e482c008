"""Work spreads over processes. Threads inside the numeric libraries would only add to the CPU time."""

import os


def use_one_thread() -> None:
    """Takes effect if it is called before Polars and NumPy are imported. The environment's own values win."""
    for variable in ("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
