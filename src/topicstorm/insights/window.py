"""Adding trends, surges and forecasts to a window."""

from msgspec import Struct, field
from msgspec.structs import replace

from topicstorm.insights.forecasts import Forecasting, make_forecasts
from topicstorm.insights.history import History
from topicstorm.insights.lstm import Lstm
from topicstorm.insights.surges import Baselines, find_surges
from topicstorm.insights.trends import find_trends
from topicstorm.results import Window
from topicstorm.settings import Task


class InsightState(Struct, frozen=True):
    history: History = field(default_factory=History)
    baselines: Baselines = field(default_factory=Baselines)
    forecasting: Forecasting = field(default_factory=Forecasting)


def look_over_time(task: Task, state: InsightState, window: Window) -> tuple[InsightState, Window]:
    """Windows come in order. Thin and empty ones are gaps: nothing is learned from them or scored on them.

    Whether a window is partial changes what it shows and never the state: on a stream, that mark depends on
    how soon the next post comes.
    """
    if window.thin:
        return state, replace(window, forecast_scores=state.forecasting.scores())
    if task.forecaster == "lstm" and not isinstance(state.forecasting.forecaster, Lstm):
        state = replace(state, forecasting=Forecasting(Lstm()))
    history = state.history.extended(window, task)
    baselines, surges = find_surges(state.baselines, window, task)
    forecasting, forecasts = make_forecasts(state.forecasting, history)
    return InsightState(history, baselines, forecasting), replace(
        window,
        trends=find_trends(history, window),
        surges=surges,
        forecasts=[] if window.partial else forecasts,
        forecast_scores=(state.forecasting if window.partial else forecasting).scores(),
    )
