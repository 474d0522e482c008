// The bar that narrows every view: a search, a class, a group, and a period of the whole history.

import { byId, h, hideTooltip, replace, showTooltip, svg } from "./dom.js";
import { count, iso, most, number, stepped, sum, windowLength } from "./format.js";
import { clearFilters, topicLink } from "./parts.js";
import { periodControl } from "./period.js";
import { route, varied, vary } from "./route.js";
import { source } from "./source.js";

const HEIGHT = 34;
const LATEST = [1, 7, 12, 48, 200];
let typing, typed; // A timer, and the address that it led to.

// It outlives each drawing, so that what is being typed stays.
const search = h("input", {
  type: "search", placeholder: 'Search: word, #tag, "phrase"', "aria-label": "Search", maxlength: 200,
  oninput() {
    clearTimeout(typing);
    // Back undoes a whole search, and not each letter of it.
    typing = setTimeout(() => {
      typed = varied({ q: search.value });
      location[route().parameters.q ? "replace" : "assign"](typed);
    }, 200);
  },
});
const period = periodControl(["from", "to"], ["From", "To"], "period");
const [lists, dates, bars] = [h("div.contents"), h("div.contents"), h("div.contents")];
const tally = h("div.tally.row", { role: "status" });
byId("filters").append(search, lists, dates, bars, tally);

search.value = route().parameters.q ?? "";
addEventListener("hashchange", () => {
  if (location.hash !== typed) search.value = route().parameters.q ?? "";
  typed = null;
});

addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.closest("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

export function drawFilters({ model, selection, parameters }) {
  const options = (name, values) => [...new Set([...values, parameters[name]].filter(Boolean))]
    .map((value) => h("option", { value, selected: value === parameters[name] }, name === "group" ? value.replace("=", ": ") : value));
  // A report has no posts, so it cannot tell how many are of both a class and a group.
  const others = source.isReport && { class: null, group: null };
  const list = (name, title, all, values) => (values.length > 0 || Boolean(parameters[name])) &&
    h("select", { "aria-label": title, onchange: (event) => vary({ ...others, [name]: event.target.value }) },
      h("option", { value: "" }, all), options(name, values));
  replace(lists, list("class", "Class", "All classes", model.labels), list("group", "Group", "All groups", source.hasGroups ? model.groups : []), times(model, selection));
  const control = period(model, selection.windows);
  if (!control.isConnected) dates.append(control);
  replace(bars, strip(model, selection));
  replace(tally, matching(model, selection));
}

function matching(model, selection) {
  const { total, windows, isNarrowed, isTimed, terms, nearest } = selection;
  if (!isNarrowed && !isTimed) return null;
  const all = count(sum(windows, ({ posts }) => posts), "post");
  const verb = source.isReport && terms.length ? "are in topics whose words match. A report holds no posts to search." : "match";
  return [
    isNarrowed ? h("span", {}, h("strong", {}, number(total)), ` of ${all} ${verb}`) : h("span", {}, `${all} in ${count(windows.length, "window")}`),
    clearFilters("Clear filters"),
    nearest.length > 0 && [h("small", {}, "Stories near in meaning:"), nearest.map(({ moments }) => topicLink(model, moments.at(-1).topic, null, { q: null }))],
  ];
}

function times(model, { windows, isTimed }) {
  const { task } = model.summary;
  const onchange = ({ target }) => vary({ from: target.value, to: null, at: null });
  return h("select", { "aria-label": "Time", onchange },
    isTimed && h("option", { disabled: true, selected: true }, count(windows.length, "window")),
    h("option", { value: "" }, "All time"),
    LATEST.filter((number) => number < model.windows.length).map((number) =>
      h("option", { value: iso(stepped(task, model.windows.at(-1).start, 1 - number)) }, `Last ${windowLength(task, number)}`)));
}

function strip(model, selection) {
  const { windows } = model;
  const top = most(windows, selection.posts) || 1;
  const width = windows.length > 150 ? 1 : 0.8;
  const bars = (inside) => windows.map((window, index) => selection.covers(window.start) !== inside ? "" :
    `M${index} ${HEIGHT}h${width}v${-Math.max(1, (HEIGHT * selection.posts(window)) / top)}h${-width}z`).join("");
  const brush = svg("rect", { class: "brush", height: HEIGHT, width: 0 });
  let anchor = null;
  const under = (event) => {
    const { left, width } = element.getBoundingClientRect();
    return Math.max(0, Math.min(windows.length - 1, Math.floor(((event.clientX - left) / width) * windows.length)));
  };
  const ends = (event) => [under(event), anchor ?? under(event)].sort((a, b) => a - b);
  const element = svg("svg", {
    class: "strip", viewBox: `0 0 ${windows.length} ${HEIGHT}`, preserveAspectRatio: "none", role: "img",
    "aria-label": "Posts in each window. Drag to choose a time.",
    onpointerdown(event) {
      anchor = under(event);
      element.setPointerCapture(event.pointerId);
    },
    onpointermove(event) {
      const [first, last] = ends(event);
      brush.setAttribute("x", first);
      brush.setAttribute("width", last - first + 1);
      if (first < last) return showTooltip(event, `${model.when(windows[first])} – ${model.when(windows[last])}`);
      showTooltip(event, h("strong", {}, model.when(windows[first])),
        h("div", {}, count(selection.posts(windows[first]), "post")), h("small", {}, "Drag to choose a time"));
    },
    onpointerup(event) {
      const [first, last] = ends(event);
      anchor = null;
      // A stretch that reaches the newest window goes on following the stream.
      vary({ from: iso(windows[first].start), to: last < windows.length - 1 ? iso(windows[last].start) : null, at: null });
    },
    onpointerleave() {
      brush.setAttribute("width", 0);
      hideTooltip();
    },
  }, svg("path", { class: "outside", d: bars(false) }), svg("path", { class: "inside", d: bars(true) }), brush);
  const limits = [windows[0], windows.at(-1)].map((window) => h("small", {}, model.when(window)));
  return h("div.history", {}, element, h("div.row.spread", {}, limits));
}
