import json

import pytest

import topicstorm
from tests.support import records
from topicstorm.core.errors import UsageError

POSTS = [json.loads(record) for record in records(2, 100)]


@pytest.fixture
def folder(tmp_path):
    topicstorm.run(POSTS, window="1h", out=tmp_path)
    return tmp_path


def test_someone_else_s_file_is_never_replaced(tmp_path):
    (tmp_path / "posts.jsonl").write_text("mine")
    with pytest.raises(UsageError, match=r"holds a posts\.jsonl that is not a result"):
        topicstorm.run(POSTS, out=tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_other_files_beside_the_results_stay(folder):
    (folder / "notes.txt").write_text("mine")
    (folder / ".draft-mine").mkdir()
    topicstorm.run(POSTS, out=folder)
    assert (folder / "notes.txt").read_text() == "mine"
    assert [path.name for path in folder.glob(".*")] == [".draft-mine"]


def test_a_later_format_is_refused_with_the_remedy(folder):
    summary = json.loads((folder / "summary.json").read_text())
    (folder / "summary.json").write_text(json.dumps(summary | {"format": 99}))
    with pytest.raises(UsageError, match=r"format 99.*Upgrade"):
        topicstorm.open_results(folder)


@pytest.mark.parametrize("name", ["windows.jsonl", "posts.jsonl", "index.jsonl"])
def test_a_file_that_was_edited_is_named(folder, name):
    (folder / name).write_bytes(b"edited\n" + (folder / name).read_bytes())
    with pytest.raises(UsageError, match=f"{name} was changed"):
        topicstorm.open_results(folder).posts()
