// Whose a story is: its posts by class, by group and by author.

import { classColour } from "./classes.js";
import { h } from "./dom.js";
import { count, number, own, percent, sum, totals } from "./format.js";
import { card, meter, note, text } from "./parts.js";
import { varied } from "./route.js";
import { source } from "./source.js";

const PATIENCE_MS = 120;

/** A long story's posts take a while to read the first time, so the page is drawn without them, and then again. */
async function counted({ model, memory, drawWhenFree, isCurrent }, search) {
  const [key, { version }] = [JSON.stringify(search), model];
  if (memory.voices?.key !== key) memory.voices = { key };
  const kept = memory.voices;
  if (kept.version !== version) {
    let isLate = false;
    kept.version = version;
    const asked = source.breakdown(model.task, search).catch((error) => ({ error })).then((found) => {
      kept.found = found;
      if (isLate && isCurrent()) drawWhenFree();
    });
    await Promise.race([asked, new Promise((resume) => setTimeout(resume, PATIENCE_MS))]);
    isLate = true;
  }
  return kept.found;
}

/** `period` has the `from` and `to` to count in, and `topic` is the story in the `window` that is shown. */
export async function voices(page, period, window, topic) {
  const { model, selection, parameters: { q, class: label, group } } = page;
  const found = await counted(page, { topic: topic.topic, q, class: label, group, ...period });
  if (!found) return card("Groups and authors", null, note("Counting…"));
  if (found.error) return card("Groups and authors", null, h("p.problem", {}, found.error.message));
  const line = (title, posts, colour = model.colour(topic.topic), all = found.posts) =>
    h("div.rank", {}, title, h("span", {}, percent(posts / all)), meter(posts / all, colour), h("small", {}, number(posts)));
  const groups = Object.entries(found.groups).filter(([, values]) => values.length).map(([column, values]) => {
    const [usual, all] = [totals(selection.windows, ({ groups }) => own(groups, column)), sum(selection.windows, ({ posts }) => posts)];
    return card(`By ${column}`, h("small", {}, `Of ${count(found.posts, "post")}`), values.map(([value, posts]) => line(
      h("span", {}, h("a", { href: varied({ group: `${column}=${value}` }) }, text(value)),
        usual.has(value) && h("small", {}, ` ${percent(usual.get(value) / all)} of all posts`)), posts)));
  });
  // A report knows only each window's busiest authors.
  const authors = found.top_authors ?? topic.top_authors?.map(({ author, posts }) => [author, posts]) ?? [];
  return [
    groups,
    authors.length > 0 && card("Authors", h("small", {}, found.top_authors ? `The busiest of ${number(found.authors)}` : model.when(window)),
      authors.map(([author, posts]) => line(text(author), posts, undefined, found.top_authors ? found.posts : topic.posts))),
    found.classes.length > 0 && card("Class mix", null, found.classes.map(([name, posts]) =>
      line(h("a", { href: varied({ class: name }) }, text(name)), posts, classColour(model, name)))),
  ];
}
