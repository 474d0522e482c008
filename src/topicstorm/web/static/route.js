// Each view has an address: #/TASK/VIEW/ITEM?q=...&class=...&group=...&from=...&to=...

const KEPT = ["q", "class", "group", "from", "to"]; // The filters, which follow from view to view.

export function route() {
  const [path, query] = location.hash.slice(2).split(/\?(.*)/s);
  const [task, view, item] = path.split("/");
  return { task, view: view || "brief", item, parameters: Object.fromEntries(new URLSearchParams(query)) };
}

function address(task, path, parameters) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null && value !== ""));
  return `#/${task}/${path}${query.size ? `?${query}` : ""}`;
}

export function link(path, parameters = {}) {
  const now = route();
  const kept = Object.fromEntries(KEPT.map((name) => [name, now.parameters[name]]));
  return address(now.task, path, { ...kept, ...parameters });
}

/** This view, with some of its parameters changed. */
export function varied(changes) {
  const { task, view, item, parameters } = route();
  return address(task, item ? `${view}/${item}` : view, { ...parameters, ...changes });
}

export function vary(changes) {
  location.hash = varied(changes);
}
