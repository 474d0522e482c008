"""Cleaners, miners and trackers are chosen by name. A package adds one through an entry point."""

from functools import cache
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from typing import Any, Literal

from topicstorm.core.errors import UsageError

Kind = Literal["cleaner", "miner", "tracker"]

_installed = cache(entry_points)


def _of_kind(kind: Kind) -> EntryPoints:
    return _installed().select(group=f"topicstorm.{kind}s")


def component_names(kind: Kind) -> list[str]:
    return sorted(_of_kind(kind).names)


def find_component(kind: Kind, name: str) -> EntryPoint:
    if name not in component_names(kind):
        raise UsageError(
            f"{kind} is {name!r}, which is not installed. Choose from {', '.join(component_names(kind))}."
        )
    return _of_kind(kind)[name]


@cache
def load_component(kind: Kind, name: str) -> Any:
    return find_component(kind, name).load()
