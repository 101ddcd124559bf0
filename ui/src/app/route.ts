// Where the user is, kept in the address so that Back works.

import { useMemo, useSyncExternalStore } from "react";

import type { Kind, Period, Problem } from "../api/generated";

export type Screen =
  | "overview"
  | "health"
  | "support"
  | "schedule"
  | "outbox"
  | "orders"
  | "payments"
  | "findings"
  | "alerts"
  | "approvals"
  | "sources"
  | "agents"
  | "bulks"
  | "settings"
  | "commands";

export interface Route {
  screen: Screen;
  /** The list's filters. The times are in ISO 8601. */
  state?: string;
  cause?: string;
  place?: string;
  from?: string;
  to?: string;
  /** In the command log: who sent it, its verb, and the kind of item that it was for. */
  actor?: string;
  verb?: string;
  about?: string;
  /** The text that narrows a list, or that the support desk looks up. */
  search?: string;
  /** The item in the detail pane. */
  kind?: Kind;
  id?: string;
  /** At the support desk: the customer picked among several. */
  customer?: string;
  /** How far back the Health screen looks. */
  period?: Period;
}

export const HOMES: Record<Kind, Screen> = {
  run: "schedule",
  activity: "schedule",
  message: "outbox",
  destination: "outbox",
  order: "orders",
  payment: "payments",
  finding: "findings",
  pair: "support",
  alert: "alerts",
  system: "agents",
  source: "sources",
  approval: "approvals",
  bulk: "bulks",
};

export function href(route: Route): string {
  const entries = Object.entries(route).filter(
    (entry): entry is [string, string] => typeof entry[1] === "string",
  );
  return `#${new URLSearchParams(entries).toString()}`;
}

const parse = (hash: string): Route => ({
  screen: "overview",
  ...Object.fromEntries(new URLSearchParams(hash.slice(1))),
});

function subscribe(listener: () => void) {
  addEventListener("hashchange", listener);
  return () => removeEventListener("hashchange", listener);
}

export function useRoute(): Route {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  return useMemo(() => parse(hash), [hash]);
}

export function go(route: Route) {
  location.hash = href(route);
}

export const openItem = (kind: Kind, id: string) => go({ ...parse(location.hash), kind, id });
export const closeItem = () => go({ ...parse(location.hash), kind: undefined, id: undefined });

/** Where a problem says to look. */
export function routeTo({ look_at: kind, look_at_state: state, look_at_id: id }: Problem): Route | null {
  if (!kind) return null;
  return id === null ? { screen: HOMES[kind], state: state ?? undefined } : { screen: HOMES[kind], kind, id };
}
