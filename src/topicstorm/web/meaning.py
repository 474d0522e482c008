"""Finding stories by what a search means: "luggage" finds the story about bags."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from topicstorm.text.tokens import fold
from topicstorm.text.vectors import word_vectors

MOST_STORIES = 5
LEAST_COSINE = 0.3  # An unrelated word seldom comes this near to any of some hundred stories.


def nearest_stories(query: str, descriptions: dict[str, tuple[str, str]]) -> list[str]:
    """Of stories given as a name and words: those whose name holds the query, then the nearest in meaning."""
    asked = _words(query)
    if not asked or not descriptions:
        return []
    ids = list(descriptions)
    stories = _directions(_words(f"{name} {words}") for name, words in descriptions.values())
    cosines = stories @ _directions([asked])[0]
    scores = cosines + [set(asked) <= set(_words(name)) for name, _ in descriptions.values()]
    return [ids[best] for best in np.argsort(-scores)[:MOST_STORIES] if scores[best] >= LEAST_COSINE]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", fold(text))


def _directions(texts: Iterable[list[str]]) -> NDArray[np.float32]:
    vectors = word_vectors(map(" ".join, texts))
    return np.asarray(vectors / np.maximum(1, np.linalg.norm(vectors, axis=1, keepdims=True)))
