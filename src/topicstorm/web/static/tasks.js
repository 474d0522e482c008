// Tasks: list, create, stop and delete.

import { dialog, h } from "./dom.js";
import { moment, number, seconds, windowLength } from "./format.js";
import { badge, card, empty, field, note, table, text } from "./parts.js";
import { source } from "./source.js";
import { button } from "./steer.js";

// Each is a setting's name, its label, what it is when left empty, and its kind of input.
const MAIN = [
  ["name", "Name", ""], ["tag", "Tag", "every post"], ["window", "Window", "15m"], ["topics", "Topics", "found from the data", "number"],
  ["start", "Start (UTC, or the window zone)", "", "datetime-local"], ["end", "End", "", "datetime-local"],
];

export async function tasks(page) {
  const { tasks: all, ...offered } = await page.refreshTasks();
  const add = h("button.primary", { onclick: () => create(page, offered) }, "New task");
  if (!all.length) return empty("There are no tasks yet", "A task takes the posts with its tag, and mines them window by window.", h("br"), h("br"), add);
  return card("Tasks", add, table(["Name", "State", "~Tag", "~Window", "~Miner", ">Posts", ">~Last read", ">~Errors", ">"], all.map(({ task, state, condition, used, updated, errors }) => [
    h("a", { href: `#/${task.name}/brief` }, h("strong", {}, task.name)), h("span", { title: `${condition.cause} ${condition.remedy}`.trim() }, badge(condition.state)), task.tag ? text(task.tag) : h("small", {}, "every post"),
    windowLength(task), task.miner, number(used), updated ? moment(seconds(updated)) : "–",
    errors ? h("a.bad", { href: `#/${task.name}/health` }, number(errors)) : "0",
    h("div.row.end.nowrap", {},
      ["running", "not started"].includes(state) && button("Stop", () => stop(page, task.name), { "aria-label": `Stop ${task.name}` }),
      button("Delete", () => remove(page, task.name), { "aria-label": `Delete ${task.name}` })),
  ])), note("A running topology takes up a new task at once. It reads Kafka from the earliest record, unless it has a start."));
}

async function change(page, ...request) {
  await source.send(...request);
  page.redraw();
}

function create(page, { components, settings: offered }) {
  const title = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
  const further = [
    ...offered.filter(({ name }) => !(name in components) && !MAIN.some(([main]) => main === name))
      .map(({ name, numeric, default: usual }) => [name, title(name), usual ?? "", numeric && "number"]),
    ["muted", "Muted words", "none"],
  ];
  const inputs = (settings) => settings.map(([name, label, placeholder, type]) =>
    field(label, h("input", { name, placeholder, type, step: type === "number" && "any", required: name === "name" })));
  const choices = Object.entries(components).map(([name, options]) => field(title(name),
    h("select", { name }, h("option", { value: "" }, "default"), options.map((option) => h("option", {}, option)))));
  const submit = (values) => {
    const settings = Object.fromEntries(Object.entries(values).map(([name, value]) => [name, value.trim()]).filter(([, value]) => value));
    for (const [name, , , type] of [...MAIN, ...further]) if (type === "number" && name in settings) settings[name] = Number(settings[name]);
    return change(page, "POST", "tasks", { ...settings, muted: settings.muted?.split(/[\s,]+/).filter(Boolean) });
  };
  dialog({ title: "New task", verb: "Create", submit }, h("div.fields", {}, inputs(MAIN)),
    field("Ontology", h("textarea", { name: "ontology", rows: 3, spellcheck: "false", placeholder: "floods: [flood, flash flood, #yycflood]" })),
    h("details", {}, h("summary", {}, "More settings"), h("div.fields", {}, choices, inputs(further))));
}

function stop(page, name) {
  dialog({ title: `Stop ${name}?`, verb: "Stop", submit: () => change(page, "POST", `tasks/${name}/stop`) },
    h("p", {}, "It cannot be started again. Its open windows are still mined, and its results stay."));
}

function remove(page, name) {
  dialog({ title: `Delete ${name}?`, verb: "Delete", danger: true, submit: () => change(page, "DELETE", `tasks/${name}?confirm=${name}`) },
    h("p", {}, "All its topics, posts and steering are purged, and this cannot be undone. No other task is touched."));
}
