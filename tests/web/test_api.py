import csv
import io
import os

import httpx
import pytest

import topicstorm as api
from tests.support import topicstorm
from tests.web.conftest import FORMULA, HOSTILE_CLASS, served


@pytest.fixture(scope="module")
def task(url):
    with httpx.Client(base_url=f"{url}/api/tasks/default") as client:
        yield client


def test_pages_of_posts_hold_each_match_once(task, written):
    ids, page = [], {"next": None}
    while not ids or page["next"]:
        cursor = {"cursor": page["next"]} if ids else {}
        page = task.get("posts", params={"q": "#STORMWATCH gusts", "limit": 7, **cursor}).json()
        ids += [post["id"] for post in page["posts"]]
    posts = api.open_results(written).posts().select("id", "text").rows()
    assert ids[::-1] == [id for id, text in posts if "#StormWatch" in text and "gusts" in text.lower()]


def test_a_search_is_text_and_no_pattern(task):
    assert task.get("posts", params={"q": "=HYPERLINK(1)"}).json()["posts"]
    assert not task.get("posts", params={"q": ".*"}).json()["posts"]


def test_the_live_route_starts_with_the_status(task):
    with task.stream("GET", "live") as events:
        lines = events.iter_lines()
        assert (next(lines), '"state":"completed"' in next(lines)) == ("event: status", True)


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "message"),
    [
        ("GET", "windows/1999-01-01", None, 404, "No closed window"),
        ("GET", "posts?limit=0", None, 400, "limit"),
        ("GET", "posts?from=soon", None, 400, "not a time"),
        ("GET", "../absent", None, 404, "absent"),
        ("POST", "steering", {"kind": "rename", "target": "t999", "value": "x"}, 400, "no topic"),
        ("POST", "steering", {"kind": "shout"}, 400, "kind"),
        ("DELETE", "steering/99", None, 400, "no steering action"),
        ("POST", "stop", None, 400, "no tasks to manage"),
    ],
)
def test_a_mistake_is_explained(task, method, path, body, status, message):
    answer = task.request(method, path, json=body)
    assert (answer.status_code, message in answer.json()["error"]) == (status, True)


@pytest.mark.parametrize(
    "headers", [{"host": "example.org"}, {"origin": "http://example.org"}, {"origin": "null"}]
)
def test_another_sites_request_is_refused(task, headers):
    assert task.get("outline", headers=headers).status_code == 403


def test_off_loopback_it_needs_a_token(written):
    assert "TOPICSTORM_TOKEN" in topicstorm("serve", written, "--host", "0.0.0.0", status=2).stderr
    with served("serve", written, env=os.environ | {"TOPICSTORM_TOKEN": "x" * 16}) as url:
        given = ({}, {"authorization": "Bearer " + "y" * 16}, {"authorization": "Bearer " + "x" * 16})
        assert [httpx.get(f"{url}/api/tasks", headers=one).status_code for one in given] == [401, 401, 200]


def test_openapi_defines_every_schema_that_it_refers_to(url):
    answer = httpx.get(f"{url}/api/openapi.json")
    referred = {part.partition('"')[0] for part in answer.text.split("#/components/schemas/")[1:]}
    assert {"Window", "Status"} <= referred <= answer.json()["components"]["schemas"].keys()


def test_no_csv_cell_is_a_formula_and_the_command_writes_the_same(task, written, tmp_path):
    topicstorm("export", "--csv", "--from", written, "--out", tmp_path)
    for path in tmp_path.iterdir():
        assert task.get(f"export/{path.name}").content == path.read_bytes()
    rows = list(csv.DictReader(io.StringIO((tmp_path / "posts.csv").read_text("utf-8-sig"))))
    assert len(rows) == api.open_results(written).summary().used
    hostile = next(row for row in rows if FORMULA in row["text"])
    assert (hostile["text"][:2], hostile["label"]) == ("'=", f"'{HOSTILE_CLASS}")
