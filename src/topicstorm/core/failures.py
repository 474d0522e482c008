"""Turning a server's or the system's failure into a line that a user can act on."""

from topicstorm.core.deployment import redact
from topicstorm.core.errors import ServiceError, TopicstormError

_CHECK = (
    "Is it up? `topicstorm cluster up` starts the local one, and `topicstorm doctor` checks the settings."
)
PERMISSIONS = "Grant the permissions that docs/deployment.md lists."


def explain(error: Exception) -> TopicstormError | None:
    """None for a fault of our own, which deserves its traceback."""
    if isinstance(error, TopicstormError):
        return error
    # By module, so that explaining one client's failure does not import the other.
    libraries = {kind.__module__.partition(".")[0] for kind in type(error).__mro__}
    cause = redact(str(error)).rstrip(".") or type(error).__name__
    if "redis" in libraries and "maxmemory" in cause:
        return ServiceError("Redis is full. Raise its maxmemory, or delete a task.")
    if "redis" in libraries and type(error).__name__ == "NoPermissionError":
        return ServiceError(f"Redis refused: {cause}. {PERMISSIONS}")
    if "redis" in libraries:
        return ServiceError(f"Redis failed: {cause}. {_CHECK}")
    if "kafka" in libraries and "AuthorizationFailed" in type(error).__name__:
        return ServiceError(f"Kafka refused: {cause}. {PERMISSIONS}")
    if "kafka" in libraries and type(error).__name__ == "MessageSizeTooLargeError":
        return ServiceError("A record is larger than Kafka's topic takes. Raise its max.message.bytes.")
    if "kafka" in libraries:
        return ServiceError(f"Kafka failed: {cause}. {_CHECK}")
    if "sqlite3" in libraries:
        return TopicstormError(f"The run's state cannot be kept: {cause}. Check the disk, and run again.")
    if isinstance(error, OSError):
        return TopicstormError(f"{cause}.")
    return None
