// Charts, drawn by plotly.js, which is loaded when the first one is needed.

import { h } from "./dom.js";
import { wall } from "./format.js";

const drawn = new Map(); // By key. A chart that is drawn again keeps its element, and so does not flicker.
let pending = [];
let library;

export function loadLibrary() {
  library ??= globalThis.Plotly ? Promise.resolve() : new Promise((onload, fail) => {
    const onerror = () => {
      library = undefined;
      fail(new Error("The charts could not be loaded."));
    };
    document.head.append(h("script", { src: "plotly.js", onload, onerror }));
  });
  return library;
}

/** plotly.js reads tags in a label. */
export const literal = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
export const ink = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
export const date = wall;

/** An element that `drawCharts` fills once it is in the page. */
export function chart(key, traces, { height = 260, xaxis, yaxis, ...layout } = {}, onPoint) {
  if (!drawn.has(key)) drawn.set(key, h("div.chart", { role: "img", "aria-label": key }));
  const element = drawn.get(key);
  element.style.height = `${height}px`;
  const axis = { gridcolor: ink("line"), linecolor: ink("line"), zeroline: false, fixedrange: true };
  pending.push([element, traces, onPoint, {
    height,
    margin: { l: 48, r: 12, t: 8, b: 40 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: ink("faint") },
    hoverlabel: { bgcolor: ink("card"), bordercolor: ink("line"), font: { color: ink("text") }, namelength: -1 },
    showlegend: false,
    xaxis: { ...axis, type: "date", showgrid: false, showline: true, ...xaxis },
    yaxis: { ...axis, rangemode: "tozero", tickformat: "~s", nticks: 6, ...yaxis },
    ...layout,
  }]);
  return element;
}

export async function drawCharts() {
  const due = pending.filter(([element]) => element.isConnected);
  pending = [];
  for (const [key, element] of drawn) {
    if (!element.isConnected && drawn.delete(key)) globalThis.Plotly?.purge(element);
  }
  if (due.length) await loadLibrary();
  for (const [element, traces, onPoint, layout] of due.filter(([element]) => element.isConnected)) {
    await Plotly.react(element, traces, { ...layout, width: element.clientWidth }, { displayModeBar: false });
    element.removeAllListeners("plotly_click");
    if (onPoint) element.on("plotly_click", ({ points }) => onPoint(points[0]));
  }
}

const MAX_BARS = 120;

/** Bars where each can be seen. A long history is drawn as steps, which is also far quicker. */
export function volumes({ step }, windows, value, colour, name = "") {
  if (windows.length <= MAX_BARS) {
    const marker = { color: colour, pattern: { shape: windows.map(({ partial }) => (partial ? "/" : "")), solidity: 0.6 } };
    return { type: "bar", name: literal(name), x: windows.map(({ start }) => date(start)), y: windows.map(value), width: 800 * step, marker };
  }
  // Steps drop to nothing where windows are missing.
  const points = windows.flatMap((window, index) => {
    const next = windows[index + 1]?.start;
    const gap = next > window.start + 1.5 * step ? [...new Set([window.start + step, next - step])] : [];
    return [[window.start, value(window)], ...gap.map((start) => [start, 0])];
  });
  return {
    mode: "lines", name: literal(name), x: points.map(([start]) => date(start)), y: points.map(([, y]) => y),
    stackgroup: "all", line: { color: colour, width: 0, shape: "hvh" }, fillcolor: colour,
  };
}
