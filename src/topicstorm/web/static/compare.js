// Two periods side by side: the chosen one, and another that is by default just before it.

import { h } from "./dom.js";
import { count, largest, number, percent, seconds, sum } from "./format.js";
import { card, empty, lacking, meter, noMatch, note, some, table, topicLink } from "./parts.js";
import { periodControl } from "./period.js";

const otherPeriod = periodControl(["other_from", "other_to"], ["Other from", "Other to"], "other period");

export function compare(page) {
  const { model, selection, parameters } = page;
  if (lacking(page)) return lacking(page);
  const isWhole = selection.windows.length === model.windows.length;
  const chosen = isWhole ? [model.latest(model.windows)] : selection.windows;
  const [first, last] = [seconds(parameters.other_from), seconds(parameters.other_to)];
  const other = first || last ? model.windows.filter(({ start }) => !(start < first) && !(start > last))
    : model.windows.filter(({ start }) => start < chosen[0].start).slice(-chosen.length);
  const head = h("div.row.spread", {}, h("h1", {}, "Compare"), otherPeriod(model, other));
  if (!other.length) return [head, empty("There is no other period", "No window comes before the chosen one. Choose the other period above.")];

  const sides = [other, chosen].map((windows) => ({
    title: model.during(windows), total: sum(windows, selection.posts), stories: new Map(selection.stories(windows).map((story) => [story.id, story])),
  }));
  const rows = [...new Map(sides.flatMap(({ stories }) => [...stories])).values()].map(({ id, peak }) => {
    const posts = sides.map(({ stories }) => stories.get(id)?.posts ?? 0);
    const shares = posts.map((value, index) => value / (sides[index].total || 1));
    return { peak, posts, shares, moved: shares[1] - shares[0] };
  });
  if (!rows.length) return [head, noMatch(page)];
  return h("div.stack", {}, head,
    isWhole && note("With no period chosen, this is the latest window against the one before it."),
    h("div.halves", {}, sides.map((side, index) => largestOf(page, side, index))),
    h("div.halves", {}, movers(page, "Gained share", sides, rows, 1), movers(page, "Lost share", sides, rows, -1)));
}

function largestOf(page, { title, total, stories }, index) {
  const { model } = page;
  const [shown, more] = some(page, `side ${index}`, [...stories.values()], 8, 20);
  return card(title, h("small", {}, count(total, "post")), !shown.length && note("No topic here has a matching post."), shown.map(({ id, posts, peak }) =>
    h("div.rank", {}, topicLink(model, peak.topic, peak.window), h("span", {}, number(posts)),
      meter(posts / shown[0].posts, model.colour(id)), h("small", {}, percent(posts / total)))), more);
}

function movers(page, title, sides, rows, sign) {
  const [shown, more] = some(page, title, largest(rows.filter(({ moved }) => sign * moved > 0), ({ moved }) => sign * moved), 10, 30);
  return card(title, h("small", {}, "Posts, and the change in percentage points"), !shown.length ? note("No story did.")
    : table(["Story", ...sides.map((side) => `>${side.title}`), ">Share"], shown.map(({ peak, posts, moved }) => [
      topicLink(page.model, peak.topic, peak.window), ...posts.map(number),
      h(sign > 0 ? "span.good" : "span.bad", {}, `${sign > 0 ? "+" : "−"}${Math.abs(100 * moved).toFixed(1)}`),
    ])), more);
}
