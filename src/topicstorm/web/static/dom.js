// Elements are built from nodes, never from markup, so users' text stays text.

import { markPlace } from "./place.js";

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const entry of Object.entries(value)) element.style.setProperty(...entry);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...present(children).map(standIn));
  return element;
}

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

/** What is already in the page stays there, with its focus, until `replace` puts the new drawing in. */
const standIn = (child) => (child.isConnected ? Object.assign(document.createElement("template"), { kept: child }) : child);

/** h("a.chip.muted", {href}, "text") */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  return fill(element, attributes, children);
}

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function replace(element, ...children) {
  const restore = markPlace(element);
  element.replaceChildren(...present(children));
  for (const one of element.querySelectorAll("template")) one.replaceWith(one.kept);
  restore();
}

export const byId = (id) => document.getElementById(id);

export function showTooltip(event, ...children) {
  const tooltip = byId("tooltip");
  replace(tooltip, children);
  tooltip.hidden = false;
  const { width, height } = tooltip.getBoundingClientRect();
  const below = event.clientY + height + 24 < innerHeight;
  tooltip.style.left = `${Math.max(4, Math.min(event.clientX + 14, innerWidth - width - 20))}px`;
  tooltip.style.top = `${below ? event.clientY + 16 : event.clientY - height - 12}px`;
}

export function hideTooltip() {
  byId("tooltip").hidden = true;
}

let toastTimer;

export function toast(...children) {
  const element = byId("toast");
  replace(element, children);
  element.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.hidden = true), 10_000);
}

/** A form whose `submit` is given its values. What that throws is shown in it, and the values stay. */
export function form(attributes, submit, ...children) {
  const problem = h("p.problem", { role: "alert", hidden: true });
  const element = h("form", attributes, children, problem);
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    try {
      await submit(Object.fromEntries(new FormData(element)));
      problem.hidden = true;
    } catch (error) {
      problem.textContent = error.message;
      problem.hidden = false;
      problem.scrollIntoView({ block: "nearest" });
    }
    element.ariaBusy = null;
  });
  return element;
}

export function dialog({ title, verb, danger, submit }, ...children) {
  const element = h("dialog", { "aria-label": title, onclose: () => element.remove() });
  const buttons = h("div.row.end", {},
    h("button", { type: "button", onclick: () => element.close() }, "Cancel"),
    h(danger ? "button.danger" : "button.primary", {}, verb));
  const finish = async (values) => {
    if ((await submit(values)) !== false) element.close();
  };
  element.append(form({}, finish, h("h2", {}, title), children, buttons));
  document.body.append(element);
  element.showModal();
  return element;
}
