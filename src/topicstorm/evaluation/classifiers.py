"""Gupta and Hewett's comparison of feature sets and learners, on labelled posts."""

import numpy as np
import polars as pl
from msgspec import Struct
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

from topicstorm.classify.classes import NO_CLASS, Classes, Indices, class_key
from topicstorm.classify.classifier import Classifier
from topicstorm.classify.metrics import macro_f1
from topicstorm.classify.seeds import mark_seeds
from topicstorm.evaluation.features import (
    WORDS_AND_HASHTAGS,
    WORDS_AND_HYBRID,
    derive_ontology,
    feature_sets,
    hybrid_set,
)
from topicstorm.posts import Posts
from topicstorm.settings import Task

MAX_TEXTS = 20_000
MIN_TEXTS = 20
TEST_SHARE = 0.3
NEIGHBOURS = 5
DEFAULT_LEARNER = "online NB"


class Score(Struct):
    features: str
    learner: str
    accuracy: float
    macro_f1: float


class Gain(Struct):
    """One accuracy less another on the same texts, and half the width of its 95% interval."""

    difference: float
    margin: float


class SeedScores(Struct):
    """With the labels hidden, so that only the ontology teaches. No answer is a wrong one."""

    accuracy: float  # On the texts whose label is one of the ontology's classes.
    accuracy_without_hybrid: float
    hybrid_gain: Gain
    turned_away: float  # Of those, the share that was given no class.
    others: int  # The texts with another label,
    others_turned_away: float | None  # for which no class is the right answer.


class Comparison(Struct, kw_only=True):
    texts: int
    tested: int
    classes: int
    baseline: float  # The accuracy of always giving the commonest class.
    with_hashtags: float  # The share of texts that have any.
    hybrid_hashtags: list[str]
    derived_seeds: bool  # There was no ontology, so the training texts gave the seeds.
    scores: list[Score]
    hybrid_gain: Gain  # Of the default learner: words and hybrid hashtags, against words and all hashtags.
    from_seeds: SeedScores | None


def compare_classifiers(task: Task, posts: Posts) -> Comparison | None:
    """Of cleaned posts. None unless enough distinct texts have labels, of two classes or more."""
    classes = Classes()
    texts = distinct_texts(posts)
    texts = texts.with_columns(truth=classes.of_posts(texts["label"])).filter(pl.col("truth") >= 0)
    truth, split = texts["truth"].to_numpy(), round(len(texts) * (1 - TEST_SHARE))
    if len(texts) < MIN_TEXTS or len(np.unique(truth[:split])) < 2:
        return None
    texts = texts.with_columns(label=pl.Series(classes.names).gather(truth))
    seeded = task.replace(ontology=task.ontology or derive_ontology(texts[:split]))
    hybrid = hybrid_set(seeded, texts[:split])
    commonest, tested = np.bincount(truth[:split]).argmax(), truth[split:]
    scores, right = [], {}
    for features, described in feature_sets(task, texts, hybrid).items():
        answers = {
            DEFAULT_LEARNER: _online(Task(), described, classes)[split:],
            "online multinomial": _online(Task(classifier="multinomial"), described, classes)[split:],
            **_batch(described["terms"], truth[:split]),
        }
        for learner, given in answers.items():
            given = np.where(given < 0, commonest, given)  # The batch learners cannot abstain, so none may.
            right[features, learner] = hits = given == tested
            scores.append(Score(features, learner, float(hits.mean()), macro_f1(tested, given)))
    return Comparison(
        texts=len(texts),
        tested=len(tested),
        classes=len(np.unique(truth)),
        baseline=float(np.mean(tested == commonest)),
        with_hashtags=float(np.mean(texts["hashtags"].list.len().to_numpy() > 0)),
        hybrid_hashtags=sorted(hybrid),
        derived_seeds=not task.ontology,
        scores=scores,
        hybrid_gain=_gain(
            right[WORDS_AND_HYBRID, DEFAULT_LEARNER], right[WORDS_AND_HASHTAGS, DEFAULT_LEARNER]
        ),
        from_seeds=_score_seeds(task, texts, classes, split),
    )


def distinct_texts(posts: Posts) -> Posts:
    """In the order of their hashes: a copy cannot be both learned and tested, and sorting gives no hint."""
    labelled = posts.filter(pl.col("label").str.strip_chars() != "")
    return (
        labelled.unique("fingerprint", keep="first", maintain_order=True).sort("fingerprint").head(MAX_TEXTS)
    )


def _online(task: Task, posts: Posts, classes: Classes, *, hybrid: bool = True) -> Indices:
    answered, _ = Classifier(task, hybrid=hybrid).classify(mark_seeds(posts, task.ontology))
    return classes.of_posts(answered["class"])


def _batch(terms: pl.Series, labels: Indices) -> dict[str, Indices]:
    """Learn the first posts, which `labels` are of, and answer the rest."""
    split, lists = len(labels), terms.to_list()
    if not any(lists[:split]):
        return dict.fromkeys(("batch NB", "SVM", "k-NN"), np.full(len(lists) - split, NO_CLASS))
    counts = CountVectorizer(analyzer=list).fit(lists[:split]).transform(lists)
    weights = TfidfTransformer(sublinear_tf=True).fit(counts[:split]).transform(counts)
    nearest = KNeighborsClassifier(
        NEIGHBOURS, weights=lambda distances: 1 - distances + 1e-9, metric="cosine"
    )
    learners = {
        "batch NB": (MultinomialNB(), counts),
        "SVM": (LinearSVC(random_state=0), weights),
        "k-NN": (nearest, weights),
    }
    known = np.diff(counts.indptr)[split:] > 0
    with config_context(working_memory=64):  # Megabytes of distances at a time.
        return {
            name: np.where(known, learner.fit(matrix[:split], labels).predict(matrix[split:]), NO_CLASS)
            for name, (learner, matrix) in learners.items()
        }


def _score_seeds(task: Task, texts: Posts, classes: Classes, split: int) -> SeedScores | None:
    keys = set(map(class_key, task.ontology))
    truth = texts["truth"].to_numpy()[split:]
    member = np.array([class_key(name) in keys for name in classes.names])[truth]
    if not member.any():
        return None
    hidden = texts.with_columns(label=pl.lit(None, pl.String))
    given, plain = (_online(task, hidden, classes, hybrid=hybrid)[split:] for hybrid in (True, False))
    right, right_plain = (given == truth)[member], (plain == truth)[member]
    return SeedScores(
        accuracy=float(right.mean()),
        accuracy_without_hybrid=float(right_plain.mean()),
        hybrid_gain=_gain(right, right_plain),
        turned_away=float(np.mean(given[member] == NO_CLASS)),
        others=int(np.count_nonzero(~member)),
        others_turned_away=None if member.all() else float(np.mean(given[~member] == NO_CLASS)),
    )


def _gain(right: NDArray[np.bool_], rival: NDArray[np.bool_]) -> Gain:
    differences = right.astype(float) - rival
    return Gain(float(differences.mean()), float(1.96 * differences.std() / np.sqrt(len(differences))))
