"""Tasks that share a Redis and a topology."""

from datetime import UTC, datetime

import pytest

from tests.stream.rig import Rig
from topicstorm.engine.steering import Action
from topicstorm.store.tasks import Tasks, UnknownTaskError

MUTE = Action(kind="mute", target="rain", at=datetime.now(UTC))


def tries(rig, meanwhile):
    """How often a commit is prepared, if this happens during its first try."""
    tried = []

    def prepare():
        tried.append(None if tried else meanwhile())
        return [("SET", rig.ledger.keys.draft, 1)]

    rig.ledger.commit(rig.ledger.view(), prepare)
    return len(tried)


def test_a_commit_starts_again_only_for_a_change_to_its_own_task(client):
    ours, other, tasks = Rig(client, "ours"), Rig(client, "other"), Tasks(client)
    assert tries(ours, lambda: Rig(client, "third")) == 1
    assert tries(ours, lambda: other.results.steer(MUTE)) == 1
    assert tries(ours, lambda: tasks.stop("other")) == 1
    assert tries(ours, lambda: tasks.delete("other")) == 1
    assert tries(ours, lambda: ours.results.steer(MUTE)) == 2
    assert tries(ours, lambda: tasks.stop("ours")) == 2


def test_a_commit_leaves_nothing_of_a_task_that_is_deleted_meanwhile(client):
    with pytest.raises(UnknownTaskError):
        tries(Rig(client), lambda: Tasks(client).delete("default"))
    assert client.keys() == []
