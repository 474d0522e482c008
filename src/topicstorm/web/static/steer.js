// Steering from any view. Each action is announced with a way to undo it.

import { dialog, h, toast } from "./dom.js";
import { count } from "./format.js";
import { field, note, text } from "./parts.js";
import { source } from "./source.js";

export function describe({ kind, target, value, ontology }) {
  return {
    rename: () => ["Renamed ", target, " to “", text(value), "”"],
    mute: () => ["Muted ", text(target)],
    accept: () => ["Accepted ", text(`#${target}`), " for ", text(value)],
    reject: () => ["Rejected ", text(`#${target}`)],
    correct: () => ["Corrected post ", text(target), " to ", text(value)],
    ontology: () => [`Set an ontology of ${count(Object.keys(ontology).length, "class", "classes")}`],
  }[kind]();
}

async function send(page, method, path, body) {
  const status = await source.send(method, `tasks/${page.model.task}/${path}`, body);
  await page.model.update(status);
  page.redraw();
  return status.steering;
}

export async function steer(page, action) {
  const actions = await send(page, "POST", "steering", action);
  toast(h("span", {}, describe(actions.at(-1))), button("Undo", () => undo(page, actions.length - 1)));
}

export async function undo(page, position) {
  const actions = await send(page, "DELETE", `steering/${position}`);
  toast(h("span", {}, "Undone: ", describe(actions[position])));
}

/** A button that changes something, so a report has none. */
export function button(label, act, attributes = {}) {
  const onclick = () => Promise.resolve(act()).catch((error) => toast(h("span.problem", {}, error.message)));
  return !source.isReport && h("button.small", { type: "button", onclick, ...attributes }, label);
}

export function rename(page, topic) {
  const submit = ({ value }) => steer(page, { kind: "rename", target: topic.topic, value });
  dialog({ title: `Rename ${topic.topic}`, verb: "Rename", submit },
    field("Name", h("input", { name: "value", value: page.model.name(topic), required: true, maxlength: 200 })));
}

export function correct(page, post) {
  const submit = ({ value }) => steer(page, { kind: "correct", target: post.id, window: post.window, value });
  dialog({ title: "Correct this post's class", verb: "Correct", submit },
    note(text(post.text.slice(0, 300))), classField(page));
}

export const classField = (page) => field("Class", [
  h("input", { name: "value", list: "labels", required: true, maxlength: 200, autocomplete: "off" }),
  h("datalist", { id: "labels" }, page.model.labels.map((value) => h("option", { value }))),
]);
