"""A brief as data. Its strings are plain text on one line, ready to show. Shares run from 0 to 1."""

from datetime import datetime

from msgspec import Struct

from topicstorm.core.counting import Groups
from topicstorm.results import Example, Flag


class Leaning(Struct, kw_only=True):
    """A story that is commoner in one group than in the rest, beyond chance."""

    topic: str
    name: str
    column: str
    value: str
    posts: int  # The group's, in the story.
    share: float  # Of the group's posts in the story's windows,
    others_share: float  # and of the other groups'.
    ratio: float | None  # None where no other group has it.
    text: str  # Such as "twice as common where airline is Delta".


class Story(Struct, kw_only=True):
    """A topic through the period."""

    topic: str
    name: str
    theme: str | None
    words: list[str]
    posts: int
    share: float
    arc: list[int]  # Its posts in equal steps through the period.
    peak: datetime
    figures: str
    change: str  # Empty if nothing notable happened to it.
    headline: Example | None
    groups: Groups
    leanings: list[Leaning]  # The clearest first.
    voices: str  # Who drives it. Empty where there is nothing to say.
    flag: Flag | None


class Subject(Struct, kw_only=True):
    """A theme through the period."""

    theme: str
    name: str
    posts: int
    share: float
    stories: list[str]  # The names of its largest.


class Copies(Struct, kw_only=True):
    """A flood, or one account's campaign, through the period."""

    text: str
    posts: int
    topic: str | None
    example: Example | None


class Group(Struct, kw_only=True):
    value: str
    posts: int
    share: float  # Of the posts that have a value in its column.
    leanings: list[Leaning]


class Breakdown(Struct, kw_only=True):
    column: str
    groups: list[Group]  # The largest few.


class Brief(Struct, kw_only=True):
    title: str
    start: datetime | None = None  # None where the period has no window.
    end: datetime | None = None
    posts: int = 0
    quiet: bool = False  # There was something to compare, and nothing changed.
    lead: list[str]
    themes: list[Subject] = []
    stories: list[Story] = []
    new: list[Story] = []
    grew: list[Story] = []
    ended: list[Story] = []
    regrouped: list[Story] = []  # By a merge or a split.
    floods: list[Copies] = []
    breakdowns: list[Breakdown] = []
    notes: list[str] = []
