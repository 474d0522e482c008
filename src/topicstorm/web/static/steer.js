// Steering from any view. Each action is announced with a way to undo it.

import { dialog, h, toast } from "./dom.js";
import { count, largest, number, own } from "./format.js";
import { field, note, text } from "./parts.js";
import { link } from "./route.js";
import { source } from "./source.js";

const LISTED = 4;
const IS_A_QUESTION = 409;

const listed = (items) => items.slice(0, LISTED).join(", ") + (items.length > LISTED ? ` and ${number(items.length - LISTED)} more` : "");

function seedChanges(verb, preposition, ontology) {
  const entries = Object.entries(ontology);
  if (entries.length > LISTED) return [`${verb} seeds ${preposition} ${listed(Object.keys(ontology))}`];
  return entries.map(([label, seeds]) => `${verb} ${listed(seeds)} ${preposition} ${label}`);
}

export function describe({ status }, { kind, target, value, ontology, added, removed, names }) {
  const story = (id) => ["“", text(own(status.names, id) ?? names[id]), `” (${id})`];
  return {
    rename: () => ["Renamed ", target, " to “", text(value), "”"],
    join: () => ["Joined ", story(target), " to ", story(value)],
    hide: () => ["Hid ", story(target)],
    mute: () => ["Muted ", text(target)],
    accept: () => ["Accepted ", text(`#${target}`), " for ", text(value)],
    reject: () => ["Rejected ", text(`#${target}`)],
    correct: () => ["Corrected post ", text(target), " to ", text(value)],
    ontology: () => (ontology ? ["Set an ontology of ", text(listed(Object.keys(ontology)))]
      : ["Ontology: ", text([...seedChanges("added", "to", added), ...seedChanges("removed", "from", removed)].join("; "))]),
  }[kind]();
}

/** `next` is the address to go to, where the action takes away what this one shows. */
async function send(page, method, path, body, next) {
  const status = await source.send(method, `tasks/${page.model.task}/${path}?wait=false`, body);
  await page.model.update(status);
  if (next) location.hash = next;
  else page.redraw();
  return status;
}

/** Resolves to whether it was done: the server may first have a question, to which the answer is no. */
export async function steer(page, action, next) {
  const take = async (ask) => {
    const { steering, position } = await send(page, "POST", "steering", { ...action, ask }, next);
    if (position === null) toast(h("span", {}, "Nothing changed: it was so already."));
    else toast(h("span", {}, describe(page.model, steering[position])), button("Undo", () => undo(page, position)));
    return true;
  };
  return take(true).catch((error) => (error.status === IS_A_QUESTION ? confirm(error.message, () => take(false)) : Promise.reject(error)));
}

function confirm(question, act) {
  return new Promise((resolve) => {
    const submit = async () => resolve(await act());
    dialog({ title: "Are you sure?", verb: "Go on", submit }, h("p", {}, text(question))).addEventListener("close", () => resolve(false));
  });
}

export async function undo(page, position) {
  const { steering } = await send(page, "DELETE", `steering/${position}`);
  toast(h("span", {}, "Undone: ", describe(page.model, steering[position])));
}

/** A button that changes something, so a report has none. A double click's second may land on another, and is ignored. */
export function button(label, act, attributes = {}) {
  const onclick = (event) => event.detail < 2 && Promise.resolve(act()).catch((error) => toast(h("span.problem", {}, error.message)));
  return !source.isReport && h("button.small", { type: "button", onclick, ...attributes }, label);
}

export const storyActions = (page, topic) => [
  button("Rename", () => rename(page, topic)),
  button("Join", () => join(page, topic), { title: "Show it as a part of another story" }),
  button("Hide", () => steer(page, { kind: "hide", target: topic.topic }, link("topics", { by: "stories" })), { title: "Leave it out of every view and export" }),
];

function rename(page, topic) {
  const submit = ({ value }) => steer(page, { kind: "rename", target: topic.topic, value });
  dialog({ title: `Rename ${topic.topic}`, verb: "Rename", submit },
    field("Name", h("input", { name: "value", value: topic.name, required: true, maxlength: 200 })));
}

/** The stories that share most words with it are offered first. */
function join(page, topic) {
  const words = new Set(topic.words.map((word) => word.toLowerCase()));
  const others = [...page.model.stories.values()].filter(({ id }) => id !== topic.topic).map((story) => ({ ...story.moments.at(-1).topic, posts: story.posts }));
  const offered = largest(largest(others, ({ posts }) => posts), (other) => other.words.filter((word) => words.has(word.toLowerCase())).length);
  const submit = ({ value }) => steer(page, { kind: "join", target: topic.topic, value }, link(`topic/${value}`));
  dialog({ title: `Join ${topic.topic} to another story`, verb: "Join", submit },
    note("The posts of “", text(topic.name), "” will count under the other story and its name, in every window."),
    field("Story", h("select", { name: "value", required: true },
      offered.map((other) => h("option", { value: other.topic }, `${other.name} (${other.topic}, ${count(other.posts, "post")})`)))));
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
