"""A task's own cuts to a window's vocabulary: rare words, and words with a low TF-IDF."""

import numpy as np
import polars as pl

from topicstorm.core.arrays import flatten
from topicstorm.mining.matrix import distinct, find_terms
from topicstorm.settings import Task


def prune_vocabulary(task: Task, terms: pl.Series, vocabulary: pl.DataFrame) -> pl.DataFrame:
    """A word's TF-IDF is its mean over the texts that use it, so it is low only if the word leads none."""
    if not (task.min_count or task.low_tfidf) or not len(vocabulary):
        return vocabulary
    values, offsets = flatten(terms)
    columns, lengths = find_terms(vocabulary["term"].to_numpy(), values.to_numpy()), np.diff(offsets)
    rows = np.repeat(np.arange(len(terms)), lengths)[columns >= 0]
    columns = columns[columns >= 0]
    kept = np.flatnonzero(np.bincount(columns) >= (task.min_count or 0))
    texts = np.bincount(distinct(rows * len(vocabulary) + columns) % len(vocabulary)).clip(1)
    tfidf = np.bincount(columns, 1 / lengths[rows]) / texts * np.log(len(terms) / texts)
    ranked = kept[np.argsort(tfidf[kept], kind="stable")]
    return vocabulary[np.sort(ranked[int((task.low_tfidf or 0) * len(kept)) :])]
