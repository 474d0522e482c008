// Follows the address and the task, and draws the view that they call for.

import { brief } from "./brief.js";
import { changes } from "./changes.js";
import { drawCharts, loadLibrary } from "./charts.js";
import { classes } from "./classes.js";
import { compare } from "./compare.js";
import { byId, form, h, hideTooltip, replace } from "./dom.js";
import { drawFilters } from "./filters.js";
import { flow } from "./flow.js";
import { count } from "./format.js";
import { drawHeader, drawState, followTheme } from "./header.js";
import { health } from "./health.js";
import { Model } from "./model.js";
import { clearFilters, empty, field, note } from "./parts.js";
import { focus, markScroll } from "./place.js";
import { posts } from "./posts.js";
import { relations } from "./relations.js";
import { link, route } from "./route.js";
import { Selection } from "./selection.js";
import { source } from "./source.js";
import { steering } from "./steering.js";
import { tasks } from "./tasks.js";
import { topic } from "./topic.js";
import { topics } from "./topics.js";
import { trends } from "./trends.js";
import { arrive, leave } from "./visits.js";

// A view is drawn again when a window closes; one with a `pace` also that often, in ms, while its task runs.
const TABS = {
  brief: { title: "Brief", draw: brief },
  changes: { title: "What changed", draw: changes },
  flow: { title: "Flow", draw: flow },
  topics: { title: "Topics", draw: topics },
  compare: { title: "Compare", draw: compare },
  trends: { title: "Trends", draw: trends },
  relations: { title: "Relations", draw: relations },
  ...(!source.isReport && { posts: { title: "Posts", draw: posts } }),
  classes: { title: "Classes", draw: classes, pace: 5000 },
  ...(!source.isReport && { steering: { title: "Steering", draw: steering, unfiltered: true, still: true } }),
  health: { title: "Health", draw: health, unfiltered: true, pace: 1000 },
};
const TASKS = { title: "Tasks", draw: tasks, unfiltered: true, pace: 2000 };
const VIEWS = new Map([...Object.entries(TABS), ["topic", { title: "Topic", draw: topic }]]);
const RETRY_MS = 1000;

const main = byId("view");
const path = () => location.hash.split("?")[0];
let overview, model, following, problem;
let memory = {}; // What the view remembers while it stays: how much is unfolded, and what it has fetched.
let returning; // After Back or Forward, the function that finds the place again.
let shown = {}; // What is on the screen: its `view`, the model's `version`, and `at` what time it was drawn.
let turn = 0;
let isPaused = false;
let isHeld = false;
let isPressed = false;

async function refreshTasks() {
  overview = await source.overview();
  return overview;
}

function report(error) {
  problem = error;
  const { state, cause, remedy } = (!source.isReport && model?.status?.condition) || {};
  const [title, advice] = error ? ["Disconnected. ", `${error.message} What you see may be out of date. Trying again…`]
    : cause ? [`This task is ${state}. `, `${cause} ${remedy}`] : ["", ""];
  const banner = byId("banner");
  banner.hidden = !title;
  banner.dataset.state = error ? "" : state;
  if (banner.textContent !== title + advice) replace(banner, h("strong", {}, title), advice); // Or it is read out again.
  drawState(model, problem, isPaused, isHeld);
}

/** A hidden tab lets go of its connection, of which a browser allows only six to a server. */
function follow() {
  following?.abort();
  if (!model?.status || document.hidden) return;
  const followed = model;
  following = new AbortController();
  source.follow(model.task, following.signal, async (status) => {
    await followed.update(status);
    if (problem) shown.failed = true;
    report(null);
  }, (error) => {
    shown.failed = true;
    report(error);
  });
}

async function open(name) {
  const opened = new Model(name);
  await opened.update(await source.status(name));
  return opened;
}

/** The view to draw, once the task that the address names is loaded. */
async function resolve(isStale) {
  const { task, view } = route();
  const has = (name) => overview.tasks.some((line) => line.task.name === name);
  if (!overview || !has(task) || shown.failed) await refreshTasks();
  const fallback = overview.tasks.find((line) => line.task.name === "default") ?? overview.tasks[0];
  if (!has(task) && fallback && (!task || view === "tasks")) {
    history.replaceState(history.state, "", `#/${fallback.task.name}/${view}`);
    return resolve(isStale);
  }
  if ((has(task) ? task : undefined) !== model?.task) {
    const opened = has(task) ? await open(task) : undefined;
    if (isStale()) return null;
    model = opened;
    isPaused = false;
    follow();
  }
  if (overview.manages_tasks && (view === "tasks" || !fallback)) return TASKS;
  const message = (title, ...children) => ({ title, draw: () => empty(title, children), unfiltered: true, pace: 1000 });
  if (!fallback) return message("Reading the posts", "Results appear here as soon as there are some.");
  if (!model) return message("There is no such task", "It may have been deleted. ", h("a", { href: "#/" }, `Open ${fallback.task.name}`), ".");
  return VIEWS.get(view) ?? message("There is no such view", "Choose one above.");
}

function dropped(model) {
  const { dropped_posts: posts, dropped_windows: windows } = model?.status?.summary ?? {};
  const gone = [windows && count(windows, "window"), posts && count(posts, "post")].filter(Boolean);
  return gone.length > 0 && note(`Retention has dropped ${gone.join(" and ")}. `, h("a", { href: link("health") }, "What is kept"));
}

async function draw() {
  const mine = ++turn;
  const isStale = () => mine !== turn;
  main.ariaBusy = "true";
  try {
    const view = await resolve(isStale);
    if (isStale()) return;
    const { item, parameters, view: name } = route();
    const [waits, ours, version] = [[], memory, model?.version];
    const selection = model && (await Selection.of(model, view.unfiltered ? {} : parameters));
    if (isStale()) return;
    const style = getComputedStyle(main);
    const page = {
      model, item, parameters, memory, selection, refreshTasks, redraw: draw, drawWhenFree,
      width: main.clientWidth - 2 * parseFloat(style.paddingLeft),
      waitFor: (promise) => waits.push(promise),
      isCurrent: () => ours === memory,
    };
    const content = await view.draw(page);
    await Promise.all(waits);
    if (isStale()) return;
    const togglePause = () => draw((isPaused = !isPaused));
    const tab = view === TASKS ? "tasks" : name === "topic" ? "topics" : name;
    const isSameView = path() === shown.path;
    const wasFocused = main.contains(document.activeElement);
    const scrollBack = returning ?? (isSameView ? markScroll(main) : () => scrollTo(0, 0));
    drawHeader({ views: TABS, view: tab, model, overview, isPaused, togglePause, redraw: draw });
    byId("filters").hidden = view.unfiltered || !model.windows.length;
    if (!byId("filters").hidden) drawFilters(page);
    hideTooltip();
    replace(main, name !== "health" && view !== TASKS && dropped(model), content);
    if (wasFocused && !isSameView) focus(main);
    scrollBack();
    returning = null;
    isHeld = false;
    document.title = [view.title, model?.task, "topicstorm"].filter(Boolean).join(" · ");
    shown = { view, path: path(), version, at: Date.now(), width: innerWidth };
    report(null);
    await drawCharts();
  } catch (error) {
    if (isStale()) return;
    if (!error.isRefusal) console.error(error);
    shown = { ...shown, at: Date.now(), failed: ![400, 401].includes(error.status) };
    if (error.status === 401) signIn();
    else if (error.status === 400) refuse(error);
    else report(error);
  }
  if (isStale()) return;
  main.ariaBusy = null;
  main.dataset.address = location.hash;
}

const refuse = (error) => replace(main, empty("This address cannot be used", error.message, " ", clearFilters("Clear the filters"), "."));

function signIn() {
  following?.abort();
  [overview, model, shown] = [undefined, undefined, {}];
  byId("filters").hidden = true;
  report(null);
  drawHeader({ views: TABS, redraw: draw });
  const submit = async ({ token }) => {
    if (/^[ -~]+$/.test(token.trim())) localStorage.setItem("token", token.trim());
    await refreshTasks().catch((error) => Promise.reject(error.status === 401 ? new Error("That is not this server's token.") : error));
    draw();
  };
  replace(main, form({ class: "card sign-in" }, submit, h("h1", {}, "Sign in"),
    field("Token", h("input", { name: "token", type: "password", required: true }), "The server's TOPICSTORM_TOKEN. This browser keeps it."),
    h("button.primary", {}, "Sign in")));
}

/** Nothing moves under someone who is clicking, choosing, typing or selecting. */
function isInUse() {
  const isChoosing = document.activeElement?.matches(":is(main input, main textarea, select:open, input:open)");
  return isPressed || isChoosing || !getSelection().isCollapsed || document.querySelector("dialog[open]");
}

function drawWhenFree() {
  if (isInUse()) setTimeout(drawWhenFree, RETRY_MS);
  else draw();
}

function keepUp() {
  if (main.ariaBusy || document.hidden) return;
  const { view, version, at, failed } = shown;
  const waited = Date.now() - at;
  const isDue = waited >= view?.pace && (view === TASKS || !model || model.isRunning) && !source.isReport;
  const hasMoved = view && !view.still && model && version !== model.version;
  const isWanted = Boolean(failed ? waited >= RETRY_MS : !isPaused && (hasMoved || isDue));
  if (isWanted && !isInUse()) draw();
  else if (isHeld !== isWanted) {
    isHeld = isWanted;
    report(problem);
  }
}

addEventListener("hashchange", () => {
  if (!returning) leave(main, memory);
  const known = arrive();
  memory = known?.memory ?? (path() === shown.path ? memory : {});
  returning = known?.returning;
  draw();
});
addEventListener("resize", () => shown.view && innerWidth !== shown.width && !isInUse() && draw());
addEventListener("pointerdown", () => (isPressed = true));
for (const type of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(type, () => (isPressed = false));
document.addEventListener("visibilitychange", follow);
followTheme(draw);
setInterval(keepUp, 250);
await draw();
setTimeout(() => loadLibrary().catch(() => {}), 300); // Ahead of the first chart, which reports any failure.
