"""Permanent ids and events."""

import numpy as np
from msgspec import Struct

from topicstorm.mining.matrix import unit_rows
from topicstorm.mining.model import TopicModel
from topicstorm.results import Event
from topicstorm.settings import Task


class TrackerState(Struct, frozen=True):
    model: TopicModel | None = None
    ids: list[str] = []
    issued: int = 0


def track(task: Task, state: TrackerState, model: TopicModel) -> tuple[TrackerState, list[str], list[Event]]:
    """The next state, the permanent id of each of the model's topics, and what changed."""
    priors = {}
    if state.model and model:
        _, old, new = np.intersect1d(state.model.vocabulary, model.vocabulary, return_indices=True)
        cosines = unit_rows(state.model.weights)[:, old] @ unit_rows(model.weights)[:, new].T
        for after, before in enumerate(cosines.argmax(axis=0).tolist()):
            if cosines[before].argmax() == after and cosines[before, after] > 0.3:
                priors[after] = state.ids[before]
    ids, events, issued = [], [], state.issued
    for topic in range(len(model)):
        if topic in priors:
            ids.append(priors[topic])
            events.append(Event(kind="continuation", sources=ids[-1:], targets=ids[-1:]))
        else:
            issued += 1
            ids.append(f"t{issued}")
            events.append(Event(kind="birth", sources=[], targets=ids[-1:]))
    events += [Event(kind="death", sources=[gone], targets=[]) for gone in state.ids if gone not in ids]
    return TrackerState(model, ids, issued), ids, events
