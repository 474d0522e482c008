"""Our variational step and the gensim miner, against gensim itself."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import normalized_mutual_info_score

from tests.mining.stories import as_posts, mine, stories
from topicstorm.mining import reference
from topicstorm.mining.corpus import Corpus
from topicstorm.mining.pool import Pool
from topicstorm.mining.scene import set_scene
from topicstorm.mining.stories import Stories
from topicstorm.mining.variational import expected_sources
from topicstorm.mining.window import draw_sample
from topicstorm.settings import Task

LdaModel = pytest.importorskip("gensim.models", reason="gensim needs Python 3.13 or older").LdaModel


def as_bags(counts):
    return [[(int(term), float(row[term])) for term in np.flatnonzero(row)] for row in counts]


def test_with_every_topic_a_candidate_the_e_step_is_gensims():
    rng = np.random.default_rng(0)
    counts = rng.poisson(0.6, (40, 30)).astype(np.float32)
    topics = rng.gamma(1, 5, (4, 30)).astype(np.float32) + 0.5
    library = LdaModel(
        num_topics=4,
        id2word=dict(enumerate(range(30))),
        alpha=[1.0] * 4,
        iterations=500,
        gamma_threshold=1e-7,
    )
    library.state.sstats = topics - library.eta
    library.sync_state()
    _, expected = library.inference(as_bags(counts), collect_sstats=True)
    uses = csr_array(counts)
    totals = topics.sum(axis=1, keepdims=True)
    sources = expected_sources(uses, topics[:, uses.indices], totals, 1.0, 500)
    found = [np.bincount(uses.indices, source * uses.data, 30) for source in sources]
    np.testing.assert_allclose(found, expected, atol=1e-2)


@pytest.mark.parametrize(("alpha", "beta"), [(None, None), (0.3, 0.02)])
def test_the_gensim_miner_gives_the_librarys_topics(alpha, beta):
    task = Task(miner="gensim", topics=3, alpha=alpha, beta=beta)
    corpus = Corpus(set_scene(task, Pool(), Stories(), draw_sample(as_posts(stories("storm strike final")))))
    library = LdaModel(
        as_bags(corpus.counts.toarray()),
        num_topics=3,
        alpha=alpha or "symmetric",
        eta=beta,
        passes=reference.PASSES,
        eval_every=None,
        random_state=0,
    )
    weights = reference.mine(task, corpus) + library.eta
    np.testing.assert_allclose(weights / weights.sum(axis=1, keepdims=True), library.get_topics(), atol=1e-4)


def test_the_gensim_miner_finds_plain_stories_and_takes_new_words_in_a_later_window():
    windows = [stories("storm strike final"), stories("heat museum budget")]
    for window in mine(windows, miner="gensim", topics=3):
        assert normalized_mutual_info_score(np.repeat(range(3), 80), list(map(str, window.assigned))) > 0.5


def test_the_priors_reach_the_default_miner():
    texts = [stories("storm strike storm+strike")]
    rates = [
        mine(texts, topics=2, **prior)[0].stories.terms.rates for prior in ({}, {"alpha": 50}, {"beta": 50})
    ]
    assert not np.allclose(rates[0], rates[1])
    assert not np.allclose(rates[0], rates[2])
