"""The results that Python users hold."""

import os
from collections.abc import Iterator
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import msgspec
import polars as pl

from topicstorm.brief.compose import compose_brief, read_period
from topicstorm.brief.markdown import as_markdown
from topicstorm.core.errors import UsageError
from topicstorm.notebook import frames
from topicstorm.notebook.answers import COLUMNS, Answerer
from topicstorm.notebook.rows import as_paths, is_pandas, with_answers
from topicstorm.sources.batches import Batch
from topicstorm.sources.fields import find_fields
from topicstorm.sources.files import read_arrivals, read_files
from topicstorm.sources.options import NONE, ReadOptions
from topicstorm.store.folder import FolderResults
from topicstorm.store.steered import as_steered

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Frame = TypeVar("Frame")


class _View:
    """One state of the results, as they are steered."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.results = as_steered(FolderResults(path))
        self.summary = self.results.summary()
        self.task = self.summary.task
        self.windows = self.results.windows()

    @cached_property
    def answerer(self) -> Answerer:
        return Answerer(self.results, self.windows)


class Analysis(FolderResults):
    """A folder's results. Its frames, figures, brief and answers follow the steering, and its documents are
    as they were stored.

    In the examples, `results` is `topicstorm.run(topicstorm.demo_posts(), window="1d")`.
    """

    def __init__(self, path: Path | str, owner: object = None) -> None:
        """A temporary folder lasts as long as its `owner`."""
        super().__init__(path)
        self._owner = owner
        self._latest: _View | None = None

    def annotate(self, frame: Frame, reading: ReadOptions | None = None) -> Frame:
        """A copy of a pandas or Polars frame, with each row's topic, theme and class.

        A post that the run has seen gets its stored answers. Any other is `predicted`, and teaches nothing.
        A row that is no post gets nulls.

        >>> frame = pl.DataFrame({"desk": ["sport"], "text": ["A late penalty at the stadium #CupFinal"]})
        >>> results.annotate(frame).select("desk", "topic_name", "predicted").row(0)
        ('sport', '#CupFinal...', True)
        """
        if isinstance(frame, pl.LazyFrame):
            return cast(Frame, self.annotate(frame.collect(), reading).lazy())
        if not isinstance(frame, pl.DataFrame) and not is_pandas(frame):
            raise UsageError(
                f"annotate takes a pandas or Polars frame, not a {type(frame).__name__}. "
                "For files or a list of posts, use predict."
            )
        return cast(Frame, with_answers(frame, self._answers(frame, reading).select("row", *COLUMNS)))

    def predict(self, posts: Any, reading: ReadOptions | None = None) -> pl.DataFrame:
        """The answers of `annotate` for whatever `run` takes, with each post's id, time and text.

        >>> results.predict(["Gusts and a gale warning on the coast"]).select("topic_name", "class").row(0)
        ('#StormWatch...', 'weather')
        """
        return self._answers(posts, reading).drop("row")

    def answer(self, batches: Iterator[Batch]) -> Iterator[pl.DataFrame]:
        """The same in parts, for posts that are already read."""
        return self._view().answerer.answer(batches)

    def reading(self, given: ReadOptions | None = None, columns: list[str] | None = None) -> ReadOptions:
        """How to read more posts: as the run did, but for `given` and what their `columns` lack."""
        earlier = {
            name: value
            for name, value in self.summary().reading.items()
            if columns is None or not name.endswith("_column") or _is_among(str(value), columns)
        }
        # No answer depends on these, and new posts often lack them.
        needless = dict.fromkeys(("label_column", "author_column", "tag_column"), NONE)
        return msgspec.convert(earlier | needless, ReadOptions).overridden(given or ReadOptions())

    def posts(self, window: int | None = None) -> pl.DataFrame:
        """Every post, by window, with names, datetimes and a column for each of the task's `by`.

        Given a window's `start`, its posts as they are stored.

        >>> results.posts().filter(pl.col("window_start").dt.day() == 1).height
        400
        """
        if window is not None:
            return super().posts(window)
        view = self._view()
        return frames.posts_frame(view.task, view.windows, view.results.posts())

    def topics(self, about: str | None = None) -> pl.DataFrame:
        """Each topic in each window. `about` is a topic's or a theme's id, or words of a topic.

        >>> results.topics("museum").select("window", "name").row(0)
        (datetime.datetime(2024, 1, 1, ...), '#NewExhibition...')
        """
        view = self._view()
        return frames.topics_frame(view.task, view.windows, about)

    def stories(self, about: str | None = None) -> pl.DataFrame:
        """`topics`, summed over the run: a row for each story, largest first.

        >>> results.stories("museum").select("name", pl.col("first").dt.day()).row(0)
        ('#NewExhibition...', 1)
        """
        return frames.stories_frame(self.topics(about))

    def themes(self) -> pl.DataFrame:
        """Each theme in each window.

        >>> results.themes()["posts"].sum() == results.topics()["posts"].sum()
        True
        """
        view = self._view()
        return frames.themes_frame(view.task, view.windows)

    def events(self) -> pl.DataFrame:
        """Each birth, continuation, merge, split and death.

        >>> results.events().filter("notable", kind="merge").select("evidence", "to_names").row(0)
        ('...% of their posts told both stories before, ...% now', ['#StormWatch...'])
        """
        view = self._view()
        return frames.events_frame(view.task, view.windows)

    def plot(self, about: str = "flow") -> "Figure":
        """A Plotly figure of the "flow", the "themes", or the arc of what `topics(about)` finds.

        >>> [layer.name for layer in results.plot("museum").data]
        ['#NewExhibition...']
        """
        from topicstorm.notebook.plots import plot_flow, plot_volumes

        if about == "flow":
            return plot_flow(self.topics(), self.events())
        if about == "themes":
            return plot_volumes(self.themes(), "theme", "Themes")
        if (topics := self.topics(about)).is_empty():
            raise UsageError(f'No topic is about {about!r}. Give "flow", "themes", or an id from stories().')
        first = topics.row(0, named=True)
        title = {first["topic"]: first["name"], first["theme"]: first["theme_name"]}.get(about, about)
        return plot_volumes(topics, "topic", title)

    def brief(self, start: str | date | None = None, end: str | date | None = None) -> str:
        """One page of Markdown, from the window that holds `start` to the one that holds `end`.

        >>> print(results.brief("2024-01-08", "2024-01-14"))
        # Brief: 2024-01-08 to 2024-01-14 UTC
        <BLANKLINE>
        2,800 posts...
        """
        view = self._view()
        period = read_period(view.task, *(None if time is None else str(time) for time in (start, end)))
        return as_markdown(compose_brief(view.results, *period))

    def _repr_markdown_(self) -> str:
        """What Jupyter shows."""
        return self.brief()

    def __repr__(self) -> str:
        return f"topicstorm.open_results({os.fspath(self.path)!r})"

    def _answers(self, posts: Any, given: ReadOptions | None) -> pl.DataFrame:
        paths, posts = as_paths(posts)
        if paths:
            batches = read_files(paths, self.reading(given))
        elif isinstance(posts, pl.DataFrame) or is_pandas(posts):
            columns = [*posts.columns, *(posts.index.names if is_pandas(posts) else ())]
            reading = self.reading(given, list(map(str, columns)))
            batches = read_arrivals(posts if len(posts) else [], reading, 0)
        else:
            batches = read_arrivals(posts, self.reading(given), 0)
        return pl.concat(self.answer(batches))

    def _view(self) -> _View:
        latest = self._latest
        if latest is None or latest.path != self.path or latest.results.summary() != latest.summary:
            latest = self._latest = _View(self.path)
        return latest


def _is_among(column: str, columns: list[str]) -> bool:
    return column == NONE or "text" in find_fields(columns, {"text": column})
