"""Some consecutive windows, and each story's life in them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from topicstorm.results import Topic, Window
from topicstorm.settings import Task
from topicstorm.spans import window_index


@dataclass
class Life:
    """A story in the windows that have it, oldest first."""

    windows: list[Window] = field(default_factory=list)
    topics: list[Topic] = field(default_factory=list)
    posts: int = 0

    @cached_property
    def peak(self) -> int:
        return max(range(len(self.topics)), key=lambda place: self.topics[place].posts)

    @property
    def name(self) -> str:
        return self.topics[self.peak].name


class Period:
    """From `start` until `end`, in seconds. A stretch of it with no posts has no window."""

    def __init__(self, windows: Sequence[Window], start: int = 0, end: int = 0) -> None:
        self.windows, self.start, self.end = windows, start, end
        self.mined = [window for window in windows if not window.thin]
        self.posts = sum(window.posts for window in windows)
        lives: dict[str, Life] = defaultdict(Life)
        for window in windows:
            for topic in window.topics:
                life = lives[topic.topic]
                life.windows.append(window)
                life.topics.append(topic)
                life.posts += topic.posts
        self.lives = dict(sorted(lives.items(), key=lambda item: -item[1].posts))

    def indices(self, task: Task) -> range:
        return range(window_index(task, self.start), window_index(task, self.end))
