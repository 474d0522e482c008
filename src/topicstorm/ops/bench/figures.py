"""What a benchmark finds."""

from msgspec import Struct

# However many workers there are, one process does all of each. `share` is the classifiers' reading of each
# other's lessons.
UNSPLITTABLE = ("share", "window", "mine", "evolve", "redis")


class Latency(Struct, kw_only=True):
    """In seconds. A percentile is the upper bound of its histogram bucket."""

    count: int
    mean: float
    p50: float
    p95: float
    p99: float


class Drain(Struct, kw_only=True):
    """A backlog in Kafka, from the creation of its task to its last window's topics."""

    posts: int
    window_posts: int
    posts_per_second: float
    accuracy: float | None
    cpu_microseconds_per_post: dict[str, float]  # By stage. The JVMs' time is not among them.
    unsplittable_seconds_per_window: float  # Training on the sample, and evolution.


class Trial(Struct, kw_only=True):
    workers: int
    drain: Drain
    gain: float = 1.0  # Its throughput over the first trial's.
    achieved_rate: float | None = None  # Posts a second that were sent while latency was measured.
    post_latency: Latency | None = None
    window_latency: Latency | None = None


class Ceiling(Struct, kw_only=True):
    """The throughput at which an unsplittable stage would fill a core. Derived from CPU time."""

    window_posts: int
    stage: str
    posts_per_second: float
    drain: Drain


class Benchmark(Struct, kw_only=True):
    source: str
    trials: list[Trial] = []
    ceilings: list[Ceiling] = []


def find_ceiling(drain: Drain, classifiers: int) -> Ceiling:
    costs = {stage: drain.cpu_microseconds_per_post.get(stage, 0) for stage in UNSPLITTABLE}
    costs["share"] /= max(classifiers - 1, 1)  # Every classifier but its author reads a lesson.
    stage = max(costs, key=lambda stage: costs[stage])
    return Ceiling(
        window_posts=drain.window_posts, stage=stage, posts_per_second=1e6 / costs[stage], drain=drain
    )
