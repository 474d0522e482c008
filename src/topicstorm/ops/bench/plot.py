"""A benchmark's plot, as one HTML file that works offline."""

from pathlib import Path

from plotly.subplots import make_subplots

from topicstorm.ops.bench.figures import Benchmark


def plot_benchmark(found: Benchmark, path: Path) -> None:
    titles = ("Posts a second", "A post's latency: 99th percentile, seconds", "CPU time by stage, µs a post")
    figure = make_subplots(cols=3, subplot_titles=titles)
    trials = found.trials
    workers = [str(trial.workers) for trial in trials]
    speeds = [trial.drain.posts_per_second for trial in trials]
    gains = [f"{trial.gain:.2f}×" for trial in trials]
    latencies = [trial.post_latency and trial.post_latency.p99 for trial in trials]
    plain = {"x": workers, "showlegend": False, "marker_color": "slategray", "row": 1}
    figure.add_bar(y=speeds, text=gains, name="posts/s", col=1, **plain)
    figure.add_bar(y=latencies, name="seconds", col=2, **plain)
    for stage in trials[0].drain.cpu_microseconds_per_post:
        costs = [trial.drain.cpu_microseconds_per_post.get(stage) for trial in trials]
        figure.add_bar(x=workers, y=costs, name=stage, row=1, col=3)
    figure.update_xaxes(title="workers", type="category")
    figure.update_layout(barmode="stack", template="plotly_white", height=480)
    figure.write_html(path, config={"displaylogo": False})
