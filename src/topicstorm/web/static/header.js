// The header: the views, the task, its state, exports and the theme.

import { byId, h, replace, toast } from "./dom.js";
import { count, windowLength, zoneName } from "./format.js";
import { link } from "./route.js";
import { source } from "./source.js";

const TABLES = ["topics", "themes", "events", "posts", "windows", "trends", "surges", "forecasts", "relations"];
const state = h("span.state");
let drawn;

export function drawHeader({ views, view, model, overview, togglePause, isPaused, redraw }) {
  const names = overview?.tasks.map(({ task }) => task.name) ?? [];
  const key = JSON.stringify([location.hash, names, model?.task, model?.status && model.isRunning, isPaused]);
  if (key === drawn) return; // Or an open menu would close.
  drawn = key;
  const tab = (name, title, href) => h("a", { href, "aria-current": name === view && "page" }, title);
  const onchange = (event) => (location.hash = `#/${event.target.value}/${Object.hasOwn(views, view) ? view : "brief"}`);
  const nav = h("nav", {}, model && Object.entries(views).map(([name, { title }]) => tab(name, title, link(name))),
    overview?.manages_tasks && tab("tasks", "Tasks", model ? link("tasks") : "#//tasks"));
  replace(byId("header"),
    h("span.brand", {}, h("img", { src: document.querySelector("link[rel=icon]").href, alt: "" }), "topicstorm"),
    model && (names.length > 1
      ? h("select", { "aria-label": "Task", onchange }, names.map((name) => h("option", { selected: name === model.task }, name)))
      : h("span.task", {}, model.task)),
    nav,
    h("div.row.tools", {}, state,
      model?.status && (model.isRunning || isPaused) && !source.isReport && h("button.small", { onclick: togglePause, "data-key": "pause" }, isPaused ? "Resume" : "Pause"),
      model && !source.isReport && exports(model.task),
      overview && !source.isReport && localStorage.getItem("token") && h("button.small", { onclick: signOut }, "Sign out"),
      h("button.small", { "aria-label": "Switch between light and dark", onclick: () => { switchTheme(); redraw(); } }, "◐")));
  const current = nav.querySelector("[aria-current]");
  if (current) nav.scrollLeft = current.offsetLeft - nav.offsetLeft - nav.clientWidth / 3;
}

export function drawState(model, problem, isPaused, isHeld) {
  const { summary, condition } = model?.status ?? {};
  const name = problem ? "disconnected" : source.isReport ? "report" : condition?.cause ? condition.state : isPaused ? "paused" : isHeld ? "held" : condition?.state;
  state.dataset.state = name ?? "";
  state.title = name === "held" ? "Updates wait while you type, choose or select" : "";
  replace(state, name === "running" ? "live" : name,
    summary && h("small.wide-only", {}, `${count(summary.used, "post")} · ${windowLength(summary.task)} windows · ${zoneName()}`));
}

/** Loading the page again forgets what it was shown. The browser's other tabs follow. */
function signOut() {
  localStorage.removeItem("token");
  location.reload();
}

addEventListener("storage", ({ key, newValue }) => key === "token" && !newValue && location.reload());

function exports(task) {
  const item = (file, label) => h("button", {
    onclick() {
      menu.open = false;
      source.download(task, file).catch((error) => toast(h("span.problem", {}, error.message)));
    },
  }, label);
  const menu = h("details.menu", {}, h("summary", {}, "Export"),
    h("div", {}, item("report.html", "Report, in one HTML file"), TABLES.map((name) => item(`${name}.csv`, `${name}.csv`))));
  return menu;
}

addEventListener("click", (event) => {
  for (const menu of document.querySelectorAll("details.menu[open]")) menu.open = menu.contains(event.target);
});

const system = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement.dataset;

function switchTheme() {
  root.theme = root.theme === "dark" ? "light" : "dark";
  if (source.isReport) return; // A file may have no storage.
  if ((root.theme === "dark") === system.matches) localStorage.removeItem("theme");
  else localStorage.setItem("theme", root.theme);
}

export function followTheme(redraw) {
  const apply = () => (root.theme = (!source.isReport && localStorage.getItem("theme")) || (system.matches ? "dark" : "light"));
  apply();
  system.addEventListener("change", () => redraw(apply()));
}
