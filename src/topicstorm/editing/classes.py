"""Class counts once posts have been corrected."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from topicstorm.results import ClassFigures, Window


class Correction(NamedTuple):
    topic: str | None  # As mined.
    predicted: str | None
    corrected: str


def corrected_window(window: Window, corrections: list[Correction]) -> Window:
    topics = [
        replace(topic, classes=_moved(topic.classes, (c for c in corrections if c.topic == topic.topic)))
        for topic in window.topics
    ]
    return replace(window, classes=_moved(window.classes, corrections), topics=topics)


def corrected_figures(figures: ClassFigures, corrections: list[Correction]) -> ClassFigures:
    """Accuracy stays as it is, since it judges the predictions."""
    classified = sum(correction.predicted is None for correction in corrections)
    return replace(
        figures,
        volumes=_moved(figures.volumes, corrections),
        unclassified=max(figures.unclassified - classified, 0),
    )


def _moved(volumes: dict[str, int], corrections: Iterable[Correction]) -> dict[str, int]:
    moved = Counter(volumes)
    for _, predicted, corrected in corrections:
        moved[corrected] += 1
        if predicted is not None:
            moved[predicted] -= 1
    return dict(+moved)
