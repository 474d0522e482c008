import json

import pytest

from tests.support import records, topicstorm, write_lines
from topicstorm import run
from topicstorm.evaluation.miners import agreement
from topicstorm.evaluation.report import cleaned_posts
from topicstorm.evaluation.topics import score_topics
from topicstorm.sources.demo import ONTOLOGY


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_lines(tmp_path_factory.mktemp("input") / "posts.jsonl", records(1, 900))


def test_it_compares_every_feature_set_and_learner_and_two_miners(source, tmp_path):
    (tmp_path / "seeds.json").write_text(json.dumps(ONTOLOGY))
    options = ("--window", "1h", "--ontology", tmp_path / "seeds.json", "--plot", tmp_path / "elbow.html")
    found = json.loads(topicstorm("evaluate", source, *options, "--json").stdout)
    scores = {(s["features"], s["learner"]): s["accuracy"] for s in found["classification"]["scores"]}
    assert len(scores) == 6 * 5
    for learner in ("online NB", "online multinomial", "batch NB", "SVM", "k-NN"):
        assert scores["words only", learner] > 0.95 > scores["hashtags only", learner] > 0.5
    assert "stormwatch" in found["classification"]["hybrid_hashtags"]
    assert found["classification"]["from_seeds"]["accuracy"] > 0.9
    assert found["miners"]["elbow"] in (5, 6) and max(found["miners"]["jaccard"].values()) > 0.8
    assert "within-cluster sum of squares" in (tmp_path / "elbow.html").read_text()


def test_without_labels_it_says_so_and_scores_the_topics(source):
    shown = topicstorm("evaluate", source, "--window", "1h", "--label-column", "none", "--against", "pursuit")
    for part in ("Classifiers were not compared", "coherence", "<- the elbow", "lda and pursuit"):
        assert part in shown.stdout


def test_coherence_equals_gensims(source):
    gensim = pytest.importorskip("gensim", reason="gensim needs Python 3.13 or older")
    results = run(source, window="1h")
    (window,) = results.windows()
    posts = cleaned_posts(results.summary().task, results, window.start).unique("fingerprint")
    stems = {
        w.lower(): str(t) for row in posts.select("words", "terms").rows() for w, t in zip(*row, strict=True)
    }
    texts = [list(map(str, terms)) for terms in posts["terms"]]
    topics = [[stems[word.lower()] for word in topic.words] for topic in window.topics]
    options = {"coherence": "c_npmi", "window_size": 1000, "processes": 1}
    expected = gensim.models.CoherenceModel(
        topics=topics, texts=texts, dictionary=gensim.corpora.Dictionary(texts), **options
    )
    assert score_topics(window, posts).coherence == pytest.approx(expected.get_coherence(), abs=1e-6)


def test_agreement_matches_topics_one_to_one():
    assert agreement([{1, 2}, {3, 4}], [{3, 4}, {1, 2}]) == 1
    assert agreement([{1, 2}, {1, 3}, {9}], [{1, 2}, {3, 4}]) == pytest.approx((1 + 1 / 3) / 3)
