"""Files that could be read wrongly without a word. All are made up."""

import json
import zipfile
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.sources.conftest import Read
from tests.sources.test_files import table
from tests.sources.test_platforms import ISO, TIME, lines
from tests.support import topicstorm
from topicstorm import UsageError
from topicstorm.sources import containers
from topicstorm.sources.files import read_files, read_iterable
from topicstorm.sources.ontology import parse_ontology


def as_lines(rows):
    return lines(*(dict(zip(rows[0], row, strict=True)) for row in rows[1:]))


@pytest.mark.parametrize("save", [table, as_lines])
def test_a_title_is_part_of_the_text_and_removed_posts_are_skipped(read, save):
    rows = [["title", "selftext", "author"], ["Ferry strike", "", "kim"], ["Fares", "Up again", "lee"]]
    found = read(save([*rows, ["Night buses", "[removed]", "[deleted]"], ["", "[deleted]", "[deleted]"]]))
    assert found.column("text") == ["Ferry strike", "Fares\nUp again", "Night buses"]
    assert (found.column("author"), found.skipped) == (["kim", "lee", None], 1)


@pytest.mark.parametrize("save", [table, as_lines])
def test_a_title_stands_alone_but_never_joins_a_comment(read, save):
    assert read(save([["headline", "score"], ["Ferry strike", "3"]])).column("text") == ["Ferry strike"]
    assert read(save([["title", "comment"], ["My video", "Well shot"]])).column("text") == ["Well shot"]
    assert read(save([["title", "body"], ["A", "B"]]), text_column="body").column("text") == ["B"]


@pytest.mark.parametrize("save", [table, as_lines])
@pytest.mark.parametrize(
    "columns",
    [
        {"date": "2024"},
        {"date": "2024-01"},
        {"date": "01/2024"},
        {"date": "202401"},
        {"date": "January 2024"},
        {"date": "2023-12-31 7:00 PM -0500"},
        {"date": "2024-01-01", "time": "1:00 AM", "timezone": "+0100"},
        {"date": "2024-01-01", "time": "05:45:00", "timezone": "+0545"},
        {"date": "2023-12-31", "time": "20:00:00", "timezone": "-400"},
        {"created_at": "2024-01-01 09:00", "tz": "Asia/Tokyo"},
        {"created_at": "2024-01-01 01:00:00 Mitteleuropäische Zeit", "timezone": "+0100"},
        {"created_at": ISO, "timezone": "+0900"},
        {"created_at": "2024-01-01 00:00:00", "time_zone": "Eastern Time (US & Canada)"},
        {"local_time": "2024-01-01T04:00:00", "timestamp_utc": "1704067200", "user_created_at": "2012-01-01"},
        {"Page Created": "2011-02-03 04:05:06", "Post Created": "2024-01-01 07:00:00 WIB"},
        {"date": "2024-01-01", "time": "03:00:00", "ts": "1704067200"},
        {"time": "3 weeks ago", "time_parsed": "1704067200.0"},
    ],
    ids=str,
)
def test_the_posts_own_time_is_found(read, save, columns):
    assert read(save([["text", *columns], ["The ferry is late", *columns.values()]])).column("time") == [TIME]


@pytest.mark.parametrize("save", [table, as_lines])
@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"Year": 2024, "Month": 3, "Day": 5}, "2024-03-05"),
        ({"day": "05", "month": "03", "year": "24"}, "2024-03-05"),
        ({"Year": 2024.0, "Month": 3.0, "Day": 5.0}, "2024-03-05"),
        ({"Year": 2024, "Month": "March", "Day": 5}, "2024-03-05"),
        ({"Year": 2024, "Month": "Mar", "Date": 5, "Day": "Tuesday", "Time": "9:30"}, "2024-03-05 09:30"),
        ({"Year": 2024, "Month": 3, "Day": 5, "Time": 14}, "2024-03-05 14:00"),
        ({"Year": 2024, "Month": 3, "Day": 5, "Time": 930}, "2024-03-05 09:30"),
        ({"Year": 2024, "Month": 3}, "2024-03-01"),
        ({"Año": 2024, "Mes": 3, "Día": 5, "Hora": "09:30"}, "2024-03-05 09:30"),
        ({"Year": 2024, "Month": 3, "Day": 5, "Hour": 0, "Minute": 7}, "2024-03-05 00:07"),
        ({"Year": 2024, "Month": 3, "Day": 5, "Time": "21:30", "tz": "+0100"}, "2024-03-05 20:30"),
        ({"Year": 2024, "Month": 3, "Day": 5, "Time": "2024-03-05 09:30"}, "2024-03-05 09:30"),
        ({"Year": 2024, "Month": 3, "Day": 5, "Date": 1709631000}, "2024-03-05 09:30"),
        ({"Year": 1999, "Month": 1, "Day": 1, "Timestamp": "2024-03-05 09:30"}, "2024-03-05 09:30"),
    ],
    ids=str,
)
def test_a_time_may_be_spread_over_columns(read, save, columns, expected):
    found = read(save([["text", *columns], ["The ferry is late", *columns.values()]]))
    assert found.column("time") == [datetime.fromisoformat(expected).replace(tzinfo=UTC).timestamp() * 1000]


def test_a_spread_time_is_named_checked_and_can_be_dropped(read, tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "Year,Month,Day,Text\n2024,1,1,Late again\n2024,2,30,No such day\n"
    )
    assert "time 'Year' + 'Month' + 'Day'," in list(read_files([path]))[-1].reading
    assert [rejection.place.rpartition(":")[2] for rejection in read(path).rejections] == ["3"]
    assert read(path, time_column="none").column("time") == [None, None]
    assert Read.of(read_iterable(pl.read_csv(path))).column("time") == [TIME]


def test_an_epoch_number_wins_over_a_local_date_and_time(read):
    assert read("date,time,at,text\n2024-01-01,03:00,1704067200,Late again\n").column("time") == [TIME]


def test_an_epoch_number_may_have_a_point(read):
    assert read("timestamp,created,body\n2024-01-01 02:00,1704067200.0,Late again\n").column("time") == [TIME]


def test_the_option_that_a_refusal_names_works(read):
    content = "date,text\n2024-01-01 01:00:00 W. Europe Standard Time,The ferry is late\n"
    with pytest.raises(UsageError, match="--timezone"):
        read(content)
    assert read(content, timezone="Europe/Berlin").column("time") == [TIME]


def test_bars_part_columns_though_most_texts_hold_one(read):
    texts = ["Sport | Cup final", "Arts | New play", '"No fares" | says mayor', "Plain news"]
    found = read("".join(f"2024-01-01 00:00:00|{text}\n" for text in texts), "feed.txt")
    assert found.posts.select("time", "text").rows() == [(TIME, text) for text in texts]


def test_a_post_never_takes_its_time_from_another_file(tmp_path):
    files = {
        "a.csv": "date,text\n2020-05-05,Old\n",
        "b.csv": f"date,text\n,Gap\n{ISO},New\n",
        "c.txt": "None\n",
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert Read.of(read_files([tmp_path / "a.csv", tmp_path / "b.csv"])).column("time")[1:] == [TIME, TIME]
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    for names in (["a.csv", "c.txt"], ["c.txt", "a.csv"], ["all.zip"]):
        with pytest.raises(UsageError, match=r"c\.txt gives its posts no times"):
            list(read_files([tmp_path / name for name in names]))


SAYINGS = {
    "cp1250": "Přívoz má dnes zpoždění, řidič říká, že čeká na další loď a cestující už běží",
    "cp1251": "Паром сегодня опаздывает, и пассажиры ждут на берегу",
    "cp1252": "A naïve £5 fare",
    "cp1254": "Vapur bugün yine gecikti, yolcular iskelede bekliyor çünkü hava çok soğuk ve yağışlı",
    "iso8859-2": "Prom znów się spóźnia, a pasażerowie wciąż czekają na świeżą wiadomość i śpieszą się",
    "cp932": "フェリーは今日も遅れています",
    "gb18030": "渡轮今天又晚点了，乘客都在码头等着",
}


@pytest.mark.parametrize("encoding", SAYINGS)
def test_an_encoding_is_detected(read, encoding, monkeypatch):
    texts = [f"{SAYINGS[encoding]} {number}" for number in range(3)]
    records = "".join(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in texts)
    assert read(records.encode(encoding)).column("text") == texts
    monkeypatch.setattr(containers, "BLOCK_BYTES", 1000)
    content = table([["id", "text"], *enumerate(["Only plain letters"] * 100 + texts)])
    assert read(content.encode(encoding)).column("text")[100:] == texts


def test_english_with_one_curly_quote_is_western(read):
    assert read(f"date,text\n{ISO},don’t go\n".encode("cp1252")).column("text") == ["don’t go"]


def test_a_stray_byte_leaves_the_rest_of_utf8_alone(read):
    assert read("id,text\n1,Öl 😀\n".encode() + b"2,caf\xe9\n").column("text") == ["Öl 😀", "café"]


@pytest.mark.parametrize(
    "saved",
    [
        repr("Café's open\n😀".encode()),
        json.dumps("Café's open\n😀")[1:-1],
        "Café's open\\n😀",
        "Caf<U+00E9>'s open\n<U+0001F600>",
        "Caf<c3><a9>'s open\n<ed><U+00A0><U+00BD><ed><U+00B8><U+0080>",
        "Café's open\n😀<ed><U+00A0><U+00BD>",
        "Café's open\n😀".encode().decode("latin-1"),
        "Café's open\n😀".encode().decode("cp1252"),
    ],
)
def test_escapes_and_double_encoding_are_undone(read, saved):
    assert read(table([["id", "text"], [1, saved]])).column("text") == ["Café's open\n😀"]


def test_what_only_looks_escaped_stays(read):
    for texts in ([r"Look in C:\new", "<b><i>NÃO</i></b>"], [r"End it with \n", *["Plain"] * 30]):
        assert read(table([["id", "text"], *enumerate(texts)])).column("text") == texts


@given(st.text(st.sampled_from("aé😀'\"\\\n ")))
def test_any_bytes_literal_reads_back(read, text):
    text = f"x{text}".replace("\\", "\\ ")
    assert read(table([["id", "text"], [1, repr(text.encode())]])).column("text") == [text]


def test_ids_and_authors_under_other_names(read):
    found = read("Review ID,reviewer_name,content\n1785602560619446279.0,Kim,Works well\n")
    assert found.posts.select("id", "author").rows() == [("1785602560619446279", "Kim")]
    assert read("post_id,id,text\n1,2,A reply\n").column("id") == ["2"]


def test_a_file_of_mostly_empty_texts_is_refused(read):
    content = table([["id", "text", "said"], *([number, "", "The ferry is late"] for number in range(12))])
    with pytest.raises(UsageError, match=r"no text in 'text' for 12 of its 12 posts.*--text-column"):
        read(content)
    assert read(content, text_column="said").column("text") == ["The ferry is late"] * 12


def test_a_run_says_how_it_read_each_file(tmp_path):
    (tmp_path / "a.csv").write_bytes(f"date;user;tweet\n{ISO};Kim;{SAYINGS['cp1251']}\n".encode("cp1251"))
    (tmp_path / "b.jsonl").write_text(lines({"cid": "x", "body": "Late again", "ts": TIME}))
    said = topicstorm("run", "a.csv", "b.jsonl", cwd=tmp_path).stderr.splitlines()
    assert [line for line in said if line.startswith("Read ")] == [
        "Read a.csv as a table parted by ';' in cp1251: text 'tweet', time 'date', no id, author 'user'.",
        "Read b.jsonl as JSON Lines in UTF-8: text 'body', time 'ts', id 'cid', no author.",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("boats: [ferry]\ntrains: [rail]\nbuses:\u00a0coach\n", ":3 has a no-break space"),
        ('{\n "boats": ["ferry"], // and ships\n "trains": ["rail"]\n}', ":2 has a comment"),
    ],
)
def test_an_ontologys_true_fault_is_named(text, message):
    with pytest.raises(UsageError, match=message):
        parse_ontology(text)
