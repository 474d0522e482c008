"""Association keyword sets, as PARMTRD defines them.

A set is one if it is frequent in its topic and every rule that splits it in two is confident. The weakest
such rule starts from the set's commonest keyword, so one division tests them all.

A keyword's documents are a row of bits. Topics and candidates are independent work, so each level of the
search is one pass of array operations over every candidate of every topic.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

SUPPORT, CONFIDENCE = 0.13, 0.6
# Near-identical posts make nearly every subset of their words a set. A topic's search ends before a level
# with more candidates than this.
MAX_CANDIDATES = 2048

Indices = NDArray[np.intp]
Bits = NDArray[np.uint64]


class Level(NamedTuple):
    """The sets of one size, in lexical order."""

    members: Indices  # A row of ascending keywords for each set.
    support: NDArray[np.float64]
    confidence: NDArray[np.float64]  # Of its weakest rule.
    largest: NDArray[np.bool_]  # No set of the next level holds it.


def as_bits(keywords: Indices, documents: Indices, count: int) -> Bits:
    """From each use's keyword and document, a row for each of `count` keywords."""
    used = np.zeros((count, (int(documents.max(initial=0)) // 64 + 1) * 64), bool)
    used[keywords, documents] = True
    return np.packbits(used, axis=1).view(np.uint64)


def association_sets(
    bits: Bits, topics: Indices, sizes: Indices, support: float = SUPPORT, confidence: float = CONFIDENCE
) -> list[Level]:
    """`bits` has a row for each keyword of each topic. `topics` (ascending) says whose; `sizes`, how many
    documents each topic has.
    """
    counts = _count(bits)
    members = np.flatnonzero(counts / sizes[topics] >= support)[:, None]
    held, holders, strength = bits[members[:, 0]], counts[members[:, 0]], np.ones(len(members))
    families = topics[members[:, 0]]  # Sets of a family differ in their last keyword alone.
    codes = _scramble(np.arange(len(bits)))  # A set is looked up by the sum of its keywords' codes.
    levels = []
    while len(members):
        owners = topics[members[:, 0]]
        levels.append(Level(members, holders / sizes[owners], strength, np.ones(len(members), bool)))
        first, second = _pairs(families, owners)
        candidates = np.column_stack([members[first], members[second, -1]])
        subsets = _subsets(codes[candidates], codes[members].sum(axis=1))
        possible = np.flatnonzero((subsets >= 0).all(axis=1))
        held = held[first[possible]] & held[second[possible]]
        holders = _count(held)
        strength = holders / counts[candidates[possible]].max(axis=1)
        passed = (holders / sizes[owners[first[possible]]] >= support) & (strength >= confidence)
        kept = possible[passed]
        levels[-1].largest[subsets[kept]] = False
        members, families = candidates[kept], first[kept]
        held, holders, strength = held[passed], holders[passed], strength[passed]
    return levels


def _scramble(values: NDArray[np.integer]) -> Bits:
    """SplitMix64: codes whose sums coincide only by a chance of one in 2**64."""
    mixed = (values.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ mixed >> np.uint64(shift)) * np.uint64(factor)
    return np.asarray(mixed ^ mixed >> np.uint64(31))


def _count(bits: Bits) -> Indices:
    return np.asarray(np.bitwise_count(bits).sum(axis=1, dtype=np.intp))


def _pairs(families: Indices, owners: Indices) -> tuple[Indices, Indices]:
    """Each set with each later one of its family."""
    places = np.arange(len(families))
    later = np.searchsorted(families, families, "right") - places - 1
    later *= np.bincount(owners, later)[owners] <= MAX_CANDIDATES
    first = np.repeat(places, later)
    return first, first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(later) - later, later)


def _subsets(candidates: Bits, known: Bits) -> Indices:
    """Where each candidate, less each of its keywords in turn, is among the known sets, or -1."""
    wanted = candidates.sum(axis=1, keepdims=True) - candidates
    order = np.argsort(known)
    found = order[np.searchsorted(known[order], wanted) % len(known)]
    return np.where(known[found] == wanted, found, -1)
