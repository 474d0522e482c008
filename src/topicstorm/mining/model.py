"""A window's topics, and which of them a post belongs to."""

import numpy as np
from msgspec import Struct
from scipy.sparse import csr_array

from topicstorm.mining.corpus import Corpus
from topicstorm.mining.keywords import Keywords, pick_keywords
from topicstorm.mining.matrix import (
    Floats,
    Labels,
    Terms,
    best_fits,
    count_terms,
    keep_labels,
    label_sizes,
    term_rates,
    unit_rows,
    weigh,
)
from topicstorm.mining.vocabulary import Aliases
from topicstorm.posts import Posts

MIN_FIT = 0.05  # A post with no better cosine to any topic is left unassigned.
CHUNK = 8192  # Posts that are scored at once.


class TopicModel(Struct, frozen=True):
    vocabulary: Terms
    aliases: Aliases
    shares: Floats  # The share of the sample's texts that use each term.
    emphasis: Floats  # How much each term counts.
    centres: Floats  # A row for each term, and a column of unit length for each topic.
    keywords: Keywords
    sizes: Labels  # Each topic's texts in the sample,
    texts: int  # and all of the sample's.
    activity: list[list[float]] = []  # Each topic's, where the miner gives TimedTopics.

    def __len__(self) -> int:
        return len(self.sizes)


def assign_topics(model: TopicModel, posts: Posts) -> Labels:
    """Each post's topic, or -1. It depends on the model and that post's terms alone."""
    labels = np.empty(len(posts), np.int32)
    for start in range(0, len(posts), CHUNK):
        counts = count_terms(model.aliases.resolve(posts["terms"].slice(start, CHUNK)), model.vocabulary)
        labels[start : start + CHUNK] = _nearest(counts, model.emphasis, model.centres)
    return labels


def _nearest(counts: csr_array, emphasis: Floats, centres: Floats) -> Labels:
    return best_fits(weigh(counts, emphasis) @ centres, MIN_FIT)[0]


def build_model(corpus: Corpus, topics: Floats, activity: Floats | None = None) -> TopicModel:
    """From a miner's answer. A topic that wins no post is left out."""
    emphasis = corpus.emphasis(topics)
    centres = unit_rows(topics * emphasis).T
    labels = _nearest(corpus.counts, emphasis, centres)
    sizes = label_sizes(labels, len(topics)).astype(np.int32)
    rates = term_rates(corpus.counts, *keep_labels(labels, sizes > 0))
    # The 1.05 lets a topic that holds every post still have keywords.
    scores = rates.data * np.log(1.05 * rates.data / corpus.shares[rates.indices])
    return TopicModel(
        vocabulary=corpus.vocabulary,
        aliases=corpus.aliases,
        shares=corpus.shares,
        emphasis=emphasis,
        centres=np.ascontiguousarray(centres[:, sizes > 0]),
        keywords=pick_keywords(corpus.vocabulary, rates, scores),
        sizes=sizes[sizes > 0],
        texts=len(labels),
        activity=[] if activity is None else activity[sizes > 0].astype(float).round(2).tolist(),
    )
