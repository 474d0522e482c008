"""How many topics there are: K-means' elbow proposes a count, and two miners' agreement settles it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec import Struct
from scipy.optimize import linear_sum_assignment

from topicstorm.core.errors import UsageError
from topicstorm.evaluation.topics import TOP_WORDS
from topicstorm.mining.corpus import Corpus
from topicstorm.mining.kmeans import elbow, elbow_curve
from topicstorm.mining.pool import Pool
from topicstorm.mining.scene import set_scene
from topicstorm.mining.stories import Stories
from topicstorm.mining.window import MiningState, draw_sample, mine_window
from topicstorm.posts import Posts
from topicstorm.results import Window
from topicstorm.settings import Task

NEARBY = (0.5, 0.75, 1, 1.25, 1.5, 2)  # The counts that are compared, as multiples of the proposed one.


class MinerComparison(Struct, kw_only=True):
    window: str
    miners: tuple[str, str]
    sums_of_squares: dict[int, float]  # Within K-means' clusters, at each count.
    elbow: int
    jaccard: dict[int, float]  # At each count.
    best: int  # The count at which the miners agree most.


def compare_miners(task: Task, window: Window, posts: Posts, miners: tuple[str, str]) -> MinerComparison:
    """`posts` are the window's, cleaned. The counts lie around the task's own, if it has one."""
    sample = draw_sample(posts)
    if (scene := set_scene(task, Pool(), Stories(), sample)) is None:
        raise UsageError("No post has a word to mine. Check the text column and --mute.")
    curve = elbow_curve(Corpus(scene).vectors)
    counts = sorted({max(2, round((task.topics or elbow(curve)) * factor)) for factor in NEARBY})
    jaccard = {
        count: agreement(*(_top_terms(task.replace(miner=name, topics=count), sample) for name in miners))
        for count in counts
    }
    return MinerComparison(
        window=window.window.isoformat(),
        miners=miners,
        sums_of_squares=curve,
        elbow=elbow(curve),
        jaccard=jaccard,
        best=max(jaccard, key=jaccard.__getitem__),
    )


def _top_terms(task: Task, sample: Posts) -> list[set[int]]:
    if (model := mine_window(task, MiningState(), sample)[1]) is None:
        return []
    rows = zip(model.keywords.terms, model.keywords.rates, strict=True)
    return [set(terms[rates > 0][:TOP_WORDS].tolist()) for terms, rates in rows]


def agreement(first: Sequence[set[int]], second: Sequence[set[int]]) -> float:
    """The mean Jaccard index of topics matched one to one. A topic with no partner scores 0."""
    if not (first and second):
        return 0.0
    indices = np.array([[len(one & other) / (len(one | other) or 1) for other in second] for one in first])
    return float(indices[linear_sum_assignment(indices, maximize=True)].sum() / max(indices.shape))


def plot_comparison(found: MinerComparison, path: Path) -> None:
    from plotly.subplots import make_subplots

    titles = ("K-means: within-cluster sum of squares", f"Jaccard index: {' against '.join(found.miners)}")
    figure = make_subplots(cols=2, subplot_titles=titles)
    charts = ((found.sums_of_squares, found.elbow, "elbow"), (found.jaccard, found.best, "best"))
    for column, (curve, chosen, name) in enumerate(charts, 1):
        figure.add_scatter(x=list(curve), y=list(curve.values()), name="", row=1, col=column)
        figure.add_annotation(x=chosen, y=curve[chosen], text=f"{name}: {chosen}", row=1, col=column)
    figure.update_xaxes(title="topics")
    figure.update_layout(showlegend=False, template="plotly_white", height=480)
    figure.write_html(path, config={"displaylogo": False})
