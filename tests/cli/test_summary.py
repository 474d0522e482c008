import csv

import pytest
from msgspec import json

from tests.told import write_told
from topicstorm.cli import summary
from topicstorm.core.errors import UsageError
from topicstorm.results import Event
from topicstorm.web.tables import write_tables


def changes(results):
    shown = summary.summarize(results)
    return [" ".join(line.split()[2:]) for line in shown[shown.index("What changed") :].splitlines()[1:]]


def test_it_tells_notable_changes_by_rank_with_their_evidence(tmp_path, monkeypatch):
    results = write_told(tmp_path)
    told = [
        "born 20 Ballot (t3) 0% of posts before, 20% now",
        "surged 60 Flood (t1) 10% of posts before, 60% now; new: levee",
        "ended 30 Strike (t2) 30% of posts before, 0% now",
    ]
    assert changes(results) == told
    monkeypatch.setattr(summary, "CHANGES", 2)
    assert changes(results) == told[:2]


def test_a_topic_has_its_theme_and_headline(tmp_path):
    lines = summary.summarize(write_told(tmp_path)).splitlines()
    (place,) = (place for place, line in enumerate(lines) if line.startswith("  t1"))
    assert "Weather" in lines[place] and lines[place + 1].strip() == "“The <b>levee</b> broke”"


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
