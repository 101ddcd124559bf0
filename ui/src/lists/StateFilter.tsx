import { useState } from "react";

import type { Tone } from "../api/generated";
import { go, href, useRoute } from "../app/route";
import { compact, label } from "../parts/format";
import { useKeys } from "../parts/keys";

interface Filter {
  state: string;
  tone: Tone;
  count?: number;
}

/** Leaves out empty states. One that empties while it is shown stays, so that the others hold still. */
export function StateFilter({ states: all }: { states: Filter[] }) {
  const route = useRoute();
  const current = route.state;
  // A cause belongs to the state that it was found in.
  const routeTo = (state?: string) => ({ ...route, state, cause: undefined, kind: undefined, id: undefined });
  const [shown, setShown] = useState<string[]>([]);
  const states = all.filter(({ state, count }) => count !== 0 || state === current || shown.includes(state));
  if (states.length > shown.length) setShown(states.map(({ state }) => state));
  const cycle = [undefined, ...states.map(({ state }) => state)];
  const step = (by: number) => () => go(routeTo(cycle.at((cycle.indexOf(current) + by) % cycle.length)));
  useKeys({ "]": step(1), "[": step(-1) });

  return (
    <nav className="filters" aria-label="States">
      <a href={href(routeTo())} aria-current={current === undefined}>
        All
      </a>
      {states.map(({ state, tone, count }) => (
        <a key={state} href={href(routeTo(state))} aria-current={state === current}>
          {label(state)}
          {count !== undefined && (
            <span
              className="count"
              data-tone={count > 0 && (tone === "bad" || tone === "warn") ? tone : undefined}
            >
              {compact(count)}
            </span>
          )}
        </a>
      ))}
    </nav>
  );
}
