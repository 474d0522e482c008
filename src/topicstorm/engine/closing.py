"""Closing a window: when it is due, and the answers that its posts get.

A window that closes before any post has passed its end is provisional. It is still open, with a report that
a later one replaces, and the state that its mining gives is thrown away.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl
from msgspec.structs import replace

from topicstorm.engine.steering import Action, edits_of
from topicstorm.posts import ANSWERS, UNANSWERED, Posts, with_groups
from topicstorm.results import Window
from topicstorm.settings import Task
from topicstorm.windows.clock import ended_windows

PAUSE_MS = 10_000  # With everything read and no post for this long, the input has paused.
_NO_ANSWERS = ANSWERS.to_frame()


class Due(NamedTuple):
    final: list[int]
    provisional: int | None


def windows_due(
    task: Task,
    open_windows: Collection[int],
    time: int | None,
    provisional: int | None = None,
    paused_at: int | None = None,
) -> Due:
    """At this stream time. The window that was last `provisional` stays open until a later one is due.

    `paused_at` is the wall clock's time, if the input has paused. The only open window goes by that, since
    closing it provisionally loses nothing.
    """
    if paused_at is not None and len(open_windows) == 1:
        time = paused_at
    ended = ended_windows(task, open_windows, time)
    if ended and ended[-1] == max(open_windows):
        return Due(ended[:-1], ended[-1])
    return Due([] if ended == [provisional] else ended, None)


def answers(ids: list[str], themes: Mapping[str, str], tallied: Posts) -> Posts:
    """The ANSWERS of the posts that were tallied, given the ids of the model's topics, and their themes."""
    if not ids:
        return _NO_ANSWERS.clear(len(tallied))
    places = tallied["assignment"].to_numpy()
    fit = tallied["fit"].to_numpy() if "fit" in tallied else np.full(len(tallied), np.nan)  # Format 1.
    return pl.DataFrame(
        {
            "topic": pl.Series([*ids, None], dtype=pl.String)[places],
            "theme": pl.Series([*map(themes.get, ids), None], dtype=pl.String)[places],
            "fit": pl.Series(fit.astype(np.float64).round(2), nan_to_null=True),
        }
    )


def with_answers(posts: Posts, ids: list[str], themes: Mapping[str, str], tallied: Posts) -> Posts:
    return with_groups(posts)[UNANSWERED].hstack(answers(ids, themes, tallied))


def without_answers(posts: Posts) -> Posts:
    return with_groups(posts)[UNANSWERED].hstack(_NO_ANSWERS.clear(len(posts)))


def not_yet_told(window: Window, told: Collection[str], actions: list[Action]) -> tuple[Window, list[str]]:
    """Without the surges and events that were `told` from an earlier report of it, and all told after it.

    A story that the analyst has hidden is no news.
    """
    shown = edits_of(actions).story
    surges = {f"surge {surge.topic}": surge for surge in window.surges if shown(surge.topic)}
    events = {
        " ".join([e.kind, *e.sources, "to", *e.targets]): e
        for e in window.events
        if e.notable and any(map(shown, e.targets or e.sources))
    }
    news = replace(
        window,
        surges=[surge for name, surge in surges.items() if name not in told],
        events=[event for name, event in events.items() if name not in told],
    )
    return news, sorted({*told, *surges, *events})
