"""A task: which posts it takes, and how they are worked."""

import re
from datetime import UTC, tzinfo
from typing import Any, Literal
from zoneinfo import ZoneInfo

import msgspec

from topicstorm.core.errors import UsageError

STREAM_WINDOW_SECONDS = 15 * 60
DAY = 86400
WEEK, MONTH = 7 * DAY, 30 * DAY
MAX_WINDOW_SECONDS = 3660 * DAY
MAX_TOPICS = 1000
MAX_BREAKDOWNS = 10
_UNITS = {"d": DAY, "h": 3600, "m": 60, "s": 1}
_CALENDARS = {"week": ("w", WEEK), "month": ("mo", MONTH)}

# For each class, its seeds: words, phrases and hashtags.
Ontology = dict[str, list[str]]


class Task(msgspec.Struct, frozen=True, kw_only=True):
    name: str = "default"
    tag: str | None = None  # None takes every post.
    window_seconds: int = STREAM_WINDOW_SECONDS  # Nominal: a month counts 30 days. `spans` has the real ones.
    window_calendar: Literal["week", "month"] | None = None
    window_zone: str | None = None  # Where its days start, and its times are shown. None is UTC.
    lateness_seconds: int | None = None  # How long a window waits. None is a tenth of it, at most a minute.
    start: int | None = None  # Seconds since the epoch; posts outside [start, end) are skipped.
    end: int | None = None
    topics: int | None = None  # None finds the count from the data.
    keywords: int = 10
    alpha: float | None = None  # LDA's priors; None leaves them to the miner.
    beta: float | None = None
    epsilon: float | None = None  # The association filter's thresholds; None leaves them to the tracker.
    mu: float | None = None
    cleaner: str = "standard"
    classifier: str = "complement"
    miner: str = "lda"
    tracker: str = "lineage"
    forecaster: str = "blend"
    encoder: str | None = None  # A sentence encoder for mining: minilm, a hub model or a folder.
    min_count: int | None = None  # Mining ignores the words that a window's texts use fewer times,
    low_tfidf: float | None = None  # and this share of the rest, lowest TF-IDF first.
    by: list[str] = []  # The columns or JSON paths to break topics down by.
    ontology: Ontology = {}
    rejected_hashtags: list[str] = []  # Never learned as hybrid hashtags. Case-folded, without "#".
    muted: list[str] = []  # Words and hashtags that mining ignores.
    keep_windows: int = 3000  # In Redis: how many windows' topics and events are kept,
    keep_posts_mb: float = 256  # and how many megabytes of posts.

    def __post_init__(self) -> None:
        def require(holds: bool, field: str, remedy: str) -> None:
            if not holds:
                raise UsageError(f"{field} is {getattr(self, field)!r}. {remedy}")

        plain_name = bool(re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", self.name))
        require(
            plain_name, "name", "Name a task with up to 64 letters, digits, dots, dashes and underscores."
        )
        require(0 < self.window_seconds <= MAX_WINDOW_SECONDS, "window_seconds", "Give 1s to 3660d.")
        is_whole = not self.window_calendar or self.window_seconds % _CALENDARS[self.window_calendar][1] == 0
        require(is_whole, "window_seconds", f"Give a whole number of {self.window_calendar}s.")
        require(
            0 <= (self.lateness_seconds or 0) <= MAX_WINDOW_SECONDS, "lateness_seconds", "Give 0s to 3660d."
        )
        require(self.topics is None or 0 < self.topics <= MAX_TOPICS, "topics", f"Give 1 to {MAX_TOPICS}.")
        require(0 < self.keywords <= 100, "keywords", "Give 1 to 100.")
        in_order = self.start is None or self.end is None or self.start < self.end
        require(in_order, "end", "Give a time after start.")
        require(self.forecaster in ("blend", "lstm"), "forecaster", "Choose from blend, lstm.")
        require(self.min_count is None or 2 <= self.min_count <= 10**6, "min_count", "Give 2 to 1000000.")
        require(self.low_tfidf is None or 0 <= self.low_tfidf < 1, "low_tfidf", "Give a share, such as 0.1.")
        is_plain = len(set(self.by)) == len(self.by) and all(0 < len(column) <= 200 for column in self.by)
        require(
            is_plain and len(self.by) <= MAX_BREAKDOWNS,
            "by",
            f"Name up to {MAX_BREAKDOWNS} columns, each once.",
        )
        require(self.keep_windows > 0, "keep_windows", "Give 1 or more.")
        require(0 < self.keep_posts_mb < 1e7, "keep_posts_mb", "Give a number of megabytes above 0.")
        for field, value in (("alpha", self.alpha), ("beta", self.beta)):
            require(value is None or 0 < value <= 1000, field, "Give a number above 0, up to 1000.")
        for field, value in (("epsilon", self.epsilon), ("mu", self.mu)):
            require(value is None or 0 <= value <= 1, field, "Give a number from 0 to 1.")

    @property
    def window_length(self) -> str:
        """As people write it, such as 15m or 1mo."""
        if self.window_calendar is None:
            return format_duration(self.window_seconds)
        unit, size = _CALENDARS[self.window_calendar]
        return f"{self.window_seconds // size}{unit}"

    @property
    def zone(self) -> tzinfo:
        return ZoneInfo(self.window_zone) if self.window_zone else UTC

    @property
    def zone_name(self) -> str:
        return self.window_zone or "UTC"

    def replace(self, **changes: Any) -> "Task":
        return msgspec.structs.replace(self, **changes)


def parse_window(text: str) -> dict[str, Any]:
    """The fields of a Task for a length such as "15m", or for calendar weeks or months, such as "1mo"."""
    if found := re.fullmatch(r"([0-9]{1,12})\s*M", text.strip()):
        remedy = f"Write {found[1]}m for minutes, or {found[1]}mo for months."
        raise UsageError(f"window is {text!r}, which is ambiguous. {remedy}")
    for calendar, (unit, size) in _CALENDARS.items():
        found = re.fullmatch(rf"([0-9]{{1,12}})\s*{unit}", text.strip().lower())
        if found and 0 < (seconds := int(found[1]) * size) <= MAX_WINDOW_SECONDS:
            return {"window_seconds": seconds, "window_calendar": calendar}
    return {"window_seconds": parse_duration(text), "window_calendar": None}


def parse_duration(text: str, setting: str = "window", least: int = 1) -> int:
    """Seconds in "90s", "15m", "1h" or "1d"."""
    found = re.fullmatch(r"([0-9]{1,12})\s*([smhd])", text.strip().lower())
    seconds = int(found[1]) * _UNITS[found[2]] if found else -1
    if not least <= seconds <= MAX_WINDOW_SECONDS:
        examples = "90s, 15m, 1h, 1d, 1w or 1mo" if setting == "window" else "90s, 15m, 1h or 1d"
        raise UsageError(f"{setting} is {text!r}. Write a whole number and a unit, such as {examples}.")
    return seconds


def format_duration(seconds: int) -> str:
    return next(f"{seconds // size}{unit}" for unit, size in _UNITS.items() if seconds % size == 0)
