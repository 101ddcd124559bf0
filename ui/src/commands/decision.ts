import { createContext, use } from "react";

import type { Action, Item, Kind } from "../api/generated";

/** An action that the operator chose, on an item exactly as they saw it. */
export interface Choice {
  kind: Kind;
  item: Item<unknown>;
  action: Action;
}

/** One key for each decision, however often it is sent. */
export interface Decision extends Choice {
  key: string;
}

export const Choose = createContext<(choice: Choice) => void>(() => undefined);
export const useChoose = () => use(Choose);
