"""What an archive reads of a task, and how it tells retention how far it has come."""

from contextlib import suppress

from redis import OutOfMemoryError

from topicstorm.engine.admission import by_window
from topicstorm.posts import Posts
from topicstorm.store.holds import holding
from topicstorm.store.packing import TOPIC_IDS, late_number, unpack_unmined, unpack_window
from topicstorm.store.retention import queue
from topicstorm.store.snapshot import Moment
from topicstorm.stream.ledger.task import Ledger, Overtaken, View


def hold(ledger: Ledger, view: View, archive: str, window: int, late_batches: int) -> None:
    """It is renewed at each copy, so one may be missed. A full Redis drops nothing meanwhile."""
    with suppress(OutOfMemoryError, Overtaken):
        ledger.commit(view, lambda: [holding(ledger.keys, archive, window, late_batches)])


def read_late(ledger: Ledger, moment: Moment, after: int) -> list[tuple[int, Posts]]:
    """The late batches numbered above `after`, by window, but for those that the moment's windows hold."""
    if after >= moment.late_batches:
        return []
    client, keys, found = ledger.client, ledger.keys, []
    kept = [key for key in moment.kept if keys.window_of(key) not in moment.snapshot.documents]
    listed = queue(client.pipeline(transaction=False), [("HKEYS", key) for key in kept]).execute()
    for key, fields in zip(kept, listed, strict=True):
        # A window's own posts have no number, nor have the late ones that release 0.1.0 stored apart.
        floor = after if (start := keys.window_of(key)) is None else max(after, 0)
        if not (new := [field for field in fields if floor < late_number(field) <= moment.late_batches]):
            continue
        new.append(TOPIC_IDS)
        stored = {field: packed for field, packed in zip(new, client.hmget(key, new), strict=True) if packed}
        if start is not None:
            window = ledger.results.stored_window(start)
            found.append((start, unpack_window(stored, window.topic_themes if window else {})))
        elif stored:
            found += by_window(unpack_unmined(stored.values()))
    return found
