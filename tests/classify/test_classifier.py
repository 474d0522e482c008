import random
from collections import Counter
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from river.naive_bayes import MultinomialNB

from tests.mining.stories import EVERYDAY, chatter, tell
from tests.support import cleaned
from topicstorm.classify import counts
from topicstorm.classify.classes import MAX_CLASSES
from topicstorm.classify.classifier import Classifier, ClassifierState, Lesson
from topicstorm.classify.seeds import mark_seeds
from topicstorm.core.codec import pack_state, unpack_state
from topicstorm.settings import Task


def labelled(plots, count=200, seed=0):
    """`plots` gives each story's label."""
    posts = [{"text": text, "label": plots[plot]} for plot in plots for text in tell(plot, count, seed)]
    return random.Random(seed).sample(posts, len(posts))


def answers(classifier, posts, ontology=None):
    return classifier.classify(mark_seeds(cleaned(*posts), ontology or {}))[0]


def accuracy(posts):
    return posts["class"].eq_missing(posts["label"]).mean()


THREE = {"storm": "weather", "final": "sport", "budget": "politics"}


def test_multinomial_equals_rivers():
    ours, theirs = Classifier(Task(classifier="multinomial")), MultinomialNB()
    rng = random.Random(0)
    posts = [
        {"text": " ".join(rng.choices(EVERYDAY[:30], k=5)), "label": rng.choice("abc")} for _ in range(90)
    ]
    for post in posts:
        (row,) = answers(ours, [post]).iter_rows(named=True)
        terms = Counter(row["terms"])
        if expected := theirs.predict_proba_one(terms):
            assert row["confidence"] == pytest.approx(max(expected.values()), abs=1e-4)
            assert expected[row["class"]] == pytest.approx(max(expected.values()), abs=1e-4)
        theirs.learn_one(terms, post["label"])


def test_the_textbook_example():
    """Manning, Raghavan and Schütze, example 13.1."""
    classifier = Classifier(Task(classifier="multinomial"))
    texts = ["Chinese Beijing Chinese", "Chinese Chinese Shanghai", "Chinese Macao", "Tokyo Japan Chinese"]
    answers(classifier, [{"text": t, "label": c} for t, c in zip(texts, "cccj", strict=True)])
    found = answers(classifier, ["Chinese Chinese Chinese Tokyo Japan"])
    china, japan = 3 / 4 * (3 / 7) ** 3 / 14**2, 1 / 4 * (2 / 9) ** 5
    assert found.select("class", "confidence").row(0) == ("c", pytest.approx(china / (china + japan)))


@settings(max_examples=20)
@given(st.integers(0, 149), st.sampled_from(["complement", "multinomial"]))
def test_no_answer_depends_on_its_own_label_or_a_later_one(place, form):
    posts = labelled(THREE, 50)
    changed = posts[:place] + [post | {"label": "sport"} for post in posts[place:]]
    first, second = (answers(Classifier(Task(classifier=form)), some) for some in (posts, changed))
    assert first["class"][: place + 1].equals(second["class"][: place + 1])


def test_labels_that_differ_in_case_or_spaces_are_one_class():
    classifier = Classifier(Task())
    spellings = ["Bad News", " bad news", "BADNEWS"]
    answers(classifier, [{"text": t, "label": spellings[n % 3]} for n, t in enumerate(tell("storm"))])
    assert list(classifier.figures().confusion) == ["Bad News"]


def test_a_class_can_appear_in_mid_stream():
    classifier = Classifier(Task())
    answers(classifier, labelled(THREE))
    later = answers(classifier, labelled(THREE | {"museum": "culture"}, seed=1))
    assert accuracy(later.filter(label="culture")[10:]) > 0.95
    assert classifier.figures().drifts == []


def test_a_mature_model_learns_a_known_class_s_new_story_within_a_few_posts():
    classifier = Classifier(Task())
    answers(classifier, labelled(THREE, 6000))
    later = answers(classifier, labelled(THREE | {"marathon": "sport", "heat": "weather"}, 500, seed=1))
    assert accuracy(later) > 0.98


def test_a_drift_is_flagged_and_the_old_meaning_forgotten():
    classifier = Classifier(Task())
    answers(classifier, labelled(THREE, 2000))
    swapped = answers(classifier, labelled(THREE | {"storm": "sport", "final": "weather"}, 2000, seed=1))
    figures = classifier.figures()
    assert figures.drifts[0].accuracy_before > 0.9 > 0.6 > figures.drifts[0].accuracy_after
    latest = swapped[-2000:]
    assert figures.rolling_accuracy == pytest.approx(accuracy(latest)) and figures.macro_f1 > 0.95
    assert figures.confusion["sport"]["sport"] == len(latest.filter(label="sport", **{"class": "sport"}))


def test_confidence_says_how_often_answers_are_right():
    rng = random.Random(0)
    noisy = [
        p | {"label": rng.choice(list(THREE.values()))} if rng.random() < 0.3 else p
        for p in labelled(THREE, 1500)
    ]
    later = answers(Classifier(Task()), noisy)[2000:]
    assert later["confidence"].mean() == pytest.approx(accuracy(later), abs=0.05)


def test_posts_about_something_else_get_no_class():
    ontology = {"weather": ["#StormWatch"], "sport": ["#CupFinal"]}
    texts = tell("storm", 1000) + tell("final", 1000) + chatter(2000)
    order = np.random.default_rng(0).permutation(len(texts))
    found = answers(Classifier(Task(ontology=ontology)), [texts[place] for place in order], ontology)
    later = found.with_columns(label=pl.Series(["weather"] * 1000 + ["sport"] * 1000 + [None] * 2000)[order])[
        2000:
    ]
    assert accuracy(later.drop_nulls("label")) > 0.95
    assert accuracy(later.filter(pl.col("label").is_null())) > 0.9


@pytest.mark.parametrize("tag", ["#SandbagsNow", "#sandbagsnow"])
def test_a_hashtag_unseen_in_training_still_helps(tag):
    classifier = Classifier(Task())
    answers(classifier, labelled(THREE | {"flood": "floods"}))
    assert answers(classifier, [tag])["class"][0] == "floods"


def test_processes_that_exchange_lessons_share_one_model():
    first, second = Classifier(Task()), Classifier(Task())
    for seed in range(4):
        teacher, pupil = (first, second) if seed % 2 else (second, first)
        lesson = teacher.classify(cleaned(*labelled(THREE, 50, seed)))[1]
        pupil.absorb(unpack_state(pack_state(lesson), Lesson))
    restored = Classifier(Task(), unpack_state(pack_state(first.state()), ClassifierState))
    assert first.figures() == second.figures() == restored.figures() and first.figures().labelled == 600
    probe = chatter(50) + tell("storm+final", 50)
    assert answers(first, probe).equals(answers(second, probe))


@settings(max_examples=10)
@given(st.lists(st.integers(1, 599), max_size=4), st.sampled_from(["complement", "multinomial"]))
def test_a_snapshot_between_batches_changes_nothing(cuts, form):
    ontology = {"weather": ["#StormWatch"], "sport": ["#CupFinal"]}
    texts = [post if n % 3 else post["text"] for n, post in enumerate(labelled(THREE, 150))]
    texts += chatter(100) + tell("storm+final", 50)
    posts = mark_seeds(cleaned(*random.Random(0).sample(texts, len(texts))), ontology)
    task = Task(classifier=form, ontology=ontology)
    steady, restored = Classifier(task), Classifier(task)
    for start, stop in pairwise([0, *sorted(cuts), len(posts)]):
        restored = Classifier(task, unpack_state(pack_state(restored.state()), ClassifierState))
        assert restored.classify(posts[start:stop])[0].equals(steady.classify(posts[start:stop])[0])
    assert restored.figures() == steady.figures()


def test_a_correction_holds_until_it_is_undone():
    classifier, text = Classifier(Task()), tell("storm", seed=9)[0]
    answers(classifier, labelled(THREE))
    correction = cleaned({"text": text, "label": "sport"})
    classifier.correct(correction)
    assert answers(classifier, [text])["class"][0] == "sport"
    classifier.correct(correction, undo=True)
    assert answers(classifier, [text])["class"][0] == "weather"


def test_terms_and_classes_are_bounded(monkeypatch):
    monkeypatch.setattr(counts, "MAX_TERMS", 600)
    classifier = Classifier(Task())
    for seed in range(5):
        posts = [p | {"text": f"{p['text']} new{seed}x{n}"} for n, p in enumerate(labelled(THREE, seed=seed))]
        assert accuracy(answers(classifier, posts)) > 0.95
        assert classifier.figures().model_terms <= 600
    answers(classifier, [{"text": "storm", "label": f"class {n}"} for n in range(MAX_CLASSES)])
    assert classifier.figures().excess_labels == 3
