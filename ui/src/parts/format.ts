import { isUtc } from "./zone";

/** Built on first use: each takes milliseconds, which the first paint does not have. */
function inZone(options: Intl.DateTimeFormatOptions) {
  const formats = new Map<boolean, Intl.DateTimeFormat>();
  return (at: number, utc = isUtc()) => {
    const format =
      formats.get(utc) ?? new Intl.DateTimeFormat("en-GB", { ...options, timeZone: utc ? "UTC" : undefined });
    formats.set(utc, format);
    return format.format(at);
  };
}

const whole = new Intl.NumberFormat("en-US");
const short = new Intl.NumberFormat("en-US", { notation: "compact", maximumFractionDigits: 1 });
const clock = inZone({ timeStyle: "medium" });
export const minute = inZone({ timeStyle: "short" });
export const day = inZone({ day: "numeric", month: "short" });
export const weekday = inZone({ weekday: "short", day: "numeric" });
const dayAndYear = inZone({ dateStyle: "medium" });

export const TODAY = "Today";

export const count = (value: number) => whole.format(value);
export const compact = (value: number) => (value < 10_000 ? count(value) : short.format(value));
export const countOf = (value: number, noun: string) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const capital = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

/** A state's name as a label: "needs_person" is "Needs person". */
export const label = (name: string) => capital(name.replaceAll("_", " "));

/** A span in its largest unit, with the next one while that still matters: "45s", "2m 5s", "14m". */
export function span(millis: number): string {
  const seconds = Math.max(0, Math.round(millis / 1000));
  const two = (size: number, unit: string, partSize: number, partUnit: string) => {
    const [wholes, part] = [Math.floor(seconds / size), Math.floor((seconds % size) / partSize)];
    return wholes < 10 && part > 0 ? `${wholes}${unit} ${part}${partUnit}` : `${wholes}${unit}`;
  };
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return two(60, "m", 1, "s");
  if (seconds < 86_400) return two(3600, "h", 60, "m");
  return two(86_400, "d", 3600, "h");
}

/** How long something took, which may be under a second. */
export const elapsed = (millis: number) => (millis < 1000 ? `${Math.max(0, millis)} ms` : span(millis));

export function relative(at: number, now: number): string {
  if (Math.abs(at - now) < 2000) return at > now ? "now" : "just now";
  const [largestUnit = ""] = span(Math.abs(at - now)).split(" ");
  return at > now ? `in ${largestUnit}` : `${largestUnit} ago`;
}

export const timeOfDay = (at: number) => (isUtc() ? `${clock(at)} UTC` : clock(at));

export function dayOf(at: number, now: number): string {
  const [then, today] = [dayAndYear(at), dayAndYear(now)];
  if (then === today) return TODAY;
  return then.slice(-4) === today.slice(-4) ? day(at) : then;
}

/** The time, with the date unless it is today's. */
export function moment(at: number, now: number): string {
  const date = dayOf(at, now);
  return date === TODAY ? timeOfDay(at) : `${date}, ${timeOfDay(at)}`;
}

export function localAndUtc(at: number): string {
  const utc = new Date(at).toISOString().slice(0, -5).replace("T", " ");
  return `${dayAndYear(at, false)}, ${clock(at, false)} local\n${utc} UTC`;
}
