"""`topicstorm evaluate`: measure the classes and topics of a user's own posts."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from topicstorm.cli.options import TaskOptions
from topicstorm.cli.reading import ReadingOptions
from topicstorm.cli.terminal import table
from topicstorm.core.errors import UsageError
from topicstorm.core.progress import show_progress

if TYPE_CHECKING:
    from topicstorm.evaluation.classifiers import Comparison, Gain, SeedScores
    from topicstorm.evaluation.miners import MinerComparison
    from topicstorm.evaluation.report import Evaluation


def evaluate(
    files: Annotated[list[str], Argument(metavar="FILE...", help="Files of posts, or - for standard input.")],
    task: TaskOptions,
    reading: ReadingOptions,
    against: Annotated[str, Option(help="The miner to compare with --miner.", metavar="NAME")] = "kmeans",
    plot: Annotated[
        Path | None, Option(help="Draw the elbow and the miners' agreement in this HTML file.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of tables.")] = False,
) -> None:
    """Compare features and classifiers on labelled posts, score the topics, and compare two miners."""
    from msgspec import json

    from topicstorm.evaluation import miners, report
    from topicstorm.local.run import Run
    from topicstorm.sources.files import read_files
    from topicstorm.sources.task_options import parse_settings
    from topicstorm.store.folder_writer import FolderWriter

    settings = task.settings()
    parse_settings({"miner": against})
    if plot and (plot.suffix != ".html" or not plot.parent.is_dir()):
        raise UsageError(f"--plot is {plot}. Name an .html file in a folder that exists.")
    batches = read_files(files, reading.read_options())
    with tempfile.TemporaryDirectory(prefix="topicstorm-") as scratch, show_progress() as progress:
        with FolderWriter(scratch) as writer:
            job = Run(settings, [writer], progress)
            summary = job.work_through(batches)
        progress("Evaluating", summary.used, None)
        evaluation = report.evaluate(writer.results, (summary.task.miner, against))
    if plot and evaluation.miners:
        miners.plot_comparison(evaluation.miners, plot)
    typer.echo(json.format(json.encode(evaluation)) if as_json else "\n".join(_describe(evaluation)))


def _describe(evaluation: "Evaluation") -> Iterator[str]:
    from topicstorm.evaluation.classifiers import MIN_TEXTS

    yield f"{evaluation.posts:,} posts were used, and {evaluation.rejected:,} records rejected.\n"
    if evaluation.classification:
        yield from _describe_comparison(evaluation.classification)
    else:
        yield (
            f"Classifiers were not compared: that needs {MIN_TEXTS} distinct labelled texts, of two classes "
            "or more. If the labels have another name, give --label-column."
        )
    if topics := evaluation.topics:
        length = evaluation.window
        yield f"\nTopics, as the mean over windows of {length} ({len(evaluation.windows):,} in all)"
        yield table(
            [
                ("topics in a window", f"{topics.topics:.1f}", ""),
                ("coverage", f"{topics.coverage:.3f}", "the share of posts that have a topic"),
                ("coherence", f"{topics.coherence:.3f}", "NPMI of top words: 0 is chance, 1 always together"),
                ("diversity", f"{topics.diversity:.3f}", "the share of top words that are distinct"),
            ]
        )
    else:
        yield "\nNo window has topics. Give a longer --window, or a count with --topics."
    if evaluation.miners:
        yield from _describe_miners(evaluation.miners)


def _describe_miners(found: "MinerComparison") -> Iterator[str]:
    curve = found.sums_of_squares
    low, high = min(curve.values()), max(curve.values())
    yield f"\nK-means' within-cluster sum of squares by count of topics, in the window of {found.window}"
    bars = {count: "#" * (1 + round(40 * (curve[count] - low) / (high - low or 1))) for count in curve}
    yield table([(n, round(curve[n]), bars[n] + " <- the elbow" * (n == found.elbow)) for n in curve])
    yield f"\nAgreement of {' and '.join(found.miners)}: the mean Jaccard index of matched topics' top words"
    yield table(
        [(n, f"{index:.3f}", "<- the best" * (n == found.best)) for n, index in found.jaccard.items()]
    )


def _describe_comparison(found: "Comparison") -> Iterator[str]:
    yield (
        f"Accuracy (macro-F1) on the last {found.tested:,} of {found.texts:,} distinct texts, shuffled, "
        f"in {found.classes:,} classes"
    )
    rows: dict[str, list[str]] = {}
    for score in found.scores:
        rows.setdefault(score.features, []).append(f"{score.accuracy:.3f} ({score.macro_f1:.3f})")
    learners = dict.fromkeys(score.learner for score in found.scores)
    yield table([("", *learners), *((features, *cells) for features, cells in rows.items())])
    source = "words drawn from the training labels" if found.derived_seeds else "the ontology"
    yield f"Always giving the commonest class scores {found.baseline:.3f}."
    yield (
        f"{found.with_hashtags:.0%} of the texts have hashtags. "
        f"The hybrid set has {len(found.hybrid_hashtags):,}, seeded by {source}."
    )
    yield f"Hybrid hashtags in place of all hashtags: {_describe_gain(found.hybrid_gain)}."
    if found.from_seeds:
        yield from _describe_seeds(found.from_seeds)
    elif not found.derived_seeds:
        yield "The ontology alone was not scored: none of its classes is among the tested labels."


def _describe_seeds(found: "SeedScores") -> Iterator[str]:
    yield "\nFrom the ontology alone, with the labels hidden"
    rows = [
        ("accuracy with seeds only", found.accuracy_without_hybrid),
        ("accuracy with hybrid hashtags too", found.accuracy),
        ("given no class, of the texts in its classes", found.turned_away),
        (f"given no class, of the {found.others:,} other texts", found.others_turned_away),
    ]
    yield table([(name, f"{value:.3f}") for name, value in rows if value is not None])
    yield f"Hybrid hashtags as teachers: {_describe_gain(found.hybrid_gain)}."


def _describe_gain(gain: "Gain") -> str:
    verdict = "better" if gain.difference > 0 else "worse"
    if abs(gain.difference) <= gain.margin:
        verdict = "no clear difference"
    return f"{gain.difference:+.3f} ± {gain.margin:.3f} accuracy, {verdict}"
