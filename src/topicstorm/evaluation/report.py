"""Everything that is measured on a finished run."""

import polars as pl
from msgspec import Struct

from topicstorm.engine.admission import clean_posts
from topicstorm.evaluation.classifiers import MAX_TEXTS, Comparison, compare_classifiers, distinct_texts
from topicstorm.evaluation.miners import MinerComparison, compare_miners
from topicstorm.evaluation.topics import TopicScores, mean_scores, score_topics
from topicstorm.posts import READ, Posts
from topicstorm.settings import Task
from topicstorm.store.base import Results


class Evaluation(Struct, kw_only=True):
    posts: int
    rejected: int
    window: str  # Its length, such as 1mo.
    window_seconds: int
    classification: Comparison | None  # None without enough labels.
    topics: TopicScores | None  # None without a window that has topics.
    windows: list[TopicScores]
    miners: MinerComparison | None  # On the window with the most texts. None if that is thin.


def evaluate(results: Results, miners: tuple[str, str]) -> Evaluation:
    """One window's posts are in memory at a time."""
    summary, windows, labelled, compared = results.summary(), [], [], None
    largest = max(closed := results.windows(), key=lambda window: window.texts, default=None)
    for window in closed:
        posts = cleaned_posts(summary.task, results, window.start)
        if window is largest and not window.thin:
            compared = compare_miners(summary.task, window, posts, miners)
        if scores := score_topics(window, posts):
            windows.append(scores)
        labelled.append(posts.filter(pl.col("label").is_not_null()))
        if sum(map(len, labelled)) > 2 * MAX_TEXTS:
            labelled = [distinct_texts(pl.concat(labelled))]
    return Evaluation(
        posts=summary.used,
        rejected=summary.rejected,
        window=summary.task.window_length,
        window_seconds=summary.task.window_seconds,
        classification=compare_classifiers(summary.task, pl.concat(labelled)) if labelled else None,
        topics=mean_scores(windows) if windows else None,
        windows=windows,
        miners=compared,
    )


def cleaned_posts(task: Task, results: Results, start: int) -> Posts:
    """A window's posts as the miner saw them, less those that were deleted."""
    stored = results.posts(start).filter(pl.col("text").is_not_null())
    return clean_posts(task, stored.with_columns(tag=pl.lit(None, pl.String)).select(*READ, "window"))
