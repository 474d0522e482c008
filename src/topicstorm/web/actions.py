"""From what an analyst typed to a steering action that the stages can trust."""

from datetime import UTC, datetime
from typing import Any, Literal

import polars as pl
from msgspec import Struct

from topicstorm.classify.classes import class_key
from topicstorm.core.errors import UsageError
from topicstorm.engine.steering import Action, steered
from topicstorm.sources.ontology import flatten_ontology, parse_ontology
from topicstorm.text.tokens import fold
from topicstorm.web.history import History

MAX_LENGTH = 200


class Request(Struct, kw_only=True, forbid_unknown_fields=True):
    """A steering action as it is asked for. `ontology` is YAML or JSON text, or an object."""

    kind: Literal["rename", "mute", "accept", "reject", "correct", "ontology"]
    target: str = ""
    value: str = ""
    window: datetime | None = None
    ontology: str | dict[str, Any] | None = None


def parse_action(request: Request, history: History) -> Action:
    kind, now = request.kind, datetime.now(UTC)
    if kind == "ontology":
        given = request.ontology or ""
        ontology = parse_ontology(given) if isinstance(given, str) else flatten_ontology(given)
        return Action(kind=kind, ontology=ontology, at=now)
    if kind == "rename":
        if not any(request.target in entry.topics for entry in history.entries()):
            raise UsageError(f"There is no topic {request.target[:40]!r}. Give its id, such as t7.")
        return Action(kind=kind, target=request.target, value=_line(request.value, "name"), at=now)
    if kind == "correct":
        start = _window_of_post(request, history)
        return Action(kind=kind, target=request.target, value=_class(request, history), window=start, at=now)
    word = fold(_line(request.target, "word or hashtag"))
    if " " in word or "," in word or not word.strip("#"):
        raise UsageError(f"{word!r} is not one word or hashtag. Give one at a time.")
    if kind == "mute":
        return Action(kind=kind, target=word, at=now)
    label = _class(request, history) if kind == "accept" else ""
    return Action(kind=kind, target=word.lstrip("#"), value=label, at=now)


def _line(text: str, what: str) -> str:
    line = " ".join(text.split())
    if not 0 < len(line) <= MAX_LENGTH:
        raise UsageError(f"The {what} has {len(line):,} characters. Give 1 to {MAX_LENGTH}.")
    return line


def _class(request: Request, history: History) -> str:
    """In the spelling that the task already uses, if it knows the class."""
    typed, summary = _line(request.value, "class"), history.results.summary()
    known = [*steered(summary.task, history.results.steering()).ontology, *summary.classes.volumes]
    return next((label for label in known if class_key(label) == class_key(typed)), typed)


def _window_of_post(request: Request, history: History) -> int:
    if (window := request.window) is None:
        raise UsageError("A correction needs the post's window. Give the `window` that came with the post.")
    start = int(window.replace(tzinfo=window.tzinfo or UTC).timestamp())
    if history.results.posts(start).filter(pl.col("id") == request.target).drop_nulls("text").is_empty():
        raise UsageError(f"That window holds no post {request.target[:80]!r}. It may have been deleted.")
    return start
