// A destination's backlog over the last minute or two, from the answers that the window gets anyway.

import type { Overview } from "../../api/generated";
import { queryClient } from "../../api/queries";

const REACH_MS = 90_000;
const [WIDTH, HEIGHT] = [72, 18];

let samples: { at: number; backlogs: Map<string, number> }[] = [];

queryClient.getQueryCache().subscribe((event) => {
  if (event.type !== "updated" || event.action.type !== "success") return;
  const [request] = event.query.queryKey as [{ type?: string }];
  if (request.type !== "overview") return;
  const { destinations } = event.action.data as Overview;
  const at = Date.now();
  const backlogs = new Map(destinations.map(({ id, facts }) => [id, facts.backlog]));
  samples = [...samples.filter((sample) => at - sample.at < REACH_MS), { at, backlogs }];
});

/** A handful in flight is drawn as no backlog, not as a mountain. */
const LEAST_SCALE = 20;

export function Trend({ destination }: { destination: string }) {
  const [start, end] = [samples[0]?.at ?? 0, samples.at(-1)?.at ?? 0];
  if (start === end) return null;
  const values = samples.map(({ at, backlogs }) => ({ at, backlog: backlogs.get(destination) ?? 0 }));
  const most = Math.max(LEAST_SCALE, ...values.map(({ backlog }) => backlog));
  const line = values
    .map(({ at, backlog }) => `${(WIDTH * (at - start)) / (end - start)},${HEIGHT * (1 - backlog / most)}`)
    .join(" ");
  return (
    <svg className="trend" width={WIDTH} height={HEIGHT} aria-hidden>
      <polygon points={`0,${HEIGHT} ${line} ${WIDTH},${HEIGHT}`} />
      <polyline points={line} />
    </svg>
  );
}
