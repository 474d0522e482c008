"""The record of a classifier's answers: volumes, accuracy, confusion and drift."""

from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from topicstorm.classify.classes import EXCESS, MAX_CLASSES, Indices
from topicstorm.results import ClassFigures, Drift

ROLLING_POSTS = 2000
MAX_DRIFTS = 50
EXCESS_LABEL = f"(past {MAX_CLASSES} classes)"
_ONE_DRIFT_POSTS = 1000  # Alarms this close together are one drift.

Answers = NDArray[np.int16]  # Two rows: each labelled post's label, and the class that it was given.


class Outcomes(Struct):
    volumes: NDArray[np.int64]  # By class, then the posts with none.
    answers: Answers = field(default_factory=lambda: np.empty((2, 0), np.int16))
    alarms: list[tuple[int, int]] = []  # The place among `answers`, and the post's time.
    seeded: int = 0
    agreed: int = 0


class RunningMetrics(Struct):
    volumes: NDArray[np.int64] = field(default_factory=lambda: np.zeros(MAX_CLASSES + 2, np.int64))
    latest: Answers = field(default_factory=lambda: np.empty((2, 0), np.int16))
    labelled: int = 0
    right: int = 0
    excess: int = 0
    seeded: int = 0
    agreed: int = 0
    drifts: list[Drift] = []
    last_alarm: int = -_ONE_DRIFT_POSTS

    def absorb(self, outcomes: Outcomes, classes: Indices) -> None:
        """Arrays and lists are replaced, never changed, so a shallow copy is a snapshot."""
        self.volumes = self.volumes.copy()
        np.add.at(self.volumes, np.append(classes[: len(outcomes.volumes) - 1], -1), outcomes.volumes)
        self.seeded += outcomes.seeded
        self.agreed += outcomes.agreed
        labels, _ = answers = classes.astype(np.int16)[outcomes.answers]
        history = np.concatenate([self.latest, answers], axis=1)
        for place, time in outcomes.alarms:
            if self.labelled + place - self.last_alarm >= _ONE_DRIFT_POSTS:
                lead_up = history[:, : self.latest.shape[1] + place + 1][:, -ROLLING_POSTS:]
                self.drifts = [*self.drifts, _describe_drift(lead_up, time)][-MAX_DRIFTS:]
            self.last_alarm = self.labelled + place
        self.latest = history[:, -ROLLING_POSTS:].copy()
        self.labelled += len(labels)
        self.right += int(np.count_nonzero(outcomes.answers[0] == outcomes.answers[1]))
        self.excess += int(np.count_nonzero(labels == EXCESS))

    def figures(self, names: list[str]) -> ClassFigures:
        shown = [*names, EXCESS_LABEL, ""]
        confusion: dict[str, dict[str, int]] = {}
        for (label, given), count in sorted(Counter(zip(*self.latest.tolist(), strict=True)).items()):
            confusion.setdefault(shown[label], {})[shown[given]] = count
        labels, given = self.latest
        volumes = zip(names, self.volumes.tolist(), strict=False)
        return ClassFigures(
            volumes={name: count for name, count in volumes if count},
            unclassified=int(self.volumes[EXCESS:].sum()),
            labelled=self.labelled,
            excess_labels=self.excess,
            accuracy=self.right / self.labelled if self.labelled else None,
            rolling_accuracy=float(np.mean(labels == given)) if self.labelled else None,
            macro_f1=macro_f1(labels, given) if self.labelled else None,
            confusion=confusion,
            seed_agreement=self.agreed / self.seeded if self.seeded else None,
            drifts=self.drifts,
        )


def macro_f1(labels: NDArray[np.integer], given: NDArray[np.integer]) -> float:
    """The mean F1 of the classes among `labels`. No answer is a wrong one."""
    hits, true, said = (
        np.bincount(classes - EXCESS, minlength=MAX_CLASSES + 2)
        for classes in (labels[labels == given], labels, given)
    )
    return float(np.mean(2 * hits[true > 0] / (true + said)[true > 0]))


def _describe_drift(answers: Answers, time: int) -> Drift:
    """Accuracy on either side of the likeliest point of change."""
    right = answers[0] == answers[1]
    later = np.arange(len(right) - 1, 0, -1)
    fall = np.cumsum(right - right.mean())[:-1] / np.sqrt(later * later[::-1])
    change = int(fall.argmax()) + 1
    at = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=time)
    return Drift(at, float(right[:change].mean()), float(right[change:].mean()))
