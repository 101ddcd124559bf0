import { minute, weekday } from "../../parts/format";
import { isUtc } from "../../parts/zone";

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const STEPS = [MINUTE, 2 * MINUTE, 10 * MINUTE, 4 * HOUR, DAY];
const MOST_TICKS = 8;

/** Round times of day between two moments. */
export function ticks(from: number, until: number): { at: number; text: string }[] {
  const step = STEPS.find((step) => (until - from) / step <= MOST_TICKS) ?? DAY;
  const offset = (at: number) => (isUtc() ? 0 : new Date(at).getTimezoneOffset() * MINUTE);
  const all = [];
  for (
    let local = Math.ceil((from - offset(from)) / step) * step;
    local + offset(until) < until;
    local += step
  ) {
    const at = local + offset(local + offset(from));
    all.push({ at, text: (local % DAY === 0 ? weekday : minute)(at) });
  }
  return all;
}
