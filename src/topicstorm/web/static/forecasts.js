// A topic's past and its forecast, as a chart's traces.

import { date, ink } from "./charts.js";
import { h } from "./dom.js";
import { number, stepped } from "./format.js";

const ARROWS = { rising: "↗", falling: "↘", fluctuating: "↔" };

export const direction = (name) =>
  name ? h("span.direction", { "data-direction": name }, `${ARROWS[name]} ${name}`) : h("small.direction", {}, "too new");

export function forecastTraces(model, window, forecast) {
  const x = forecast.posts.map((_, index) => date(stepped(model.summary.task, window.start, index + 1)));
  const colour = model.colour(forecast.topic);
  const edge = { x, mode: "lines", line: { width: 0 }, hoverinfo: "skip" };
  return [
    { ...edge, y: forecast.low },
    { ...edge, y: forecast.high, fill: "tonexty", fillcolor: `${colour}30` },
    {
      x, y: forecast.posts, name: "forecast", mode: "lines", line: { color: colour, dash: "dot", width: 2 },
      text: forecast.low.map((low, index) => `${number(low)} to ${number(forecast.high[index])}`),
      hovertemplate: "%{y:,} forecast (80%: %{text})<extra></extra>",
    },
  ];
}

export function surgeTrace(id, windows) {
  const found = windows.flatMap((window) => window.surges.filter(({ topic }) => topic === id).map((surge) => ({ window, surge })));
  return {
    x: found.map(({ window }) => date(window.start)), y: found.map(({ window }) => window.byId.get(id).posts),
    text: found.map(({ surge }) => `${number(surge.observed)} ${surge.measure}, baseline ${number(surge.baseline)}`),
    mode: "markers", marker: { symbol: "triangle-up", size: 10, color: ink("bad") }, cliponaxis: false,
    hovertemplate: "Surge: %{text}<extra></extra>",
  };
}

/** From the pursuit miner: a topic's strength through one window. */
export function activityTrace(model, window, topic) {
  const step = (stepped(model.summary.task, window.start, 1) - window.start) / topic.activity.length;
  return {
    x: topic.activity.map((_, index) => date(window.start + (index + 0.5) * step)), y: topic.activity,
    mode: "lines", line: { color: model.colour(topic.topic), width: 1.5 }, hovertemplate: "%{y:.1f} σ<extra></extra>",
  };
}
