from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from topicstorm.engine.admission import SeenPosts
from topicstorm.mining import window as mining
from topicstorm.settings import Task, format_duration, parse_duration
from topicstorm.windows import sample
from topicstorm.windows.clock import CLOCK_POSTS, PartitionClock, ended_windows, stream_time
from topicstorm.windows.sizing import choose_window

NOW = 10**12


def keyed(keys):
    return pl.DataFrame({"key": np.array(keys, np.uint64)})


@given(st.lists(st.lists(st.integers(0, 60), max_size=20), max_size=20))
def test_each_key_passes_once_in_its_first_place(batches):
    seen, passed = SeenPosts(), []
    for batch in batches:
        fresh = seen.drop_duplicates(keyed(batch))["key"]
        seen.add(fresh.to_numpy())
        passed += fresh.to_list()
    assert passed == list(dict.fromkeys(key for batch in batches for key in batch))


def test_the_latest_keys_are_remembered_and_the_oldest_forgotten():
    seen = SeenPosts(limit=800)
    for keys in np.arange(10_000, dtype=np.uint64).reshape(-1, 25):
        seen.add(keys)
    assert seen.drop_duplicates(keyed(range(9200, 10_000))).is_empty()
    assert len(seen.drop_duplicates(keyed(range(8800)))) == 8800


@given(st.lists(st.integers(-NOW, 5 * NOW), max_size=CLOCK_POSTS // 2), st.randoms())
def test_a_minority_of_absurd_times_cannot_move_a_clock(absurd, random):
    times = [*absurd, *range(1000, 1000 + CLOCK_POSTS - len(absurd))]
    random.shuffle(times)
    assert 1000 <= PartitionClock().advanced(times, NOW).time < 1000 + CLOCK_POSTS


def test_a_stream_is_as_far_as_its_slowest_partition_that_has_more_to_read():
    clocks = {
        key: PartitionClock().advanced([time] * CLOCK_POSTS, NOW) for key, time in enumerate((100, 900))
    }
    later = NOW + 60_000
    assert stream_time(clocks, set(), later) == 100
    assert stream_time(clocks, {0}, later) == 900
    assert stream_time(clocks, {0, 1}, later) == 900 + 60_000
    assert stream_time(clocks | {2: PartitionClock()}, set(), later) is None


@pytest.mark.parametrize(("length", "grace"), [(60, 6), (86400, 60)])
def test_a_window_ends_after_its_grace(length, grace):
    task, end = Task(window_seconds=length), (length + grace) * 1000
    assert [ended_windows(task, [0, length], time) for time in (end - 1, end)] == [[], [0]]


@pytest.mark.parametrize(
    ("minutes", "posts_a_minute", "expected"),
    [(10, 20_000, "1m"), (70, 300, "5m"), (45 * 1440, 2, "1d"), (365 * 1440, 1, "1w")],
)
def test_the_chosen_window_is_full_enough_and_not_too_many(minutes, posts_a_minute, expected):
    assert choose_window(Task(), dict.fromkeys(range(minutes), posts_a_minute)).window_length == expected


@given(st.lists(st.lists(st.integers(0, 60), min_size=1, max_size=20), min_size=1, max_size=12))
def test_a_running_sample_is_the_sample_of_all_its_posts(batches):
    parts = [
        keyed(batch).select(fingerprint="key", time=-number, id=pl.int_range(pl.len()).cast(pl.String))
        for number, batch in enumerate(batches)
    ]
    with patch.object(mining, "SAMPLE_SIZE", 5), patch.object(sample, "SAMPLE_SIZE", 5):
        running = sample.RunningSample()
        for part in parts:
            running.add(part)
        assert running.draw().equals(mining.draw_sample(pl.concat(parts)))


@given(st.integers(1, 10**8))
def test_a_duration_is_read_as_it_is_written(seconds):
    assert parse_duration(format_duration(seconds)) == seconds
