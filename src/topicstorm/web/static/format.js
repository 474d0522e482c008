// Numbers and times. Times are in seconds and shown in the task's zone, to which windows are aligned.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

export const number = (value) => (value == null ? "–" : whole.format(value));
export const decimal = (value, digits = 2) => (value == null ? "–" : value.toFixed(digits));
export const percent = (share, digits = share > 0 && share < 0.1 ? 1 : 0) =>
  share == null || Number.isNaN(share) ? "–" : `${(100 * share).toFixed(digits)}%`;
export const change = (share) => (share == null ? "–" : `${share < 0 ? "−" : "+"}${number(Math.abs(100 * share))}%`);
export const count = (value, noun, plural = `${noun}s`) => `${number(value)} ${value === 1 ? noun : plural}`;

export const seconds = (time) => Date.parse(time) / 1000;
export const iso = (time) => new Date(time * 1000).toISOString().replace(".000", "");

let zone = null;

/** Show times in this IANA zone from now on. Null is UTC. */
export function useZone(name) {
  if ((name ?? undefined) === zone?.name) return;
  zone = name ? { name, offsets: new Intl.DateTimeFormat("en", { timeZone: name, timeZoneName: "longOffset" }) } : null;
}

export const zoneName = () => zone?.name ?? "UTC";

/** What the zone's clocks show at this time, in ISO 8601 with no zone. */
export function wall(time) {
  const [, sign, hours = 0, minutes = 0] = zone?.offsets.format(time * 1000).match(/GMT([-+])(\d\d):(\d\d)/) ?? [];
  return iso(time + (sign === "-" ? -60 : 60) * (60 * hours + Number(minutes))).slice(0, -1);
}

export function day(time, withYear = true) {
  const date = new Date(`${wall(time)}Z`);
  return `${date.getUTCDate()} ${MONTHS[date.getUTCMonth()]}${withYear ? ` ${date.getUTCFullYear()}` : ""}`;
}

export const clock = (time, step) => wall(time).slice(11, step % 60 ? 19 : 16);

/** As exactly as steps of `step` seconds need. */
export const moment = (time, step = 1, withYear = true) =>
  step % 86400 ? `${day(time, withYear)}, ${clock(time, step)}` : day(time, withYear);

export function duration(length) {
  const [unit, size] = Object.entries({ d: 86400, h: 3600, m: 60, s: 1 }).find(([, size]) => length % size === 0);
  return `${length / size}${unit}`;
}

/** The length of `number` of a task's windows, as people write it. */
export function windowLength({ window_seconds: length, window_calendar: calendar }, number = 1) {
  if (!calendar) return duration(number * length);
  return calendar === "week" ? `${(number * length) / (7 * 86400)}w` : `${(number * length) / (30 * 86400)}mo`;
}

/** The start of the window that is `by` windows on. Months and days differ in length. */
export function stepped({ window_seconds: length, window_calendar: calendar }, start, by) {
  const shown = (time) => seconds(`${wall(time)}Z`);
  if (length <= 3600) return start + by * length;
  const date = new Date(shown(start) * 1000);
  if (length % 86400 === 0) date.setUTCHours(0); // Some zones skip a midnight.
  if (calendar === "month") date.setUTCMonth(date.getUTCMonth() + (by * length) / (30 * 86400));
  const target = date.getTime() / 1000 + (calendar === "month" ? 0 : by * length);
  const guess = start + target - shown(start);
  const mended = guess + target - shown(guess);
  return shown(mended) === target ? mended : Math.max(guess, mended);
}

export const sum = (items, value = (item) => item) => items.reduce((total, item) => total + value(item), 0);
export const most = (items, value = (item) => item) => items.reduce((top, item) => Math.max(top, value(item)), 0);
export const largest = (items, value) => [...items].sort((a, b) => value(b) - value(a));

/** Adds up, key by key, the object of counts that each item has. */
export function totals(items, counts) {
  const found = new Map();
  for (const item of items) for (const [key, value] of Object.entries(counts(item) ?? {})) found.set(key, value + (found.get(key) ?? 0));
  return found;
}

/** A class may be called "constructor". */
export const own = (object, key) => (Object.hasOwn(object, key) ? object[key] : undefined);
export const fold = (text) => text.normalize("NFKC").toLowerCase();
