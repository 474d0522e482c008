"""The classification stage: online Naive Bayes, taught by labels, seeds and hybrid hashtags.

A model changes only by absorbing lessons, its own included. So processes that exchange their lessons share
one model, and a snapshot with the lessons after it rebuilds that model exactly.
"""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace

import numpy as np
import polars as pl
from msgspec import structs
from numpy.typing import NDArray

from topicstorm.classify.calibration import Calibration
from topicstorm.classify.classes import NO_CLASS, Classes, Flags, Indices, class_key
from topicstorm.classify.complement import ComplementLearner
from topicstorm.classify.counts import Table
from topicstorm.classify.features import (
    Features,
    Keys,
    Uses,
    counted_terms,
    locate,
    present_terms,
    term_keys,
    text_keys,
)
from topicstorm.classify.hybrid import Hybrids, count_pairs
from topicstorm.classify.learner import Batch, Learner, PseudoCounts
from topicstorm.classify.lessons import ClassifierState, Correction, Lesson, Teacher
from topicstorm.classify.metrics import Outcomes, RunningMetrics
from topicstorm.classify.multinomial import MultinomialLearner
from topicstorm.classify.seeds import seeds_of
from topicstorm.classify.tiebreak import Embedder, Meaning, TieBreaker
from topicstorm.posts import Posts, stable_hashes
from topicstorm.results import ClassFigures
from topicstorm.settings import Task

__all__ = ["CLASSIFIERS", "Classifier", "ClassifierState", "Lesson"]

CLASSIFIERS = ("complement", "multinomial")
RECENT_TEXTS = 1 << 18
MAX_CORRECTIONS = 5000
_SEED_WEIGHT = 5.0
_CORRECTION_WEIGHT = 3.0


class Classifier:
    def __init__(self, task: Task, state: ClassifierState | None = None, *, hybrid: bool = True) -> None:
        """`state` may have been learned with another ontology. Without `hybrid`, seeds teach alone."""
        self._plain, self._hybrid = task.classifier == "multinomial", hybrid
        self._classes = Classes()
        self._classes.translation([*(state.classes if state else []), *task.ontology])
        self._seeds = seeds_of(task.ontology)
        claims = {seed: set(map(self._classes.index, names)) for seed, names in self._seeds.owners.items()}
        # A seed that two classes share teaches neither.
        self._owners = {
            seed: self._classes.names[min(classes)]
            for seed, classes in claims.items()
            if len(classes) == 1 and min(classes) >= 0
        }
        rejected = sorted({f"#{tag}" for tag in task.rejected_hashtags} - claims.keys())
        self._rejected = np.sort(text_keys(rejected))
        self._embedder = Embedder({seed: min(claims[seed]) for seed in self._owners}, rejected)
        self._meaning = state.meaning if state else None
        self._hybrids = Hybrids(self._owners, task.rejected_hashtags, state.hybrids if state else None)
        self._table = Table(state.table if state else None, forgets=not self._plain)
        self._calibration = state.calibration.fork() if state else Calibration.blank()
        self._metrics = copy(state.metrics) if state else RunningMetrics()
        self._teachers = set(state.teachers if state else [])
        self._recent = np.zeros(RECENT_TEXTS, np.uint32)
        if state and state.recent:
            self._recent[:] = np.frombuffer(state.recent, "<u4")
        self._set_corrections(state.corrections if state else [])

    def classify(self, posts: Posts) -> tuple[Posts, Lesson]:
        """Add `class` and `confidence`, each found before the post's label is learned."""
        labels = self._classes.of_posts(posts["label"])
        if posts.is_empty() or not self._classes:
            lesson = Lesson([], outcomes=Outcomes(np.array([len(posts)])))
            self.absorb(lesson)
            return self.predict(posts), lesson

        names = list(self._classes.names)
        fingerprints = posts["fingerprint"].to_numpy()
        # A text that comes again under another label is news to the model.
        salts = np.append(stable_hashes(map(class_key, names)), np.zeros(2, np.uint64))
        texts = fingerprints + salts[labels]
        unique, fresh = self._novelty(texts)
        news = texts[fresh]
        hashtags = Uses.of(posts["hashtags"], "#")
        seeds = Uses.of(posts["seeds"]) if self._owners and "seeds" in posts else None

        # Hashtags relate to seeds without any label, so the whole batch can choose the hybrid ones first.
        withdrawn = sorted(old for old in self._teachers if self._owners.get(old.seed) != old.label)
        opening = Lesson(names, withdrawn)
        if seeds and self._hybrid:
            unread = self._novelty(fingerprints)[1] if labels.max() >= 0 else fresh
            news = np.append(news, fingerprints[unread & (labels >= 0)])
            opening.pairs = count_pairs(hashtags, seeds, unread)
        self.absorb(opening)
        implied = self._implied_classes(seeds, hashtags, len(posts))
        seeded = (labels == NO_CLASS) & (implied >= 0)
        batch = Batch(
            self._features(posts, hashtags),
            labels,
            np.where(seeded, implied, labels),
            seeded,
            unique | self._plain,
            fresh,
        )
        tie_breaker = TieBreaker(self._meaning or Meaning(), self._embedder, posts["text"], len(names))
        learner = self._learner(batch, tie_breaker)
        learner.run()
        answered = self._answered(posts, learner)

        used = [seeds.names[code] for code in np.unique(seeds.codes[seeded[seeds.rows]])] if seeds else []
        teachers = {Teacher(seed, self._owners[seed]) for seed in used if seed in self._owners}
        lesson = Lesson(
            names,
            teachers=sorted(teachers - self._teachers),
            texts=news.astype("<u8").tobytes(),
            counts=learner.counts(fresh),
            calibration=learner.calibration.since(self._calibration),
            outcomes=_outcomes(learner, implied, posts["time"]),
            examples=tie_breaker.examples(),
        )
        self.absorb(lesson)
        return answered, structs.replace(lesson, withdrawn=opening.withdrawn, pairs=opening.pairs)

    def predict(self, posts: Posts) -> Posts:
        """Add `class` and `confidence`. Nothing is learned, and labels are ignored."""
        if posts.is_empty() or not self._classes:
            return posts.with_columns(
                **{"class": pl.lit(None, pl.String)}, confidence=pl.lit(None, pl.Float32)
            )
        untaught, nothing = np.full(len(posts), NO_CLASS), np.zeros(len(posts), bool)
        features = self._features(posts, Uses.of(posts["hashtags"], "#"))
        tie_breaker = TieBreaker(
            self._meaning or Meaning(), self._embedder, posts["text"], len(self._classes)
        )
        learner = self._learner(Batch(features, untaught, untaught, nothing, nothing, nothing), tie_breaker)
        learner.run()
        return self._answered(posts, learner)

    def _answered(self, posts: Posts, learner: Learner) -> Posts:
        """Corrections overrule the learner's answers, in place."""
        names, answers, confidence = self._classes.names, learner.answers, learner.confidence
        places, corrected = locate(self._corrected_texts, posts["fingerprint"].to_numpy())
        answers[corrected], confidence[corrected] = self._corrected_classes[places[corrected]], 1
        classes = pl.Series("class", [*names, None], pl.String).gather(answers % (len(names) + 1))
        confidences = pl.Series("confidence", np.where(answers < 0, np.nan, confidence), pl.Float32)
        return posts.with_columns(classes, confidences.fill_nan(None))

    def correct(self, posts: Posts, undo: bool = False) -> Lesson:
        """Take each post's `label` as an analyst's correction, or take that back. Corrections never fade."""
        corrections = [
            Correction(self._classes.names[label], fingerprint, tuple(sorted(set(terms))))
            for label, fingerprint, terms in zip(
                self._classes.of_posts(posts["label"]),
                posts["fingerprint"],
                posts["terms"].to_list(),
                strict=True,
            )
            if label >= 0
        ]
        names = list(self._classes.names)
        lesson = Lesson(names, uncorrected=corrections) if undo else Lesson(names, corrected=corrections)
        self.absorb(lesson)
        return lesson

    def absorb(self, lesson: Lesson) -> None:
        classes = self._classes.translation(lesson.classes)
        self._table.widen(len(self._classes))
        for teacher in self._teachers.intersection(lesson.withdrawn):
            terms = seeds_of({teacher.label: [teacher.seed]}).terms[teacher.seed]
            self._table.unlearn(term_keys(terms), self._classes.index(teacher.label))
            self._teachers.remove(teacher)
            self._calibration, self._meaning = Calibration.blank(), None
        if lesson.pairs:
            self._hybrids.absorb(lesson.pairs)
        self._teachers.update(lesson.teachers)
        texts = np.frombuffer(lesson.texts, "<u8")
        self._recent[texts % RECENT_TEXTS] = texts >> 32
        if lesson.counts:
            self._table.absorb(lesson.counts, classes)
        if lesson.examples:
            self._meaning = (self._meaning or Meaning()).after(lesson.examples, classes)
        if lesson.calibration:
            self._calibration.absorb(lesson.calibration)
        if lesson.outcomes:
            self._metrics.absorb(lesson.outcomes, classes)
        if lesson.corrected or lesson.uncorrected:
            corrections = self._corrections + lesson.corrected
            for undone in lesson.uncorrected:
                if undone in corrections:
                    corrections.remove(undone)
            self._set_corrections(corrections[-MAX_CORRECTIONS:])

    def state(self) -> ClassifierState:
        return ClassifierState(
            list(self._classes.names),
            sorted(self._teachers),
            self._recent.astype("<u4").tobytes() if self._recent.any() else b"",
            self._corrections,
            self._hybrids.state(),
            self._table.state(),
            self._calibration.fork(),
            copy(self._metrics),
            self._meaning,
        )

    def figures(self) -> ClassFigures:
        figures = self._metrics.figures(self._classes.names)
        figures.hybrid_hashtags = sorted(
            self._hybrids.chosen.values(), key=lambda tag: (tag.label, -tag.correlation)
        )
        figures.model_terms = len(self._table.keys)
        return figures

    def _novelty(self, texts: Keys) -> tuple[Flags, Flags]:
        """Which are the first of their kind in the batch, and which of those were not seen lately."""
        unique = pl.Series(texts).is_first_distinct().to_numpy()
        return unique, unique & (self._recent[texts % RECENT_TEXTS] != texts >> 32)

    def _set_corrections(self, corrections: list[Correction]) -> None:
        self._corrections = corrections
        usable = [(fix, label) for fix in corrections if (label := self._classes.index(fix.label)) >= 0]
        # A text with no words, such as a bare link, has the fingerprint 0 whatever it is about.
        verdicts = dict(sorted({fix.fingerprint: label for fix, label in usable if fix.fingerprint}.items()))
        self._corrected_texts: Keys = np.array(list(verdicts), np.uint64)
        self._corrected_classes = np.array(list(verdicts.values()), np.intp)
        pseudo_counts = [(fix.terms, label, _CORRECTION_WEIGHT) for fix, label in usable]
        for seed, name in self._owners.items():
            terms = tuple(self._seeds.terms[seed])
            pseudo_counts.append(
                (terms, self._classes.index(name), _SEED_WEIGHT / max(len(seed.split()), 1) ** 2)
            )
        lengths = [len(terms) for terms, _, _ in pseudo_counts]
        self._pseudo_counts = PseudoCounts(
            term_keys(term for terms, _, _ in pseudo_counts for term in terms),
            np.repeat(np.array([label for _, label, _ in pseudo_counts], np.intp), lengths),
            np.repeat(np.array([weight for _, _, weight in pseudo_counts], np.float32), lengths),
            np.sort(term_keys(term for seed in self._owners for term in self._seeds.terms[seed])),
        )

    def _implied_classes(self, seeds: Uses | None, hashtags: Uses, count: int) -> Indices:
        """The class of each post's seeds, or without any, of its hybrid hashtags. None where they differ."""
        implied = np.full(count, NO_CLASS)
        if seeds:
            hybrids = {hashtag: found.label for hashtag, found in self._hybrids.chosen.items()}
            self._vote(implied, hashtags, hybrids)
            self._vote(implied, seeds, self._owners)
        return implied

    def _vote(self, implied: Indices, uses: Uses, owners: Mapping[str, str]) -> None:
        indices = {label: self._classes.index(label) for label in set(owners.values())}
        classes = [indices[owners[name]] if name in owners else NO_CLASS for name in uses.names]
        votes = np.array(classes, np.intp)[uses.codes]
        rows, votes = uses.rows[votes >= 0], votes[votes >= 0]
        implied[rows] = votes
        implied[rows[implied[rows] != votes]] = NO_CLASS

    def _features(self, posts: Posts, hashtags: Uses) -> Features:
        if self._plain:
            return counted_terms(posts)
        return present_terms(posts, hashtags, self._table.keys, self._rejected)

    def _learner(self, batch: Batch, tie_breaker: TieBreaker) -> Learner:
        if self._plain:
            return MultinomialLearner(self._table, self._calibration, self._pseudo_counts, batch)
        seed_terms = np.sort(np.append(self._pseudo_counts.seed_terms, text_keys(self._hybrids.chosen)))
        pseudo_counts = replace(self._pseudo_counts, seed_terms=seed_terms)
        return ComplementLearner(self._table, self._calibration, pseudo_counts, batch, tie_breaker)


def _outcomes(learner: Learner, implied: NDArray[np.intp], times: pl.Series) -> Outcomes:
    labels, answers = learner.batch.labels, learner.answers
    labelled = np.flatnonzero(labels != NO_CLASS)
    return Outcomes(
        np.bincount(answers % (learner.width + 1), minlength=learner.width + 1),
        np.array([labels[labelled], answers[labelled]], np.int16),
        [(int(np.searchsorted(labelled, post)), times[post]) for post in learner.alarms],
        int(np.count_nonzero(implied >= 0)),
        int(np.count_nonzero((implied >= 0) & (implied == answers))),
    )
