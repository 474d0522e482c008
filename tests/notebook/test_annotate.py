import json
import shutil
from datetime import UTC, datetime

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import topicstorm
from tests import support
from tests.notebook.conftest import TODAY
from topicstorm.engine.steering import Action
from topicstorm.notebook.answers import COLUMNS

ANSWERS = ["topic", "topic_name", "theme", "fit", "class", "confidence", "window"]


def stored(results, ids):
    posts = results.posts().with_columns(window="window_start")
    return pl.DataFrame({"id": ids}).join(posts, "id", maintain_order="left").select(ANSWERS)


def test_a_pandas_frame_keeps_its_index_order_duplicates_and_columns(results, posts):
    frame = pd.DataFrame(posts[:TODAY].to_dicts()).sample(2000, replace=True, random_state=0)
    frame[7], frame["class"] = pd.Categorical(["a", "b"] * 1000), "mine"
    before, annotated = frame.copy(), results.annotate(frame)
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(annotated[frame.columns], before)
    expected = stored(results, frame["id"].tolist())
    for ours, name in (("topic", "topic"), ("topic_name", "topic_name"), ("topicstorm_class", "class")):
        assert annotated[ours].fillna("").tolist() == expected[name].fill_null("").to_list()
    assert annotated["window"].tolist() == expected["window"].to_list()
    assert not annotated["predicted"].any()


@settings(max_examples=15, deadline=None)
@given(
    rows=st.lists(st.none() | st.integers(0, TODAY - 1), max_size=30),
    dropped=st.sampled_from(["id", "label"]),
)
def test_seen_rows_get_their_stored_answers_and_blank_rows_get_none(results, posts, rows, dropped):
    frame = posts.select(pl.all().gather(pl.Series(rows, dtype=pl.UInt32)))
    annotated = results.annotate(frame.drop(dropped))
    assert annotated.drop(COLUMNS).equals(frame.drop(dropped))
    blank = frame["id"].is_null()
    assert annotated.filter(~blank).select(ANSWERS).equals(stored(results, frame["id"].drop_nulls()))
    assert annotated.filter(blank)["predicted"].count() == 0


def test_a_run_s_own_column_names_and_zone_serve_on_another_day(posts, tmp_path):
    frame = posts[:600].select(a="text", b=pl.col("text").str.reverse(), at=pl.col("created_at").str.head(23))
    reading = topicstorm.ReadOptions(text_column="a", time_column="at", timezone="America/Denver")
    topicstorm.run(frame, window="1h", reading=reading, out=tmp_path)
    results = topicstorm.open_results(tmp_path)
    for some in (frame.reverse(), frame.reverse().drop("at").lazy()):
        annotated = results.annotate(some).lazy().collect()
        assert not annotated["predicted"].any()
        assert annotated["topic"].to_list() == results.posts()["topic"].reverse().to_list()


def test_a_text_that_cleaning_changed_is_still_known(posts):
    frame = posts[:300].select(pl.col("text") + " &amp; more")
    annotated = topicstorm.run(frame).annotate(frame)
    assert annotated["text"].equals(frame["text"]) and annotated["predicted"].to_list() == [False] * 300


def test_new_posts_are_predicted_well_and_teach_nothing(results, posts):
    files = {path: path.read_bytes() for path in results.path.iterdir()}
    new = posts[TODAY:]
    annotated = topicstorm.open_results(results.path).annotate(new.drop("label")).with_columns(new["label"])
    assert annotated["predicted"].all()
    told = annotated.drop_nulls("label")
    assert (told["class"] == told["label"]).sum() > 0.97 * len(told)
    mined = topicstorm.run(posts, window="1h").annotate(new).drop_nulls("label")
    assert (told["topic"] == mined["topic"]).sum() > 0.95 * len(told)
    # Neither false labels nor the other rows change an answer.
    misled = results.annotate(new.with_columns(label=pl.lit("sport")).reverse()[:100])
    assert misled.select(ANSWERS).equals(annotated.reverse()[:100].select(ANSWERS))
    assert files == {path: path.read_bytes() for path in results.path.iterdir()}


def test_a_last_window_of_a_few_posts_does_not_blind_it(posts):
    results = topicstorm.run(posts[: TODAY + 3], window="1h")
    told = posts[TODAY + 3 :].drop_nulls("label")
    assert results.predict(told["text"].to_list())["topic_name"].count() > 0.95 * len(told)


def test_answers_follow_steering(results, posts, tmp_path):
    steered = topicstorm.open_results(shutil.copytree(results.path, tmp_path / "copy"))
    topic = steered.annotate(posts[TODAY:])["topic"].drop_nulls()[0]
    steered.steer(Action(kind="rename", target=topic, value="Ours", at=datetime.now(UTC)))
    assert set(steered.annotate(posts).filter(topic=topic)["topic_name"]) == {"Ours"}


def test_a_running_monitor_answers_with_what_it_has(posts):
    with topicstorm.Monitor(window="1h") as monitor:
        assert monitor.results.annotate(posts[:5])["topic"].count() == 0
        monitor.add(posts[:TODAY])
        assert monitor.results.annotate(posts)["topic"].count() > 0.7 * len(posts)


def test_the_command_answers_each_post_in_order_and_names_a_bad_one(results, posts, tmp_path):
    new = posts[TODAY - 5 : TODAY + 50]
    lines = new.write_ndjson().encode().splitlines()
    done = support.topicstorm(
        "predict", results.path, support.write_lines(tmp_path / "new.jsonl", [*lines, b"{"])
    )
    answers = list(map(json.loads, done.stdout.splitlines()))
    columns = ["id", "topic", "topic_name", "class", "predicted"]
    assert [[one[name] for name in columns] for one in answers] == list(
        map(list, results.annotate(new).select(columns).rows())
    )
    assert answers[-1]["window"] == "2024-01-01T14:00:00+09:00"
    assert "new.jsonl:56" in done.stderr and "55 answered, 0 skipped, 1 rejected" in done.stderr


def test_annotate_says_what_it_takes(results):
    with pytest.raises(topicstorm.UsageError, match="use predict"):
        results.annotate("posts.csv")
