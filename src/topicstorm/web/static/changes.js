// What changed, newest first.

import { h } from "./dom.js";
import { change, count, largest, number, percent, sum } from "./format.js";
import {
  badge, card, choice, chosen, estimate, lacking, meter, noMatch, note, quote, some, sparkline, text, topicLink, windowMarks, wordLine,
} from "./parts.js";
import { link } from "./route.js";

const KINDS = [["all", "All"], ["born", "Born"], ["surging", "Surging"], ["merged", "Merged"], ["split", "Split"], ["ended", "Ended"]];
const VERBS = { birth: "born", merge: "merged", split: "split", death: "ended" };
// What arrives is more often the news than what leaves.
const WEIGHTS = { surging: 3, born: 1.5, merged: 1, split: 1, ended: 0.4 };

/** Its surges and notable events. Each has the topics that it came from, in the window before, and those that it led to. */
export function changesOf(window) {
  const topics = (ids, holder) => ids.map((id) => holder?.byId.get(id)).filter(Boolean);
  window.changes ??= [
    ...window.surges.map((surge) => ({ kind: "surging", surge, rank: surge.rank, evidence: surge.evidence, from: [], to: topics([surge.topic], window) })),
    ...window.events.map((event) => ({
      kind: VERBS[event.kind], event, rank: event.rank, evidence: event.evidence,
      from: topics(event.from, window.before), to: topics(event.to, window),
    })),
  ].filter(({ from, to }) => from.length + to.length);
  return window.changes;
}

/** Results from release 0.1.0 have no ranks, and go by weight. */
const ranked = (found, weight) => largest(found, weight).toSorted((a, b) => (a.rank ?? 1e9) - (b.rank ?? 1e9));

export const changeBadge = ({ kind, event }) => badge(kind, event?.returning ? "returned" : kind);

function lineage(model, window, { from, to }) {
  const links = (topics, holder) => topics.map((topic, index) => [index > 0 && h("span.joint", {}, "+"), topicLink(model, topic, holder)]);
  return h("div.lineage", {}, links(from, window.before), from.length > 0 && to.length > 0 && h("span.joint", {}, "→"), links(to, window));
}

export async function changes(page) {
  const { model, selection } = page;
  const wanted = chosen(page, "kind", KINDS);
  const weight = ({ kind, from, to }) => WEIGHTS[kind] * sum(to.length ? to : from, selection.posts);
  const keeps = ({ kind, from, to }) => [kind, "all"].includes(wanted) && [...to, ...from].some((topic) => selection.matches(topic));
  const isFiltered = wanted !== "all" || selection.label || selection.terms.length;
  const newest = selection.windows.toReversed();
  const mined = newest.filter((window) => window.topics.length);
  const windows = isFiltered ? newest.filter((window) => changesOf(window).some(keeps)) : newest;
  const [shown, more] = some(page, "windows", windows, 5);
  const groups = await Promise.all(shown.map((window) => group(page, window, ranked(changesOf(window).filter(keeps), weight))));
  return lacking(page) ?? h("div.columns", {},
    h("div.stack", {}, h("div.row.spread", {}, h("h1", {}, "What changed"), choice(page, "kind", KINDS)), groups, !shown.length && noMatch(), more),
    h("aside.stack", {}, now(page, mined.find(({ partial }) => !partial) ?? mined[0]), open(model), mined.length > 5 && greatest(model, mined, keeps, weight)));
}

async function group(page, window, found) {
  const { model } = page;
  const [shown, more] = some(page, `changes ${window.start}`, found, window.partial ? 2 : 5, 20);
  const summary = window.thin ? "" : ` · ${count(window.topics.length, "topic")}${found.length ? "" : " · no notable change"}`;
  return card(model.when(window), [windowMarks(window), h("small", {}, estimate(window, window.posts), summary)],
    await Promise.all(shown.map((one) => item(model, window, one))), more);
}

const quotable = ({ headline, examples = [] }) => (headline ? [headline, ...examples.filter(({ id }) => id !== headline.id)] : examples);

async function item(model, window, one) {
  const [holder, topics] = one.to.length ? [window, one.to] : [window.before, one.from];
  const { byId } = await model.detail(holder);
  const examples = topics.slice(0, 3).flatMap((topic) => quotable(byId.get(topic.topic) ?? {}).slice(0, topics.length > 1 || !one.to.length ? 1 : 2));
  const [main] = largest(topics, (topic) => topic.posts);
  const posts = sum(topics, (topic) => topic.posts);
  const end = model.windows.indexOf(window) + 1;
  const { surge } = one;
  const evidence = one.evidence?.text ?? (surge && `${number(surge.observed)} distinct ${surge.measure}, where ${number(surge.baseline)} were expected`);
  const [fresh, theme] = [model.unmuted(surge?.words ?? []), model.theme(main, holder)];
  return h("article.change", {},
    changeBadge(one),
    h("div.grow", {},
      lineage(model, window, one),
      theme && h("small.theme", {}, "In ", text(theme)),
      evidence && h("div.evidence", {}, evidence, fresh.length > 0 && [" · New: ", text(fresh.join(", "))]),
      topics.length === 1 && wordLine(model, main), examples.map(quote)),
    h("div.figure", {}, h("strong", {}, estimate(holder, posts)),
      h("small", {}, one.to.length ? `${percent(posts / window.posts)} of the window` : "in its last window"),
      sparkline(model, main.topic, model.windows.slice(Math.max(0, end - 20), end), 100)));
}

function now({ model, selection }, window) {
  const topics = largest(window.topics.filter((topic) => selection.matches(topic)), selection.posts).slice(0, 10);
  return card("Largest topics", h("small", {}, model.when(window)), topics.map((topic) => {
    const was = window.before?.byId.get(topic.topic);
    const growth = was && topic.posts / was.posts - 1;
    // Part of a window would look like a fall.
    const moved = !was ? "new" : window.partial ? "" : change(growth);
    return h("div.rank", {},
      topicLink(model, topic, window), h("span", {}, number(selection.posts(topic))),
      meter(selection.posts(topic) / selection.posts(topics[0]), model.colour(topic.topic)),
      h(!was || growth > 0 ? "small.good" : "small", {}, moved));
  }), note(`${percent(window.assigned / window.posts)} of this window's posts have a topic. `, h("a", { href: link("topics") }, "All topics")));
}

/** Everything is born in the first window, so that is no news. */
function greatest(model, windows, keeps, weight) {
  const bests = windows.filter(({ before }) => before).flatMap((window) =>
    ranked(changesOf(window).filter(keeps), weight).slice(0, 2).map((one) => ({ window, one, weight: weight(one) })));
  const clearest = largest(largest(bests, ({ weight }) => weight), ({ one }) => one.evidence?.strength ?? 0).slice(0, 10);
  const top = ranked(clearest.map((best) => ({ ...best, rank: best.one.rank })), ({ weight }) => weight).toSorted((a, b) => b.window.start - a.window.start);
  return top.length > 0 && card("Biggest changes", h("small", {}, `in ${count(windows.length, "window")}`), top.map(({ window, one }) =>
    brief(model, window, one, ` · ${count(sum(one.to.length ? one.to : one.from, (topic) => topic.posts), "post")}`)));
}

export const brief = (model, window, one, remark) => h("div.entry", {},
  h("div.row", {}, changeBadge(one), h("small", {}, model.when(window), remark)), lineage(model, window, one),
  one.evidence && h("small", {}, one.evidence.text));

function open(model) {
  const windows = model.summary.open_windows;
  return windows.length > 0 && note(`${count(windows.length, "window is", "windows are")} still open.`);
}
