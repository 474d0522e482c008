"""Numbers, lists and users' text as the brief says them."""

import re
from collections.abc import Sequence

from topicstorm.results import Example

QUOTE_LENGTH = 200
MOST_TIMES = 100  # Past this, a ratio rests on a post or two.
# With these a post could drive a terminal, or reverse the text around it.
_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def one_line(text: str) -> str:
    return " ".join(_CONTROLS.sub(" ", text).split())


def quoted(post: Example | None) -> Example | None:
    """Word for word, without the links at its end."""
    if post is None:
        return None
    words = one_line(post.text).split(" ")
    while words[1:] and words[-1].startswith(("http://", "https://")):
        words.pop()
    if len(text := " ".join(words)) > QUOTE_LENGTH:
        whole_words = text[:QUOTE_LENGTH].rpartition(" ")[0]
        text = f"{whole_words or text[:QUOTE_LENGTH]}…"
    return Example(post.id, text)


def percent(share: float) -> str:
    if 0 < share < 0.0005:
        return "under 0.1%"
    return f"{share:.1%}" if 0 < share < 0.0995 or 0.995 <= share < 1 else f"{share:.0%}"


def times(ratio: float) -> str:
    if ratio > MOST_TIMES:
        return f"over {MOST_TIMES} times"
    return "twice" if round(ratio, 1) == 2 else f"{ratio:.{int(ratio < 9.95)}f} times"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def named(name: str) -> str:
    """A name may hold commas."""
    return f"“{one_line(name)}”"
