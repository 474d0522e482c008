"""Mining the next closed window. Its sample is gathered while it is open, so that little is left to do."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice, takewhile

from topicstorm.core.codec import pack_state, unpack_state
from topicstorm.mining.window import MiningState, mine_window
from topicstorm.store import retention
from topicstorm.stream.ledger import Ledger, View
from topicstorm.stream.ledger.inboxes import Inboxes, MinedWindow, Mining, read_inbox
from topicstorm.stream.turns import for_one_turn
from topicstorm.windows.sample import RunningSample

AHEAD = 4  # Windows that may be gathered at once, and that may await their report.
SMALL_AHEAD = 64  # Small ones may, and half as many are stored with one mining state.
SMALL_WEIGHT = 500_000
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
        unmined = inboxes.unmined().items()
        for place, (start, weight) in enumerate(islice(unmined, AHEAD)):
            is_final = closed_until is not None and start < closed_until
            if inboxes.is_put_by(start):
                if is_final:
                    inboxes.make_final(view, start)
                    return True
                continue
            is_closed = is_final or (start == provisional and place == 0)
            self._gather(view, start, weight, is_closed)
            if is_closed:
                if inboxes.count_mined() >= (SMALL_AHEAD if weight < SMALL_WEIGHT else AHEAD):
                    break
                following = islice(unmined, place + 1, place + SMALL_AHEAD // 2)
                self._mine(view, [(start, weight), *_small_and_final(following, closed_until)], is_final)
                return True
        return False

    def _gather(self, view: View, start: int, weight: int, is_closed: bool) -> _Gathered:
        inboxes, gathered = self._inboxes, self._gathered.get(start)
        halvings = retention.open_halvings(view.task, weight)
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

    def _mine(self, view: View, windows: list[tuple[int, int]], is_final: bool) -> None:
        """The first is gathered already, and is alone if it is not final."""
        task, stored, minings = view.task, self._inboxes.mining_state(), list[Mining]()
        state = unpack_state(stored, MiningState) if stored else MiningState()
        is_held = self._ledger.hold()
        for start, weight in for_one_turn(windows):
            gathered = self._gather(view, start, weight, True) if minings else self._gathered[start]
            training, sample = time.process_time(), gathered.sample.draw()
            state, model = mine_window(task, state, sample)
            kept = 0 if is_held else retention.stored_halvings(task, weight)
            mined = MinedWindow(model, gathered.slices, gathered.halvings, task.muted, kept)
            minings.append(Mining(start, mined, sample, time.process_time() - training))
        self._inboxes.store_mined(view, minings, pack_state(state), None if is_final else weight)
        for mining in minings:
            del self._gathered[mining.start]


def _small_and_final(windows: Iterable[tuple[int, int]], until: int | None) -> Iterator[tuple[int, int]]:
    return takewhile(lambda one: until is not None and one[0] < until and one[1] < SMALL_WEIGHT, windows)
