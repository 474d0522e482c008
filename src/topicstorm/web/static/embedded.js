// The results inside a report, which answer as the server would. A report holds no posts, so topics stand in for them.

import { fold, largest, own, seconds, sum, totals } from "./format.js";

const LISTED_VALUES = 8;
const spaced = (text) => ` ${fold(text).match(/#?[\p{L}\p{M}\p{N}_]+/gu)?.join(" ")} `;

/** The topics of a window whose own words match, each cut down to the chosen class or group. */
function matching({ topics }, { q = "", class: label, group, topic: id }) {
  const wanted = (q.match(/["“][^"”]+|[^\s"“”]+/g) ?? []).map(spaced);
  const words = (topic) => spaced([topic.topic, topic.name, ...topic.words, ...topic.hashtags.map((tag) => `#${tag} ${tag}`)].join(" "));
  const [column, value] = group?.split(/=(.*)/s) ?? [];
  return topics.filter((topic) => (!id || topic.topic === id) && wanted.every((term) => words(topic).includes(term))).map((topic) => {
    if (!group && !label) return topic;
    const posts = (group ? own(own(topic.groups ?? {}, column) ?? {}, value) : own(topic.classes, label)) ?? 0;
    return { topic: topic.topic, posts, ...(group ? { groups: { [column]: { [value]: posts } } } : { classes: { [label]: posts } }) };
  });
}

export class Report {
  isReport = true;

  constructor({ status, windows, health, brief }) {
    const byStart = new Map(windows.map((window) => [seconds(window.window), window]));
    Object.assign(this, { windows, by: status.summary.task.by });
    this.hasGroups = windows.every(({ topics }) => topics.every(({ groups }) => groups)); // An outline's topics have none.
    this.overview = async () => ({ tasks: [status.summary], manages_tasks: false });
    this.status = async () => status;
    this.outline = async () => windows;
    this.window = async (_, start) => byStart.get(start);
    this.health = async () => health;
    this.brief = async () => brief;
    this.follow = () => {};
  }

  async matches(_, search) {
    const windows = this.windows.map((window) => {
      const topics = matching(window, search);
      return {
        window: window.window, posts: sum(topics, ({ posts }) => posts), topics: Object.fromEntries(topics.map(({ topic, posts }) => [topic, posts])),
        classes: Object.fromEntries(totals(topics, ({ classes }) => classes)),
      };
    });
    return { windows, stories: [] };
  }

  async breakdown(_, search) {
    const topics = this.windows.filter(({ window }) => !(seconds(window) < seconds(search.from)) && !(seconds(window) > seconds(search.to)))
      .flatMap((window) => matching(window, search));
    const commonest = (counts) => largest(totals(topics, counts), ([, posts]) => posts).slice(0, LISTED_VALUES);
    return {
      posts: sum(topics, ({ posts }) => posts), classes: commonest(({ classes }) => classes),
      groups: Object.fromEntries(this.hasGroups ? this.by.map((column) => [column, commonest(({ groups = {} }) => own(groups, column))]) : []),
    };
  }
}
