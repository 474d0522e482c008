"""What an analyst sees of one window."""

import random
from collections import Counter

import pytest

from tests.mining.stories import EVERYDAY, chatter, mine, stories, tell
from topicstorm.sources.generated import STORIES

FOUR = "storm strike final museum"


@pytest.mark.parametrize("count", [2, 5, 12])
@pytest.mark.parametrize("posts", [25, 400])
def test_the_count_is_found_from_the_data(count, posts):
    (window,) = mine([stories(" ".join(list(STORIES)[:count]), posts)])
    leaders = [
        Counter(window.assigned[start : start + posts]).most_common(1)[0]
        for start in range(0, count * posts, posts)
    ]
    assert len({topic for topic, _ in leaders} - {None}) == len(window.topics) == count
    assert min(share for _, share in leaders) >= 0.95 * posts


@pytest.mark.parametrize("count", [1, 3, 4, 9])
def test_a_given_count_is_kept(count):
    (window,) = mine([stories(FOUR)], topics=count)
    assert len(window.topics) == count


def test_more_topics_than_the_posts_can_fill_gives_fewer():
    (window,) = mine([stories(FOUR, 10)], topics=1000)
    assert 4 <= len(window.topics) <= 20


def test_a_topic_has_a_name_words_phrases_hashtags_and_three_different_examples():
    texts = stories(FOUR)
    (window,) = mine([texts], keywords=7)
    strike = window.about("railway")
    assert "#RailStrike" in strike.name
    assert len(strike.name) <= 44
    assert len(strike.words) == 7
    assert set(strike.words) <= set(STORIES["strike"].words.replace("_", " ").split())
    assert "picket line" in strike.phrases
    assert strike.hashtags == ["railstrike"]
    assert len({example.text for example in strike.examples} & set(tell("strike"))) == 3


def test_a_word_is_shown_once_in_its_commonest_spelling():
    forms = ["printers"] * 5 + ["printer", "Printer"]
    texts = [f"{forms[index % 7]} toner jam {word}" for index, word in enumerate(EVERYDAY[:70])]
    (window,) = mine([texts + stories(FOUR)])
    assert [word for word in window.about("toner").words if "print" in word.lower()] == ["printers"]


def test_an_emoji_names_no_topic_that_has_words():
    (window,) = mine([[f"🔥 {text}" for text in tell("heat")] + stories(FOUR)])
    assert "🔥" in window.about("heatwave").words
    assert "🔥" not in window.about("heatwave").name


def test_chatter_is_left_unassigned():
    (window,) = mine([chatter(200) + stories(FOUR)])
    assert len(window.topics) == 4
    assert window.assigned[:200].count(None) >= 190
    assert window.assigned[200:].count(None) <= 3


@pytest.mark.parametrize("first", [0, 3, 6])
def test_chatter_alone_has_next_to_no_topics_and_no_news(first):
    for window in mine([chatter(1000, first + seed) for seed in range(3)]):
        assert window.assigned.count(None) >= 960 and not window.news


@pytest.mark.parametrize(
    "collected_by",
    [["Harbourton"], ["#Harbourton", "harbourton"], ["#AliVsFrazier", "#FrazierAli", "#Ali #Frazier"]],
)
def test_the_word_that_the_stream_was_collected_by_names_no_topic(collected_by):
    rng = random.Random(0)
    windows = [
        [f"{rng.choice(collected_by)} {text}" for text in stories(FOUR, seed=seed)] for seed in range(3)
    ]
    for window in mine(windows):
        assert len(window.topics) == 4
        shown = " ".join(f"{topic.name} {topic.words}" for topic in window.topics).lower()
        assert not any(word in shown for word in ("harbourton", "frazier"))


def test_a_story_that_takes_over_the_stream_is_one_topic_and_keeps_its_name():
    burst = [f"Riverton {text}" for text in tell("flood", 2000)]
    _, window, later = mine([stories(FOUR), stories(FOUR, seed=1) + burst, stories(FOUR, seed=2) + burst])
    assert (window.changes, later.changes) == (["birth"], [])
    for topic in (window.topics[0], later.topics[0]):
        assert "Riverton" in topic.name and topic.posts > 1950


def test_one_text_repeated_ten_thousand_times_takes_over_nothing():
    spam = [f"RT @fan{n}: Win a prize, claim it now #Giveaway https://t.co/{n}" for n in range(10_000)]
    (plain,), (flooded,) = mine([stories(FOUR)]), mine([stories(FOUR) + spam])
    assert sorted(topic.hashtags for topic in flooded.topics) == sorted(
        topic.hashtags for topic in plain.topics
    )
    assert set(flooded.assigned[-10_000:]) == {None}


def test_posts_texts_and_authors_are_counted_side_by_side():
    told = sorted(set(tell("strike")))
    copies = [{"text": text, "author": f"a{index % 7}"} for index, text in enumerate(told + told[:1] * 500)]
    (window,) = mine([copies + stories("storm final museum")])
    strike = window.about("railway")
    assert (strike.posts, strike.texts, strike.authors) == (len(told) + 500, len(told), 7)
    assert len(set(window.assigned[len(told) : len(copies)]) | {window.assigned[0]}) == 1


def test_a_new_hashtag_leads_a_topic_in_its_first_window():
    fresh = [f"#zorblax {text}" for text in tell("heat")]
    _, window = mine([stories(FOUR), stories(FOUR, seed=1) + fresh])
    assert window.about("zorblax").words[0] == "#zorblax"


def test_a_name_ties_one_story_told_in_two_languages():
    rng = random.Random(0)
    english = "earthquake coast magnitude killed rubble rescuers tremor collapsed".split()
    spanish = "terremoto muertos heridos sacude fuerte grados escombros temblor".split()
    texts = [f"the {' '.join(rng.sample(english, 3))} in Guatemala {rng.choice(EVERYDAY)}" for _ in range(60)]
    texts += [
        f"el {' '.join(rng.sample(spanish, 3))} de los que en Guatemala {rng.choice(EVERYDAY)}"
        for _ in range(60)
    ]
    (window,) = mine([texts + stories(FOUR + " heat bridge budget marathon")])
    assert set(window.assigned[:120]) == {window.about("Guatemala").topic}
    assert window.about("Guatemala").words.count("Guatemala") == 1


@pytest.mark.parametrize("muted", [["railways", "#RailStrike"], ["RAILWAY", "railstrike"]])
def test_muted_words_and_hashtags_are_left_out(muted):
    (window,) = mine([stories(FOUR)], muted=muted)
    strike = window.about("union")
    assert "rail" not in f"{strike.name} {strike.words} {strike.phrases} {strike.hashtags}".lower()
    assert len(window.topics) == 4


def test_muting_all_of_a_storys_words_removes_its_topic():
    (window,) = mine([stories(FOUR)], muted=STORIES["storm"].words.replace("_", " ").split())
    assert len(window.topics) == 3


@pytest.mark.parametrize(
    "texts",
    [stories(FOUR, 4), ["the same words again"] * 500, ["", "the", "https://t.co/x"] * 50, EVERYDAY[:50]],
)
def test_too_few_texts_or_shared_words_make_a_thin_window(texts):
    assert mine([texts]) == [None]


@pytest.mark.parametrize("phrase", ["Tree of Life Synagogue", "Rolls-Royce"])
def test_a_phrase_keeps_what_joins_its_words(phrase):
    texts = [f"{phrase}: {text}" for text in tell("museum")]
    (window,) = mine([texts + stories("flood final strike")])
    assert phrase in window.about("museum").name
