"""Live topic intelligence for social streams: what people talk about, and what changed."""

from typing import TYPE_CHECKING, Any

from topicstorm.core.errors import TopicstormError, UsageError

if TYPE_CHECKING:
    from topicstorm.api import Monitor, ReadOptions, demo_posts, open_results, run

__all__ = ["Monitor", "ReadOptions", "TopicstormError", "UsageError", "demo_posts", "open_results", "run"]


def __getattr__(name: str) -> Any:
    """The stages load on first use, since every command and bolt imports this package."""
    if name not in __all__:
        raise AttributeError(f"module 'topicstorm' has no attribute {name!r}")
    from topicstorm import api

    return getattr(api, name)
