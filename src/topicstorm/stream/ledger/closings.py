"""Closing windows, for good or provisionally."""

from collections.abc import Sequence

from topicstorm.spans import window_end
from topicstorm.store.retention import Commands
from topicstorm.stream.ledger.measures import add_cpu, cpu_lap
from topicstorm.stream.ledger.task import Ledger, Overtaken, View, now_ms


class Closings:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._keys = ledger, ledger.keys

    def set_watermark(self, view: View, time: int) -> None:
        cpu = add_cpu(self._keys, {"window": cpu_lap()})
        self._ledger.commit(view, lambda: [("HSET", self._keys.status, "watermark", time), *cpu])

    def close(self, view: View, final: Sequence[int], provisional: int | None) -> None:
        """Once `closed_until` has passed a window, no transaction adds a post to it."""
        ledger, keys = self._ledger, self._keys

        def prepare() -> Commands:
            was, standing = ledger.closed_until(), ledger.provisional()
            closing = [start for start in final if was is None or start >= was]
            commands: Commands = []
            if closing:
                commands.append(("SET", keys.closed_until, window_end(view.task, max(closing))))
            if provisional is not None and (was is None or provisional >= was) and provisional != standing:
                earlier = {w for w in ledger.pending() if w < provisional and (was is None or w >= was)}
                if not earlier.issubset(closing) or (standing is not None and standing > provisional):
                    raise Overtaken
                closing.append(provisional)
                commands.append(("SET", keys.provisional, provisional))
            if closing:
                commands += [("HSET", keys.closed_at, start, now_ms()) for start in closing]
                # For when they close before any clock was read.
                commands.append(
                    ("HSETNX", keys.status, "watermark", window_end(view.task, closing[-1]) * 1000)
                )
            return commands

        watched = [keys.closed_until, keys.provisional, *([] if provisional is None else [keys.weights])]
        ledger.commit(view, prepare, *watched)

    def unfinished(self) -> set[int]:
        """The windows that are closed, for good or not, and await their report."""
        ledger, start = self._ledger, self._ledger.provisional()
        is_waiting = start is not None and ledger.client.hexists(self._keys.open_windows, start)
        return set(ledger.unreported()) | ({start} if start is not None and is_waiting else set())

    def waiting_since(self) -> int:
        """When the first of those closed, or now if there is none."""
        return min(map(int, self._ledger.client.hvals(self._keys.closed_at)), default=now_ms())
