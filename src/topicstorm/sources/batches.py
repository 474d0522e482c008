"""From what any format's reader found to a batch of posts: times, ids and limits are settled here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import compress, islice
from typing import TypeVar

import polars as pl

from topicstorm.core.errors import UsageError
from topicstorm.engine.edits import Edit
from topicstorm.posts import FIRST_VERSION, READ, Posts
from topicstorm.results import Rejection
from topicstorm.sources.fields import REMOVED
from topicstorm.sources.groups import gather_groups
from topicstorm.sources.limits import BATCH_RECORDS, MAX_FIELD_LENGTH, MAX_TEXT_LENGTH, QUOTED_BYTES
from topicstorm.sources.mending import mend, mend_encoding
from topicstorm.sources.options import DateOrder, ReadOptions
from topicstorm.sources.times import date_orders, parse_times, tweet_times

Item = TypeVar("Item")

HELD_BYTES = 256 << 20  # How far to read ahead for a date that shows whether days or months come first.
REMEMBERED_IDS = 1_000_000
_SHORT_FIELDS = ("id", "label", "author", "lang", "tag")


@dataclass(frozen=True)
class Batch:
    """What some records held. `posts` has the READ columns, with a null time where none was given.

    It may also have `groups` and FIRST_VERSION.
    """

    posts: Posts
    origins: list[int] = field(default_factory=list)  # The position of each post's record.
    rejections: dict[int, Rejection] = field(default_factory=dict)  # By the record's position.
    skipped: int = 0  # Notices, likes and other non-posts, deletions among them.
    deletions: list[str] = field(default_factory=list)  # The ids of posts that their authors deleted.
    edits: list[Edit] = field(default_factory=list)
    handles: dict[str, str] = field(default_factory=dict)  # By the account's number.
    behind: bool = False  # A live stream has more that waits to be read.
    cursor: int | None = None  # Where Jetstream can go on after these records.
    file: str = "the input"
    reading: str | None = None  # After a file's last batch, a line that says how it was read.


@dataclass
class Draft:
    """A batch whose `posts` are still as they were written: every READ column is text."""

    posts: pl.DataFrame
    origins: Sequence[int]
    place: Callable[[int], str]  # Of the record at a position.
    quote: Callable[[int], str]
    problems: dict[int, str] = field(default_factory=dict)
    skipped: int = 0
    deletions: list[str] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    handles: dict[str, str] = field(default_factory=dict)
    numeric_ids: bool = False  # Another program may have rounded them.
    tweet_ids: bool = False  # They may give the times that are missing.
    is_own: bool = False  # The product's own records, of which nothing was guessed.
    file: str = ""  # A zip has several.
    form: str = ""
    encoding: str | None = None
    # Gives its platform, if it has one, and where each field was found.
    describe: Callable[[], tuple[str | None, dict[str, str]]] = lambda: (None, {})


def places(prefix: str, numbers: Sequence[int]) -> Callable[[int], str]:
    """A draft's `place`, such as posts.csv:17."""
    return lambda position: f"{prefix}{numbers[position]}"


def in_parts(items: Iterable[Item]) -> Iterator[list[Item]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, BATCH_RECORDS)), [])


def described(drafts: Iterable[Draft], form: str) -> Iterator[Draft]:
    for draft in drafts:
        draft.form = form
        yield draft


def finish(
    draft: Draft, order: DateOrder | None = None, zone: str | None = None, by: Sequence[str] = ()
) -> Batch:
    posts, origins = draft.posts, draft.origins
    times, unreadable = parse_times(posts["time"], order, zone)
    bad = {row: f"its time {reason}" for row, reason in unreadable.items()}
    if draft.tweet_ids and times.null_count():
        times = times.fill_null(tweet_times(posts["id"]))
    columns = {"time": times}
    for name in ("text", *_SHORT_FIELDS):
        column, limit = posts[name], MAX_TEXT_LENGTH if name == "text" else MAX_FIELD_LENGTH
        if column.null_count() < len(column):
            sizes = column.str.len_bytes()
            if (sizes > limit).any():
                too_long = (column.str.len_chars() > limit).arg_true()
                bad |= dict.fromkeys(
                    too_long, f"its {name} is over the limit of {limit:,} characters. Shorten it."
                )
            if name != "text" and sizes.min() == 0:
                column = column.set(sizes == 0, None)
        columns[name] = column
    if columns["id"].null_count():
        unnamed = columns["id"].is_null().arg_true()
        ids = pl.Series(_places(draft, unnamed.to_list()), dtype=pl.String)
        columns["id"] = ids if len(ids) == len(posts) else columns["id"].clone().scatter(unnamed, ids)
    extra = {"groups": gather_groups(posts, by)} if by else {}
    extra |= {FIRST_VERSION: posts[FIRST_VERSION]} if FIRST_VERSION in posts else {}
    posts = pl.DataFrame({name: columns[name] for name in READ} | extra)
    problems = draft.problems | {origins[row]: reason for row, reason in bad.items()}
    if bad:
        posts = posts.filter(~pl.int_range(pl.len()).is_in(list(bad)))
        origins = [position for row, position in enumerate(origins) if row not in bad]
    rejections = {
        position: Rejection(draft.place(position), reason, draft.quote(position)[:QUOTED_BYTES])
        for position, reason in sorted(problems.items())
    }
    edits = [edit for edit in draft.edits if len(edit.text) <= MAX_TEXT_LENGTH]
    return Batch(posts, list(origins), rejections, draft.skipped, draft.deletions, edits, draft.handles)


def _places(draft: Draft, rows: list[int]) -> list[str]:
    """A page of results has several posts in one place, so those after the first are numbered."""
    ids, previous, repeats = [], None, 0
    for position in map(draft.origins.__getitem__, rows):
        repeats = repeats + 1 if position == previous else 0
        ids.append(f"{draft.place(position)}+{repeats}" if repeats else draft.place(position))
        previous = position
    return ids


def finish_input(drafts: Iterable[Draft], options: ReadOptions, rounded: "RoundedIds") -> Iterator[Batch]:
    """Finish one input's drafts. One date such as 24/02/2015 settles how all of its dates are read."""
    seen: dict[DateOrder | None, str] = {}
    held: list[Draft] = []
    for draft in drafts:
        texts, authors = draft.posts["text"], draft.posts["author"]
        draft.posts = draft.posts.with_columns(
            mend(texts), authors if draft.is_own else mend_encoding(authors)
        )
        if draft.edits:
            mended = dict(zip(texts, draft.posts["text"], strict=True))
            draft.edits = [edit._replace(text=mended[edit.text]) for edit in draft.edits]
        drop_removed(draft)
        rounded.part(draft)
        held.append(draft)
        for kind, row in ({} if options.date_order else date_orders(draft.posts["time"])).items():
            seen.setdefault(kind, f"{draft.posts['time'][row][:60]!r} at {draft.place(draft.origins[row])}")
        if "dmy" in seen and "mdy" in seen:
            raise UsageError(
                f"{seen['dmy']} has its day first, but {seen['mdy']} has its month first. "
                "Write every date in one order, or choose one with --date-order."
            )
        order = options.date_order or next(filter(None, seen), None)
        if order or not seen:
            yield from (finish(waiting, order, options.timezone, options.by) for waiting in held)
            held = []
        elif sum(waiting.posts.estimated_size() for waiting in held) > HELD_BYTES:
            break
    if held:
        raise UsageError(
            f"{seen[None]} may have its day or its month first. Say which with --date-order dmy or mdy."
        )


def drop_removed(draft: Draft) -> None:
    """Reddit leaves a word in place of a removed post, which is skipped, and of its author."""
    posts = draft.posts
    if posts["author"].count() and (nameless := posts["author"] == REMOVED[0]).any():
        posts = posts.with_columns(posts["author"].set(nameless, None))
    if (removed := posts["text"].is_in(REMOVED)).any():
        posts, draft.origins = posts.filter(~removed), list(compress(draft.origins, ~removed))
        draft.skipped += int(removed.sum())
    draft.posts = posts


class RoundedIds:
    """Spreadsheets and JavaScript round long numbers, so that different posts come to share an id."""

    def __init__(self) -> None:
        self._texts: dict[str, int] = {}

    def part(self, draft: Draft) -> None:
        """Take away an id that looks rounded, where an earlier post has it with another text or author."""
        if not draft.numeric_ids:
            return
        if len(self._texts) > REMEMBERED_IDS:
            self._texts = {}
        ids = draft.posts["id"]
        suspects = draft.posts.select("id", "text", "author").with_row_index()
        suspects = suspects.filter(ids.str.ends_with("0") & ids.str.contains(r"^[0-9]{16,20}$"))
        suspects = suspects.filter(pl.col("id").str.ends_with("00") | (pl.col("id").str.len_bytes() < 18))
        clashes = [
            row
            for row, id, *content in suspects.iter_rows()
            if Decimal(repr(float(id))) == Decimal(id)
            and self._texts.setdefault(id, hash(tuple(content))) != hash(tuple(content))
        ]
        if clashes:
            draft.posts = draft.posts.with_columns(ids.clone().scatter(clashes, None))
