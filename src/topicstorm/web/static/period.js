// Controls for a period: its first and last windows, and a step back or on by its own length.

import { h } from "./dom.js";
import { iso, wall } from "./format.js";
import { vary } from "./route.js";

const TYPING_MS = 400;

/** It outlives each drawing, so that a date can be typed part by part. It sets the parameters `from` and `to`. */
export function periodControl([from, to], [fromLabel, toLabel], noun) {
  let model, chosen, typing, edited, typed; // The input that is being edited, and the address that it last led to.
  const written = (window) => wall(window.start).slice(0, model.step % 86400 ? (model.step % 60 ? 19 : 16) : 10);
  const choose = (first, last) => vary({ [from]: first && iso(first.start), [to]: last && iso(last.start), at: null });
  const holding = ({ value }) => value && (model.windows.findLast((window) => written(window) <= value) ?? model.windows[0]);

  const onchange = ({ target }) => {
    clearTimeout(typing);
    edited = target;
    typing = setTimeout(() => {
      typing = null;
      const ends = inputs.map(holding);
      if (ends[0]?.start > ends[1]?.start) ends.fill(holding(target));
      choose(...ends);
      typed = location.href;
    }, TYPING_MS);
  };
  const inputs = [0, 1].map(() => h("input", { onchange, onblur: () => (edited = null) }));
  addEventListener("hashchange", ({ newURL }) => newURL === typed || (edited = null));

  /** From all time, the step back is to the latest window. */
  const stepped = (by) => {
    const { windows } = model;
    if (!chosen.length || chosen.length === windows.length) return by < 0 && windows.length > 1 ? windows.slice(-1) : [];
    const first = windows.indexOf(chosen[0]) + by * chosen.length;
    return windows.slice(Math.max(0, first), Math.max(0, first + chosen.length));
  };
  const buttons = [[-1, "Previous", "‹"], [1, "Next", "›"]].map(([by, label, mark]) => h("button", {
    "aria-label": `${label} ${noun}`, title: `${label} ${noun}`,
    onclick() {
      const windows = stepped(by);
      if (windows.length) choose(windows[0], windows.at(-1));
    },
  }, mark));

  function fill() {
    [chosen[0], chosen.at(-1)].forEach((window, index) => {
      const input = inputs[index];
      if (typing || input === edited) return;
      const type = model.step % 86400 ? "datetime-local" : "date";
      if (input.type !== type) input.type = type;
      if (type !== "date") input.step = model.step % 60 ? 1 : 60;
      Object.assign(input, { min: written(model.windows[0]), max: written(model.windows.at(-1)) });
      if (input.value !== (window ? written(window) : "")) input.value = window ? written(window) : "";
    });
  }

  const element = h("div.period", {}, buttons[0],
    h("label", {}, h("small", {}, fromLabel), inputs[0]), h("label", {}, h("small", {}, toLabel), inputs[1]), buttons[1]);
  return (shownModel, windows) => {
    [model, chosen] = [shownModel, windows];
    fill();
    // Not `disabled`, which would drop the focus.
    buttons.forEach((button, index) => (button.ariaDisabled = String(!stepped(index ? 1 : -1).length)));
    return element;
  };
}
