"""A window's topics, and which of them a post belongs to."""

import numpy as np
from msgspec import Struct
from scipy.sparse import csr_array

from topicstorm.mining.matrix import UNASSIGNED, Floats, Labels, Terms, count_terms, tfidf, unit_rows
from topicstorm.posts import Posts

MIN_FIT = 0.05


class TopicModel(Struct, frozen=True):
    vocabulary: Terms
    idf: Floats
    weights: Floats  # A row for each topic, a column for each term.

    def __len__(self) -> int:
        return len(self.weights)


def assign_topics(model: TopicModel, posts: Posts) -> Labels:
    """Each post's topic, or -1. It depends on the model and that post's terms alone."""
    return assign_counts(model, count_terms(posts["terms"], model.vocabulary))


def assign_counts(model: TopicModel, counts: csr_array) -> Labels:
    if not len(model):
        return np.full(counts.shape[0], UNASSIGNED, np.int32)
    fits = tfidf(counts, model.idf) @ unit_rows(model.weights * model.idf).T
    return np.where(fits.max(axis=1) > MIN_FIT, fits.argmax(axis=1), UNASSIGNED).astype(np.int32)
