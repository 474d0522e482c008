"""Cleaners, miners and trackers are chosen by name. A package adds one through an entry point."""

from functools import cache
from importlib.metadata import entry_points
from typing import Any, Literal

from topicstorm.errors import UsageError

Kind = Literal["cleaner", "miner", "tracker"]


def component_names(kind: Kind) -> list[str]:
    return sorted(entry_points(group=f"topicstorm.{kind}s").names)


@cache
def load_component(kind: Kind, name: str) -> Any:
    for entry_point in entry_points(group=f"topicstorm.{kind}s", name=name):
        return entry_point.load()
    raise UsageError(
        f"{kind} is {name!r}, which is not installed. Choose from {', '.join(component_names(kind))}."
    )
