import random

import numpy as np
import pytest

from tests.classify.test_classifier import answers
from tests.mining.stories import chatter
from tests.support import cleaned
from topicstorm.classify import hybrid
from topicstorm.classify.classifier import Classifier
from topicstorm.classify.seeds import mark_seeds
from topicstorm.settings import Task

ONTOLOGY = {"floods": ["flash flood"], "sport": ["#goal"]}


def stream(tagged, count=1500, seed=0):
    """`tagged` gives the share of the texts that end in each way."""
    rng = random.Random(seed)
    endings = rng.choices([*tagged, ""], [*tagged.values(), 1 - sum(tagged.values())], k=count)
    return [f"{text} {ending}" for text, ending in zip(chatter(count, seed), endings, strict=True)]


def learned(*batches, **settings):
    classifier = Classifier(Task(ontology=ONTOLOGY, **settings))
    for texts in batches:
        answers(classifier, texts, ONTOLOGY)
    return {found.hashtag: found for found in classifier.figures().hybrid_hashtags}


FLOODS = {"flash floods #yyc": 0.1, "flash flood": 0.05, "#yyc #bow": 0.05, "#goal": 0.1}


def test_each_hashtag_has_its_class_its_seed_and_pearsons_correlation():
    texts = stream(FLOODS)
    found = learned(texts)
    assert {tag: (one.label, one.seed, one.via) for tag, one in found.items()} == {
        "yyc": ("floods", "flash flood", None),
        "bow": ("floods", "flash flood", "yyc"),
    }
    pearson = np.corrcoef([["flash" in text for text in texts], ["#yyc" in text for text in texts]])[0, 1]
    assert found["yyc"].correlation == pytest.approx(pearson, abs=0.001)


def test_a_generic_hashtag_is_not_learned():
    assert learned(stream({"flash flood #news": 0.1, "#goal #news": 0.1, "#news": 0.1})) == {}


def test_one_text_repeated_teaches_no_hashtag():
    spam = [f"RT @fan{n}: flash flood, win a prize #giveaway" for n in range(10_000)]
    assert set(learned(stream(FLOODS) + spam[:5000], spam[5000:])) == {"yyc", "bow"}


def test_a_rejected_hashtag_is_never_learned():
    assert learned(stream(FLOODS), rejected_hashtags=["yyc"]) == {}


def test_a_hashtag_that_fades_is_dropped(monkeypatch):
    monkeypatch.setattr(hybrid, "HALF_LIFE", 1000)
    later = (stream({"flash flood #elbow": 0.1}, seed=seed) for seed in range(1, 8))
    assert set(learned(stream(FLOODS), *later)) == {"elbow"}


def test_the_set_is_bounded():
    many = {f"flash flood #tag{n}": 0.005 for n in range(40)}
    assert len(learned(stream(many, 10_000))) == hybrid.PER_SOURCE


@pytest.mark.parametrize(
    ("seed", "holds", "lacks"),
    [
        ("flood", "Flooding again", "a floodlight"),
        ("not good", "This is NOT good", "This is good"),
        ("#YYC", "#yyc today", "#yycflood today"),
        ("IT", "the IT budget", "it rains"),
        ("地震", "東京で地震がありました", "東京です"),
    ],
)
def test_seeds_are_found_as_meant(seed, holds, lacks):
    assert mark_seeds(cleaned(holds, lacks), {"a": [seed]})["seeds"].list.len().to_list() == [1, 0]
