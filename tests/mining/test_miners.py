"""The other miners, and the cleaning options."""

import random

import numpy as np
import pytest

import topicstorm
from tests.mining.stories import EVERYDAY, as_posts, mine, stories, tell
from tests.support import START
from topicstorm.mining.pool import Pool
from topicstorm.mining.pursuit import ACTIVITY_STEPS, pursue
from topicstorm.mining.scene import set_scene
from topicstorm.mining.stories import Stories
from topicstorm.settings import Task
from topicstorm.text import nouns

FOUR = "storm final museum budget"


def planted_sources():
    """Gaussian, so that only their memories tell them apart, and mixed by a rotation."""
    rng, memories = np.random.default_rng(0), np.array([0.95, 0.7, 0.3, -0.6])
    sources = rng.normal(size=(5000, 4))
    for moment in range(1, len(sources)):
        sources[moment] += memories * sources[moment - 1]
    mixed = (sources / sources.std(axis=0)) @ np.linalg.qr(rng.normal(size=(4, 4)))[0]
    left, _, right = np.linalg.svd(mixed - mixed.mean(axis=0), full_matrices=False)
    return sources, left @ right * np.sqrt(len(mixed))


def worst_match(**options):
    sources, series = planted_sources()
    found = series @ pursue(series, 4, **options)
    return abs(np.corrcoef(sources.T, found.T)[:4, 4:]).max(axis=1).min()


@pytest.mark.parametrize("deflation", [False, True])
def test_pursuit_recovers_sources_that_ica_cannot(deflation):
    assert worst_match(deflation=deflation) > 0.92
    assert worst_match(deflation=deflation, autoregression=False) < 0.85


@pytest.mark.parametrize("miner", ["pursuit", "pursuit-deflation", "ica"])
def test_a_chat_gives_topics_that_are_active_in_turn(miner):
    rng = random.Random(0)
    lines = [" ".join(rng.sample(text.split(" and "), 2)) for text in stories(f"{FOUR} heat strike", 300)]
    chat = [{"text": text, "created_at": START + 2 * number} for number, text in enumerate(lines)]
    results = topicstorm.run(chat, window="1h", miner=miner, topics=4)
    (window,), spells = results.windows(), results.posts()["topic"].to_numpy().reshape(6, 300)
    peaks = {topic.topic: np.argmax(topic.activity) * 6 // ACTIVITY_STEPS for topic in window.topics}
    assert len(peaks) == 4
    if miner != "ica":  # It is blind to time, and may blend two spells.
        assert all(np.mean(spells[peak] == topic) > 0.8 for topic, peak in peaks.items())


def test_kmeans_finds_the_count_at_the_elbow():
    (window,) = mine([stories(f"{FOUR} heat strike")], miner="kmeans")
    assert 6 <= len(window.topics) <= 8
    assert len({(topic, place // 80) for place, topic in enumerate(window.assigned)}) == len(window.topics)


@pytest.mark.parametrize("miner", ["lda", "kmeans"])
def test_long_articles_work_as_well_as_posts(miner):
    rng = random.Random(0)
    articles = [
        ". ".join(tell(plot, 5, seed) + rng.choices(EVERYDAY, k=300))
        for plot in FOUR.split()
        for seed in range(40)
    ]
    (window,) = mine([articles], miner=miner)
    assert sorted(topic.posts for topic in window.topics) == [40] * 4


def test_rare_words_and_low_tfidf_can_be_left_out():
    texts = [f"{text} news" if n % 2 else text for n, text in enumerate(stories(FOUR))]
    whole, common, telling = (
        set(set_scene(Task(**options), Pool(), Stories(), as_posts(texts)).spelled["term"])
        for options in ({}, {"min_count": 8}, {"low_tfidf": 0.1})
    )
    (news,) = as_posts(["news"])["terms"][0]
    assert news in common < whole and len(common) < 100
    assert news not in telling and len(telling) == len(whole) - len(whole) // 10


def test_the_part_of_speech_filter_keeps_nouns():
    posts = nouns.clean(as_posts(["The river quickly destroyed the old bridge #flood"]))
    assert posts["words"][0].to_list() == ["river", "old", "bridge", "#flood", "flood"]
