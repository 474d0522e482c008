"""Topics as PARMTRD reads them: each distinct text is a set of keywords."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topicstorm.core.arrays import flatten, ranks
from topicstorm.insights.keyword_sets import SUPPORT, Bits, Indices, as_bits
from topicstorm.mining.matrix import Labels, distinct, find_terms, first_of_each
from topicstorm.mining.model import TopicModel
from topicstorm.posts import Posts

DOCUMENT_KEYWORDS = 15
MAX_DOCUMENTS = 1024  # Of a topic.
LEAST_DOCUMENTS = 3  # That hold a keyword: in a small topic, one text is a large share.
SPELLING_VOTES = 15


class Documents(NamedTuple):
    sizes: Indices  # Each topic's documents. The rest have a row for each keyword of each topic.
    bits: Bits
    topics: Indices
    spellings: list[str]  # The window's commonest, so alike in every topic.
    elsewhere: NDArray[np.float64]  # The word's rate among the texts of the topics that lack it as a keyword.


def as_documents(model: TopicModel, sample: Posts, assignment: Labels) -> Documents:
    """A text's keywords are the most telling of its topic's that it uses. `sample` holds no copies."""
    numbers = ranks(assignment.astype(np.int16))  # Each text's, within its topic.
    sizes = np.minimum(np.bincount(assignment + 1, minlength=len(model) + 1)[1:], MAX_DOCUMENTS)

    rates = model.keywords.rates
    topics, places = np.nonzero((rates >= SUPPORT) & (rates * model.sizes[:, None] > LEAST_DOCUMENTS - 0.5))
    terms = model.keywords.terms[topics, places]
    unique, columns = np.unique(terms, return_inverse=True)
    # The spare row and column are for texts with no topic and for other terms.
    table = np.full((len(model) + 1, len(unique) + 1), -1, np.int32)
    table[topics, columns] = np.arange(len(terms))

    tokens, offsets = flatten(model.aliases.resolve(sample["terms"]))
    rows = np.repeat(np.arange(len(sample)), np.diff(offsets))
    readers = np.where(numbers < MAX_DOCUMENTS, assignment, -1)
    found = table[readers[rows], find_terms(unique, tokens.to_numpy())]
    uses = np.flatnonzero(found >= 0)
    keywords, rows = found[uses].astype(np.intp), rows[uses]
    voters = first_of_each(columns[keywords], SPELLING_VOTES)
    spellings = flatten(sample["words"])[0].gather(uses[voters]).to_list()
    votes = Counter(zip(columns[keywords[voters]].tolist(), spellings, strict=True))
    commonest = {column: spelling for (column, spelling), _ in reversed(votes.most_common())}

    if np.bincount(rows).max(initial=0) > DOCUMENT_KEYWORDS:
        rows, keywords = np.divmod(distinct(rows * len(terms) + keywords), len(terms))
        best = np.arange(len(rows)) - np.searchsorted(rows, rows) < DOCUMENT_KEYWORDS
        rows, keywords = rows[best], keywords[best]
    bits = as_bits(keywords, numbers[rows], len(terms))
    inside = np.bincount(columns, rates[topics, places] * model.sizes[topics])
    outside = model.shares[np.searchsorted(model.vocabulary, unique)] * model.texts - inside
    elsewhere = outside / np.maximum(model.texts - np.bincount(columns, model.sizes[topics]), 1)
    spelled = [commonest.get(column, "") for column in columns.tolist()]
    return Documents(sizes, bits, topics, spelled, elsewhere[columns])
