// Steering: muting, the ontology, and everything done so far, with undo.

import { form, h } from "./dom.js";
import { moment, seconds } from "./format.js";
import { card, field, note, some, table, text } from "./parts.js";
import { button, classField, describe, steer, undo } from "./steer.js";

const EXAMPLE = "floods: [flood, flash flood, #yycflood]\nsport: [goal, cup final]";
const drafts = new WeakMap(); // By model: the ontology's `form` and `editor`, and the `base` that its text began as.

export function steering(page) {
  const { model, memory } = page;
  const [shown, more] = some(page, "actions", [...model.status.steering.entries()].reverse(), 20, 100);
  const effect = model.isRunning
    ? "Names, joins, hidden stories, muted words and corrected counts show at once, in every window. Mining and the classifier follow from now on."
    : "This task has finished, so steering changes what is shown and exported, and nothing is mined or classified again. For that, run it again with --mute or --ontology.";
  // The forms are kept, so that drawing again loses nothing that was typed.
  memory.mute ??= line(page, "mute", "Mute", field("A word or #hashtag to leave out of topics", h("input", { name: "target", required: true })));
  memory.seed ??= line(page, "accept", "Add", field("Hashtag", h("input", { name: "target", required: true })), classField(page));
  memory.seed.querySelector("datalist").replaceWith(classField(page).querySelector("datalist"));
  return h("div.stack", {}, h("h1", {}, "Steering"), note(effect), h("div.halves", {},
    h("div.stack", {},
      card("Mute", null, memory.mute, h("div.chips", {}, model.status.muted.map((word) => h("span.chip", {}, text(word))))),
      card("Add a seed hashtag", null, memory.seed),
      card("History", null, !shown.length ? note("Nothing yet. Rename, join or hide a story on its page, correct a post in any list, and judge hashtags under Classes.")
        : table(["Action", ">~When", ">"], shown.map(([position, action]) => [
          h(action.undone ? "s" : "span", {}, describe(model, action)), moment(seconds(action.at), 60, false),
          action.undone ? h("small", {}, "undone") : button("Undo", () => undo(page, position), { "data-key": `undo ${position}` }),
        ])), more)),
    ontology(page)));
}

function line(page, kind, verb, ...fields) {
  const submit = async (values) => (await steer(page, { kind, ...values })) && element.reset();
  const element = form({ class: "row inline" }, submit, fields, h("button.primary", {}, verb));
  return element;
}

function written(ontology) {
  const quoted = (word) => (/^#?[\p{L}\p{N}][\p{L}\p{N} _-]*$/u.test(word) ? word : JSON.stringify(word));
  return Object.entries(ontology).map(([label, seeds]) => `${quoted(label)}: [${seeds.map(quoted).join(", ")}]\n`).join("");
}

/** Saving sends the ontology that the text began as, so only what was changed in it is changed in the task. */
function ontology(page) {
  const { model } = page;
  if (!drafts.has(model)) drafts.set(model, { editor: h("textarea", { name: "ontology", rows: 18, spellcheck: "false", "aria-label": "Ontology", placeholder: EXAMPLE }), base: {} });
  const draft = drafts.get(model);
  const load = () => {
    draft.base = model.status.ontology;
    draft.editor.value = written(draft.base);
  };
  const isEdited = () => draft.editor.value !== written(draft.base);
  const isBehind = () => written(draft.base) !== written(model.status.ontology);
  if (isBehind() && !isEdited()) load();
  const save = async (values) => {
    if (!(await steer(page, { kind: "ontology", ...values, based_on: draft.base }))) return;
    if (draft.editor.value === values.ontology) load();
    page.redraw();
  };
  const discard = () => {
    load();
    page.redraw();
  };
  draft.form ??= form({}, save, draft.editor, h("div.row.end", {}, button("Discard changes", discard), h("button.primary", {}, "Save")));
  return card("Ontology", h("small", {}, "Each class and its seeds, in YAML or JSON"),
    isBehind() && note("The ontology has changed since you began this edit. Saving keeps those changes too."), draft.form);
}
