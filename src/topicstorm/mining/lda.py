"""The default miner."""

from scipy.sparse import csr_array

from topicstorm.mining.kmeans import spherical_kmeans
from topicstorm.mining.matrix import Floats, inverse_frequency, sum_by_label, tfidf
from topicstorm.settings import Task


def mine(task: Task, counts: csr_array) -> Floats:
    count = min(task.topics or 20, counts.shape[0] // 5)
    vectors = tfidf(counts, inverse_frequency(counts))
    return sum_by_label(counts, spherical_kmeans(vectors, vectors[:count].toarray(), 8), count)
