"""Words in the scripts that put no spaces between them: Chinese, Japanese, Thai, Lao, Khmer and Burmese."""

import re
import unicodedata
from functools import cache

from topicstorm.text.languages import word_list

_HAN = "\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_HIRAGANA, _KATAKANA = "\u3041-\u309f", "\u30a1-\u30ff\uff66-\uff9f"
_RUN = re.compile(f"([{_HAN}{_HIRAGANA}{_KATAKANA}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]+)")
_has_kana = re.compile(f"[{_HIRAGANA}{_KATAKANA}]").search
_is_han = re.compile(f"[{_HAN}]").fullmatch
_is_katakana = re.compile(f"[{_KATAKANA}]+").fullmatch
_is_hiragana = re.compile(f"[{_HIRAGANA}ー]+").fullmatch
_is_inflected = re.compile(f"[{_HAN}]+[{_HIRAGANA}]*[ってたでずば]|[{_HAN}][{_HIRAGANA}]").fullmatch
_AFTER_A_NOUN = frozenset(
    {"", "が", "の", "を", "に", "は", "と", "も", "で", "や", "へ", "から", "です", "だ"}
)
_LONGEST_RUN = 500  # The dictionary's search is slower than linear on some runs.


def split_scripts(token: str) -> list[str]:
    """Alternately what is in other scripts, and a run in these."""
    return _RUN.split(token)


def content_words(run: str) -> list[str]:
    """ICU's dictionaries cut the run. Function words and pieces of inflections are left out."""
    from icu4py.breakers import WordBreaker

    if _has_kana(run):
        run = unicodedata.normalize("NFKC", run)
    parts = (run[start : start + _LONGEST_RUN] for start in range(0, len(run), _LONGEST_RUN))
    pieces = [piece for part in parts for piece in WordBreaker(part, "")]
    words = _japanese(pieces) if _has_kana(run) else [piece for piece in pieces if len(piece) > 1]
    return [word for word in words if word not in _stop_words() and word[0].isalpha()]


def _japanese(pieces: list[str]) -> list[str]:
    words: list[str] = []
    joinable = None
    for piece in pieces:
        # A name or a loanword that the dictionary lacks comes out in crumbs.
        if (_is_katakana(piece) and joinable is _is_katakana and min(len(piece), len(words[-1])) <= 2) or (
            _is_han(piece) and joinable is _is_han and piece not in _stop_words()
        ):
            words[-1] += piece
        else:
            words.append(piece)
            is_crumb = _is_han(piece) and piece not in _stop_words()
            joinable = _is_katakana if _is_katakana(piece) else _is_han if is_crumb else None
    return [
        word
        for word, following in zip(words, [*words[1:], ""], strict=True)
        # Grammar is written in hiragana. One character before an ending is the root of a verb.
        if not _is_hiragana(word)
        and not _is_inflected(word)
        and (len(word) > 1 or (_is_han(word) and following in _AFTER_A_NOUN))
    ]


@cache
def _stop_words() -> frozenset[str]:
    return word_list("ja") | word_list("zh") | word_list("th")
