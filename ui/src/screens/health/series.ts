// Turns a report's rollups into what a chart draws.

import type { HealthReport, Rollup } from "../../api/generated";

/** A value that held from one time to another, both in milliseconds. */
export interface Stretch {
  from: number;
  to: number;
  value: number;
  text: string;
}

export type Figure = Pick<Stretch, "value" | "text">;

export const extent = ({ from, now }: HealthReport) => ({ from: Date.parse(from), to: Date.parse(now.at) });

export function stretchAt(report: HealthReport, at: string, length: number) {
  const [whole, from] = [extent(report), Date.parse(at)];
  return { from: Math.max(from, whole.from), to: Math.min(from + length, whole.to) };
}

/** A shorter absence is a restart, or a reading that fell into the next rollup. */
const SHORTEST_GAP_MS = 60_000;

/** The part of a rollup that was watched. It is known how long that was and when it ended, not when it began. */
function watchedPart(report: HealthReport, { at, last_at, watched_ms }: Rollup) {
  const whole = stretchAt(report, at, report.step_ms);
  if (whole.to - whole.from - watched_ms < SHORTEST_GAP_MS) return whole;
  const to = Math.min(whole.to, Date.parse(last_at));
  return { from: Math.max(whole.from, to - watched_ms), to };
}

export const stretches = (report: HealthReport, read: (rollup: Rollup) => Figure): Stretch[] =>
  report.rollups.map((rollup) => ({ ...watchedPart(report, rollup), ...read(rollup) }));

export const highest = (all: Stretch[]) =>
  all.reduce<Stretch | undefined>((top, each) => (top && top.value >= each.value ? top : each), undefined);

/** Where nobody watched. The next reading may still be due at the very end. */
export function gaps(report: HealthReport) {
  const whole = extent(report);
  const watched = report.rollups.map((rollup) => watchedPart(report, rollup));
  const between = [...watched, { from: whole.to }].map(({ from }, index) => ({
    from: watched[index - 1]?.to ?? whole.from,
    to: from,
  }));
  return between.filter(({ from, to }) => to - from >= Math.min(report.step_ms, SHORTEST_GAP_MS));
}

/** Two points for each stretch. Before a break the line drops to zero, so that a brief stretch still shows. */
export function columns(all: Stretch[]): [number[], (number | null)[]] {
  const points = all.flatMap(({ from, to, value }, index) => [
    ...(index > 0 && all[index - 1]?.to !== from ? [[from, null] as const, [from, 0] as const] : []),
    [from, value] as const,
    [to, value] as const,
    ...(index < all.length - 1 && all[index + 1]?.from !== to ? [[to, 0] as const] : []),
  ]);
  return [points.map(([time]) => time), points.map(([, value]) => value)];
}
