"""Posts under their joined stories and corrected classes."""

import polars as pl

from topicstorm.engine.steering import Edits
from topicstorm.posts import Posts


def steered_posts(posts: Posts, edits: Edits) -> Posts:
    """Of any windows. They gain the column `corrected`, and keep their themes."""
    starts = posts["window"].unique().to_list() if edits.corrections else []
    classes = {f"{at} {id}": label for at in starts for id, label in edits.corrections.get(at, {}).items()}
    place = pl.format("{} {}", "window", "id")
    return posts.with_columns(
        topic=pl.col("topic").replace(edits.stories) if edits.stories else "topic",
        corrected=place.replace_strict(classes, default=None) if classes else pl.lit(None, pl.String),
    )
