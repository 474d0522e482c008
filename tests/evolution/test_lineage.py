"""What changed between windows, from posts to events."""

import json
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.mining.stories import chatter, mine, schedule, stories, tell
from tests.support import records
from topicstorm.mining import groups
from topicstorm.sources.generated import SCHEDULE, STORIES

BACKDROP = "final museum election"


def only(window, kind):
    (event,) = (event for event in window.events if event.kind == kind)
    return event


def test_a_steady_stream_has_only_continuations():
    windows = mine(
        [stories(f"{BACKDROP} storm strike", seed=seed) + chatter(150, seed) for seed in range(12)]
    )
    assert [window.changes for window in windows[1:]] == [[]] * 11
    assert {window.about("railway").topic for window in windows} == {windows[0].about("railway").topic}


def test_a_birth_takes_a_new_id_and_a_death_is_in_the_first_window_without_the_topic():
    first, second = mine(schedule(f"{BACKDROP} storm", f"{BACKDROP} strike"))
    assert second.changes == ["birth", "death"]
    assert only(second, "death").sources == [first.about("storm").topic]
    assert only(second, "birth").targets == [second.about("railway").topic] == ["t5"]


@pytest.mark.parametrize(("larger", "smaller"), [("storm", "outage"), ("outage", "storm")])
def test_the_largest_part_keeps_the_id_through_a_merge_and_a_split(larger, smaller):
    apart = [
        stories(BACKDROP, seed=seed) + tell(larger, 120, seed) + tell(smaller, 60, seed) for seed in (0, 2)
    ]
    before, merged, after = mine([apart[0], stories(f"{BACKDROP} storm+outage", seed=1), apart[1]])
    kept, lost = before.assigned[240], before.assigned[-1]
    assert (merged.changes, after.changes) == (["merge"], ["split"])
    assert (set(only(merged, "merge").sources), only(merged, "merge").targets) == ({kept, lost}, [kept])
    assert only(after, "split").sources == [kept] == [after.assigned[240]]


def test_a_story_that_returns_is_a_birth_under_its_old_id():
    first, *_, last = mine(
        schedule(f"{BACKDROP} storm", BACKDROP, f"{BACKDROP} heat", f"{BACKDROP} heat storm")
    )
    assert last.changes == ["birth"]
    assert only(last, "birth").targets == [first.about("storm").topic]
    assert only(last, "birth").returning


def test_a_lull_is_thin_and_no_death():
    plots = f"{BACKDROP} storm strike"
    _, lull, after = mine([stories(plots), stories(plots, 3, 1), stories(plots, seed=2)])
    assert lull is None
    assert after.changes == []


def test_a_drop_in_volume_is_no_change():
    plots = f"{BACKDROP} storm strike"
    windows = mine([stories(plots, 200), *(stories(plots, 8, seed) for seed in range(1, 5))])
    assert [window.changes for window in windows[1:]] == [[]] * 4


def test_a_story_with_five_posts_a_window_is_found_and_is_no_news():
    windows = mine([stories("storm strike final", 5, seed) for seed in range(8)])
    assert [len(window.topics) for window in windows[3:]] == [3] * 5
    assert [window.news for window in windows if window] == [[]] * 6


@pytest.mark.parametrize("posts", [200, 1000])
def test_the_demo_shows_its_schedule_and_nothing_else(posts):
    plans = [{frozenset(plot.split("+")) for plot in plots.split()} for plots in [*SCHEDULE, SCHEDULE[0]]]
    texts = [json.loads(line)["text"] for line in records(len(plans), posts)]
    windows = mine([texts[start : start + posts] for start in range(0, len(texts), posts)])
    seen = Counter()
    for (before, after), window in zip(pairwise(plans), windows[1:], strict=True):
        planned = ["birth" for plot in after if not any(plot & other for other in before)]
        planned += ["death" for plot in before if not any(plot & other for other in after)]
        planned += ["merge" for plot in after if any(other < plot for other in before)]
        planned += ["split" for plot in before if any(other < plot for other in after)]
        assert window.news == sorted(planned)
        seen.update(planned)
    assert min(seen[kind] for kind in ("birth", "death", "merge", "split")) >= 3


plots = st.lists(st.sampled_from(list(STORIES)[:5]), min_size=1, max_size=3, unique=True).map("+".join)
plans = st.lists(
    st.tuples(st.lists(plots, max_size=4).map(" ".join), st.sampled_from([5, 30, 60])), min_size=2, max_size=5
)


@settings(max_examples=25)
@given(plans, st.sampled_from(["lineage", "association"]), st.none() | st.integers(2, 8))
def test_events_account_for_exactly_the_topics_of_both_windows(plan, tracker, topics):
    texts = [stories(plot, count, seed) + chatter(10, seed) for seed, (plot, count) in enumerate(plan)]
    before, ever = set(), set()
    for window in filter(None, mine(texts, tracker=tracker, topics=topics)):
        now = {topic.topic for topic in window.topics}
        assert len(now) == len(window.topics)
        sources = [topic for event in window.events for topic in event.sources]
        targets = [topic for event in window.events for topic in event.targets]
        assert (set(sources), set(targets)) == (before, now)
        if tracker == "lineage":  # The published filter lets a topic split and merge at once.
            assert (len(sources), len(targets)) == (len(before), len(now))
        for event in window.events:
            shape = min(len(event.sources), 2), min(len(event.targets), 2)
            assert (
                shape
                == {
                    "birth": (0, 1),
                    "death": (1, 0),
                    "continuation": (1, 1),
                    "merge": (2, 1),
                    "split": (1, 2),
                }[event.kind]
            )
            if tracker == "lineage":
                assert len(set(event.sources) & set(event.targets)) == (event.kind not in ("birth", "death"))
                assert not (set(event.targets) - set(event.sources)) & before
            if event.kind == "birth":
                assert event.returning == (event.targets[0] in ever)
        before, ever = now, ever | now


def test_a_story_that_splits_off_again_takes_back_its_id():
    windows = schedule(*(f"{BACKDROP} {plot}" for plot in ("storm outage", "storm+outage", "storm outage")))
    larger = tell("storm", 30, seed=9)
    apart, joined, again = mine([windows[0] + larger, windows[1], windows[2] + larger])
    assert (joined.changes, again.changes) == (["merge"], ["split"])
    assert {topic.topic for topic in again.topics} == {topic.topic for topic in apart.topics}


def test_a_merge_and_a_split_are_found_where_the_graph_holds_only_some_of_the_texts(monkeypatch):
    monkeypatch.setattr(groups, "LATER_GRAPH", 250)
    plots = ("storm outage", "storm+outage", "storm outage")
    windows = mine([stories(f"{BACKDROP} {plot}", 200, seed) for seed, plot in enumerate(plots)])
    assert [window.news for window in windows[1:]] == [["merge"], ["split"]]
