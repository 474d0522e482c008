"""Live streams, from servers on this machine that drop their connections."""

import json
import signal
import subprocess
import threading
import time
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from urllib.parse import parse_qs, urlsplit

import pytest
from kafka import TopicPartition
from websockets.sync.server import serve

import topicstorm
from tests.cluster.fixtures import eventually
from tests.sources.test_platforms import STATUS, TIME, commit, newer
from tests.support import COMMAND, receipt, shared
from topicstorm.sources import live, remote
from topicstorm.sources.kafka import Broker

EVENTS = [
    commit(text=f"Post {n}") | {"did": f"did:plc:{n}", "time_us": (TIME + 1000 * n) * 1000} for n in range(30)
]


@contextmanager
def running(server):
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.socket.getsockname()[1]}"
        finally:
            server.shutdown()


def jetstream(events, each_connection, protocol=dict):
    """Without a cursor, a second connection would get only what is new: here, nothing."""
    connections = []

    def replay(socket):
        query = parse_qs(urlsplit(socket.request.path).query)
        connections.append(query)
        cursor = int(query.get("cursor", [0 if len(connections) == 1 else 2**62])[0])
        due = [event for event in events if event["time_us"] >= cursor]
        for event in due[: each_connection * len(connections)]:
            socket.send(json.dumps(protocol(event)))
        if len(due) <= each_connection * len(connections):
            for _ in socket:
                pass

    return running(serve(replay, "127.0.0.1", 0))


def mastodon(body, token):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.headers["authorization"] == f"Bearer {token}" else 401)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    return running(ThreadingHTTPServer(("127.0.0.1", 0), Handler))


def turning_away(status, headers, times=1000):
    """It answers so, `times` times, and then streams a deletion. `asked` gains each request's time."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            asked.append(time.monotonic())
            self.send_response(status if len(asked) <= times else 200)
            for header in (headers | {"content-type": "text/event-stream", "connection": "close"}).items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(b"" if len(asked) <= times else b"event: delete\ndata: 8\n\n")

        def log_message(self, *_):
            pass

    return running(ThreadingHTTPServer(("127.0.0.1", 0), Handler)), asked


def gather(url, wanted):
    """The ids of the first posts and deletions."""
    ids = set()
    with closing(live.follow(url)) as batches:

        def enough():
            batch = next(batches)
            ids.update(batch.posts["id"], batch.deletions)
            return len(ids) >= wanted

        eventually(enough, 30)
    return ids


@pytest.mark.parametrize(
    ("path", "protocol"), [("subscribe", dict), ("xrpc/network.bsky.jetstream.subscribeEvents", newer)]
)
def test_jetstream_resumes_from_its_cursor_without_a_gap(path, protocol):
    with jetstream(EVENTS, 7, protocol) as address:
        assert gather(f"ws://{address}/{path}", 30) == {
            f"at://did:plc:{n}/app.bsky.feed.post/k" for n in range(30)
        }


def test_a_real_jetstream_capture_is_followed(read):
    path = shared("formats/bluesky_jetstream.jsonl")
    whole = read(path)
    expected = {*whole.column("id"), *whole.deletions}
    with jetstream(list(map(json.loads, path.read_bytes().splitlines())), 60) as address:
        assert gather(f"ws://{address}/subscribe", len(expected)) == expected


def test_mastodon_events_with_a_token(monkeypatch):
    update = json.dumps(STATUS | {"content": "<p>Hello</p>"})
    body = f":thump\n\nevent: update\ndata: {update}\n\nevent: delete\ndata: 8\n\n"
    with mastodon(body, "secret") as address:
        url = f"http://{address}/api/v1/streaming/public"
        with pytest.raises(topicstorm.UsageError, match="TOPICSTORM_STREAM_TOKEN"):
            gather(url, 1)
        monkeypatch.setenv("TOPICSTORM_STREAM_TOKEN", "secret")
        assert gather(url, 2) == {"7", "8"}


@pytest.mark.parametrize("scheme", ["http", "ws"])
def test_a_token_follows_a_redirect_only_within_the_site(monkeypatch, scheme):
    def greet(socket):
        if socket.request.headers.get("authorization") == "Bearer secret":
            socket.send(json.dumps({"event": "delete", "payload": "8"}))

    monkeypatch.setenv("TOPICSTORM_STREAM_TOKEN", "secret")
    streaming = (
        mastodon("event: delete\ndata: 8\n\n", "secret")
        if scheme == "http"
        else running(serve(greet, "127.0.0.1", 0))
    )
    with streaming as target:
        with turning_away(301, {"location": f"http://{target}/stream"})[0] as address:
            assert gather(f"{scheme}://{address}/stream", 1) == {"8"}
        elsewhere = target.replace("127.0.0.1", "localhost")
        with (
            turning_away(301, {"location": f"http://{elsewhere}/stream"})[0] as address,
            pytest.raises(topicstorm.UsageError, match=f"{scheme}://{elsewhere}/stream"),
        ):
            gather(f"{scheme}://{address}/stream", 1)


@pytest.mark.parametrize(
    ("new", "is_same"),
    [("https://streaming.a.example", True), ("http://a.example", False), ("https://nota.example", False)],
)
def test_what_counts_as_the_same_site(new, is_same):
    assert remote.is_same_site(urlsplit("https://a.example"), urlsplit(new)) == is_same


def test_retry_after_is_honoured_on_the_first_connection():
    server, asked = turning_away(429, {"retry-after": "1"}, times=1)
    with server as address:
        assert gather(f"http://{address}/stream", 1) == {"8"}
    assert asked[1] - asked[0] >= 1


def test_run_follows_a_url_until_it_is_interrupted(tmp_path):
    with jetstream(EVENTS, 20) as address:
        run = subprocess.Popen([COMMAND, "run", f"ws://{address}/subscribe", "--out", tmp_path])
        try:
            eventually(lambda: (tmp_path / "summary.json").exists())
            results = topicstorm.open_results(tmp_path)
            eventually(lambda: results.summary().used == 30)
        finally:
            run.send_signal(signal.SIGINT)
        assert run.wait(30) == 0
    assert receipt(results)["duplicate"] == 4  # The cursor goes three seconds back.
    assert len(results.posts()) == 30


def test_a_run_that_was_killed_asks_jetstream_for_what_it_missed(tmp_path):
    for events, number in ((EVENTS[:12], signal.SIGKILL), (EVENTS, signal.SIGTERM)):
        with jetstream(events, 30) as address:
            run = subprocess.Popen([COMMAND, "run", f"ws://{address}/subscribe", "--out", tmp_path])
            try:
                eventually((tmp_path / "summary.json").exists)
                results = topicstorm.open_results(tmp_path)
                eventually(lambda: results.summary().used == len(events))  # noqa: B023
            finally:
                run.send_signal(number)
                run.wait(30)
    assert (len(results.posts()), receipt(results)["duplicate"]) == (30, 4)


def test_produce_follows_a_url_and_leaves_a_missing_id_to_kafka(make_site):
    site, nameless = make_site(), {"text": "No id", "time_us": EVENTS[-1]["time_us"]}
    with jetstream([*EVENTS, nameless], 31) as address, Broker(site.deployment) as broker:
        broker.create_topics()
        produce = subprocess.Popen([COMMAND, "produce", f"ws://{address}/subscribe", "--config", site.config])
        try:
            eventually(lambda: sum(broker.offsets().values()) == 31)
        finally:
            produce.send_signal(signal.SIGINT)
        assert produce.wait(30) == 0
        with closing(broker.open_consumer()) as consumer:
            consumer.assign([TopicPartition(broker.topic, partition) for partition in broker.partitions()])
            sent = [json.loads(record.value) for record in islice(consumer, 31)]
    assert [post["text"] for post in sent if not post.get("id")] == ["No id"]
