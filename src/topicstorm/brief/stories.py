"""A story as the brief tells it: its numbers, its arc and one real post."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from topicstorm.brief.changes import Change
from topicstorm.brief.document import Leaning, Story
from topicstorm.brief.leanings import group_totals
from topicstorm.brief.period import Life, Period
from topicstorm.brief.voices import describe_voices, flag_of
from topicstorm.brief.wording import counted, one_line, percent, quoted
from topicstorm.results import Window
from topicstorm.settings import Task
from topicstorm.spans import format_start, window_index

ARC_STEPS = 24
WORDS = 7
WORDED_WINDOWS = 50


class Teller:
    def __init__(
        self,
        task: Task,
        period: Period,
        before: Period,
        changes: Iterable[Change],
        leanings: Iterable[Leaning],
    ) -> None:
        self._task, self._period, self._before = task, period, before
        self._changes: dict[str, list[Change]] = defaultdict(list)
        for change in changes:
            self._changes[change.topic].append(change)
        self._leanings: dict[str, list[Leaning]] = defaultdict(list)
        for leaning in leanings:
            self._leanings[leaning.topic].append(leaning)
        self._first, self._length = period.indices(task).start, len(period.indices(task))
        self.step = -(-self._length // ARC_STEPS)  # The windows in each step of an arc.

    def tell(self, topic: str, at: Window | None = None) -> Story:
        """Its words and post are from the window `at`, if one is given."""
        is_present = topic in self._period.lives
        life = (self._period if is_present else self._before).lives[topic]
        peak = life.windows[life.peak]
        shown = life.topics[next((i for i, window in enumerate(life.windows) if window is at), life.peak)]
        candidates = (post for one in (shown, *life.topics) for post in (one.headline, *one.examples))
        arc = [0] * -(-self._length // self.step)
        for window, one in zip(life.windows, life.topics, strict=True) if is_present else ():
            arc[(window_index(self._task, window.start) - self._first) // self.step] += one.posts
        changes = sorted(self._changes[topic], key=lambda one: one.window.start if one.window else 0)
        flag = flag_of(life)
        return Story(
            topic=topic,
            name=one_line(life.name),
            theme=shown.theme,
            words=list(map(one_line, shown.words[:WORDS] if at else _usual_words(life))),
            posts=sum(arc),
            share=sum(arc) / max(self._period.posts, 1),
            arc=arc,
            peak=peak.window,
            figures=self._figures(topic, peak),
            change=" ".join(change.text for change in changes),
            headline=quoted(next(filter(None, candidates), None)),
            groups=group_totals(life.topics) if is_present else {},
            leanings=self._leanings[topic],
            voices=describe_voices(life, flag),
            flag=flag,
        )

    def _figures(self, topic: str, peak: Window) -> str:
        period, before = self._period, self._before
        life, earlier = period.lives.get(topic), before.lives.get(topic)
        was = percent(earlier.posts / before.posts) if earlier else ""
        if life is None:
            return f"{counted(before.lives[topic].posts, 'post')} ({was}) in the period before."
        share = percent(life.posts / max(period.posts, 1)) + f", from {was} in the period before" * bool(was)
        when = f", peak {format_start(self._task, peak.start)}" if self._length > 1 else ""
        return f"{counted(life.posts, 'post')} ({share}){when}."


def _usual_words(life: Life) -> list[str]:
    """Those that rank highest in the windows where it has the most posts."""
    weights = Counter[str]()
    spellings: dict[str, str] = {}
    for topic in sorted(life.topics, key=lambda topic: -topic.posts)[:WORDED_WINDOWS]:
        for rank, word in enumerate(topic.words, 2):
            weights[spellings.setdefault(word.casefold().removesuffix("s"), word)] += topic.posts * 60 // rank
    return [word for word, _ in weights.most_common(WORDS)]
