"""Joining communities that are parts of one story."""

import numpy as np
from numpy.typing import NDArray

from topicstorm.mining.matrix import TINY, Clusters, Floats, Mask, exclusivity, row_numbers, with_values
from topicstorm.mining.profiles import Profiles
from topicstorm.mining.scene import Scene
from topicstorm.mining.space import common_length

# Either alone joins a community to a larger one: this share of its outside ties, or this likeness of words.
BORDER, WORDING = 0.65, 0.37
OWN_TIES = 0.04  # This share of all its ties counts as outside, so that a few stray ties join nothing.
LEADING, LACKING = 0.5, 0.15  # The share of texts that use a leading word, and a share of that.
LARGE, COMPARABLE = 70, 0.4
SHAPELESS = 0.25  # No word is in this share of the texts of chatter.


def join(
    scene: Scene,
    parts: Profiles,
    ties: Floats,
    bars: Floats,
    *,
    fixed: Mask | None = None,
    wanted: int | None = None,
) -> NDArray[np.intp]:
    """Join the closest pair again and again, and give each part the number of the one that it ended up in.

    It stops when `wanted` are left or, without that, when no pair's closeness reaches its place in `bars`.
    A part that is `fixed` keeps its number, and joins no other such.
    """
    space, total, uses = scene.space, len(parts), parts.uses
    roots = np.arange(total)
    if total < 2:
        return roots
    fixed = np.zeros(total, bool) if fixed is None else fixed
    pairs = with_values(uses, uses.data**2).sum(axis=0)
    weights = np.square(space.weights) * exclusivity(uses.sum(axis=0), pairs, space.texts_using)
    weights *= np.square(scene.salience)  # Two earthquakes differ in little but their names.
    dots = space.word_products(parts, parts, weights)
    sums, bars = np.stack([dots, ties]), np.where(np.outer(fixed, fixed), np.inf, bars)
    dots, ties = sums
    np.fill_diagonal(bars, np.inf)
    leads = uses[:, leading_terms(parts)].toarray()
    figures = np.stack([parts.sizes, space.word_squares(parts, weights)[1], ties.sum(axis=1)])
    sizes, apart, degrees = figures
    wording = WORDING / scene.reliance_on_words

    def closeness(rows: NDArray[np.intp]) -> Floats:
        lengths = common_length(dots.diagonal(), apart, sizes)
        outside = (1 + OWN_TIES) * degrees - ties.diagonal() + TINY
        border = ties[rows] / np.where(sizes[rows, None] < sizes, outside[rows, None], outside)
        return np.asarray(
            (border / BORDER + dots[rows] / np.outer(lengths[rows], lengths) / wording) / bars[rows]
        )

    close = np.where(np.isfinite(bars), closeness(roots), -np.inf)
    while total > (wanted or 1):
        pair = np.array(divmod(int(close.argmax()), len(roots)))
        kept, lost = sorted(pair, key=lambda part: (not fixed[part], -sizes[part], part))
        if not wanted and close[kept, lost] < 1:
            break
        if not wanted and _must_stay_apart(leads[[kept, lost]], sizes[[kept, lost]]):
            close[kept, lost] = close[lost, kept] = -np.inf
            continue
        sums[:, kept] += sums[:, lost]
        sums[:, :, kept] += sums[:, :, lost]
        figures[:, kept] += figures[:, lost]
        leads[kept] += leads[lost]
        roots[roots == lost] = kept
        bars[lost] = bars[:, lost] = np.inf
        close[lost] = close[:, lost] = -np.inf
        close[kept] = close[:, kept] = np.where(
            np.isfinite(bars[kept]), closeness(np.array([kept]))[0], -np.inf
        )
        total -= 1
    return roots


def _must_stay_apart(uses: Floats, sizes: Floats) -> bool:
    """Two large parts that are rivals, or a story and the chatter around it. The keeper comes first."""
    kept, lost = (uses / sizes[:, None])[:, None]
    if sizes[1] >= max(LARGE, COMPARABLE * sizes[0]) and are_rivals(kept, lost):
        return True
    return bool(kept.max(initial=0) < SHAPELESS and has_own_lead(lost, kept))


def as_clusters(roots: NDArray[np.intp]) -> Clusters:
    """The parts, by what they were joined into."""
    numbers, labels = np.unique(roots, return_inverse=True)
    return Clusters(labels.astype(np.int32), len(numbers))


def leading_terms(sets: Profiles) -> NDArray[np.int32]:
    uses = sets.uses
    return np.unique(uses.indices[uses.data >= LEADING * sets.sizes[row_numbers(uses)]])


def are_rivals(first: Floats, second: Floats) -> Mask:
    """For each row of rates of the first and each of the second: does each have a leading word that the other
    lacks? So have the floods of Colorado and of Alberta, however alike the rest of their words.
    """
    return has_own_lead(first, second) & has_own_lead(second, first).T


def has_own_lead(first: Floats, second: Floats) -> Mask:
    rows, terms = np.nonzero(first >= LEADING)
    found = np.zeros((len(first), len(second)), bool)
    np.logical_or.at(found, rows, second.T[terms] < LACKING * first[rows, terms, None])
    return found
