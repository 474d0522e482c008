import json
from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import topicstorm
from tests.mining.stories import stories, tell
from topicstorm.insights.keyword_sets import MAX_CANDIDATES, as_bits, association_sets

KEYWORDS = 6


def brute_force(documents, support, confidence):
    """Every frequent set, each of whose splits in two is a confident rule."""

    def holders(words):
        return sum(set(words) <= document for document in documents)

    def weakest(words):
        parts = (part for size in range(1, len(words)) for part in combinations(words, size))
        return min((holders(words) / holders(part) for part in parts), default=1.0)

    sets = (words for size in range(1, KEYWORDS + 1) for words in combinations(range(KEYWORDS), size))
    frequent = (words for words in sets if holders(words) / len(documents) >= support)
    return {w: (holders(w) / len(documents), weakest(w)) for w in frequent if weakest(w) >= confidence}


@given(
    st.lists(
        st.lists(st.sets(st.integers(0, KEYWORDS - 1)), min_size=1, max_size=70), min_size=1, max_size=3
    ),
    st.sampled_from([0.05, 0.13, 0.5]),
    st.sampled_from([0.1, 0.6, 1]),
)
def test_the_sets_equal_a_brute_force_search(topics, support, confidence):
    uses = [
        (t * KEYWORDS + word, d)
        for t, docs in enumerate(topics)
        for d, doc in enumerate(docs)
        for word in doc
    ]
    bits = as_bits(*np.array(uses, np.intp).reshape(-1, 2).T, len(topics) * KEYWORDS)
    owners, sizes = np.repeat(np.arange(len(topics)), KEYWORDS), np.array(list(map(len, topics)))
    found = [{} for _ in topics]
    for level in association_sets(bits, owners, sizes, support, confidence):
        for members, *figures in zip(level.members, level.support, level.confidence, strict=True):
            found[members[0] // KEYWORDS][tuple(members % KEYWORDS)] = tuple(figures)
    assert found == [brute_force(documents, support, confidence) for documents in topics]


def test_near_identical_documents_end_the_search_early():
    used = np.random.default_rng(0).random((50, 1000)) < 0.99  # Nearly all 2**50 subsets would pass.
    levels = association_sets(as_bits(*np.nonzero(used), 50), np.zeros(50, np.intp), np.array([1000]))
    assert 50 < sum(len(level.members) for level in levels) <= 50 * MAX_CANDIDATES


def test_topics_that_share_a_keyword_are_related_and_no_others(tmp_path):
    tied = [f"{text} emergency" if n % 3 == 0 else text for n, text in enumerate(stories("storm flood", 150))]
    others = stories("final museum election marathon festival heat", 150)
    copies = tell("final", 1)[0] + " emergency"
    (window,) = topicstorm.run([*tied, *others, *[copies] * 500], out=tmp_path).windows()
    (relation,) = map(json.loads, (tmp_path / "relations.jsonl").read_text().splitlines())
    tags = {topic.topic: topic.hashtags[0] for topic in window.topics}
    assert {tags[topic] for topic in relation["topics"]} == {"stormwatch", "riverflood"}
    assert relation["words"] == ["emergency"] and 0.3 < relation["support"] < 0.37
    graph = {found.topic for found in window.keyword_sets if "emergency" in found.words}
    assert graph == set(relation["topics"])
