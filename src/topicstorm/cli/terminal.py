"""Writing to a terminal: users' text as text, and aligned tables."""

import shutil
import sys
import unicodedata
from collections.abc import Sequence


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
