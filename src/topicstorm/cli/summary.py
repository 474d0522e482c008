"""A task's results as a page of text."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from topicstorm.alerts.messages import describe_surge
from topicstorm.cli.terminal import printable, table
from topicstorm.results import Event, Receipt, Summary, Surge, Topic, Window
from topicstorm.settings import format_duration
from topicstorm.store.base import Results

MAIN_TOPICS = 15
CHANGES = 25
HEADLINE_LENGTH = 110
LOW_COVERAGE = 0.2
_VERBS = {"birth": "born", "merge": "merged", "split": "split", "death": "ended"}


def summarize(results: Results) -> str:
    summary, windows = results.summary(), results.windows()
    length = summary.task.window_seconds
    dated = "%F" if length % 86400 == 0 else "%F %R" if length % 60 == 0 else "%F %T"
    sections = (
        _receipt(results, summary, windows, dated),
        _main_topics(windows, dated),
        _changes(windows, dated),
        _classes(summary),
    )
    return "\n\n".join(filter(None, map("\n".join, sections)))


def describe_receipt(receipt: Receipt) -> str:
    late = f" ({receipt.late:,} late)" if receipt.late else ""
    return (
        f"Read {receipt.read:,} records: {receipt.used:,} used{late}, {receipt.duplicate:,} duplicate, "
        f"{receipt.skipped:,} skipped, {receipt.rejected:,} rejected."
    )


def _receipt(results: Results, summary: Summary, windows: list[Window], dated: str) -> Iterator[str]:
    yield describe_receipt(summary)
    for rejection in islice(results.rejections(), 3):
        yield printable(f"  {rejection.place}: {rejection.reason}")
    yield from summary.notes
    if windows:
        coverage = sum(window.assigned for window in windows) / sum(window.posts for window in windows)
        length = format_duration(summary.task.window_seconds)
        yield (
            f"{len(windows):,} window{'s' * (len(windows) > 1)} of {length}, "
            f"{windows[0].window:{dated}} to {windows[-1].window:{dated}} UTC. "
            f"{coverage:.0%} of their posts have a topic."
        )
        if coverage < LOW_COVERAGE and not summary.task.topics and not all(w.thin for w in windows):
            yield "The rest share no clear story. --topics N would sort them into N groups all the same."
    if thin := sum(window.thin for window in windows):
        yield f"{thin:,} of them had too few posts to mine. More posts or a longer --window would help."


def _main_topics(windows: list[Window], dated: str) -> Iterator[str]:
    lives: dict[str, list[tuple[Window, Topic]]] = defaultdict(list)
    for window in windows:
        for topic in window.topics:
            lives[topic.topic].append((window, topic))
    if not lives:
        return
    totals = {name: sum(topic.posts for _, topic in life) for name, life in lives.items()}
    main = sorted(totals, key=lambda name: -totals[name])[:MAIN_TOPICS]
    peaks = [max(lives[name], key=lambda moment: moment[1].posts) for name in main]
    rows: list[list[object]] = [["id", "posts", "windows", "peak", "name", "theme", "words"]]
    for name, (window, topic) in zip(main, peaks, strict=True):
        theme = next((theme.name for theme in window.themes if theme.theme == topic.theme), "")
        peak, words = f"{window.window:{dated}}", ", ".join(topic.words[:7])
        rows.append([name, totals[name], len(lives[name]), peak, topic.name, theme, words])
    if not any(topic.theme for _, topic in peaks):
        rows = [[*row[:-2], row[-1]] for row in rows]
    heading, *lines = table(rows).split("\n")
    yield from (f"Main topics, of {len(lives):,}", heading)
    for line, (_, topic) in zip(lines, peaks, strict=True):
        yield line
        if topic.headline:
            text = " ".join(topic.headline.text.split())
            yield table([("", "", f"“{text[:HEADLINE_LENGTH]}{'…' * (len(text) > HEADLINE_LENGTH)}”")])


class _Change(NamedTuple):
    weight: tuple[float, float]  # The strength of its evidence, then its size.
    verb: str
    posts: int
    topics: str
    evidence: str


def _changes(windows: list[Window], dated: str) -> Iterator[str]:
    mined = [window for window in windows if not window.thin]
    weights, rows = [], []
    for before, window in zip([None, *mined], mined, strict=False):
        # Everything is born in the first window, which is no news without evidence.
        changes = [_describe(one, before, window) for one in window.changes if before or one.evidence]
        # Dealt out by rank, so that a window never shows a change without those above it.
        weights += sorted((change.weight for change in changes), reverse=True)
        rows += [(f"{window.window:{dated}}", *change[1:]) for change in changes]
    if rows:
        shown = sorted(range(len(rows)), key=weights.__getitem__, reverse=True)[:CHANGES]
        yield "What changed" + (f": the clearest {CHANGES} of {len(rows):,}" if rows[CHANGES:] else "")
        yield table([rows[place] for place in sorted(shown)])
    elif len(mined) > 1:
        yield "What changed: nothing notable."


def _describe(change: Event | Surge, before: Window | None, window: Window) -> _Change:
    if isinstance(change, Surge):
        verb, sources, targets = "surged", [], _topics(window, [change.topic])
        evidence = describe_surge(change)
    else:
        verb = "returned" if change.returning else _VERBS[change.kind]
        sources, targets = _topics(before, change.sources), _topics(window, change.targets)
        evidence = change.evidence.text if change.evidence else ""
    names = (" + ".join(f"{topic.name} ({topic.topic})" for topic in side) for side in (sources, targets))
    posts = sum(topic.posts for topic in targets or sources)
    # What arrives is more often the news than what leaves.
    weight = change.evidence.strength if change.evidence else 0, posts if targets else posts / 3
    return _Change(weight, verb, posts, " -> ".join(filter(None, names)), evidence)


def _topics(window: Window | None, ids: list[str]) -> list[Topic]:
    return [topic for topic in window.topics if topic.topic in ids] if window else []


def _classes(summary: Summary) -> Iterator[str]:
    figures = summary.classes
    if not figures.volumes:
        return
    yield "Classes"
    volumes = sorted(figures.volumes.items(), key=lambda item: -item[1])[:MAIN_TOPICS]
    tags = {
        label: [f"#{t.hashtag}" for t in figures.hybrid_hashtags if t.label == label] for label, _ in volumes
    }
    rows = [(label, posts, " ".join(tags[label][:5])) for label, posts in volumes]
    yield table([*rows, ("(none)", figures.unclassified, "")])
    if figures.accuracy is not None:
        yield (
            f"Accuracy {figures.accuracy:.1%} on {figures.labelled:,} labelled posts, each predicted before "
            f"its label was learned. Lately {figures.rolling_accuracy or 0:.1%}, "
            f"macro-F1 {figures.macro_f1 or 0:.2f}."
        )
