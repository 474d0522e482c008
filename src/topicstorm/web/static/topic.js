// One story: its whole arc with the evidence for each change, its words, its voices and its posts.

import { changeEntry, changesOf } from "./changes.js";
import { chart, date, ink, volumes } from "./charts.js";
import { h } from "./dom.js";
import { activityTrace, direction, forecastTraces, surgeTrace } from "./forecasts.js";
import { count, iso, largest, number, percent, sum } from "./format.js";
import {
  badge, card, choice, chosen, dot, empty, estimate, leftOut, measureChoice, note, pickWindow, quote, showsShare, some, stats, text, topicLink, windowMarks,
} from "./parts.js";
import { postList } from "./posts.js";
import { link, vary } from "./route.js";
import { source } from "./source.js";
import { button, steer, storyActions } from "./steer.js";
import { voices } from "./voices.js";

const SCOPES = [["window", "This window"], ["all", "All windows"]];

export async function topic(page) {
  const { model, selection, item: id } = page;
  const story = model.stories.get(id);
  if (!story) return empty("There is no such topic", "It may be older than the history that is kept. ", h("a", { href: link("topics") }, "See all topics"), ".");
  const inTime = story.moments.filter(({ window }) => selection.covers(window.start));
  const moments = inTime.length ? inTime : story.moments;
  const [peak] = largest(moments, ({ topic }) => selection.posts(topic));
  const [window, picker] = pickWindow(page, story.moments.map(({ window }) => window), peak.window);
  const [first, last] = [story.moments[0].window, story.moments.at(-1).window];
  const whole = model.latest(model.windows);
  const [detail, latest] = await Promise.all([model.detail(window), whole?.byId.has(id) && model.detail(whole)]);
  const shown = detail.byId.get(id);
  const ofThis = ({ topic }) => topic === id;
  const isActive = last === whole;
  const theme = model.theme(shown, window);
  const { from, to } = page.parameters;
  const whose = await voices(page, inTime.length ? { from, to } : {}, window, shown);
  const total = sum(inTime, ({ topic }) => selection.posts(topic));

  return h("div.stack", {},
    h("div.row", {}, h("h1", {}, dot(model.colour(id)), text(shown.name)), h("small", {}, id),
      theme && h("small.theme", {}, "In ", h("a", { href: link("topics", { by: "themes", theme: shown.theme }) }, text(theme))),
      badge(isActive ? "running" : "ended", isActive ? "active" : "ended"), shown.flag && badge("partial", shown.flag), storyActions(page, shown)),
    shown.headline && h("div.whole.headline", {}, quote(shown.headline)),
    stats(
      ["Posts", number(total), `${percent(total / selection.total)} of ${selection.isNarrowed ? "the matches" : "all"} in this time`],
      (selection.isNarrowed || selection.isTimed) && ["Whole story", number(story.posts), "posts, with no filter"],
      ["Peak", number(selection.posts(peak.topic)), model.when(peak.window)],
      ["Seen in", count(story.moments.length, "window"), `${model.when(first, false)} – ${model.when(last, false)}`],
      latest?.trends?.some(ofThis) && ["Trend", direction(latest.trends.find(ofThis).direction), `at ${model.when(whole, false)}`]),
    h("div.columns", {},
      h("div.stack", {},
        history(page, window, whole, latest?.forecasts?.find(ofThis)), arc(page, story), detail.isOutline && leftOut(),
        shown.activity?.length > 0 && card("Activity", h("small", {}, "Its strength through this window, in standard deviations"),
          chart("activity", [activityTrace(model, window, shown)], { height: 160, yaxis: { tickformat: "" } })),
        posts(page, window, shown)),
      h("aside.stack", {}, vocabulary(page, window, shown, picker), whose, related(model, window, detail, id))));
}

function history(page, picked, whole, forecast) {
  const { model, selection, item: id } = page;
  const isShare = showsShare(page);
  const windows = model.windows.filter((window) => !window.thin);
  const value = (window) => (window.byId.has(id) ? selection.measure(window.byId.get(id), window, isShare) : 0);
  const bars = volumes(model, windows, value, model.colour(id));
  const isPlain = !isShare && !selection.isNarrowed;
  const traces = [
    { ...bars, hovertemplate: `%{y:${isShare ? ".1%" : ","}}${isShare ? " of the window" : " posts"}<extra></extra>` },
    ...(isPlain ? [surgeTrace(id, windows), ...(forecast ? forecastTraces(model, whole, forecast) : [])] : []),
  ];
  const at = (by) => date(picked.start + by * model.step);
  const shapes = [{ type: "rect", x0: at(-0.5), x1: at(0.5), y0: 0, y1: 1, yref: "paper", layer: "below", fillcolor: ink("line"), line: { width: 0 } }];
  const pick = (point) => {
    const window = windows.find(({ start }) => date(start) === point.data.x[point.pointIndex]);
    if (window?.byId.has(id)) vary({ at: iso(window.start) });
  };
  return card("Over time", measureChoice(page),
    chart("volume over time", traces, { height: 230, shapes, hovermode: "x unified", yaxis: isShare ? { tickformat: ".1~%" } : {} }, pick),
    isPlain && forecast && note("The dotted line is the forecast, in its 80% interval."));
}

function vocabulary(page, window, topic, picker) {
  const chips = (words, canMute = true) => h("div.chips", {}, words.map((word) => h("span.chip", {},
    h("a", { href: link("topics", { q: word }) }, text(word)),
    canMute && !word.includes(" ") && button("×", () => steer(page, { kind: "mute", target: word }), { title: "Mute", "aria-label": `Mute ${word}` }))));
  const voices = [`In all: ${estimate(window, topic.posts)}`, topic.texts != null && count(topic.texts, "distinct text"), topic.authors != null && count(topic.authors, "author")];
  return card("Words", picker, note(voices.filter(Boolean).join(" · "), " ", windowMarks(window)), chips(topic.words),
    topic.phrases?.length > 0 && [h("h3", {}, "Phrases"), chips(topic.phrases, false)],
    topic.hashtags.length > 0 && [h("h3", {}, "Hashtags"), chips(topic.hashtags.map((tag) => `#${tag}`))]);
}

function related(model, window, detail, id) {
  const relations = detail.relations.filter(({ topics }) => topics.includes(id)).slice(0, 6);
  return relations.length > 0 && card("Related topics", h("a", { href: link("relations", { at: iso(window.start) }) }, "Graph"),
    relations.map(({ topics, words }) => h("div.entry", {},
      topicLink(model, window.byId.get(topics.find((other) => other !== id)), window), h("small", {}, "through ", text(words.join(", "))))));
}

/** Oldest first, whatever time is chosen. */
function arc(page, { id, moments }) {
  const { model } = page;
  const involves = ({ from, to }) => [...from, ...to].some(({ topic }) => topic === id);
  const changes = model.windows.filter((window) => window.byId.has(id) || window.before?.byId.has(id))
    .flatMap((window) => changesOf(window).filter(involves).map((one) => ({ window, one })));
  const [peak] = largest(moments, ({ topic }) => topic.posts);
  const milestone = (label, { window, topic }) => ({ window, label, posts: topic.posts });
  const isBorn = changes.some(({ window }) => window === moments[0].window);
  const steps = [...(isBorn ? [] : [milestone("first seen", moments[0])]), ...changes, milestone("peak", peak)]
    .sort((a, b) => a.window.start - b.window.start);
  const [shown, more] = some(page, "arc", steps, 10, 50);
  return card("Its arc", h("small", {}, "Every notable change in the whole story"), shown.map(({ window, one, label, posts }) =>
    one ? changeEntry(model, window, one, window.byId.has(id) && ` · ${estimate(window, window.byId.get(id).posts)}`, id)
      : h("div.entry.row", {}, badge("milestone", label), h("small", {}, `${model.when(window)} · ${estimate(window, posts)}`))), more);
}

function posts(page, window, topic) {
  const examples = topic.examples?.length > 0 && card("Typical posts", h("small", {}, page.model.when(window)), h("div.whole", {}, topic.examples.map(quote)));
  if (source.isReport) return examples;
  const times = chosen(page, "posts", SCOPES) === "all" ? {} : { from: iso(window.start), to: iso(window.start) };
  return [examples, card("Posts", choice(page, "posts", SCOPES), postList(page, { topic: topic.topic, ...times }))];
}
