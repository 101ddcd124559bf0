import { createContext, use } from "react";

import type { Action, Item, Kind, Selection, Verb } from "../api/generated";

/** An action that the operator chose, on an item exactly as they saw it. */
export interface Choice {
  kind: Kind;
  item: Pick<Item<unknown>, "id" | "version" | "title" | "state" | "tone">;
  action: Action;
}

/** One key for each decision, however often it is sent. */
export interface Decision extends Choice {
  key: string;
}

export const Choose = createContext<(choice: Choice) => void>(() => undefined);
export const useChoose = () => use(Choose);

/** A command for many items, which is previewed before it is confirmed. */
export interface Proposal {
  verb: Verb;
  kind: Kind;
  selection: Selection;
  onConfirmed?: () => void;
}

export const Propose = createContext<(proposal: Proposal) => void>(() => undefined);
export const usePropose = () => use(Propose);

/** A page that a team serves over plain HTTP has no `crypto.randomUUID`. */
export const newKey = () =>
  Array.from(crypto.getRandomValues(new Uint32Array(4)), (part) => part.toString(16).padStart(8, "0")).join(
    "",
  );
