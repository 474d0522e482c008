"""An analyst's steering: a list of actions, each of which can be undone, and what they come to."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from topicstorm.classify.classes import class_key
from topicstorm.settings import Ontology, Task
from topicstorm.text.tokens import fold

MAX_ACTIONS = 5000

Kind = Literal["rename", "join", "hide", "mute", "accept", "reject", "correct", "ontology"]


class Action(Struct, frozen=True, kw_only=True):
    """
    rename    topic `target` is shown as `value`
    join      topic `target` is shown as a part of topic `value`
    hide      topic `target` is not shown, and its posts have no topic
    mute      the word or #hashtag `target` is left out of topics
    accept    the hashtag `target` becomes a seed of the class `value`, and of no other
    reject    the hashtag `target` is no seed, and is never learned
    correct   post `target` of `window` is of the class `value`
    ontology  the seeds `removed` go and those `added` come; or, from format 1, `ontology` replaces them all
    """

    kind: Kind
    target: str = ""
    value: str = ""
    window: int | None = None
    ontology: Ontology | None = None
    added: Ontology = {}
    removed: Ontology = {}
    names: dict[str, str] = {}  # The mined names of the topics that it joins or hides.
    at: datetime
    undone: bool = False


class Edits(Struct):
    """What steering changes in results that are already stored."""

    names: dict[str, str] = {}
    stories: dict[str, str | None] = {}  # The topic that each joined one is shown as. None for a hidden one.
    joined_names: dict[str, str] = {}  # For the windows in which a story has only its joined parts.
    muted: list[str] = []
    corrections: dict[int, dict[str, str]] = {}  # Classes, by window and post.

    def story(self, topic: str) -> str | None:
        return self.stories.get(topic, topic)

    def move(self, topic: str, to: str | None) -> None:
        """With all that was joined to it."""
        if (old := self.story(topic)) not in (None, to):
            self.stories = {part: to if story == old else story for part, story in self.stories.items()}
            self.stories[old] = to


def edits_of(actions: list[Action]) -> Edits:
    edits = Edits()
    for action in actions:
        if action.undone:
            continue
        if action.kind == "rename":
            edits.names[action.target] = action.value
        elif action.kind == "join":
            edits.move(action.target, edits.story(action.value))
            edits.joined_names[action.value] = action.names.get(action.value, action.value)
        elif action.kind == "hide":
            edits.move(action.target, None)
        elif action.kind == "mute" and action.target not in edits.muted:
            edits.muted.append(action.target)
        elif action.kind == "correct" and action.window is not None:
            edits.corrections.setdefault(action.window, {})[action.target] = action.value
    return edits


def steered(task: Task, actions: list[Action]) -> Task:
    """The task as the stages should now see it. Actions apply in their order."""
    ontology, muted, rejected = task.ontology, list(task.muted), task.rejected_hashtags
    for action in actions:
        if action.undone:
            continue
        if action.kind == "mute" and action.target not in muted:
            muted.append(action.target)
        elif action.kind in ("accept", "reject", "ontology"):
            added, removed = _seed_changes(action, ontology)
            ontology = _with_seeds(without_seeds(ontology, removed), added)
            seeded = {seed_key(seed) for seeds in added.values() for seed in seeds}
            rejected = [hashtag for hashtag in rejected if f"#{hashtag}" not in seeded]
            if action.kind == "reject" and action.target not in rejected:
                rejected.append(action.target)
    return task.replace(ontology=ontology, muted=muted, rejected_hashtags=rejected)


def seed_key(seed: str) -> str:
    """Equal for seeds that find the same posts. A word keeps its case, since "IT" is not "it"."""
    return fold(seed) if seed.startswith("#") else seed


def without_seeds(ontology: Ontology, removed: Ontology) -> Ontology:
    """A class goes with its last seed.

    >>> without_seeds({"a": ["#X", "y"], "b": ["z"]}, {"a": ["#x"], "b": ["z"]})
    {'a': ['y']}
    """
    kept = dict(ontology)
    for label in ontology.keys() & removed.keys():
        gone = set(map(seed_key, removed[label]))
        kept[label] = [seed for seed in ontology[label] if seed_key(seed) not in gone]
    return {label: seeds for label, seeds in kept.items() if seeds}


def _with_seeds(ontology: Ontology, added: Ontology) -> Ontology:
    grown, spellings = dict(ontology), {class_key(label): label for label in ontology}
    for written, seeds in added.items():
        label = spellings.get(class_key(written), written)
        held = set(map(seed_key, grown.get(label, [])))
        grown[label] = [*grown.get(label, []), *(seed for seed in seeds if seed_key(seed) not in held)]
    return grown


def _seed_changes(action: Action, ontology: Ontology) -> tuple[Ontology, Ontology]:
    """The seeds that it adds to `ontology`, and those that it removes."""
    if action.kind == "ontology":
        return (action.added, action.removed) if action.ontology is None else (action.ontology, ontology)
    seeds = [f"#{action.target}"]
    added = {action.value: seeds} if action.kind == "accept" else {}
    return added, {label: seeds for label in ontology if label not in added}


def corrections_due(actions: list[Action], taught: set[int]) -> list[tuple[int, Action]]:
    """The corrections yet to be taught, and those taught but since undone, with their positions."""
    return [
        (position, action)
        for position, action in enumerate(actions)
        if action.kind == "correct" and action.undone == (position in taught)
    ]
