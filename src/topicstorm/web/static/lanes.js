// Where things go in the flow: a column for each window, and a lane for each topic.

import { most, seconds } from "./format.js";

/** Closed and open windows, with one column for each run of missing ones. */
export function columnsOf(windows, open, step) {
  const columns = [];
  const known = [
    ...windows.map((window) => ({ start: window.start, window, mark: window.thin ? "thin" : window.partial ? "partial" : null })),
    ...open.map(({ window, posts }) => ({ start: seconds(window), posts, mark: "open" })),
  ];
  for (const column of known) {
    const last = columns.at(-1)?.start;
    const missing = Math.round((column.start - last) / step) - 1;
    if (missing < 0) continue; // It closed after the summary was written.
    if (missing > 0) columns.push({ start: last + step, missing, mark: "missing" });
    columns.push(column);
  }
  return columns;
}

/** Each merge and split among the chosen stories, as links from one topic to another. */
export function linksOf(windows, ids) {
  return windows.slice(1).flatMap((window) => window.events
    .filter(({ kind }) => (kind === "merge" || kind === "split") && window.before?.start >= windows[0].start)
    .flatMap(({ kind, from, to }) => from.flatMap((source) => to.map((target) => ({ kind, window, source, target }))))
    .filter(({ source, target }) => source !== target && ids.has(source) && ids.has(target))
    .filter(({ source, target }) => window.before.byId.has(source) && window.byId.has(target)));
}

/** Largest first, but with relatives side by side, so that ribbons are short. */
export function inFamilies(stories, links) {
  const families = new Map(stories.map((story) => [story.id, [story]]));
  const strength = ({ window, source, target }) => Math.min(window.before.byId.get(source).posts, window.byId.get(target).posts);
  for (const { source, target } of [...links].sort((a, b) => strength(b) - strength(a))) {
    const [upper, lower] = [families.get(source), families.get(target)];
    if (upper === lower) continue;
    const isHigh = (family, id) => family.findIndex((story) => story.id === id) < (family.length - 1) / 2;
    const joined = [...(isHigh(upper, source) ? upper.toReversed() : upper), ...(isHigh(lower, target) ? lower : lower.toReversed())];
    for (const story of joined) families.set(story.id, joined);
  }
  return [...new Set(families.values())].flat();
}

/** Gives each story its lane's `middle`, and returns the height of them all. */
export function stack(stories, thickness, top) {
  let bottom = top;
  for (const story of stories) {
    const height = Math.max(22, most(story.moments, ({ posts }) => thickness(posts)) + 6);
    story.middle = bottom + height / 2;
    story.height = height;
    bottom += height;
  }
  return bottom;
}
