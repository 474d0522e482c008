"""A name for a story's whole arc, which stays true of its posts."""

from msgspec import Struct
from msgspec.structs import replace

from topicstorm.evolution.tracking import TrackerState
from topicstorm.mining.model import TopicModel
from topicstorm.mining.muting import say_muted
from topicstorm.mining.wording import Phrase
from topicstorm.results import Event
from topicstorm.settings import Task

LAPSED = 0.1  # A part of a name is dropped once under this share of the story's texts use it:
MEMORY = 50  # those of the window, and earlier ones up to this many.
LEAST_TEXTS = 5  # To choose a name again from.


class Part(Struct, frozen=True, array_like=True):
    spelling: str
    terms: list[int]
    texts: float = 0  # That have used it.


class Name(Struct, frozen=True, array_like=True):
    parts: list[Part]
    texts: int = 0  # The story's latest.

    def __str__(self) -> str:
        return ", ".join(part.spelling for part in self.parts)


def keep_names(
    task: Task,
    names: dict[str, Name],
    tracker: TrackerState,
    model: TopicModel,
    suggestions: list[list[Phrase]],
    events: list[Event],
) -> dict[str, Name]:
    """The name of each story that the tracker remembers. This window suggests one for each of its topics.

    A story takes that if it is new, has truly merged or split, has a muted word in its old name, or has
    given up all the words of that name.
    """
    outdated = {story for event in events if event.notable and event.sources for story in event.targets}
    if task.muted and names:
        are_muted = say_muted(task, [*map(str, names.values())])
        outdated |= {story for story, is_muted in zip(names, are_muted, strict=True) if is_muted}
    kept = {story: names[story] for story in tracker.ids + tracker.dormant_ids if story in names}
    kept = {story: name for story, name in kept.items() if story not in outdated}

    keywords, sizes = model.keywords, model.sizes.tolist()
    for story, phrases, terms, rates, texts in zip(
        tracker.ids, suggestions, keywords.terms.tolist(), keywords.rates.tolist(), sizes, strict=True
    ):
        said = dict(zip(terms, rates, strict=True))
        name = _counted(kept.get(story, Name([])), said, texts)
        if lasting := [part for part in name.parts if part.texts >= LAPSED * name.texts]:
            name = Name(lasting, name.texts)
        elif texts >= LEAST_TEXTS or not name.parts:
            parts = [Part(phrase.spelling, [terms[rank] for rank in phrase.ranks]) for phrase in phrases]
            name = _counted(Name(parts), said, texts)
        kept[story] = name
    return kept


def _counted(name: Name, rates: dict[int, float], texts: int) -> Name:
    """After so many more texts, which use terms at these rates."""
    fading = MEMORY / max(name.texts, MEMORY)
    parts = [
        replace(part, texts=fading * part.texts + texts * min(rates.get(term, 0) for term in part.terms))
        for part in name.parts
    ]
    return Name(parts, min(name.texts, MEMORY) + texts)
