"""What a run needs to carry on: named values in one SQLite file, which is also its folder's lock."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

from topicstorm.core.errors import UsageError


class Checkpoint:
    """Changes take effect together, at `commit`. With no `path`, it is temporary."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._is_new = not (path and path.exists() and path.stat().st_size)
        self._database = sqlite3.connect(path or "", timeout=0, isolation_level=None, check_same_thread=False)
        try:
            # Nothing that was dropped stays in the file or its journal: it may be a deleted post's text.
            self._database.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 0;"
                + "PRAGMA auto_vacuum = FULL; PRAGMA synchronous = OFF;" * self._is_new
                + "BEGIN EXCLUSIVE; CREATE TABLE IF NOT EXISTS parts (name TEXT PRIMARY KEY, value BLOB)"
            )
        except sqlite3.DatabaseError as error:
            self._database.close()
            if path and error.sqlite_errorname == "SQLITE_BUSY":
                raise UsageError(
                    f"{path.parent} is being written by another run. Stop that one, or name another folder."
                ) from None
            raise UsageError(f"{path} cannot be used: {error}. Delete it, and use --replace.") from None

    def get(self, name: str) -> bytes | None:
        row = self._database.execute("SELECT value FROM parts WHERE name = ?", [name]).fetchone()
        return row[0] if row else None

    def __getitem__(self, name: str) -> bytes:
        if (value := self.get(name)) is None:
            raise KeyError(name)
        return value

    def under(self, folder: str) -> Iterator[tuple[str, bytes]]:
        """The values that are named `folder`/NAME, by NAME."""
        rows = self._database.execute(
            "SELECT name, value FROM parts WHERE name >= ? AND name < ?", [f"{folder}/", f"{folder}0"]
        )
        return ((name[len(folder) + 1 :], value) for name, value in rows)

    def __setitem__(self, name: str, value: bytes) -> None:
        self._database.execute("REPLACE INTO parts VALUES (?, ?)", [name, value])

    def __delitem__(self, name: str) -> None:
        self._database.execute("DELETE FROM parts WHERE name = ?", [name])

    def clear(self) -> None:
        self._database.execute("DELETE FROM parts")

    def commit(self) -> None:
        self._database.commit()
        self._database.executescript("PRAGMA synchronous = FULL; BEGIN EXCLUSIVE")
        self._is_new = False

    def close(self, *, keep: bool = True) -> None:
        """Changes since the last commit are dropped."""
        if self._path and (self._is_new or not keep):
            self._path.unlink(missing_ok=True)
        self._database.close()
