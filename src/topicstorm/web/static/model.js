// One task's history as the views need it: windows, and each topic's story through them.

import { largest, moment, own, seconds, totals, useZone } from "./format.js";
import { source } from "./source.js";

export const PALETTE = [
  "#4c7ff0", "#f08a3c", "#2fa874", "#e0559a", "#8f6be8", "#d9a915", "#1aa6c4", "#e2574c",
  "#7aa832", "#b367b8", "#a9784c", "#3f9c96", "#7f8fd9", "#e98f8a", "#6b8799", "#9c9440",
];
const LISTED_GROUPS = 100; // A window with more counts the rest as "other", which no post is.
const NEAR_LANES = 3;
const KEPT_DETAILS = 60;
const RATE_SAMPLES = 600;
const NO_DETAIL = { trends: [], forecasts: [], forecast_scores: [], keyword_sets: [], relations: [] };

export class Model {
  status = null;
  windows = []; // Oldest first. Each has its `start`, its topics `byId`, and the mined window `before` it.
  stories = new Map(); // By topic id: its `shade`, its `posts`, and its `moments` as {window, topic}.
  themes = new Map(); // By theme id: its `shade`.
  readings = []; // Of the receipt, as {time, read}, since the page was opened.
  version = 0; // Counts the changes that call for drawing again.
  steered = 0; // Those of them that were not just another window.
  #details = new Map();
  #answers = new Map();
  #turn = Promise.resolve();

  constructor(task) {
    this.task = task;
  }

  get summary() { return this.status.summary; }
  get step() { return this.summary.task.window_seconds; }
  get isRunning() { return ["running", "not started"].includes(this.summary.state); }

  /** One at a time, so that no window is added twice. */
  update(status) {
    this.#turn = this.#turn.catch(() => {}).then(() => this.#update(status));
    return this.#turn;
  }

  async #update(status) {
    const was = this.status;
    useZone(status.summary.task.window_zone);
    const isRewritten = was?.summary.revision !== status.summary.revision;
    const last = isRewritten ? undefined : this.windows.at(-1)?.start;
    const added = status.span && !(status.span[1] <= last) ? await source.outline(this.task, last) : [];
    const kept = isRewritten ? [] : this.windows.filter((window) => window.start >= status.span?.[0]);
    if (kept.length < this.windows.length) this.#forget(kept);
    added.forEach((window) => this.#add(window));
    if (added.length) this.#paint();

    const steering = (status) => JSON.stringify([status.steering, status.muted, status.deleted]);
    if (isRewritten || steering(was) !== steering(status)) {
      this.steered++;
      this.version++;
      this.#details.clear();
    } else if (added.length || was.summary.state !== status.summary.state || !this.windows.length) this.version++;
    this.status = status;
    this.readings = [...this.readings.slice(-RATE_SAMPLES), { time: Date.now() / 1000, read: status.summary.read }];
  }

  #forget(kept) {
    this.windows = kept;
    for (const [id, story] of this.stories) {
      story.moments = story.moments.filter(({ window }) => window.start >= kept[0]?.start);
      if (!story.moments.length) this.stories.delete(id);
    }
    for (const window of kept) if (window.before?.start < kept[0].start) window.before = undefined;
  }

  #add(outline) {
    const previous = this.windows.at(-1);
    const window = {
      ...outline,
      start: seconds(outline.window),
      events: outline.events.filter(({ notable }) => notable),
      byId: new Map(outline.topics.map((topic) => [topic.topic, topic])),
      before: previous?.thin ? previous.before : previous,
    };
    this.windows.push(window);
    for (const { theme } of window.themes) if (!this.themes.has(theme)) this.themes.set(theme, { shade: this.themes.size % PALETTE.length });
    for (const topic of window.topics) {
      topic.start = window.start;
      if (!this.stories.has(topic.topic)) this.stories.set(topic.topic, { id: topic.topic, posts: 0, moments: [] });
      const story = this.stories.get(topic.topic);
      story.moments.push({ window, topic });
      story.posts += topic.posts;
    }
  }

  /** Largest first, each new story takes the colour that is least in use around its peak, and keeps it. */
  #paint() {
    const fresh = [...this.stories.values()].filter(({ shade }) => shade === undefined);
    const overall = PALETTE.map(() => 0);
    for (const story of largest(fresh, ({ posts }) => posts)) {
      const use = overall.map((weight, shade) => weight + ((shade + this.stories.size - fresh.length) % PALETTE.length) / 100);
      const { window } = story.moments.reduce((peak, one) => (one.topic.posts > peak.topic.posts ? one : peak));
      for (const { topic, posts } of [...window.topics, ...(window.before?.topics ?? [])]) {
        const { shade } = this.stories.get(topic);
        if (shade !== undefined) use[shade] += 100 * posts;
      }
      story.shade = use.indexOf(Math.min(...use));
      overall[story.shade]++;
    }
  }

  /** A window in full. An old one in a long report is only an outline. */
  detail(window) {
    if (!this.#details.has(window.start)) {
      if (this.#details.size >= KEPT_DETAILS) this.#details.delete(this.#details.keys().next().value);
      const asked = source.window(this.task, window.start).then((full) => ({
        ...NO_DETAIL, ...full, start: window.start, isOutline: !full.forecasts,
        byId: new Map(full.topics.map((topic) => [topic.topic, Object.assign(topic, { start: window.start })])),
      }));
      asked.catch(() => this.#details.delete(window.start));
      this.#details.set(window.start, asked);
    }
    return this.#details.get(window.start);
  }

  /** The source's answer to a question such as "matches" or "brief". The last of each is kept until the results change. */
  async ask(question, parameters) {
    const [key, kept] = [JSON.stringify([parameters, this.version]), this.#answers.get(question)];
    const answer = kept?.key === key ? kept.answer : await source[question](this.task, parameters);
    this.#answers.set(question, { key, answer });
    return answer;
  }

  /** "Now": the latest window with topics, though more posts may yet join it. */
  latest = (windows) => windows.findLast(({ topics }) => topics.length);

  /** Of stories and themes in a row, any that has a near neighbour's colour takes another, and keeps it. */
  tellApart(ids, near = NEAR_LANES) {
    const row = ids.map((id) => this.#painted(id)).filter(Boolean);
    row.forEach((one, index) => {
      const shades = (reach) => row.slice(Math.max(0, index - reach), index + reach + 1).filter((other) => other !== one).map(({ shade }) => shade);
      if (!row.slice(Math.max(0, index - near), index).some(({ shade }) => shade === one.shade)) return;
      one.shade = PALETTE.findIndex((_, shade) => !shades(Math.max(near, 2 * NEAR_LANES + 1)).includes(shade));
    });
  }

  #painted = (id) => this.stories.get(id) ?? this.themes.get(id);
  colour = (id) => PALETTE[this.#painted(id)?.shade] ?? "#8a93a3";
  when = (window, withYear) => moment(window.start, this.step, withYear);
  during = (windows) => [...new Set([windows[0], windows.at(-1)])].map((window) => this.when(window, false)).join(" – ");

  /** The name of a topic's theme, if it has one. */
  theme = (topic, window) => window.themes.find(({ theme }) => theme === topic.theme)?.name;

  /** The largest few of each column, as COLUMN=VALUE. */
  get groups() {
    return this.summary.task.by.flatMap((column) =>
      largest(totals(this.windows, ({ groups }) => own(groups, column)), ([, posts]) => posts)
        .filter(([value]) => value !== "other" || this.windows.every(({ groups }) => Object.keys(own(groups, column) ?? {}).length <= LISTED_GROUPS))
        .slice(0, LISTED_GROUPS).map(([value]) => `${column}=${value}`));
  }

  get labels() {
    return [...new Set([...Object.keys(this.status.ontology), ...Object.keys(this.summary.classes.volumes)])].sort();
  }
}
