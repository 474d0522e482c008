"""What differs between languages: stop words, stems, and telling which language a post is in."""

from functools import cache
from importlib.resources import files

import numpy as np
import polars as pl
from numpy.typing import NDArray
from Stemmer import Stemmer

# ISO 639-1 codes. A tie goes to the earliest, and a post with no stop words at all is English.
LANGUAGES = ("en", "es", "pt", "fr", "de", "it", "nl", "tl", "id", "tr", "ru", "ar", "hi")
UNSTEMMED = frozenset({"tl"})  # Snowball has no stemmer for these.
EVERY_LANGUAGE = (1 << len(LANGUAGES)) - 1


def _stop_list(name: str) -> list[str]:
    return files(__package__).joinpath("stopwords", f"{name}.txt").read_text("utf-8").split()


@cache
def stop_languages() -> dict[str, int]:
    """For each stop word, a bit for each language in which it is one."""
    masks = dict.fromkeys(_stop_list("any"), EVERY_LANGUAGE)
    for index, language in enumerate(LANGUAGES):
        for word in _stop_list(language):
            masks[word] = masks.get(word, 0) | 1 << index
    return masks


def is_stop_word(folded: str, language: int) -> bool:
    # English function words turn up in posts of every language.
    return bool(stop_languages().get(folded, 0) & (1 << language | 1))


@cache
def _stemmer(language: str) -> Stemmer:
    return Stemmer(language, 0)


def stem(folded: str, language: int) -> str:
    code = LANGUAGES[language]
    return folded if code in UNSTEMMED else str(_stemmer(code).stemWord(folded))


def choose_languages(given: pl.Series, votes: NDArray[np.float32]) -> NDArray[np.int64]:
    """Each post's index into LANGUAGES: the one it declares, else the one whose stop words it uses most."""
    # One foreign-looking word ("die", "la", "son") does not outvote English.
    votes[:, 0] += 1
    declared = given.str.to_lowercase().str.extract(r"^([a-z]+)").cast(pl.Enum(LANGUAGES), strict=False)
    chosen = declared.to_physical().cast(pl.Int64).fill_null(pl.Series(votes.argmax(axis=1)))
    return chosen.to_numpy()
