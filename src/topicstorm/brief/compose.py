"""Making the brief of a period. The command, the end-of-run summary, the console and notebooks all use it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from topicstorm.brief.changes import Change, Kind, find_changes
from topicstorm.brief.document import Breakdown, Brief, Copies, Group, Leaning, Story, Subject
from topicstorm.brief.leanings import find_leanings, group_totals
from topicstorm.brief.period import Period
from topicstorm.brief.stories import Teller
from topicstorm.brief.voices import find_copies
from topicstorm.brief.wording import counted, listed, named, one_line, percent
from topicstorm.core.errors import UsageError
from topicstorm.core.process import without_collection
from topicstorm.results import Summary
from topicstorm.settings import DAY, MONTH, Task
from topicstorm.sources.times import parse_time
from topicstorm.spans import format_start, start_of, window_end, window_index
from topicstorm.store.base import Results
from topicstorm.store.steered import as_steered

# How many of each fit on a page.
STORIES, THEMES, THEME_STORIES, FLOODS, GROUPS, GROUP_LEANINGS = 8, 4, 3, 3, 8, 3
CHANGES: dict[Kind, int] = {"new": 4, "grew": 3, "ended": 2, "regrouped": 2}
_VERBS: dict[Kind, str] = {
    "new": "appeared",
    "grew": "grew",
    "ended": "ended",
    "regrouped": "merged or split",
}
_CALENDAR_UNITS = (
    (r"\d{4}", Task(window_seconds=12 * MONTH, window_calendar="month")),
    (r"\d{4}[-/]\d\d?|[^\W\d]+\.? \d{4}", Task(window_seconds=MONTH, window_calendar="month")),
    (r"\d{8}|(?!.*(?::|\dT|\d ?[AaPp][Mm]))\w+[-/., ]+\w+[-/., ]+\w+", Task(window_seconds=DAY)),
)


def read_period(task: Task, first: str | None, last: str | None) -> tuple[int | None, int | None]:
    """For `compose_brief`: from the window that holds one time to the one that holds another, both included.

    A year, a month or a date with no time of day stands for the whole of it.
    """
    start = end = None
    if first is not None:
        start = start_of(task, window_index(task, _second(task, "from", first)))
    if last is not None:
        second = _second(task, "to", last)
        if unit := next((unit for form, unit in _CALENDAR_UNITS if re.fullmatch(form, last.strip())), None):
            second = window_end(unit.replace(window_zone=task.window_zone), second) - 1
        end = window_end(task, second)
    if start is not None and end is not None and end <= start:
        raise UsageError(f"from is {first!r} and to is {last!r}. Give the earlier time first.")
    return start, end


@without_collection()
def compose_brief(results: Results, start: int | None = None, end: int | None = None) -> Brief:
    """Of the closed windows that start from `start` and before `end`, in seconds since the epoch.

    They are set against as many windows before them.
    """
    results = as_steered(results)
    summary, span = results.summary(), results.span()
    task = summary.task
    if span is None:
        return Brief(title="Brief", lead=["No window has closed yet."])
    first, latest = (window_index(task, second) for second in span)
    opening = first if start is None else max(window_index(task, start - 1) + 1, first)
    closing = latest + 1 if end is None else min(window_index(task, end - 1), latest) + 1
    since, start, end = (start_of(task, i) for i in (max(2 * opening - closing, first), opening, closing))
    windows = results.windows(after=since - 1, before=end)
    period = Period([window for window in windows if start <= window.start], start, end)
    if not period.windows:
        known = "The results run from {} to {}.".format(*(format_start(task, second) for second in span))
        return Brief(title="Brief", quiet=True, lead=["A quiet period: it has no posts.", known])
    before = Period([window for window in windows if window.start < start], since, start)

    changes, leanings = find_changes(task, period, before), find_leanings(period)
    floods = find_copies(task, period)
    teller = Teller(task, period, before, changes, leanings)
    stories = [teller.tell(topic) for topic, life in list(period.lives.items())[:STORIES] if life.posts]
    new, grew, ended, regrouped = (
        [teller.tell(one.topic, one.window) for one in _chosen(changes, kind)] for kind in CHANGES
    )
    can_compare = bool(period.mined) and len(period.mined) + len(before.mined) > 1
    return Brief(
        title=_title(task, period),
        start=datetime.fromtimestamp(start, UTC),
        end=datetime.fromtimestamp(end, UTC),
        posts=period.posts,
        quiet=can_compare and not changes and not floods,
        lead=[*_volume(task, period, before, stories), *_news(changes, floods, can_compare)],
        themes=_themes(period),
        stories=stories,
        new=new,
        grew=grew,
        ended=ended,
        regrouped=regrouped,
        floods=floods[:FLOODS],
        breakdowns=_breakdowns(period, leanings),
        notes=list(_notes(summary, period, teller.step, bool(leanings))),
    )


def _second(task: Task, option: str, time: str) -> int:
    with suppress(ValueError):
        if len(time) not in (4, 8) and abs(seconds := int(time)) < 3e10:  # Not a year, nor 20240301.
            return seconds
    try:
        return parse_time(time, task.window_zone) // 1000
    except ValueError as error:
        raise UsageError(f"{option}: {error}") from None


def _chosen(changes: list[Change], kind: Kind) -> list[Change]:
    """A story that rose and then went is told once, where it rose."""
    risen = [*_chosen(changes, "new"), *_chosen(changes, "grew")] if kind == "ended" else []
    told = {one.topic for one in risen}
    return [one for one in changes if one.kind == kind and one.topic not in told][: CHANGES[kind]]


def _title(task: Task, period: Period) -> str:
    title = "Brief" if task.name == "default" else f"Brief on {task.name}"
    start, end = period.start, period.end
    if start <= 0 < end:  # Posts with no times count up from the epoch.
        return title
    first, last = format_start(task, start), format_start(task, end - (task.window_seconds % DAY == 0))
    return f"{title}: {first if first == last else f'{first} to {last}'} {task.zone_name}"


def _volume(task: Task, period: Period, before: Period, stories: list[Story]) -> Iterator[str]:
    against = ""
    if before.start < before.end:
        shorter = "shorter " * (len(before.indices(task)) < len(period.indices(task)))
        since = format_start(task, before.start)
        against = f", against {before.posts:,} in the {shorter}period before (from {since})"
    yield f"{counted(period.posts, 'post')}{against}."
    if not stories:
        yield "They share no clear story." if period.mined else "They are too few to find stories in."
        return
    assigned = sum(life.posts for life in period.lives.values())
    found = counted(len(period.lives), "story", "stories")
    yield f"{percent(assigned / period.posts)} of them are in {found}."
    largest = [f"{named(story.name)} ({percent(story.share)})" for story in stories[:3]]
    yield f"The largest {'are' if largest[1:] else 'is'} {listed(largest)}."


def _news(changes: list[Change], floods: list[Copies], can_compare: bool) -> Iterator[str]:
    counts = Counter(change.kind for change in changes)
    if kinds := [kind for kind in _VERBS if counts[kind]]:
        first = f"{counted(counts[kinds[0]], 'story', 'stories')} {_VERBS[kinds[0]]}"
        yield listed([first, *(f"{counts[kind]:,} {_VERBS[kind]}" for kind in kinds[1:])]) + "."
    elif can_compare:
        yield f"{'No' if floods else 'A quiet period: no'} story appeared, grew or ended beyond chance."
    if floods:
        copies = sum(flood.posts for flood in floods)
        yield f"About {copies:,} posts are in {counted(len(floods), 'flood')} of copies or from one account."


def _themes(period: Period) -> list[Subject]:
    """Those with several stories. Any other is its story under another name."""
    themes = (theme for window in period.windows for theme in window.themes)
    by_height = sorted(themes, key=lambda theme: -theme.posts)
    names = {theme.theme: theme.name for theme in reversed(by_height)}  # As the console names them.
    members: dict[str, Counter[str]] = defaultdict(Counter)
    for life in period.lives.values():
        for topic in life.topics:
            if topic.theme in names:
                members[topic.theme][topic.topic] += topic.posts
    broad = sorted((theme for theme in members if len(members[theme]) > 1), key=lambda t: -members[t].total())
    return [
        Subject(
            theme=theme,
            name=one_line(names[theme]),
            posts=members[theme].total(),
            share=members[theme].total() / max(period.posts, 1),
            stories=[
                one_line(period.lives[one].name) for one, _ in members[theme].most_common(THEME_STORIES)
            ],
        )
        for theme in broad[:THEMES]
    ]


def _breakdowns(period: Period, leanings: list[Leaning]) -> list[Breakdown]:
    def group(column: str, value: str, values: dict[str, int]) -> Group:
        own = [one for one in leanings if (one.column, one.value) == (column, value)][:GROUP_LEANINGS]
        return Group(
            value=value, posts=values[value], share=values[value] / sum(values.values()), leanings=own
        )

    return [
        Breakdown(
            column=column,
            groups=[group(column, value, values) for value, _ in Counter(values).most_common(GROUPS)],
        )
        for column, values in group_totals(period.windows).items()
        if values
    ]


def _notes(summary: Summary, period: Period, step: int, has_leanings: bool) -> Iterator[str]:
    task, windows = summary.task, period.windows
    if len(windows) > 1 and period.lives:
        yield f"Each bar of an arc is {counted(step, 'window')} of {task.window_length}."
    if has_leanings:
        yield "“As common” sets a story's share of a group's posts against its share of the other groups'."
    for column in task.by:
        if not any(window.groups.get(column) for window in windows):
            yield one_line(f"No post has a value for {column}.")
    if period.mined and (thin := len(windows) - len(period.mined)):
        yield f"{thin:,} of the {len(windows):,} windows had too few posts to find stories in."
    if windows[-1].partial and summary.state == "running":
        yield "The last window may still get more posts."
    if any(window.sampled < 1 for window in windows):
        yield "Some counts are estimated from a sample."
    if summary.dropped_windows:
        yield f"The task's first {counted(summary.dropped_windows, 'window')} are no longer kept."
