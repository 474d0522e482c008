"""Showing how far a long job has come, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


@contextmanager
def show_progress(after_seconds: float = 0) -> Iterator[Callable[[str, int, int | None], None]]:
    """One line that changes on a terminal or in Jupyter. In a log, a line for each stage and then one every
    ten seconds. A job that ends within `after_seconds` shows nothing.
    """
    in_place = sys.stderr.isatty() or "ipykernel" in sys.modules
    shown_stage, shown_at, width, started = "", 0.0, 0, time.monotonic()

    def write(text: str) -> None:
        with suppress(OSError):  # A run whose terminal has closed must still save its work.
            print(text, end="", file=sys.stderr, flush=True)

    def show(stage: str, done: int, total: int | None) -> None:
        nonlocal shown_stage, shown_at, width
        now = time.monotonic()
        if now - started >= after_seconds and (
            stage != shown_stage or now - shown_at > (0.1 if in_place else 10)
        ):
            line = f"{stage}: {done:,}" + (f" of {total:,} posts ({done / total:.0%})" if total else " posts")
            shown_stage, shown_at, width = stage, now, max(width, len(line))
            write(f"\r{line:{width}}" if in_place else f"{line}\n")

    try:
        yield show
    finally:
        if in_place and width:
            write(f"\r{'':{width}}\r")
