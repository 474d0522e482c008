"""The spout's turns among tasks, with no Storm around it."""

from collections import Counter, deque
from types import SimpleNamespace

from topicstorm.storm import spout
from topicstorm.stream.batches import RawBatch, Stretch
from topicstorm.stream.condition import Failures

SIZE = 5000


def test_many_backlogs_share_what_may_be_in_flight_and_take_turns():
    batch = RawBatch(Stretch("task", "token", "posts", 0, 0, SIZE), list(range(SIZE)), [], [])
    endless = SimpleNamespace(poll=lambda: [(0, batch)], acknowledge=lambda *_: None, fail=lambda *_: None)
    alone, in_flight, served = object.__new__(spout.KafkaSpout), deque(), Counter()
    alone._workers = {f"task{number}": endless for number in range(20)}
    alone._refresh_at, alone._failures = float("inf"), Failures()
    alone.emit = lambda _, tup_id: in_flight.append(tup_id)
    for turn in range(60):
        alone.next_tuple()
        assert len(in_flight) * SIZE == spout.RECORDS_IN_FLIGHT
        served[(done := in_flight.popleft()).split()[0]] += 1
        (alone.ack if turn % 2 else alone.fail)(done)
    assert list(served.values()) == [3] * 20
