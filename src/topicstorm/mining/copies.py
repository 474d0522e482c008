"""Floods of near-copies, such as a bot's, which vary a few words of a template."""

import numpy as np
from scipy.sparse import csr_array

from topicstorm.core.arrays import ranks
from topicstorm.mining.matrix import Mask, Terms, row_numbers

MOST_COPIES = 30
TEMPLATE_SHARE = 0.6  # Of a text's terms: its commonest.
TEMPLATE_TERMS = 5  # With fewer, ordinary texts share a template by chance.


def are_surplus_copies(counts: csr_array, vocabulary: Terms) -> Mask:
    """All but the first few texts of each template.

    A flood would make its own words seem the stream's background, and crowd other stories out of the graph.
    """
    texts_using = np.bincount(counts.indices, minlength=len(vocabulary))
    uses = np.flatnonzero(texts_using[counts.indices] > MOST_COPIES)
    rows, columns = row_numbers(counts)[uses], counts.indices[uses]
    wanted = np.maximum(np.ceil(TEMPLATE_SHARE * np.diff(counts.indptr)), TEMPLATE_TERMS)
    has_template = np.bincount(rows, minlength=len(wanted)) >= wanted
    rows, columns = rows[has_template[rows]], columns[has_template[rows]]
    order = np.lexsort((columns, -texts_using[columns], rows))
    commonest = order[np.arange(len(rows)) - np.searchsorted(rows, rows) < wanted[rows]]
    templates = np.zeros(len(wanted), np.uint64)
    np.add.at(templates, rows[commonest], vocabulary[columns[commonest]])
    return np.asarray(has_template & (ranks(templates) >= MOST_COPIES))
