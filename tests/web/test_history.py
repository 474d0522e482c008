"""What the server keeps in memory answers as the store itself would."""

import shutil
from datetime import UTC, datetime

import pytest
from msgspec import json

from topicstorm import open_results
from topicstorm.engine.steering import Action
from topicstorm.store.folder import FolderResults
from topicstorm.store.search import Search
from topicstorm.store.steered import as_steered
from topicstorm.web import kept_posts
from topicstorm.web.documents import outline_of
from topicstorm.web.history import History


@pytest.mark.parametrize("kept_bytes", [1, kept_posts.KEPT_BYTES])
def test_outlines_and_counts_follow_each_action(written, tmp_path, monkeypatch, kept_bytes):
    monkeypatch.setattr(kept_posts, "BLOCK_POSTS", 1000)
    monkeypatch.setattr(kept_posts, "KEPT_BYTES", kept_bytes)
    folder = shutil.copytree(written, tmp_path / "out")
    history, window = History(FolderResults(folder)), open_results(folder).windows()[4]
    kept, part, junk = window.topics[:3]
    post = history.results.posts(window.start)["id"][0]
    for action in (
        {"kind": "rename", "target": kept.topic, "value": "Ours"},
        {"kind": "join", "target": part.topic, "value": kept.topic},
        {"kind": "hide", "target": junk.topic},
        {"kind": "mute", "target": kept.words[1]},
        {"kind": "correct", "target": post, "value": "pets", "window": window.start},
    ):
        history.results.steer(Action(at=datetime.now(UTC), **action))
        fresh = as_steered(FolderResults(folder))
        assert [bytes(entry.outline) for entry in history.entries()] == [
            json.encode(outline_of(one)) for one in fresh.windows()
        ]
        for search in (Search("storm"), Search(topic=kept.topic), Search(junk.topic), Search(label="pets")):
            found = search.keep(fresh.posts())
            counted = {
                int(one.window.timestamp()): one.posts for one in history.count_matches(search).windows
            }
            assert counted == dict(found["window"].value_counts().rows())
            since = history.break_down(search, (window.start, None))
            assert since.posts == (found["window"] >= window.start).sum()
