"""The published filter's three rules, on worked examples. Rows are earlier topics and columns later ones."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.metrics.pairwise import cosine_similarity

from tests.mining.stories import mine, schedule
from topicstorm.evolution.association import filter_links, link
from topicstorm.evolution.comparison import Comparison
from topicstorm.settings import Task


@pytest.mark.parametrize(
    ("cosines", "epsilon", "mu", "links"),
    [
        pytest.param([[0.9, 0.1], [0.2, 0.8]], 0.3, 0.5, {(0, 0), (1, 1)}, id="continuations"),
        pytest.param([[0.9, 0.1], [0.1, 0.29]], 0.3, 0.5, {(0, 0)}, id="rule 1 leaves a death and a birth"),
        pytest.param([[0.9, 0.1], [0.1, 0.29]], 0.2, 0.5, {(0, 0), (1, 1)}, id="a lower epsilon"),
        pytest.param([[0.7], [0.6]], 0.3, 0.5, {(0, 0), (1, 0)}, id="a merge"),
        pytest.param([[0.7, 0.6]], 0.3, 0.5, {(0, 0), (0, 1)}, id="a split"),
        # Topic 1's post topic is 0, but topic 0 is closer to that and has another post topic.
        pytest.param([[0.6, 0.9], [0.5, 0.1]], 0.3, 0.5, {(0, 0), (0, 1)}, id="rule 2"),
        pytest.param([[0.9], [0.4]], 0.3, 0.5, {(0, 0)}, id="rule 3: 0.4 is under 0.5 x 0.9"),
        pytest.param([[0.9], [0.4]], 0.3, 0.4, {(0, 0), (1, 0)}, id="a lower mu"),
        pytest.param([[0.0]], 0, 0, set(), id="no shared word is no link"),
    ],
)
def test_worked_examples(cosines, epsilon, mu, links):
    assert set(filter_links(np.array(cosines), epsilon, mu)) == links


def test_likeness_is_the_plain_cosine_of_the_word_distributions():
    before, after = np.random.default_rng(0).dirichlet([0.5] * 20, (2, 5)).astype(np.float32)
    idf = np.linspace(1, 5, 20, dtype=np.float32)
    links = link(Task(epsilon=0, mu=0), Comparison(csr_array(before), csr_array(after), idf))
    expected = cosine_similarity(before, after)
    assert len(links) >= 4
    assert links == pytest.approx({pair: expected[pair] for pair in links}, abs=1e-5)


@pytest.mark.parametrize("tracker", ["association", "lineage"])
def test_epsilon_and_mu_come_from_the_task(tracker):
    windows = schedule("storm outage final museum", "storm+outage final museum")
    afresh = {"tracker": tracker, "miner": "kmeans"}
    assert mine(windows, **afresh)[1].news == ["merge"]
    assert {event.kind for event in mine(windows, **afresh, epsilon=1)[1].events} == {"birth", "death"}
    assert "merge" not in mine(windows, **afresh, mu=1)[1].changes
