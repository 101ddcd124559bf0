import { useNow } from "../../api/clock";
import type { DestinationFacts } from "../../api/generated";
import { count, span } from "../../parts/format";

/** A destination that keeps up still has a few messages in flight. They are no backlog. */
const IN_FLIGHT_MS = 5000;

export const rate = (perSecond: number) =>
  perSecond < 10 ? perSecond.toFixed(1) : count(Math.round(perSecond));

export function Drain({ facts }: { facts: DestinationFacts }) {
  const { oldest_at, drains_in_seconds, out_per_second } = facts;
  const now = useNow();
  if (!oldest_at) return <span className="faint">Empty</span>;
  if (out_per_second > 0 && now - Date.parse(oldest_at) < IN_FLIGHT_MS)
    return <span className="faint">Keeping up</span>;
  if (drains_in_seconds !== null) return span(Math.max(1, drains_in_seconds) * 1000);
  return (
    <span className="toned" data-tone="warn">
      Not draining
    </span>
  );
}
