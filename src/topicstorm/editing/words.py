"""A window under an analyst's names, and without the muted words."""

from collections.abc import Sequence

from msgspec.structs import replace

from topicstorm.mining.muting import say_muted
from topicstorm.results import Topic, Window
from topicstorm.settings import Task
from topicstorm.text.tokens import fold

NAMING_WORDS = 3


class Muting:
    """Judges words by mining's own rule, so a word goes in all of its forms, and with its hashtag."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self._words = {fold(entry): True for entry in task.muted}  # Whether each is muted, once folded.
        self._judged: set[str] = set()  # Words, phrases and names, as they are spelled,
        self._muted: set[str] = set()  # and those of them that have a muted word.

    def apply(self, windows: Sequence[Window]) -> list[Window]:
        if not self.task.muted:
            return list(windows)
        texts = list(map(_texts, windows))
        self._judge(set().union(*texts) - self._judged)
        return [
            window if self._muted.isdisjoint(own) else self._window(window)
            for window, own in zip(windows, texts, strict=True)
        ]

    def _judge(self, texts: set[str]) -> None:
        spellings = {word for text in texts for word in (*text.split(), *text.replace(", ", " ").split())}
        folded = {word: fold(word).rstrip(",") for word in spellings}
        if new := list({word.lstrip("#") for word in folded.values()} - self._words.keys()):
            self._words |= zip(new, say_muted(self.task, new), strict=True)
        muted = {word for word, key in folded.items() if self._words.get(key) or self._words[key.lstrip("#")]}
        self._muted |= muted | {text for text in texts if not muted.isdisjoint(text.split())}
        self._judged |= texts

    def _kept(self, texts: list[str]) -> list[str]:
        """A phrase goes with any of its words."""
        return [text for text in texts if text not in self._muted]

    def _name(self, name: str) -> str:
        if name not in self._muted:
            return name
        return ", ".join(filter(None, (" ".join(self._kept(part.split())) for part in name.split(", "))))

    def _topic(self, topic: Topic) -> Topic:
        words = self._kept(topic.words)
        return replace(
            topic,
            name=self._name(topic.name) or ", ".join(words[:NAMING_WORDS]) or topic.topic,
            words=words,
            phrases=self._kept(topic.phrases),
            hashtags=[tag for tag in topic.hashtags if f"#{tag}" not in self._muted],
        )

    def _window(self, window: Window) -> Window:
        topics = {topic.topic: self._topic(topic) for topic in window.topics}
        sets = [replace(one, words=self._kept(one.words)) for one in window.keyword_sets]
        best_sets = {(one.topic, *one.words): one for one in reversed(sets) if one.words}
        relations = [replace(one, words=self._kept(one.words)) for one in window.relations]
        return replace(
            window,
            topics=list(topics.values()),
            themes=[
                replace(theme, name=self._name(theme.name) or topics[theme.topics[0]].name)
                for theme in window.themes
            ],
            surges=[replace(surge, words=self._kept(surge.words)) for surge in window.surges],
            keyword_sets=[one for one in sets if best_sets.get((one.topic, *one.words)) is one],
            relations=[one for one in relations if one.words],
        )


def _texts(window: Window) -> set[str]:
    texts = {theme.name for theme in window.themes}
    for topic in window.topics:
        texts.update([topic.name], topic.words, topic.phrases, map("#".__add__, topic.hashtags))
    for worded in (window.surges, window.keyword_sets, window.relations):
        texts.update(*(one.words for one in worded))
    return texts


def renamed(window: Window, names: dict[str, str]) -> Window:
    if not any(topic.topic in names for topic in window.topics):
        return window
    topics = [replace(one, name=names[one.topic]) if one.topic in names else one for one in window.topics]
    return replace(window, topics=topics)
