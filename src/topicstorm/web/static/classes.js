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
  const judged = judge(page);
  return h("div.stack", {},
    page.selection.isNarrowed && note("Accuracy and confusion are of all labelled posts, whether or not they match."),
    stats(
      ["Classified", percent(classified / (classified + figures.unclassified)), `${count(classified, "post")} in all`],
      ["Accuracy", percent(judged.accuracy, 1), figures.labelled ? judged.scope : "no post has a label"],
      figures.labelled > 0 && ["Macro-F1", decimal(judged.macroF1), `the mean of ${count(judged.matrix.size, "class", "classes")}`],
      figures.labelled > 0 && ["Rolling accuracy", percent(figures.rolling_accuracy, 1), "on the latest labelled posts"],
      figures.seed_agreement != null && ["Agrees with seeds", percent(figures.seed_agreement, 1), "circular, so not accuracy"]),
    h("div.columns", {},
      h("div.stack", {}, overTime(page), confusion(judged), hashtags(page, figures)),
      h("aside.stack", {}, totals(page), drifts(figures))));
}

/** The labelled posts of the chosen time: a `matrix` by true class and then predicted one, and its scores. */
function judge({ model, selection }) {
  const key = (label) => fold(label).replace(/\s/g, "");
  const spellings = new Map(model.labels.map((label) => [key(label), label]));
  // The windows of release 0.1.0 have no confusion of their own.
  const isByWindow = model.windows.some(({ confusion }) => Object.keys(confusion).length);
  const [matrix, said] = [new Map(), new Map()];
  const add = (counts, label, posts) => counts.set(label, (counts.get(label) ?? 0) + posts);
  for (const { confusion } of isByWindow ? selection.windows : [model.summary.classes]) {
    for (const [written, row] of Object.entries(confusion).filter(([written]) => key(written))) {
      if (!spellings.has(key(written))) spellings.set(key(written), written);
      const truth = spellings.get(key(written));
      if (!matrix.has(truth)) matrix.set(truth, new Map());
      for (const [guess, posts] of Object.entries(row)) [matrix.get(truth), said].forEach((counts) => add(counts, guess, posts));
    }
  }
  const cell = (truth, guess) => matrix.get(truth)?.get(guess) ?? 0;
  const total = (truth) => sum([...(matrix.get(truth)?.values() ?? [])]);
  const truths = [...matrix.keys()];
  const labelled = sum(truths, total);
  const f1 = (truth) => (2 * cell(truth, truth)) / (total(truth) + (said.get(truth) ?? 0));
  return {
    matrix, said, cell, total,
    accuracy: sum(truths, (truth) => cell(truth, truth)) / labelled,
    macroF1: labelled ? sum(truths, f1) / truths.length : null,
    scope: isByWindow ? `on all ${count(labelled, "labelled post")} of this time` : `on the latest ${count(labelled, "labelled post")}`,
  };
}

function overTime(page) {
  const { model, selection, selection: { windows, label: only } } = page;
  const posts = (window, label) => own(selection.classes(window), label) ?? 0;
  const ranked = largest(only ? [only] : model.labels, (label) => own(model.summary.classes.volumes, label) ?? 0);
  const isShare = showsShare(page);
  const trace = (name, colour, value) => volumes(model, windows, (window) => value(window) / (isShare ? window.posts : 1), colour, name);
  const traces = ranked.slice(0, CHARTED).map((label) => trace(label, classColour(model, label), (window) => posts(window, label)));
  if (ranked.length > CHARTED) traces.push(trace("others", "#8a93a3", (window) => sum(ranked.slice(CHARTED), (label) => posts(window, label))));
  const yaxis = isShare ? { tickformat: ".0%" } : { hoverformat: "," };
  return card("Classes over time", measureChoice(page), !windows.length ? note("No window has closed in this time.")
    : chart("classes over time", traces, { height: 300, barmode: "stack", hovermode: "x unified", yaxis }));
}

function totals(page) {
  const { model, selection } = page;
  const counted = model.labels.map((label) => [label, sum(selection.windows, (window) => own(selection.classes(window), label) ?? 0)]);
  const [shown, more] = some(page, "volumes", largest(counted.filter(([, posts]) => posts), ([, posts]) => posts), 8, 50);
  const all = sum(counted, ([, posts]) => posts);
  return card("Posts by class", h("small", {}, "In this time"), shown.map(([label, posts]) => h("div.rank", {},
    h("a.topic", { href: varied({ class: label }) }, dot(classColour(page.model, label)), text(label)), h("span", {}, number(posts)),
    meter(posts / shown[0][1], classColour(page.model, label)), h("small", {}, percent(posts / all)))), more);
}

function confusion({ matrix, said, cell, total, scope }) {
  const known = new Set([...matrix.keys(), ...said.keys()].filter(Boolean));
  const labels = largest(known, total).slice(0, CONFUSED);
  const predicted = said.has("") ? [...labels, ""] : labels;
  const shaded = (truth, guess) => {
    const posts = cell(truth, guess);
    const style = { "--share": percent(posts && 0.08 + (0.55 * posts) / total(truth), 1), "--colour": `var(--${truth === guess ? "accent" : "bad"})` };
    return h("td", { style }, posts ? number(posts) : "");
  };
  return labels.length > 0 && card("Confusion", h("small", {}, `True class in rows, predicted in columns, ${scope}`),
    h("div.scroll", {}, h("table.confusion", {},
      h("tr", {}, h("td"), predicted.map((label) => h("th", { title: label }, text(label || "none"))), h("th", {}, "recall")),
      labels.filter(total).map((truth) => h("tr", {}, h("th", { title: truth }, text(truth)), predicted.map((guess) => shaded(truth, guess)),
        h("th", {}, percent(cell(truth, truth) / total(truth))))))),
    known.size > CONFUSED && note(`The ${CONFUSED} commonest of ${known.size} classes.`));
}

function drifts({ drifts: all }) {
  return all.length > 0 && card("Drift", h("small", {}, "When accuracy changed markedly"),
    table(["At", ">Before", ">After"], all.toReversed().slice(0, 8).map((drift) =>
      [moment(seconds(drift.at), 60), percent(drift.accuracy_before, 1), percent(drift.accuracy_after, 1)])));
}

function hashtags(page, figures) {
  const { model: { status }, selection } = page;
  const wanted = ({ hashtag, class: label }) => [label, undefined].includes(selection.label) && selection.terms.every((term) => [hashtag, `#${hashtag}`].includes(term));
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
