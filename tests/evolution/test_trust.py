"""What is reported as a change is one, and a story stays what it was."""

import random

import pytest

from tests.mining.stories import EVERYDAY, chatter, mine, stories, tell
from topicstorm.sources.generated import STORIES

BACKDROP = "final museum election strike"


@pytest.mark.parametrize(("topics", "steady"), [(None, 0.9), (10, 0.85)])
def test_posts_dealt_into_windows_at_random_raise_no_alarm(topics, steady):
    sizes = (900, 700, 500, 400, 300, 200, 150, 100, 80, 60, 50, 40)
    texts = [text for plot, size in zip(STORIES, sizes, strict=True) for text in tell(plot, size)]
    texts += chatter(1300)
    random.Random(0).shuffle(texts)
    windows = mine([texts[start::12] for start in range(12)], topics=topics)
    assert [window.window.changes for window in windows] == [[]] * 12
    kinds = [event.kind for window in windows[4:] for event in window.events]
    assert kinds.count("continuation") >= steady * len(kinds) > 70


def test_an_id_does_not_follow_a_chain_of_small_steps_to_another_story():
    rng, words = random.Random(0), EVERYDAY[:36]
    steps = [[" ".join(rng.sample(words[at : at + 12], 5)) for _ in range(80)] for at in range(0, 25, 2)]
    first, *_, last = mine([texts + stories(BACKDROP, seed=seed) for seed, texts in enumerate(steps)])
    assert len(began := set(first.assigned[:80])) == 1
    assert last.assigned[:80].count(None) < 10 and began.isdisjoint(last.assigned)


def test_a_story_that_resembles_an_earlier_one_but_has_another_name_takes_a_new_id():
    def told(town, seed):
        return [f"{text} in {town}" for text in tell("flood", seed=seed)] + stories(BACKDROP, seed=seed)

    first, second, third = mine([told("Riverton", 0), told("Riverton", 1), told("Eastwick", 2)])
    assert first.about("Riverton").topic == second.about("Riverton").topic != third.about("Eastwick").topic
    assert third.changes == ["birth", "death"] and "birth" in third.news


def test_each_change_has_its_numbers_and_the_largest_ranks_first():
    quiet = [stories(f"{BACKDROP} heat", seed=seed) for seed in range(3)]
    busy = stories(BACKDROP, seed=3) + tell("strike", 240, 9) + tell("flood", 40)
    surge, birth, death = mine([*quiet, busy])[-1].window.changes
    assert (surge.rank, birth.rank, death.rank, birth.kind, death.kind) == (1, 2, 3, "birth", "death")
    assert [change.evidence.text for change in (surge, birth, death)] == [
        "20% of posts before, 53% now",
        "0% of posts before, 7% now",
        "19% of posts before, 0% now",
    ]


def test_a_given_count_holds_as_stories_come_and_go():
    plots = (BACKDROP, BACKDROP, "final museum election flood", "final museum flood")
    windows = mine(
        [stories(told, seed=seed) + chatter(100, seed) for seed, told in enumerate(plots)], topics=4
    )
    assert [len(window.topics) for window in windows] == [4] * 4
    assert sorted(windows[2].news) == ["birth", "death"] and windows[3].news == ["death"]
    assert len({window.about("museum").topic for window in windows}) == 1


def test_a_busier_stream_is_no_surge():
    windows = mine([stories(BACKDROP, count, seed) for seed, count in enumerate((60, 60, 60, 300))])
    assert windows[-1].window.changes == []


def test_a_story_has_one_name_and_a_headline_and_each_post_a_fit():
    windows = mine([stories(BACKDROP, 30, seed) for seed in range(5)])
    assert len({(topic.topic, topic.name) for window in windows for topic in window.topics}) == 4
    assert windows[-1].about("railway").headline.text in tell("strike", 30, 4)
    assert 0.2 < windows[-1].model.sampled.fits.min() < windows[-1].model.sampled.fits.max() < 1


def test_near_copies_that_fill_the_stream_from_its_start_are_one_topic_beside_the_rest():
    rng = random.Random(0)

    def flood():
        return [
            f"Claim free crypto bonus tokens wallet giveaway {' '.join(rng.sample(EVERYDAY, 2))}"
            for _ in range(2000)
        ]

    for window in mine([flood() + stories(BACKDROP, seed=seed) for seed in range(2)]):
        assert len(window.topics) == 5
        assert window.assigned[:2000].count(window.about("crypto").topic) > 1950


def test_the_stories_of_a_subject_that_fills_the_stream_share_a_theme():
    def told(seed):
        return [f"{text} in Riverton" for text in stories("flood bridge budget", 200, seed)] + stories(
            BACKDROP, 50, seed
        )

    windows = mine([told(seed) for seed in range(3)])
    (theme,) = {
        (theme.theme, theme.name, *sorted(theme.topics)) for w in windows for theme in w.window.themes[:1]
    }
    assert theme[1:] == ("Riverton", *sorted(set(windows[-1].assigned[:600])))
    assert len(theme[2:]) == 3


def test_a_name_drops_a_word_that_only_the_first_day_used():
    first_day = [f"{text} on Thanksgiving" for text in tell("flood", 36)] + tell("flood", 44, 9)
    later = [stories(f"flood {BACKDROP}", seed=seed) for seed in range(1, 6)]
    windows = mine([first_day + stories(BACKDROP), *later])
    story = windows[0].about("Thanksgiving")
    first, *_, last = (
        topic.name for window in windows for topic in window.topics if topic.topic == story.topic
    )
    assert "Thanksgiving" in first and "Thanksgiving" not in last
    assert set(last.split(", ")) < set(first.split(", "))


def test_a_story_that_grows_to_be_the_background_does_not_end():
    def told(count, seed):
        rng = random.Random(seed)
        giant = [f"Riverton tornado {' '.join(rng.sample(EVERYDAY, 3))}" for _ in range(count)]
        return giant + stories(BACKDROP, seed=seed)

    sizes = (30, 30, 60, 120, 200, *[400] * 4)
    windows = mine([told(count, seed) for seed, count in enumerate(sizes)])
    story = windows[0].about("Riverton").topic
    assert [window.assigned[:400].count(story) > 300 for window in windows[5:]] == [True] * 4


def test_a_surge_that_goes_on_says_that_it_is_measured_from_its_start():
    sizes = (0, 0, 0, 240, 300)
    windows = mine(
        [stories(BACKDROP, seed=seed) + tell("strike", size, 9 + seed) for seed, size in enumerate(sizes)]
    )
    assert [surge.evidence.text for window in windows for surge in window.window.surges] == [
        "25% of posts before, 57% now",
        "25% of posts before it began, 61% now",
    ]


def test_a_story_does_not_merge_into_one_that_lacks_its_name():
    def told(seed):
        return [f"{text} in Riverton" for text in tell("flood", 160, seed)] + stories(
            f"bridge {BACKDROP}", seed=seed
        )

    *_, before, after = mine([told(0), told(1), stories(f"flood+bridge {BACKDROP}", seed=2)])
    merged = [story for event in after.events if event.kind == "merge" for story in event.sources]
    assert before.about("Riverton").topic not in merged
