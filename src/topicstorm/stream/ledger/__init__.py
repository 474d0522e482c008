"""One task's durable state in Redis, and every transaction that changes it. The steps know no key."""

from topicstorm.store.retention import Commands
from topicstorm.stream.ledger.task import Ledger, Overtaken, Position, View, now_ms

__all__ = ["Commands", "Ledger", "Overtaken", "Position", "View", "now_ms"]
