"""A task's results as a page of text."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, pairwise

from topicstorm.cli.terminal import printable, table
from topicstorm.results import Event, Receipt, Summary, Topic, Window
from topicstorm.settings import format_duration
from topicstorm.store.base import Results

MAIN_TOPICS = 15
CHANGES = 25
SURGES = 10
LOW_COVERAGE = 0.2


def summarize(results: Results) -> str:
    summary, windows = results.summary(), results.windows()
    length = summary.task.window_seconds
    dated = "%F" if length % 86400 == 0 else "%F %R" if length % 60 == 0 else "%F %T"
    sections = (
        _receipt(results, summary, windows, dated),
        _main_topics(windows, dated),
        _changes(windows, dated),
        _surges(windows, dated),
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
    totals = {name: sum(topic.posts for _, topic in life) for name, life in lives.items()}
    rows: list[tuple[object, ...]] = []
    for name in sorted(totals, key=lambda name: -totals[name])[:MAIN_TOPICS]:
        window, topic = max(lives[name], key=lambda moment: moment[1].posts)
        words = ", ".join(topic.words[:7])
        rows.append((name, totals[name], len(lives[name]), f"{window.window:{dated}}", topic.name, words))
    if rows:
        yield f"Main topics, of {len(lives):,}"
        yield table([("id", "posts", "windows", "peak", "name", "words"), *rows])


def _changes(windows: list[Window], dated: str) -> Iterator[str]:
    mined = [window for window in windows if not window.thin]
    changes = []
    for before, window in pairwise(mined):
        earlier, later = ({topic.topic: topic for topic in side.topics} for side in (before, window))
        for event in window.events:
            sources = [earlier[name] for name in event.sources if name in earlier]
            targets = [later[name] for name in event.targets if name in later]
            if verb := _verb(event, sources, targets):
                names = (" + ".join(f"{t.name} ({t.topic})" for t in side) for side in (sources, targets))
                told = " -> ".join(dict.fromkeys(filter(None, names)))
                posts = sum(topic.posts for topic in targets or sources)
                # What arrives is more often the news than what leaves.
                changes.append((posts if targets else posts / 3, window.window, verb, posts, told))
    if largest := sorted(changes, reverse=True)[:CHANGES]:
        yield "What changed" + (f": the largest {CHANGES} of {len(changes):,}" if changes[CHANGES:] else "")
        in_order = sorted(largest, key=lambda change: change[1])
        yield table([(f"{at:{dated}}", verb, posts, told) for _, at, verb, posts, told in in_order])


def _surges(windows: list[Window], dated: str) -> Iterator[str]:
    surges = [(window, surge) for window in windows for surge in window.surges]
    strongest = sorted(surges, key=lambda found: -found[1].score)[:SURGES]
    rows = [
        (f"{window.window:{dated}}", s.observed, s.measure, round(s.baseline), f"{t.name} ({t.topic})")
        for window, s in sorted(strongest, key=lambda found: found[0].window)
        for t in window.topics
        if t.topic == s.topic
    ]
    if rows:
        yield "Surges" + (f": the strongest {SURGES} of {len(surges):,}" if surges[SURGES:] else "")
        yield table([("window", "distinct", "of", "expected", "topic"), *rows])


def _verb(event: Event, sources: list[Topic], targets: list[Topic]) -> str | None:
    if event.kind == "continuation":
        return "grew" if sources and targets and targets[0].posts >= 3 * sources[0].posts else None
    verbs = {"birth": "returned" if event.returning else "born", "merge": "merged", "death": "ended"}
    return verbs.get(event.kind, event.kind)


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
