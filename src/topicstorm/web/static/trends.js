// Trends: volumes side by side, directions, surges, forecasts, and how good those have been.

import { chart, date, literal } from "./charts.js";
import { h } from "./dom.js";
import { activityTrace, direction, forecastTraces } from "./forecasts.js";
import { change, decimal, largest, number, percent } from "./format.js";
import { card, lacking, measureChoice, noMatch, note, pickWindow, showsShare, some, sparkline, table, topicLink } from "./parts.js";
import { vary } from "./route.js";

const GROUPED_TOPICS = 6;
const PAST_WINDOWS = 28;

export async function trends(page) {
  const { model, selection } = page;
  if (lacking(page)) return lacking(page);
  const mined = selection.windows.filter((window) => window.topics.length);
  const [window, picker] = pickWindow(page, mined, mined.findLast(({ partial }) => !partial));
  const detail = await model.detail(window);
  const topics = largest(detail.topics.filter((topic) => selection.matches(topic)), selection.posts);
  const past = mined.slice(0, mined.indexOf(window) + 1).slice(-PAST_WINDOWS);
  return h("div.stack", {},
    h("div.row.spread", {}, h("h1", {}, "Trends"), picker),
    grouped(page, past) || noMatch(), activity(page, window, topics),
    h("div.halves", {}, directions(page, window, detail, topics, past), h("div.stack", {}, forecast(page, window, detail, topics, past), scores(detail))),
    surges(page));
}

const legend = (model, topics, window) => h("div.legend", {}, topics.map((topic) => topicLink(model, topic, window)));

function grouped(page, past) {
  const { model, selection } = page;
  const windows = past.slice(-Math.max(4, Math.min(14, Math.floor(page.width / 85))));
  const isShare = showsShare(page);
  const topics = selection.stories(windows).slice(0, GROUPED_TOPICS).map(({ peak }) => peak.topic);
  const value = (window, id) => (window.byId.has(id) ? selection.measure(window.byId.get(id), window, isShare) : 0);
  const traces = topics.map((topic) => ({
    type: "bar", name: literal(model.name(topic)), marker: { color: model.colour(topic.topic) },
    x: windows.map((window) => `${model.when(window, model.step > 20 * 86400).replace(", ", "<br>")}${window.partial ? " (partial)" : ""}`),
    y: windows.map((window) => value(window, topic.topic)),
  }));
  const yaxis = isShare ? { tickformat: ".1~%" } : { hoverformat: "," };
  return topics.length > 0 && card("The largest topics, window by window", measureChoice(page),
    chart("grouped bars", traces, { barmode: "group", hovermode: "x unified", xaxis: { type: "category", tickangle: 0 }, yaxis }), legend(model, topics));
}

function activity({ model }, window, all) {
  const topics = all.filter((topic) => topic.activity?.length).slice(0, 10);
  // One above another, each on its own baseline.
  const traces = topics.map((topic, index) => {
    const top = Math.max(...topic.activity.map(Math.abs)) || 1;
    return {
      ...activityTrace(model, window, topic), y: topic.activity.map((value) => (0.9 * value) / top - index), customdata: topic.activity,
      name: literal(model.name(topic)), hovertemplate: "%{customdata:.1f} σ",
    };
  });
  return topics.length > 0 && card("Activity through the window", null,
    chart("activity of topics", traces, { height: 60 + 42 * topics.length, yaxis: { visible: false } }), legend(model, topics, window));
}

function directions(page, window, detail, topics, past) {
  const { model, selection } = page;
  const [shown, more] = some(page, "directions", topics, 12, 30);
  return card("Direction", null, table(["Topic", "~Lately", ">Posts", ">~Share", ">Change", "Trend"], shown.map((topic) => {
    const trend = detail.trends.find((one) => one.topic === topic.topic);
    return [topicLink(model, topic, window), sparkline(model, topic.topic, past, 70), number(selection.posts(topic)),
      percent(topic.posts / window.posts), change(trend?.change), trend && direction(trend.direction)];
  })), more);
}

function forecast(page, window, detail, topics, past) {
  const { model } = page;
  const made = new Map(detail.forecasts.map((one) => [one.topic, one]));
  const foreseen = topics.filter(({ topic }) => made.has(topic));
  if (!foreseen.length) return card("Forecast", null, note("No forecast was made from this window."));
  const topic = foreseen.find(({ topic }) => topic === page.parameters.topic) ?? foreseen[0];
  const list = h("select", { "aria-label": "Topic to forecast", onchange: (event) => vary({ topic: event.target.value }) },
    foreseen.map((one) => h("option", { value: one.topic, selected: one === topic }, model.name(one))));
  const observed = {
    x: past.map(({ start }) => date(start)), y: past.map(({ byId }) => byId.get(topic.topic)?.posts ?? 0), mode: "lines+markers",
    line: { color: model.colour(topic.topic), width: 2 }, marker: { size: 4 }, hovertemplate: "%{y:,} posts<extra></extra>",
  };
  return card("Forecast", list,
    chart("forecast", [observed, ...forecastTraces(model, window, made.get(topic.topic))], { height: 230, hovermode: "x unified" }),
    note("Expected: ", direction(made.get(topic.topic).direction), ". The band should hold 80% of outcomes."));
}

function scores({ forecast_scores: all }) {
  return all.length > 0 && card("How good the forecasts have been", null,
    table(["Forecaster", ">Ahead", ">~Cases", ">Error", ">Last window", ">Season ago", ">In band"], all.map((score) => [
      score.forecaster, score.ahead || "all", number(score.cases),
      h(score.error <= Math.min(score.last_window_error, score.season_ago_error) ? "strong.good" : "strong", {}, decimal(score.error, 1)),
      decimal(score.last_window_error, 1), decimal(score.season_ago_error, 1), percent(score.coverage),
    ])), note("Mean absolute error in posts, beside that of repeating the last window, or the one a season ago."));
}

function surges(page) {
  const { model, selection } = page;
  const all = selection.windows.toReversed().flatMap((window) =>
    window.surges.toSorted((a, b) => a.rank - b.rank).map((surge) => [window, surge, window.byId.get(surge.topic)]).filter(([, , topic]) => selection.matches(topic)));
  const [shown, more] = some(page, "surges", all, 10, 50);
  return card("Surges", h("small", {}, "Against each topic's own past and the time of day"),
    !all.length ? note("None in this time.") : table(["Topic", ">Window", ">Observed", ">Baseline", ">~Excess"], shown.map(([window, surge, topic]) => [
      topicLink(model, topic, window), model.when(window), `${number(surge.observed)} ${surge.measure}`, number(surge.baseline), `${decimal(surge.score, 1)} σ`,
    ])), more);
}
