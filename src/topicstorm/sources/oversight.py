"""What can be judged only of a whole file: how it was read, and whether that reading can be right."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from topicstorm.core.errors import UsageError
from topicstorm.sources.batches import Batch, Draft, RoundedIds, finish_input
from topicstorm.sources.fields import TIME_PARTS
from topicstorm.sources.options import ReadOptions

_FEWEST_TO_JUDGE = 10
_PARTS = {
    "text": ("title", "text"),
    "time": (*TIME_PARTS, "time", "clock", "zone"),
    "id": ("id",),
    "author": ("author",),
}


class Oversight:
    """Finishes the files of one run."""

    def __init__(self, options: ReadOptions) -> None:
        self._options, self._rounded = options, RoundedIds()
        self._first_file: dict[bool, str] = {}  # With times, and without.

    def finish(self, drafts: Iterable[Draft], name: str) -> Iterator[Batch]:
        for file, own in groupby(drafts, lambda draft: draft.file or name):
            reading = _Reading(file)
            for batch in finish_input(map(reading.note, own), self._options, self._rounded):
                yield self._with_own_times(batch, reading) if len(batch.posts) else batch
            if reading.counts["posts"]:
                yield Batch(batch.posts.clear(), reading=reading.line(self._options))

    def _with_own_times(self, batch: Batch, reading: "_Reading") -> Batch:
        """A post with no time takes that of a neighbour in its own file, never in another."""
        times = batch.posts["time"]
        if times.has_nulls():
            times = times.fill_null(strategy="forward")
            times = (
                times.fill_null(strategy="backward")
                if reading.time is None
                else times.fill_null(reading.time)
            )
            batch = replace(batch, posts=batch.posts.with_columns(times))
        reading.time = times[-1]
        self._first_file.setdefault(reading.time is not None, reading.file)
        if len(set(self._first_file.values())) > 1:
            raise UsageError(
                f"{self._first_file[False]} gives its posts no times, but {self._first_file[True]} does. "
                "Name its --time-column, run it alone, or drop all times with --time-column none."
            )
        return replace(batch, file=reading.file)


class _Reading:
    def __init__(self, file: str) -> None:
        self.file = file
        self.time: int | None = None  # Of the latest post.
        self.counts: Counter[str] = Counter()
        self._platform: str | None = None
        self._columns: dict[str, str] = {}
        self._form, self._is_guess = "", False

    def note(self, draft: Draft) -> Draft:
        if len(posts := draft.posts):
            if not self.counts:
                self._platform, self._columns = draft.describe()
                self._is_guess = not (self._platform or draft.is_own)
            self._form = draft.form + f" from {self._platform}" * bool(self._platform)
            self._form += f" in {draft.encoding}" * bool(draft.encoding)
            self.counts.update({field: posts[field].count() for field in ("time", "id", "author")})
            self.counts.update(posts=len(posts), empty=int((posts["text"].str.len_bytes() == 0).sum()))
        return draft

    def line(self, options: ReadOptions) -> str:
        posts, empty, columns = self.counts["posts"], self.counts["empty"], self._columns
        if self._is_guess and not options.text_column and posts >= _FEWEST_TO_JUDGE and 2 * empty > posts:
            raise UsageError(
                f"{self.file} has no text in {columns.get('text')} for {empty:,} of its {posts:,} posts. "
                "Name the right column with --text-column, or that one if they are pictures."
            )
        fields = []
        for field, parts in _PARTS.items():
            found = " + ".join(columns[part] for part in parts if part in columns)
            fields.append(
                f"{field} {found}".strip() if field == "text" or self.counts[field] else f"no {field}"
            )
        if self.time is not None and not self.counts["time"]:
            fields[1] = "time from the id"
        return f"Read {self.file} as {self._form}: {', '.join(fields)}." + (
            f" {empty:,} of its {posts:,} posts have no text." if empty else ""
        )
