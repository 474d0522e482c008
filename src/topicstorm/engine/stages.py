"""What both runners ask of the stages in the same way."""

import polars as pl

from topicstorm.classify.classifier import Classifier, Lesson
from topicstorm.classify.seeds import mark_seeds
from topicstorm.core.plugins import load_component
from topicstorm.engine.steering import Action
from topicstorm.posts import Posts
from topicstorm.settings import Task


def clean_posts(task: Task, posts: Posts) -> Posts:
    cleaned: Posts = load_component("cleaner", task.cleaner)(posts)
    return cleaned


def teach_correction(task: Task, classifier: Classifier, action: Action, stored: Posts) -> Lesson | None:
    """Teach a corrected class, or take it back. None where the post's text is no longer among `stored`."""
    post = stored.filter(pl.col("id") == action.target, pl.col("text").is_not_null())
    if post.is_empty():
        return None
    post = clean_posts(task, post.with_columns(label=pl.lit(action.value)))
    return classifier.correct(mark_seeds(post, task.ontology), undo=action.undone)
