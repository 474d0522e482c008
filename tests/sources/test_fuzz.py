"""Whatever the bytes, a reader gives posts, rejections or a message."""

import json
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sources.test_files import FORMS, table
from topicstorm import UsageError
from topicstorm.posts import READ
from topicstorm.sources.ontology import parse_ontology
from topicstorm.sources.records import parse_records

KEYS = (
    "text id id_str created_at label user data includes tweet delete status did time_us commit record "
    "content account event payload reblog entities hashtags tags renderedContent retweeted_status posts date"
).split()
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12)


def objects(values):
    return st.dictionaries(st.sampled_from(KEYS), values, max_size=5)


VALUES = st.recursive(SCALARS, lambda one: st.lists(one, max_size=2) | objects(one), max_leaves=8)


@settings(max_examples=400)
@given(st.lists(objects(VALUES).map(lambda value: json.dumps(value).encode()) | st.binary(), max_size=4))
def test_every_record_is_accounted_for(records):
    batch = parse_records(records, str)
    assert batch.posts.schema == READ
    assert len(batch.posts) + batch.skipped + len(batch.rejections) >= len(records)


@settings(max_examples=400)
@given(st.sampled_from(list(FORMS)), st.floats(0, 1), st.integers(0, 30), st.binary(max_size=4))
def test_a_damaged_file_never_crashes_a_reader(read, form, where, lost, inserted):
    whole = FORMS[form].encode() if isinstance(FORMS[form], str) else FORMS[form]
    cut = int(where * len(whole))
    with suppress(UsageError):
        assert read(whole[:cut] + inserted + whole[cut + lost :]).posts.schema == READ


@settings(max_examples=200)
@given(st.lists(st.text(st.sampled_from('ab ,;\t"\n\r#é'), max_size=20).map("x{}".format), min_size=1))
def test_any_text_survives_csv(read, texts):
    found = read(table([["id", "text"], *enumerate(texts)]), "posts.csv")
    assert found.column("text") == texts


@settings(max_examples=300)
@given(st.text(st.sampled_from("ab#:,-[]{}\"'&* \t\n!|"), max_size=30))
def test_any_ontology_gives_seeds_or_a_message(text):
    with suppress(UsageError):
        assert all(seeds and all(seeds) for seeds in parse_ontology(text).values())
