"""Plotly figures of a run's frames. Plotly reads tags in a label, so users' text is escaped."""

from html import escape

import plotly.graph_objects as go
import polars as pl

from topicstorm.notebook.frames import stories_frame

LANES, LAYERS = 30, 10
BUBBLE = 26  # The largest one's width, in pixels.
_GREY = "#b8bcc4"


def plot_flow(topics: pl.DataFrame, events: pl.DataFrame) -> go.Figure:
    """A lane for each of the largest stories, with lines where they merge and split."""
    stories = stories_frame(topics).head(LANES).sort("first", maintain_order=True)
    lanes = {topic: lane for lane, topic in enumerate(stories["topic"])}
    figure, largest = go.Figure(), max(topics["posts"], default=1)
    windows = topics["window"].unique().sort()
    earlier = dict(zip(windows.dt.epoch("ms")[1:], _wall(windows), strict=False))
    links = events.filter(pl.col("kind").is_in(["merge", "split"]), "notable")
    points = [
        point
        for start, at, sources, targets in zip(
            links["window"].dt.epoch("ms"), _wall(links["window"]), links["from"], links["to"], strict=True
        )
        for source in sources
        for target in targets
        if source != target and {source, target} <= lanes.keys() and start in earlier
        for point in ((earlier[start], lanes[source]), (at, lanes[target]), (None, None))
    ]
    figure.add_scatter(
        x=[x for x, _ in points],
        y=[y for _, y in points],
        name="merges and splits",
        mode="lines",
        line={"color": "#555", "width": 1, "dash": "dot"},
        hoverinfo="skip",
    )
    for topic, name in stories.select("topic", "name").rows():
        arc = topics.filter(topic=topic)
        figure.add_scatter(
            x=_wall(arc["window"]),
            y=[lanes[topic]] * len(arc),
            name=escape(name, quote=False),
            mode="markers",
            marker={"size": arc["posts"].to_list(), "sizemode": "area", "sizeref": 2 * largest / BUBBLE**2},
            hovertemplate="%{x}: %{marker.size:,} posts",
        )
    names = [escape(name, quote=False) for name in stories["name"]]
    figure.update_yaxes(tickvals=list(lanes.values()), ticktext=names, autorange="reversed", zeroline=False)
    return _titled(figure, "The flow of stories", showlegend=False, height=200 + BUBBLE * len(lanes))


def plot_volumes(frame: pl.DataFrame, key: str, title: str) -> go.Figure:
    """Posts in each window, stacked by `key`. All but the largest few are one layer."""
    totals = frame.group_by(key, "name", maintain_order=True).agg(pl.col("posts").sum())
    largest = totals.sort("posts", descending=True, maintain_order=True).head(LAYERS)
    figure = go.Figure()
    for id, name, _ in largest.rows():
        layer = frame.filter(pl.col(key) == id)
        figure.add_bar(x=_wall(layer["window"]), y=layer["posts"].to_list(), name=escape(name, quote=False))
    if len(totals) > LAYERS:
        rest = frame.join(largest, key, "anti").group_by("window").agg(pl.col("posts").sum()).sort("window")
        name = f"{len(totals) - LAYERS:,} more"
        figure.add_bar(x=_wall(rest["window"]), y=rest["posts"].to_list(), name=name, marker_color=_GREY)
    return _titled(figure, title, barmode="stack", showlegend=True, yaxis_title="Posts")


def _wall(times: pl.Series) -> list[object]:
    """Plotly knows no zones."""
    return times.dt.replace_time_zone(None).to_list()


def _titled(figure: go.Figure, title: str, **layout: object) -> go.Figure:
    return figure.update_layout(title=escape(title, quote=False), template="plotly_white", **layout)
