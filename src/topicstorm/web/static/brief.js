// The first page: what happened in the chosen period, in words.

import { changes, largestTopics } from "./changes.js";
import { h } from "./dom.js";
import { count, iso, percent } from "./format.js";
import { badge, card, dot, lacking, meter, note, quote, sparkline, text, topicLink } from "./parts.js";
import { link, varied } from "./route.js";
import { source } from "./source.js";
import { button } from "./steer.js";
import { topics } from "./topics.js";

const NEWS = { new: "New", grew: "Grew", ended: "Ended", regrouped: "Merged or split" };

export async function brief(page) {
  const { model, selection: { windows, isNarrowed } } = page;
  if (lacking(page)) return lacking(page);
  const isWhole = windows.length === model.windows.length;
  if (isNarrowed) {
    const whole = h("a", { href: varied({ q: null, class: null, group: null }) }, "The brief");
    return h("div.stack", {}, note(whole, " is of all posts. This is where the matching ones are."), topics(page));
  }
  if (source.isReport && !isWhole) return h("div.stack", {}, note("A report holds only the brief of all time. This is what changed in the chosen period."), await changes(page));

  const period = isWhole ? {} : { from: iso(windows[0].start), to: iso(windows.at(-1).start) };
  const told = await model.ask("brief", period);
  const seen = new Set();
  const section = (title, stories) => stories.length > 0 && card(title, null, stories.map((one) => story(model, one, seen)));
  const latest = model.latest(windows);
  const download = () => source.download(model.task, "brief.md", `brief.md?${new URLSearchParams(period)}`);
  return h("div.columns", {},
    h("div.stack", {},
      h("section.card.lead", { "aria-label": "Brief" },
        h("div.row.spread", {}, h("h1", {}, told.title), h("div.row", {},
          windows.length > 1 && h("a", { href: varied({ from: iso(latest.start), to: isWhole ? null : iso(latest.start) }) }, `Only ${model.when(latest, false)}`),
          button("Download", download, { title: "As Markdown" }))),
        h("p", {}, told.lead.join(" "))),
      Object.entries(NEWS).map(([kind, title]) => section(title, told[kind])),
      told.floods.length > 0 && card("Floods", null, told.floods.map((flood) => h("div.entry", {}, flood.text, flood.example && quote(flood.example)))),
      section("Main stories", told.stories), told.notes.length > 0 && note(told.notes.join(" "))),
    h("aside.stack", {}, themes(model, told), largestTopics(page, latest), told.breakdowns.map((one) => breakdown(model, one))));
}

/** A story that is `seen` above is only counted again. */
function story(model, one, seen) {
  const isRepeat = seen.has(one.topic);
  seen.add(one.topic);
  return h("article.story", { "data-key": one.topic },
    h("div", {}, h("div.lineage", {}, topicLink(model, one), one.flag && badge("partial", one.flag)),
      h("p", {}, one.figures, !isRepeat && one.change && [" ", h("strong", {}, one.change)]),
      !isRepeat && [
        one.leanings.length > 0 && h("p.words", {}, `It is ${one.leanings[0].text}.`),
        one.voices && h("p.words", {}, one.voices), one.headline && quote(one.headline),
      ]),
    one.arc.length > 1 && sparkline(model, one.topic, one.arc, 120, (posts) => posts));
}

const themes = (model, { themes: all }) => all.length > 0 && card("Themes", h("a", { href: link("topics") }, "All themes"), all.map(({ theme, name, share, stories }) =>
  h("div.entry", {},
    h("div.row.spread.nowrap", {}, h("a.topic", { href: link("topics", { theme }) }, dot(model.colour(theme)), h("strong", {}, text(name))), h("span.right", {}, percent(share))),
    meter(share / all[0].share, model.colour(theme)), h("small", {}, text(stories.join(" · "))))));

const breakdown = (model, { column, groups }) => card(`By ${column}`, null, groups.map(({ value, posts, share, leanings }) =>
  h("div.entry", {},
    h("div.row.spread", {}, h("a", { href: link("topics", { by: "stories", group: `${column}=${value}` }) }, text(value)), h("small", {}, `${count(posts, "post")} · ${percent(share)}`)),
    leanings.map((one) => h("div.row", {}, topicLink(model, one), h("small", {}, one.ratio ? `${one.ratio.toFixed(1)}× as common` : "only here"))))));
