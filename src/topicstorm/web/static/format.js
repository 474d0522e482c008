// Numbers and times. Times are in seconds and shown in UTC, to which windows are aligned.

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

export function day(time, withYear = true) {
  const date = new Date(time * 1000);
  return `${date.getUTCDate()} ${MONTHS[date.getUTCMonth()]}${withYear ? ` ${date.getUTCFullYear()}` : ""}`;
}

export const clock = (time, step) => iso(time).slice(11, step % 60 ? 19 : 16);

/** As exactly as steps of `step` seconds need. */
export const moment = (time, step = 1, withYear = true) =>
  step % 86400 ? `${day(time, withYear)}, ${clock(time, step)}` : day(time, withYear);

export function duration(length) {
  const [unit, size] = Object.entries({ d: 86400, h: 3600, m: 60, s: 1 }).find(([, size]) => length % size === 0);
  return `${length / size}${unit}`;
}

export const sum = (items, value = (item) => item) => items.reduce((total, item) => total + value(item), 0);
export const most = (items, value = (item) => item) => items.reduce((top, item) => Math.max(top, value(item)), 0);
export const largest = (items, value) => [...items].sort((a, b) => value(b) - value(a));

/** A class may be called "constructor". */
export const own = (object, key) => (Object.hasOwn(object, key) ? object[key] : undefined);
export const fold = (text) => text.normalize("NFKC").toLowerCase();
