"""A window's surges and notable births, as messages for a webhook."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, json

from topicstorm.results import Event, Evidence, Surge, Window
from topicstorm.settings import Task


class Alert(Struct, kw_only=True):
    id: str  # The same however often it is sent.
    kind: Literal["surge", "birth"]
    task: str
    window: datetime
    topic: str
    name: str
    words: list[str]
    posts: int
    surge: Surge | None
    evidence: Evidence | None
    rank: int | None
    text: str  # One line for a chat channel.


def encode_alerts(task: Task, window: Window) -> list[bytes]:
    """The biggest change first."""
    topics = {topic.topic: topic for topic in window.topics}

    start = window.window.astimezone(task.zone)

    def alert(change: Surge | Event) -> Alert:
        kind: Literal["surge", "birth"]
        if isinstance(change, Surge):
            kind, surge, topic = "surge", change, topics[change.topic]
            news = f"surged ({describe_surge(change)})"
        else:
            kind, surge, topic = "birth", None, topics[change.targets[0]]
            news = f"{'returned' if change.returning else 'was born'} with {topic.posts:,} posts"
            news += f" ({change.evidence.text})" if change.evidence else ""
        return Alert(
            id=f"{task.name}:{window.start}:{kind}:{topic.topic}",
            kind=kind,
            task=task.name,
            window=window.window,
            topic=topic.topic,
            name=topic.name,
            words=topic.words,
            posts=topic.posts,
            surge=surge,
            evidence=change.evidence,
            rank=change.rank,
            text=f"{topic.name} ({topic.topic}) {news}, in {task.name} at {start:%F %T %Z}.",
        )

    told = (change for change in window.changes if isinstance(change, Surge) or change.kind == "birth")
    return [json.encode(alert(change)) for change in told]


def describe_surge(surge: Surge) -> str:
    usual = f"{surge.observed:,} {surge.measure} against a usual {surge.baseline:,.0f}"
    figures = surge.evidence.text if surge.evidence else usual
    return f"{figures}; new: {', '.join(surge.words)}" if surge.words else figures
