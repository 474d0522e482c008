"""Changes to a folder's files, gathered beside them so that they can be applied again after a kill."""

import os
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct, json

from topicstorm.store.folder import FILES, INDEX

PREFIX = ".draft-"


class Changes(Struct):
    draft: str  # The name of the folder that holds the new bytes.
    starts: dict[str, int]  # A file is cut here before its new bytes are added. Any other is replaced whole.
    removed: list[str] = []


class Draft:
    def __init__(self, folder: Path, starts: dict[str, int]) -> None:
        self.path = folder / f"{PREFIX}{secrets.token_hex(8)}"
        self.starts = starts
        self._files: dict[str, BinaryIO] = {}

    def file(self, name: str) -> BinaryIO:
        if name not in self._files:
            self.path.mkdir(exist_ok=True)
            self._files[name] = (self.path / name).open("ab")
        return self._files[name]

    def length(self, name: str) -> int:
        """What the folder's file will have."""
        return self.starts.get(name, 0) + (self._files[name].seek(0, 2) if name in self._files else 0)

    def cut(self, name: str, length: int) -> None:
        """Drop the end of the folder's file. It comes before anything is added to it."""
        assert self.file(name).tell() == 0
        self.starts[name] = length

    def write(self, name: str, data: bytes) -> tuple[int, int]:
        """Says where it will lie: its offset and length."""
        start = self.length(name)
        if data:
            self.file(name).write(data)
            self.file(name).flush()
        return start, len(data)

    def append(self, name: str, documents: Iterable[object]) -> tuple[int, int]:
        return self.write(name, json.Encoder().encode_lines(documents))

    def close(self, *, sync: bool = False) -> None:
        while self._files:
            with self._files.popitem()[1] as file:
                if sync:
                    _sync(file)


def apply(changes: Changes, folder: Path) -> None:
    """It may be cut short and called again. Each file of the draft goes once it has been applied."""
    draft = folder / changes.draft
    if not draft.exists():
        return
    for name in changes.removed:
        (folder / name).unlink(missing_ok=True)
    if INDEX in changes.starts and (draft / INDEX).exists():
        os.truncate(folder / INDEX, changes.starts[INDEX])  # So that no reader is sent to what is being cut.
    for name in FILES:
        if not (draft / name).exists():
            continue
        if name not in changes.starts:
            (draft / name).replace(folder / name)
            continue
        with (draft / name).open("rb") as new, (folder / name).open("ab") as file:
            file.truncate(changes.starts[name])
            shutil.copyfileobj(new, file)
            _sync(file)
        (draft / name).unlink()
    shutil.rmtree(draft)


def drop_drafts(folder: Path) -> None:
    for draft in folder.glob(PREFIX + "[0-9a-f]" * 16):
        shutil.rmtree(draft)


def _sync(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())
