import json
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import topicstorm
from tests.support import records
from topicstorm.settings import Task
from topicstorm.sources.task_options import parse_settings
from topicstorm.spans import in_zone, window_end, window_index, window_start, window_starts

ZONES = ["UTC", "Europe/Paris", "America/Havana", "America/Sao_Paulo", "Australia/Lord_Howe", "Pacific/Apia"]
LENGTHS = ["90s", "1h", "90m", "6h", "1d", "7d", "1w", "2w", "1mo", "3mo"]


def task_of(window, zone=None, **others):
    return Task(**parse_settings({"window": window, "window_zone": zone, **others}))


def seconds(text):
    return int(datetime.fromisoformat(text).timestamp())


@pytest.mark.parametrize(
    ("window", "zone", "time", "start", "hours"),
    [
        ("1w", None, "2024-01-07T23:59Z", "2024-01-01T00:00Z", 168),
        ("7d", None, "2024-01-07T23:59Z", "2024-01-04T00:00Z", 168),
        ("1mo", None, "2024-02-29T23:59Z", "2024-02-01T00:00Z", 29 * 24),
        ("3mo", None, "1969-12-31T23:59Z", "1969-10-01T00:00Z", 92 * 24),
        ("1mo", "europe/paris", "2024-02-29T23:30Z", "2024-03-01T00:00+01:00", 31 * 24 - 1),
        ("1w", "America/New_York", "2024-11-04T04:59Z", "2024-10-28T00:00-04:00", 169),
        ("1d", "Europe/Paris", "2024-03-31T12:00Z", "2024-03-31T00:00+01:00", 23),
        ("1d", "Europe/Paris", "2024-10-27T22:59Z", "2024-10-27T00:00+02:00", 25),
        ("6h", "Europe/Paris", "2024-10-27T04:30Z", "2024-10-27T00:00+02:00", 7),
        ("1h", "Europe/Paris", "2024-10-27T01:30Z", "2024-10-27T02:00+01:00", 1),
        ("1h", "Asia/Kolkata", "2024-06-01T00:00Z", "2024-06-01T05:00+05:30", 1),
        ("1d", "America/Sao_Paulo", "2018-11-04T12:00Z", "2018-11-04T01:00-02:00", 23),  # It had no midnight.
        ("1d", "America/Havana", "2024-11-03T05:30Z", "2024-11-03T00:00-04:00", 25),  # It had two.
    ],
)
def test_a_window_follows_the_calendar(window, zone, time, start, hours):
    task = task_of(window, zone)
    assert window_start(task, 1000 * seconds(time)) == seconds(start)
    assert window_end(task, seconds(start)) == seconds(start) + 3600 * hours
    assert task.window_length == window


@given(st.sampled_from(LENGTHS), st.sampled_from(ZONES), st.integers(-(10**9), 2 * 10**9))
@example("1d", "Pacific/Apia", seconds("2011-12-28T00:00Z"))  # It skipped the 30th.
@example("90m", "Europe/Paris", seconds("2024-10-26T00:00Z"))
@example("90m", "Europe/Paris", seconds("2024-03-30T00:00Z"))
def test_windows_leave_no_gap_and_do_not_overlap(window, zone, first):
    task = task_of(window).replace(window_zone=zone)
    times = first + np.arange(300) * (task.window_seconds // 7)
    starts = window_starts(task, 1000 * times[::-1])[::-1].tolist()
    assert all(start <= time < window_end(task, start) for start, time in zip(starts, times, strict=True))
    assert all(window_end(task, one) == other for one, other in pairwise(sorted(set(starts))))
    assert [window_start(task, 1000 * start) for start in starts] == starts


def test_months_are_numbered_one_by_one():
    task = task_of("1mo", "Asia/Tokyo")
    firsts = [int(datetime(2024, month, 1, tzinfo=task.zone).timestamp()) for month in range(1, 13)]
    assert [window_index(task, first) for first in firsts] == list(range(648, 660))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"window": "1M"}, "1m for minutes, or 1mo for months"),
        ({"window": "0w"}, "1w or 1mo"),
        ({"window": "123mo"}, "1w or 1mo"),
        ({"lateness": "1mo"}, "lateness is '1mo'"),
        ({"window_zone": "Tokio"}, "such as Asia/Tokyo"),
        ({"window_zone": "../UTC"}, "IANA name"),
    ],
)
def test_a_wrong_window_is_refused_with_a_remedy(settings, message):
    with pytest.raises(topicstorm.UsageError, match=message):
        parse_settings(settings)


def test_a_start_is_read_in_the_zone():
    assert task_of("1d", "Europe/Paris", start="2024-07-01").start == seconds("2024-06-30T22:00Z")


def spread(days):
    """Generated posts, evenly over so many days from the start of 2024."""
    posts, first = list(map(json.loads, records(12, 300))), datetime(2024, 1, 1, tzinfo=UTC)
    step = timedelta(days=days) / len(posts)
    return [post | {"created_at": (first + number * step).isoformat()} for number, post in enumerate(posts)]


def test_a_year_of_posts_gets_calendar_months_in_the_zone(tmp_path):
    posts = spread(365)
    results = topicstorm.run(posts, window_zone="Europe/Paris", out=tmp_path)
    task, windows = results.summary().task, results.windows()
    assert task.window_length == "1mo"
    assert [f"{in_zone(task, window.start):%m-%d %R}" for window in windows] == [
        f"{month:02}-01 00:00" for month in range(1, 13)
    ]
    assert all(one.end == other.window for one, other in pairwise(windows))
    with pytest.raises(topicstorm.UsageError, match="--window 1mo, not 30d"):
        topicstorm.run(posts, window="30d", out=tmp_path, resume=True)
