// A reader's place, which outlives a drawing: the focus, what is unfolded, and how far things are scrolled.

const SCOPES = "[data-key], [aria-label], details";
const SCROLLERS = "pre, textarea, .scroll, .choice";
const ANCHORS = "article, tbody tr, .card-head, .entry";

function nameOf(element) {
  const given = element.dataset.key ?? element.ariaLabel ?? element.getAttribute("name");
  if (given != null || element.matches(SCROLLERS)) return given ?? element.className;
  return (element.querySelector("summary, h2, a") ?? element).textContent.slice(0, 200);
}

function scopeOf(element) {
  const scope = element.parentElement?.closest(SCOPES);
  return scope ? `${scopeOf(scope)}/${nameOf(scope)}` : "";
}

/** A function that finds, in a later drawing of `root`, what stands for `element`. */
function finder(root, element) {
  const [name, scope] = [nameOf(element), scopeOf(element)];
  const alike = () => {
    const named = [...root.querySelectorAll(element.localName)].filter((one) => nameOf(one) === name);
    const near = named.filter((one) => scopeOf(one) === scope);
    return near.length || named.length > 1 ? near : named;
  };
  const index = alike().indexOf(element);
  return () => (root.contains(element) ? element : alike()[index]);
}

/** Notes the place inside `root`, and returns a function that goes back to it. */
export function markPlace(root) {
  const unfolded = [...root.querySelectorAll("details[open]")].map((element) => finder(root, element));
  const scrolled = [...root.querySelectorAll(SCROLLERS)].filter((element) => element.scrollTop || element.scrollLeft)
    .map((element) => [finder(root, element), element.scrollLeft, element.scrollTop]);
  // Where the focused element has gone, the focus stays in what was around it.
  const focused = [];
  for (let element = document.activeElement; element !== root && root.contains(element); element = element.parentElement.closest(SCOPES)) {
    focused.push(finder(root, element));
  }
  return () => {
    for (const find of unfolded) find()?.setAttribute("open", "");
    for (const [find, left, top] of scrolled) find()?.scrollTo(left, top);
    if (focused.length) focus(focused.map((find) => find()).find((element) => element && !element.disabled) ?? root);
  };
}

export function focus(element) {
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

/** Notes what is being read, and returns a function that scrolls it back to where it was on the screen. */
export function markScroll(root) {
  const [top, height] = [scrollY, (element) => element.getBoundingClientRect().top];
  const candidates = top > 0 ? [...root.querySelectorAll("[aria-expanded]:focus"), ...root.querySelectorAll(ANCHORS)] : [];
  const anchor = candidates.find((element) => height(element) >= 0 && height(element) < innerHeight);
  const [find, was] = anchor ? [finder(root, anchor), height(anchor)] : [];
  return () => {
    const found = find?.();
    scrollTo(0, found ? scrollY + height(found) - was : top);
  };
}
