// Relations: the graph of topics and their association keywords, and the pairs that share some.

import { h, svg } from "./dom.js";
import { count, iso, percent } from "./format.js";
import { card, empty, lacking, leftOut, noMatch, note, pickWindow, some, table, text, topicLink } from "./parts.js";
import { link } from "./route.js";
import { layOut } from "./springs.js";

const OWN_WORDS = 3;
const SHARED_WORDS = 3;

export async function relations(page) {
  const { model, selection } = page;
  if (lacking(page)) return lacking(page);
  const mined = selection.windows.filter((window) => window.topics.length);
  const [window, picker] = pickWindow(page, mined, mined.findLast((one) => one.topics.some(selection.matches)));
  const detail = await model.detail(window);
  const matches = (id) => selection.matches(window.byId.get(id));
  const pairs = detail.relations.filter(({ topics }) => topics.some(matches));
  const sets = detail.keyword_sets.filter(({ topic }) => matches(topic));
  const head = h("div.row.spread", {}, h("h1", {}, "Relations"), picker);
  if (detail.isOutline) return [head, leftOut()];
  if (!selection.stories().length) return [head, noMatch(page)];
  if (!pairs.length && !sets.length) {
    const which = selection.isNarrowed ? "No topic with a matching post" : "No topic";
    return [head, empty("No keyword sets in this window", `${which} has keywords that go together here. Try another window.`)];
  }

  const [shownPairs, morePairs] = some(page, "pairs", pairs, 12, 50);
  const [shownSets, moreSets] = some(page, "sets", sets.toSorted((a, b) => (b.words.length > 1) - (a.words.length > 1)), 12, 50);
  const named = (id) => h("div", {}, topicLink(model, window.byId.get(id), window));
  const figures = ({ words, support, confidence }) => [text(words.join(", ")), percent(support), percent(confidence)];
  return h("div.stack", {}, head, graph(page, window, detail, pairs, sets), h("div.halves", {},
    card("Related topics", null, !pairs.length ? note("No two topics share an association keyword.")
      : table(["Topics", "Shared keywords", ">Support", ">~Confidence"], shownPairs.map((pair) => [pair.topics.map(named), ...figures(pair)])), morePairs),
    card("Association keyword sets", null,
      table(["Topic", "Keywords", ">Support", ">~Confidence"], shownSets.map((set) => [named(set.topic), ...figures(set)])), moreSets)));
}

function graph({ model, width: room }, window, detail, pairs, sets) {
  const width = room - 34;
  const height = 560;
  const limit = Math.max(6, Math.min(18, Math.floor(width / 55)));
  const ids = [...new Set([...pairs.flatMap(({ topics }) => topics), ...sets.map(({ topic }) => topic)])];
  const topics = new Map(ids.slice(0, limit).map((id) => {
    const name = [...window.byId.get(id).name];
    const label = name.length > 26 ? `${name.slice(0, 25).join("")}…` : name.join("");
    return [id, { id, label, width: 6.6 * label.length + 18, margin: 6 }];
  }));
  const words = new Map();
  const join = (id, label) => {
    if (!words.has(label)) words.set(label, { label, width: 7 * label.length, topics: new Set() });
    words.get(label).topics.add(topics.get(id));
  };
  for (const pair of pairs.filter((pair) => pair.topics.every((id) => topics.has(id)))) {
    for (const word of pair.words.slice(0, SHARED_WORDS)) pair.topics.forEach((id) => join(id, word));
  }
  const shared = new Set(words.keys());
  const own = [...topics.keys()].flatMap((id) => {
    const labels = new Set(detail.keyword_sets.filter(({ topic }) => topic === id).flatMap((set) => set.words));
    // A word that two topics use without being related must not seem to join them.
    return [...labels].filter((label) => !shared.has(label)).slice(0, OWN_WORDS)
      .map((label) => ({ label, width: 6.3 * label.length, topics: new Set([topics.get(id)]) }));
  });
  const keywords = [...words.values(), ...own];
  const edges = keywords.flatMap((word) => [...word.topics].map((topic) => [topic, word]));
  layOut([...topics.values(), ...keywords], edges, width, height);

  const isShared = (word) => word.topics.size > 1;
  return card("Keyword graph", h("small", {}, "Keywords in bold tie topics together"),
    svg("svg", { class: "graph", width, height, "aria-label": "Topics and their keywords" },
      edges.map(([topic, word]) => svg("path", {
        d: `M${topic.x} ${topic.y}L${word.x} ${word.y}`, stroke: model.colour(topic.id),
        "stroke-width": isShared(word) ? 2 : 1, "stroke-opacity": isShared(word) ? 0.75 : 0.35,
      })),
      keywords.map((word) => svg("a", { href: link("topics", { q: word.label }) },
        svg("text", { class: isShared(word) ? "keyword shared" : "keyword", x: word.x, y: word.y }, word.label))),
      [...topics.values()].map(({ id, label, x, y, width }) => svg("a", { href: link(`topic/${id}`, { at: iso(window.start) }) },
        svg("title", {}, window.byId.get(id).name),
        svg("rect", { x: x - width / 2, y: y - 10, width, height: 20, rx: 10, stroke: model.colour(id), style: { "--colour": model.colour(id) } }),
        svg("text", { x, y }, label)))),
    ids.length > limit && note(`${limit} of ${count(ids.length, "topic")}, the most strongly related first. Search to see others.`));
}
