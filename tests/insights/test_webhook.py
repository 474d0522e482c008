import json
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.cluster.fixtures import eventually
from tests.local.support import SETTINGS, batches
from tests.sources.test_live import running
from tests.support import read_lines, records, topicstorm, write_lines
from tests.told import WINDOWS
from topicstorm import open_results
from topicstorm.alerts import webhook
from topicstorm.alerts.messages import encode_alerts
from topicstorm.engine.steering import Action
from topicstorm.local.run import Run
from topicstorm.settings import Task
from topicstorm.store.folder_writer import FolderWriter


@contextmanager
def hook(answer, path="/secret-path"):
    """Yields its URL, and the alerts that it was sent. `answer` gives the status for the nth."""
    sent = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            sent.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            assert self.path == path + "?wait=true" * ("/webhooks/" in path)
            self.send_response(answer(len(sent)))
            self.end_headers()

        def log_message(self, *_):
            pass

    with running(ThreadingHTTPServer(("127.0.0.1", 0), Handler)) as address:
        yield f"http://{address}{path}", sent


def births(windows, task="default"):
    return {
        f"{task}:{window.start}:birth:{event.targets[0]}"
        for window in windows
        for event in window.events
        if event.kind == "birth" and event.notable
    }


def test_births_arrive_at_least_once_with_a_stable_id_and_hold_nothing_up(tmp_path):
    source, out = write_lines(tmp_path / "posts.jsonl", records(9, 300)), tmp_path / "out"

    def answer(number):
        eventually(lambda: [path for path in out.rglob("windows.jsonl") if len(read_lines(path)) == 9])
        return 500 if number == 1 else 204

    with hook(answer) as (url, sent):
        topicstorm("run", source, "--window", "1h", "--out", out, "--webhook", url)
    assert sent[0] == sent[1] and len(sent) > 5
    assert {alert["id"] for alert in sent} == births(open_results(out).windows())
    assert not any(b"secret-path" in path.read_bytes() for path in out.iterdir())


def test_a_hidden_story_raises_no_alert_in_one_process(tmp_path):
    def alerted(folder, hidden=None):
        with hook(lambda _: 204) as (url, sent), FolderWriter(folder, live=True) as writer:
            job = Run(SETTINGS, [writer], outbox=webhook.MemoryOutbox(url))
            job.start_following()
            if hidden:
                writer.results.steer(Action(kind="hide", target=hidden, at=datetime.now(UTC)))
            job.follow(batches(records(4, 300)))
        return [alert["topic"] for alert in sent]

    first, *others = alerted(tmp_path / "plain")
    assert alerted(tmp_path / "steered", first) == [topic for topic in others if topic != first]


def test_alerts_are_notable_ranked_and_carry_their_evidence():
    birth, surge = map(json.loads, encode_alerts(Task(), WINDOWS[1]))
    assert [(one["kind"], one["topic"], one["rank"]) for one in (birth, surge)] == [
        ("birth", "t3", 1),
        ("surge", "t1", 2),
    ]
    assert "was born with 20 posts (0% of posts before, 20% now)" in birth["text"]
    assert "surged (10% of posts before, 60% now; new: levee)" in surge["text"]
    assert surge["evidence"]["now"] == 0.6


def test_what_could_not_be_delivered_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(webhook, "LAST_TRY_SECONDS", 0.3)
    window = WINDOWS[1]
    with hook(lambda _: 503) as (url, _):
        outbox = webhook.MemoryOutbox(url)
        outbox.add(Task(), window)
        shortfall = outbox.finish()
    assert "status 503. 2 of this run's alerts" in shortfall and "secret" not in shortfall


def delivered(path, text):
    alert = json.loads(encode_alerts(Task(), WINDOWS[1])[0]) | {"text": text}
    with hook(lambda _: 200, path) as (url, sent):
        webhook.post(url, json.dumps(alert).encode())
    return alert, sent[0]


def test_each_chat_gets_its_own_form_in_which_a_name_stays_text():
    text = "@everyone <!channel> [a](b) *R&D*"
    _, discord = delivered(discord_path := "/api/webhooks/123/se-cr_et", text)
    assert discord["content"] == r"@everyone \<!channel\> \[a\](b) \*R&D\*"
    assert discord["allowed_mentions"] == {"parse": []}
    assert len(delivered(discord_path, "*" * 5000)[1]["content"]) == 2000

    _, slack = delivered("/services/T01/B02/secret", text)
    assert (slack["text"], slack["mrkdwn"]) == ("@everyone &lt;!channel&gt; [a](b) *R&amp;D*", False)

    alert, teams = delivered("/automations/direct/workflows/0a1b/triggers/manual/paths/invoke?sig=x", text)
    [attachment] = teams.pop("attachments")
    assert teams == alert | {"type": "message"}
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    assert attachment["content"]["body"][0]["inlines"] == [{"type": "TextRun", "text": text}]

    alert, other = delivered("/services/alerts", text)
    assert other == alert
