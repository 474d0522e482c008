"""The last step for a closed window: link its topics to earlier ones, describe them and count their posts.

It reads the window's sample and a few narrow columns of its posts, so it stays quick on a huge window.
"""

from datetime import UTC, datetime

import numpy as np
import polars as pl
from msgspec import Struct, field
from msgspec.structs import replace

from topicstorm.core.counting import by_size
from topicstorm.evolution.evidence import rank_changes, weigh_events, weigh_surges
from topicstorm.evolution.naming import Name, keep_names
from topicstorm.evolution.themes import ThemeState, describe_themes, find_themes
from topicstorm.evolution.tracking import TrackerState, track
from topicstorm.insights.documents import as_documents
from topicstorm.insights.relations import relate
from topicstorm.insights.window import InsightState, look_over_time
from topicstorm.mining.describe import describe_topics
from topicstorm.mining.matrix import UNASSIGNED
from topicstorm.mining.model import TopicModel, assign_topics
from topicstorm.posts import Posts
from topicstorm.results import Event, KeywordSet, Relation, Surge, Topic, Window
from topicstorm.settings import Task
from topicstorm.spans import window_end
from topicstorm.windows.counts import (
    count_classes,
    count_copies,
    count_groups,
    count_topics,
    find_floods,
    flag_templates,
    quotable,
)

_TALLIED = ["id", "time", "fingerprint", "author", "label", "class", "groups"]
_NOT_IN_FORMAT_1 = ["id", "quote", "label"]


class ReportState(Struct, frozen=True):
    tracker: TrackerState = field(default_factory=TrackerState)
    insights: InsightState = field(default_factory=InsightState)
    themes: ThemeState = field(default_factory=ThemeState)
    surges: list[Surge] = []  # The last window's.
    names: dict[str, Name] = {}  # Of the stories that the tracker remembers.


def tally(model: TopicModel | None, posts: Posts) -> Posts:
    """What a window's counts need, with `assignment`: the place of each post's topic in the model."""
    unassigned = np.full(len(posts), UNASSIGNED, np.int32), np.full(len(posts), np.nan, np.float32)
    places, fits = unassigned if model is None else assign_topics(model, posts)
    found = [pl.Series("assignment", places), pl.Series("fit", fits), quotable(posts)]
    return pl.DataFrame([*found, *(posts[name] for name in _TALLIED if name in posts)])


def report_window(
    task: Task,
    state: ReportState,
    start: int,
    model: TopicModel | None,
    sample: Posts,
    tallied: Posts,
    *,
    provisional: bool,
    total: int | None = None,
) -> tuple[ReportState, Window, list[str]]:
    """The next state, the window, and the permanent id of each of the model's topics.

    `tallied` is the `tally` of the window's posts, or of a sample from a `total` of them.
    `provisional` says that no post has passed its end.
    """
    total = total or len(tallied)
    sampled = max(len(tallied), 1) / total
    absent = {name: pl.lit(None, pl.String) for name in _NOT_IN_FORMAT_1 if name not in tallied}
    tallied = tallied.with_columns(**absent) if absent else tallied
    copies = count_copies(tallied)
    groups, topic_groups = count_groups(task.by, tallied, "assignment", sampled)
    ids: list[str] = []
    events: list[Event] = []
    topics: list[Topic] = []
    keyword_sets: list[KeywordSet] = []
    relations: list[Relation] = []
    if model is not None:
        tracker, ids, events = track(task, state.tracker, model)
        events = weigh_events(model, state.tracker.ids, ids, events)
        assignment = assign_topics(model, sample)[0]
        descriptions = describe_topics(task, model, ids, sample, assignment)
        names = keep_names(task, state.names, tracker, model, [one.name for one in descriptions], events)
        theming = find_themes(state.themes, model, tracker)
        state = replace(state, tracker=tracker, themes=theming, names=names)
        described = [
            replace(one.topic, name=str(names[story]) or story, theme=theming.stories[story].theme)
            for story, one in zip(ids, descriptions, strict=True)
        ]
        keyword_sets, relations = relate(as_documents(model, sample, assignment), ids)
        topics = count_topics(described, ids, tallied, copies, topic_groups, sampled)
        topics = flag_templates(topics, model, ids, sample, assignment)
    classes, confusion = count_classes(tallied)
    end = window_end(task, start)
    stopped_early = provisional and not (tallied["time"] >= (start + 0.9 * (end - start)) * 1000).any()
    window = Window(
        window=datetime.fromtimestamp(start, UTC),
        end=datetime.fromtimestamp(end, UTC),
        posts=total,
        texts=tallied["fingerprint"].n_unique(),
        authors=tallied["author"].drop_nulls().n_unique() or None,
        assigned=sum(topic.posts for topic in topics),
        classes=by_size(classes, sampled),
        confusion=confusion,
        groups=groups,
        floods=find_floods(ids, sample, tallied, copies, groups, sampled),
        thin=model is None,
        partial=stopped_early,
        sampled=sampled,
        muted=task.muted,
        topics=topics,
        themes=describe_themes(state.themes, state.names, topics),
        events=events,
        keyword_sets=keyword_sets,
        relations=relations,
    )
    insights, window = look_over_time(task, state.insights, window)
    if model is not None:
        new_words = {one.topic.topic: one.new_words for one in descriptions}
        window = rank_changes(
            replace(window, surges=weigh_surges(model, ids, window, state.surges, new_words))
        )
        state = replace(state, surges=window.surges)
    return replace(state, insights=insights), replace(window, partial=provisional), ids
