"""Batches from files, standard input and Python objects. A file's first bytes tell its format."""

import json
import lzma
import re
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import IO, Any
from zipfile import BadZipFile, ZipFile, ZipInfo

import msgspec
import polars as pl

from topicstorm.core.errors import UsageError
from topicstorm.sources.batches import Batch, Draft, RoundedIds, described, finish_input, in_parts
from topicstorm.sources.containers import (
    Blocks,
    Recoder,
    blocks_of,
    check_expansion,
    decompressed,
    is_legacy,
    peek,
    whole_lines,
)
from topicstorm.sources.delimited import read_text
from topicstorm.sources.documents import is_json, read_items, read_json
from topicstorm.sources.frames import from_pandas, read_frame, read_parquet
from topicstorm.sources.groups import columns_with_values
from topicstorm.sources.live import place_name
from topicstorm.sources.options import ReadOptions
from topicstorm.sources.oversight import Oversight
from topicstorm.sources.platforms.twitter import opening
from topicstorm.sources.revisions import with_edits_applied

__all__ = ["ReadOptions", "read_arrivals", "read_files", "read_iterable"]

Input = tuple[str, Iterator[Draft]]

STDIN = "-"
# What is read of an account's archive from X, Mastodon, Facebook or Instagram: never its private messages.
_OWN_POSTS = re.compile(
    r"(?:.*/)?(?:data/(?:note-)?tweets?(?:-part\d+)?\.js|(?:outbox|your_posts\w*|group_posts_and_comments"
    r"|(?:content|media)/(?:posts_\d+|reels|stories)|comments_and_reactions/comments|post_comments_\d+)\.json)"
)
_LONG_TWEETS = re.compile(r"(?:.*[/:])?note-tweets?(?:-part\d+)?\.js")
_NOT_POSTS = re.compile(r"(?i)(?:^|/)(?:[._]|readme|licen[cs]e|messages/\w+/)")
_DATA_SUFFIXES = {".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".txt"}
_OTHER_FORMATS = re.compile(rb"(?i)%PDF-|\s*<(?:!doctype|html|\?xml)")


def read_files(paths: Sequence[str | Path], options: ReadOptions = ReadOptions()) -> Iterator[Batch]:
    names = list(map(str, paths))
    for name in names:
        if name != STDIN and (Path(name).is_dir() or not Path(name).exists()):
            raise UsageError(
                f"{name} is {'a folder' if Path(name).is_dir() else 'not there'}. Name a file of posts."
            )
    return _usable(_with_long_tweets([(place_name(n), _read_path(n, options)) for n in names]), options)


def read_iterable(posts: Any, options: ReadOptions = ReadOptions()) -> Iterator[Batch]:
    """`posts` is a Polars or pandas frame, or yields texts or mappings with the fields of a JSON record."""
    return _usable([_read_in_memory(posts, options, 1)], options)


def read_arrivals(posts: Any, options: ReadOptions, earlier: int) -> Iterator[Batch]:
    """The same for a part of a stream, which may hold no post. Its places follow `earlier` records."""
    drafts = _read_in_memory(posts, options, earlier + 1)[1]
    return map(with_edits_applied, finish_input(drafts, options, RoundedIds()))


def _read_in_memory(posts: Any, options: ReadOptions, first: int) -> tuple[str, Iterator[Draft]]:
    if hasattr(posts, "reset_index") and hasattr(posts, "columns"):
        posts = from_pandas(posts)
    if isinstance(posts, pl.DataFrame | pl.LazyFrame):
        return "the frame", read_frame(posts.lazy(), "row", options, first)
    if isinstance(posts, Mapping | bytes | str) or not isinstance(posts, Iterable):
        raise UsageError(f"the posts are a {type(posts).__name__}. Give a list of posts or a frame.")
    return "the input", read_items(in_parts(map(_as_json, posts)), "post:", options, first)


def _with_long_tweets(inputs: list[Input]) -> list[Input]:
    """X's archive cuts long posts short, and has their whole texts in a file of their own."""
    others = [(name, drafts) for name, drafts in inputs if not _LONG_TWEETS.fullmatch(name)]
    if len(others) in (0, len(inputs)):
        return inputs
    long = [draft for name, drafts in inputs if _LONG_TWEETS.fullmatch(name) for draft in drafts]
    texts = {opening(text): text for draft in long for text in draft.posts["text"]}

    def completed(draft: Draft) -> Draft:
        whole = (texts.get(opening(text), text) if "…" in text else text for text in draft.posts["text"])
        draft.posts = draft.posts.with_columns(pl.Series("text", whole, pl.String))
        return draft

    return [(name, map(completed, drafts)) for name, drafts in others]


def _usable(inputs: list[Input], options: ReadOptions) -> Iterator[Batch]:
    """An input fails if it has only bad records. Beside one with posts, it may be empty or all notices."""
    anything, unseen = False, set(() if options.by_is_optional else options.by)
    oversight = Oversight(options)
    for name, drafts in inputs:
        usable, rejection = False, None
        for batch in oversight.finish(drafts, name):
            usable = usable or bool(len(batch.posts) or batch.deletions)
            rejection = rejection or next(iter(batch.rejections.values()), None)
            unseen -= columns_with_values(batch.posts, options.by) if unseen else set()
            yield batch
        if rejection and not usable:
            raise UsageError(f"{name} has no usable post. At {rejection.place}, {rejection.reason}")
        anything = anything or usable
    if not anything:
        names = inputs[0][0] if len(inputs) == 1 else "the input"
        raise UsageError(f"{names} holds no posts. Check that it is the right one, and was saved whole.")
    if unseen:
        raise UsageError(f"No post has a value for --by {min(unseen)}. Name a key, or a path like user.name.")


def _as_json(post: Any) -> bytes:
    value = {"text": post} if isinstance(post, str) else post
    try:
        try:
            return msgspec.json.encode(value, enc_hook=_builtin)
        except (UnicodeError, TypeError):
            return json.dumps(value, default=_builtin, skipkeys=True).encode()
    except (ValueError, RecursionError):
        return b"null"  # It holds itself. The reader rejects this in its place.


def _builtin(value: Any) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' gaps.
        return None
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _read_path(path: str, options: ReadOptions) -> Iterator[Draft]:
    name = place_name(path)
    try:
        with open(sys.stdin.fileno() if path == STDIN else path, "rb", closefd=path != STDIN) as file:
            yield from _read(blocks_of(file), file if file.seekable() else None, name, options)
    except Exception as error:
        damage = OSError | EOFError | zlib.error | lzma.LZMAError | BadZipFile | NotImplementedError
        if not isinstance(error, damage) and type(error).__name__ != "ZstdError":
            raise
        cause = getattr(error, "strerror", None) or error
        raise UsageError(f"{name} cannot be read to its end: {cause}. Copy it again.") from None


def _read(blocks: Blocks, file: IO[bytes] | None, name: str, options: ReadOptions) -> Iterator[Draft]:
    """`file`, where there is one, has the same bytes and can seek."""
    head, blocks = peek(blocks)
    if (unpacked := decompressed(head, blocks, name)) is not None:
        (head, blocks), file = peek(unpacked), None
    if head.startswith((b"PK\x03\x04", b"PAR1\x15")):
        with ExitStack() as stack:
            if file is None:
                file = stack.enter_context(tempfile.TemporaryFile())
                file.writelines(blocks)
            file.seek(0)
            if head.startswith(b"PK"):
                yield from _read_zip(file, name, options)
            else:
                yield from described(read_parquet(file, name, options), "Parquet")
    else:
        yield from _read_plain(blocks, name, options)


def _read_plain(blocks: Blocks, name: str, options: ReadOptions) -> Iterator[Draft]:
    recoder = Recoder(options.encoding, name)
    head, blocks = peek(recoder.as_utf8(blocks))
    start = head[:4096]
    if options.delimiter is None and is_json(head, name):
        # JSON is UTF-8 by its standard, so a record or two that are not are damaged.
        is_recoded = is_legacy(head)
        drafts = read_json(
            map(recoder.detected, whole_lines(blocks)) if is_recoded else blocks, name, options
        )
    elif _OTHER_FORMATS.match(start) or len(re.findall(rb"[\0-\x08]", start)) > 2 + len(start) / 100:
        raise UsageError(f"{name} is not in a format that holds posts. Save it as CSV, xlsx or JSON Lines.")
    else:
        drafts = read_text(map(recoder.detected, whole_lines(blocks)), name, options)
    for draft in drafts:
        draft.file, draft.encoding = name, recoder.encoding or "UTF-8"
        yield draft


def _read_zip(file: IO[bytes], name: str, options: ReadOptions) -> Iterator[Draft]:
    """A workbook, an account archive (its tweets, never its messages), or a folder of files."""
    with ZipFile(file) as archive:
        members = sorted(archive.infolist(), key=lambda member: member.filename)
        check_expansion(name, file.seek(0, 2), sum(member.file_size for member in members))
        if any(member.flag_bits & 1 for member in members):
            raise UsageError(f"{name} has a password. Unpack it first.")
        if "xl/workbook.xml" in archive.namelist():
            from topicstorm.sources.sheets import read_workbook

            yield from described(read_workbook(archive, file, name, options), "a workbook")
            return

        def read(member: ZipInfo) -> Iterator[Draft]:
            with archive.open(member) as stream:
                yield from _read_plain(blocks_of(stream), f"{name}:{member.filename}", options)

        chosen = [member for member in members if _OWN_POSTS.fullmatch(member.filename)] or [
            member
            for member in members
            if PurePosixPath(member.filename.lower()).suffix in _DATA_SUFFIXES
            and not _NOT_POSTS.search(member.filename.replace("_chat.txt", "chat.txt"))
        ]
        for _, drafts in _with_long_tweets([(member.filename, read(member)) for member in chosen]):
            yield from drafts
