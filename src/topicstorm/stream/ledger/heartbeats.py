"""What each process of a topology last said of itself. Times are Redis's, so no two clocks are compared."""

from typing import Any

from msgspec import Struct, json
from msgspec.structs import replace

from topicstorm.results import Condition
from topicstorm.store.keys import heartbeats

KEPT_SECONDS = 86_400
EVERY_TASK = ""
_KILLED = b"killed"


class Heartbeat(Struct, kw_only=True):
    process: str  # Such as "clean 2".
    processes: list[str]  # All that the topology should have.
    run: str  # Storm's id of this submission.
    troubles: dict[str, Condition]  # By task, or under EVERY_TASK.
    topic_id: str | None = None  # Of the topic that a spout reads.
    at: float = 0


class Heartbeats:
    def __init__(self, client: Any, topology: str) -> None:
        self._client, self._key = client, heartbeats(topology)

    def now(self) -> float:
        seconds, microseconds = self._client.time()
        return float(seconds + microseconds / 1e6)

    def add(self, beat: Heartbeat) -> None:
        pipe = self._client.pipeline(transaction=False)
        pipe.hset(self._key, beat.process, json.encode(replace(beat, at=self.now())))
        pipe.expire(self._key, KEPT_SECONDS).execute()

    def latest(self) -> list[Heartbeat]:
        """Of the submission that was heard from last, unless that was killed."""
        stored = self._client.hgetall(self._key)
        killed = stored.pop(_KILLED, b"").decode()
        beats = [json.decode(one, type=Heartbeat) for one in stored.values()]
        run = max(beats, key=lambda beat: beat.at).run if beats else killed
        return [beat for beat in beats if beat.run == run != killed]

    def mark_killed(self) -> None:
        """Workers outlive `kill` by some seconds, in which they must not pass for a living topology."""
        if beats := self.latest():
            self._client.hset(self._key, _KILLED, beats[0].run)

    def forget(self) -> bool:
        """Say whether there was any."""
        return bool(self._client.delete(self._key))
