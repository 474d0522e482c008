// Flow: windows from left to right, a lane for each topic, and ribbons where topics merge and split.

import { changeBadge, changesOf } from "./changes.js";
import { h, hideTooltip, showTooltip, svg } from "./dom.js";
import { clock, count, day, iso, most, percent, seconds, sum, wall } from "./format.js";
import { columnsOf, inFamilies, linksOf, stack } from "./lanes.js";
import { card, choice, chosen, estimate, grouping, lacking, noMatch, note, text, themeLink, topicLink, wordLine } from "./parts.js";
import { link, vary } from "./route.js";

const SIZES = [["20", "20 lanes"], ["40", "40"], ["80", "80"]];
const AXIS = 38;
const THICKEST = 58;
const MIN_NODE_SPACING = 7; // In narrower columns, only the ribbons are drawn.
const MAX_LINKS = 400;
const RIBBONS = {
  merge: ["M0 2C7 2 7 11 14 11M0 11H14", "merge, in the colour of the story that joins"],
  split: ["M0 2C7 2 7 11 14 11M0 2H14", "split, in the colour of the story that leaves"],
};
const MARKS = {
  thin: "Too few posts to mine. Lineage passes over it.",
  partial: "More posts may yet join it.",
  open: "Still open. Its topics come when it closes.",
  missing: "No posts arrived.",
};

export function flow(page) {
  const { model, selection } = page;
  if (lacking(page)) return lacking(page);
  const width = page.width - 34;
  const labels = Math.min(300, Math.round(width * 0.5));
  const { windows } = selection;
  const [byTheme, groupChoice] = grouping(page);
  const all = byTheme ? selection.themes() : selection.stories();
  if (!all.length) return noMatch(page);
  const limit = Number(chosen(page, "topics", SIZES));
  const largest = all.slice(0, limit);
  const opened = byTheme ? largest.find(({ id }) => id === page.parameters.theme) : undefined;
  const stories = !byTheme ? largest : opened ? selection.stories(windows, opened.id).slice(0, limit) : [];
  const open = model.summary.open_windows.filter(({ window }) => selection.covers(seconds(window)));
  const columns = columnsOf(windows, open.slice(0, 20), model.step);
  const links = linksOf(windows, new Set(stories.map(({ id }) => id)));
  const families = inFamilies(stories, links);
  const ordered = byTheme ? largest.flatMap((theme) => (theme === opened ? [theme, ...families] : theme)) : families;
  model.tellApart(ordered.map(({ id }) => id));

  const peak = most(ordered, (story) => most(story.moments, ({ posts }) => posts));
  const thickness = (posts) => Math.max(2, (THICKEST * posts) / peak);
  const height = stack(ordered, thickness, AXIS) + 4;
  const spacing = (width - labels) / columns.length;
  const places = new Map(columns.map(({ start }, index) => [start, (index + 0.5) * spacing]));
  const node = spacing < MIN_NODE_SPACING ? 0 : Math.min(16, spacing * 0.28);
  const scale = { x: (window) => places.get(window.start), thickness, node, spacing, height, posts: selection.posts };
  const byId = new Map(stories.map((story) => [story.id, story]));

  const shapes = new Map(ordered.map((story) => [story, lane(model, story, scale)]));
  const ribbons = links.slice(-MAX_LINKS).map((one) => [one, ribbon(model, one, byId, scale)]);
  const cursor = svg("rect", { class: "cursor", y: AXIS - 4, height, width: 0 });
  const under = (event) => {
    const { left, top } = picture.getBoundingClientRect();
    const column = columns[Math.min(columns.length - 1, Math.max(0, Math.floor((event.clientX - left) / spacing)))];
    const story = ordered.find(({ middle, height }) => Math.abs(event.clientY - top - middle) <= height / 2);
    const moment = story?.moments.find(({ window }) => window === column.window);
    return { column, story, moment };
  };
  const highlight = (story) => {
    const touching = ribbons.filter(([{ source, target }]) => story && [source, target].includes(story.id));
    const related = new Set([story?.id, ...touching.flatMap(([{ source, target }]) => [source, target])]);
    for (const [{ id }, shape] of shapes) shape.classList.toggle("dim", Boolean(story) && !related.has(id));
    for (const entry of ribbons) entry[1].classList.toggle("dim", Boolean(story) && !touching.includes(entry));
  };
  const picture = svg("svg", {
    width: width - labels, height, role: "img", "aria-label": "The flow of topics through windows",
    onpointermove(event) {
      const { column, story, moment } = under(event);
      cursor.setAttribute("x", places.get(column.start) - spacing / 2);
      cursor.setAttribute("width", Math.max(1, spacing));
      picture.classList.toggle("pointing", Boolean(moment));
      highlight(moment && story);
      showTooltip(event, moment ? aboutLane(page, story, moment) : aboutColumn(page, column));
    },
    onpointerleave() {
      cursor.setAttribute("width", 0);
      highlight();
      hideTooltip();
    },
    onclick(event) {
      const { column, story, moment } = under(event);
      if (moment?.topic) location.hash = link(`topic/${story.id}`, { at: iso(column.start) });
      else if (moment) vary({ theme: story === opened ? null : story.id });
    },
  },
  hatching(), columns.map((column) => column.mark && mark(column, scale)), axis(model, columns, scale), cursor,
  ordered.map(({ middle }) => svg("path", { class: "guide", d: `M0 ${middle}H${width - labels}` })),
  ribbons.map(([, shape]) => shape), [...shapes.values()]);

  const names = h("div.lane-names", { style: { width: `${labels}px`, "padding-top": `${AXIS}px` } }, ordered.map((story) =>
    h(byTheme && !story.parts ? "div.nested" : "div", {
      style: { height: `${story.height}px` }, title: story.name ?? story.peak.topic.name,
      onpointerenter: () => highlight(story), onpointerleave: () => highlight(),
    }, story.parts ? themeLink(page, story) : topicLink(model, story.peak.topic))));
  const share = sum(largest, ({ posts }) => posts) / selection.total;
  return card("Flow", [groupChoice, choice(page, "topics", SIZES)],
    h("div.flow", {}, names, picture), legend(columns, links),
    note(`The largest ${largest.length} of ${count(all.length, byTheme ? "theme" : "topic")}, with ${percent(share)} of the posts, over ${count(windows.length, "window")}. `,
      byTheme && "Choose a theme to open it into its stories. ",
      `The thickest is ${count(peak, "post")} in a window.`,
      links.length > MAX_LINKS && ` Only the latest ${MAX_LINKS} merges and splits are drawn.`));
}

function band(x0, y0, half0, x1, y1, half1) {
  const [a, b, m] = [x0, x1, (x0 + x1) / 2].map((x) => x.toFixed(1));
  const [p, q, r, s] = [y0 - half0, y1 - half1, y1 + half1, y0 + half0].map((y) => y.toFixed(1));
  return `M${a} ${p}C${m} ${p} ${m} ${q} ${b} ${q}V${r}C${m} ${r} ${m} ${s} ${a} ${s}z`;
}

function lane(model, { id, moments, middle }, { x, thickness, node, spacing }) {
  const bands = [], nodes = [], surges = [];
  moments.forEach(({ window, posts }, index) => {
    const half = thickness(posts) / 2;
    const last = moments[index - 1];
    const continues = last && last.window === window.before;
    const width = node || (continues ? 0 : Math.max(1, spacing));
    if (continues) bands.push(band(x(last.window), middle, thickness(last.posts) / 2, x(window), middle, half));
    if (width) nodes.push(`M${x(window) - width / 2} ${middle - half}h${width}v${2 * half}h${-width}z`);
    if (window.surges.some(({ topic }) => topic === id || window.byId.get(topic)?.theme === id)) surges.push(`M${x(window)} ${middle - half - 8}l4 6.5h-8z`);
  });
  return svg("g", { class: "lane", fill: model.colour(id), "data-topic": id },
    svg("path", { d: bands.join(""), "fill-opacity": node ? 0.45 : 0.85 }), svg("path", { d: nodes.join("") }),
    svg("path", { class: "surge", d: surges.join("") }));
}

/** As thick as the part that joins or leaves, and in its colour. */
function ribbon(model, { kind, window, source, target }, stories, { x, thickness, posts }) {
  const half = thickness(Math.min(posts(window.before.byId.get(source)), posts(window.byId.get(target)))) / 2;
  const d = band(x(window.before), stories.get(source).middle, half, x(window), stories.get(target).middle, half);
  const colour = model.colour(kind === "merge" ? source : target);
  return svg("path", { class: "ribbon", "data-kind": kind, d, fill: colour, stroke: colour });
}

const hatching = () => svg("pattern", { id: "hatch", width: 6, height: 6, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
  svg("path", { class: "hatch", d: "M3 0v6" }));

const mark = (column, { x, spacing, height }) =>
  svg("rect", { class: `mark ${column.mark}`, x: x(column) - spacing / 2, y: AXIS - 4, width: Math.max(1, spacing), height: height - AXIS + 4 });

function axis(model, columns, { x, spacing }) {
  const every = Math.ceil(68 / spacing);
  const isDaily = model.step % 86400 === 0;
  let above;
  return columns.filter((column, index) => index % every === 0 && x(column) < spacing * columns.length - (every > 1 ? 45 : 0)).map((column) => {
    const upper = isDaily ? wall(column.start).slice(0, 4) : day(column.start);
    const isNew = upper !== above;
    above = upper;
    const at = { x: x(column) - (every > 1 ? 2 : 0), "text-anchor": every > 1 ? "start" : "middle" };
    return [
      isNew && svg("text", { ...at, y: 11 }, isDaily ? upper : day(column.start, false)),
      svg("text", { ...at, y: 25 }, isDaily ? day(column.start, false) : clock(column.start, model.step)),
      svg("path", { class: "tick", d: `M${x(column)} 29v5` }),
    ];
  });
}

function legend(columns, links) {
  const marks = Object.keys(MARKS).filter((name) => columns.some(({ mark }) => mark === name));
  const hasSurge = columns.some(({ window }) => window?.surges.length);
  const key = (shape, label, title) => h("span", { title }, svg("svg", { width: 14, height: 14 }, shape), label);
  return h("div.legend", {},
    Object.entries(RIBBONS).filter(([kind]) => links.some((one) => one.kind === kind)).map(([kind, [d, label]]) =>
      key(svg("path", { class: "ribbon-key", d }), label)),
    hasSurge && key(svg("path", { class: "surge", d: "M7 3l5 8h-10z" }), "surge"),
    marks.map((name) => key(svg("rect", { class: `mark ${name}`, width: 14, height: 14 }), `${name} window`, MARKS[name])));
}

function aboutLane({ model, selection }, story, { window, topic, posts }) {
  const happened = changesOf(window).filter(({ to }) => to.includes(topic));
  return [
    h("strong", {}, topic ? topicLink(model, topic) : text(story.name)),
    h("div", {}, `${model.when(window)} · ${estimate(window, posts)} · ${percent(posts / selection.posts(window))} `, happened.map(changeBadge)),
    topic && wordLine(topic),
  ];
}

function aboutColumn({ model, selection }, column) {
  const size = column.missing ? count(column.missing, "missing window") : count(column.window ? selection.posts(column.window) : column.posts, "post");
  return [h("strong", {}, model.when(column)), h("div", {}, size), column.mark && h("small", {}, MARKS[column.mark])];
}
