// The small pieces that several views share.

import { h, svg } from "./dom.js";
import { count, iso, most, number, percent, sum } from "./format.js";
import { link, varied, vary } from "./route.js";
import { source } from "./source.js";

export const text = (words) => h("bdi", {}, words);
export const note = (...children) => h("p.note", {}, children);
export const empty = (title, ...children) => h("div.empty", {}, h("h2", {}, title), h("p", {}, children));
export const badge = (kind, label = kind) => h("span.badge", { "data-kind": kind }, label);
export const dot = (colour) => h("span.dot", { style: { background: colour } });
export const field = (label, input, hint) => h("label.field", {}, h("span", {}, label), input, hint && h("small", {}, hint));

export const card = (title, tools, ...children) =>
  h("section.card", { "aria-label": title }, h("div.card-head", {}, h("h2", {}, title), h("div.row", {}, tools)), children);

export const stats = (...items) => h("div.stats", {}, items.filter(Boolean).map(([label, value, hint]) =>
  h("div.stat", {}, h("span", {}, label), h("strong", {}, value), hint && h("small", {}, hint))));

/** A heading's mark sets its column: ">" to the right, and "~" left out on a narrow screen. */
export function table(headings, rows) {
  const columns = headings.map((heading) => heading.match(/^([>~]*)(.*)$/s));
  const cell = (tag, index, content) => {
    const marks = columns[index][1];
    return h(`${tag}${marks.includes(">") ? ".right" : ""}${marks.includes("~") ? ".wide-only" : ""}`, {}, content);
  };
  return h("div.scroll", {}, h("table", {},
    h("thead", {}, h("tr", {}, columns.map(([, , label], index) => cell("th", index, label)))),
    h("tbody", {}, rows.map((row) => h("tr", {}, row.map((content, index) => cell("td", index, content)))))));
}

/** Links that set one parameter of the address. The first is its default. */
export const choice = (page, name, options) => h("div.choice", {}, options.map(([value, label], index) =>
  h("a", { href: varied({ [name]: index ? value : null }), "aria-current": String(chosen(page, name, options) === value) }, label)));

export const chosen = (page, name, options) =>
  (options.find(([value]) => value === page.parameters[name]) ?? options[0])[0];

export const measureChoice = (page) => choice(page, "measure", [["posts", "Posts"], ["share", "Share"]]);
export const showsShare = (page) => page.parameters.measure === "share";

/** The first few of `items`, and a button for more. */
export function some(page, key, items, first, step = first) {
  const shown = page.memory[key] ?? first;
  const onclick = () => {
    page.memory[key] = shown + step;
    page.redraw();
  };
  const left = items.length - shown;
  const label = left > step ? `Show more (${number(left)} left)` : `Show ${number(left)} more`;
  return [items.slice(0, shown), left > 0 && h("button.more", { onclick, "data-key": `more ${key}` }, label)];
}

export function topicLink(model, topic, window, parameters) {
  const href = link(`topic/${topic.topic}`, { at: window && iso(window.start), ...parameters });
  return h("a.topic", { href }, dot(model.colour(topic.topic)), text(topic.name), h("small", {}, topic.topic));
}

export const wordLine = (topic, limit = 10) =>
  h("div.words", {}, topic.words.slice(0, limit).map((word) => [text(word), " "]));

export const quote = (example) => h("blockquote", { dir: "auto" }, h("span", {}, example.text));

export const meter = (share, colour) =>
  h("span.meter", {}, h("span", { style: { width: percent(share, 1), background: colour } }));

export const estimate = (window, posts) => `${window.sampled < 1 ? "≈ " : ""}${count(posts, "post")}`;

export function windowMarks(window) {
  return [
    window.thin && badge("thin", "too few posts to mine"),
    window.partial && badge("partial", "posts so far"),
    window.sampled < 1 && badge("partial", `estimated from ${percent(window.sampled)}`),
  ];
}

/** The posts of a topic, or those that `posts` gives, in each of `windows`, as small bars. */
export function sparkline(model, id, windows, width = 120, posts = (window) => window.byId.get(id)?.posts) {
  const size = Math.ceil(windows.length / (width / 2));
  const values = [];
  windows.forEach((window, index) => {
    const bar = Math.floor(index / size);
    values[bar] = Math.max(values[bar] ?? 0, posts(window) ?? 0);
  });
  const [top, step, height] = [most(values) || 1, Math.min(width / values.length, 10), 24];
  const bars = values.map((value, index) =>
    `M${width - (values.length - index - 0.5) * step} ${height}v${-Math.max(0.7, (height * value) / top)}`);
  return svg("svg", { class: "sparkline", width, height, "aria-hidden": "true" },
    svg("path", { d: bars.join(""), stroke: model.colour(id), "stroke-width": step * 0.75 }));
}

/** The window that the address names among `windows`, or else `fallback`; and controls to choose another. */
export function pickWindow(page, windows, fallback = windows.at(-1)) {
  const window = windows.find(({ start }) => iso(start) === page.parameters.at) ?? fallback;
  const index = windows.indexOf(window);
  const step = (by, label, mark) => h("button", {
    "aria-label": label, disabled: !windows[index + by], onclick: () => vary({ at: iso(windows[index + by].start) }),
  }, mark);
  const near = windows.slice(Math.max(0, index - 100), index + 100);
  const list = h("select", { "aria-label": "Window", onchange: (event) => vary({ at: event.target.value }) },
    near.map((one) => h("option", { value: iso(one.start), selected: one === window }, page.model.when(one))));
  return [window, h("div.stepper", {}, step(-1, "Earlier window", "‹"), list, step(1, "Later window", "›"))];
}

/** What to show instead of a view that needs topics, if there are none to show. */
export function lacking({ model, selection }) {
  const { summary } = model;
  if (selection.windows.some((window) => window.topics.length)) return null;
  const health = h("a", { href: link("health") }, "Health");
  if (selection.windows.length) {
    return empty("No topics here", "These windows had too few posts to mine. More posts or a longer window would help.");
  }
  if (model.windows.length) return empty("No windows at this time", `The results run from ${model.when(model.windows[0])} to ${model.when(model.windows.at(-1))}. `, clearFilters("Show all time"), ".");
  if (!model.isRunning) return empty("No posts were used", "See ", health, " for what became of each record.");
  if (!summary.used) return empty("Waiting for posts", "Topics appear here as windows close. ", health, " shows what has been read.");
  return empty("The first window is still open", `${count(summary.used, "post")} so far. Topics appear when it closes.`);
}

export const clearFilters = (label) => h("a", { href: varied({ q: null, class: null, group: null, from: null, to: null }) }, label);

/** Why the filters leave a view empty. `what` is what it would have shown of the posts that do match. */
export function noMatch({ model, selection }, what = "topic") {
  const { total, description, isNarrowed, isTimed } = selection;
  const elsewhere = isTimed ? sum(model.windows, selection.posts) - total : 0;
  const posts = source.isReport ? count(total, "post") : h("a", { href: link("posts") }, count(total, "post"));
  const otherTimes = elsewhere > 0 && [h("a", { href: varied({ from: null, to: null }) }, `Other times have ${count(elsewhere, "such post")}`), ". "];
  if (!isNarrowed) return empty(`No ${what}${isTimed ? " at this time" : ""}`, "None was found among ", posts, ". ", isTimed && [clearFilters("Show all time"), "."]);
  if (total) return empty(`No ${what} has these posts`, "There ", total === 1 ? "is " : "are ", posts, " ", text(description), ". ", otherTimes);
  return empty("Nothing matches", `No ${source.isReport ? "topic" : "post"} was found `, text(description), isTimed ? " at this time. " : ". ", otherTimes,
    "You can ", clearFilters("clear the filters"), ".");
}

export const leftOut = () => note("This report is long, so it leaves out this window's examples, trends, forecasts and relations. The console has them.");

/** Whether a view is by theme, and the links that choose. A search leads straight to its stories. */
export function grouping({ model, selection, parameters }) {
  const by = parameters.by ?? (selection.terms.length ? "stories" : "themes");
  const option = (value, label) => h("a", { href: varied({ by: value, theme: null }), "aria-current": String(by === value) }, label);
  return model.themes.size ? [by === "themes", h("div.choice", {}, option("themes", "Themes"), option("stories", "Stories"))] : [false];
}

/** It opens the theme into its stories, or closes it. */
export function themeLink({ model, parameters }, { id, name, parts }) {
  const isOpen = parameters.theme === id;
  return h("a.topic.opens", { href: varied({ theme: isOpen ? null : id }), "aria-expanded": String(isOpen), "data-key": id },
    dot(model.colour(id)), text(name), h("small", {}, count(parts.size, "story", "stories")));
}
