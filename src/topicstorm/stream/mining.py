"""Mining the next closed window. Its sample is gathered while it is open, so that little is left to do."""

import time
from dataclasses import dataclass, field
from itertools import islice

from topicstorm.core.codec import pack_state, unpack_state
from topicstorm.mining.window import MiningState, mine_window
from topicstorm.store import retention
from topicstorm.stream.ledger import Ledger, View
from topicstorm.stream.ledger.inboxes import Inboxes, MinedWindow, read_inbox
from topicstorm.windows.sample import RunningSample

AHEAD = 4  # Windows that may be gathered at once, and that may await their report.
SLICE_BATCHES = 16
SMALL_SLICE_POSTS = 8000


@dataclass
class _Gathered:
    halvings: int
    sample: RunningSample = field(default_factory=RunningSample)
    slices: list[tuple[int, int]] = field(default_factory=list)

    @property
    def read(self) -> int:
        return self.slices[-1][1] if self.slices else 0


class Miner:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._inboxes = ledger, Inboxes(ledger)
        self._gathered: dict[int, _Gathered] = {}

    def step(self) -> bool:
        """Say whether a window was mined."""
        ledger, inboxes, view = self._ledger, self._inboxes, self._ledger.view()
        if inboxes.changed_elsewhere(view):
            self._gathered = {}
        # Read first: what is then read of a closed window is complete.
        closed_until, provisional = ledger.closed_until(), ledger.provisional()
        for place, (start, weight) in enumerate(islice(inboxes.unmined().items(), AHEAD)):
            is_final = closed_until is not None and start < closed_until
            if inboxes.is_put_by(start):
                if is_final:
                    inboxes.make_final(view, start)
                    return True
                continue
            is_closed = is_final or (start == provisional and place == 0)
            gathered = self._gather(view, start, retention.open_halvings(view.task, weight), is_closed)
            if is_closed:
                if inboxes.count_mined() >= AHEAD:
                    break
                self._mine(view, start, weight, gathered, is_final)
                return True
        return False

    def _gather(self, view: View, start: int, halvings: int, is_closed: bool) -> _Gathered:
        inboxes, gathered = self._inboxes, self._gathered.get(start)
        if gathered is None or gathered.halvings != halvings:
            gathered = self._gathered[start] = _Gathered(halvings)
        # Counted once, since posts can keep coming to a provisional window.
        batches = inboxes.count_batches(start)
        while (unread := batches - gathered.read) >= (1 if is_closed else SLICE_BATCHES):
            first, count = gathered.read, min(unread, SLICE_BATCHES)
            stored = read_inbox(self._ledger, start, first, first + count)
            posts = retention.halve_for_mining(stored, halvings)
            is_small = len(posts) < SMALL_SLICE_POSTS
            if not is_closed and (len(posts) < 2 * SMALL_SLICE_POSTS or len(posts) < len(stored)):
                # Each batch has a fixed cost, in memory while the window is open and in time once it closes.
                inboxes.join_batches(view, start, first, count, posts)
                batches, count = batches - count + 1, 1
            if is_closed or not is_small:
                gathered.sample.add(posts)
                gathered.slices.append((first, first + count))
        return gathered

    def _mine(self, view: View, start: int, weight: int, gathered: _Gathered, is_final: bool) -> None:
        task, training = view.task, time.process_time()
        stored, sample = self._inboxes.mining_state(), gathered.sample.draw()
        state, model = mine_window(
            task, unpack_state(stored, MiningState) if stored else MiningState(), sample
        )
        kept = 0 if self._ledger.hold() else retention.stored_halvings(task, weight)
        mined = MinedWindow(model, gathered.slices, gathered.halvings, task.muted, kept)
        seconds = time.process_time() - training
        self._inboxes.store_mined(
            view, start, mined, sample, pack_state(state), seconds, None if is_final else weight
        )
        del self._gathered[start]
