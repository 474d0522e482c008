"""Which column of a table, or key of a record, holds each field of a post."""

import re
from collections.abc import Sequence

from topicstorm.sources.options import NONE

# The usual names, best first, without case, spaces or punctuation.
_NAMES = {
    "text": "fulltext text tweettext rawcontent tweet tweets content body selftext message post posttext "
    "tweetcontent originaltweet comment caption review sentence texts statustext "
    "texto texte testo tekst mensaje contenido inhalt nachricht текст 本文 テキスト 内容",
    "id": "idstr tweetid statusid postid messageid commentid id",
    "time": "createdat tweetcreated tweetcreatedat datetime timestamp createdutc created createdtime "
    "createddate creationdate publishedat published publishdate postedat posted postdate tweetdate "
    "tweettime tweetat timestampms date time ts fecha datum дата 日時 日付 时间",
    "label": "label class classlabel category sentiment target polarity labels",
    "author": "author authorusername username screenname userscreenname authorhandle handle user authorname "
    "authorid userid name autor usuario",
    "lang": "lang language tweetlanguage langcode languagecode idioma",
    "tag": "tag",
}
_RANKS = {field: {name: rank for rank, name in enumerate(names.split())} for field, names in _NAMES.items()}
# Failing those, a name's last word: airline_sentiment, comment_text.
_ENDINGS = {"text": ("text", "body", "content"), "label": ("label", "sentiment")}
_NOISE = re.compile(r"\((?i:utc|gmt)\)|[\W_]")
_LAST_WORD = re.compile(r"[\W_]([^\W_]+)\W*$")


def plain_name(name: str) -> str:
    return _NOISE.sub("", name).casefold()


def find_fields(names: Sequence[str], named: dict[str, str]) -> dict[str, int]:
    """Each field's position among `names`. The user's own `named` columns are left out if they are absent.

    Where the time of day stands apart from the date, it is the field "clock".
    """
    plain = [plain_name(name[:200]) for name in names]
    found = {}
    for field, column in named.items():
        if column in names:
            found[field] = names.index(column)
        elif column.isdecimal() and len(column) < 9 and 0 < int(column) <= len(names):
            found[field] = int(column) - 1
        elif column != NONE and plain_name(column) in filter(None, plain):
            found[field] = plain.index(plain_name(column))
    for field, ranks in _RANKS.items():
        if field not in named:
            free = sorted(set(range(len(names))) - set(found.values()))
            usual = [(ranks[plain[index]], index) for index in free if plain[index] in ranks]
            alike = [index for index in free if _last_word(names[index][:200]) in _ENDINGS.get(field, ())]
            if usual or len(alike) == 1:
                found[field] = min(usual)[1] if usual else alike[0]
    if "time" in found and plain[found["time"]] == "date" and "time" in plain:
        found["clock"] = plain.index("time")
    return found


def _last_word(name: str) -> str:
    word = _LAST_WORD.search(name)
    return word[1].casefold() if word else ""
