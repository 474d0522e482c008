// Every topic, to search and sort.

import { h } from "./dom.js";
import { count, largest, number, percent } from "./format.js";
import { card, choice, chosen, lacking, noMatch, some, sparkline, table, topicLink, wordLine } from "./parts.js";

const ORDERS = [["posts", "Largest"], ["first", "Newest"], ["windows", "Longest"]];
const KEYS = {
  posts: (story) => story.posts,
  first: (story) => story.moments[0].window.start,
  windows: (story) => story.moments.length,
};

export function topics(page) {
  const { model, selection } = page;
  const stories = largest(selection.stories(), KEYS[chosen(page, "order", ORDERS)]);
  if (!stories.length) return lacking(page) ?? noMatch();
  const [shown, more] = some(page, "topics", stories, 30, 100);
  const { total } = selection;
  return card(count(stories.length, "topic"), choice(page, "order", ORDERS),
    table(["Topic", "~Over time", ">Posts", ">~Share", ">~Windows", ">~First seen", ">~Peak"], shown.map(({ id, posts, peak, moments }) => [
      h("div", {}, topicLink(model, peak.topic), wordLine(model, peak.topic)), sparkline(model, id, selection.windows, 200),
      number(posts), percent(posts / total), number(moments.length), model.when(moments[0].window, false), model.when(peak.window, false),
    ])), more);
}
