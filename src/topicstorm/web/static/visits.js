// Back and Forward: each entry of the browser's history keeps its view's memory and the reader's place.

import { markPlace, markScroll } from "./place.js";

const KEPT_VISITS = 30;
const visits = new Map(); // By the key that is the entry's state.
let key;

/** The address has changed, and `root` still shows the entry that is being left. */
export function leave(root, memory) {
  const steps = [markPlace(root), markScroll(root)];
  visits.set(key, { memory, returning: () => steps.forEach((step) => step()) });
  if (visits.size > KEPT_VISITS) visits.delete(visits.keys().next().value);
}

/** What was kept of this entry, if it has been visited before. */
export function arrive() {
  if (!history.state) history.replaceState(Math.random(), "");
  key = history.state;
  return visits.get(key);
}

history.scrollRestoration = "manual";
arrive();
