"""Two written-out windows with every kind of news, so that showing it is tested apart from finding it."""

from datetime import UTC, datetime

import polars as pl

from tests.support import HOUR, START
from topicstorm.engine.closing import with_answers
from topicstorm.posts import STORED
from topicstorm.results import Event, Evidence, Example, Summary, Surge, Theme, Topic, Window
from topicstorm.settings import Task
from topicstorm.store.folder_writer import FolderWriter

SUMMARY = Summary(
    task=Task(window_seconds=HOUR), origin="files", state="completed", revision="", read=200, used=200
)
HEADLINE = Example("lead", "The <b>levee</b> broke")


def _topic(id, name, posts, **more):
    empty = {"phrases": [], "hashtags": [], "authors": None, "classes": {}, "examples": []}
    return Topic(topic=id, name=name, words=[name.lower()], posts=posts, texts=posts, **empty, **more)


def _window(number, floods, others, events, surges):
    return Window(
        window=datetime.fromtimestamp(START + number * HOUR, UTC),
        posts=100,
        texts=100,
        authors=None,
        assigned=floods + sum(topic.posts for topic in others),
        classes={},
        thin=False,
        topics=[_topic("t1", "Flood", floods, theme="h1", headline=HEADLINE), *others],
        themes=[Theme(theme="h1", name="Weather", topics=["t1"], posts=floods)],
        events=events,
        surges=surges,
    )


def _news(rank, before, now):
    text = f"{before:.0%} of posts before, {now:.0%} now"
    return {"rank": rank, "evidence": Evidence(before=before, now=now, text=text, strength=4.0 + rank)}


WINDOWS = [
    _window(0, 10, [_topic("t2", "Strike", 30)], [], []),
    _window(
        1,
        60,
        [_topic("t3", "Ballot", 20), _topic("t4", "Chatter", 15)],
        [
            Event(kind="continuation", sources=["t1"], targets=["t1"]),
            Event(kind="death", sources=["t2"], targets=[], **_news(3, 0.3, 0)),
            Event(kind="birth", sources=[], targets=["t4"], notable=False),
            Event(kind="birth", sources=[], targets=["t3"], **_news(1, 0, 0.2)),
        ],
        [
            Surge(
                topic="t1",
                measure="texts",
                observed=60,
                baseline=10,
                score=9,
                words=["levee"],
                **_news(2, 0.1, 0.6),
            )
        ],
    ),
]


def told_post(window, id):
    row = {
        "id": id,
        "window": window.start,
        "time": window.start * 1000,
        "text": HEADLINE.text,
        "hashtags": [],
    }
    tallied = pl.DataFrame({"assignment": [0], "fit": pl.Series([0.5678], dtype=pl.Float32)})
    return with_answers(pl.from_dicts([row], STORED), ["t1"], window.topic_themes, tallied)


def write_told(folder):
    with FolderWriter(folder) as writer:
        for window in WINDOWS:
            writer.add_window(window, [told_post(window, "lead")])
        writer.save_summary(SUMMARY)
    return writer.results
