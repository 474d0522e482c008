"""What a server shows: the one task of a folder or a run, or all the tasks in a Redis."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from redis import Redis

from topicstorm.core.deployment import Deployment
from topicstorm.core.errors import UsageError
from topicstorm.settings import Task
from topicstorm.sources.ontology import parse_ontology
from topicstorm.sources.task_options import parse_settings
from topicstorm.store.base import Results
from topicstorm.store.redis import RedisResults
from topicstorm.store.tasks import Tasks, UnknownTaskError
from topicstorm.web.history import History


class Site(ABC):
    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def history(self, name: str) -> History: ...

    def cluster(self) -> "ClusterSite":
        raise UsageError(
            "This server shows one run's results, so it has no tasks to manage and no Kafka to send to. "
            "Run `topicstorm serve` with no folder."
        )

    def close(self) -> None:  # noqa: B027
        """Let go of any connections."""


class RunSite(Site):
    """While `starting`, a run is still reading its input and has written nothing."""

    def __init__(self, results: Results, *, starting: bool = False) -> None:
        self._history = History(results)
        self._starting = starting

    def names(self) -> list[str]:
        with suppress(*[UsageError] * self._starting):
            name = self._history.results.summary().task.name
            self._starting = False
            return [name]
        return []

    def history(self, name: str) -> History:
        if name not in self.names():
            raise UnknownTaskError(name)
        return self._history


class ClusterSite(Site):
    def __init__(self, client: Redis, deployment: Deployment) -> None:
        from topicstorm.web.kafka import Gateway

        self.tasks = Tasks(client)
        self.kafka = Gateway(deployment)
        self._topology = deployment.topology_name
        self._histories: dict[str, History] = {}
        self._lock = threading.Lock()

    def names(self) -> list[str]:
        names = self.tasks.names()
        with self._lock:
            self._histories = {
                name: self._histories.get(name) or History(RedisResults(self.tasks.client, name))
                for name in names
            }
        return names

    def history(self, name: str) -> History:
        self.names()
        if (history := self._histories.get(name)) is None:
            raise UnknownTaskError(name)
        return history

    def cluster(self) -> "ClusterSite":
        return self

    def create(self, given: Mapping[str, Any]) -> Task:
        if not given.get("name"):
            raise UsageError('The task has no name. Give one, as in {"name": "floods", "window": "1h"}.')
        if given["name"] in self.tasks.names():
            raise UsageError(f"There is already a task {given['name']!r}. Choose another name, or delete it.")
        if isinstance(text := given.get("ontology"), str):
            given = {**given, "ontology": parse_ontology(text)}
        return self.tasks.create(Task(**parse_settings(given)), topology=self._topology).task

    def lag(self, name: str) -> dict[int, int] | None:
        from topicstorm.stream.health import lag
        from topicstorm.stream.ledger import Ledger

        record = self.tasks.get(name)
        if record.topology != self._topology or record.state != "running":
            return None
        return lag(Ledger(self.tasks.client, name), self.kafka.ends())

    def close(self) -> None:
        self.kafka.close()
