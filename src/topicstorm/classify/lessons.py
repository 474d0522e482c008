"""What a classifier stores and shares, as plain data: each batch's lesson, and a snapshot of them all."""

from msgspec import Struct

from topicstorm.classify.calibration import Calibration
from topicstorm.classify.counts import Counts, TableState
from topicstorm.classify.hybrid import HybridState, Pairs
from topicstorm.classify.metrics import Outcomes, RunningMetrics
from topicstorm.classify.tiebreak import Examples, Meaning

_STORED_NAMES = {"calibration": "judgement", "metrics": "scoreboard"}  # As format 1 has them.


class Teacher(Struct, frozen=True, order=True, array_like=True):
    """A seed that has taught a class."""

    seed: str
    label: str


class Correction(Struct, frozen=True, array_like=True):
    label: str
    fingerprint: int
    terms: tuple[int, ...]


class Lesson(Struct, omit_defaults=True, rename=_STORED_NAMES):
    """What one batch taught. Its parts number the classes as `classes` does, and take effect in order."""

    classes: list[str]
    withdrawn: list[Teacher] = []
    pairs: Pairs | None = None
    teachers: list[Teacher] = []
    texts: bytes = b""  # The keys of the texts that were new.
    counts: Counts | None = None
    calibration: Calibration | None = None
    outcomes: Outcomes | None = None
    corrected: list[Correction] = []
    uncorrected: list[Correction] = []
    examples: Examples | None = None


class ClassifierState(Struct, rename=_STORED_NAMES):
    """Everything learned so far."""

    classes: list[str]
    teachers: list[Teacher]
    recent: bytes
    corrections: list[Correction]
    hybrids: HybridState
    table: TableState
    calibration: Calibration
    metrics: RunningMetrics
    meaning: Meaning | None = None
