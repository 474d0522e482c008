import time

import pytest

from topicstorm.core.deployment import open_redis
from topicstorm.stream import reporting


@pytest.fixture
def client(redis_url):
    return open_redis(redis_url)


@pytest.fixture
def wait(monkeypatch):
    """Moves the wall clock on by some seconds."""
    real, skipped = time.time_ns, []
    monkeypatch.setattr(time, "time_ns", lambda: real() + int(sum(skipped) * 1e9))
    return skipped.append


@pytest.fixture(autouse=True)
def late_posts_at_once(monkeypatch):
    monkeypatch.setattr(reporting, "LATE_SECONDS", 0)
