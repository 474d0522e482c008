"""What differs between languages: stop words, stems, and telling which language a post is in."""

import unicodedata
from collections.abc import Callable
from functools import cache
from importlib.resources import files

import numpy as np
import polars as pl
import stopwordsiso
from numpy.typing import NDArray
from Stemmer import Stemmer

# ISO 639-1 codes, by script. A script's first language is assumed until the words say otherwise.
_BY_SCRIPT = {
    "LATIN": "en es pt fr de it nl tl id tr ca sv da no fi pl cs hu ro vi",
    "CYRILLIC": "ru uk bg",
    "ARABIC": "ar fa ur",
    "DEVANAGARI": "hi mr",
    "GREEK": "el",
    "HEBREW": "he",
    "HANGUL": "ko",
    "BENGALI": "bn",
}
LANGUAGES = tuple(" ".join(_BY_SCRIPT.values()).split())
ENGLISH = 0
_SCRIPTS = [script for script, codes in _BY_SCRIPT.items() for _ in codes.split()]
_ALIASES = {"in": "id", "ms": "id", "iw": "he", "nb": "no", "nn": "no", "fil": "tl"}
_STEMMED_AS = {"fa": "persian", "cs": "czech", "pl": "polish"}
_OWN_LETTERS = {"fa": "پچژگکی", "ur": "ٹڈڑںےہھ", "uk": "іїєґ", "ru": "ыэё"}
_EVERY_LANGUAGE = (1 << len(LANGUAGES)) - 1

# In stop words. Platforms often declare the account's language, so enough words outvote a declared one.
_DECLARED_VOTES = 3.5
_ENGLISH_VOTES = 1  # One foreign-looking word ("die", "la", "son") does not outvote English.
_BORROWED_WEIGHT = 0.6  # Stopwords ISO's lists are longer than ours, so they match more by chance.

_KOREAN_PARTICLES = "에서 에게 으로 까지 부터 처럼 은 는 을 를 의 에 이 가 도".split()


@cache
def word_list(name: str) -> frozenset[str]:
    """Empty if the package has no such list."""
    path = files(__package__).joinpath("stopwords", f"{name}.txt")
    return frozenset(path.read_text("utf-8").split() if path.is_file() else ())


@cache
def _stop_languages() -> dict[str, int]:
    """For each stop word, a bit for each language in which it is one."""
    masks = dict.fromkeys(word_list("any"), _EVERY_LANGUAGE)
    for index, language in enumerate(LANGUAGES):
        for word in word_list(language) or map(str.casefold, stopwordsiso.stopwords(language)):
            masks[word] = masks.get(word, 0) | 1 << index
    return masks


@cache
def _never_content() -> frozenset[str]:
    """Function words of the commonest languages, which a post too short to be placed may hold."""
    return frozenset().union(*map(word_list, _BY_SCRIPT["LATIN"].split())) - word_list("english_too")


def is_stop_word(spelling: str, folded: str, language: int) -> bool:
    """English function words turn up in every language. In capitals, others may be names: UN, Dan."""
    languages = _stop_languages().get(folded, 0)
    if not languages or languages & (1 << language | 1 << ENGLISH):
        return bool(languages)
    return language == ENGLISH and (spelling.islower() or not folded.isascii()) and folded in _never_content()


def votes(folded: str) -> int:
    """A bit for each language that this word speaks for."""
    languages = _stop_languages().get(folded, 0)
    if not folded.isascii():
        for language, letters in _OWN_LETTERS.items():
            if any(letter in folded for letter in letters):
                languages |= 1 << LANGUAGES.index(language)
    return 0 if languages == _EVERY_LANGUAGE or folded.isdigit() else languages


def language_of(folded: str, post_language: int) -> int:
    """A word follows its post's language, unless it is in another script."""
    script = "LATIN" if folded.isascii() else unicodedata.name(folded[0], "").partition(" ")[0]
    if script == _SCRIPTS[post_language]:
        return post_language
    return _SCRIPTS.index(script) if script in _BY_SCRIPT else ENGLISH


def without_particle(word: str) -> str:
    """Korean joins its particles to the noun."""
    for particle in _KOREAN_PARTICLES:
        if word.endswith(particle) and len(word) >= len(particle) + 2:
            return word.removesuffix(particle)
    return word


@cache
def stemmer(language: int) -> Callable[[str], str]:
    """Snowball's, or none where it has none."""
    code = LANGUAGES[language]
    try:
        stem: Callable[[str], str] = Stemmer(_STEMMED_AS.get(code, code), 0).stemWord
    except KeyError:
        return str
    return stem


def choose_languages(
    given: pl.Series, masks: NDArray[np.uint64], offsets: NDArray[np.int64]
) -> NDArray[np.intp]:
    """Each post's index into LANGUAGES. Post i has the votes masks[offsets[i]:offsets[i + 1]]."""
    chosen = _declared(given)
    voters = np.flatnonzero(masks != 0)
    masks = masks[voters]
    rows = np.repeat(np.arange(len(given)), np.diff(voters.searchsorted(offsets)))
    # Most posts are settled without a count: too few of their words speak against the assumed language.
    against = (masks >> np.maximum(chosen, ENGLISH).astype(np.uint64)[rows] & 1) == 0
    head_start = np.where(chosen < 0, _ENGLISH_VOTES, _DECLARED_VOTES)
    doubtful = np.bincount(rows[against], minlength=len(given)) > head_start
    if doubtful.any():
        counted = doubtful[rows]
        bits = np.unpackbits(masks[counted].astype("<u8").view(np.uint8), bitorder="little").reshape(-1, 64)
        starts = np.flatnonzero(np.diff(rows[counted], prepend=-1))
        scores = np.add.reduceat(bits[:, : len(LANGUAGES)], starts, dtype=np.int32) * _weights()
        scores[np.arange(len(scores)), np.maximum(chosen[doubtful], ENGLISH)] += head_start[doubtful]
        chosen[doubtful] = scores.argmax(axis=1)
    return np.maximum(chosen, ENGLISH)


@cache
def _weights() -> NDArray[np.float64]:
    is_borrowed = [
        script == "LATIN" and not word_list(code) for code, script in zip(LANGUAGES, _SCRIPTS, strict=True)
    ]
    return np.where(is_borrowed, _BORROWED_WEIGHT, 1)


def _declared(given: pl.Series) -> NDArray[np.intp]:
    """-1 where a post declares none of LANGUAGES."""
    if given.null_count() == len(given):
        return np.full(len(given), -1)
    spellings = given.drop_nulls().unique()
    codes = spellings.str.to_lowercase().str.extract(r"^\s*([a-z]+)").replace(_ALIASES)
    indices = [LANGUAGES.index(code) if code in LANGUAGES else -1 for code in codes]
    return given.replace_strict(spellings, indices, default=-1, return_dtype=pl.Int64).to_numpy(writable=True)
