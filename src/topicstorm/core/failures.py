"""Turning a server's or the system's failure into a line that a user can act on."""

from topicstorm.core.deployment import redact
from topicstorm.core.errors import ServiceError, TopicstormError

_CHECK = (
    "Is it up? `topicstorm cluster up` starts the local one, and `topicstorm doctor` checks the settings."
)


def explain(error: Exception) -> TopicstormError | None:
    """None for a fault of our own, which deserves its traceback."""
    if isinstance(error, TopicstormError):
        return error
    # By module, so that explaining one client's failure does not import the other.
    libraries = {kind.__module__.partition(".")[0] for kind in type(error).__mro__}
    cause = redact(str(error)).rstrip(".") or type(error).__name__
    if "redis" in libraries and "maxmemory" in cause:
        return ServiceError("Redis is full. Raise its maxmemory, or delete a task.")
    if "redis" in libraries:
        return ServiceError(f"Redis failed: {cause}. {_CHECK}")
    if "kafka" in libraries:
        return ServiceError(f"Kafka failed: {cause}. {_CHECK}")
    if "sqlite3" in libraries:
        return TopicstormError(f"The run's state cannot be kept: {cause}. Check the disk, and run again.")
    if isinstance(error, OSError):
        return TopicstormError(f"{cause}.")
    return None
