// One topic: its words, its volume, its family, its classes and its posts.

import { brief, changesOf } from "./changes.js";
import { chart, date, ink, volumes } from "./charts.js";
import { classColour } from "./classes.js";
import { h } from "./dom.js";
import { activityTrace, direction, forecastTraces, surgeTrace } from "./forecasts.js";
import { count, iso, largest, number, percent, sum } from "./format.js";
import {
  badge, card, choice, chosen, dot, empty, estimate, measureChoice, meter, note, pickWindow, quote, showsShare, some, stats, text, topicLink, windowMarks,
} from "./parts.js";
import { postList } from "./posts.js";
import { link, varied, vary } from "./route.js";
import { source } from "./source.js";
import { button, steer, storyActions } from "./steer.js";

const SCOPES = [["window", "This window"], ["all", "All windows"]];

export async function topic(page) {
  const { model, selection, item: id } = page;
  const story = model.stories.get(id);
  if (!story) return empty("There is no such topic", "It may be older than the history that is kept. ", h("a", { href: link("topics") }, "See all topics"), ".");
  const moments = story.moments.filter(({ window }) => selection.covers(window.start));
  if (!moments.length) return empty("This topic was not there at this time", h("a", { href: varied({ from: null, to: null }) }, "Show all time"));
  const [peak] = largest(moments, ({ topic }) => selection.posts(topic));
  const [window, picker] = pickWindow(page, moments.map(({ window }) => window), peak.window);
  const last = moments.at(-1).window;
  const whole = selection.windows.findLast((one) => !one.thin && !one.partial);
  const [detail, latest] = await Promise.all([model.detail(window), whole?.byId.has(id) && model.detail(whole)]);
  const shown = detail.byId.get(id);
  const ofThis = ({ topic }) => topic === id;
  const isActive = story.moments.at(-1).window === model.windows.findLast((one) => !one.thin);
  const theme = model.theme(shown, window);
  const total = sum(moments, ({ topic }) => selection.posts(topic));

  return h("div.stack", {},
    h("div.row", {}, h("h1", {}, dot(model.colour(id)), text(model.name(shown))), h("small", {}, id),
      theme && h("small.theme", {}, "In ", text(theme)),
      badge(isActive ? "running" : "ended", isActive ? "active" : "ended"), storyActions(page, shown)),
    shown.headline && h("div.whole.headline", {}, quote(shown.headline)),
    stats(
      ["Posts", number(total), `${percent(total / selection.total)} of all in this time`],
      ["Peak", number(selection.posts(peak.topic)), model.when(peak.window)],
      ["Seen in", count(moments.length, "window"), `${model.when(moments[0].window, false)} – ${model.when(last, false)}`],
      latest?.trends?.some(ofThis) && ["Trend", direction(latest.trends.find(ofThis).direction), `at ${model.when(whole, false)}`]),
    h("div.columns", {},
      h("div.stack", {},
        history(page, window, whole, latest?.forecasts?.find(ofThis)),
        shown.activity?.length > 0 && card("Activity", h("small", {}, "Its strength through this window, in standard deviations"),
          chart("activity", [activityTrace(model, window, shown)], { height: 160, yaxis: { tickformat: "" } })),
        posts(page, window, shown)),
      h("aside.stack", {}, vocabulary(page, window, shown, picker), classMix(page, moments), related(model, window, detail, id), family(page))));
}

function history(page, picked, whole, forecast) {
  const { model, selection, item: id } = page;
  const isShare = showsShare(page);
  const windows = selection.windows.filter((window) => !window.thin);
  const value = (window) => (window.byId.has(id) ? selection.measure(window.byId.get(id), window, isShare) : 0);
  const bars = volumes(model, windows, value, model.colour(id));
  const isPlain = !isShare && !selection.label;
  const traces = [
    { ...bars, hovertemplate: `%{y:${isShare ? ".1%" : ","}}${isShare ? " of the window" : " posts"}<extra></extra>` },
    ...(isPlain ? [surgeTrace(id, windows), ...(forecast ? forecastTraces(model, whole, forecast) : [])] : []),
  ];
  const at = (by) => date(picked.start + by * model.step);
  const shapes = [{ type: "rect", x0: at(-0.5), x1: at(0.5), y0: 0, y1: 1, yref: "paper", layer: "below", fillcolor: ink("line"), line: { width: 0 } }];
  const pick = (point) => {
    const window = windows.find(({ start }) => start * 1000 === Date.parse(`${point.data.x[point.pointIndex]}Z`));
    if (window?.byId.has(id)) vary({ at: iso(window.start) });
  };
  return card("Over time", measureChoice(page),
    chart("volume over time", traces, { height: 230, shapes, hovermode: "x unified", yaxis: isShare ? { tickformat: ".1~%" } : {} }, pick),
    isPlain && forecast && note("The dotted line is the forecast, in its 80% interval."));
}

function vocabulary(page, window, topic, picker) {
  const { model } = page;
  const chips = (words, canMute = true) => h("div.chips", {}, model.unmuted(words).map((word) => h("span.chip", {},
    h("a", { href: link("topics", { q: word }) }, text(word)),
    canMute && !word.includes(" ") && button("×", () => steer(page, { kind: "mute", target: word }), { title: "Mute", "aria-label": `Mute ${word}` }))));
  const voices = [estimate(window, topic.posts), topic.texts != null && count(topic.texts, "distinct text"), topic.authors != null && count(topic.authors, "author")];
  return card("Words", picker, note(voices.filter(Boolean).join(" · "), " ", windowMarks(window)), chips(topic.words),
    topic.phrases?.length > 0 && [h("h3", {}, "Phrases"), chips(topic.phrases, false)],
    topic.hashtags.length > 0 && [h("h3", {}, "Hashtags"), chips(topic.hashtags.map((tag) => `#${tag}`))]);
}

function classMix({ model }, moments) {
  const totals = new Map();
  for (const { topic } of moments) {
    for (const [label, posts] of Object.entries(topic.classes)) totals.set(label, (totals.get(label) ?? 0) + posts);
  }
  const all = sum(moments, ({ topic }) => topic.posts);
  return totals.size > 0 && card("Class mix", null, largest(totals, ([, posts]) => posts).slice(0, 6).map(([label, posts]) =>
    h("div.rank", {}, h("a", { href: varied({ class: label }) }, text(label)), h("span", {}, percent(posts / all)),
      meter(posts / all, classColour(model, label)), h("small", {}, number(posts)))));
}

function related(model, window, detail, id) {
  const relations = detail.relations.filter(({ topics }) => topics.includes(id)).slice(0, 6);
  return relations.length > 0 && card("Related topics", h("a", { href: link("relations", { at: iso(window.start) }) }, "Graph"),
    relations.map(({ topics, words }) => h("div.entry", {},
      topicLink(model, window.byId.get(topics.find((other) => other !== id)), window), h("small", {}, "through ", text(words.join(", "))))));
}

function family(page) {
  const { model, selection, item: id } = page;
  const involves = ({ kind, from, to }) => kind !== "surging" && [...from, ...to].some(({ topic }) => topic === id);
  const events = selection.windows.filter((window) => window.byId.has(id) || window.before?.byId.has(id))
    .flatMap((window) => changesOf(window).filter(involves).map((one) => [window, one])).reverse();
  const [shown, more] = some(page, "family", events, 8, 30);
  return card("Ancestors and descendants", null, shown.map(([window, one]) => brief(model, window, one)), !events.length && note("Nothing notable in this time."), more);
}

function posts(page, window, topic) {
  const examples = topic.examples?.length > 0 && card("Typical posts", h("small", {}, page.model.when(window)), h("div.whole", {}, topic.examples.map(quote)));
  if (source.isReport) return examples;
  const times = chosen(page, "posts", SCOPES) === "all" ? {} : { from: iso(window.start), to: iso(window.start) };
  return [examples, card("Posts", choice(page, "posts", SCOPES), postList(page, { topic: topic.topic, ...times }))];
}
