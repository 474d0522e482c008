"""Writing to a terminal: users' text as text, aligned tables, and progress."""

import shutil
import sys
import time
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress


def printable(text: str) -> str:
    """On one line, and without the control characters with which a post could drive the terminal."""
    return "".join(" " if unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") else c for c in text)


def table(rows: Sequence[Sequence[object]]) -> str:
    """Numbers are set to the right. On a terminal, lines are cut to its width."""
    cells = [[f"{cell:,}" if type(cell) is int else printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    numeric = [any(type(cell) is int for cell in column) for column in zip(*rows, strict=True)]
    limit = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    lines = (
        "  ".join(
            text.rjust(width) if right else text.ljust(width)
            for text, width, right in zip(row, widths, numeric, strict=True)
        )
        for row in cells
    )
    return "\n".join(f"  {line}".rstrip()[:limit] for line in lines)


@contextmanager
def show_progress() -> Iterator[Callable[[str, int, int | None], None]]:
    """One line that changes on a terminal. In a log, a line for each stage and then one every ten seconds."""
    on_terminal = sys.stderr.isatty()
    shown_stage, shown_at = "", 0.0

    def write(text: str) -> None:
        with suppress(OSError):  # A run whose terminal has closed must still save its work.
            print(text, end="", file=sys.stderr, flush=True)

    def show(stage: str, done: int, total: int | None) -> None:
        nonlocal shown_stage, shown_at
        if stage != shown_stage or time.monotonic() - shown_at > (0.1 if on_terminal else 10):
            shown_stage, shown_at = stage, time.monotonic()
            line = f"{stage}: {done:,}" + (f" of {total:,} posts ({done / total:.0%})" if total else " posts")
            write(f"\r{line}\x1b[K" if on_terminal else f"{line}\n")

    try:
        yield show
    finally:
        if on_terminal:
            write("\r\x1b[K")
