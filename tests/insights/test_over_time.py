import numpy as np
import pytest

from tests.insights.streams import observe

SIZES = np.array([30, 40, 60, 80, 120, 200, 400, 800])


def rhythm(windows, season=24, seed=0):
    """Expected volumes with a daily rhythm, each topic's peak at about the same hour."""
    shifts = np.random.default_rng(seed).uniform(-1, 1, len(SIZES))
    return SIZES * (1 + 0.6 * np.sin(2 * np.pi * (np.arange(windows)[:, None] + shifts) / season))


def test_directions_shares_and_changes():
    *early, last = observe([[100 + 40 * n, 300 - 40 * n, 200 + 30 * (-1) ** n] for n in range(6)])
    assert [trend.direction for trend in last.trends] == ["rising", "falling", "fluctuating"]
    assert (last.trends[0].share, last.trends[0].change) == (round(300 / 570, 4), round(300 / 260 - 1, 3))
    assert early[1].trends[0].direction is None


def test_a_steady_stream_raises_under_one_alarm_in_a_hundred_windows():
    rng = np.random.default_rng(0)
    windows = observe(rng.poisson(rhythm(1000) * rng.lognormal(0, 0.1, (1000, len(SIZES)))))
    assert sum(len(window.surges) for window in windows) <= 10


def test_a_tripling_is_caught_in_its_first_window_nine_times_in_ten():
    rng, expected = np.random.default_rng(1), rhythm(1000)
    planted = [(window, rng.integers(len(SIZES))) for window in range(30, 1000, 13)]
    for window, topic in planted:
        expected[window : window + 2, topic] *= 3
    windows = observe(rng.poisson(expected))
    caught = [(s, expected[w, t] / 3) for w, t in planted for s in windows[w].surges if s.topic == f"t{t}"]
    assert len(caught) >= 0.9 * len(planted)
    assert np.median([surge.baseline / usual for surge, usual in caught]) == pytest.approx(1, abs=0.15)


def test_more_texts_from_the_same_authors_are_no_surge():
    rows = [[100, 100, 100]] * 8 + [[400, 100, 100]]
    assert [surge.topic for surge in observe(rows)[-1].surges] == ["t0"]
    assert observe(rows, authors=50)[-1].surges == []


def test_forecasts_beat_both_baselines_and_cover_four_outcomes_in_five():
    rows = np.random.default_rng(0).poisson(rhythm(300))
    windows = observe(rows)
    made = np.array([[forecast.posts for forecast in window.forecasts] for window in windows])
    for ahead in (1, 7, 14):  # Once it has seen four days.
        error, last_window, day_ago = (
            abs(guess - rows[110:]).mean()
            for guess in (made[110 - ahead : -ahead, :, ahead - 1], rows[110 - ahead : -ahead], rows[86:-24])
        )
        assert error < min(0.85 * last_window, day_ago)
    assert 0.7 <= windows[-1].forecast_scores[0].coverage <= 0.9


@pytest.mark.parametrize("forecaster", ["blend", "lstm"])
def test_a_score_is_of_forecasts_made_from_the_past_alone(forecaster):
    rows = np.random.default_rng(0).poisson(rhythm(30))
    windows = observe(rows, forecaster=forecaster)
    assert observe(rows[:20], forecaster=forecaster) == windows[:20]
    made = np.array([[forecast.posts[0] for forecast in window.forecasts] for window in windows])
    (score,) = (score for score in windows[-1].forecast_scores if score.ahead == 1)
    assert score.forecaster == forecaster
    assert score.error == pytest.approx(abs(made[:-1] - rows[1:]).mean(), abs=0.01)
    assert score.last_window_error == pytest.approx(abs(np.diff(rows, axis=0)).mean(), abs=0.01)


def test_the_lstm_learns_a_rhythm():
    overall = observe(rhythm(70, season=7).round(), 86400, forecaster="lstm")[-1].forecast_scores[0]
    assert overall.error < 0.6 * overall.last_window_error


def test_a_gap_is_no_fall():
    windows = observe([[100, 200]] * 5 + [[0, 0]] * 3 + [[100, 200]])
    assert [(trend.change, trend.direction) for trend in windows[-1].trends] == [(0, "fluctuating")] * 2
    assert windows[-1].surges == []


def test_a_big_day_that_has_passed_is_not_forecast_to_return():
    rows = np.random.default_rng(0).poisson(100, (23, 40))
    rows[:, 2] = [*[10] * 20, 1500, 60, 10]
    *_, last = observe(rows)
    assert sum(next(one.posts for one in last.forecasts if one.topic == "t2")[:7]) < 7 * 20
