// Times as a person types them into a filter: local, or in UTC while the window shows that.

import { isUtc } from "../parts/zone";

const MINUTE = 60_000;
const TYPED =
  /^(?:(\d{4})[-/.](\d\d?)[-/.](\d\d?))?[\st,]*(?:(\d\d?):(\d\d)(?::(\d\d)(\.\d+)?)?\s*(z|utc|[+-]\d\d:\d\d)?)?$/i;

export function writeTime(iso?: string): string {
  const at = new Date(iso ?? NaN);
  if (Number.isNaN(at.getTime())) return iso ?? "";
  const shifted = new Date(at.getTime() - (isUtc() ? 0 : at.getTimezoneOffset() * MINUTE));
  return shifted.toISOString().slice(0, 19).replace("T", " ");
}

/** Gives ISO 8601: `undefined` for no text, and `null` for text that is no time. A bare time is today's. */
export function readTime(text: string, now: number): string | null | undefined {
  if (text.trim() === "") return undefined;
  const parts: (string | undefined)[] | null = TYPED.exec(text.trim());
  if (!parts) return null;
  const [, year, month, day, hour, minute, second, fraction = "", zone = isUtc() ? "Z" : ""] = parts;
  const two = (digits = "") => digits.padStart(2, "0");
  const today = writeTime(new Date(now).toISOString()).slice(0, 10);
  const date = year ? `${year}-${two(month)}-${two(day)}` : today;
  const at = new Date(
    `${date}T${two(hour)}:${two(minute)}:${two(second)}${fraction}${zone.replace(/utc|z/i, "Z")}`,
  );
  // `Date` takes 31 February for a day in March.
  const exists = !Number.isNaN(at.getTime()) && new Date(date).toISOString().startsWith(date);
  return exists ? at.toISOString() : null;
}
