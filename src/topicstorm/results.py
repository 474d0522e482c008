"""The documents that a task produces. Stores keep them as JSON, and dashboards read nothing else."""

import math
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct, field, to_builtins

from topicstorm.core.counting import Groups
from topicstorm.settings import Task

FORMAT_VERSION = 1
MAX_GROUPS, OTHER = 100, "other"  # The values of a column that a window counts, and its name for the rest.

EventKind = Literal["birth", "continuation", "merge", "split", "death"]
Direction = Literal["rising", "falling", "fluctuating"]
TaskState = Literal["not started", "running", "stopped", "completed"]
Origin = Literal["files", "live", "kafka"]  # `run`, `run --follow`, or the topology.
Flag = Literal["flood", "campaign"]  # Most of a topic's posts are copies, or one account's.
Confusion = dict[str, dict[str, int]]  # Posts by true label, then predicted class ("" for none).


class Example(Struct):
    id: str
    text: str


class Author(Struct):
    author: str
    posts: int
    id: str  # Of one of those posts. Deleting it takes the author off the list.


class Flood(Struct, kw_only=True):
    """One text, posted many times in a window with only its links, numbers or mentions changed."""

    fingerprint: str  # The same in every window.
    posts: int
    authors: int | None
    topic: str | None
    example: Example | None
    groups: Groups = {}


class Topic(Struct, kw_only=True):
    """One topic in one window."""

    topic: str  # Its permanent id.
    name: str
    words: list[str]  # Readable spellings, best first.
    phrases: list[str]
    hashtags: list[str]  # Case-folded, without "#".
    posts: int
    texts: int  # Distinct texts.
    authors: int | None  # Distinct authors; None where no post names one.
    classes: dict[str, int]  # Posts by predicted class.
    examples: list[Example]
    # From the pursuit miner: its strength in equal steps through the window, in standard deviations.
    activity: list[float] = []
    theme: str | None = None
    headline: Example | None = None  # The post that tells it best.
    groups: Groups = {}
    top_authors: list[Author] = []  # Up to five, each with two posts or more.
    concentration: float | None = None  # The share of its posts that its five busiest authors wrote.
    copies: float = 1  # How many of its posts have the same text as the average one of them.
    flag: Flag | None = None


class Theme(Struct, kw_only=True):
    """A broad subject in one window, and the topics under it."""

    theme: str  # Its permanent id.
    name: str
    topics: list[str]
    posts: int


class Evidence(Struct, kw_only=True):
    """What the posts show of a change."""

    before: float  # Shares, from 0 to 1.
    now: float
    text: str  # Such as "3% of posts before, 19% now".
    strength: float  # Minus log10 of the chance of so large a difference.


class Event(Struct, kw_only=True):
    """A change between a window and the one before it."""

    kind: EventKind
    sources: list[str] = field(name="from")
    targets: list[str] = field(name="to")
    similarity: float | None = None  # The weakest cosine among its links.
    returning: bool = False  # A birth under the id of a story that had paused.
    notable: bool = True  # The stream changed, and not only the bookkeeping.
    evidence: Evidence | None = None
    rank: int | None = None  # Among the window's notable events and surges: 1 is the biggest change.

    def __post_init__(self) -> None:
        # Format 1 has no `notable`.
        self.notable = self.notable and self.kind != "continuation"


class Trend(Struct, kw_only=True):
    """How a topic's volume has moved over its latest windows."""

    topic: str
    share: float  # Of the window's posts.
    change: float | None  # Against its last window: 0.5 is half as many posts again. None without one.
    direction: Direction | None  # None until it has three whole windows.


class Surge(Struct, kw_only=True):
    """A topic with far more voices than its own past and the time of day lead one to expect."""

    topic: str
    measure: Literal["texts", "authors"]  # Distinct ones, so copies and one loud account raise no alarm.
    observed: int
    baseline: float  # What was expected.
    score: float  # The excess, in standard deviations.
    evidence: Evidence | None = None
    rank: int | None = None  # As an event's, in the same ranking.
    words: list[str] = []  # What is newly said in the story.


class Forecast(Struct, kw_only=True):
    """A topic's posts in the coming windows, the next one first, with an 80% interval."""

    topic: str
    direction: Direction
    posts: list[int]
    low: list[int]
    high: list[int]


class ForecastScore(Struct, kw_only=True):
    """A forecaster's record so far. Errors are mean absolute ones, in posts, on the same cases."""

    forecaster: str
    ahead: int  # The forecasts made this many windows before their outcome; 0 is all of them together.
    cases: int
    error: float
    last_window_error: float  # Of "the same as the last window".
    season_ago_error: float  # Of "the same as one season ago", or the last window where there is none.
    coverage: float  # The share of outcomes inside the 80% interval.


class KeywordSet(Struct, kw_only=True):
    """Keywords that go together in a topic: an association keyword set that no larger one holds."""

    topic: str
    words: list[str]
    support: float  # The share of the topic's distinct texts that hold them all.
    confidence: float  # Of the weakest rule that splits the set in two; 1 for a single keyword.


class Relation(Struct, kw_only=True):
    """Two topics whose association keyword sets share keywords."""

    topics: tuple[str, str]
    words: list[str]  # Best supported first.
    support: float  # Of the first word, in the topic where it is lower.
    confidence: float  # Of the best set that holds the first word, in the topic where it is lower.


class Window(Struct, kw_only=True):
    """A closed window. `assigned / posts` is its coverage."""

    window: datetime  # Its start.
    end: datetime | None = None  # Results of 0.1.0 lack it. Their windows are all of one length.
    posts: int
    texts: int
    authors: int | None
    assigned: int
    classes: dict[str, int]
    groups: Groups = {}
    floods: list[Flood] = []  # Largest first.
    confusion: Confusion = {}  # Of its labelled posts.
    thin: bool  # Too few posts to mine, so lineage passes over it.
    partial: bool = False  # It closed before any post had passed its end, so more posts reopen it.
    sampled: float = 1.0  # Under 1: the share of its posts that was kept, so its volumes are estimates.
    muted: list[str] = []  # The words and hashtags that an analyst had muted when it was mined.
    topics: list[Topic]  # Largest first.
    themes: list[Theme] = []  # Largest first.
    events: list[Event]
    trends: list[Trend] = []  # In the order of `topics`.
    surges: list[Surge] = []  # Highest score first.
    forecasts: list[Forecast] = []  # None from a thin window, or a partial one that lacks its last tenth.
    forecast_scores: list[ForecastScore] = []  # For `ahead` 0, 1, 7 and 14, once each has a case.
    keyword_sets: list[KeywordSet] = []  # Each topic's best supported few. They make the keyword graph.
    relations: list[Relation] = []  # Strongest first.

    @property
    def start(self) -> int:
        """In seconds since the epoch, as in a post's `window` column."""
        return int(self.window.timestamp())

    @property
    def topic_themes(self) -> dict[str, str]:
        """The theme of each topic that has one."""
        return {topic.topic: topic.theme for topic in self.topics if topic.theme is not None}

    @property
    def changes(self) -> list[Surge | Event]:
        """Its surges and notable events, the biggest change first. Any without a rank come last."""
        changes: list[Surge | Event] = [*self.surges, *(event for event in self.events if event.notable)]
        return sorted(changes, key=lambda change: change.rank or math.inf)

    def rows(self, name: str) -> list[dict[str, Any]]:
        """One of its lists, as the rows of a table. A forecast has a row for each window ahead."""
        if name != "forecasts":
            return list(to_builtins(getattr(self, name)))
        return [
            {"topic": made.topic, "ahead": ahead, "posts": posts, "low": low, "high": high}
            for made in self.forecasts
            for ahead, (posts, low, high) in enumerate(zip(made.posts, made.low, made.high, strict=True), 1)
        ]


class Receipt(Struct):
    """What became of every record: `read` = `used` + `duplicate` + `skipped` + `rejected`."""

    read: int = 0
    used: int = 0
    duplicate: int = 0
    skipped: int = 0
    rejected: int = 0
    late: int = 0  # A part of `used`.

    def add(self, other: "Receipt") -> None:
        for name in Receipt.__struct_fields__:
            setattr(self, name, getattr(self, name) + getattr(other, name))


class Rejection(Struct):
    place: str  # "posts.jsonl:17" or "posts/2@1041"
    reason: str
    record: str


class HybridHashtag(Struct, kw_only=True):
    hashtag: str  # Case-folded, without "#".
    label: str = field(name="class")
    seed: str  # The seed that it came through.
    via: str | None = None  # The ontology-driven hashtag between it and the seed, if there is one.
    correlation: float


class Drift(Struct):
    at: datetime  # The time of the post at which it was flagged.
    accuracy_before: float
    accuracy_after: float


class ClassFigures(Struct, kw_only=True):
    """How classification is going. Accuracy is against true labels, each predicted before it was learned."""

    volumes: dict[str, int] = {}  # Posts by predicted class.
    unclassified: int = 0
    labelled: int = 0
    excess_labels: int = 0  # Labelled posts whose class came after the limit was reached: never learned.
    accuracy: float | None = None  # Over all labelled posts.
    rolling_accuracy: float | None = None  # These three are over the latest labelled posts.
    macro_f1: float | None = None
    confusion: Confusion = {}
    seed_agreement: float | None = (
        None  # With labels derived from seeds: circular, so no measure of accuracy.
    )
    drifts: list[Drift] = []
    hybrid_hashtags: list[HybridHashtag] = []
    model_terms: int = 0


class Condition(Struct, frozen=True):
    """A task's state as its workers show it. One that is in trouble has a cause and a remedy."""

    state: TaskState | Literal["behind", "stalled", "failing", "down"]
    cause: str = ""
    remedy: str = ""

    @property
    def is_fault(self) -> bool:
        return self.state in ("stalled", "failing", "down")

    @property
    def advice(self) -> str:
        return f"{self.cause} {self.remedy}".strip()


class TaskError(Struct):
    at: datetime
    component: str
    message: str
    trace: str


class OpenWindow(Struct):
    window: datetime
    posts: int


class Summary(Receipt, kw_only=True):
    """A task as a whole: its receipt, its settings and how far it has come."""

    format: int = FORMAT_VERSION
    task: Task
    origin: Origin
    state: TaskState
    revision: str  # Changes whenever windows that were already stored are replaced or rewritten.
    updated: datetime | None = None  # When it last read a record.
    reading: dict[str, str | bool] = {}  # The reading options that were given.
    continued: bool = False  # A later run added to it.
    watermark: datetime | None = None  # On a stream, the time that every partition has passed.
    open_windows: list[OpenWindow] = []  # Those with posts and no topics yet.
    classes: ClassFigures = field(default_factory=ClassFigures)
    dropped_posts: int = 0  # By Redis's retention, which also drops the oldest windows whole.
    dropped_windows: int = 0
    notes: list[str] = []  # What a reader should know, such as what retention dropped.
