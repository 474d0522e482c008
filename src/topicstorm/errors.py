"""Failures that a user can mend. Each message names the thing, the value received and the remedy."""


class TopicstormError(Exception):
    """Shown as one line, never as a traceback."""

    exit_status = 1


class UsageError(TopicstormError, ValueError):
    """A wrong option, or input that cannot be used."""

    exit_status = 2


class ServiceError(TopicstormError):
    """Kafka, Storm or Redis cannot be started or reached."""
