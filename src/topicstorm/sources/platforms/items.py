"""What a record can hold."""

from collections.abc import Sequence

from msgspec import Struct

MAX_DECLARED_HASHTAGS = 200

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


class Notice(Struct, gc=False, frozen=True):
    """Anything that is no post, such as a like. A deletion names its post."""

    deleted: str | None = None


Item = Post | Notice
SKIPPED: list[Item] = [Notice()]


def with_hashtags(text: str, declared: Sequence[str]) -> str:
    """Add the hashtags that the platform lists and the text lacks. In the text, they survive Kafka too."""
    folded = text.casefold().replace("＃", "#") if declared else ""
    tags = ["#" + "".join(tag.lstrip("#").split()) for tag in declared[:MAX_DECLARED_HASHTAGS]]
    return " ".join([text, *(tag for tag in tags if tag.casefold() not in folded)]) if tags else text
