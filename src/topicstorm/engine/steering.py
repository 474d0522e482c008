"""An analyst's steering: a list of actions, each of which can be undone."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from topicstorm.settings import Ontology, Task

MAX_ACTIONS = 5000


class Action(Struct, frozen=True, kw_only=True):
    """
    rename    topic `target` is shown as `value`
    mute      the word or #hashtag `target` is left out of topics
    accept    the hashtag `target` becomes a seed of the class `value`
    reject    the hashtag `target` is never learned
    correct   post `target` of `window` is of the class `value`
    ontology  `ontology` replaces the task's
    """

    kind: Literal["rename", "mute", "accept", "reject", "correct", "ontology"]
    target: str = ""
    value: str = ""
    window: int | None = None
    ontology: Ontology | None = None
    at: datetime
    undone: bool = False


def steered(task: Task, actions: list[Action]) -> Task:
    """The task as the stages should now see it."""
    ontology, muted = task.ontology, list(task.muted)
    verdicts: dict[str, str | None] = {}  # For a hashtag, its class, or None if it is rejected.
    for action in actions:
        if action.undone:
            continue
        if action.kind == "mute":
            muted.append(action.target)
        elif action.kind == "ontology":
            ontology = action.ontology or {}
        elif action.kind in ("accept", "reject"):
            verdicts[action.target] = action.value if action.kind == "accept" else None
    for hashtag, label in verdicts.items():
        if label is not None:
            ontology = {**ontology, label: [*ontology.get(label, []), f"#{hashtag}"]}
    rejected = [hashtag for hashtag, label in verdicts.items() if label is None]
    return task.replace(ontology=ontology, muted=muted, rejected_hashtags=task.rejected_hashtags + rejected)


def corrections_due(actions: list[Action], taught: set[int]) -> list[tuple[int, Action]]:
    """The corrections yet to be taught, and those taught but since undone, with their positions."""
    return [
        (position, action)
        for position, action in enumerate(actions)
        if action.kind == "correct" and action.undone == (position in taught)
    ]
