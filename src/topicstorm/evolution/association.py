"""The association filter, as published (Zhang 2017, after Qin and Le 2015)."""

import numpy as np

from topicstorm.evolution.comparison import Comparison, Links
from topicstorm.mining.matrix import Floats, cosines
from topicstorm.settings import Task

EPSILON = 0.3
MU = 0.5


def link(task: Task, comparison: Comparison) -> Links:
    likeness = cosines(comparison.before, comparison.after, np.ones_like(comparison.idf))
    return filter_links(
        likeness, EPSILON if task.epsilon is None else task.epsilon, MU if task.mu is None else task.mu
    )


def filter_links(likeness: Floats, epsilon: float, mu: float) -> Links:
    """Link each topic to its post topic and its prior topic, unless one of the three rules drops the link."""
    posts, priors = likeness.argmax(axis=1), likeness.argmax(axis=0)
    pairs = {*enumerate(posts.tolist()), *((prior, later) for later, prior in enumerate(priors.tolist()))}

    def survives(earlier: int, later: int) -> bool:
        cosine, rivals = likeness[earlier, later], likeness[:, later]
        outranked = posts[earlier] == later and (posts[rivals > cosine] != later).any()
        return bool(cosine > 0 and cosine >= epsilon and not outranked and cosine >= mu * rivals.max())

    return {pair: float(likeness[pair]) for pair in sorted(pairs) if survives(*pair)}
