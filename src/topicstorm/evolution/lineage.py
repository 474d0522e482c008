"""The default tracker. It follows the miner's own stories, and links by words where a miner keeps none."""

import numpy as np

from topicstorm.evolution.comparison import Comparison, Links
from topicstorm.mining.matrix import Floats, cosines
from topicstorm.settings import Task

EPSILON = 0.25
MIN_CONTAINMENT = 0.3
MIN_GAIN = 0.03


def link(task: Task, comparison: Comparison) -> Links:
    """A topic ends up in at most one continuation, merge or split."""
    likeness = cosines(comparison.before, comparison.after, comparison.idf)
    if comparison.descent is not None:
        return {pair: float(likeness[pair]) for pair in comparison.descent}
    return _link_by_words(task, comparison, likeness)


def _link_by_words(task: Task, comparison: Comparison, likeness: Floats) -> Links:
    """From the most alike pair down. In a merge or a split, each part must account for words of its own."""
    sides = comparison.before, comparison.after
    among = [cosines(side, side, comparison.idf) for side in sides]
    lengths = [np.sqrt(side.power(2) @ comparison.idf**2) for side in sides]
    epsilon = EPSILON if task.epsilon is None else task.epsilon
    strong = (likeness > 0) & (likeness >= np.maximum(epsilon, (task.mu or 0) * likeness.max(axis=0)))
    pairs = np.argwhere(strong)[np.argsort(-likeness[strong], kind="stable")].tolist()

    # For each side, each linked topic's partners on the other side.
    partners: tuple[dict[int, list[int]], dict[int, list[int]]] = {}, {}

    def is_another_part(side: int, part: int, whole: int) -> bool:
        parts = partners[1 - side][whole]
        if part in partners[side] or len(partners[side][parts[0]]) > 1:
            return False
        to_whole = likeness[whole] if side else likeness[:, whole]
        contained = to_whole[part] * lengths[1 - side][whole] / lengths[side][part]
        gain = _explained(to_whole, among[side], [*parts, part]) - _explained(to_whole, among[side], parts)
        return bool(contained >= MIN_CONTAINMENT and gain >= MIN_GAIN)

    links: Links = {}
    for earlier, later in pairs:
        if later in partners[1]:
            joins = is_another_part(0, earlier, later)
        else:
            joins = earlier not in partners[0] or is_another_part(1, later, earlier)
        if joins:
            partners[0].setdefault(earlier, []).append(later)
            partners[1].setdefault(later, []).append(earlier)
            links[earlier, later] = float(likeness[earlier, later])
    return links


def _explained(to_whole: Floats, among: Floats, parts: list[int]) -> float:
    """The share of a topic's squared length that a least-squares blend of the parts accounts for."""
    gram = among[np.ix_(parts, parts)] + 1e-6 * np.eye(len(parts))
    return float(to_whole[parts] @ np.linalg.solve(gram, to_whole[parts]))
