"""Which column of a table, or key of a record, holds each field of a post."""

import re
from collections.abc import Sequence

from topicstorm.sources.options import NONE

# The usual names, best first, without case, spaces or punctuation.
_NAMES = {
    "text": "fulltext text tweettext rawcontent tweet tweets content body selftext message post posttext "
    "tweetcontent originaltweet textoriginal textdisplay comment caption review sentence texts statustext "
    "videodescription texto texte testo tekst mensaje contenido inhalt nachricht "
    "текст 本文 テキスト 内容 微博正文",
    "title": "title headline reviewtitle posttitle submissiontitle titulo titre titel заголовок 标题",
    "id": "idstr tweetid statusid reviewid commentid messageid postid id cid restid mid uuid",
    "time": "createdat createdutc timestamputc dateunixtime unixtimestamp timeparsed tweetcreated "
    "tweetcreatedat postcreated datetime timestamp created createdtime createtime createtimeiso createddate "
    "creationdate creationtimestamp takenat publishedat published publishdate postedat posted postdate "
    "tweetdate tweettime tweetat reviewdate timestampms ts date time localtime at fecha datum дата 日時 日付 "
    "时间 发布时间",
    "zone": "timezone tz utcoffset",
    "label": "label class classlabel category sentiment target polarity labels",
    "author": "author authorusername username screenname userscreenname authorhandle handle user authorname "
    "authordisplayname ownerusername sendername sender fromuser reviewername reviewer pagename nickname "
    "authorid userid name autor auteur usuario автор",
    "lang": "lang language tweetlanguage langcode languagecode idioma",
    "tag": "tag",
}
_RANKS = {field: {name: rank for rank, name in enumerate(names.split())} for field, names in _NAMES.items()}
# Failing those, a name's last word: airline_sentiment, comment_text.
_ENDINGS = {"text": ("text", "body", "content"), "label": ("label", "sentiment")}
_DESCRIPTIONS = ("description", "desc", "summary", "abstract")
# A time that is spread over several columns, largest part first.
TIME_PARTS = {
    "year": ("year", "yr", "año", "ano", "année", "год", "年"),
    "month": ("month", "mes", "mês", "mois", "месяц", "月"),
    "day": ("day", "dayofmonth", "día", "dia", "jour", "день", "日"),
    "hour": ("hour", "hora", "heure", "час", "時", "时"),
    "minute": ("minute", "minuto", "минута", "分"),
    "second": ("second", "segundo", "seconde", "секунда", "秒"),
}
_ATTACHED = re.compile("(?i)image|link|alt|quote|parent")  # Such a text is not the post's own.
REMOVED = ("[deleted]", "[removed]", "[ Removed by Reddit ]", "[deleted by user]")
_NOISE = re.compile(r"\((?i:utc|gmt)\)|[\W_]")
_LAST_WORD = re.compile(r"[\W_]([^\W_]+)\W*$")


def plain_name(name: str) -> str:
    return _NOISE.sub("", name).casefold()


def find_fields(names: Sequence[str], named: dict[str, str]) -> dict[str, int]:
    """Each field's position among `names`. The user's own `named` columns are left out if they are absent.

    Where the time of day stands apart from the date, it is the field "clock". A year and a month in
    columns of their own make the TIME_PARTS fields too.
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
            alike = [index for index in alike if not _ATTACHED.search(names[index])]
            if field == "text" and not alike:
                alike = [index for index in free if plain[index] in _DESCRIPTIONS][:1]
            if usual or len(alike) == 1:
                found[field] = min(usual)[1] if usual else alike[0]
    if "time" in found and plain[found["time"]] == "date" and "time" in plain:
        found["clock"] = plain.index("time")
    if "time" not in named and ("time" not in found or plain[found["time"]] in ("date", "time")):
        parts = {
            part: plain.index(name) for part, usual in TIME_PARTS.items() for name in usual if name in plain
        }
        if {"year", "month"} <= parts.keys():
            found |= parts
            if "time" in found and plain[found["time"]] == "time":
                found["hour"] = found.pop("time")
    if "text" in named or {"comment", "commenttext", "commentid", "cid"} & {*plain}:
        found.pop("title", None)  # Beside a comment, it is the title of what was commented on.
    if "id" not in named and "id" in plain and plain[found.get("id", 0)] in ("postid", "messageid"):
        found["id"] = plain.index("id")  # The other is the post that this one answers or pins.
    return found


def is_usual(field: str, name: str) -> bool:
    return plain_name(name[:200]) in _RANKS[field]


def titled(title: str | None, body: str | None) -> str:
    """A post's whole text. A body that was removed leaves its title."""
    if not title or (body or "").startswith(title):
        return body or ""
    return f"{title}\n{body}" if body and body not in REMOVED else title


def _last_word(name: str) -> str:
    word = _LAST_WORD.search(name)
    return word[1].casefold() if word else ""
