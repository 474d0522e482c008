import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from topicstorm.core.errors import UsageError
from topicstorm.store.search import Search, parse_group
from topicstorm.text.clean import clean

TEXTS = [
    "ICE raided a home",
    "A slice of justice, and #AbolishICE",
    "Voters voted: the Supreme Court’s ruling on #COVID19",
    "The court is supreme, and voting is safe #covid",
    "Las inundaciones siguen",
    "東京で地震がありました",
    "Price (1+1) for @someone",
    None,
]
POSTS = pl.DataFrame(
    {
        "number": range(8),
        "text": TEXTS,
        "lang": [None, "en", "en", None, "es-MX", None, "", None],
        "topic": ["t9", "t93", None, "t93", None, None, None, "t93"],
        "class": ["a", "a", "b", "b", None, None, None, None],
        "corrected": [None, "b", None, None, None, None, None, None],
        "groups": [["x", "y"], ["y", "x"], ["x", None], *[None] * 5],
    }
).pipe(lambda posts: posts.with_columns(clean(posts.with_columns(pl.col("text").fill_null("")))["hashtags"]))


@pytest.mark.parametrize(
    ("search", "numbers"),
    [
        (Search("ICE"), [0]),
        (Search("raid homes"), [0]),
        (Search("votes"), [2, 3]),
        (Search('"voting"'), [3]),
        (Search('"supreme court"'), [2]),
        (Search("“supreme  court's"), [2]),
        (Search("supreme court"), [2, 3]),
        (Search("#covid"), [3]),
        (Search("covid"), [3]),
        (Search("T93"), [1, 3, 7]),
        (Search("inundación"), [4]),
        (Search("地震"), [5]),
        (Search("(1+1) @someone"), [6]),
        (Search(".*"), []),
        (Search(label="b"), [1, 2, 3]),
        (Search("court", label="b", group=(0, "x")), [2]),
        (Search(group=(1, "x")), [1]),
    ],
)
def test_what_a_search_finds(search, numbers):
    assert search.keep(POSTS["number", *search.columns()])["number"].to_list() == numbers


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters='"“”„#＃'), max_size=20))
@example("İstanbul Straße ﬁre")
def test_a_post_is_found_by_its_own_text(text):
    posts = POSTS.head(1).with_columns(text=pl.lit(text))
    assert len(Search(text).keep(posts)) == len(Search(f'"{text}"').keep(posts)) == 1


def test_a_group_is_of_one_of_the_tasks_columns():
    assert parse_group("mood=a=b", ["airline", "mood"]) == (1, "a=b")
    with pytest.raises(UsageError, match="Its columns are airline"):
        parse_group("mood=bad", ["airline"])
