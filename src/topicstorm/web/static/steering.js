// Steering: muting, the ontology, and everything done so far, with undo.

import { form, h } from "./dom.js";
import { moment, seconds } from "./format.js";
import { card, field, note, some, table, text } from "./parts.js";
import { button, classField, describe, steer, undo } from "./steer.js";

export function steering(page) {
  const { model } = page;
  const [shown, more] = some(page, "actions", [...model.status.steering.entries()].reverse(), 20, 100);
  const effect = model.isRunning
    ? "Names change at once. The rest applies to the posts and windows that come from now on."
    : "This task has finished, so steering changes only what is shown. Run it again with --mute or --ontology to change its results.";
  const line = (submit, verb, ...fields) => form({ class: "row inline" }, submit, fields, h("button.primary", {}, verb));
  return h("div.stack", {}, h("h1", {}, "Steering"), note(effect), h("div.halves", {},
    h("div.stack", {},
      card("Mute", null,
        line(({ target }) => steer(page, { kind: "mute", target }), "Mute", field("A word or #hashtag to leave out of topics", h("input", { name: "target", required: true }))),
        h("div.chips", {}, model.status.muted.map((word) => h("span.chip", {}, text(word))))),
      card("Add a seed hashtag", null,
        line((values) => steer(page, { kind: "accept", ...values }), "Add", field("Hashtag", h("input", { name: "target", required: true })), classField(page))),
      card("History", null, !shown.length ? note("Nothing yet. Rename a topic or mute a word on its page, correct a post in any list, and judge hashtags under Classes.")
        : table(["Action", ">~When", ">"], shown.map(([position, action]) => [
          h(action.undone ? "s" : "span", {}, describe(action)), moment(seconds(action.at), 60, false),
          action.undone ? h("small", {}, "undone") : button("Undo", () => undo(page, position)),
        ])), more)),
    ontology(page)));
}

/** It is kept until the ontology changes, so that other steering does not lose an edit. */
function ontology(page) {
  const quoted = (word) => (/^[\p{L}\p{N}][\p{L}\p{N} _-]*$/u.test(word) ? word : JSON.stringify(word));
  const written = Object.entries(page.model.status.ontology).map(([label, seeds]) => `${quoted(label)}: [${seeds.map(quoted).join(", ")}]\n`).join("");
  if (page.memory.ontology?.written !== written) {
    const editor = h("textarea", { name: "ontology", rows: 18, spellcheck: "false", "aria-label": "Ontology", placeholder: "floods: [flood, flash flood, #yycflood]\nsport: [goal, cup final]" }, written);
    const element = card("Ontology", h("small", {}, "Each class and its seeds, in YAML or JSON"),
      form({}, (values) => steer(page, { kind: "ontology", ...values }), editor, h("div.row.end", {}, h("button.primary", {}, "Save"))));
    page.memory.ontology = { written, element };
  }
  return page.memory.ontology.element;
}
