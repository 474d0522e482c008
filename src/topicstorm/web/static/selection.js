// The part of a history that the filters leave. Every view takes its counts from here.

import { fold, largest, own, seconds, sum } from "./format.js";

const NONE = { posts: 0, topics: {}, classes: {} };

export class Selection {
  #counts; // By window, from the source. A class alone needs none, since each window counts its classes.

  static async of(model, parameters) {
    const { q = "", class: label, group } = parameters;
    const matches = q.trim() || group ? await model.ask("matches", { q: q.slice(0, 200), class: label, group }) : null;
    return new Selection(model, parameters, matches);
  }

  constructor(model, { q = "", class: label, group, from, to }, matches) {
    this.model = model;
    this.label = label;
    this.terms = fold(q).split(/[\s"“”]+/).filter(Boolean);
    this.isNarrowed = Boolean(matches || label);
    this.#counts = matches && new Map(matches.windows.map((counts) => [seconds(counts.window), counts]));
    this.nearest = (matches?.stories ?? []).map((id) => model.stories.get(id)).filter(Boolean);
    this.description = [q.trim() && `for “${q.trim()}”`, label && `of the class ${label}`, group && `with ${group.replace("=", " ")}`].filter(Boolean).join(", ");
    const [first, last] = [seconds(from), seconds(to)];
    this.isTimed = !Number.isNaN(first) || !Number.isNaN(last);
    this.covers = (start) => !(start < first) && !(start > last);
    this.windows = model.windows.filter((window) => this.covers(window.start));
  }

  /** The matching posts of a window, or of a topic in one. */
  posts = (holder) => {
    if (!this.#counts) return this.label ? (own(holder.classes, this.label) ?? 0) : holder.posts;
    const counts = this.#counts.get(holder.start) ?? NONE;
    return holder.topic ? (counts.topics[holder.topic] ?? 0) : counts.posts;
  };

  /** A window's matching posts, by class. */
  classes = (window) => {
    if (this.#counts) return (this.#counts.get(window.start) ?? NONE).classes;
    return this.label ? { [this.label]: this.posts(window) } : window.classes;
  };

  /** A function from a window to this story's matching posts in it. */
  postsOf = (id) => (window) => (window.byId.has(id) ? this.posts(window.byId.get(id)) : 0);

  measure = (topic, window, isShare) => this.posts(topic) / (isShare ? this.posts(window) || 1 : 1);
  matches = (topic) => !this.isNarrowed || this.posts(topic) > 0;

  get total() { return sum(this.windows, this.posts); }

  /** The stories with a matching post in `windows`, largest first, each with its posts and its peak there. */
  stories(windows = this.windows, theme = undefined) {
    const found = new Map();
    for (const window of windows) {
      for (const topic of window.topics) {
        if (!this.matches(topic) || (theme && themeOf(topic) !== theme)) continue;
        if (!found.has(topic.topic)) found.set(topic.topic, { id: topic.topic, posts: 0, moments: [] });
        const story = found.get(topic.topic);
        const moment = { window, topic, posts: this.posts(topic) };
        story.posts += moment.posts;
        story.moments.push(moment);
        if (!(story.peak?.posts >= moment.posts)) story.peak = moment;
      }
    }
    return largest(found.values(), ({ posts }) => posts);
  }

  /** The same posts by theme. Each has the posts of its stories, by id, in `parts`. */
  themes() {
    const found = new Map();
    for (const window of this.windows) {
      for (const topic of window.topics) {
        if (!this.matches(topic)) continue;
        const [id, posts] = [themeOf(topic), this.posts(topic)];
        if (!found.has(id)) found.set(id, { id, posts: 0, moments: [], parts: new Map() });
        const theme = found.get(id);
        if (theme.moments.at(-1)?.window !== window) theme.moments.push({ window, posts: 0 });
        const moment = theme.moments.at(-1);
        moment.posts += posts;
        theme.posts += posts;
        theme.parts.set(topic.topic, posts + (theme.parts.get(topic.topic) ?? 0));
        if (!(theme.peak?.posts >= moment.posts)) theme.peak = moment;
      }
    }
    // A theme's name follows its stories, so it goes by the one that it had at its height.
    for (const theme of found.values()) theme.name = this.model.theme({ theme: theme.id }, theme.peak.window) ?? "Other stories";
    return largest(found.values(), ({ posts }) => posts);
  }
}

const themeOf = (topic) => topic.theme ?? "other";
