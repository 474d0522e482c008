"""How the archives in 1/ were made, from the generated stream. It runs on release 0.1.0 only.

python -m tests.formats.write_format_1 REDIS_URL      # an empty Redis
"""

import json
import sys
import tarfile
import tempfile
from contextlib import chdir
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from redis import Redis

import topicstorm
from tests.stream.rig import Rig
from tests.support import post, records, write_lines
from tests.support import topicstorm as command
from topicstorm.sources.demo import ONTOLOGY
from topicstorm.steering import Action
from topicstorm.stream import learning
from topicstorm.stream.closing import close_due_windows

POSTS = records(7, 150)
DELETION = json.dumps({"delete": {"status": {"id_str": "0-7"}}}).encode()
STREAM = [*POSTS[:300], b"not json", *POSTS[280:290], DELETION, *POSTS[300:]]
CUT = 12 + 4 * 150 + 75  # Half way through the fifth window.


def steer(results):
    window, at = results.windows()[0], datetime(2024, 1, 2, tzinfo=UTC)
    for action in (
        Action(kind="rename", target=window.topics[0].topic, value="Renamed", at=at),
        Action(kind="mute", target="coffee", at=at),
        Action(kind="accept", target="cupfinal", value="sport", at=at),
        Action(kind="reject", target="mayorvote", at=at),
        Action(kind="correct", target="0-3", value="culture", window=window.start, at=at),
        Action(kind="ontology", ontology={**ONTOLOGY, "pets": ["dog", "cat"]}, at=at),
        Action(kind="mute", target="storm", at=at),
    ):
        results.steer(action)
    results.undo(6)


def as_read(results):
    return {
        "summary": results.summary(),
        "windows": results.windows(),
        "posts": results.posts().sort("id").to_dicts(),
        "rejections": list(results.rejections()),
        "steering": results.steering(),
    }


def dump(client):
    """Commands that make every key again. Redis's own DUMP is tied to its version."""
    for key in sorted(client.keys()):
        match client.type(key):
            case b"string":
                yield "SET", key, client.get(key)
            case b"hash":
                yield from (("HSET", key, *item) for item in client.hgetall(key).items())
            case b"list":
                yield "RPUSH", key, *client.lrange(key, 0, -1)
            case b"set":
                yield "SADD", key, *client.smembers(key)
            case b"zset":
                members = client.zrange(key, 0, -1, withscores=True)
                yield from (("ZADD", key, score, member) for member, score in members)
            case b"stream":
                for entry, fields in client.xrange(key):
                    yield "XADD", key, entry, *(part for item in fields.items() for part in item)


def write_folder(scratch):
    source = write_lines(scratch / "read.jsonl", STREAM[:CUT])
    results = topicstorm.run(source.name, window="1h", ontology=ONTOLOGY, out=scratch / "results")
    steer(results)
    return results


def write_live(scratch):
    text = write_lines(scratch / "read.jsonl", STREAM[:CUT]).read_text()
    command("run", "-", "--follow", "--window", "1h", "--out", scratch / "results", input=text)
    (scratch / "results" / "report.html").unlink()  # It is large, and nothing reads it.
    return topicstorm.open_results(scratch / "results")


def write_redis(scratch):
    """Two windows are reported, one is mined and half assigned, one is closed, and one is open."""
    learning.SNAPSHOT_ENTRIES = 6
    rig = Rig(Redis.from_url(sys.argv[1]), partitions=1, ontology=ONTOLOGY)
    rig.produce(STREAM[:412])
    rig.read_all(70)
    steer(rig.results)
    rig.committers[0].publish()
    rig.produce([post("late", 5), *STREAM[412:CUT]])
    while rig.read(0, 70):
        pass
    close_due_windows(rig.ledger, rig.ends)
    rig.window_steps[0]()
    rig.window_steps[1]()
    rig.committers[0].publish()
    write_lines(scratch / "read.jsonl", rig.log[0])
    (scratch / "redis.msgpack").write_bytes(msgspec.msgpack.encode(list(dump(rig.client))))
    return rig.results


if __name__ == "__main__":
    here = Path(__file__).resolve().parent
    for name, write in {"folder": write_folder, "live": write_live, "redis": write_redis}.items():
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            Path("as_read.json").write_bytes(msgspec.json.encode(as_read(write(Path(scratch)))))
            write_lines(Path("unread.jsonl"), STREAM[CUT:])
            with tarfile.open(here / "1" / f"{name}.tar.xz", "w:xz") as archive:
                archive.add(".")
