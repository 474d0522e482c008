import gzip
import json
import unicodedata

import pytest
import stopwordsiso
import yaml
from hypothesis import given
from hypothesis import strategies as st

import topicstorm
from tests.support import cleaned, shared
from topicstorm.text import clean as cleaner
from topicstorm.text.tokens import fold

FAMILY, FLAG, THUMB = "👨‍👩‍👧‍👦", "🇧🇷", "👍🏽"


def first(column, text, **fields):
    return cleaned({"text": text, **fields})[column][0].to_list()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("RT @ana: The explosion &amp; fire https://t.co/x", ["explosion", "fire"]),
        ("!!!@adam floods www.example.org/a", ["floods"]),
        ("#PrayForBoston", ["#PrayForBoston", "Pray", "Boston"]),
        ("#Trump2016", ["#Trump2016", "Trump"]),
        (f"{FAMILY}{FLAG}{THUMB}#goal", [FAMILY, FLAG, THUMB, "#goal", "goal"]),
        ("हिन्दी भाषा की किताब", ["हिन्दी", "भाषा", "किताब"]),
        ("زلزال في المدينة", ["زلزال", "المدينة"]),
        ("کتاب‌ها در دانشگاه", ["کتاب‌ها", "دانشگاه"]),
        ("Наводнение в городе", ["Наводнение", "городе"]),
        ("El terremoto de la ciudad y los niños", ["terremoto", "ciudad", "niños"]),
        ("東京で地震がありました", ["東京", "地震"]),
        ("北京的地震和洪水", ["北京", "地震", "洪水"]),
        ("รัฐบาลและประชาชน", ["รัฐบาล", "ประชาชน"]),
    ],
)
def test_words(text, words):
    assert first("words", text) == words


@pytest.mark.parametrize(
    ("text", "hashtags"),
    [
        ("＃ｈａｓｈｔａｇ１２３ #Straße #STRASSE", ["hashtag123", "strasse"]),
        ("#16 a#b http://example.org/#top #️⃣ &#35;", []),
        ("#کتاب‌ها #ශ්‍රී", ["کتاب‌ها", "ශ්‍රී"]),
        ("#cafe\u0301.", ["café"]),
    ],
)
def test_hashtags(text, hashtags):
    assert first("hashtags", text) == hashtags


def test_twitters_conformance_cases():
    tests = yaml.safe_load(shared("formats/twitter_text_extract.yml").read_text("utf-8"))["tests"]
    cases = [case for name in tests if name.startswith("hashtags") for case in tests[name]]
    assert len(cases) > 50
    for case in cases:
        expected = [fold(tag if isinstance(tag, str) else tag["hashtag"]) for tag in case["expected"]]
        assert first("hashtags", case["text"]) == list(dict.fromkeys(expected)), case["description"]


def test_stems_and_stop_words_follow_each_posts_language():
    assert first("terms", "flooding") == first("terms", "Floods")
    assert first("terms", "inundaciones", lang="es") == first("terms", "la inundación de los que")
    assert first("words", "they die") == ["die"]
    assert first("words", "die Flut und der Regen") == ["Flut", "Regen"]


def test_entities_are_replaced_once():
    assert cleaned("R&amp;D &amp;amp; ?a=1&copy=2")["text"][0] == "R&D &amp; ?a=1&copy=2"


def test_copies_share_a_fingerprint():
    posts = cleaned(
        "The river is rising!", "RT @ana: the river is rising https://t.co/1", "The river is falling"
    )
    assert posts["fingerprint"].is_duplicated().to_list() == [True, True, False]


@pytest.mark.parametrize(
    "unit", ["a.", "!", "http://a(", "a-", "#a", "@", "&", "<a ", "é\u0301", "ア", "ก", "👨‍"]
)
def test_a_long_repetition_is_no_trap(unit):
    """With backtracking or a quadratic step, these would outlast CI."""
    assert len(cleaned("http://a" + unit * 100_000, unit * 100_000)) == 2


@given(
    st.lists(
        st.text() | st.text(st.sampled_from("aé#＃@ _'’ß東のア한ก\u200d\ufe0f\u20e3👍1İ")),
        min_size=1,
        max_size=5,
    )
)
def test_a_posts_terms_depend_on_that_post_alone(texts):
    columns = ("terms", "words", "hashtags", "fingerprint")
    together = cleaned(*texts).select(columns).rows()
    cleaner._idle_lexicons.clear()
    assert [cleaned(text).select(columns).row(0) for text in reversed(texts)][::-1] == together


@pytest.mark.parametrize("language", ["es", "ja"])
def test_no_function_word_leads_a_topic_of_real_posts(language):
    with gzip.open(shared(f"data/xtopic_{language}.jsonl.gz")) as lines:
        (window,) = topicstorm.run([json.loads(line)["text"] for line in lines], topics=12).windows()
    leading = {word.lower() for topic in window.topics for word in topic.words[:5]}
    short = {word for word in stopwordsiso.stopwords(language) if len(word) <= 3} - {"fin", "mal"}  # Nouns.
    assert len(window.topics) >= 5 and not leading & short
    stems = {word.removeprefix("お") or word for word in leading}  # The honorific of a noun, as in お腹.
    assert not any("HIRAGANA" in unicodedata.name(stem[0]) for stem in stems)
