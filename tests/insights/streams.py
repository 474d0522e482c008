"""Generated volumes, passed through the insights a window at a time."""

from datetime import UTC, datetime

from topicstorm.insights.window import InsightState, look_over_time
from topicstorm.results import Topic, Window
from topicstorm.settings import Task


def window_of(start, volumes, authors=None):
    nothing = {"words": [], "phrases": [], "hashtags": [], "classes": {}, "examples": []}
    topics = [
        Topic(topic=f"t{n}", name="", posts=int(posts), texts=int(posts), authors=authors, **nothing)
        for n, posts in enumerate(volumes)
        if posts
    ]
    total = int(sum(volumes))
    counts = {"posts": total, "texts": total, "authors": authors, "assigned": total, "classes": {}}
    return Window(
        window=datetime.fromtimestamp(start, UTC), thin=not total, topics=topics, events=[], **counts
    )


def observe(rows, seconds=3600, authors=None, **settings):
    """A row of volumes for each window."""
    task, state, windows = Task(window_seconds=seconds, **settings), InsightState(), []
    for number, volumes in enumerate(rows):
        state, window = look_over_time(task, state, window_of(number * seconds, volumes, authors))
        windows.append(window)
    return windows
