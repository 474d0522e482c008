"""What a record can hold."""

import re
from collections.abc import Sequence

from msgspec import Struct

MAX_DECLARED_HASHTAGS = 200

_BREAK = re.compile(r"<(?:br|/p|/li|/h[1-6]|/blockquote|/pre|/div)\b[^<>]*>")
_MARKUP = re.compile(r"<[^<>]*>")

Scalar = str | int | float | None


class Post(Struct, gc=False, forbid_unknown_fields=True):
    """Also the product's own record, which most inputs hold and so is decoded directly."""

    text: str
    id: Scalar = None
    created_at: Scalar = None
    label: Scalar | bool = None
    author: Scalar = None
    lang: str | None = None
    tag: Scalar = None
    groups: dict[str, Scalar] | None = None  # As `produce` sends the values for --by.


class PlatformPost(Post):
    account: str | None = None  # Its author's number.
    first_version: str | None = None
    replaces: Sequence[str] = ()  # The ids of its earlier versions, which may be its own.
    version: str = ""  # As an Edit's.


class Notice(Struct, gc=False, frozen=True):
    """Anything that is no post, such as a like. A deletion names its posts, or an ACCOUNT."""

    deleted: Sequence[str] = ()


class Odd(Struct, gc=False, frozen=True):
    """An entry that cannot be read, in a page whose others can."""

    reason: str


Item = Post | Notice | Odd
SKIPPED: list[Item] = [Notice()]


def without_markup(html: str) -> str:
    """Entities stay, because the cleaner replaces them, once."""
    return _MARKUP.sub("", _BREAK.sub("\n", html)).strip()


def with_hashtags(text: str, declared: Sequence[str]) -> str:
    """Add the hashtags that the platform lists and the text lacks. In the text, they survive Kafka too."""
    folded = text.casefold().replace("＃", "#") if declared else ""
    tags = ["#" + "".join(tag.lstrip("#").split()) for tag in declared[:MAX_DECLARED_HASHTAGS]]
    return " ".join([text, *(tag for tag in tags if tag.casefold() not in folded)]) if tags else text
