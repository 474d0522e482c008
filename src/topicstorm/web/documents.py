"""What the API sends and takes, beside the documents of `topicstorm.results`."""

from datetime import datetime
from itertools import islice
from types import UnionType
from typing import get_args

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from topicstorm.core.counting import Groups
from topicstorm.engine.steering import Action, edits_of, steered
from topicstorm.results import (
    Condition,
    Confusion,
    Event,
    Rejection,
    Summary,
    Surge,
    TaskError,
    TaskState,
    Theme,
    Window,
)
from topicstorm.settings import Ontology, Task
from topicstorm.store.base import Results
from topicstorm.store.redis import RedisResults
from topicstorm.store.steered import SteeredResults

PAGE_OF_REJECTIONS = 100


class TopicOutline(Struct, kw_only=True, gc=False):
    topic: str
    name: str
    words: list[str]
    hashtags: list[str]
    posts: int
    classes: dict[str, int]
    theme: str | None


class Outline(Struct, kw_only=True):
    """As much of a window as it takes to draw and search a long history. Continuations are left out."""

    window: datetime
    end: datetime | None
    posts: int
    assigned: int
    classes: dict[str, int]
    confusion: Confusion
    groups: Groups
    thin: bool
    partial: bool
    sampled: float
    topics: list[TopicOutline]
    themes: list[Theme]
    events: list[Event]
    surges: list[Surge]


def outline_of(window: Window) -> Outline:
    outline = msgspec.convert(window, Outline, from_attributes=True)
    outline.events = [event for event in window.events if event.kind != "continuation"]
    return outline


def in_outline(window: Window) -> Window:
    """Without what its outline leaves out, so that a long history can be held, and steered again."""
    topics = [
        replace(topic, phrases=[], examples=[], headline=None, groups={}, top_authors=[], activity=[])
        for topic in window.topics
    ]
    return replace(window, topics=topics, trends=[], forecasts=[], keyword_sets=[], relations=[], floods=[])


class Status(Struct, kw_only=True):
    """All that changes as a task runs, but for the windows themselves."""

    summary: Summary
    condition: Condition
    span: tuple[int, int] | None  # The starts of the first and last closed windows, in seconds.
    steering: list[Action]
    names: dict[str, str]  # What topics have been renamed to.
    muted: list[str]  # These three are the task's settings once its steering is applied.
    rejected_hashtags: list[str]
    ontology: Ontology
    deleted: int  # Posts whose text is hidden, and not yet erased.


def condition_of(results: Results, summary: Summary) -> Condition:
    stored = results.stored if isinstance(results, SteeredResults) else results
    if summary.origin != "kafka" or not isinstance(stored, RedisResults):
        return Condition(summary.state)
    from topicstorm.stream.condition import diagnose  # Only a cluster's server needs Kafka's client.
    from topicstorm.stream.ledger import Ledger

    return diagnose(Ledger(stored.client, stored.name))


def status_of(results: Results) -> Status:
    summary, actions = results.summary(), results.steering()
    task = steered(summary.task, actions)
    return Status(
        summary=summary,
        condition=condition_of(results, summary),
        span=results.span(),
        steering=actions,
        names=edits_of(actions).names,
        muted=task.muted,
        rejected_hashtags=task.rejected_hashtags,
        ontology=task.ontology,
        deleted=len(results.deleted()),
    )


class Steered(Status, kw_only=True):
    position: int | None  # Of the action, in `steering`. None if it changed nothing, and was not recorded.


class TaskLine(Struct, kw_only=True):
    task: Task
    state: TaskState
    condition: Condition
    used: int
    updated: datetime | None
    errors: int


class Setting(Struct):
    name: str
    numeric: bool
    default: float | str | None


def plain_settings() -> list[Setting]:
    settings = []
    for field in msgspec.structs.fields(Task):
        kinds = set(get_args(field.type)) if isinstance(field.type, UnionType) else {field.type}
        if kinds & {int, float, str} and field.name != "window_seconds":
            name = field.name.removesuffix("_seconds")  # A length is written like 5m.
            settings.append(Setting(name, str not in kinds and name == field.name, field.default))
    return settings


class Overview(Struct, kw_only=True):
    """What this server shows, and what it can do."""

    tasks: list[TaskLine]
    manages_tasks: bool  # False on a folder, which has no receiver either.
    components: dict[str, list[str]]  # The cleaners, classifiers, miners and trackers to choose from.
    settings: list[Setting]  # Those of a task's settings that are one number or word.


class Post(Struct, kw_only=True):
    id: str
    window: datetime
    created_at: datetime
    text: str
    author: str | None
    hashtags: list[str]
    topic: str | None
    theme: str | None
    fit: float | None
    predicted: str | None = msgspec.field(name="class")
    confidence: float | None
    label: str | None  # Its true class, where it came with one.
    corrected: str | None  # The class that an analyst gave it.


class PostPage(Struct, kw_only=True):
    posts: list[Post]  # Newest first.
    next: str | None  # The `cursor` that goes on from here. A page may be short, or empty, and have one.


class WindowMatches(Struct, kw_only=True):
    """A window's matching posts: in all, by topic and by class."""

    window: datetime
    posts: int = 0
    topics: dict[str, int] = {}
    classes: dict[str, int] = {}


class Matches(Struct, kw_only=True):
    windows: list[WindowMatches]  # Those with a match, oldest first.
    stories: list[str]  # The topics nearest to the search by name and meaning, whether or not a post matches.


class PostCounts(Struct, kw_only=True):
    """Posts by each value, largest first. Only the largest few values are listed."""

    posts: int
    classes: list[tuple[str, int]]
    groups: dict[str, list[tuple[str, int]]]  # By column.
    top_authors: list[tuple[str, int]]
    authors: int


class Health(Struct, kw_only=True):
    rejections: list[Rejection]  # Up to 100, oldest first.
    offset: int  # How many the store holds before those.
    more: bool  # It holds later ones too.
    errors: list[TaskError]


def health_of(results: Results, offset: int | None = None) -> Health:
    """With no `offset`, the last of the first 1,000: a folder may hold millions, and Redis holds no more."""
    if offset is None:
        offset = max(sum(1 for _ in islice(results.rejections(), 1000)) - PAGE_OF_REJECTIONS, 0)
    found = list(islice(results.rejections(), offset, offset + PAGE_OF_REJECTIONS + 1))
    page = found[:PAGE_OF_REJECTIONS]
    return Health(rejections=page, offset=offset, more=len(found) > len(page), errors=results.errors())


class Lag(Struct, kw_only=True):
    partitions: dict[int, int] | None  # Records yet to be read. None for a task that is not reading Kafka.


class Received(Struct, kw_only=True):
    result: str = "success"
    records: int


class Problem(Struct):
    error: str
