// The bar that narrows every view: a search, a class, and a stretch of time chosen on the whole history.

import { byId, h, hideTooltip, replace, showTooltip, svg } from "./dom.js";
import { count, duration, iso, most } from "./format.js";
import { varied, vary } from "./route.js";

const HEIGHT = 34;
const LATEST = [12, 48, 200];
let typing;

// It outlives each drawing, so that what is being typed stays.
const search = h("input", {
  type: "search", placeholder: "Search a word or #hashtag", "aria-label": "Search", maxlength: 200,
  oninput() {
    clearTimeout(typing);
    typing = setTimeout(() => location.replace(varied({ q: search.value })), 200);
  },
});
const others = h("div.contents");
byId("filters").append(search, others);

addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.closest("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

export function drawFilters({ model, selection, parameters }) {
  if (document.activeElement !== search) search.value = parameters.q ?? "";
  const labels = new Set([...model.labels, parameters.class].filter(Boolean));
  const classes = h("select", { "aria-label": "Class", onchange: (event) => vary({ class: event.target.value }) },
    h("option", { value: "" }, "All classes"),
    [...labels].map((label) => h("option", { value: label, selected: label === parameters.class }, label)));
  replace(others, labels.size > 0 && classes, times(model, selection), strip(model, selection));
}

function times(model, { windows, isTimed }) {
  const onchange = ({ target }) => vary({ from: target.value, to: null });
  const stretch = windows.length ? `${model.when(windows[0], false)} – ${model.when(windows.at(-1), false)}` : "No windows";
  return h("select", { "aria-label": "Time", onchange },
    isTimed && h("option", { disabled: true, selected: true }, stretch),
    h("option", { value: "" }, "All time"),
    LATEST.filter((number) => number < model.windows.length).map((number) =>
      h("option", { value: iso(model.windows.at(-1).start - (number - 1) * model.step) }, `Last ${duration(number * model.step)}`)));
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
  return element;
}
