"""The classes that a model knows."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicstorm.core.arrays import factorize
from topicstorm.text.tokens import fold

MAX_CLASSES = 300
NO_CLASS = -1
EXCESS = -2  # A label that came after MAX_CLASSES others.

Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]
Reals = NDArray[np.floating]


def class_key(label: str) -> str:
    """Equal for labels that differ only in case or spaces."""
    return "".join(fold(label).split())


class Classes:
    """Names in order of arrival, each in its first spelling."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self._by_key: dict[str, int] = {"": NO_CLASS}

    def __len__(self) -> int:
        return len(self.names)

    def index(self, label: str) -> int:
        """A label's class, which is added if it is new and there is room."""
        key = class_key(label)
        if key not in self._by_key and len(self.names) < MAX_CLASSES:
            self._by_key[key] = len(self.names)
            self.names.append(label.strip())
        return self._by_key.get(key, EXCESS)

    def translation(self, labels: Iterable[str]) -> Indices:
        """Maps another model's classes to these. Indexing it leaves EXCESS and NO_CLASS as they are."""
        return np.array([*map(self.index, labels), EXCESS, NO_CLASS], np.intp)

    def of_posts(self, labels: pl.Series) -> Indices:
        if labels.null_count() == len(labels):
            return np.full(len(labels), NO_CLASS)
        codes, distinct = factorize(labels.fill_null(""))
        arrival = pl.Series(codes).unique(maintain_order=True).to_numpy()
        indices = np.empty(len(distinct), np.intp)
        indices[arrival] = [self.index(distinct[code]) for code in arrival]
        return indices[codes]
