"""A window's surges and births, as messages for a webhook."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, json

from topicstorm.results import Surge, Topic, Window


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
    text: str  # One line for a chat channel.


def encode_alerts(task: str, window: Window) -> list[bytes]:
    topics = {topic.topic: topic for topic in window.topics}

    def alert(topic: Topic, news: str, surge: Surge | None = None) -> Alert:
        kind: Literal["surge", "birth"] = "surge" if surge else "birth"
        return Alert(
            id=f"{task}:{window.start}:{kind}:{topic.topic}",
            kind=kind,
            task=task,
            window=window.window,
            topic=topic.topic,
            name=topic.name,
            words=topic.words,
            posts=topic.posts,
            surge=surge,
            text=f"{topic.name} ({topic.topic}) {news}, in {task} at {window.window:%F %T} UTC.",
        )

    alerts = [
        alert(topics[s.topic], f"surged to {s.observed:,} {s.measure} against a usual {s.baseline:,.0f}", s)
        for s in window.surges
    ]
    for event in window.events:
        if event.kind == "birth":
            topic, verb = topics[event.targets[0]], "returned" if event.returning else "was born"
            alerts.append(alert(topic, f"{verb} with {topic.posts:,} posts"))
    return [json.encode(one) for one in alerts]
