"""Excel workbooks."""

import re
from collections.abc import Iterator
from itertools import count, islice
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from topicstorm.core.errors import UsageError
from topicstorm.sources.batches import Draft, in_parts
from topicstorm.sources.layout import SAMPLE_ROWS, Row, header_of
from topicstorm.sources.limits import BATCH_RECORDS, MAX_WORKBOOK_BYTES
from topicstorm.sources.options import ReadOptions
from topicstorm.sources.tables import read_rows

_CELL_BYTES = 32  # In memory, even for an empty cell between two far corners.


def read_workbook(archive: ZipFile, file: IO[bytes], name: str, options: ReadOptions) -> Iterator[Draft]:
    """Every visible sheet that has a text column, or else the longest."""
    if _size_in_memory(archive) > MAX_WORKBOOK_BYTES:
        raise UsageError(f"{name} expands past the limit of {MAX_WORKBOOK_BYTES:,} bytes. Save it as CSV.")
    file.seek(0)
    try:
        workbook = CalamineWorkbook.from_filelike(file)
        titles = [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
            and (sheet.name == options.sheet if options.sheet else sheet.visible == SheetVisibleEnum.Visible)
        ]
        if not titles:
            raise UsageError(f"{name} has no sheet {options.sheet!r}. Choose from {workbook.sheet_names}.")
        loaded = (workbook.get_sheet_by_name(title, load_merged_cells=False) for title in titles)
        sheets = [sheet for sheet in loaded if sheet.height]
    except CalamineError as error:
        raise UsageError(f"{name} cannot be read as a workbook: {error}. Save it again.") from None
    headed = [
        sheet for sheet in sheets if header_of(list(islice(_rows(sheet), SAMPLE_ROWS)), options) is not None
    ]
    chosen = headed or sorted(sheets, key=lambda sheet: -sheet.height)[:1]
    for sheet in chosen:
        numbers = (range(first, first + BATCH_RECORDS) for first in count(1, BATCH_RECORDS))
        parts = zip(in_parts(_rows(sheet)), numbers, strict=False)
        yield from read_rows(parts, f"{name}:{sheet.name}" if chosen[1:] else name, options)


def _size_in_memory(archive: ZipFile) -> int:
    """The library lays out each sheet's whole rectangle, and copies a shared text into each of its cells."""
    parts = [part for part in archive.infolist() if part.filename.lower().endswith(".xml")]
    size = sum(part.file_size for part in parts)
    if size > MAX_WORKBOOK_BYTES:
        return size
    shared = b"".join(archive.read(part) for part in parts if "sharedstrings" in part.filename.lower())
    lengths = np.array([*map(len, re.split(rb"</(?:\w+:)?si>", shared))])
    size = 0
    for xml in (archive.read(part) for part in parts if "sharedstrings" not in part.filename.lower()):
        named = set(re.findall(rb"""\sr=["']([A-Za-z]{1,9})\d""", xml))
        letters = max(map(bytes.upper, named), key=lambda column: (len(column), column), default=b"")
        columns = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
        rows = max(map(int, set(re.findall(rb"""\sr=["'][A-Za-z]*(\d{1,18})""", xml))), default=0)
        used = np.array(re.findall(rb"""t=["']s["'][^<>]{0,99}><(?:\w+:)?v>(\d{1,9})<""", xml), bytes).astype(
            int
        )
        size += rows * columns * _CELL_BYTES + int(lengths.take(used, mode="clip").sum())
    return size


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    return ([cell if type(cell) is str else _spell(cell) for cell in row] for row in sheet.iter_rows())


def _spell(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))
    return str(cell)
