"""Steering applied to stored results."""

import json
from collections import Counter
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec import json as documents

import topicstorm
from tests.formats.test_format_1 import unpacked
from tests.support import records, write_lines
from tests.told import WINDOWS, write_told
from topicstorm.editing.words import Muting
from topicstorm.engine.steering import Action, edits_of, steered
from topicstorm.results import KeywordSet, Relation
from topicstorm.settings import Task
from topicstorm.store.folder import FolderResults
from topicstorm.store.steered import as_steered

NOW = datetime.now(UTC)


def action(kind, target="", value="", **more):
    return Action(kind=kind, target=target, value=value, at=NOW, **more)


class Tried(FolderResults):
    """A folder under steering that is not saved."""

    def __init__(self, path, actions):
        super().__init__(path)
        self.steering = lambda: actions


@pytest.fixture(scope="module")
def mined(tmp_path_factory):
    folder = tmp_path_factory.mktemp("steered")
    topicstorm.run(write_lines(folder / "posts.jsonl", records(8, 300)), window="1h", out=folder / "out")
    return FolderResults(folder / "out")


def test_actions_apply_in_their_order():
    task = Task(ontology={"floods": ["flood"], "sport": ["goal"]}, rejected_hashtags=["bigwet"])
    accept = action("accept", "bigwet", "floods")

    def after(*actions):
        return (found := steered(task, list(actions))).ontology, found.rejected_hashtags

    assert after(accept) == ({"floods": ["flood", "#bigwet"], "sport": ["goal"]}, [])
    assert after(accept, action("ontology", removed={"floods": ["#BigWet"]})) == (task.ontology, [])
    assert after(accept, action("ontology", ontology={"sport": ["goal"]})) == ({"sport": ["goal"]}, [])
    assert after(accept, action("reject", "bigwet")) == (task.ontology, ["bigwet"])
    assert after(accept, action("accept", "bigwet", "sport"))[0] == {
        "floods": ["flood"],
        "sport": ["goal", "#bigwet"],
    }


def test_a_word_is_muted_in_every_form_and_place():
    window = documents.decode(documents.encode(WINDOWS[1]), type=type(WINDOWS[1]))
    flood = window.topics[0]
    flood.name, window.themes[0].name = "Flash Floods, levee", "flooding"
    flood.words = ["Flooded", "#Flood", "levee", "#Rain", "rain", "floodlight"]
    flood.phrases, flood.hashtags = ["flash floods", "levee broke"], ["flood", "rain", "levee"]
    window.surges[0].words = ["floods", "levee"]
    window.keyword_sets = [
        KeywordSet(topic="t1", words=words, support=0.5, confidence=1)
        for words in (["floods", "levee"], ["levee"], ["flood"])
    ]
    window.relations = [
        Relation(topics=("t1", other), words=words, support=0.5, confidence=1)
        for other, words in (("t3", ["flooding"]), ("t4", ["flood", "levee"]))
    ]
    [muted] = Muting(Task(muted=["flood", "#rain"])).apply([window])
    flood = muted.topics[0]
    assert (flood.name, muted.themes[0].name) == ("Flash, levee", "Flash, levee")
    assert (flood.words, flood.hashtags) == (["levee", "rain", "floodlight"], ["levee"])
    assert (flood.phrases, muted.surges[0].words) == (["levee broke"], ["levee"])
    assert [one.words for one in muted.keyword_sets] == [["levee"]]
    assert [(one.topics, one.words) for one in muted.relations] == [(("t1", "t4"), ["levee"])]


def test_a_story_that_ends_as_its_other_part_is_born_just_goes_on(tmp_path):
    results = as_steered(write_told(tmp_path))
    stored, revision = results.windows(), results.summary().revision
    results.steer(action("join", "t2", "t3", names={"t3": "Ballot"}))
    first, second = results.windows()
    assert [(topic.topic, topic.name) for topic in first.topics] == [("t3", "Ballot"), ("t1", "Flood")]
    assert [(change.topic, change.rank) for change in second.changes] == [("t1", 1)]
    assert results.summary().revision != revision
    results.undo(0)
    assert (results.windows(), results.summary().revision) == (stored, revision)


@settings(max_examples=12, suppress_health_check=[HealthCheck.too_slow])
@given(data=st.data())
def test_windows_and_posts_agree_under_any_joins_hidings_and_corrections(mined, data):
    ids = st.sampled_from(sorted({topic.topic for window in mined.windows() for topic in window.topics}))
    stored = mined.posts()
    corrections = st.integers(0, len(stored) - 1).map(
        lambda row: action("correct", stored["id"][row], "other", window=stored["window"][row])
    )
    joins = st.builds(action, st.just("join"), ids, ids)
    hidings = st.builds(action, st.just("hide"), ids)
    actions = data.draw(st.lists(joins | joins | hidings | corrections, min_size=2, max_size=8))
    results = as_steered(Tried(mined.path, actions))

    before, classes = [], Counter()
    for window in results.windows():
        posts = results.posts(window.start).with_columns(pl.coalesce("corrected", "class").alias("class"))

        def counts(column, posts=posts):
            return dict(Counter(posts[column].drop_nulls()))

        assert window == results.window(window.start)
        assert {topic.topic: topic.posts for topic in window.topics} == counts("topic")
        assert {theme.theme: theme.posts for theme in window.themes} == counts("theme")
        assert (window.assigned, window.classes) == (posts["topic"].count(), counts("class"))
        for topic in window.topics:
            assert topic.classes == counts("class", posts.filter(topic=topic.topic))
        now = sorted(topic.topic for topic in window.topics)
        assert sorted(id for event in window.events for id in event.sources) == before
        assert sorted(id for event in window.events for id in event.targets) == now
        assert [trend.topic for trend in window.trends] == [topic.topic for topic in window.topics]
        named = [one.topic for some in (window.surges, window.forecasts, window.keyword_sets) for one in some]
        assert {*named, *(id for relation in window.relations for id in relation.topics)} <= set(now)
        before, classes = now, classes + Counter(window.classes)
    assert results.summary().classes.volumes == classes


def test_a_joined_story_has_the_trend_and_forecast_of_its_sum(mined):
    *_, earlier, later, _ = mined.windows()
    parts = [t.topic for t in later.topics if any(t.topic == was.topic for was in earlier.topics)][:2]
    joined = as_steered(Tried(mined.path, [action("join", *parts)])).window(later.start)
    was, now = (sum(t.posts for t in window.topics if t.topic in parts) for window in (earlier, later))
    [trend], [forecast] = (
        [o for o in some if o.topic == parts[1]] for some in (joined.trends, joined.forecasts)
    )
    assert trend.change == pytest.approx(now / was - 1, abs=0.001)
    assert forecast.posts[0] == sum(one.posts[0] for one in later.forecasts if one.topic in parts)


def test_what_format_1_stored_is_applied(tmp_path):
    stored = FolderResults(unpacked("folder", tmp_path) / "results")
    results, edits = as_steered(stored), edits_of(stored.steering())
    names = {topic.topic: topic.name for window in results.windows() for topic in window.topics}
    assert edits.names and edits.names.items() <= names.items()
    assert results.posts()["corrected"].count() == sum(map(len, edits.corrections.values())) > 0


def test_the_stored_files_are_left_as_mined(tmp_path):
    results = as_steered(write_told(tmp_path))
    results.steer(action("hide", "t1"))
    assert "t1" not in {topic.topic for window in results.windows() for topic in window.topics}
    assert json.loads((tmp_path / "topics.jsonl").read_text().splitlines()[0])["topic"] == "t1"
