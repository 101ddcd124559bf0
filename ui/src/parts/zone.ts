// Whether times are written in UTC instead of local time.

import { useSyncExternalStore } from "react";

let utc = localStorage.getItem("zone") === "utc";
const listeners = new Set<() => void>();

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export const isUtc = () => utc;
export const useUtc = () => useSyncExternalStore(subscribe, isUtc);

export function toggleUtc() {
  utc = !utc;
  localStorage.setItem("zone", utc ? "utc" : "local");
  listeners.forEach((listener) => listener());
}
