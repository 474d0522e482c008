// Every theme and story, to search and sort.

import { h } from "./dom.js";
import { count, largest, number, percent } from "./format.js";
import { card, choice, chosen, grouping, lacking, noMatch, some, sparkline, table, text, themeLink, topicLink, wordLine } from "./parts.js";

const ORDERS = [["posts", "Largest"], ["first", "Newest"], ["windows", "Longest"]];
const KEYS = {
  posts: (story) => story.posts,
  first: (story) => story.moments[0].window.start,
  windows: (story) => story.moments.length,
};

export function topics(page) {
  const { model, selection, parameters } = page;
  const [byTheme, groupChoice] = grouping(page);
  const ordered = (all) => largest(all, KEYS[chosen(page, "order", ORDERS)]);
  const all = ordered(byTheme ? selection.themes() : selection.stories());
  if (!all.length) return lacking(page) ?? noMatch(page);
  const [shown, more] = some(page, "topics", all, 30, 100);
  const { total, windows } = selection;

  const row = (title, { id, posts, peak, moments }) => {
    const byWindow = new Map(moments.map(({ window, posts }) => [window, posts]));
    return [
      title, sparkline(model, id, windows, 200, (window) => byWindow.get(window)), number(posts), percent(posts / total),
      number(moments.length), model.when(moments[0].window, false), model.when(peak.window, false),
    ];
  };
  const storyRow = (story) => row(h(byTheme ? "div.nested" : "div", {}, topicLink(model, story.peak.topic), wordLine(story.peak.topic)), story);
  const themeRows = (theme) => {
    const isOpen = theme.id === parameters.theme;
    const names = largest(theme.parts, ([, posts]) => posts).slice(0, 3).map(([id]) => model.stories.get(id).moments.at(-1).topic.name);
    const title = h("div", {}, themeLink(page, theme), !isOpen && h("div.words", {}, text(names.join(" · "))));
    return [row(title, theme), ...(isOpen ? ordered(selection.stories(windows, theme.id)).map(storyRow) : [])];
  };
  return card(count(all.length, byTheme ? "theme" : "topic"), [groupChoice, choice(page, "order", ORDERS)],
    table([byTheme ? "Theme" : "Topic", "~Over time", ">Posts", ">~Share", ">~Windows", ">~First seen", ">~Peak"],
      byTheme ? shown.flatMap(themeRows) : shown.map(storyRow)), more);
}
