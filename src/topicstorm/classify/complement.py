"""The default form of Naive Bayes.

It scores a class mostly by how rare a post's terms are in the other classes (Rennie et al. 2003), which
suits skewed classes. A post is counted in proportion to how badly it was predicted (Su et al. 2008), so
words that go together are not counted over and over. Posts with no label or seed teach a little, where the
answer is clear enough to be a pseudo-label.
"""

import numpy as np
from scipy import sparse

from topicstorm.classify.abstention import evidence_bins, find_cutoffs
from topicstorm.classify.calibration import Calibration
from topicstorm.classify.classes import NO_CLASS, Flags, Indices, Reals
from topicstorm.classify.counts import (
    LABELLED,
    PRIOR_SUM,
    PRIOR_WEIGHT,
    PSEUDO_LABEL_USES,
    PSEUDO_LABELLED,
    TAUGHT,
    USES,
    WEIGHT,
    Floats,
    Table,
)
from topicstorm.classify.features import locate
from topicstorm.classify.learner import Batch, Learner, PseudoCounts, Step, softmax
from topicstorm.classify.tiebreak import TieBreaker, Ties

_COMPLEMENT_SMOOTHING = 2.0
_OWN_SMOOTHING = 0.7
_OWN_SHARE = 0.15  # Of the score, the part that is multinomial: with many classes, complements look alike.
_TEMPERATURE = 3.0
_LEAST_WEIGHT = 0.2  # That of a post which was predicted with certainty.
_BALANCE = 0.3  # Posts of small classes weigh more, by this power.
_PRIOR_SHARPNESS = 8.0  # Priors are fitted to the answers given, more than to their probabilities.
_PRIOR_DOUBT = 10.0

_PSEUDO_LABEL_WEIGHT = 0.5
_PSEUDO_LABEL_ODDS = 2.2  # Over the next best class. With less, a large class swallows a similar small one.
_PSEUDO_LABELS_PER_TAUGHT = 8

_KEEP_AFTER_DRIFT = 0.25
_ESTABLISHED_POSTS = 30  # Mistakes on a younger class are no drift.
_SURPRISING_MISTAKES = 8  # Beyond twice the recent rate.
_ENOUGH_LABELS = 100
_EVIDENCE_SAMPLE = 100  # Of a step whose posts are all taught.


class ComplementLearner(Learner):
    def __init__(
        self,
        table: Table,
        calibration: Calibration,
        pseudo_counts: PseudoCounts,
        batch: Batch,
        tie_breaker: TieBreaker,
    ) -> None:
        super().__init__(table, calibration, pseudo_counts, batch)
        self._tie_breaker = tie_breaker
        self._is_seed_term = locate(pseudo_counts.seed_terms, self.features.keys)[1]

    def advance(self, step: Step) -> int:
        batch, posts = self.batch, step.posts
        targets, seeded, fresh = batch.targets[posts], batch.seeded[posts], batch.fresh[posts]
        untaught = targets < 0
        weights, known = self._term_weights(step.terms)
        informed = step.uses @ known > 0
        scores = self._scores(step.uses, weights)
        ties = self._tie_breaker.find_ties(posts.start, scores)
        rescored = self._tie_breaker.rescore(ties, scores, self.totals[TAUGHT]) if ties else scores
        probabilities = blind = softmax(rescored)
        named = self._mask_seed_terms(step)
        if seeded.any():  # Judge a seeded post by its other terms, as if it were any post.
            blind = np.where(seeded, softmax(self._scores(step.uses, weights)), probabilities)
        answers, blind_answers, best = probabilities.argmax(0), blind.argmax(0), probabilities.max(0)
        confidence = self.confidence[posts] = self.calibration.confidence(best)

        evidence = self._evidence(step, blind_answers, len(targets) if untaught.any() else _EVIDENCE_SAMPLE)
        relevant = safe = np.ones(len(targets), bool)
        if untaught.any():
            relevant, safe = (passed | named for passed in self._relevance(evidence, ties, answers))
        answered = informed & (relevant | ~untaught)
        self.answers[posts] = np.where(answered, answers, np.where(seeded, targets, NO_CLASS))

        size = self._posts_before_surprise(posts, answers, confidence)
        done = np.arange(len(targets)) < size
        taught = ~untaught & (fresh | batch.unique[posts] & (answers != targets))
        pseudo_labelled = untaught & fresh & informed & safe & (batch.labels[posts] == NO_CLASS)
        if pseudo_labelled.any():
            pseudo_labelled &= np.count_nonzero(probabilities * _PSEUDO_LABEL_ODDS > best, axis=0) == 1
            pseudo_labelled &= (
                self.totals[PSEUDO_LABELLED] < _PSEUDO_LABELS_PER_TAUGHT * self.totals[TAUGHT]
            )[answers]
        classes = np.where(untaught, answers, targets)
        doubt = 1 - blind[classes, np.arange(len(targets))]
        amounts = taught * (_LEAST_WEIGHT + doubt) + pseudo_labelled * _PSEUDO_LABEL_WEIGHT * (1 + doubt) / 2
        amounts *= self._balance()[classes]

        # Labels are a truer check of confidence than seeds, once there are enough of them.
        noted = taught & informed & done & ~(seeded & (self.totals[LABELLED].sum() >= _ENOUGH_LABELS))
        self.calibration.note_answers(blind.max(0)[noted], (blind_answers == targets)[noted])
        sampled = (fresh & done)[: len(evidence)]
        ages = self.totals[TAUGHT].sum(), self.read
        self.calibration.note_evidence(evidence[sampled], ~untaught[: len(evidence)][sampled], ages)
        labelled = np.flatnonzero(taught & done & ~seeded)
        by_words, labels = scores.take(labelled, 1), targets[labelled]
        self._fit_priors(by_words, labels)
        self._tie_breaker.review(by_words.argmax(0) == labels, answers[labelled] == labels)
        examples = np.flatnonzero(taught & fresh & done)
        self._tie_breaker.learn(posts.start + examples, targets[examples])
        self._read(step, fresh & done)
        stop = int(posts.start + size)
        self.learn(slice(posts.start, stop), classes[:size], amounts[:size].astype(np.float32), taught[:size])
        return stop

    def _relevance(self, evidence: Reals, ties: Ties | None, answers: Indices) -> tuple[Flags, Flags]:
        """Which untaught posts may belong to their class, and which are safe to learn from."""
        bins, cutoffs = evidence_bins(evidence), find_cutoffs(self.calibration.evidence_histograms())
        relevant = bins >= cutoffs.answer
        if ties and cutoffs.strays:  # Words say least of the posts that are tied.
            relevant = self._tie_breaker.judge_relevance(ties, answers, relevant)
        return relevant, bins >= cutoffs.learn

    def _mask_seed_terms(self, step: Step) -> Flags:
        """Take the terms of seeds and hybrid hashtags out of the step, and say which posts had any."""
        named = np.zeros(step.uses.shape[0], bool)
        if self._is_seed_term.any():
            entries = self.entries(step.posts)
            hidden = np.flatnonzero(self._is_seed_term.take(self.features.columns[entries]))
            named[self.features.rows[entries][hidden] - step.posts.start] = True
            step.uses.data[hidden] = 0
        return named

    def _posts_before_surprise(self, posts: slice, answers: Indices, confidence: Reals) -> int:
        """A run of unexpected mistakes ends the step, so that they are learned from at once. Where labels
        show a drift, forget too. The rest of the step will then be answered again.
        """
        labels = self.batch.labels[posts]
        established = self.totals[TAUGHT, np.maximum(labels, 0)] >= _ESTABLISHED_POSTS
        checked = np.flatnonzero((labels >= 0) & self.batch.fresh[posts] & established)
        right, size = (answers == labels)[checked], len(labels)
        surprised = np.flatnonzero(
            np.cumsum(~right - 2 * self.calibration.error_rate()) > _SURPRISING_MISTAKES
        )
        if len(surprised):
            checked, right = checked[: surprised[0] + 1], right[: surprised[0] + 1]
            size = int(checked[-1]) + 1
        if (alarm := self.calibration.find_drift(confidence[checked], right)) is None:
            return size
        self.alarms.append(posts.start + int(checked[alarm]))
        self.forget(_KEEP_AFTER_DRIFT)
        self._tie_breaker.forget(_KEEP_AFTER_DRIFT)
        return int(checked[alarm]) + 1

    def _read(self, step: Step, read: Flags) -> None:
        terms = step.uses.indices[np.repeat(read, np.diff(step.uses.indptr))]
        self.frequencies[step.terms] += np.bincount(terms, minlength=len(step.terms))
        self.read += np.count_nonzero(read)

    def _balance(self) -> Reals:
        sizes = self.totals[TAUGHT] + self.totals[PSEUDO_LABELLED] + 10
        live = self.live()
        balance: Reals = ((sizes[live].mean() if live.any() else 10) / sizes) ** _BALANCE
        return balance

    def _term_weights(self, terms: Indices) -> tuple[Floats, Floats]:
        """Each term's score for each class, and its count in all of them."""
        live = self.live()
        counts = np.ascontiguousarray(self.cells[WEIGHT].take(terms, 0).T)
        if not live.all():
            counts[~live] = 0
        everywhere = counts.sum(0)
        sizes = (self.totals[WEIGHT] + 10).astype(np.float32)[:, None]
        shares = np.minimum(sizes / max(sizes[live].sum(), 10), np.float32(0.999))
        elsewhere = np.log((everywhere - counts) / (1 - shares) + _COMPLEMENT_SMOOTHING)
        own = np.log(counts / shares + _OWN_SMOOTHING * max(int(live.sum()), 1))
        own *= _OWN_SHARE / _TEMPERATURE
        own -= elsewhere * ((1 - _OWN_SHARE) / _TEMPERATURE)
        return np.ascontiguousarray(own.T), everywhere

    def _scores(self, uses: sparse.csr_array, weights: Floats) -> Floats:
        scores: Floats = np.ascontiguousarray((uses @ weights).T)
        scores += np.where(self.live(), self._priors(), -1e30).astype(np.float32)[:, None]
        return scores

    def _priors(self) -> Reals:
        priors: Reals = self.totals[PRIOR_SUM] / (self.totals[PRIOR_WEIGHT] + _PRIOR_DOUBT)
        return priors

    def _fit_priors(self, scores: Floats, labels: Indices) -> None:
        """A Newton step towards giving each class as often as it is the label.

        A class of leftovers, such as "other", has no words of its own: it must win where no class has any.
        """
        if not len(labels):
            return
        given = softmax(scores * _PRIOR_SHARPNESS)
        shortfall = (np.bincount(labels, minlength=self.width) - given.sum(1)) / _PRIOR_SHARPNESS
        fitted = self.totals[LABELLED] > 0
        slope = (given * (1 - given)).sum(1) * fitted
        self.gain(PRIOR_SUM, slope * self._priors() + np.clip(shortfall, -slope - 1, slope + 1) * fitted)
        self.gain(PRIOR_WEIGHT, slope)

    def _evidence(self, step: Step, answers: Indices, count: int) -> Reals:
        """How much of what sets their class apart from the stream the first `count` posts hold.

        Each term gives its part of the Kullback-Leibler divergence of the class's taught posts from all.
        """
        posts = slice(step.posts.start, min(step.posts.start + count, step.posts.stop))
        entries = self.entries(posts)
        terms, rows = self.features.columns[entries], self.features.rows[entries] - posts.start
        classes = answers.take(rows)
        uses = self.cells[USES].ravel().take(terms * self.width + classes)
        sizes = (
            (self.totals[TAUGHT] + PSEUDO_LABEL_USES * self.totals[PSEUDO_LABELLED] + 15)
            .astype(np.float32)
            .take(classes)
        )
        expected = sizes * (self.frequencies.take(terms) + 1) / np.float32(self.read + 15)
        parts = uses / sizes * np.log(np.maximum((uses - 1) / expected, 1))
        sums = np.bincount(rows, parts * step.uses.data[: len(rows)], posts.stop - posts.start)
        return np.asarray(sums, float)
