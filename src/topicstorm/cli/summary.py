"""What a run or an export prints at its end: the receipt, the brief and the classes."""

from collections.abc import Iterator
from itertools import islice

from topicstorm.brief.compose import compose_brief
from topicstorm.brief.markdown import as_text
from topicstorm.cli.terminal import printable, table
from topicstorm.results import Receipt, Summary
from topicstorm.store.base import Results

CLASSES = 15
LOW_COVERAGE = 0.2


def summarize(results: Results) -> str:
    summary = results.summary()
    sections = _receipt(results, summary), [as_text(compose_brief(results))], _classes(summary)
    return "\n\n".join(filter(None, map("\n".join, sections)))


def describe_receipt(receipt: Receipt) -> str:
    late = f" ({receipt.late:,} late)" if receipt.late else ""
    return (
        f"Read {receipt.read:,} records: {receipt.used:,} used{late}, {receipt.duplicate:,} duplicate, "
        f"{receipt.skipped:,} skipped, {receipt.rejected:,} rejected."
    )


def _receipt(results: Results, summary: Summary) -> Iterator[str]:
    yield describe_receipt(summary)
    for rejection in islice(results.rejections(), 3):
        yield printable(f"  {rejection.place}: {rejection.reason}")
    yield from summary.notes
    if windows := results.windows():
        coverage = sum(window.assigned for window in windows) / sum(window.posts for window in windows)
        yield (
            f"{len(windows):,} window{'s' * (len(windows) > 1)} of {summary.task.window_length}. "
            f"{coverage:.0%} of their posts have a topic."
        )
        if coverage < LOW_COVERAGE and not summary.task.topics and not all(w.thin for w in windows):
            yield "The rest share no clear story. --topics N would sort them into N groups all the same."
    if thin := sum(window.thin for window in windows):
        yield f"{thin:,} of them had too few posts to mine. More posts or a longer --window would help."


def _classes(summary: Summary) -> Iterator[str]:
    figures = summary.classes
    if not figures.volumes:
        return
    yield "Classes"
    volumes = sorted(figures.volumes.items(), key=lambda item: -item[1])[:CLASSES]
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
