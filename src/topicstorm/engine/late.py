"""Posts that come after their window has closed. They add to its volumes, and its topics stand."""

from collections import Counter
from collections.abc import Mapping
from itertools import accumulate

from msgspec import Struct
from msgspec.structs import replace

from topicstorm.core.counting import add_groups, by_size
from topicstorm.engine.closing import with_answers, without_answers
from topicstorm.mining.model import TopicModel
from topicstorm.posts import Posts
from topicstorm.results import Topic, Window
from topicstorm.windows.counts import count_classes, count_groups
from topicstorm.windows.report import tally

KEPT_MODELS = 48
KEPT_MODEL_BYTES = 32_000_000


class KeptModel(Struct, frozen=True):
    model: TopicModel
    ids: list[str]  # Of its topics.
    themes: dict[str, str] = {}  # By topic.


def models_to_drop(sizes: Mapping[int, int]) -> list[int]:
    """Given each window's packed size, those whose models are past the limits. The latest always stays."""
    starts = sorted(sizes, reverse=True)
    fitting = sum(total <= KEPT_MODEL_BYTES for total in accumulate(sizes[start] for start in starts))
    return starts[min(max(fitting, 1), KEPT_MODELS) :]


def answer_late(kept: KeptModel | None, posts: Posts) -> Posts:
    """One window's late posts, as they are stored."""
    if kept is None:
        return without_answers(posts)
    return with_answers(posts, kept.ids, kept.themes, tally(kept.model, posts))


def add_volumes(window: Window, answered: Posts) -> Window:
    """Counts of distinct texts and authors stay, as lower bounds."""
    by_topic = answered.select("topic", "class").partition_by("topic", as_dict=True)
    groups, topic_groups = count_groups(list(window.groups), answered, "topic", known=window.groups)
    by_theme = Counter(answered["theme"].to_list())

    def grown(topic: Topic) -> Topic:
        if (posts := by_topic.get((topic.topic,))) is None:
            return topic
        return replace(
            topic,
            posts=topic.posts + len(posts),
            classes=_with_classes(topic.classes, posts),
            groups=add_groups(topic.groups, topic_groups[topic.topic]),
        )

    return replace(
        window,
        posts=window.posts + len(answered),
        assigned=window.assigned + answered["topic"].count(),
        classes=_with_classes(window.classes, answered),
        confusion=count_classes(answered, window.confusion)[1],
        groups=add_groups(window.groups, groups),
        topics=list(map(grown, window.topics)),
        themes=[replace(theme, posts=theme.posts + by_theme[theme.theme]) for theme in window.themes],
    )


def _with_classes(volumes: dict[str, int], posts: Posts) -> dict[str, int]:
    return by_size(Counter(volumes) + Counter(posts["class"].drop_nulls().to_list()))
