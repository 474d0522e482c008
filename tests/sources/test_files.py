"""The same posts, saved in every way, read alike."""

import bz2
import csv
import gzip
import io
import json
import lzma
import random
from datetime import datetime

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from tests.sources.conftest import Read
from topicstorm import UsageError
from topicstorm.posts import READ
from topicstorm.sources import containers, limits
from topicstorm.sources.files import read_files, read_iterable
from topicstorm.sources.ordering import SortedPosts

HEADER = ["id", "created_at", "text", "label"]
ROWS = [
    ["1", "2024-01-13T09:30:00Z", 'Café; "shut", again – €5', "shops"],
    ["2", "2024-01-14T10:00:00Z", "The river\nis rising", "floods"],
    ["3", "2024-02-01T23:59:00Z", "=1+1 is still text", "shops"],
]
TIMES = [1_705_138_200_000, 1_705_226_400_000, 1_706_831_940_000]
EXPECTED = [(id, time, text, label) for (id, _, text, label), time in zip(ROWS, TIMES, strict=True)]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def table(rows=(HEADER, *ROWS), **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def workbook():
    with xlsxwriter.Workbook(file := io.BytesIO(), {"strings_to_formulas": False}) as book:
        book.add_worksheet("Notes").write("A1", "Collected in January")
        sheet, dated = book.add_worksheet(), book.add_format({"num_format": "dd/mm/yyyy hh:mm"})
        sheet.write_row(2, 0, HEADER)
        for number, (id, time, *rest) in enumerate(ROWS, 3):
            sheet.write_row(number, 0, [int(id), None, *rest])
            sheet.write_datetime(number, 1, datetime.fromisoformat(time[:-1]), dated)
    return file.getvalue()


def frame():
    return (
        pl.DataFrame(RECORDS).cast({"id": pl.Int64}).with_columns(pl.col("created_at").str.to_datetime("%+"))
    )


def parquet():
    frame().write_parquet(file := io.BytesIO())
    return file.getvalue()


FORMS = {
    "JSON Lines": LINES,
    "with a mark, blank lines and CRLF": "\ufeff\r\n" + LINES.replace("\n", "\r\n\r\n"),
    "an array": json.dumps(RECORDS),
    "an indented array": json.dumps(RECORDS, indent=2),
    "indented objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "gzip": gzip.compress(LINES.encode()),
    "bzip2": bz2.compress(table().encode()),
    "xz": lzma.compress(parquet()),
    "CSV": table(),
    "TSV": table(delimiter="\t"),
    "semicolons": table(delimiter=";"),
    "Excel's hint": "sep=;\r\n" + table(delimiter=";"),
    "bare CR": table(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "UTF-8 with a mark": table().encode("utf-8-sig"),
    "UTF-16": table(delimiter="\t").encode("utf-16"),
    "UTF-16 with no mark": table().encode("utf-16-be"),
    "Windows-1252": table().encode("cp1252"),
    "other names": table([["Tweet ID", " DATE ", "Tweet Text", "Category"], *ROWS]),
    "a title and empty rows": table([["Posts, January"], [], HEADER, ROWS[0], [""] * 4, *ROWS[1:], []]),
    "two files joined": table([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "xlsx": workbook(),
    "Parquet": parquet(),
}


def essentials(found):
    assert not found.rejections
    return found.posts.select("id", "time", "text", "label").rows()


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_posts(read, form):
    assert essentials(read(FORMS[form])) == EXPECTED


@pytest.mark.parametrize("form", ["JSON Lines", "an indented array", "CSV", "UTF-16", "bare CR"])
def test_blocks_may_end_anywhere(read, form, monkeypatch):
    for size in range(130, 180, 7):
        monkeypatch.setattr(containers, "BLOCK_BYTES", size * (2 if form == "UTF-16" else 1))
        assert essentials(read(FORMS[form])) == EXPECTED


@pytest.mark.parametrize("posts", [frame(), frame().lazy(), pd.DataFrame(RECORDS), iter(RECORDS)], ids=type)
def test_frames_and_iterables(posts):
    assert essentials(Read.of(read_iterable(posts))) == EXPECTED


def test_a_table_with_no_header(read):
    found = read(table(row[1:3] for row in ROWS), "posts.csv")
    assert found.posts.select("time", "text").rows() == [row[1:3] for row in EXPECTED]


def test_plain_text_is_a_post_a_line_and_its_place_is_its_id(read):
    found = read("Rain, rain, and more\n\nWell, it stopped\n", "posts.txt")
    assert found.column("text") == ["Rain, rain, and more", "Well, it stopped"]
    assert [id.rpartition("/")[2] for id in found.column("id")] == ["posts.txt:1", "posts.txt:3"]


def test_options_name_other_columns(read):
    content = table([["a", "b", "c", "d"], *ROWS])
    found = read(content, id_column="a", time_column="2", text_column="C", label_column="d")
    assert essentials(found) == EXPECTED
    with pytest.raises(UsageError, match=r"no column 'e' for --text-column\. Choose from 'a', 'b'"):
        read(content, text_column="e")


@pytest.mark.parametrize("id", ["5.70306E+17", "570306000000000000"])
def test_ids_that_a_spreadsheet_rounded_are_not_duplicates(read, id):
    found = read(table([["tweet_id", "text"], [id, "One post"], [id, "Another post"]]))
    assert found.posts["id"].n_unique() == 2


def test_a_bad_record_is_kept_with_its_line_and_the_rest_go_on(read):
    bad = [b"{oops", b"null", b'{"id": 1}', b'{"text": "\xff\xfe"}', b'{"text": "a", "created_at": "soon"}']
    found = read(LINES.encode() + b"\n".join(bad), "posts.jsonl")
    assert len(found.posts) == 3
    assert [rejection.place.rpartition(":")[2] for rejection in found.rejections] == list("45678")


def test_half_an_emoji_is_replaced(read):
    assert read('{"text": "cut \\ud83d"}').column("text") == ["cut ?"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no posts"),
        ("id,text\n", "holds no posts"),
        ('{"id": 1}\n', "no usable post"),
        (b"%PDF-1.7 and so on", "not in a format"),
        (b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom", "not in a format"),
        (gzip.compress(LINES.encode())[:-20], "cannot be read to its end"),
        ("text,sent,seen\nhello there,2024-01-01,2024-01-02\n", "--time-column"),
    ],
)
def test_an_unusable_or_ambiguous_file_fails_and_names_the_cause(read, content, message):
    with pytest.raises(UsageError, match=message):
        read(content)


def test_records_past_a_limit_are_rejected(read):
    records = [
        json.dumps({"text": "a" * (limits.MAX_TEXT_LENGTH + 1)}),
        json.dumps({"text": "a", "id": "1" * (limits.MAX_FIELD_LENGTH + 1)}),
        json.dumps({"text": "a" * limits.MAX_RECORD_BYTES}),
        '{"text": "a", "more": ' + "[" * 100_000 + "]" * 100_000 + "}",
    ]
    found = read(LINES + "\n".join(records))
    assert len(found.posts) == 3
    assert ["limit" in rejection.reason for rejection in found.rejections] == [True] * 4


def test_a_decompression_bomb_is_refused(read):
    with pytest.raises(UsageError, match="expands past the limit"):
        read(gzip.compress(b"\n" * 10_000_000) * 100)


def test_several_files_in_any_order_are_sorted_on_disk(tmp_path):
    rows = [(str(index), 1_700_000_000_000 + index // 3) for index in range(1000, 4000)]
    shuffled = random.Random(0).sample(rows, len(rows))
    for part in range(10):
        (tmp_path / f"{part}.csv").write_text(table([HEADER[:3], *((*r, "hi") for r in shuffled[part::10])]))
    with SortedPosts(run_bytes=10_000) as posts:
        for batch in read_files(list(tmp_path.iterdir())):
            posts.add(batch.posts)
        merged = pl.concat(list(posts))
    assert merged.schema == READ and merged.select("id", "time").rows() == rows
