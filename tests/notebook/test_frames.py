import shutil
from datetime import UTC, datetime

import polars as pl
import pytest

import topicstorm
from tests import support
from tests.notebook.conftest import TODAY
from tests.support import read_lines
from topicstorm import api
from topicstorm.engine.steering import Action


def test_frames_have_the_files_rows_with_names_and_times_in_the_zone(results):
    for name in ("topics", "themes", "events"):
        frame, lines = getattr(results, name)(), read_lines(results.path / f"{name}.jsonl")
        assert frame.schema["window"].time_zone == "Asia/Tokyo"
        assert frame["window"].to_list() == [datetime.fromisoformat(line["window"]) for line in lines]
    latest_first = read_lines(results.path / "topics.jsonl")[::-1]
    topics = sorted(latest_first, key=lambda line: line["posts"])
    names = {line["topic"]: line["name"] for line in topics}
    assert set(results.topics().select("topic", "name").rows()) == names.items()
    assert set(results.posts().drop_nulls("topic").select("topic", "topic_name").rows()) == names.items()
    births = results.events().filter(kind="birth")
    assert [names[topic] for [topic] in births["to"]] == [name for [name] in births["to_names"]]


def test_posts_have_their_times_and_their_by_columns(results, posts):
    frame = results.posts()
    assert frame["created_at"].to_list() == list(map(datetime.fromisoformat, posts["created_at"][:TODAY]))
    assert frame["window_start"].dt.epoch("s").equals(frame["window"])
    assert frame["by_label"].equals(posts["label"][:TODAY])


def test_stories_sum_their_windows_and_are_found_by_word_or_id(results):
    stories = results.stories()
    assert dict(stories.select("topic", "posts").rows()) == dict(
        results.posts()["topic"].drop_nulls().value_counts().rows()
    )
    [topic] = results.stories("#railSTRIKE")["topic"]
    assert results.topics(topic).equals(results.topics("railstrike"))
    assert results.stories("ailway").is_empty()


def test_figures_draw_every_post_and_no_markup(results, tmp_path):
    results = topicstorm.open_results(shutil.copytree(results.path, tmp_path / "copy"))
    topic, posts = results.stories().select("topic", "posts").row(0)
    results.steer(Action(kind="rename", target=topic, value="<a href=x>", at=datetime.now(UTC)))
    [story] = results.plot(topic).data
    assert (story.name, sum(story.y), story.x[0].hour) == ("&lt;a href=x&gt;", posts, 9)
    assert sum(sum(layer.y) for layer in results.plot("themes").data) == results.themes()["posts"].sum()
    flow = results.plot()
    assert sum(sum(lane.marker.size) for lane in flow.data[1:]) == results.topics()["posts"].sum()
    assert "&lt;a href=x&gt;" in flow.layout.yaxis.ticktext
    with pytest.raises(topicstorm.UsageError, match="No topic is about 'zebras'"):
        results.plot("zebras")


def test_jupyter_shows_the_brief_that_the_command_prints(results):
    assert results._repr_markdown_() == support.topicstorm("brief", results.path).stdout
    eleven = datetime(2024, 1, 1, 2, tzinfo=UTC)
    assert (
        results.brief(eleven, eleven)
        == results.brief("2024-01-01 11:00", "2024-01-01 11:59")
        != results.brief()
    )


def test_results_with_no_topics_give_empty_frames():
    results = topicstorm.run(["Too few", "to mine"])
    assert all(frame.is_empty() for frame in (results.stories(), results.themes(), results.events()))
    assert not results.plot("themes").data and len(results.plot().data) == 1
    assert results.annotate(pl.DataFrame({"text": ["to mine", "new"]}))["predicted"].to_list() == [
        False,
        True,
    ]


def test_a_list_of_paths_is_files(posts, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    posts[:10].write_csv("a.csv")
    posts[10:30].write_csv("my b.csv")
    for paths in (["a.csv", "my b.csv"], tmp_path.glob("*.csv")):
        assert topicstorm.run(paths).summary().used == 30
    with pytest.raises(topicstorm.UsageError, match=r"c\.csv is not there"):
        topicstorm.run(["a.csv", "c.csv"])
    for texts in (["a.csv", "A post"], ["Please open a.csv"], ["https://example.org/a.csv"]):
        assert sorted(topicstorm.run(iter(texts)).posts()["text"]) == sorted(texts)


def test_only_a_long_run_shows_progress(posts, capsys, monkeypatch):
    for seconds, progress, shown in ((1000, True, False), (0, False, False), (0, True, True)):
        monkeypatch.setattr(api, "QUIET_SECONDS", seconds)
        topicstorm.run(posts[:10], progress=progress)
        assert ("Mining: 10 of 10 posts" in capsys.readouterr().err) == shown
