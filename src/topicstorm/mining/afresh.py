"""The topics of a miner that starts afresh in each window, as stories."""

import numpy as np

from topicstorm.mining.corpus import Corpus, TimedTopics, Told
from topicstorm.mining.matrix import UNASSIGNED, Clusters, Floats, best_fits, unit_rows, weigh
from topicstorm.mining.stories import Stories

LEAST_COSINE = 0.05  # A post with no better cosine to any topic is left unassigned.


def tell_afresh(corpus: Corpus, found: Floats | TimedTopics) -> Told:
    """Each text goes to the topic whose words are nearest. A topic that wins none is left out."""
    scene = corpus.scene
    topics = np.asarray(found.topics if isinstance(found, TimedTopics) else found, np.float32)
    emphasis = corpus.emphasis(topics)
    nearest = best_fits(weigh(corpus.counts, emphasis) @ unit_rows(topics * emphasis).T, LEAST_COSINE)
    is_topic = nearest.sizes > 0
    labels = np.full(len(scene.space), UNASSIGNED, np.int32)
    labels[scene.now] = nearest.labels
    members = Clusters(labels, len(topics)).keep(is_topic)
    centres = scene.space.profiles(members)
    fits = scene.space.fits(centres, members)
    stories = Stories().succeeded_by(
        centres,
        vocabulary=scene.vocabulary,
        weights=scene.space.weights,
        cohesion=members.means(members.own(fits)),
        ages=np.ones(members.total, np.int64),
        origins=np.full(members.total, -1),
        sizes=members.sizes,
        doubted=np.zeros(members.total, bool),
        forgotten=[],
    )
    activity = (
        found.activity[is_topic].astype(float).round(2).tolist() if isinstance(found, TimedTopics) else []
    )
    return Told(members, fits, centres, stories, None, activity)
