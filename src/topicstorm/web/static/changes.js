// What changed, newest first.

import { h } from "./dom.js";
import { change, count, largest, number, percent, sum } from "./format.js";
import {
  badge, card, choice, chosen, estimate, lacking, meter, noMatch, note, quote, some, sparkline, text, topicLink, windowMarks, wordLine,
} from "./parts.js";
import { link } from "./route.js";

const KINDS = [["all", "All"], ["born", "Born"], ["surging", "Surging"], ["merged", "Merged"], ["split", "Split"], ["ended", "Ended"]];
const FIRST_WINDOWS = 5;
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
  const keeps = ({ kind, from, to }) => [kind, "all"].includes(wanted) && (to.length ? to : from).some(selection.matches);
  const isFiltered = wanted !== "all" || selection.isNarrowed;
  const newest = selection.windows.toReversed();
  const mined = newest.filter((window) => window.topics.length);
  const windows = isFiltered ? newest.filter((window) => changesOf(window).some(keeps)) : newest;
  // New windows must not push out one that is being read.
  if (scrollY > 0) page.memory.windows = Math.max(page.memory.windows ?? FIRST_WINDOWS, windows.findIndex(({ start }) => start === page.memory.oldest) + 1);
  const [shown, more] = some(page, "windows", windows, FIRST_WINDOWS);
  page.memory.oldest = shown.at(-1)?.start;
  const groups = await Promise.all(shown.map((window) => group(page, window, ranked(changesOf(window).filter(keeps), weight))));
  return lacking(page) ?? h("div.columns", {},
    h("div.stack", {}, h("div.row.spread", {}, h("h1", {}, "What changed"), choice(page, "kind", KINDS)), groups, !shown.length && noMatch(page, wanted === "all" ? "notable change" : "change of this kind"), more),
    h("aside.stack", {}, largestTopics(page, mined[0]), open(model), mined.length > 5 && greatest(page, mined, keeps, weight)));
}

async function group(page, window, found) {
  const { model, selection } = page;
  const [shown, more] = some(page, `changes ${window.start}`, found, 5, 20);
  const summary = window.thin ? "" : ` · ${count(window.topics.filter(selection.matches).length, "topic")}${found.length ? "" : " · no notable change"}`;
  return card(model.when(window), [windowMarks(window), h("small", {}, estimate(window, selection.posts(window)), summary)],
    await Promise.all(shown.map((one) => item(page, window, one))), more);
}

const quotable = ({ headline, examples = [] }) => (headline ? [headline, ...examples.filter(({ id }) => id !== headline.id)] : examples);

async function item({ model, selection }, window, one) {
  const [holder, topics] = one.to.length ? [window, one.to] : [window.before, one.from];
  const { byId } = await model.detail(holder);
  const examples = topics.slice(0, 3).flatMap((topic) => quotable(byId.get(topic.topic) ?? {}).slice(0, topics.length > 1 || !one.to.length ? 1 : 2));
  const [main] = largest(topics, selection.posts);
  const posts = sum(topics, selection.posts);
  const end = model.windows.indexOf(window) + 1;
  const { surge } = one;
  const evidence = one.evidence?.text ?? (surge && `${number(surge.observed)} distinct ${surge.measure}, where ${number(surge.baseline)} were expected`);
  const [fresh, theme] = [surge?.words ?? [], model.theme(main, holder)];
  return h("article.change", {},
    changeBadge(one),
    h("div.grow", {},
      lineage(model, window, one),
      theme && h("small.theme", {}, "In ", text(theme)),
      evidence && h("div.evidence", {}, selection.isNarrowed && "In the whole story: ", evidence, fresh.length > 0 && [" · New: ", text(fresh.join(", "))]),
      topics.length === 1 && wordLine(main), examples.map(quote)),
    h("div.figure", {}, h("strong", {}, estimate(holder, posts)),
      h("small", {}, one.to.length ? `${percent(posts / selection.posts(window))} of the window${selection.isNarrowed ? "'s matches" : ""}` : "in its last window"),
      sparkline(model, main.topic, model.windows.slice(Math.max(0, end - 20), end), 100, selection.postsOf(main.topic))));
}

export function largestTopics({ model, selection }, window) {
  const topics = largest(window.topics.filter((topic) => selection.matches(topic)), selection.posts).slice(0, 10);
  return card("Largest topics", h("small", {}, model.when(window), ", and the change in share"), !topics.length && note("No topic of this window has a matching post."), topics.map((topic) => {
    const was = window.before?.byId.get(topic.topic);
    // By share, since a window that more posts may join would otherwise look like a fall.
    const growth = was && selection.measure(topic, window, true) / selection.measure(was, window.before, true) - 1;
    const moved = Number.isFinite(growth) ? change(growth) : "new";
    return h("div.rank", {},
      topicLink(model, topic, window), h("span", {}, number(selection.posts(topic))),
      meter(selection.posts(topic) / selection.posts(topics[0]), model.colour(topic.topic)),
      h(!was || growth > 0 ? "small.good" : "small", {}, moved));
  }), note(`${percent(window.assigned / window.posts)} of this window's posts have a topic. `, h("a", { href: link("topics") }, "All topics")));
}

/** Everything is born in the first window, so that is no news. */
function greatest({ model, selection }, windows, keeps, weight) {
  const bests = windows.filter(({ before }) => before).flatMap((window) =>
    ranked(changesOf(window).filter(keeps), weight).slice(0, 2).map((one) => ({ window, one, weight: weight(one) })));
  const clearest = largest(largest(bests, ({ weight }) => weight), ({ one }) => one.evidence?.strength ?? 0).slice(0, 10);
  const top = ranked(clearest.map((best) => ({ ...best, rank: best.one.rank })), ({ weight }) => weight).toSorted((a, b) => b.window.start - a.window.start);
  return top.length > 0 && card("Biggest changes", h("small", {}, `in ${count(windows.length, "window")}`), top.map(({ window, one }) =>
    changeEntry(model, window, one, ` · ${count(sum(one.to.length ? one.to : one.from, selection.posts), "post")}`)));
}

/** On the page of the story `own`, a change that concerns no other does not repeat its name. */
export const changeEntry = (model, window, one, remark, own) => h("div.entry", {},
  h("div.row", {}, changeBadge(one), h("small", {}, model.when(window), remark)),
  [...one.from, ...one.to].some(({ topic }) => topic !== own) && lineage(model, window, one),
  one.evidence && h("small", {}, one.evidence.text, one.surge?.words.length > 0 && [" · New: ", text(one.surge.words.join(", "))]));

function open(model) {
  const windows = model.summary.open_windows;
  return windows.length > 0 && note(`${count(windows.length, "window is", "windows are")} still open.`);
}
