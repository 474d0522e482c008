"""Communities of texts: Leiden (Traag, Waltman and van Eck 2019) on the graph of their nearest neighbours."""

import numpy as np
from graspologic_native import leiden_csr
from numpy.typing import NDArray
from scipy.sparse import csr_array

from topicstorm.mining.matrix import UNASSIGNED, Clusters, Floats
from topicstorm.mining.space import Space

NEIGHBOURS = 10  # Make the communities,
WIDER = 20  # and show which of them border on each other.
# Modularity alone finds fewer communities among fewer texts, though those tell nearly as many stories.
RESOLUTION = 200  # It is divided by the root of the number of texts,
LARGEST = 50  # but always leaves room for a community of so many.
LEAST_TEXTS = 3
_COLUMNS = 256  # The texts that are compared with the others at once.
_FOLD = 16


def find_communities(space: Space, rows: NDArray[np.intp], wanted: int | None) -> tuple[Clusters, Floats]:
    """Communities of these texts, more than `wanted` if they allow, and the ties between each two."""
    neighbours, similarities = _nearest(space, rows, min(WIDER, len(rows) - 1))
    weights = np.maximum(similarities, 0.01) ** 2
    graph = _graph(neighbours[:, :NEIGHBOURS], weights[:, :NEIGHBOURS].astype(np.float64))
    resolution = max(min(RESOLUTION / len(rows) ** 0.5, len(rows) / LARGEST), 1)
    found = _leiden(graph, resolution)
    while wanted and found.total < 1.5 * wanted:
        resolution *= 2
        if (finer := _leiden(graph, resolution)).sizes.sum() < 0.9 * len(rows):
            break
        found = finer
    members = found.membership
    labels = np.full(len(space), UNASSIGNED, np.int32)
    labels[rows] = found.labels
    return Clusters(labels, found.total), (members @ _graph(neighbours, weights) @ members.T).toarray()


def _leiden(graph: csr_array, resolution: float) -> Clusters:
    starts, ends = graph.indptr.astype(np.int64), graph.indices.astype(np.int32)
    _, found = leiden_csr(starts, ends, graph.data, graph.shape[0], resolution=resolution, seed=1)
    labels = np.zeros(graph.shape[0], np.int32)
    labels[list(found)] = list(found.values())
    communities = Clusters(labels, int(labels.max()) + 1)
    return communities.keep(communities.sizes >= LEAST_TEXTS)


def _graph(neighbours: NDArray[np.int32], weights: NDArray[np.floating]) -> csr_array:
    texts, count = neighbours.shape
    starts = np.arange(texts + 1, dtype=np.int32) * count
    incoming = csr_array((weights.ravel(), neighbours.ravel(), starts), (texts, texts)).T.tocsr()
    return incoming + incoming.T


def _nearest(space: Space, rows: NDArray[np.intp], count: int) -> tuple[NDArray[np.int32], Floats]:
    """Each text's nearest others, nearest first, and how alike they are. The earlier text wins a tie."""
    floors, keys = np.empty(len(rows), np.float32), []
    for block in space.similarities(rows, _COLUMNS):
        end, width = block.shape
        start = end - width
        np.fill_diagonal(block[start:], -2)
        # Sorting it all is slow. The largest of some runs' maxima show how near a text's nearest must be.
        fold = max(min(_FOLD, end // (4 * count)), 1)
        maxima = block[: end // fold * fold].reshape(fold, -1, width).max(axis=0)
        floors[start:end] = np.sort(maxima.T, axis=1)[:, -count]
        for of_row, is_near in enumerate([block >= floors[start:end], block[:start] >= floors[:start, None]]):
            near = np.flatnonzero(is_near)
            row, column = np.divmod(near, width)
            texts, others = (row, start + column) if of_row else (start + column, row)
            keys.append(texts << 48 | ((2 - block.ravel()[near]) * 2**20).astype(np.int64) << 24 | others)
    ordered = np.sort(np.concatenate(keys))
    nearest = ordered[np.searchsorted(ordered, np.arange(len(rows)) << 48)[:, None] + np.arange(count)]
    return (nearest & 0xFFFFFF).astype(np.int32), (2 - (nearest >> 24 & 0xFFFFFF) / 2**20).astype(np.float32)
