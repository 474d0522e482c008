// The posts themselves, a page at a time.

import { h, replace } from "./dom.js";
import { moment, percent, seconds } from "./format.js";
import { card, lacking, noMatch, note, text, topicLink } from "./parts.js";
import { focus } from "./place.js";
import { source } from "./source.js";
import { button, correct } from "./steer.js";

const PAGE = 20;
const LONG_TEXT = 600;

export function posts(page) {
  const refresh = () => {
    delete page.memory.posts;
    page.redraw();
  };
  if (!page.model.windows.length) return lacking(page);
  if (!page.selection.total && page.selection.isNarrowed) return noMatch(page);
  return card("Posts", [h("small", {}, "Newest first, from closed windows"), page.model.isRunning && button("Refresh", refresh)], postList(page));
}

/** It is kept as new windows close, so that what is being read stays put. */
export function postList(page, narrowed = {}) {
  const { q, class: label, group, from, to } = page.parameters;
  const search = { q, class: label, group, from, to, ...narrowed };
  const key = JSON.stringify([search, page.model.steered]);
  if (page.memory.posts?.key !== key) {
    const wanted = Math.max(PAGE, page.memory.posts?.element.querySelectorAll(".post").length ?? 0);
    page.memory.posts = { key, ...load(page, search, wanted) };
    page.waitFor(page.memory.posts.firstPage);
  }
  return page.memory.posts.element;
}

function load(page, search, first) {
  const [list, foot] = [h("div"), h("div")];
  const element = h("div", {}, list, foot);
  const fetchMore = async (cursor, wanted) => {
    try {
      const found = await source.get(`tasks/${page.model.task}/posts`, { ...search, cursor, limit: Math.min(wanted, 1000) });
      list.append(...found.posts.map((one) => post(page, one, !search.topic)));
      const left = wanted - found.posts.length;
      if (found.next && left > 0) {
        replace(foot, note(`Searching, back to ${page.model.when({ start: parseInt(found.next) })}…`));
        // Only while someone is looking.
        setTimeout(() => page.isCurrent() && page.memory.posts?.element === element && fetchMore(found.next, left));
      } else if (found.next) replace(foot, h("button.more", { onclick: () => resume(found.next) }, "Show more"));
      else replace(foot, !list.children.length && note("No post that is kept matches."));
    } catch (error) {
      replace(foot, h("p.problem", {}, error.message), h("button.more", { onclick: () => resume(cursor) }, "Try again"));
    }
  };
  const resume = (cursor) => {
    if (foot.contains(document.activeElement)) focus(list.lastElementChild ?? foot); // So that Tab goes on to the new posts.
    replace(foot, note("Searching…"));
    fetchMore(cursor, PAGE);
  };
  return { element, firstPage: fetchMore(null, first) };
}

function post(page, one, withTopic) {
  const { model } = page;
  const window = withTopic && model.windows.findLast(({ start }) => start === seconds(one.window));
  const topic = window && window.byId.get(one.topic);
  const label = one.corrected ?? one.class;
  const body = one.text.length <= LONG_TEXT ? h("p", { dir: "auto" }, one.text.replace(/\n\s*\n/g, "\n"))
    : h("details.long", {}, h("summary", { dir: "auto" }, `${one.text.slice(0, LONG_TEXT / 2)}…`), h("p", { dir: "auto" }, one.text));
  return h("article.post", { "data-key": `${one.window} ${one.id}` }, body, h("div.row", {},
    h("small", {}, moment(seconds(one.created_at))), one.author && h("small", {}, text(one.author)), topic && topicLink(model, topic, window),
    label && h("span.chip", {}, text(label), h("small", {}, one.corrected ? "corrected" : percent(one.confidence, 0))),
    one.label && one.label !== label && h("small", {}, "labelled ", text(one.label)),
    button(label ? "Correct" : "Set class", () => correct(page, one), { "data-quiet": true })));
}
