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

export const stretches = (report: HealthReport, read: (rollup: Rollup) => Figure): Stretch[] =>
  report.rollups.map((rollup) => ({ ...stretchAt(report, rollup.at, report.step_ms), ...read(rollup) }));

export const highest = (all: Stretch[]) =>
  all.reduce<Stretch | undefined>((top, each) => (top && top.value >= each.value ? top : each), undefined);

/** Where nobody watched. The next reading may still be due at the very end. */
export function gaps(report: HealthReport) {
  const whole = extent(report);
  const watched = report.rollups.map(({ at }) => stretchAt(report, at, report.step_ms));
  const between = [...watched, { from: whole.to }].map(({ from }, index) => ({
    from: watched[index - 1]?.to ?? whole.from,
    to: from,
  }));
  return between.filter(({ from, to }) => to - from >= report.step_ms);
}

/** Two points for each stretch, and a break wherever the next does not follow at once. */
export function columns(all: Stretch[]): [number[], (number | null)[]] {
  const points = all.flatMap(({ from, to, value }, index) => [
    [from, value] as const,
    [to, value] as const,
    ...(all[index + 1]?.from === to ? [] : [[to, null] as const]),
  ]);
  return [points.map(([time]) => time), points.map(([, value]) => value)];
}
