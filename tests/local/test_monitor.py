import json

import polars as pl
import pytest

import topicstorm
from tests.local.support import assert_files_agree
from tests.support import mined, receipt, records

POSTS = [json.loads(record) for record in records(4, 150)]


@pytest.fixture(scope="module")
def whole():
    return topicstorm.run(POSTS, window="1h")


def hours(windows):
    return [window.window.hour for window in windows]


def test_it_returns_each_window_as_it_closes(whole):
    monitor = topicstorm.Monitor(window="1h")
    assert monitor.add(POSTS[:100]) == monitor.add([]) == []
    assert hours(monitor.add(pl.DataFrame(POSTS[100:400]).reverse())) == [0, 1]
    assert hours(monitor.add(iter(POSTS[400:]))) == [2]
    assert [(window.window.hour, window.partial) for window in monitor.close()] == [(3, True)]
    assert mined(monitor.results) == mined(whole)
    with pytest.raises(topicstorm.UsageError, match="closed"):
        monitor.add(POSTS)


def test_it_resumes_its_folder_whether_it_was_closed_or_dropped(whole, tmp_path):
    with topicstorm.Monitor(window="1h", out=tmp_path) as monitor:
        monitor.add(POSTS[:200])
        with pytest.raises(topicstorm.UsageError, match="another run"):
            topicstorm.Monitor(out=tmp_path)
    topicstorm.Monitor(out=tmp_path).add(POSTS[200:380])
    assert_files_agree(tmp_path)
    with topicstorm.Monitor(out=tmp_path) as monitor:
        monitor.add(POSTS[380:])
    assert (mined(monitor.results), receipt(monitor.results)) == (mined(whole), receipt(whole))


def test_a_bad_record_stops_nothing_and_a_text_may_come_twice():
    with topicstorm.Monitor(window="3660d") as monitor:
        for posts in ([{"colour": "red"}], ["Good morning"], ["Good morning"]):
            monitor.add(posts)
        with pytest.raises(topicstorm.UsageError, match="Give a list"):
            monitor.add("Good morning")
    assert receipt(monitor.results) == {"used": 2, "duplicate": 0, "skipped": 0, "rejected": 1, "late": 0}
