"""Cutting text into tokens: words, hashtags and emoji."""

import html
import re
import unicodedata

import polars as pl

# Polars' regular expressions never backtrack, so scanning takes linear time on any text.
# Chinese and Japanese put no space after a link, so it ends where they start.
_REST_OF_LINK = r"[^\s\x{3000}-\x{9FFF}\x{FF00}-\x{FFEF}\p{Extended_Pictographic}]*"
_HOST = r"(?-u:\b)(?:[A-Za-z0-9-]+\.)+"
_LINK = (
    rf"(?:#?(?i-u:https?)://|(?-u:\b)www\.|{_HOST}[a-z]{{2,6}}/){_REST_OF_LINK}"
    rf"|{_HOST}(?:com|org|net|gov)(?-u:\b)|(?-u:\b)ht(?:t(?:ps?:?/?)?)?…"
)
_MENTION = r"[@＠][A-Za-z0-9_]+(?:[a-z0-9-]*(?:\.[a-z0-9-]+)+)?"
_NOT_TEXT = rf"{_LINK}|{_MENTION}|\x1b\[[0-9;]*m|[©®™]\x{{FE0F}}?"

_INSIDE = r"\p{L}\p{M}\p{Nd}_\x{200C}\x{200D}"
# What twitter-text allows in a hashtag besides: such as the Hebrew maqaf and the Catalan middle dot.
_IN_HASHTAG = rf"[{_INSIDE}\x{{A67E}}־׳״～〜゛゜゠・〃་༌·]"
_WORD = rf"[\p{{L}}\p{{Nd}}_][{_INSIDE}]*"
_PICTURE = r"\p{Extended_Pictographic}[\x{FE0E}\x{FE0F}\p{Emoji_Modifier}\x{E0020}-\x{E007F}]*"
_EMOJI = rf"[#*0-9]\x{{FE0F}}?\x{{20E3}}|{_PICTURE}(?:\x{{200D}}{_PICTURE})*|\p{{Regional_Indicator}}{{2}}"
# A "#" that follows a letter starts no hashtag, so it stays inside that token.
_TOKEN = rf"{_EMOJI}|[#＃]{_IN_HASHTAG}+|{_WORD}(?:['’#＃·״]{_WORD})*"

_ENTITY = r"&(?:[a-zA-Z][a-zA-Z0-9]{1,31}|#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6});"
_MARKUP = r"</?(?:a|b|i|u|p|br|em|strong|span|div|img|li|ul|ol|blockquote)(?:\s[^<>]*=[^<>]*)?\s?/?>"
_replace_entities = re.compile(_ENTITY).sub


def unescape(texts: pl.Series) -> pl.Series:
    """Replace HTML entities, once. One without its semicolon is left, as in "R&reg" or a link's "&copy=1"."""
    escaped = texts.str.contains(_ENTITY).arg_true()
    plain = [_replace_entities(lambda found: html.unescape(found[0]), text) for text in texts.gather(escaped)]
    return texts.clone().scatter(escaped, plain) if plain else texts


def split_at_spaces(texts: pl.Series) -> pl.Series:
    """No token has a space, so each piece can be tokenized alone, and a common one only once."""
    if len(marked := texts.str.contains("<", literal=True).arg_true()):
        texts = texts.clone().scatter(marked, texts.gather(marked).str.replace_all(_MARKUP, " "))
    return texts.str.split(" ")


def tokenize(texts: pl.Series) -> pl.Series:
    """Each text's words, hashtags and emoji, without its links and mentions."""
    return texts.str.replace_all(_NOT_TEXT, " ").str.extract_all(_TOKEN)


def plain_words(texts: pl.Series) -> pl.Series:
    """What each text says, without its links, mentions and mark of a repost."""
    return texts.str.replace_all(rf"^RT\s+{_MENTION}:?|{_NOT_TEXT}", " ").str.strip_chars()


def fold(token: str) -> str:
    if token.isascii():
        return token.lower()
    return unicodedata.normalize("NFKC", token).casefold().replace("’", "'")
