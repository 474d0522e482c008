import json

import httpx
import pytest

from tests.web.conftest import served
from topicstorm import UsageError
from topicstorm.ops.cluster.home import Ports
from topicstorm.web import receiver

MESSAGE = "<message><title>洪水</title><text>R&amp;D</text><tag>a</tag>"
MESSAGE += "<textCreatetime>2024-01-01 10:00:00</textCreatetime></message>"
POST = {"text": "洪水\nR&D", "created_at": "2024-01-01 10:00:00", "tag": "a"}


@pytest.mark.parametrize(
    ("body", "count"),
    [
        (MESSAGE.encode(), 1),
        (MESSAGE.encode("utf-16"), 1),
        (f'<?xml version="1.0" encoding="GBK"?>{MESSAGE}'.encode("gbk"), 1),
        (json.dumps(POST, indent=2).encode(), 1),
        (json.dumps([POST] * 2).encode(), 2),
        (f"{json.dumps(POST)}\r\n\r\n".encode() * 3, 3),
    ],
)
def test_every_form_of_body(body, count):
    assert list(map(json.loads, receiver.read_records(body))) == [POST] * count


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"", "no post"),
        (b'{"text": "a"}\n\n{oops', "line 3"),
        (b'[{"text": "a"}, {"id": 1}]', "item 2"),
        (b"{}\n" * (receiver.MAX_RECORDS + 1), "over 100,000 records"),
        (b"<message><text>R&D</text></message>", "malformed"),
        (b"<message><tag>a</tag></message>", "no text"),
        (b'<!DOCTYPE m [<!ENTITY a "aaaa">]><message><text>&a;</text></message>', "entities"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_body_is_refused_whole(body, message):
    with pytest.raises(UsageError, match=message):
        receiver.read_records(body)


@pytest.mark.parametrize(
    ("body", "remedy"),
    [
        (b'{"text": "a", "created_at": "01/02/2024 10:00"}', "2024-05-01T09:30:00Z"),
        (b'{"text": "a", "created_at": "2024-01-02 10:00 IST"}', "offset"),
        (b'{"text": "a", "created_at": "soon"}', "2024-05-01T09:30:00Z"),
        (b'{"id": 1}', "no text"),
    ],
)
def test_a_sender_is_advised_no_command_line_option(body, remedy):
    with pytest.raises(UsageError, match=remedy) as refusal:
        receiver.read_records(body)
    assert "--" not in str(refusal.value)


def test_with_kafka_down_it_answers_503_and_an_oversized_body_413(redis_url, tmp_path):
    options = {
        "topicstorm.kafka_servers": f"127.0.0.1:{Ports.free().kafka}",
        "topicstorm.redis_url": redis_url,
    }
    (tmp_path / "config.json").write_text(
        json.dumps({"envs": {"down": {"nimbus": "127.0.0.1", "options": options}}})
    )
    with served("serve", "--config", tmp_path / "config.json", "--environment", "down") as url:
        down = httpx.post(f"{url}/api/posts", content=MESSAGE, timeout=30)
        large = httpx.post(f"{url}/api/posts", content=b" " * (receiver.MAX_BODY_BYTES + 1), timeout=30)
    assert (down.status_code, down.headers["retry-after"], large.status_code) == (503, "5", 413)
    assert "<result>fail</result>" in down.text and "may still deliver" in down.text
