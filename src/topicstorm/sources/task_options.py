"""A task's settings, as people give them: on the command line, in Python or over HTTP."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from zoneinfo import available_timezones

import msgspec

from topicstorm.classify.classifier import CLASSIFIERS
from topicstorm.core.errors import UsageError, require_extra
from topicstorm.core.plugins import find_component
from topicstorm.settings import Task, parse_duration, parse_window
from topicstorm.sources.times import parse_time
from topicstorm.text.encoder import load_encoder, settle_encoder

SETTINGS = tuple(
    name.removesuffix("_seconds") for name in Task.__struct_fields__ if name != "window_calendar"
)
_KINDS = {
    "int": "a whole number",
    "float": "a number",
    "str": "text",
    "array": "a list",
    "bool": "true or false",
}


def parse_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a valid Task, for the settings that are not None.

    `window` and `lateness` are like "15m", `start` and `end` are times, and `ontology` a mapping or a Path.
    """
    settings = {name: value for name, value in given.items() if value is not None}
    if unknown := settings.keys() - set(SETTINGS):
        raise UsageError(f"{min(unknown)} is not a setting. Choose from {', '.join(SETTINGS)}.")
    if "window" in settings:
        settings |= parse_window(_written(settings.pop("window")))
    if "lateness" in settings:
        settings["lateness_seconds"] = parse_duration(_written(settings.pop("lateness")), "lateness", 0)
    if "window_zone" in settings:
        settings["window_zone"] = _zone(str(settings["window_zone"]))
    for name in settings.keys() & {"start", "end"}:
        value = settings[name]
        try:
            written = value.isoformat() if isinstance(value, datetime) else str(value)
            settings[name] = parse_time(written, settings.get("window_zone")) // 1000
        except ValueError as error:
            raise UsageError(f"{name}: {error}") from None
    if (ontology := settings.get("ontology")) is not None:
        from topicstorm.sources.ontology import flatten_ontology, read_ontology

        settings["ontology"] = (
            read_ontology(ontology) if isinstance(ontology, Path) else flatten_ontology(ontology)
        )
    if isinstance(settings.get("by"), str):
        settings["by"] = [settings["by"]]
    if isinstance(encoder := settings.get("encoder"), str | Path):
        settings["encoder"] = settle_encoder(str(encoder))
    try:
        task = msgspec.convert(settings, Task)
    except msgspec.ValidationError as error:
        raise UsageError(_explained(error, settings)) from None
    find_component("cleaner", task.cleaner)
    find_component("miner", task.miner)
    find_component("tracker", task.tracker)
    if task.miner == "gensim" and not find_spec("gensim"):
        raise UsageError(
            "gensim does not install on this Python. Use Python 3.13 or older, or another miner."
        )
    if task.forecaster == "lstm":
        require_extra("autograd", "lstm", "The LSTM forecaster")
    if task.cleaner == "nouns":
        require_extra("textblob", "pos", "The nouns cleaner")
    if task.classifier not in CLASSIFIERS:
        raise UsageError(f"classifier is {task.classifier!r}. Choose from {', '.join(CLASSIFIERS)}.")
    if task.encoder is not None:
        load_encoder(task.encoder)
    return {name: getattr(task, name) for name in settings}


def _written(length: object) -> str:
    return f"{length.total_seconds():.12g}s" if isinstance(length, timedelta) else str(length)


def _zone(written: str) -> str | None:
    """Its name as the time zone database spells it. None for UTC."""
    zones = {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}
    if (folded := written.strip().lower().replace(" ", "_")) in zones:
        return None if folded == "utc" else zones[folded]
    by_city = {name.rpartition("/")[2]: zones[name] for name in sorted(zones)}
    close = get_close_matches(folded.rpartition("/")[2], by_city, 1, 0.8)
    example = by_city[close[0]] if close else "Europe/Paris"
    raise UsageError(f"window_zone is {written!r}. Give a zone's IANA name, such as {example}.")


def _explained(error: msgspec.ValidationError, settings: dict[str, Any]) -> str:
    """In place of the likes of "Expected `int | null`, got `float` - at `$.topics`"."""
    if not (found := re.match(r"Expected `(\w+).* - at `\$\.(\w+)(\[?)", str(error))):
        return str(error)
    kind, name, is_item = found.groups()
    wanted = _KINDS.get(kind, "a mapping")
    return f"{name} is {settings[name]!r:.80}. Give {'each item as ' * bool(is_item)}{wanted}."
