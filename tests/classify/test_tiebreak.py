import random

import numpy as np
import polars as pl
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from tests.classify.test_classifier import THREE, answers, labelled
from tests.mining.stories import chatter
from tests.support import cleaned
from topicstorm.classify import discriminant, tiebreak
from topicstorm.classify.classifier import Classifier, ClassifierState, Lesson
from topicstorm.classify.discriminant import DIMENSIONS, Moments
from topicstorm.classify.tiebreak import Embedder, Meaning, TieBreaker
from topicstorm.core.codec import pack_state, unpack_state
from topicstorm.settings import Task

WORDS = {
    "food": ["pizza", "pasta", "soup", "salad", "cheese", "bread", "dinner", "chicken", "cake", "sauce"],
    "music": ["guitar", "piano", "album", "song", "singer", "concert", "jazz", "band", "melody", "violin"],
}
# "Festival" is in every taught post, and no other of these words is in any.
UNSEEN = {
    "festival recipe": "food",
    "festival drums": "music",
    "festival burger": "food",
    "festival orchestra": "music",
}


def festival(count=200):
    rng = random.Random(0)
    return [
        {"text": " ".join(["festival", *rng.sample(words, 3)]), "label": label}
        for _ in range(count // 2)
        for label, words in WORDS.items()
    ]


def classes_of_unseen(classifier, ontology=None):
    return dict(answers(classifier, UNSEEN, ontology).select("text", "class").rows())


@pytest.fixture
def embedded(monkeypatch):
    """The texts that were given a vector."""
    texts, word_vectors = [], tiebreak.word_vectors
    monkeypatch.setattr(tiebreak, "word_vectors", lambda some: texts.extend(some) or word_vectors(some))
    return texts


def test_words_that_were_never_taught_count_by_their_meaning():
    classifier = Classifier(Task())
    answers(classifier, festival())
    assert classes_of_unseen(classifier) == UNSEEN


def test_seeds_give_a_class_its_meaning_though_no_post_holds_them():
    ontology = {"food": ["cooking", "restaurant", "street festival"], "music": ["musician", "rock festival"]}
    assert classes_of_unseen(Classifier(Task(ontology=ontology)), ontology) == UNSEEN


def test_meaning_is_shared_through_lessons_whatever_the_order_of_classes():
    teacher, pupil = Classifier(Task()), Classifier(Task())
    answers(pupil, [{"text": "guitar", "label": "music"}])
    pupil.absorb(unpack_state(pack_state(teacher.classify(cleaned(*festival()))[1]), Lesson))
    assert classes_of_unseen(pupil) == UNSEEN


def test_a_model_that_was_stored_without_meaning_gains_it():
    older = Classifier(Task())
    answers(older, festival(100))
    state = older.state()
    state.meaning = None
    classifier = Classifier(Task(), unpack_state(pack_state(state), ClassifierState))
    answers(classifier, festival(300)[100:])
    assert classes_of_unseen(classifier) == UNSEEN


def test_a_stream_without_classes_embeds_and_stores_no_vector(embedded):
    classifier = Classifier(Task())
    answers(classifier, chatter(100))
    assert not embedded and classifier.state().meaning is None


def test_clear_posts_are_not_embedded_once_each_class_has_its_examples(embedded):
    classifier = Classifier(Task())
    answers(classifier, labelled(THREE, 2000))
    assert classifier.state().meaning.moments.counts.tolist() == [tiebreak.EXAMPLES_PER_CLASS] * 3
    assert len(embedded) < 1000


def test_ties_are_left_alone_for_a_while_after_too_many_spoiled_answers():
    breaker = TieBreaker(Meaning(), Embedder({}, []), pl.Series(["pizza"]), 2)
    level, right = np.zeros((2, 1), np.float32), np.ones(4000, bool)
    breaker.review(right[:21], ~right[:21])
    assert breaker.find_ties(0, level) is None
    breaker.review(right, right)
    assert breaker.find_ties(0, level).posts.tolist() == [0]


def test_links_mentions_and_rejected_hashtags_mean_nothing():
    texts = ["@chef #Pizza party https://example.org/jazz #C++x", "Pizza party", "https://example.org", ""]
    noisy, plain, link, empty = Embedder({}, ["#c++x"]).embed(pl.Series(texts))
    assert noisy.tolist() == plain.tolist() and plain.any() and not link.any() and not empty.any()


def test_the_discriminant_without_shrinkage_equals_scikit_learns(monkeypatch):
    for name in ("_SHRINKAGE", "_SPHERICAL_EXAMPLES", "_AVERAGE_EXAMPLES"):
        monkeypatch.setattr(discriminant, name, 0)
    rng = np.random.default_rng(0)
    classes = np.arange(600) % 3
    vectors = (rng.normal(0, 10, (600, DIMENSIONS)) + rng.normal(5, 1, (3, DIMENSIONS))[classes]).astype("i1")
    moments = (
        Moments.blank().widened(3).added(vectors[:200], classes[:200]).added(vectors[200:], classes[200:])
    )
    ours = moments.fit().log_likelihoods(vectors)
    theirs = LinearDiscriminantAnalysis(solver="lsqr").fit(vectors, classes).decision_function(vectors).T
    assert ours - ours[0] == pytest.approx(theirs - theirs[0], abs=1e-6)
