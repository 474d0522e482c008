import csv

import pytest
from msgspec import json

from tests.told import write_told
from topicstorm.brief.compose import compose_brief
from topicstorm.brief.markdown import as_text
from topicstorm.cli import summary
from topicstorm.core.errors import UsageError
from topicstorm.results import Event
from topicstorm.web.tables import write_tables


def test_it_is_the_receipt_and_then_the_brief(tmp_path):
    results = write_told(tmp_path)
    shown = summary.summarize(results)
    assert shown.startswith("Read 200 records") and as_text(compose_brief(results)) in shown
    assert "- Flood (t1): 70 posts (35%)" in shown and "“The <b>levee</b> broke”" in shown


def test_a_continuation_from_format_1_is_no_news():
    assert not json.decode(b'{"kind": "continuation", "from": ["t1"], "to": ["t1"]}', type=Event).notable


def test_tables_have_the_news_and_replace_only_an_earlier_export(tmp_path):
    results, events = write_told(tmp_path / "results"), tmp_path / "events.csv"
    events.write_text("window,kind,from,to,mine\n")
    with pytest.raises(UsageError, match="not an export"):
        write_tables(results, tmp_path)
    events.write_text('"window","kind","from","to","similarity","returning"\r\n', "utf-8-sig")
    write_tables(results, tmp_path)

    def last(table, *columns):
        *_, row = csv.DictReader((tmp_path / f"{table}.csv").read_text("utf-8-sig").splitlines())
        return [row[column] for column in columns]

    assert last("events", "notable", "rank", "evidence") == ["True", "1", "0% of posts before, 20% now"]
    assert last("surges", "rank", "now", "words") == ["2", "0.6", "levee"]
    assert last("themes", "name", "topics") == ["Weather", "t1"]
    assert last("posts", "theme", "fit") == ["h1", "0.57"]
