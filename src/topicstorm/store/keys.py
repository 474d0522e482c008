"""The names of a task's keys in Redis. docs/redis.md describes them for dashboard authors."""

TASKS = "topicstorm:tasks"


def heartbeats(topology: str) -> str:
    return f"topicstorm:heartbeats:{topology}"


class Keys:
    def __init__(self, task: str) -> None:
        self.prefix = prefix = f"topicstorm:task:{task}:"
        # For dashboards.
        self.windows = f"{prefix}windows"
        self.receipt = f"{prefix}receipt"
        self.status = f"{prefix}status"
        self.classes = f"{prefix}classes"
        self.open_windows = f"{prefix}open"
        self.rejections = f"{prefix}rejections"
        self.errors = f"{prefix}errors"
        self.steering = f"{prefix}steering"
        self.deleted = f"{prefix}deleted"
        self.metrics = f"{prefix}metrics"
        # Which keys hold posts, in the order in which they go, and their sizes.
        self.kept = f"{prefix}kept"
        self.kept_bytes = f"{prefix}kept_bytes"
        self.holds = f"{prefix}holds"  # How far each archive has copied.
        # The topology's own state.
        self.changes = f"{prefix}changes"  # Written with the task's record, so that no step watches TASKS.
        self.partitions = f"{prefix}partitions"
        self.closed_until = f"{prefix}closed_until"
        self.provisional = f"{prefix}provisional"
        self.closed_at = f"{prefix}closed_at"
        self.weights = f"{prefix}weights"
        self.log = f"{prefix}log"
        self.snapshot = f"{prefix}snapshot"
        self.seen = f"{prefix}seen"
        self.taught = f"{prefix}taught"
        self.mining = f"{prefix}mining"
        self.mined = f"{prefix}mined"
        self.reporting = f"{prefix}reporting"
        self.models = f"{prefix}models"
        self.late_queue = f"{prefix}late_queue"
        self.told = f"{prefix}told"
        self.draft = f"{prefix}draft"
        self.outbox = f"{prefix}outbox"
        self.webhook = f"{prefix}webhook"

    def posts(self, window: int | str) -> str:
        return f"{self.prefix}posts:{window}"

    def window_of(self, key: bytes) -> int | None:
        """The start of the window whose posts this key holds, if it is such a key."""
        start = key.decode().removeprefix(self.posts(""))
        return None if start.startswith(self.prefix) else int(start)

    def unmined(self, bucket: int | str) -> str:
        return f"{self.prefix}late:{bucket}"

    def inbox(self, window: int | str) -> str:
        return f"{self.prefix}inbox:{window}"

    def model(self, window: int) -> str:
        return f"{self.prefix}model:{window}"

    def tallies(self, window: int) -> str:
        return f"{self.prefix}tallies:{window}"
