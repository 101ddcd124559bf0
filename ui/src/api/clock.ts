import { useSyncExternalStore } from "react";

import type { Overview } from "./generated";
import { queryClient, REFRESH_MS } from "./queries";

const OVERDUE_MS = 5000;

let now = Date.now();
let staleSince: number | null = null;
const listeners = new Set<() => void>();

/** How far the database's clock is ahead of this machine's. */
function clockOffset(): number {
  const overview = queryClient.getQueryState<Overview>([{ type: "overview" }]);
  return overview?.data ? Date.parse(overview.data.now) - overview.dataUpdatedAt : 0;
}

/** When the oldest answer on screen was fetched, if refreshing it has failed or is overdue. */
function oldestStaleAnswer(): number | null {
  const times = queryClient
    .getQueryCache()
    .findAll({ type: "active" })
    .filter(({ state, observers }) => {
      const every = observers[0]?.options.refetchInterval;
      if (typeof every !== "number" || state.data === undefined) return false;
      // That an item is gone is an answer, and the screen shows it.
      if (state.error?.code === "not_found") return false;
      return state.status === "error" || Date.now() - state.dataUpdatedAt > every + OVERDUE_MS;
    })
    .map((query) => query.state.dataUpdatedAt);
  return times.length > 0 ? Math.min(...times) : null;
}

function tick() {
  now = Date.now() + clockOffset();
  staleSince = oldestStaleAnswer();
  listeners.forEach((listener) => listener());
}

// Like the queries, it rests while the window is hidden. Coming back, what is old shows as old at once.
let timer = setInterval(tick, REFRESH_MS);
document.addEventListener("visibilitychange", () => {
  clearInterval(timer);
  if (document.hidden) return;
  tick();
  timer = setInterval(tick, REFRESH_MS);
});
queryClient.getQueryCache().subscribe((event) => {
  if (staleSince !== null && event.type === "updated" && event.action.type === "success") tick();
});

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** The database's clock, in milliseconds. */
export const useNow = () => useSyncExternalStore(subscribe, () => now);
export const useStaleSince = () => useSyncExternalStore(subscribe, () => staleSince);
