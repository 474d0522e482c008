"""Whether one share is above another beyond chance."""

import math

FALSE_ALARMS = 0.01  # The share of briefs in which a family of tests may find what is not there.


def rise_in_deviations(posts: float, total: float, others: float, others_total: float) -> float:
    """By the G-test, with Yates's correction. 0 unless `posts / total` is the larger share."""
    whole, members = total + others_total, posts + others
    if not total or not others_total or (posts := posts - 0.5) <= members * total / whole:
        return 0
    rest = whole - members
    cells = (
        (posts, members * total),
        (total - posts, rest * total),
        (members - posts, members * others_total),
        (others_total - members + posts, rest * others_total),
    )
    fit = sum(seen * math.log(seen * whole / product) for seen, product in cells if seen > 0 and product > 0)
    return math.sqrt(max(2 * fit, 0))


def is_beyond_chance(deviations: float, tests: int) -> bool:
    """One of this many tests, by Bonferroni."""
    return math.erfc(deviations / math.sqrt(2)) / 2 < FALSE_ALARMS / tests
