const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const STEPS = [MINUTE, 2 * MINUTE, 10 * MINUTE, 4 * HOUR, DAY];
const MOST_TICKS = 8;

const timeOfDay = new Intl.DateTimeFormat("en-GB", { timeStyle: "short" });
const weekday = new Intl.DateTimeFormat("en-GB", { weekday: "short", day: "numeric" });

/** Round local times between two moments. */
export function ticks(from: number, until: number): { at: number; text: string }[] {
  const step = STEPS.find((step) => (until - from) / step <= MOST_TICKS) ?? DAY;
  const offset = (at: number) => new Date(at).getTimezoneOffset() * MINUTE;
  const all = [];
  for (
    let local = Math.ceil((from - offset(from)) / step) * step;
    local + offset(until) < until;
    local += step
  ) {
    const at = local + offset(local + offset(from));
    all.push({ at, text: (local % DAY === 0 ? weekday : timeOfDay).format(at) });
  }
  return all;
}
