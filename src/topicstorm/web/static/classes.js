// Classes: their volumes, how accurate the classifier is, and the hashtags that it has learned.

import { chart, volumes } from "./charts.js";
import { h } from "./dom.js";
import { count, decimal, fold, largest, moment, number, own, percent, seconds, sum } from "./format.js";
import { PALETTE } from "./model.js";
import { badge, card, dot, empty, measureChoice, meter, note, showsShare, some, stats, table, text } from "./parts.js";
import { link, varied } from "./route.js";
import { source } from "./source.js";
import { button, steer } from "./steer.js";

const CHARTED = 10;
const CONFUSED = 16;

export const classColour = (model, label) => PALETTE[model.labels.indexOf(label) % PALETTE.length] ?? "#8a93a3";

export function classes(page) {
  const { model } = page;
  const figures = model.summary.classes;
  if (!model.labels.length) {
    const remedy = source.isReport ? "run it with --ontology" : h("a", { href: link("steering") }, "write an ontology");
    return empty("This task has no classes", "Give posts a label, or ", remedy, ": a few words or hashtags for each class are enough.");
  }
  const classified = sum(Object.values(figures.volumes));
  return h("div.stack", {},
    stats(
      ["Classified", percent(classified / (classified + figures.unclassified)), count(classified, "post")],
      ["Accuracy", percent(figures.accuracy, 1), figures.labelled ? `on ${count(figures.labelled, "labelled post")}` : "no post has a label"],
      figures.labelled > 0 && ["Rolling accuracy", percent(figures.rolling_accuracy, 1), "on the latest labelled posts"],
      figures.labelled > 0 && ["Macro-F1", decimal(figures.macro_f1), "on the same"],
      figures.seed_agreement != null && ["Agrees with seeds", percent(figures.seed_agreement, 1), "circular, so not accuracy"]),
    h("div.columns", {},
      h("div.stack", {}, overTime(page), confusion(figures), hashtags(page, figures)),
      h("aside.stack", {}, totals(page, figures), drifts(figures))));
}

function overTime(page) {
  const { model, selection: { windows, label: only } } = page;
  const posts = (window, label) => own(window.classes, label) ?? 0;
  const ranked = largest(only ? [only] : model.labels, (label) => own(model.summary.classes.volumes, label) ?? 0);
  const isShare = showsShare(page);
  const trace = (name, colour, value) => volumes(model, windows, (window) => value(window) / (isShare ? window.posts : 1), colour, name);
  const traces = ranked.slice(0, CHARTED).map((label) => trace(label, classColour(model, label), (window) => posts(window, label)));
  if (ranked.length > CHARTED) traces.push(trace("others", "#8a93a3", (window) => sum(ranked.slice(CHARTED), (label) => posts(window, label))));
  const yaxis = isShare ? { tickformat: ".0%" } : { hoverformat: "," };
  return card("Classes over time", measureChoice(page), !windows.length ? note("No window has closed in this time.")
    : chart("classes over time", traces, { height: 300, barmode: "stack", hovermode: "x unified", yaxis }));
}

function totals(page, { volumes }) {
  const [shown, more] = some(page, "volumes", largest(Object.entries(volumes), ([, posts]) => posts), 8, 50);
  const all = sum(Object.values(volumes));
  return card("All posts", null, shown.map(([label, posts]) => h("div.rank", {},
    h("a.topic", { href: varied({ class: label }) }, dot(classColour(page.model, label)), text(label)), h("span", {}, number(posts)),
    meter(posts / shown[0][1], classColour(page.model, label)), h("small", {}, percent(posts / all)))), more);
}

function confusion({ confusion: matrix }) {
  const total = (label) => sum(Object.values(own(matrix, label) ?? {}));
  const known = new Set([...Object.keys(matrix), ...Object.values(matrix).flatMap(Object.keys)].filter(Boolean));
  const labels = largest(known, total).slice(0, CONFUSED);
  const predicted = Object.values(matrix).some((row) => own(row, "")) ? [...labels, ""] : labels;
  const cell = (truth, guess) => {
    const posts = own(matrix[truth], guess) ?? 0;
    const style = { "--share": percent(posts && 0.08 + (0.55 * posts) / total(truth), 1), "--colour": `var(--${truth === guess ? "accent" : "bad"})` };
    return h("td", { style }, posts ? number(posts) : "");
  };
  return labels.length > 0 && card("Confusion", h("small", {}, "True class in rows, predicted in columns, on the latest labelled posts"),
    h("div.scroll", {}, h("table.confusion", {},
      h("tr", {}, h("td"), predicted.map((label) => h("th", { title: label }, text(label || "none"))), h("th", {}, "recall")),
      labels.filter(total).map((truth) => h("tr", {}, h("th", { title: truth }, text(truth)), predicted.map((guess) => cell(truth, guess)),
        h("th", {}, percent((own(matrix[truth], truth) ?? 0) / total(truth))))))),
    known.size > CONFUSED && note(`The ${CONFUSED} commonest of ${known.size} classes.`));
}

function drifts({ drifts: all }) {
  return all.length > 0 && card("Drift", h("small", {}, "When accuracy changed markedly"),
    table(["At", ">Before", ">After"], all.toReversed().slice(0, 8).map((drift) =>
      [moment(seconds(drift.at), 60), percent(drift.accuracy_before, 1), percent(drift.accuracy_after, 1)])));
}

function hashtags(page, figures) {
  const { model: { status }, selection } = page;
  const wanted = ({ hashtag, class: label }) => [label, undefined].includes(selection.label) && selection.terms.every((term) => `#${hashtag}`.includes(term));
  const [shown, more] = some(page, "hashtags", largest(figures.hybrid_hashtags.filter(wanted), (one) => one.correlation), 15, 100);
  const verdict = ({ hashtag, class: label }) => {
    if (status.rejected_hashtags.includes(hashtag)) return badge("ended", "rejected");
    if (own(status.ontology, label)?.some((seed) => fold(seed) === `#${hashtag}`)) return badge("running", "seed");
    return h("div.row.end.nowrap", {},
      button("Accept", () => steer(page, { kind: "accept", target: hashtag, value: label }), { "aria-label": `Accept #${hashtag}` }),
      button("Reject", () => steer(page, { kind: "reject", target: hashtag }), { "aria-label": `Reject #${hashtag}` }));
  };
  return card("Hybrid hashtags", h("small", {}, "Learned from their correlation with the ontology's seeds"),
    !shown.length ? note(Object.keys(status.ontology).length ? "None has been learned that matches." : "They are learned from an ontology, and this task has none.")
      : table(["Hashtag", "Class", "~Evidence", ">Correlation", ">"], shown.map((one) => [
        h("a", { href: link(source.isReport ? "topics" : "posts", { q: `#${one.hashtag}` }) }, text(`#${one.hashtag}`)), text(one.class),
        ["goes with ", one.via && [text(`#${one.via}`), ", which goes with "], "the seed ", h("strong", {}, text(one.seed))], decimal(one.correlation), verdict(one),
      ])), more);
}
