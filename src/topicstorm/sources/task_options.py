"""A task's settings, as people give them: on the command line, in Python or over HTTP."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec

from topicstorm.classify.classifier import CLASSIFIERS
from topicstorm.core.errors import UsageError, require_extra
from topicstorm.core.plugins import find_component
from topicstorm.settings import Task, parse_duration
from topicstorm.sources.times import parse_time
from topicstorm.text.encoder import load_encoder, settle_encoder

SETTINGS = tuple(name.removesuffix("_seconds") for name in Task.__struct_fields__)


def parse_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a valid Task, for the settings that are not None.

    `window` and `lateness` are like "15m", `start` and `end` are times, and `ontology` a mapping or a Path.
    """
    settings = {name: value for name, value in given.items() if value is not None}
    if unknown := settings.keys() - set(SETTINGS):
        raise UsageError(f"{min(unknown)} is not a setting. Choose from {', '.join(SETTINGS)}.")
    for name, least in (("window", 1), ("lateness", 0)):
        if (length := settings.pop(name, None)) is not None:
            written = f"{length.total_seconds():.12g}s" if isinstance(length, timedelta) else str(length)
            settings[f"{name}_seconds"] = parse_duration(written, name, least)
    for name in settings.keys() & {"start", "end"}:
        value = settings[name]
        try:
            settings[name] = (
                parse_time(value.isoformat() if isinstance(value, datetime) else str(value)) // 1000
            )
        except ValueError as error:
            raise UsageError(f"{name}: {error}") from None
    if (ontology := settings.get("ontology")) is not None:
        from topicstorm.sources.ontology import flatten_ontology, read_ontology

        settings["ontology"] = (
            read_ontology(ontology) if isinstance(ontology, Path) else flatten_ontology(ontology)
        )
    if isinstance(encoder := settings.get("encoder"), str | Path):
        settings["encoder"] = settle_encoder(str(encoder))
    try:
        task = msgspec.convert(settings, Task)
    except msgspec.ValidationError as error:
        raise UsageError(str(error)) from None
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
