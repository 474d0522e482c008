"""A task's outbox in Redis. Alerts enter it in the transaction that stores their window."""

from typing import Any

from topicstorm.alerts.messages import encode_alerts
from topicstorm.alerts.webhook import MAX_WAITING
from topicstorm.results import Window
from topicstorm.settings import Task
from topicstorm.store.keys import Keys
from topicstorm.store.retention import Commands


class RedisOutbox:
    def __init__(self, client: Any, task: str) -> None:
        self._client, self._keys = client, Keys(task)

    def address(self, url: str) -> None:
        """Send alerts there from now on, those that are waiting too. An empty URL ends them."""
        if url:
            self._client.set(self._keys.webhook, url)
        else:
            self._client.delete(self._keys.webhook, self._keys.outbox)

    def additions(self, task: Task, window: Window) -> Commands:
        if not (self._client.exists(self._keys.webhook) and (alerts := encode_alerts(task, window))):
            return []
        return [("RPUSH", self._keys.outbox, *alerts), ("LTRIM", self._keys.outbox, -MAX_WAITING, -1)]

    def first(self) -> tuple[str, bytes] | None:
        url, body = self._client.pipeline().get(self._keys.webhook).lindex(self._keys.outbox, 0).execute()
        return (url.decode(), body) if url and body else None

    def remove(self, body: bytes) -> None:
        self._client.lrem(self._keys.outbox, 1, body)

    def postpone(self) -> None:
        self._client.lmove(self._keys.outbox, self._keys.outbox, "LEFT", "RIGHT")
