// One task's history as the views need it: windows, and each topic's story through them.

import { fold, largest, moment, own, seconds, sum } from "./format.js";
import { source } from "./source.js";

export const PALETTE = [
  "#4c7ff0", "#f08a3c", "#2fa874", "#e0559a", "#8f6be8", "#d9a915", "#1aa6c4", "#e2574c",
  "#7aa832", "#b367b8", "#a9784c", "#3f9c96", "#7f8fd9", "#e98f8a", "#6b8799", "#9c9440",
];
const KEPT_DETAILS = 60;
const RATE_SAMPLES = 600;
const NO_DETAIL = { trends: [], forecasts: [], forecast_scores: [], keyword_sets: [], relations: [] };

export class Model {
  status = null;
  windows = []; // Oldest first. Each has its `start`, its topics `byId`, and the mined window `before` it.
  stories = new Map(); // By topic id: its `shade`, its `posts`, and its `moments` as {window, topic}.
  readings = []; // Of the receipt, as {time, read}, since the page was opened.
  version = 0; // Counts the changes that call for drawing again.
  steered = 0; // Those of them that were not just another window.
  #details = new Map();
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
    this.muted = new Set(status.muted.map(fold).flatMap((word) => (word[0] === "#" ? [word] : [word, `#${word}`])));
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
    for (const topic of window.topics) {
      if (!this.stories.has(topic.topic)) this.stories.set(topic.topic, { id: topic.topic, posts: 0, moments: [] });
      const story = this.stories.get(topic.topic);
      story.moments.push({ window, topic });
      story.posts += topic.posts;
    }
  }

  /** Largest first, each new story takes the colour that is least in use around it, and keeps it. */
  #paint() {
    const fresh = [...this.stories.values()].filter(({ shade }) => shade === undefined);
    const overall = PALETTE.map(() => 0);
    for (const story of largest(fresh, ({ posts }) => posts)) {
      const use = overall.map((weight, shade) => weight + ((shade + this.stories.size - fresh.length) % PALETTE.length) / 100);
      for (const { window } of [story.moments[0], story.moments.at(-1)]) {
        for (const { topic } of [...window.topics, ...(window.before?.topics ?? [])]) {
          const { shade, posts } = this.stories.get(topic);
          if (shade !== undefined) use[shade] += 100 * posts;
        }
      }
      story.shade = use.indexOf(Math.min(...use));
      overall[story.shade] += 100 * story.posts;
    }
  }

  /** A window in full. An old one in a long report is only an outline. */
  detail(window) {
    if (!this.#details.has(window.start)) {
      if (this.#details.size >= KEPT_DETAILS) this.#details.delete(this.#details.keys().next().value);
      const asked = source.window(this.task, window.start).then((full) => ({
        ...NO_DETAIL, ...full, byId: new Map(full.topics.map((topic) => [topic.topic, topic])),
      }));
      asked.catch(() => this.#details.delete(window.start));
      this.#details.set(window.start, asked);
    }
    return this.#details.get(window.start);
  }

  colour = (id) => PALETTE[this.stories.get(id)?.shade] ?? "#8a93a3";
  when = (window, withYear) => moment(window.start, this.step, withYear);
  unmuted = (words) => (this.muted.size ? words.filter((word) => !this.muted.has(fold(word))) : words);

  /** What an analyst called the topic, or else the name that it had at this moment. */
  name(topic) {
    const renamed = own(this.status.names, topic.topic);
    if (renamed || !this.muted.size) return renamed ?? topic.name;
    const parts = topic.name.split(", ").map((part) => this.unmuted(part.split(" ")).join(" "));
    return parts.filter(Boolean).join(", ") || this.unmuted(topic.words).slice(0, 3).join(", ") || topic.topic;
  }

  /** The name of a topic's theme, if it has one. */
  theme = (topic, window) => window.themes.find(({ theme }) => theme === topic.theme)?.name;

  get labels() {
    return [...new Set([...Object.keys(this.status.ontology), ...Object.keys(this.summary.classes.volumes)])].sort();
  }
}

/** The part of a history that the filters leave. */
export class Selection {
  constructor(model, { q = "", class: label, from, to }) {
    this.model = model;
    this.label = label;
    this.terms = fold(q).split(/\s+/).filter(Boolean);
    const [first, last] = [seconds(from), seconds(to)];
    this.isTimed = !Number.isNaN(first) || !Number.isNaN(last);
    this.covers = (start) => !(start < first) && !(start > last);
    this.windows = model.windows.filter((window) => this.covers(window.start));
  }

  /** The posts of a topic or a window that are of the chosen class. */
  posts = (holder) => (this.label ? (own(holder.classes, this.label) ?? 0) : holder.posts);

  measure = (topic, window, isShare) => this.posts(topic) / (isShare ? this.posts(window) || 1 : 1);

  matches(topic) {
    if (this.label && this.posts(topic) < 0.1 * topic.posts) return false;
    if (!this.terms.length) return true;
    const tags = topic.hashtags.map((tag) => `#${tag}`);
    topic.searched ??= fold([topic.name, ...topic.words, ...tags].join(" "));
    const text = `${topic.searched} ${fold(own(this.model.status.names, topic.topic) ?? "")}`;
    return this.terms.every((term) => term === topic.topic || text.includes(term));
  }

  /** The stories that match at some time in `windows`, largest first, each with its posts and its peak there. */
  stories(windows = this.windows) {
    const found = new Map();
    for (const window of windows) {
      for (const topic of window.topics) {
        if (!found.has(topic.topic)) found.set(topic.topic, { id: topic.topic, posts: 0, moments: [] });
        const story = found.get(topic.topic);
        const moment = { window, topic, posts: this.posts(topic) };
        story.posts += moment.posts;
        story.moments.push(moment);
        if (!(story.peak?.posts >= moment.posts) && this.matches(topic)) story.peak = moment;
      }
    }
    return [...found.values()].filter((story) => story.peak).sort((a, b) => b.posts - a.posts);
  }

  get total() { return sum(this.windows, this.posts); }
}
