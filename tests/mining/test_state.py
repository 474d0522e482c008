"""Same posts, same topics; and state that stays small."""

import random

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.mining.stories import as_posts, chatter, mine, stories
from topicstorm.core.codec import pack_state
from topicstorm.evolution import tracking
from topicstorm.mining import pool, window
from topicstorm.mining import stories as remembered
from topicstorm.mining.model import assign_topics
from topicstorm.mining.window import MiningState, draw_sample, mine_window
from topicstorm.settings import Task
from topicstorm.sources.generated import STORIES

plots = st.lists(st.sampled_from(list(STORIES)), min_size=1, max_size=5, unique=True).map(" ".join)
PIECES = [
    "river",
    "River",
    "rivers",
    "#River",
    "#RiverFlood",
    "flood",
    "el",
    "de",
    "Guatemala",
    "🔥",
    "ß",
    "東京",
    "a.b",
    "C++",
]
odd_texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=7).map(" ".join)


@settings(max_examples=15)
@given(plots, st.randoms(use_true_random=True), st.integers(1, 5))
def test_the_order_and_batching_of_posts_change_nothing(plot, rng, parts):
    posts = as_posts(stories(plot, 40) * 2 + chatter(30))
    shuffled = posts[rng.sample(range(len(posts)), len(posts))]
    pieces = [shuffled.gather_every(parts, offset) for offset in range(parts)]
    whole = mine_window(Task(), MiningState(), draw_sample(posts))
    joined = mine_window(Task(), MiningState(), draw_sample(pl.concat(map(draw_sample, pieces))))
    assert pack_state(joined) == pack_state(whole)
    topics = dict(zip(posts["id"], assign_topics(whole[1], posts)[0], strict=True))
    for piece in pieces:
        assert assign_topics(joined[1], piece)[0].tolist() == [topics[post] for post in piece["id"]]


@settings(max_examples=10)
@given(st.lists(plots, min_size=2, max_size=4))
def test_state_that_was_stored_gives_the_same_results(schedule):
    windows = [stories(plot, 40, seed) for seed, plot in enumerate(schedule)]
    assert pack_state(mine(windows, stored=True)) == pack_state(mine(windows))


@settings(max_examples=40)
@given(
    st.lists(st.lists(odd_texts, min_size=30, max_size=60), min_size=1, max_size=2),
    st.none() | st.integers(1, 40),
)
def test_any_texts_are_mined_and_the_same_text_gets_the_same_topic(windows, topics):
    for texts, mined in zip(windows, mine([texts * 2 for texts in windows], topics=topics), strict=True):
        if mined is not None:
            assert mined.assigned[: len(texts)] == mined.assigned[len(texts) :]
            assert set(mined.assigned) - {None} == {topic.topic for topic in mined.topics}
            assert np.isfinite(mined.stories.meanings).all() and np.isfinite(mined.stories.cohesion).all()


def test_a_huge_window_is_mined_on_a_bounded_sample_and_all_of_it_assigned(monkeypatch):
    monkeypatch.setattr(window, "SAMPLE_SIZE", 200)
    (mined,) = mine([stories("storm strike final", 1000)])
    assert mined.model.texts == 200
    assert sum(topic.posts for topic in mined.topics) > 2970


def test_state_stays_bounded_on_a_stream_of_ever_new_words(monkeypatch):
    monkeypatch.setattr(pool, "POOL_TEXTS", 300)
    monkeypatch.setattr(remembered, "MAX_DORMANT", 4)
    monkeypatch.setattr(tracking, "MAX_DORMANT", 6)
    rng = random.Random(0)
    mining, tracker = MiningState(), tracking.TrackerState()
    for number in range(8):
        themes = [["".join(rng.choices("bdfgklmprtvz", k=8)) for _ in range(12)] for _ in range(4)]
        texts = [" ".join(rng.sample(words, 5)) for words in themes for _ in range(50)]
        mining, model = mine_window(Task(), mining, draw_sample(as_posts(texts, number)))
        tracker, _, _ = tracking.track(Task(), tracker, model)
    assert tracker.issued == 32
    assert (len(mining.pool), len(mining.pool.vocabulary), len(mining.stories)) == (300, 2 * 4 * 12, 4 + 4)
    assert (len(tracker.dormant), len(tracker.keys)) == (6, 4 + 6)
