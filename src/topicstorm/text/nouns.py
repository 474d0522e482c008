"""The `nouns` cleaner: the standard one, less English verbs, adverbs and function words."""

import numpy as np
import polars as pl
from textblob.en import tag  # Its lexicon comes with the package.

from topicstorm.core.arrays import flatten, nest
from topicstorm.posts import Posts
from topicstorm.text.clean import clean as clean_standard

# Penn Treebank tags, by their first two letters: nouns, adjectives, foreign words and numbers.
KEPT_TAGS = ("NN", "JJ", "FW", "CD")


def clean(posts: Posts) -> Posts:
    posts = clean_standard(posts)
    english = posts["lang"].str.to_lowercase().str.contains(r"^(en\b|en_|und$|$)").fill_null(True)
    dropped = [_dropped(text) if ours else set() for text, ours in zip(posts["text"], english, strict=True)]
    words, offsets = flatten(posts["words"])
    rows = np.repeat(np.arange(len(posts)), np.diff(offsets))
    kept = np.array([word not in dropped[row] for word, row in zip(words, rows.tolist(), strict=True)], bool)
    tokens = pl.DataFrame({"terms": flatten(posts["terms"])[0], "words": words}).filter(kept)
    return posts.with_columns(nest(tokens, rows[kept], len(posts)))


def _dropped(text: str) -> set[str]:
    """The spellings that are never a kept part of speech in this text."""
    tagged = tag(text)
    return {word for word, _ in tagged} - {word for word, part in tagged if part[:2] in KEPT_TAGS}
