"""Failures that a user can mend. Each message names the thing, the value received and the remedy."""

from importlib.util import find_spec


class TopicstormError(Exception):
    """Shown as one line, never as a traceback."""

    exit_status = 1


class UsageError(TopicstormError, ValueError):
    """A wrong option, or input that cannot be used."""

    exit_status = 2


class ServiceError(TopicstormError):
    """Kafka, Storm or Redis cannot be started or reached."""


def require_extra(module: str, extra: str, user: str) -> None:
    if not find_spec(module):
        raise UsageError(f"{user} needs {module}. Run `pip install 'topicstorm[{extra}]'`.")
