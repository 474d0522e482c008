// Trends: volumes side by side, directions, surges, forecasts, and how good those have been.

import { chart, date, ink, literal } from "./charts.js";
import { h } from "./dom.js";
import { activityTrace, direction, forecastTraces } from "./forecasts.js";
import { change, count, decimal, iso, largest, number, percent, stepped, sum } from "./format.js";
import { card, choice, chosen, lacking, leftOut, measureChoice, noMatch, note, pickWindow, showsShare, some, sparkline, table, topicLink } from "./parts.js";
import { link, varied, vary } from "./route.js";

const GROUPED_TOPICS = 6;
const PAST_WINDOWS = 28;
const SOON = 7; // The windows ahead that a forecast's direction is read from.
const OUTLOOKS = [["grow", "To grow"], ["fall", "To fall"]];

export async function trends(page) {
  const { model, selection } = page;
  if (lacking(page)) return lacking(page);
  const mined = selection.windows.filter((window) => window.topics.length);
  const matching = mined.filter((one) => one.topics.some(selection.matches));
  // A partial window has no forecast.
  const [window, picker] = pickWindow(page, mined, matching.findLast(({ partial }) => !partial) ?? matching.at(-1));
  const detail = await model.detail(window);
  const topics = largest(detail.topics.filter((topic) => selection.matches(topic)), selection.posts);
  const past = mined.slice(0, mined.indexOf(window) + 1).slice(-PAST_WINDOWS);
  const ranked = foreseen(page, window, detail, topics);
  const bars = grouped(page, past); // First, since it may change a story's colour.
  return h("div.stack", {},
    h("div.row.spread", {}, h("h1", {}, "Trends"), picker),
    selection.isNarrowed && note("Forecasts, changes, trends and surges are of the whole stories that have a matching post."),
    ranked.length > 0 ? h("div.halves", {}, outlook(page, window, ranked), forecast(page, window, ranked, past)) : card("Forecast", null, unforeseen(window, detail)),
    bars || noMatch(page), activity(page, window, topics),
    h("div.halves", {}, directions(page, window, detail, topics, past), scores(detail)),
    surges(page));
}

function unforeseen(window, { forecasts, isOutline }) {
  if (isOutline) return leftOut();
  if (forecasts.length) return note(`The filters leave none of the ${count(forecasts.length, "topic")} with a forecast from this window.`);
  if (!window.partial) return note("No forecast was made from this window.");
  return note("No forecast is made until posts reach the end of this window. ",
    window.before && h("a", { href: link("trends", { from: null, at: iso(window.before.start) }) }, "See the one from the window before"));
}

const mean = (values) => sum(values) / values.length;
const legend = (model, topics, window) => h("div.legend", {}, topics.map((topic) => topicLink(model, topic, window)));

function grouped(page, past) {
  const { model, selection } = page;
  const windows = past.slice(-Math.max(4, Math.min(14, Math.floor(page.width / 85))));
  const isShare = showsShare(page);
  const topics = selection.stories(windows).slice(0, GROUPED_TOPICS).map(({ peak }) => peak.topic);
  model.tellApart(topics.map(({ topic }) => topic), GROUPED_TOPICS);
  const value = (window, id) => (window.byId.has(id) ? selection.measure(window.byId.get(id), window, isShare) : 0);
  const traces = topics.map((topic) => ({
    type: "bar", name: literal(topic.name), marker: { color: model.colour(topic.topic) },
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
      name: literal(topic.name), hovertemplate: "%{customdata:.1f} σ",
    };
  });
  return topics.length > 0 && card("Activity through the window", null,
    chart("activity of topics", traces, { height: 60 + 42 * topics.length, yaxis: { visible: false } }), legend(model, topics, window));
}

function directions(page, window, detail, topics, past) {
  const { model, selection } = page;
  const [shown, more] = some(page, "directions", topics, 12, 30);
  return card("Direction", null, table(["Topic", "~Lately", ">Posts", ">~Share", ">~Change", "Trend"], shown.map((topic) => {
    const trend = detail.trends.find((one) => one.topic === topic.topic);
    return [topicLink(model, topic, window), sparkline(model, topic.topic, past, 70, selection.postsOf(topic.topic)), number(selection.posts(topic)),
      percent(selection.measure(topic, window, true)), change(trend?.change), trend && direction(trend.direction)];
  })), more);
}

/** The posts that a topic then had in each window of its forecast, where that has closed with topics. */
function outcomes(model, window, { topic, posts }) {
  const next = model.windows.indexOf(window) + 1;
  const later = new Map(model.windows.slice(next, next + posts.length).map((one) => [one.start, one]));
  return posts.map((_, index) => later.get(stepped(model.summary.task, window.start, index + 1)))
    .map((one) => one && !one.thin && !one.partial && { start: one.start, posts: one.byId.get(topic)?.posts ?? 0 });
}

/** The topics that have a forecast, from the largest expected rise to the largest fall. */
function foreseen({ model }, window, detail, topics) {
  const made = new Map(detail.forecasts.map((one) => [one.topic, one]));
  return largest(topics.filter(({ topic }) => made.has(topic)).map((topic) => {
    const forecast = made.get(topic.topic);
    return { topic, forecast, expected: mean(forecast.posts.slice(0, SOON)), came: outcomes(model, window, forecast) };
  }), ({ topic, expected }) => expected - topic.posts);
}

function outlook(page, window, ranked) {
  const { model } = page;
  const isFalling = chosen(page, "outlook", OUTLOOKS) === "fall";
  const moving = (isFalling ? ranked.toReversed() : ranked).filter(({ topic, expected }) => (isFalling ? -1 : 1) * (Math.round(expected) - topic.posts) > 0);
  const [shown, more] = some(page, "outlook", moving, 8, 30);
  const soon = (came) => came.slice(0, SOON).filter(Boolean).map(({ posts }) => posts);
  const known = soon(ranked[0].came).length;
  const signed = (posts) => `${posts < 0 ? "−" : "+"}${number(Math.abs(posts))}`;
  const rows = shown.map(({ topic, forecast, expected, came }) => [
    topicLink(model, topic, window), number(topic.posts),
    h("a", { href: varied({ topic: topic.topic }), title: "Chart its forecast" }, number(expected)),
    signed(expected - topic.posts), direction(forecast.direction), ...(known ? [number(mean(soon(came)))] : []),
  ]);
  return card("Expected change", choice(page, "outlook", OUTLOOKS),
    rows.length ? table(["Topic", ">Now", ">Expected", known ? ">~Change" : ">Change", "~Outlook", ...(known ? [">Happened"] : [])], rows)
      : note(`No topic here is expected to ${isFalling ? "fall" : "grow"}.`), more,
    note(`All of a topic's posts in a window, on average over the ${SOON} after ${model.when(window)}.`,
      known > 0 && known < SOON && ` What happened is known for ${known} of them.`));
}

function forecast(page, window, ranked, past) {
  const { model } = page;
  const picked = ranked.find(({ topic }) => topic.topic === page.parameters.topic) ?? ranked[0];
  const [id, came] = [picked.topic.topic, picked.came.filter(Boolean)];
  const list = h("select", { "aria-label": "Topic to forecast", onchange: (event) => vary({ topic: event.target.value }) },
    ranked.map((one) => h("option", { value: one.topic.topic, selected: one === picked }, one.topic.name)));
  const line = (points, colour, label) => ({
    x: points.map(({ start }) => date(start)), y: points.map(({ posts }) => posts), mode: "lines+markers",
    line: { color: colour, width: 2 }, marker: { size: 4 }, hovertemplate: `%{y:,} ${label}<extra></extra>`,
  });
  const before = past.map(({ start, byId }) => ({ start, posts: byId.get(id)?.posts ?? 0 }));
  const traces = [line(before, model.colour(id), "posts"), ...forecastTraces(model, window, picked.forecast), line(came, ink("faint"), "happened")];
  return card("Forecast", list, chart("forecast", traces, { height: 230, hovermode: "x unified" }),
    note("Expected: ", direction(picked.forecast.direction), ". The band should hold 80% of outcomes.", came.length > 0 && " The grey line is what then happened."));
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
