"""What one token stands for."""

import re
import unicodedata

from topicstorm.posts import EMOJI, HASHTAG, KIND_MASK, WORD, stable_hash
from topicstorm.text import unspaced
from topicstorm.text.languages import (
    ENGLISH,
    LANGUAGES,
    is_stop_word,
    language_of,
    stemmer,
    without_particle,
)
from topicstorm.text.tokens import fold

MAX_TOKEN_LENGTH = 140  # Anything longer is no word.

Entry = tuple[str, int]  # A spelling and its term.

_KOREAN = LANGUAGES.index("ko")
_ELIDED_ARTICLE = re.compile(r"^(?:[cdjlmnst]|qu|dell|all|nell|sull|dall|un)['’]", re.IGNORECASE)
_POSSESSIVE = re.compile(r"['’][sS]$")
_LAUGHTER = re.compile(r"[aj]{5,}|[ah]{5,}|[ej]{4,}|[eh]{5,}|k{4,}|w{3,}|[ᄏ휴ᅮ]+|[ах]{4,}|ه{3,}")
_CASED_PIECE = re.compile("A+(?!a)|A?a+")
_ASCII_PIECE = re.compile("[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# Arabic's vowel signs and stretching, and the dot that folding leaves of a Turkish İ.
_OPTIONAL_MARKS = dict.fromkeys([0x307, 0x640, *range(0x64B, 0x653)])
_PRESENTATION = dict.fromkeys([0xFE0E, 0xFE0F])


def analyse(token: str, language: int) -> list[Entry]:
    """No entry for a stop word, and several for #PrayForBoston or a Japanese sentence."""
    if token.isascii() and token.isalpha():
        return _word(token, language)
    if token[-1] == "\u20e3" and len(token) <= 3:
        return [_emoji(token)]
    if token[0] in "#＃":
        return _hashtag(token[1:], language)
    if token[0].isalnum() or token[0] == "_":
        return [entry for part in re.split("[#＃]", token) for entry in _words(part, language)]
    return [_emoji(token)] if len(token) <= MAX_TOKEN_LENGTH else []


def _term(key: str, kind: int) -> int:
    return stable_hash(key) & ~KIND_MASK | kind


def _emoji(token: str) -> Entry:
    return token, _term(token.translate(_PRESENTATION), EMOJI)


def _hashtag(tag: str, language: int) -> list[Entry]:
    if len(tag) > MAX_TOKEN_LENGTH or not any(map(str.isalpha, tag)) or tag[0] in "\ufe0f\u20e3":
        return []
    pieces = (entry for piece in split_hashtag(tag) for entry in _words(piece, language))
    return [(f"#{tag}", _term(f"#{fold(tag)}", HASHTAG)), *pieces]


def split_hashtag(tag: str) -> list[str]:
    """The words that case, digits and underscores mark out: VPDebate2020 is VP and Debate."""
    if tag.isascii():
        return _ASCII_PIECE.findall(tag)
    tag = unicodedata.normalize("NFC", tag)
    shape = "".join("A" if c.isupper() else " " if c.isdigit() or c in "_・～〜" else "a" for c in tag)
    return [tag[piece.start() : piece.end()] for piece in _CASED_PIECE.finditer(shape)]


def _words(text: str, language: int) -> list[Entry]:
    if text.isascii():
        return _word(text, language)
    entries = []
    for index, part in enumerate(unspaced.split_scripts(unicodedata.normalize("NFC", text))):
        if index % 2:
            words = unspaced.content_words(part)
            entries += [(word, _term(fold(word), WORD)) for word in words if len(word) <= MAX_TOKEN_LENGTH]
        else:
            entries += _word(part.strip("\u200c\u200d\ufe0f"), language)
    return entries


def _word(spelling: str, language: int) -> list[Entry]:
    if len(spelling) > MAX_TOKEN_LENGTH:
        return []
    folded = fold(spelling)
    if language != ENGLISH or not folded.isascii():
        folded = folded.translate(_OPTIONAL_MARKS)
        language = language_of(folded, language)
        if language == _KOREAN and not is_stop_word(spelling, folded, language):
            spelling, folded = without_particle(spelling), without_particle(folded)
    if len(folded) < 2 or folded[0].isdigit() or is_stop_word(spelling, folded, language):
        return []
    if "'" in folded and (bare := _POSSESSIVE.sub("", _ELIDED_ARTICLE.sub("", spelling))) != spelling:
        return _word(bare, language)
    if not folded.strip("_") or _LAUGHTER.fullmatch(folded):
        return []
    return [(spelling, _term(stemmer(language)(folded), WORD))]
