"""One name for a story's whole arc."""

from topicstorm.evolution.tracking import TrackerState
from topicstorm.mining.muting import say_muted
from topicstorm.results import Event, Topic
from topicstorm.settings import Task


def keep_names(
    task: Task, names: dict[str, str], tracker: TrackerState, topics: list[Topic], events: list[Event]
) -> dict[str, str]:
    """The name of each story that the tracker remembers. `topics` have the names that this window suggests.

    A story takes that name if it is new, has truly merged or split, or has a muted word in its old one.
    """
    kept = {story: names[story] for story in tracker.ids + tracker.dormant_ids if story in names}
    outdated = {story for event in events if event.notable and event.sources for story in event.targets}
    if task.muted and kept:
        outdated |= {
            story for story, muted in zip(kept, say_muted(task, [*kept.values()]), strict=True) if muted
        }
    fresh = {topic.topic: topic.name for topic in topics}
    return fresh | {story: name for story, name in kept.items() if story not in outdated}
