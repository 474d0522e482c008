"""Which posts a search, a class and a group leave. Every view's lists and counts come from this one rule."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import product
from os.path import commonprefix

import polars as pl

from topicstorm.core.errors import UsageError
from topicstorm.posts import Posts
from topicstorm.text.languages import ENGLISH, LANGUAGES, language_of, stemmer
from topicstorm.text.tokens import fold
from topicstorm.text.unspaced import split_scripts

CLASS = pl.coalesce("corrected", "class").alias("class")  # An analyst's, or else the predicted one.

# A phone types curly quotes. A phrase that is still being typed has no closing one.
_TERM = re.compile(r'["“”„]([^"“”„]*)["“”„]?|([^\s"“”„]+)')
_NOT_IN_A_WORD = r"[^\p{L}\p{M}\p{N}_]"
_APOSTROPHE = re.compile("['’]")
_LANGUAGE = pl.col("lang").str.head(2)
_SHORTEST_ROOT = 2


@dataclass(frozen=True)
class Search:
    words: str = ""  # Words, #hashtags, "quoted phrases" and topic ids, all of which a post must have.
    label: str | None = None
    topic: str | None = None
    group: tuple[int, str] | None = None  # A place among the task's `by` columns, and the value there.

    def columns(self) -> list[str]:
        """Those that `keep` reads. It is much quicker without the others."""
        optional = {
            "text": self.words,
            "lang": self.words,
            "hashtags": "#" in fold(self.words),
            "groups": self.group,
        }
        return ["topic", "class", "corrected", *(name for name, is_read in optional.items() if is_read)]

    def keep(self, posts: Posts) -> Posts:
        """Of posts as steered results give them."""
        if self.topic is not None:
            posts = posts.filter(pl.col("topic") == self.topic)
        if self.label is not None:
            posts = posts.filter(self.label == CLASS)
        if self.group is not None:
            place, value = self.group
            posts = posts.filter(pl.col("groups").list.get(place, null_on_oob=True) == value)
        for phrase, word in _TERM.findall(self.words):
            if word:
                posts = _with_word(posts, word)
            elif phrase.strip():
                posts = posts.filter(_has_exactly(phrase.strip()))
        return posts


def parse_group(text: str, by: list[str]) -> tuple[int, str]:
    for place, column in enumerate(by):
        if text.startswith(f"{column}="):
            return place, text.removeprefix(f"{column}=")
    columns = f"Its columns are {', '.join(by)}." if by else "Run it with --by COLUMN."
    raise UsageError(f"group is {text[:80]!r}, which is no COLUMN=VALUE of this task. {columns}")


def _with_word(posts: Posts, word: str) -> Posts:
    if (folded := fold(word)).startswith("#"):
        return posts.filter(pl.col("hashtags").list.contains(folded[1:]))
    if not (word.isalpha() and _needs_a_gap(word[0])):
        return posts.filter(pl.col("topic").eq_missing(folded) | _has_exactly(word))
    codes = {code[:2] for code in posts["lang"].unique().drop_nulls()}
    languages = {ENGLISH, *(LANGUAGES.index(code) for code in codes if code in LANGUAGES)}
    stems = {language: _stem(folded, language) for language in languages}
    root = commonprefix([folded, *stems.values()])  # noqa: RUF071
    # An ending may take the last vowel's place, as in "voting" and "cities".
    root = folded[: max(_SHORTEST_ROOT, len(root.rstrip("aeiouy")))]
    # Few posts have the root, and it is far quicker to look for than whole words.
    posts = posts.filter(pl.col("text").str.contains(f"(?i){root}" + f"|{word}" * (not word.isascii())))
    is_exact = posts.select(_has_exactly(word)).to_series()
    rest = posts["text"].filter(~is_exact)
    likely = rest.str.extract_all(rf"(?i:{root})[\p{{L}}\p{{M}}]*").explode().drop_nulls().unique()
    forms: dict[int, set[str]] = defaultdict(set)  # The words that have its stem, by language.
    for form, language in product(likely.str.to_lowercase().unique(), languages):
        if form != word.lower() and _stem(fold(form), language) == stems[language]:
            forms[language].add(form)
    others = (
        _has_exactly(*found) & (language == ENGLISH or LANGUAGES[language] == _LANGUAGE)
        for language, found in forms.items()
    )
    return posts.filter(pl.any_horizontal(is_exact, *others))


def _stem(word: str, language: int) -> str:
    return stemmer(language_of(word, language))(word)


def _has_exactly(*phrases: str) -> pl.Expr:
    """Any of them as whole words, in any case, and with any punctuation between the words."""
    pattern = "|".join(
        f"{_NOT_IN_A_WORD}+".join(map(pl.escape_regex, phrase.split())) for phrase in sorted(phrases)
    )
    before = f"(?:^|{_NOT_IN_A_WORD})" if _needs_a_gap(phrases[0][0]) else ""
    after = f"(?:$|{_NOT_IN_A_WORD})" if _needs_a_gap(phrases[0][-1]) else ""
    return pl.col("text").str.contains(f"{before}(?i:{_APOSTROPHE.sub(_APOSTROPHE.pattern, pattern)}){after}")


def _needs_a_gap(edge: str) -> bool:
    return edge.isalnum() and len(split_scripts(edge)) == 1
