"""Mining one window, on a bounded sample of its posts."""

import numpy as np
from msgspec import Struct

from topicstorm.components import load_component
from topicstorm.mining.matrix import count_terms, inverse_frequency
from topicstorm.mining.model import TopicModel, assign_counts
from topicstorm.posts import Posts, flatten
from topicstorm.settings import Task

SAMPLE_SIZE = 6000
MIN_TEXTS = 20


class MiningState(Struct, frozen=True):
    model: TopicModel | None = None


def draw_sample(posts: Posts) -> Posts:
    """The earliest post of each of the lowest fingerprints. Parts' samples combine into the whole's."""
    order = posts.select("fingerprint", "time", "id").with_row_index().sort("fingerprint", "time", "id")
    return posts[order.filter(order["fingerprint"].is_first_distinct())["index"].head(SAMPLE_SIZE)]


def mine_window(task: Task, state: MiningState, sample: Posts) -> tuple[MiningState, TopicModel | None]:
    """The next state and the window's topics, or None where it has too few texts to tell."""
    if (sample["terms"].list.len() > 0).sum() < MIN_TEXTS:
        return state, None
    terms, uses = np.unique(flatten(sample["terms"])[0].to_numpy(), return_counts=True)
    vocabulary = terms[uses > 1]
    counts = count_terms(sample["terms"], vocabulary)
    weights = load_component("miner", task.miner)(task, counts)
    model = TopicModel(vocabulary, inverse_frequency(counts), weights)
    labels = assign_counts(model, counts)
    model = TopicModel(vocabulary, model.idf, weights[np.unique(labels[labels >= 0])])
    return MiningState(model), model
