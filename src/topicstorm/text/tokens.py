"""Cutting text into tokens, and what each distinct token stands for."""

import html
import re
import unicodedata
from functools import lru_cache

import polars as pl

from topicstorm.posts import EMOJI, HASHTAG, KIND_MASK, WORD, stable_hash
from topicstorm.text.languages import is_stop_word, stem

MAX_TOKEN_LENGTH = 140  # Anything longer is no word, and would crowd the caches.
CACHED_TOKENS = 200_000

# Polars' regular expressions never backtrack, so scanning takes linear time on any text.
_NOT_TEXT = r"(?:[hH][tT][tT][pP][sS]?://|www\.|pic\.twitter\.com/)\S*|[@＠][A-Za-z0-9_]+(?:\.[A-Za-z0-9_]+)*"
_LETTER = r"[\p{L}\p{Nd}_]"
_WORD = rf"{_LETTER}[\p{{L}}\p{{M}}\p{{Nd}}_\x{{200C}}\x{{200D}}]*"
_PICTURE = r"\p{Extended_Pictographic}[\x{FE0F}\p{Emoji_Modifier}\x{E0020}-\x{E007F}]*"
_EMOJI = rf"{_PICTURE}(?:\x{{200D}}{_PICTURE})*|\p{{Regional_Indicator}}{{2}}"
# A "#" that follows a letter starts no hashtag, so it stays inside that token.
_TOKEN = rf"[#＃]?{_WORD}(?:['’#]{_WORD})*|{_EMOJI}"
_ENTITY = r"&(?:[a-zA-Z][a-zA-Z0-9]{1,31}|#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6});"

_ELIDED_ARTICLE = re.compile(r"^(?:[cdjlmnst]|qu|dell|all|nell|sull|dall|un)['’]", re.IGNORECASE)


def unescape(texts: pl.Series) -> pl.Series:
    """Replace HTML entities, once. One without its semicolon is left, as in "R&reg" or a link's "&copy=1"."""
    escaped = texts.str.contains(_ENTITY).arg_true()
    entity = re.compile(_ENTITY)
    plain = [entity.sub(lambda found: html.unescape(found[0]), text) for text in texts.gather(escaped)]
    return texts.clone().scatter(escaped, plain) if plain else texts


def tokenize(texts: pl.Series) -> pl.Series:
    """Each text's words, hashtags and emoji, without its links and mentions."""
    return texts.str.replace_all(_NOT_TEXT, " ").str.extract_all(_TOKEN)


def fold(token: str) -> str:
    if token.isascii():
        return token.lower()
    return unicodedata.normalize("NFKC", token).casefold().replace("’", "'")


def _term(key: str, kind: int) -> int:
    return stable_hash(key) & ~KIND_MASK | kind


def _word(spelling: str, language: int) -> list[tuple[str, int]]:
    folded = fold(spelling)
    if len(folded) < 2 or folded[0].isdigit() or is_stop_word(folded, language):
        return []
    if "'" in folded:
        bare = _ELIDED_ARTICLE.sub("", spelling).removesuffix("'s").removesuffix("’s")
        if bare != spelling:
            return _word(bare, language)
    return [(spelling, _term(stem(folded, language), WORD))] if folded.strip("_") else []


def split_hashtag(tag: str) -> list[str]:
    """The words that case, digits and underscores mark out: VPDebate2020 is VP and Debate."""
    shape = "".join("A" if c.isupper() else " " if c.isdigit() or c == "_" else "a" for c in tag)
    return [tag[piece.start() : piece.end()] for piece in re.finditer("A+(?!a)|A?a+", shape)]


@lru_cache(CACHED_TOKENS)
def analyse(token: str, language: int) -> tuple[tuple[str, int], ...]:
    """The (spelling, term) pairs that a token stands for: none for a stop word, several for #PrayForUs."""
    if len(token) > MAX_TOKEN_LENGTH:
        return ()
    if token[0] in "#＃":
        tag = re.split("['’#]", token[1:])[0]
        if not any(map(str.isalpha, tag)):
            return ()
        pieces = (pair for piece in split_hashtag(tag) for pair in _word(piece, language))
        return ((f"#{tag}", _term(f"#{fold(tag)}", HASHTAG)), *pieces)
    if token[0].isalnum() or token[0] == "_":
        return tuple(pair for part in token.split("#") for pair in _word(part, language))
    return ((token, _term(token.replace("\ufe0f", ""), EMOJI)),)
