// Health: what became of every record, how fast they come, and what has failed.

import { chart, date, ink, volumes } from "./charts.js";
import { h } from "./dom.js";
import { count, moment, number, percent, seconds, sum, windowLength } from "./format.js";
import { card, note, some, stats, table, text } from "./parts.js";
import { source } from "./source.js";

const RATE_SECONDS = 10;
const PAGE_OF_REJECTIONS = 100;
const TIMES = ["start", "end"];

export async function health(page) {
  const { model } = page;
  const { summary } = model;
  const { errors, ...rejections } = await source.health(model.task, page.memory.offset);
  const when = (time) => (time ? moment(seconds(time)) : "–");
  const mined = sum(model.windows, (window) => window.posts);
  const isLive = model.isRunning && !source.isReport;
  return h("div.stack", {},
    stats(
      ["Read", number(summary.read), "records in all"],
      ["Used", number(summary.used), `${number(summary.late)} of them late`],
      ["Duplicate", number(summary.duplicate), "same id, window and text"],
      ["Skipped", number(summary.skipped), "not posts for this task"],
      ["Rejected", h(summary.rejected ? "span.bad" : "span", {}, number(summary.rejected)), "with reasons below"],
      isLive && ["Throughput", `${number(rate(model.readings, Date.now() / 1000))}/s`, `records, over ${RATE_SECONDS} s`],
      isLive && summary.origin === "kafka" && lag(page),
      ["Windows", number(model.windows.length), `${number(model.windows.filter(({ thin }) => thin).length)} thin · ${number(summary.open_windows.length)} more open`],
      ["Coverage", percent(sum(model.windows, (window) => window.assigned) / mined), "of posts have a topic"]),
    summary.notes.map((line) => note(line)),
    h("div.halves", {},
      h("div.stack", {}, failures(page, errors), rejected(page, rejections, summary.rejected), isLive && throughput(model), coverage(model)),
      card("Task", null, table(["Setting", "Value"], [
        ["state", model.status.condition.state], ["last read", when(summary.updated)], ["watermark", when(summary.watermark)], ["window", windowLength(summary.task)],
        ...Object.entries(summary.task).filter(([name, value]) => !["window_seconds", "window_calendar"].includes(name) && value != null && typeof value !== "object")
          .map(([name, value]) => [name.replaceAll("_", " "), text(TIMES.includes(name) ? moment(value) : String(value))]),
      ]))));
}

function rate(readings, time) {
  const last = readings.findLast((reading) => reading.time <= time);
  const first = readings.findLast((reading) => reading.time <= time - RATE_SECONDS) ?? readings[0];
  const span = Math.min(RATE_SECONDS + 1, time - first.time);
  return span < 1 ? null : Math.max(0, last.read - first.read) / span;
}

/** Kafka may take seconds to answer, so the view shows the last answer and does not wait. */
function lag({ model, memory }) {
  memory.asking ??= source.get(`tasks/${model.task}/lag`).then(
    ({ partitions }) => partitions ? [number(sum(Object.values(partitions))), `records in ${count(Object.keys(partitions).length, "partition")}`] : ["–", "not on this topology"],
    (error) => [h("span.bad", {}, "unknown"), error.message],
  ).then((answer) => Object.assign(memory, { lag: answer, asking: null }));
  return ["Lag", ...(memory.lag ?? ["…", "asking Kafka"])];
}

function throughput({ readings }) {
  const times = [...readings.map(({ time }) => time), Date.now() / 1000].filter((time) => rate(readings, time) !== null);
  const trace = {
    x: times.map(date), y: times.map((time) => rate(readings, time)), mode: "lines", fill: "tozeroy",
    line: { color: ink("accent"), width: 1.5 }, hovertemplate: "%{y:,.0f} records a second<extra></extra>",
  };
  return times.length > 1 && card("Records a second", h("small", {}, "Since this page was opened"), chart("throughput", [trace], { height: 170, xaxis: { tickformat: "%X", nticks: 6 } }));
}

function coverage(model) {
  const { windows } = model;
  const traces = [
    volumes(model, windows, (window) => window.assigned, ink("accent"), "with a topic"),
    volumes(model, windows, (window) => window.posts - window.assigned, "#8a93a3", "without"),
  ];
  return windows.length > 0 && card("Posts in each window", h("small", {}, "Grey posts have no topic"),
    chart("posts in each window", traces, { height: 190, barmode: "stack", hovermode: "x unified", yaxis: { hoverformat: "," } }));
}

/** It stays open when the view is drawn again. */
function expandable({ memory }, key, summary, body) {
  if (!body) return h("div.entry", {}, summary);
  const ontoggle = (event) => (memory[key] = event.target.open);
  return h("details.entry", { open: Boolean(memory[key]), ontoggle }, h("summary", {}, summary), h("pre", {}, body));
}

function failures(page, errors) {
  const [shown, more] = some(page, "errors", errors.toReversed(), 5, 50);
  return card("Errors", null, !errors.length && note("None."), shown.map((error) => expandable(page, `${error.at} ${error.component}`,
    [h("strong.bad", {}, error.component), " ", text(error.message), " ", h("small", {}, moment(seconds(error.at)))], error.trace)), more);
}

function rejected(page, { rejections, offset, more: hasLater }, total) {
  const [shown, more] = some(page, "rejections", rejections.toReversed(), 5, PAGE_OF_REJECTIONS);
  // Redis keeps only the latest, so its last is the task's last.
  const dropped = hasLater ? page.memory.dropped ?? 0 : (page.memory.dropped = Math.max(0, total - offset - rejections.length));
  const turn = (label, pages, isPossible) => !source.isReport && h("button.small", {
    disabled: !isPossible,
    onclick() {
      page.memory.offset = Math.max(0, offset + pages * PAGE_OF_REJECTIONS);
      page.redraw();
    },
  }, label);
  const pager = total > rejections.length && [
    h("small", {}, `${number(dropped + offset + 1)} to ${number(dropped + offset + rejections.length)} of ${number(total)}`),
    turn("Earlier", -1, offset > 0), turn("Later", 1, hasLater),
  ];
  return card("Rejected records", pager, !total && note("None."),
    shown.map(({ place, reason, record }) => expandable(page, `at ${place}`, [h("strong", {}, text(place)), " ", text(reason)], record)), more,
    source.isReport ? pager && note("The console has the rest.") : dropped > 0 && !offset && note("Earlier ones are no longer kept."));
}
