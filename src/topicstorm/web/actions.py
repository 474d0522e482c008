"""From what an analyst typed to a steering action that the stages can trust."""

from datetime import UTC, datetime
from difflib import get_close_matches
from functools import partial
from typing import Any

import polars as pl
from msgspec import Struct

from topicstorm.classify.classes import MAX_CLASSES, class_key
from topicstorm.core.errors import UsageError
from topicstorm.engine.steering import Action, Kind, edits_of, seed_key, steered, without_seeds
from topicstorm.settings import Ontology, Task
from topicstorm.sources.ontology import flatten_ontology, parse_ontology
from topicstorm.text.tokens import fold, tokenize
from topicstorm.web.history import History

MAX_LENGTH = 200


class Request(Struct, kw_only=True, forbid_unknown_fields=True):
    """A steering action as it is asked for. `ontology` is YAML or JSON text, or an object."""

    kind: Kind
    target: str = ""
    value: str = ""
    window: datetime | None = None
    ontology: str | dict[str, Any] | None = None
    based_on: Ontology | None = None  # The ontology that was edited. Others' changes since then are kept.
    ask: bool = False  # Answer with a question, and do nothing, where the action may be a slip.


class QuestionError(UsageError):
    """The action may be a slip. It is taken if it is sent again without `ask`."""


def take_action(request: Request, history: History) -> int | None:
    """Its position in the steering. One that would change nothing, such as a repeat, is not recorded."""
    summary = history.results.summary()
    task = steered(summary.task, history.results.steering())
    action = _parse(request, history, task, [*dict.fromkeys([*task.ontology, *summary.classes.volumes])])

    def changes_nothing(actions: list[Action]) -> bool:
        before, after = (
            (steered(summary.task, some), edits_of(some)) for some in (actions, [*actions, action])
        )
        return before == after

    return history.results.steer(action, unless=changes_nothing)


def _parse(request: Request, history: History, task: Task, classes: list[str]) -> Action:
    made = partial(Action, kind=request.kind, at=datetime.now(UTC))
    match request.kind:
        case "rename":
            return made(target=_story(request.target, history), value=_line(request.value, "name"))
        case "hide":
            return made(target=request.target, names=_mined_names([request.target], history))
        case "join":
            if request.target == request.value:
                raise UsageError("A story cannot be joined to itself. Choose another.")
            names = _mined_names([request.target, request.value], history)
            return made(target=request.target, value=request.value, names=names)
        case "correct":
            start = _window_of_post(request, history)
            return made(target=request.target, value=_class(request, classes), window=start)
        case "mute":
            return made(target=_token(_line(request.target, "word or hashtag")))
        case "reject":
            return made(target=_hashtag(request.target))
        case "accept":
            hashtag, label = _hashtag(request.target), _class(request, classes)
            if request.ask and (owner := _other_owner(f"#{hashtag}", label, task.ontology)):
                raise QuestionError(f"#{hashtag} is a seed of “{owner}”. Move it to “{label}”?")
            return made(target=hashtag, value=label)
        case "ontology":
            added, removed = _ontology_changes(request, task.ontology)
            return made(added=added, removed=removed)


def _line(text: str, what: str) -> str:
    line = " ".join(text.split())
    if not 0 < len(line) <= MAX_LENGTH:
        raise UsageError(f"The {what} has {len(line):,} characters. Give 1 to {MAX_LENGTH}.")
    return line


def _require_tokens(words: list[str]) -> None:
    """What is not one token of a post could never match one."""
    for word, tokens in zip(words, tokenize(pl.Series(words, dtype=pl.String)).to_list(), strict=True):
        if tokens != [word]:
            reading = f"In a post it is read as {' and '.join(map(repr, tokens[:4]))}. " if tokens else ""
            raise UsageError(f"{word!r} is not one word or hashtag. {reading}Give one, without punctuation.")


def _token(word: str) -> str:
    _require_tokens([word])
    return fold(word)


def _hashtag(typed: str) -> str:
    return _token("#" + _line(typed, "hashtag").lstrip("#＃"))[1:]


def _story(topic: str, history: History) -> str:
    if not any(topic in entry.topics for entry in history.entries()):
        raise UsageError(
            f"There is no topic {topic[:40]!r}. It may be hidden or joined to another. Give an id such as t7."
        )
    return topic


def _mined_names(stories: list[str], history: History) -> dict[str, str]:
    """As each was last called, apart from any steering."""
    edits, names = edits_of(history.results.steering()), {}
    for story in stories:
        _story(story, history)
        start = max(entry.start for entry in history.entries() if story in entry.topics)
        window = history.results.stored.window(start)
        own = (topic.name for topic in (window.topics if window else []) if topic.topic == story)
        names[story] = next(own, edits.joined_names.get(story, story))
    return names


def _class(request: Request, classes: list[str]) -> str:
    """In the spelling that the task already uses, if it knows the class."""
    typed, known = _line(request.value, "class"), {class_key(label): label for label in classes}
    if class_key(typed) in known:
        return known[class_key(typed)]
    if len(known) >= MAX_CLASSES:
        raise UsageError(f"This task has its {MAX_CLASSES} classes. Choose one of them.")
    if request.ask and known:
        near = [f" Did you mean “{known[key]}”?" for key in get_close_matches(class_key(typed), known, 1)]
        raise QuestionError(f"There is no class “{typed}”.{''.join(near)} Going on creates it.")
    return typed


def _other_owner(seed: str, label: str, ontology: Ontology) -> str | None:
    owners = (name for name, seeds in ontology.items() if seed_key(seed) in map(seed_key, seeds))
    return next((name for name in owners if name != label), None)


def _ontology_changes(request: Request, current: Ontology) -> tuple[Ontology, Ontology]:
    """The seeds that were added, and those that were removed. An empty ontology removes them all."""
    if (given := request.ontology) is None:
        raise UsageError('The action has no ontology. Give one, or "" to clear it.')
    if isinstance(given, str):
        written = {} if given.strip() in ("", "{}") else parse_ontology(given)
    else:
        written = flatten_ontology(given) if given else {}
    before = current if request.based_on is None else request.based_on
    added, removed = without_seeds(written, before), without_seeds(before, written)

    others = without_seeds(current, removed)
    owners: dict[str, str] = {seed_key(seed): label for label, seeds in others.items() for seed in seeds}
    seeds = [(label, seed) for label, some in added.items() for seed in some]
    _require_tokens([seed for _, seed in seeds if seed.startswith("#")])
    for label, seed in seeds if request.ask else []:
        if (owner := owners.setdefault(seed_key(seed), label)) != label:
            raise QuestionError(f"{seed} would be a seed of both “{owner}” and “{label}”. Save it so?")
    return added, removed


def _window_of_post(request: Request, history: History) -> int:
    if (window := request.window) is None:
        raise UsageError("A correction needs the post's window. Give the `window` that came with the post.")
    start = int(window.replace(tzinfo=window.tzinfo or UTC).timestamp())
    if history.results.posts(start).filter(pl.col("id") == request.target).drop_nulls("text").is_empty():
        raise UsageError(f"That window holds no post {request.target[:80]!r}. It may have been deleted.")
    return start
